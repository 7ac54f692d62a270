//! The run and time of each row as the table gives them, in eight bytes a row: what seldom changes is stored only
//! where it does.

use indexmap::IndexSet;
use jiff::tz::TimeZone;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::clock::{self, Stamp, Unit};
use super::{Setting, Times};
use crate::data::table::{Dictionary, canonical};
use crate::error::{Error, Result};

/// Pairs of run and time, in the order of the table: its rows if it is wide, the distinct pairs if it is long.
#[derive(Default)]
pub struct Moments {
    pub run_names: Dictionary,
    pub spellings: Dictionary,
    /// Each position at which the run changes, and the new run.
    runs: Vec<(u32, u32)>,
    /// Each position whose line does not follow the one before, and that line.
    lines: Vec<(u32, u64)>,
    /// Each position at which the unit changes, and the new unit.
    units: Vec<(u32, Unit)>,
    values: Vec<i64>,
}

/// The stretches that `changes` cut `0..length` into, each with its value.
fn stretches<T: Copy>(changes: &[(u32, T)], length: usize) -> impl Iterator<Item = (std::ops::Range<usize>, T)> {
    let ends = changes.iter().skip(1).map(|change| change.0 as usize).chain([length]);
    changes.iter().zip(ends).map(|(&(start, value), end)| (start as usize..end, value))
}

impl Moments {
    pub fn len(&self) -> usize {
        self.values.len()
    }

    #[inline]
    pub fn push(&mut self, run: u32, (unit, value): Stamp, line: u64) {
        let at = self.len() as u32;
        if self.runs.last().is_none_or(|last| last.1 != run) {
            self.runs.push((at, run));
        }
        if self.units.last().is_none_or(|last| last.1 != unit) {
            self.units.push((at, unit));
        }
        if self.lines.last().is_none_or(|&(start, first)| first + u64::from(at - start) != line) {
            self.lines.push((at, line));
        }
        self.values.push(value);
    }

    /// Drops all but the first `length` moments.
    pub fn truncate(&mut self, length: usize) {
        self.values.truncate(length);
        self.runs.retain(|change| (change.0 as usize) < length);
        self.units.retain(|change| (change.0 as usize) < length);
    }

    pub fn line(&self, moment: usize) -> u64 {
        let (start, line) = self.lines[self.lines.partition_point(|change| change.0 as usize <= moment) - 1];
        line + (moment as u64 - u64::from(start))
    }

    /// The names of the runs. Two spellings of one name become one run.
    pub fn name_runs(&mut self, origin: &str) -> Result<Vec<String>> {
        let mut names = IndexSet::with_capacity_and_hasher(self.run_names.len(), FxBuildHasher);
        let mut codes = Vec::with_capacity(self.run_names.len());
        for code in 0..self.run_names.len() {
            let name = self.run_names.name(code, origin)?;
            let whole = canonical(&name).filter(|number| !number.contains('.'));
            codes.push(names.insert_full(whole.unwrap_or_else(|| name.into())).0 as u32);
        }
        self.runs.iter_mut().for_each(|change| change.1 = codes.get(change.1 as usize).copied().unwrap_or(0));
        self.runs.dedup_by_key(|change| change.1);
        Ok(if names.is_empty() { vec![String::new()] } else { names.into_iter().collect() })
    }

