//! Puts the rows of a table in order: into runs, and onto a grid of equal steps with a row for each skipped time.
//!
//! Cost: one pass if the table is in order already, else one sort.

use std::cmp::Reverse;

use indexmap::IndexSet;
use jiff::tz::TimeZone;
use jiff::{Span, SpanTotal};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::clock::{self, DAY, SECOND, Stamp, Unit};
use super::table::{Cell, Dictionary, Header, canonical};
use super::{Run, TableOptions};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::limits;

const HOUR: i64 = 3600 * SECOND;
/// The mean length of a month.
const MONTH: i64 = 2_629_746 * SECOND;

/// The time of each row of some [`Observations`](super::Observations). The default is a table without times.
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

    fn parse(&self, text: &[u8]) -> Option<i64> {
        let formatted = self.format.as_ref().and_then(|format| clock::with_format(format, text));
        match (formatted.or_else(|| clock::plain(Cell::Text(text)))?, self.unit) {
            ((Unit::Whole, value), Unit::Millionths) => value.checked_mul(1_000_000),
            ((Unit::Whole, value), Unit::Local) => clock::packed_date(value),
            ((Unit::Local, value), _) if let Some(zone) = &self.zone => Some(clock::in_zone(zone, value)?[0]),
            ((unit, value), own) => (unit == own || (unit.is_calendar() && own.is_calendar())).then_some(value),
        }
    }
}

/// Pairs of run and time, in the order of the table: its rows if it is wide, the distinct pairs if it is long.
#[derive(Default)]
pub(super) struct Moments {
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

/// Where the moments lie among the rows of the observations.
pub(super) struct Timeline {
    pub runs: Vec<Run>,
    pub times: Times,
    /// The row of each moment; none if each moment is the row with its number.
    rows: Option<Vec<u32>>,
}

impl Timeline {
    #[inline]
    pub fn row(&self, moment: usize) -> usize {
        self.rows.as_ref().map_or(moment, |rows| rows[moment] as usize)
    }

    pub fn len(&self) -> usize {
        self.runs.last().map_or(0, |run| run.rows.end)
    }

    /// The run and time of `row`, for a message.
    pub fn describe(&self, row: usize) -> String {
        describe(&self.runs[self.runs.partition_point(|run| run.rows.end <= row)].name, &self.times, row)
    }
}

fn describe(run: &str, times: &Times, index: usize) -> String {
    let time = times.unit.spell(times.values[index]);
    if run.is_empty() { format!("the time {time}") } else { format!("the time {time} of the run {run:?}") }
}

/// What is known of the table whose rows are being ordered.
pub(super) struct Setting<'a> {
    pub header: &'a Header,
    pub time_column: Option<usize>,
    /// Several moments may be one row: in a long table, two spellings of one time.
    pub may_repeat: bool,
    pub nodes: usize,
    pub options: &'a TableOptions,
    pub context: &'a Context,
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

    fn line(&self, moment: usize) -> u64 {
        let (start, line) = self.lines[self.lines.partition_point(|change| change.0 as usize <= moment) - 1];
        line + (moment as u64 - u64::from(start))
    }

