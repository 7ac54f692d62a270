//! What one cell says: a name, a number, or nothing; and how a name is written so that it stays one.

use std::borrow::Cow;
use std::io::Write;

use unicode_normalization::UnicodeNormalization;

use super::canonical;
use crate::error::{Error, Result};
use crate::limits;
use crate::syntax::normalised;

/// The content of a cell, in the type that its format gave it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::data) enum Cell<'a> {
    /// Bytes that should be UTF-8. An empty cell has none.
    Text(&'a [u8]),
    /// A number that is not NaN.
    Number(f64),
    Whole(i64),
    /// Microseconds since 1970.
    Instant(i64),
}

impl<'a> Cell<'a> {
    #[inline]
    pub fn is_empty(self) -> bool {
        matches!(self, Self::Text([]))
    }

    /// The cell as a text file would hold it.
    #[inline(always)]
    pub fn spelled<'b>(self, buffer: &'b mut Vec<u8>) -> &'b [u8]
    where
        'a: 'b,
    {
        match self {
            Self::Text(bytes) => bytes,
            typed => typed.write(buffer),
        }
    }

    fn write(self, buffer: &mut Vec<u8>) -> &[u8] {
        buffer.clear();
        _ = match self {
            Self::Text(bytes) => buffer.write_all(bytes),
            Self::Number(number) if (number as i64) as f64 == number => write!(buffer, "{}", number as i64),
            Self::Number(number) => write!(buffer, "{number}"),
            Self::Whole(number) => write!(buffer, "{number}"),
            Self::Instant(micros) => write!(buffer, "{}", crate::data::time::clock::spell_instant(micros)),
        };
        buffer
    }
}

/// How spreadsheets, R, pandas and databases say that there is no value. Words that could be outputs are not here.
const MISSING: [&str; 15] =
    ["", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "-nan", "NaT", "<NA>", "#N/A", "#NA", "#NV", "NULL", "\\N"];

/// Whether a cell with these bytes says that its value is missing.
pub(in crate::data) fn is_missing(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok_and(|text| MISSING.contains(&text.trim()))
}

/// The headers that do not name a node.
const KEYS: [&str; 7] = ["run", "time", "node", "output", "date", "datetime", "timestamp"];

fn is_formula(name: &str) -> bool {
    name.starts_with(['=', '+', '-', '@']) && !(name.starts_with('-') && canonical(name).is_some())
}

/// Whether `name` would not be read back as itself, by a spreadsheet or by us. A leading apostrophe marks it as text.
fn needs_mark(name: &str) -> bool {
    let name = name.trim_start_matches('\'');
    is_formula(name) || name.starts_with(char::is_whitespace) || MISSING.contains(&name.trim())
}

fn header_needs_mark(name: &str) -> bool {
    let bare = name.trim_start_matches('\'');
    let is_key = KEYS.iter().any(|key| key.eq_ignore_ascii_case(bare.trim_start_matches('#').trim()));
    needs_mark(name) || is_key || super::header::is_index(bare)
}

/// An output as a table's cell: no formula to a spreadsheet, and the same name to our reader. CSV quoting comes after.
///
/// ```
/// assert_eq!(ioanet::data::escaped("=1+1"), "'=1+1");
/// assert_eq!(ioanet::data::escaped("rain"), "rain");
/// ```
pub fn escaped(name: &str) -> Cow<'_, str> {
    if needs_mark(name) { format!("'{name}").into() } else { name.into() }
}

/// Like [`escaped`], for a node's name in a header, where `time` and the like would mean something else.
pub fn escaped_header(name: &str) -> Cow<'_, str> {
    if header_needs_mark(name) { format!("'{name}").into() } else { name.into() }
}

/// The name in a cell: the reverse of [`escaped`] and [`escaped_header`]. A no-break space is a space.
pub(in crate::data) fn name_in(bytes: &[u8]) -> Result<Cow<'_, str>> {
    if bytes.len() > limits::NAME_BYTES {
        let (start, limit) = (String::from_utf8_lossy(&bytes[..40]), limits::NAME_BYTES);
        return Err(Error::limit(format!(
            "the cell that starts with {start:?} is longer than the limit of {limit} bytes"
        ))
        .help("look for a stray quote, and leave columns of remarks out with --nodes"));
    }
    let text = str::from_utf8(bytes).map_err(|_| {
        Error::input(format!("\"{}\" has bytes that are not valid UTF-8 text", bytes.escape_ascii()))
            .help("save the file as UTF-8, or name its encoding, such as --encoding windows-1252")
    })?;
    let text = text.trim();
    let name = normalised(text.strip_prefix('\'').filter(|rest| header_needs_mark(rest)).unwrap_or(text));
    Ok(if name.is_ascii() { name } else { name.replace('\u{a0}', " ").into() })
}

/// A key that two spellings share if they differ only in case, in the width of letters, in spaces around them, or as `1` and `1.0` do.
pub(in crate::data) fn loosely(name: &str) -> String {
    canonical(name).unwrap_or_else(|| name.trim().nfkc().collect::<String>().to_lowercase())
}
