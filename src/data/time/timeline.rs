//! Puts the rows of a table in order: into runs, and onto a grid of equal steps with a row for each skipped time.
//!
//! Cost: one pass if the table is in order already, else one sort.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::autumn::Repeated;
use super::grid::Grid;
use super::{Moments, Setting, Times, runs};
use crate::data::Run;
use crate::error::{Error, Result};
use crate::limits;

/// Where the moments lie among the rows of the observations.
pub struct Timeline {
    pub runs: Vec<Run>,
    pub times: Times,
    /// The row of each moment; none if each moment is the row with its number.
    pub rows: Option<Vec<u32>>,
    repeated: Repeated,
}

impl Timeline {
    pub fn new(mut moments: Moments, setting: &Setting) -> Result<Self> {
        let (count, origin) = (moments.sequence.len(), &setting.header.origin);
        let mut names = match setting.has_runs {
            true => runs::name(&mut moments.sequence.runs, &mut moments.run_names, origin)?,
            false => vec![String::new()],
        };
        let times = setting.time_column.map_or(Ok(Times::default()), |column| moments.read_times(column, setting))?;
        let (order, ends) = moments.order(&mut names, &times.values, count);
        let ranges = [0].into_iter().chain(ends).tuple_windows().map(|(start, end)| start..end);
        let runs = names.into_iter().zip(ranges).map(|(name, rows)| Run { name, rows }).collect();
        let repeated = std::mem::take(&mut moments.repeated);
        let sorted = Sorted { moments, times, order, runs };
        if setting.time_column.is_none() {
            let rows = sorted.order.map(|order| (0..count as u32).sorted_by_key(|&row| order[row as usize]).collect());
            return Ok(Self { runs: sorted.runs, times: sorted.times, rows, repeated });
        }
        let gaps = sorted.gaps();
        let grid = Grid::fit(&gaps, sorted.times.unit, setting.options.time_step.as_deref())?;
        if sorted.order.is_none() && gaps.keys().all(|&length| grid.steps(length) == Some(1)) {
            return Ok(Self { runs: sorted.runs, times: sorted.times, rows: None, repeated });
        }
        sorted.check(&grid, setting)?;
        Ok(sorted.spread(&grid, count, repeated))
    }

    pub fn len(&self) -> usize {
        self.runs.last().map_or(0, |run| run.rows.end)
    }

    fn run_at(&self, row: usize) -> &Run {
        &self.runs[self.runs.partition_point(|run| run.rows.end <= row)]
    }

    /// The run and time of `row`, for a message.
    pub fn describe(&self, row: usize) -> String {
        self.times.describe(self.run_at(row), row)
    }

    /// Of the cells of a long table, each with its column and row: those that belong an hour later, and their rows.
    pub fn second_pass<T>(&self, cells: impl Iterator<Item = (T, usize, usize)>) -> impl Iterator<Item = (T, usize)> {
        let reading = |(cell, column, row)| {
            let rows = self.run_at(row).rows.clone();
            ((column, rows.start), self.times.values[row], (cell, rows))
        };
        self.repeated.late(cells.map(reading)).into_iter().filter_map(|((cell, rows), time)| {
            Some((cell, rows.start + self.times.values[rows].binary_search(&time).ok()?))
        })
    }
}

/// Moments by run and time. The runs range over positions in that order, with nothing yet for skipped times.
struct Sorted {
    moments: Moments,
    times: Times,
    order: Option<Vec<u32>>,
    runs: Vec<Run>,
}

impl Sorted {
    #[inline]
    fn moment(&self, position: usize) -> usize {
        self.order.as_ref().map_or(position, |order| order[position] as usize)
    }

    /// Each position that is not the first of its run.
    fn successors(&self) -> impl Iterator<Item = (&Run, usize)> {
        self.runs.iter().flat_map(|run| (run.rows.start + 1..run.rows.end).map(move |at| (run, at)))
    }

    /// The time from the position before to this one.
    #[inline]
    fn gap(&self, at: usize) -> i64 {
        self.times.values[self.moment(at)].saturating_sub(self.times.values[self.moment(at - 1)])
    }

    /// How often each difference stands between two successors.
    fn gaps(&self) -> FxHashMap<i64, usize> {
        let mut gaps = FxHashMap::default();
        let mut add = |(length, count)| *gaps.entry(length).or_insert(0) += count;
        let mut stretch = (0, 0);
        for Run { rows, .. } in &self.runs {
            for at in rows.start + 1..rows.end {
                if self.gap(at) != stretch.0 {
                    add(std::mem::replace(&mut stretch, (self.gap(at), 0)));
                }
                stretch.1 += 1;
            }
        }
        add(stretch);
        gaps.retain(|_, count| *count > 0);
        gaps
    }

    /// Fails on a repeated time, on one off the grid, and on gaps too long to fill.
    fn check(&self, grid: &Grid, setting: &Setting) -> Result<()> {
        let (line, mut rows) = (|at| self.moments.sequence.line(self.moment(at)), self.runs.len() as f64);
        for (run, at) in self.successors().filter(|&(_, at)| self.gap(at) > 0 || !setting.may_repeat) {
            rows += grid.steps(self.gap(at)).ok_or_else(|| {
                let error = grid.misfit(&self.times.describe(run, self.moment(at)), self.gap(at), line(at - 1));
                error.at(setting.header.at_line(line(at)))
            })? as f64;
        }
        let limit = limits::TABLE_ROWS;
        let room = match rows > limit as f64 {
            true => Err(Error::limit(format!("with its skipped times, the table is past the limit of {limit} rows"))),
            false => setting.context.afford(rows * (12.0 + 2.0 * setting.nodes as f64), "the table"),
        };
        room.map_err(|error| match self.successors().max_by_key(|&(_, at)| self.gap(at)) {
            Some((run, at)) if let Some(steps @ 2..) = grid.steps(self.gap(at)) => {
                let time = self.times.describe(run, self.moment(at));
                let remedy = format!("{time} comes after a gap of {steps} steps: correct it, or start a new run");
                error.at(setting.header.at_line(line(at))).help(remedy)
            }
            _ => error,
        })
    }

    /// Gives each of the `count` moments its row, and each skipped time one too.
    fn spread(mut self, grid: &Grid, count: usize, repeated: Repeated) -> Timeline {
        let (mut runs, mut rows, mut values) = (std::mem::take(&mut self.runs), vec![0; count], Vec::new());
        for run in &mut runs {
            let first = values.len();
            for at in run.rows.clone() {
                let steps = if at == run.rows.start { 1 } else { grid.steps(self.gap(at)).unwrap_or(0) };
                values.extend((0..steps).rev().map(|before| self.times.values[self.moment(at)] - before * grid.step));
                rows[self.moment(at)] = values.len() as u32 - 1;
            }
            run.rows = first..values.len();
        }
        Timeline { runs, times: Times { values, ..self.times }, rows: Some(rows), repeated }
    }
}
