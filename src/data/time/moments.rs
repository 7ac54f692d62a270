//! The run and time of each row as the table gives them, and what they mean.

use itertools::Itertools;
use jiff::tz::TimeZone;
use rayon::prelude::*;

use super::autumn::Repeated;
use super::clock::{self, Unit};
use super::{Sequence, Setting, Spellings, Times};
use crate::data::table::Dictionary;
use crate::error::{Error, Result};

/// Pairs of run and time, in the order of the table: its rows if it is wide, the distinct pairs if it is long.
#[derive(Default)]
pub struct Moments {
    pub run_names: Dictionary,
    pub spellings: Spellings,
    pub sequence: Sequence,
    /// In a long table, what is left for each node's cells to settle.
    pub(super) repeated: Repeated,
}

impl Moments {
    /// Brings all times to one unit, and moves them out.
    pub fn read_times(
        &mut self,
        column: usize,
        Setting { header, options, context, may_repeat, .. }: &Setting,
    ) -> Result<Times> {
        let (format, stamps) = self.spellings.settle(header, column)?;
        let zone = options.time_zone.as_ref().map(|name| {
            TimeZone::get(name).map_err(|_| {
                Error::input(format!("{name:?} is no time zone")).help("name one such as Europe/Berlin or UTC")
            })
        });
        let (zone, mut values) = (zone.transpose()?, std::mem::take(&mut self.sequence.values));
        let (Sequence { runs, units, .. }, count) = (&self.sequence, values.len());
        let stamp = |unit, value: i64| if unit == Unit::Spelling { stamps[value as usize] } else { (unit, value) };
        let has = |wanted| units.stretches(count).any(|it| it.1 == wanted) || stamps.iter().any(|it| it.0 == wanted);
        let first = stamp(units.at(0), values[0]).0;
        let mut unit = match first {
            Unit::Whole if has(Unit::Millionths) => Unit::Millionths,
            Unit::Local if zone.is_some() => Unit::Instant,
            first => first,
        };
        let mut repeated = Repeated::default();
        for (range, own) in units.stretches(count).filter(|&(_, own)| own != unit) {
            for at in range {
                let (own, value) = stamp(own, values[at]);
                let converted = match (own, unit, &zone) {
                    (Unit::Whole, Unit::Millionths, _) => value.checked_mul(1_000_000),
                    (Unit::Local, Unit::Instant, Some(zone)) => clock::in_zone(zone, value).map(|[early, late]| {
                        repeated.0.extend((early != late).then_some((early, late)));
                        early
                    }),
                    _ => (own == unit).then_some(value),
                };
                values[at] = converted.ok_or_else(|| {
                    let remedy = match own.is_calendar() && unit.is_calendar() {
                        true => "some times have an offset and some do not: add --time-zone for those",
                        false => "write all times as numbers, or all as dates",
                    };
                    Error::input(format!("the time {} is of another kind than the first", own.spell(value)))
                        .at(header.at_cell(self.sequence.line(at), column))
                        .help(remedy)
                })?;
            }
        }
        if *may_repeat {
            self.repeated = repeated;
        } else {
            let late = repeated.late(values.iter().enumerate().map(|(at, &time)| (runs.at(at), time, at)));
            late.into_iter().for_each(|(at, time)| values[at] = time);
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
        let stretches = || self.sequence.runs.stretches(count);
        if self.sequence.runs.len() == names.len()
            && stretches().all(|(range, _)| times.get(range).is_none_or(<[_]>::is_sorted))
        {
            return (None, stretches().map(|(range, _)| range.end).collect());
        }
        let mut ends = vec![0; names.len()];
        stretches().for_each(|(range, run)| ends[run as usize] += range.len());
        let mut members = ends.into_iter().map(Vec::with_capacity).collect_vec();
        stretches().for_each(|(range, run)| members[run as usize].extend(range.map(|at| at as u32)));
        let mut runs: Vec<_> = names.drain(..).zip(members).collect();
        if !times.is_empty() {
            runs.par_iter_mut().for_each(|(_, members)| members.par_sort_by_key(|&at| times[at as usize]));
            let numbered = runs.iter().all(|(name, _)| name.parse::<u64>().is_ok());
            let start = |members: &[u32]| if numbered { 0 } else { times[members[0] as usize] };
            runs.par_sort_by(|(a, x), (b, y)| (start(x), a.len(), a).cmp(&(start(y), b.len(), b)));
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
