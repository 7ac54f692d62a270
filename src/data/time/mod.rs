//! The times of a table's rows: how they are spelled, and the runs and steps that they make.

mod autumn;
pub(super) mod clock;
mod formats;
mod grid;
mod moments;
mod numbered;
mod runs;
mod sequence;
mod timeline;

use clock::Unit;
pub(super) use formats::Spellings;
use jiff::tz::TimeZone;
pub(super) use moments::Moments;
pub(super) use numbered::{Moment, Numbered};
pub(super) use runs::{SPELLED, numbered_run};
pub(super) use sequence::Sequence;
pub(super) use timeline::Timeline;

use super::table::{Cell, Header};
use super::{Run, TableOptions};
use crate::context::Context;
use crate::error::{Error, Result};

/// What is known of the table whose rows are being ordered.
pub(super) struct Setting<'a> {
    pub header: &'a Header,
    pub has_runs: bool,
    pub time_column: Option<usize>,
    /// Several moments may be one row: in a long table, two spellings of one time.
    pub may_repeat: bool,
    pub nodes: usize,
    pub options: &'a TableOptions,
    pub context: &'a Context,
}

/// The time of each row of some [`Observations`](crate::Observations). The default is a table without times.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Times {
    unit: Unit,
    values: Vec<i64>,
    format: Option<String>,
    zone: Option<TimeZone>,
}

impl Times {
    /// The row at `time`, in the last of `runs` that has one. Without times, the steps of a run count from 0.
    pub(super) fn row_at(&self, time: &str, runs: &[Run]) -> Result<usize> {
        let value = |run: &Run, row: usize| self.values.get(row).copied().unwrap_or((row - run.rows.start) as i64);
        let wanted = self.parse(time.trim().as_bytes());
        let found = runs.iter().rev().find_map(|run| run.rows.clone().find(|&row| Some(value(run, row)) == wanted));
        found.ok_or_else(|| {
            let span = runs.last().map_or(String::new(), |run| {
                let [first, last] = [run.rows.start, run.rows.end - 1].map(|row| self.unit.spell(value(run, row)));
                format!("the last run goes from {first} to {last}")
            });
            Error::input(format!("the observations have no row at the time {time:?}")).help(span)
        })
    }

    /// The time at `index` and its `run`, for a message.
    fn describe(&self, run: &Run, index: usize) -> String {
        let time = self.unit.spell(self.values[index]);
        if run.name.is_empty() {
            format!("the time {time}")
        } else {
            format!("the time {time} of the run {:?}", run.name)
        }
    }

    fn parse(&self, text: &[u8]) -> Option<i64> {
        let formatted = self.format.as_ref().and_then(|format| formats::with_format(format, text));
        match (formatted.or_else(|| clock::plain(Cell::Text(text)))?, self.unit) {
            ((Unit::Whole, value), Unit::Millionths) => value.checked_mul(1_000_000),
            ((Unit::Whole, value), Unit::Local) => clock::packed_date(value),
            ((Unit::Local, value), _) if let Some(zone) = &self.zone => Some(clock::in_zone(zone, value)?[0]),
            ((unit, value), own) => (unit == own || (unit.is_calendar() && own.is_calendar())).then_some(value),
        }
    }
}
