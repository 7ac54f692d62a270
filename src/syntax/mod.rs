//! The small languages that users type: properties, labels, bin chains and sweeps. Each parses and prints.

mod bins;
mod formula;
mod parser;
mod print;
mod property;
mod scanner;
mod source;
mod sweep;

use std::borrow::Cow;

pub use bins::Bins;
pub use formula::{Bound, Comparison, Counted, Formula, Integer, Name};
pub use print::quoted;
pub use property::{Extreme, Property, Query};
pub use source::{Source, Span};
pub use sweep::{Constants, Sweep};
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// A name with its accents composed. Every reader applies this, so that both spellings of `é` are one name.
pub fn normalised(name: &str) -> Cow<'_, str> {
    if name.is_ascii() || is_nfc(name) { name.into() } else { name.nfc().collect::<String>().into() }
}
