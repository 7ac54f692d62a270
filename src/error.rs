//! The one error type: what went wrong, where, and what to do about it.

use std::fmt;
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::{Deserialize, Serialize};

/// The result of any fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed, in the terms a caller can act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// A file, property or option is wrong.
    Input,
    /// A file could not be read or written.
    Io,
    /// The job is past a stated limit, or the memory budget.
    Limit,
    /// The caller cancelled the job.
    Cancelled,
}

/// Where in the user's input a fault lies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    /// A description, such as `readings.csv:214, column "node"`.
    Named(String),
    /// A stretch of one line of text.
    Excerpt {
        /// The file, or what else the text came from.
        origin: String,
        /// The line's number, from 1.
        line: usize,
        /// The line.
        text: String,
        /// The bytes of `text` that are at fault.
        span: Range<usize>,
    },
}

/// A failure with its place and remedy. `Display` prints all three.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Details {
    kind: ErrorKind,
    message: String,
    place: Option<Place>,
    help: Option<String>,
}

impl Error {
    fn new(kind: ErrorKind, message: String) -> Self {
        Self(Box::new(Details { kind, message, place: None, help: None }))
    }

    /// A fault in a file, property or option.
    pub fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message.into())
    }

    /// A job that is too large.
    pub fn limit(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Limit, message.into())
    }

    /// A failure to `action` (read, write) the file at `path`.
    pub fn io(action: &str, path: &Path, cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Io, format!("cannot {action} {}: {cause}", path.display()))
    }

    /// A job that its caller stopped.
    pub fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "cancelled".into())
    }

    /// Sets the remedy.
    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Sets the remedy for a name that is none of `known`: the nearest of them, or else a list.
    #[must_use]
    pub fn suggest<S: AsRef<str>>(self, name: &str, known: impl IntoIterator<Item = S>) -> Self {
        self.help(suggestion(name, known))
    }

    /// Sets the place in words, unless a place is known already.
    #[must_use]
    pub fn at(mut self, place: impl Into<String>) -> Self {
        self.0.place.get_or_insert_with(|| Place::Named(place.into()));
        self
    }

    /// Sets the place to the bytes `span` of `text`, unless a place is known already.
    #[must_use]
    pub fn in_text(mut self, origin: &str, text: &str, span: Range<usize>) -> Self {
        self.0.place.get_or_insert_with(|| {
            let at = text.floor_char_boundary(span.start);
            let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
            let end = text[at..].find(['\r', '\n']).map_or(text.len(), |length| at + length);
            Place::Excerpt {
                origin: origin.into(),
                line: 1 + text[..start].matches('\n').count(),
                text: text[start..end].into(),
                span: at - start..text.ceil_char_boundary(span.end.clamp(at, end)) - start,
            }
        });
        self
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What went wrong, in one sentence.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it went wrong.
    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    /// What would help.
    pub fn remedy(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        match self.place() {
            None => {}
            Some(Place::Named(place)) => write!(f, "\n --> {place}")?,
            Some(Place::Excerpt { origin, line, text, span }) => {
                let snippet = Snippet::source(text)
                    .path(origin)
                    .line_start(*line)
                    .annotation(AnnotationKind::Primary.span(span.clone()));
                write!(f, "\n{}", Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]))?;
            }
        }
        self.remedy().map_or(Ok(()), |help| write!(f, "\nhelp: {help}"))
    }
}

/// "did you mean …?" when one of `known` is close to `name`; otherwise the first few of them.
pub fn suggestion<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    const LISTED: usize = 8;
    let wanted: String = name.to_lowercase().chars().take(200).collect();
    let reach = 1 + wanted.chars().count() / 4;
    let (mut listed, mut count, mut best) = (Vec::new(), 0, None);
    for candidate in known {
        let candidate = candidate.as_ref();
        count += 1;
        if listed.len() < LISTED {
            listed.push(format!("{candidate:?}"));
        }
        if candidate.len().abs_diff(wanted.len()) <= 2 * reach {
            let distance = strsim::osa_distance(&wanted, &candidate.to_lowercase());
            if distance <= reach && distance < wanted.len() && best.as_ref().is_none_or(|(least, _)| distance < *least)
            {
                best = Some((distance, candidate.to_owned()));
            }
        }
    }
    match best {
        Some((_, nearest)) => format!("did you mean {nearest:?}?"),
        None if count == 0 => "none is defined".into(),
        None if count <= LISTED => format!("the choices are {}", listed.join(", ")),
        None => format!("the choices are {} and {} more", listed.join(", "), count - LISTED),
    }
}
