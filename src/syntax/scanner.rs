//! The words, numbers and strings that the parsers share. Space and `//` comments are skipped after each token.

use super::{Source, Span, normalised};
use crate::error::{Error, Result};

#[derive(Clone)]
pub(super) struct Scanner<'a> {
    source: &'a Source,
    at: usize,
    /// Where the last token ended.
    last: usize,
    /// It only looks ahead. Its errors are dropped, so they get no place: finding the line takes a pass over the text.
    probing: bool,
}

pub(super) fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || unicode_normalization::char::is_combining_mark(c)
}

/// The length of the name that starts `text`. Dots and dashes may stand inside it, and a sign before a digit.
pub(super) fn name_length(text: &str) -> usize {
    let mut chars = text.char_indices().peekable();
    while let Some((at, c)) = chars.next() {
        let next = chars.peek().map(|&(_, next)| next);
        let joins = match at {
            0 => c == '-' && next.is_some_and(|next| next.is_ascii_digit()),
            _ => matches!(c, '.' | '-') && next.is_some_and(is_word_char),
        };
        if !is_word_char(c) && !joins {
            return at;
        }
    }
    text.len()
}

impl<'a> Scanner<'a> {
    pub fn new(source: &'a Source) -> Self {
        let mut scanner = Self { source, at: 0, last: 0, probing: false };
        scanner.advance(0);
        scanner
    }

    /// A copy to look ahead with.
    pub fn probe(&self) -> Self {
        Self { probing: true, ..self.clone() }
    }

    pub fn rest(&self) -> &'a str {
        &self.source.text()[self.at..]
    }

    pub fn position(&self) -> usize {
        self.at
    }

    pub fn at_end(&self) -> bool {
        self.rest().is_empty()
    }

    /// From `start` to the end of the last token.
    pub fn span_from(&self, start: usize) -> Span {
        start..self.last.max(start)
    }

    pub fn slice(&self, span: Span) -> &'a str {
        &self.source.text()[span]
    }

    /// Takes the next `length` bytes as a token.
    pub fn advance(&mut self, length: usize) -> &'a str {
        let token = &self.rest()[..length];
        self.at += length;
        self.last = self.at;
        loop {
            self.at = self.source.text().len() - self.rest().trim_start().len();
            if !self.rest().starts_with("//") {
                return token;
            }
            self.at += self.rest().find(['\n', '\r']).unwrap_or(self.rest().len());
        }
    }

    pub fn sees(&self, token: &str) -> bool {
        self.rest().starts_with(token)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.sees(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// The letters and digits that come next, left in place.
    pub fn peek_word(&self) -> &'a str {
        let rest = self.rest();
        &rest[..rest.find(|c| !is_word_char(c)).unwrap_or(rest.len())]
    }

    pub fn word(&mut self) -> &'a str {
        self.advance(self.peek_word().len())
    }

    /// Everything before the first of `stops`, trimmed.
    pub fn until(&mut self, stops: &[char]) -> &'a str {
        let rest = self.rest();
        self.advance(rest[..rest.find(stops).unwrap_or(rest.len())].trim_end().len())
    }

    /// A string in double quotes, straight or curly, if one comes next. `\` escapes the next character.
    pub fn string(&mut self) -> Result<Option<String>> {
        let mut chars = self.rest().char_indices();
        let closing = match chars.next() {
            Some((_, '"')) => '"',
            Some((_, '“')) => '”',
            _ => return Ok(None),
        };
        let mut text = String::new();
        while let Some((at, c)) = chars.next() {
            match c {
                '\\' => text.extend(chars.next().map(|(_, escaped)| escaped)),
                _ if c == closing => {
                    self.advance(at + c.len_utf8());
                    return Ok(Some(normalised(&text).into()));
                }
                _ => text.push(c),
            }
        }
        Err(self
            .locate(Error::input("this quote is never closed").help("add a `\"`"), self.at..self.source.text().len()))
    }

    /// A name, bare or in quotes, if one comes next.
    pub fn name(&mut self) -> Result<Option<String>> {
        match name_length(self.rest()) {
            0 => self.string(),
            length => Ok(Some(normalised(self.advance(length)).into())),
        }
    }

    /// A finite decimal number, if one comes next.
    pub fn number(&mut self) -> Option<f64> {
        let rest = self.rest();
        let length = rest.find(|c: char| !c.is_ascii_digit() && !".+-eE".contains(c)).unwrap_or(rest.len());
        let number = rest[..length].parse().ok().filter(|number: &f64| number.is_finite())?;
        self.advance(length);
        Some(number)
    }

    /// An error that marks what was read since `start`.
    pub fn fault(&self, message: impl Into<String>, start: usize) -> Error {
        self.locate(Error::input(message), self.span_from(start))
    }

    /// An error that marks the next token.
    pub fn expected(&self, what: &str) -> Error {
        let rest = self.rest();
        let found = &rest[..rest.ceil_char_boundary(name_length(rest).clamp(1, 40))];
        let (message, span) = match found {
            "" => (format!("expected {what}, but the text ends"), self.last..self.last),
            _ => (format!("expected {what}, found `{found}`"), self.at..self.at + found.len()),
        };
        self.locate(Error::input(message).help(format!("put {what} here, or check the brackets before it")), span)
    }

    pub fn locate(&self, error: Error, span: Span) -> Error {
        if self.probing { error } else { self.source.locate(error, span) }
    }
}