    /// Orders the moments.
    pub fn arrange(mut self, setting: &Setting) -> Result<Timeline> {
        let mut names = self.name_runs(&setting.header.origin)?;
        let mut times = setting.time_column.map_or(Ok(Times::default()), |column| self.read_times(column, setting))?;
        let (order, ends) = self.order(&mut names, &times.values, self.len().max(times.values.len()));
        let moment = |position: usize| order.as_ref().map_or(position, |order| order[position] as usize);
        let starts = [0].into_iter().chain(ends.iter().copied());
        let mut runs: Vec<Run> = names
            .into_iter()
            .zip(starts.zip(&ends))
            .map(|(name, (start, &end))| Run { name, rows: start..end })
            .collect();
        let pairs = || runs.iter().flat_map(|run| (run.rows.start + 1..run.rows.end).map(move |at| (run, at)));
        let gap = |at: usize| times.values[moment(at)].saturating_sub(times.values[moment(at - 1)]);
        let mut gaps = FxHashMap::default();
        if !times.values.is_empty() {
            let lengths = itertools::Itertools::dedup_with_count(pairs().map(|(_, at)| gap(at)));
            lengths.for_each(|(count, length)| *gaps.entry(length).or_insert(0) += count);
        }
        let grid = Grid::fit(&gaps, times.unit, setting.options.time_step.as_deref())?;
        let is_fault = |length: i64| if length == 0 { !setting.may_repeat } else { grid.steps(length).is_none() };
        let blame = |error: Error, at: usize| error.at(setting.header.at_line(self.line(moment(at))));
        if gaps.keys().any(|&length| is_fault(length))
            && let Some((run, at)) = pairs().find(|&(_, at)| is_fault(gap(at)))
        {
            let (time, before) = (describe(&run.name, &times, moment(at)), self.line(moment(at - 1)));
            return Err(blame(grid.misfit(&time, gap(at), before), at));
        }
        let steps = |length: i64| grid.steps(length).unwrap_or(0);
        if order.is_none() && gaps.keys().all(|&length| steps(length) == 1) {
            return Ok(Timeline { runs, times, rows: None });
        }
        let total = runs.len() as f64 + gaps.iter().map(|(&length, &n)| steps(length) as f64 * n as f64).sum::<f64>();
        if !times.values.is_empty()
            && let Err(error) = afford_rows(total, setting)
            && let Some((run, at)) = pairs().max_by_key(|&(_, at)| gap(at))
        {
            let time = describe(&run.name, &times, moment(at));
            let remedy =
                format!("{time} comes after a gap of {} steps: correct it, or start a new run", steps(gap(at)));
            return Err(blame(if steps(gap(at)) > 1 { error.help(remedy) } else { error }, at));
        }
        let (mut rows, mut values) = (vec![0; ends.last().copied().unwrap_or(0)], Vec::new());
        for run in &mut runs {
            let first = values.len();
            for at in run.rows.clone() {
                let time = times.values.get(moment(at)).copied().unwrap_or(0);
                let taken = if at == run.rows.start || times.values.is_empty() { 1 } else { steps(gap(at)) };
                values.extend((0..taken).rev().map(|before| time - before * grid.step));
                rows[moment(at)] = values.len() as u32 - 1;
            }
            run.rows = first..values.len();
        }
        if !times.values.is_empty() {
            times.values = values;
        }
        Ok(Timeline { runs, times, rows: Some(rows) })
    }

    /// The names of the runs. Two spellings of one name become one run.
    fn name_runs(&mut self, origin: &str) -> Result<Vec<String>> {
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
    fn read_times(&mut self, column: usize, Setting { header, options, context, .. }: &Setting) -> Result<Times> {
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
    fn order(&self, names: &mut Vec<String>, times: &[i64], count: usize) -> (Option<Vec<u32>>, Vec<usize>) {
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

fn afford_rows(rows: f64, setting: &Setting) -> Result<()> {
    if rows > limits::TABLE_ROWS as f64 {
        return Err(Error::limit(format!(
            "with its skipped times, the table is past the limit of {} rows",
            limits::TABLE_ROWS
        )));
    }
    setting.context.afford(rows * (12.0 + 2.0 * setting.nodes as f64), "the table, with its skipped times,")
}

/// Equal steps of time.
struct Grid {
    unit: Unit,
    step: i64,
    /// How far a difference may be from a whole number of steps.
    slack: i64,
}

impl Grid {
    /// The grid of the `given` step, or else of the commonest of the differences, which `gaps` counts.
    fn fit(gaps: &FxHashMap<i64, usize>, unit: Unit, given: Option<&str>) -> Result<Self> {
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
    fn steps(&self, length: i64) -> Option<i64> {
        let steps = length.saturating_add(self.step / 2) / self.step;
        (steps > 0 && length.abs_diff(steps.saturating_mul(self.step)) <= self.slack as u64).then_some(steps)
    }

    /// The error for a row at `time` that comes `length` after the row on the line `before`.
    fn misfit(&self, time: &str, length: i64, before: u64) -> Error {
        if length == 0 {
            let clocks = if self.unit == Unit::Local { "; if the clocks went back here, add --time-zone" } else { "" };
            return Error::input(format!("there are two rows for {time}: this one, and line {before}")).help(format!(
                "remove one, or tell them apart with --run-column; a long table takes --node-column and --output-column{clocks}"
            ));
        }
        let [length, step] = [length, self.step].map(|length| match self.unit.is_calendar() {
            true if length % DAY == 0 => format!("{}d", length / DAY),
            true => format!("{:#}", jiff::SignedDuration::from_micros(length)),
            false => self.unit.spell(length),
        });
        Error::input(format!("{time} comes {length} after line {before}, which is no whole number of steps of {step}"))
            .help("correct the time, or give the step with --time-step")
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
