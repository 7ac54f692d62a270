//! The step between two rows, and how many such steps a difference of times is.

use std::cmp::Reverse;

use jiff::{Span, SpanTotal};
use rustc_hash::FxHashMap;

use super::clock::{DAY, SECOND, Unit};
use crate::error::{Error, Result};

const HOUR: i64 = 3600 * SECOND;
/// The mean length of a month.
const MONTH: i64 = 2_629_746 * SECOND;

/// Equal steps of time.
pub struct Grid {
    unit: Unit,
    pub step: i64,
    /// How far a difference may be from a whole number of steps.
    slack: i64,
}

impl Grid {
    /// The grid of the `given` step, or else of the commonest of the differences, which `gaps` counts.
    pub fn fit(gaps: &FxHashMap<i64, usize>, unit: Unit, given: Option<&str>) -> Result<Self> {
        let commonest = gaps.iter().filter(|gap| *gap.0 > 0).max_by_key(|&(&length, &count)| (count, Reverse(length)));
        let step = given.map_or(Ok(commonest.map_or(1, |gap| *gap.0)), |text| parse_step(text, unit))?;
        // A logger's clock jitters; a change of the clocks moves a day by an hour.
        let slack = if unit.is_calendar() && step >= 4 * HOUR { HOUR } else { step / 100 };
        let even = Self { unit, step, slack };
        let months = step.saturating_add(MONTH / 2) / MONTH;
        let monthly = Self { unit, step: months.max(1) * MONTH, slack: 7 * DAY / 2 };
        let fits = |grid: &Self| gaps.keys().all(|&length| length == 0 || grid.steps(length).is_some());
        Ok(if unit.is_calendar() && step >= 27 * DAY && !fits(&even) && fits(&monthly) { monthly } else { even })
    }

    /// The steps in a difference, if it is a whole number of them.
    pub fn steps(&self, length: i64) -> Option<i64> {
        let steps = length.saturating_add(self.step / 2) / self.step;
        (steps > 0 && length.abs_diff(steps.saturating_mul(self.step)) <= self.slack as u64).then_some(steps)
    }

    /// The error for a row at `time` that comes `length` after the row on the line `before`.
    pub fn misfit(&self, time: &str, length: i64, before: u64) -> Error {
        if length == 0 {
            let clocks = match self.unit {
                Unit::Local => "; if the clocks went back here, add --time-zone",
                Unit::Instant => "; if the clocks went back here, sort by time or write offsets",
                _ => "",
            };
            return Error::input(format!("there are two rows for {time}: this one, and line {before}")).help(format!(
                "remove one, or tell them apart with --run-column; a long table takes --node-column and --output-column{clocks}"
            ));
        }
        let [length, step] = [length, self.step].map(|length| match self.unit.is_calendar() {
            true if length % DAY == 0 => format!("{}d", length / DAY),
            true => format!("{:#}", jiff::SignedDuration::from_micros(length)),
            false => self.unit.spell(length),
        });
        let calendar = match self.unit.is_calendar() {
            true => "",
            false => "; steps of a month need dates, or --time-format %s for seconds since 1970",
        };
        Error::input(format!("{time} comes {length} after line {before}, which is no whole number of steps of {step}"))
            .help(format!("correct the time, or give the step with --time-step{calendar}"))
    }
}

fn parse_step(text: &str, unit: Unit) -> Result<i64> {
    let span = || {
        let span: Span = text.parse().ok()?;
        let months = 12 * i64::from(span.get_years()) + i64::from(span.get_months());
        let rest = span.years(0).months(0).total(SpanTotal::from(jiff::Unit::Microsecond).days_are_24_hours()).ok()?;
        Some(months * MONTH + rest as i64)
    };
    let step = match unit {
        Unit::Local | Unit::Instant => span(),
        Unit::Millionths => text.parse().ok().map(|step: f64| (step * 1e6).round() as i64),
        Unit::Whole | Unit::Spelling => text.parse().ok(),
    };
    step.filter(|&step| step > 0).ok_or_else(|| {
        let example = if unit.is_calendar() { "a span such as '1 day' or '15 minutes'" } else { "a number such as 1" };
        Error::input(format!("{text:?} is no step for these times")).at("--time-step").help(format!("write {example}"))
    })
}
