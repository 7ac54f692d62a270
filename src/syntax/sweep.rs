//! Values for the constants of properties: `L=5`, `L=0:50` and `L=0:5:50`.

use std::str::FromStr;

use indexmap::IndexMap;
use itertools::Itertools;

use super::Property;
use super::scanner::is_word_char;
use crate::error::{Error, Result};
use crate::{Context, limits};

/// The memory that a property takes at one value of its constants, with its result: a fixed part, and for each byte.
const ASKED_BYTES: (f64, f64) = (600.0, 20.0);

/// One value for each of some constants.
pub type Constants = IndexMap<String, i64>;

/// The values that each constant takes, in the order given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sweep(IndexMap<String, Vec<i64>>);

impl Sweep {
    /// Adds a constant.
    pub fn set(&mut self, name: &str, values: Vec<i64>) -> Result<()> {
        if name.is_empty() || name.starts_with(char::is_numeric) || !name.chars().all(is_word_char) {
            return Err(Error::input(format!("{name:?} cannot name a constant")).help("use letters, such as L"));
        }
        if values.is_empty() {
            return Err(Error::input(format!("the constant {name} has no value")).help("give it at least one"));
        }
        if self.0.insert(name.into(), values).is_some() {
            return Err(Error::input(format!("the constant {name} is given twice")).help("give a range, such as 0:50"));
        }
        within_limit(self.0.values().map(|values| values.len() as u128).product())
    }

    /// The names of the constants.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Every combination of values of the constants that `used` accepts, the last one changing fastest.
    pub fn combinations(&self, used: impl Fn(&str) -> bool) -> Vec<Constants> {
        let each = self.0.iter().filter(|(name, _)| used(name));
        each.map(|(name, values)| values.iter().map(move |&value| (name.clone(), value)))
            .multi_cartesian_product()
            .map(Constants::from_iter)
            .collect()
    }

    /// For each of `properties`, the combinations of the constants that it uses. Fails if they are too many to hold.
    pub fn over(&self, properties: &[Property], context: &Context) -> Result<Vec<Vec<Constants>>> {
        let mut bytes = 0.0;
        let combine = |property: &Property| {
            let used = property.constants();
            let all = self.combinations(|name| used.iter().any(|it| it.text == name));
            bytes += all.len() as f64 * (ASKED_BYTES.0 + ASKED_BYTES.1 * property.text().len() as f64);
            let afforded = context.afford(bytes, "asking every property at every value");
            afforded.map(|()| all).map_err(|error| error.help("ask in parts, or take larger steps in --const"))
        };
        properties.iter().map(combine).collect()
    }

    /// The values of `5`, `0:50` or `0:5:50` (start, step, end), both ends included.
    pub fn range(text: &str) -> Result<Vec<i64>> {
        let wrong = |fault: &str| {
            Error::input(format!("{text:?} {fault}")).help("write 5, or START:END, or START:STEP:END, such as 0:5:50")
        };
        let numbers: Option<Vec<i64>> = text.split(':').map(|part| part.trim().parse().ok()).collect();
        let (start, step, end) = match numbers.as_deref() {
            Some(&[only]) => (only, 1, only),
            Some(&[start, end]) => (start, 1, end),
            Some(&[start, step, end]) => (start, step, end),
            _ => return Err(wrong("is no whole number or range of them")),
        };
        if step < 1 || end < start {
            return Err(wrong("does not rise from its start to its end"));
        }
        within_limit(u128::from(end.abs_diff(start) / step as u64) + 1)?;
        Ok((start..=end).step_by(step as usize).collect())
    }
}

fn within_limit(results: u128) -> Result<()> {
    if results <= limits::SWEEP as u128 {
        return Ok(());
    }
    Err(Error::limit(format!("the sweep has {results} values, and the limit is {}", limits::SWEEP))
        .help("take larger steps, as in 0:100:1000000"))
}

/// Parses `L=0:50,K=3`.
impl FromStr for Sweep {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut sweep = Self::default();
        for part in text.split(',').filter(|part| !part.trim().is_empty()) {
            let (name, range) = part.split_once('=').ok_or_else(|| {
                Error::input(format!("{part:?} gives no constant a value")).help("write NAME=VALUE, such as L=0:50")
            })?;
            sweep.set(name.trim(), Self::range(range)?)?;
        }
        Ok(sweep)
    }
}
