//! Values with their bounds, and tables of them.

use std::fmt;

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::check::Engine;

/// A number with its evidence.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Bounded {
    /// The value.
    pub value: f64,
    /// The engine that found it: never `Auto`.
    pub engine: Engine,
    /// The true value is at least this: surely if it is exact, else at the confidence asked for.
    pub lower: f64,
    /// The true value is at most this.
    pub upper: f64,
}

impl Bounded {
    pub(super) const ZERO: Self = Self { value: 0.0, engine: Engine::Exact, lower: 0.0, upper: 0.0 };

    pub(super) fn simulated(value: f64, (lower, upper): (f64, f64)) -> Self {
        Self { value, engine: Engine::Simulate, lower, upper }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            value: self.value + other.value,
            lower: self.lower + other.lower,
            upper: self.upper + other.upper,
            ..self
        }
    }

    /// The distance from the value to the further bound.
    pub(super) fn error(self) -> f64 {
        (self.value - self.lower).max(self.upper - self.value)
    }

    fn decimals(self) -> usize {
        if self.engine == Engine::Exact { 6 } else { 3 }
    }

    /// The characters of the value with its decimals.
    fn width(self) -> usize {
        let whole = (self.value.abs() + 0.5 / 10f64.powi(self.decimals() as i32)) as u64;
        usize::from(self.value.is_sign_negative()) + whole.max(1).ilog10() as usize + 2 + self.decimals()
    }

    pub(super) fn negated(self) -> Self {
        Self { value: 0.0 - self.value, lower: 0.0 - self.upper, upper: 0.0 - self.lower, ..self }
    }
}

/// Writes a table with two columns of names, and one of values for each step. There may be millions of values, so no
/// cell is ever held as text.
pub(super) fn grid<'a>(
    f: &mut fmt::Formatter<'_>,
    (heads, steps): ([&str; 2], &[u32]),
    rows: impl Iterator<Item = ([&'a str; 2], impl Iterator<Item = Bounded>)> + Clone,
) -> fmt::Result {
    let titles = steps.iter().map(|step| format!("step {step}"));
    let (mut names, mut widths) = (heads.map(str::len), titles.clone().map(|title| title.len()).collect::<Vec<_>>());
    for (row, values) in rows.clone() {
        names = [0, 1].map(|column| names[column].max(row[column].width()));
        widths.iter_mut().zip(values).for_each(|(width, value)| *width = value.width().max(*width));
    }
    let lead = |f: &mut fmt::Formatter<'_>, row: [&str; 2]| {
        let gaps = [0, 1].map(|column| " ".repeat(names[column] - row[column].width()));
        write!(f, " {}{}  {}{}", row[0], gaps[0], row[1], gaps[1])
    };
    lead(f, heads)?;
    titles.zip(&widths).try_for_each(|(title, &width)| write!(f, "  {title:>width$}"))?;
    for (row, values) in rows {
        writeln!(f)?;
        lead(f, row)?;
        values.zip(&widths).try_for_each(|(it, &width)| write!(f, "  {:>width$.*}", it.decimals(), it.value))?;
    }
    writeln!(f)
}

/// A line that says how sure the probabilities among `values` are.
pub(super) fn evidence(values: impl Iterator<Item = Bounded>, confidence: Option<f64>) -> String {
    let Some(confidence) = confidence else { return "exact".into() };
    let error = values.map(Bounded::error).fold(0.0, f64::max);
    format!("simulated: each within {error:.4}, at {}%", (1e8 * confidence).round() / 1e6)
}
