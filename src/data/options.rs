//! How tables are read.

use std::str::FromStr;

use super::Decimal;
use crate::error::{Error, Result};
use crate::syntax::Bins;

/// How tables are read. The default suits any table that is not ambiguous.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TableOptions {
    /// How numbers become outputs, in place of a model's own bins.
    pub bins: Option<Bins>,
    /// Numbers are the names of outputs, however many there are.
    pub categories: bool,
    /// The header of the runs, if not `run`.
    pub run_column: Option<String>,
    /// The header of the times, if not `time`.
    pub time_column: Option<String>,
    /// The header of the nodes in a long table, if not `node`.
    pub node_column: Option<String>,
    /// The header of the outputs in a long table, if not `output`.
    pub output_column: Option<String>,
    /// How times are spelled, as for `strptime`: `%d/%m/%Y`.
    pub time_format: Option<String>,
    /// The time between two steps, if not the commonest difference: a number, or a span such as `5 minutes`.
    pub time_step: Option<String>,
    /// The zone of times that carry no offset, such as `Europe/Berlin`. It tells where the clocks change.
    pub time_zone: Option<String>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// What to make of names that differ only in case.
    pub case: Option<Case>,
    /// The encoding of text that is not UTF-8 and has no byte-order mark.
    pub encoding: Option<String>,
    /// The sheet with the observations, in a workbook that has several.
    pub sheet: Option<String>,
}

/// What to make of names that differ only in case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    /// They are one.
    Ignore,
    /// They are different.
    Keep,
}

impl FromStr for Case {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        match word {
            "ignore" => Ok(Self::Ignore),
            "keep" => Ok(Self::Keep),
            _ => Err(Error::input(format!("{word:?} is no way to treat case")).suggest(word, ["ignore", "keep"])),
        }
    }
}
