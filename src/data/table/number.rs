//! Numbers as people write them: with a decimal point or comma, and perhaps marks between thousands.
//!
//! `1,234` alone could be either. It is read as a decimal, and the table is refused unless another cell shows that
//! to be right.

use std::str::FromStr;

use super::Cell;
use crate::error::{Error, Result};

/// The mark before the fraction of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl FromStr for Decimal {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        match word {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err(Error::input(format!("{word:?} is no decimal mark")).suggest(word, ["point", "comma"])),
        }
    }
}

/// Reads the numbers of one table, and keeps the evidence on its decimal mark.
#[derive(Clone, Debug, Default)]
pub(in crate::data) struct Numbers {
    given: Option<Decimal>,
    comma_is_decimal: bool,
    /// The first number like `1.234` and the first like `1,234`, each with its line.
    doubtful: [Option<(String, u64)>; 2],
}

impl Numbers {
    pub fn new(given: Option<Decimal>) -> Self {
        Self { given, ..Self::default() }
    }

    /// The finite number in a cell on `line`.
    #[inline(always)]
    pub fn in_cell(&mut self, cell: Cell, line: u64) -> Option<f64> {
        match cell {
            Cell::Text(bytes) => self.parse(bytes, line),
            Cell::Number(number) => number.is_finite().then_some(number),
            Cell::Whole(number) => Some(number as f64),
            Cell::Instant(_) => None,
        }
    }

    /// The finite number that `bytes` on `line` spell.
    #[inline(always)]
    pub fn parse(&mut self, bytes: &[u8], line: u64) -> Option<f64> {
        // The commonest spellings need no general parser: a quotient of two exact numbers is rounded correctly.
        let digit = |byte: &u8| u32::from(byte - b'0');
        match bytes {
            [a @ b'0'..=b'9'] => return Some(digit(a).into()),
            [a @ b'0'..=b'9', b'.', b @ b'0'..=b'9'] => return Some(f64::from(10 * digit(a) + digit(b)) / 10.0),
            _ => {}
        }
        let needs_care = self.given == Some(Decimal::Comma) || (self.doubtful[0].is_none() && is_doubtful(bytes, b'.'));
        match fast_float2::parse::<f64, _>(bytes) {
            Ok(number) if !needs_care => number.is_finite().then_some(number),
            _ => self.parse_marked(bytes, line),
        }
    }

    fn parse_marked(&mut self, bytes: &[u8], line: u64) -> Option<f64> {
        if bytes.first().is_none_or(u8::is_ascii_alphabetic) {
            return None;
        }
        let text = str::from_utf8(bytes).ok()?.trim();
        let last = text.rfind(['.', ',']).map(|at| text.as_bytes()[at]);
        let repeated = last.is_some_and(|mark| text.bytes().filter(|&byte| byte == mark).count() > 1);
        let comma = self.given.map_or((last == Some(b',')) != repeated, |given| given == Decimal::Comma);
        let (whole, fraction) = text.split_once(if comma { ',' } else { '.' }).unwrap_or((text, ""));
        let mut plain = smallvec::SmallVec::<u8, 32>::new();
        let whole = whole.strip_prefix('\u{2212}').inspect(|_| plain.push(b'-')).unwrap_or(whole);
        for (position, group) in whole.split(['.', ',', ' ', '\'', '\u{a0}', '\u{202f}']).enumerate() {
            if position > 0 && (group.len() != 3 || !plain.last().is_some_and(u8::is_ascii_digit)) {
                return None;
            }
            plain.extend(group.bytes());
        }
        if !fraction.is_empty() {
            plain.push(b'.');
            plain.extend(fraction.bytes());
        }
        let number = fast_float2::parse::<f64, _>(&plain[..]).ok().filter(|number| number.is_finite())?;
        if is_doubtful(bytes, if comma { b',' } else { b'.' }) {
            self.doubtful[usize::from(comma)].get_or_insert_with(|| (text.into(), line));
        } else {
            self.comma_is_decimal |= comma;
        }
        Some(number)
    }

    /// Adds the evidence of a later part of the table.
    pub fn absorb(&mut self, later: Self) {
        self.comma_is_decimal |= later.comma_is_decimal;
        for (mine, theirs) in self.doubtful.iter_mut().zip(later.doubtful) {
            *mine = mine.take().or(theirs);
        }
    }

    /// Fails if a number was read with a decimal mark that the rest of the table does not bear out.
    pub fn settle(&self, origin: &str) -> Result<()> {
        match &self.doubtful[usize::from(!self.comma_is_decimal)] {
            Some((text, line)) if self.given.is_none() => {
                Err(Error::input(format!("the mark in {text} could set off decimals or thousands"))
                    .at(format!("{origin}:{line}"))
                    .help("name the decimal mark: --decimal point, or --decimal comma"))
            }
            _ => Ok(()),
        }
    }
}

/// Whether `mark` stands where a mark between thousands could.
#[inline]
fn is_doubtful(bytes: &[u8], mark: u8) -> bool {
    let [whole @ .., found, b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] = bytes else { return false };
    let whole = whole.strip_prefix(b"-").unwrap_or(whole);
    *found == mark && matches!(whole, [b'1'..=b'9', rest @ ..] if rest.len() < 3 && rest.iter().all(u8::is_ascii_digit))
}

/// The one spelling of a plain decimal: `1` for `1.0`, `2.5` for `2,50`. A name such as `007` is none.
pub(in crate::data) fn canonical(text: &str) -> Option<String> {
    let (sign, digits) = text.strip_prefix('-').map_or(("", text), |digits| ("-", digits));
    let (whole, fraction) = digits.split_once(['.', ',']).unwrap_or((digits, "0"));
    let all_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    (all_digits(whole) && all_digits(fraction) && (whole == "0" || !whole.starts_with('0'))).then(|| {
        match fraction.trim_end_matches('0') {
            "" if whole == "0" => "0".into(),
            "" => format!("{sign}{whole}"),
            fraction => format!("{sign}{whole}.{fraction}"),
        }
    })
}