    /// Brings all times to one unit, and moves them out.
    pub fn read_times(&mut self, column: usize, Setting { header, options, context, .. }: &Setting) -> Result<Times> {
        let (stamps, format) = match self.spellings.len() {
            0 => (Vec::new(), None),
            _ => clock::read_spellings(&self.spellings, options.time_format.as_deref(), (header, column))?,
        };
        let zone = options.time_zone.as_ref().map(|name| {
            TimeZone::get(name).map_err(|_| {
                Error::input(format!("{name:?} is no time zone")).help("name one such as Europe/Berlin or UTC")
            })
        });
        let (zone, mut values) = (zone.transpose()?, std::mem::take(&mut self.values));
        let stamp = |unit, value: i64| if unit == Unit::Spelling { stamps[value as usize] } else { (unit, value) };
        let has = |wanted| self.units.iter().any(|it| it.1 == wanted) || stamps.iter().any(|it| it.0 == wanted);
        let first = stamp(self.units[0].1, values[0]).0;
        let mut unit = match first {
            Unit::Whole if has(Unit::Millionths) => Unit::Millionths,
            Unit::Local if zone.is_some() => Unit::Instant,
            first => first,
        };
        let mut repeated = FxHashSet::default();
        for (range, own) in stretches(&self.units, values.len()).filter(|&(_, own)| own != unit) {
            for at in range {
                let (own, value) = stamp(own, values[at]);
                let converted = match (own, unit, &zone) {
                    (Unit::Whole, Unit::Millionths, _) => value.checked_mul(1_000_000),
                    (Unit::Local, Unit::Instant, Some(zone)) => clock::in_zone(zone, value).map(|[early, late]| {
                        let run = self.runs[self.runs.partition_point(|change| change.0 as usize <= at) - 1].1;
                        if early == late || repeated.insert((run, early)) { early } else { late }
                    }),
                    _ => (own == unit).then_some(value),
                };
                values[at] = converted.ok_or_else(|| {
                    let remedy = match own.is_calendar() && unit.is_calendar() {
                        true => "some times have an offset and some do not: add --time-zone for those",
                        false => "write all times as numbers, or all as dates",
                    };
                    Error::input(format!("the time {} is of another kind than the first", own.spell(value)))
                        .at(header.at_cell(self.line(at), column))
                        .help(remedy)
                })?;
            }
        }
        if unit == Unit::Whole && options.time_step.is_none() && unpack_dates(&mut values) {
            context.note(format!(
                "{}: the times are read as dates, such as {}",
                header.origin,
                Unit::Local.spell(values[0])
            ));
            unit = Unit::Local;
        }
        Ok(Times { unit, values, format, zone })
    }

    /// The `count` moments by run and time, unless they are so already, and where each run ends among them.
    ///
    /// Runs keep the order of a tidy table. A shuffled one has no order, so they are sorted, and `names` with them.
    pub fn order(&self, names: &mut Vec<String>, times: &[i64], count: usize) -> (Option<Vec<u32>>, Vec<usize>) {
        let stretches = || stretches(&self.runs, count);
        if self.runs.len() == names.len() && stretches().all(|(range, _)| times.get(range).is_none_or(<[_]>::is_sorted))
        {
            return (None, stretches().map(|(range, _)| range.end).collect());
        }
        let mut members = vec![Vec::new(); names.len()];
        stretches().for_each(|(range, run)| members[run as usize].extend(range.map(|at| at as u32)));
        let mut runs: Vec<_> = names.drain(..).zip(members).collect();
        if !times.is_empty() {
            runs.iter_mut().for_each(|(_, members)| members.sort_by_key(|&at| times[at as usize]));
            let numbered = runs.iter().all(|(name, _)| name.parse::<u64>().is_ok());
            let start = |members: &[u32]| if numbered { 0 } else { times[members[0] as usize] };
            runs.sort_by(|(a, x), (b, y)| (start(x), a.len(), a).cmp(&(start(y), b.len(), b)));
        }
        let (mut order, mut ends) = (Vec::with_capacity(count), Vec::with_capacity(runs.len()));
        for (name, members) in runs {
            names.push(name);
            order.extend(members);
            ends.push(order.len());
        }
        (Some(order), ends)
    }
}

/// Turns numbers into dates if all are like 20200131, or all like 202001, and counting on would skip times.
fn unpack_dates(values: &mut [i64]) -> bool {
    let date = clock::packed_date;
    let packed = values.iter().all(|&it| date(it).is_some()) && values.iter().any(|it| it / 100 != values[0] / 100);
    if packed {
        values.iter_mut().for_each(|value| *value = date(*value).unwrap_or(*value));
    }
    packed
}
