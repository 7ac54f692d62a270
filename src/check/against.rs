//! Tests a model on data: how often a formula holds in the windows of the observed runs, beside how often it does in
//! simulated data of the same shape.
//!
//! Windows overlap and nodes move together, so no formula gives the spread of that share; the simulated data sets do.
//! A window that reads a missing cell is left out of the observed and the simulated data alike.

use std::fmt;
use std::ops::Range;

use itertools::Itertools;
use serde::Serialize;

use super::statistical::formulas::{Atoms, Builder, Formulas, PartId};
use super::statistical::trace::{Trace, Truth, Verdicts};
use super::uncertainty::central_range;
use super::{Measure, Question};
use crate::Context;
use crate::data::{Columns, Observations, Run};
use crate::error::{Error, Result};
use crate::logic::{FOREVER, Path};
use crate::model::{Condition, Model, Start};
use crate::simulate::{LANES, Lanes, Probes, Program, Readings, Stream, count_lanes};

/// The batches of simulated data sets, each lane being one.
const BATCHES: u64 = 16;
/// The least number of windows that are evaluated at once. A long run is never held whole.
const STRETCH: usize = 1024;

/// A model's prediction beside what happened.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Against {
    /// The share of the data's windows in which the formula holds.
    pub observed: f64,
    /// The mean of that share over simulated data.
    pub expected: f64,
    /// The range that holds 95% of those shares.
    pub range: [f64; 2],
    /// The windows behind the observed share: those that are complete, and meet the condition.
    pub windows: u64,
    /// Whether the observed share lies in the range.
    pub agrees: bool,
}

impl fmt::Display for Against {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [observed, expected, low, high] =
            [self.observed, self.expected, self.range[0], self.range[1]].map(|share| super::result::rounded(share, 3));
        let verdict = match self.agrees {
            true => "the model agrees with the data",
            false if self.observed > self.expected => "the model disagrees with the data, where this is more common",
            false => "the model disagrees with the data, where this is rarer",
        };
        write!(f, "{verdict}: observed {observed} of {} windows, expected {expected} ({low} to {high})", self.windows)
    }
}

/// Whether a value depends on a missing cell.
#[derive(Clone, Copy)]
struct Gap(bool);

impl Truth for Gap {
    fn constant(_: bool) -> Self {
        Self(false)
    }

    fn unknown() -> Self {
        Self(true)
    }

    fn and(self, other: Self) -> Self {
        Self(self.0 || other.0)
    }

    fn not(self) -> Self {
        self
    }
}

/// Fails unless `questions` can be put to data.
pub(super) fn require_testable(model: &Model, questions: &[Question]) -> Result<()> {
    model.require_chain("--against")?;
    for question in questions {
        if !matches!(question.measure, Measure::Probability { .. }) || question.horizon() == FOREVER {
            return Err(Error::input("--against needs a probability whose formula has step bounds")
                .help("the data is cut into windows of that length: write, for example, F<=7 in place of F"));
        }
        let mut hidden = false;
        question.each_condition(|it, _| it.each_test(&mut |node, _| hidden |= model.network.node(node).hidden));
        if hidden {
            return Err(Error::input("--against cannot test the driver, which the data does not show")
                .help("ask about observed nodes"));
        }
    }
    Ok(())
}

/// For each question that some window of `observations` can answer, how the model fares.
pub(super) fn test(
    model: &Model,
    questions: &[Question],
    observations: &Observations,
    seed: u64,
    context: &Context,
) -> Result<Vec<Option<Against>>> {
    let (mut builder, anything) = (Builder::default(), Path::Now(Condition::Constant(true)));
    let mut roots = Vec::new();
    for question in questions {
        let (path, given) = super::statistical::paths(question)?;
        roots.push([path, given.unwrap_or(&anything)].map(|path| builder.add(path, true)));
    }
    let (formulas, atoms) = builder.finish();
    let horizons = questions.iter().map(|question| question.horizon() as usize).collect_vec();
    let longest = observations.runs.iter().map(|run| run.rows.len()).max().unwrap_or(0);
    // No window is longer than the longest run.
    let overlap = horizons.iter().copied().filter(|&horizon| horizon < longest).max().unwrap_or(0);
    let held = longest.min(STRETCH + 2 * overlap) as u32;
    let traces = formulas.values(held) * (2 * size_of::<Verdicts>() * rayon::current_num_threads()) as f64;
    let each = observations.rows() + BATCHES as usize * size_of::<Counts>();
    context.afford(traces + (questions.len() * each) as f64, "testing so many questions against so many rows")?;
    let columns = Columns::bind(model, observations, &context.quiet())?;
    let mut test = Test { formulas, atoms, roots, runs: &observations.runs, overlap, usable: Vec::new() };
    test.usable = test.find_windows(&horizons, &columns)?;
    let (observed, simulated) = (test.observe(&columns, context)?, test.simulate(model, seed, context)?);
    let compare = |(position, observed): (usize, &Counts)| {
        let shares = simulated.iter().flat_map(|batch| (0..LANES).filter_map(|lane| batch[position].share(lane)));
        let shares = shares.collect_vec();
        let (share, expected) = (observed.share(0)?, shares.iter().sum::<f64>() / shares.len() as f64);
        let range = central_range(shares)?;
        let agrees = (range[0]..=range[1]).contains(&share);
        Some(Against { observed: share, expected, range, windows: observed.relevant[0].into(), agrees })
    };
    Ok(observed.iter().enumerate().map(compare).collect())
}

/// For each lane: the windows that meet the condition, and those of them in which the formula holds.
#[derive(Clone)]
struct Counts {
    relevant: [u32; LANES],
    holds: [u32; LANES],
}

impl Counts {
    const NONE: Self = Self { relevant: [0; LANES], holds: [0; LANES] };

    fn share(&self, lane: usize) -> Option<f64> {
        (self.relevant[lane] > 0).then(|| f64::from(self.holds[lane]) / f64::from(self.relevant[lane]))
    }
}

struct Test<'a> {
    formulas: Formulas,
    atoms: Atoms,
    /// Each question's formula and condition.
    roots: Vec<[PartId; 2]>,
    runs: &'a [Run],
    /// The most steps that a window has after its first.
    overlap: usize,
    /// For each question and row: whether a whole window starts there.
    usable: Vec<Vec<bool>>,
}

impl Test<'_> {
    /// Goes through the rows of `run`, each of which `record` adds to the trace. `read` is given the evaluated trace, and
    /// the rows whose windows start at its steps.
    fn follow<T: Truth>(
        &self,
        (run, trace): (&Run, &mut Trace<T>),
        mut record: impl FnMut(&mut Trace<T>, usize) -> Result<()>,
        mut read: impl FnMut(&Trace<T>, Range<usize>),
    ) -> Result<()> {
        let (stretch, mut first) = (STRETCH + self.overlap, run.rows.start);
        trace.clear();
        for row in run.rows.clone() {
            record(trace, row)?;
            if row + 1 == first + stretch + self.overlap {
                trace.evaluate();
                read(trace, first..first + stretch);
                trace.forget(stretch as u32);
                first += stretch;
            }
        }
        trace.evaluate();
        read(trace, first..run.rows.end);
        Ok(())
    }

    fn find_windows(&self, horizons: &[usize], columns: &Columns) -> Result<Vec<Vec<bool>>> {
        let (mut trace, mut usable) = (Trace::new(&self.formulas), vec![Vec::new(); horizons.len()]);
        let record = |trace: &mut Trace<Gap>, row| {
            trace.record(|atom| {
                let mut missing = false;
                self.atoms[atom].each_test(&mut |node, _| missing |= columns.output(node, row).is_none());
                Gap(missing)
            });
            Ok(())
        };
        for run in self.runs {
            self.follow((run, &mut trace), record, |trace, rows| {
                for ((usable, roots), horizon) in usable.iter_mut().zip(&self.roots).zip(horizons) {
                    let is_whole = |step| roots.iter().all(|&root| !trace.value(root, step).0);
                    usable.extend(
                        rows.clone().zip(0..).map(|(row, step)| row + horizon < run.rows.end && is_whole(step)),
                    );
                }
            })?;
        }
        Ok(usable)
    }

    /// The counts of the data, in every lane.
    fn observe(&self, columns: &Columns, context: &Context) -> Result<Vec<Counts>> {
        let (mut trace, mut counts) = (Trace::new(&self.formulas), vec![Counts::NONE; self.roots.len()]);
        let record = |trace: &mut Trace<Verdicts>, row| {
            let shows = |node, output| columns.output(node, row) == Some(output);
            trace.record(|atom| Verdicts::constant(self.atoms[atom].holds(&shows)));
            context.proceed()
        };
        for run in self.runs {
            self.follow((run, &mut trace), record, |trace, rows| self.count(trace, rows, &mut counts))?;
        }
        Ok(counts)
    }

    fn simulate(&self, model: &Model, seed: u64, context: &Context) -> Result<Vec<Vec<Counts>>> {
        let program = Program::new(model, &self.formulas.cone(model, &self.atoms), &Start::default(), context)?;
        let mut probes = Probes::default();
        let positions = self.atoms.iter().map(|atom| probes.add(&program, atom)).collect_vec();
        let progress = context.counter("simulating data", BATCHES);
        program.play_each(&(0..BATCHES).collect_vec(), context, |batch, &index| {
            let (mut trace, mut counts) = (Trace::new(&self.formulas), vec![Counts::NONE; self.roots.len()]);
            let mut readings = Readings::default();
            for (run, key) in self.runs.iter().zip(0..) {
                batch.restart(Stream::new(seed).named("against").child(index).child(key), Lanes::MAX);
                let record = |trace: &mut Trace<Verdicts>, row: usize| {
                    batch.advance_to((row - run.rows.start) as u32, context)?;
                    probes.read(batch, &mut readings);
                    trace.record(|atom| Verdicts::known(readings.truth(positions[atom])));
                    Ok(())
                };
                self.follow((run, &mut trace), record, |trace, rows| self.count(trace, rows, &mut counts))?;
            }
            progress().map(|()| counts)
        })
    }

    /// Adds the windows that start at `rows`, the first steps of `trace`, to `counts`.
    fn count(&self, trace: &Trace<Verdicts>, rows: Range<usize>, counts: &mut [Counts]) {
        let mut lanes = Vec::with_capacity(rows.len());
        for ((counts, &[formula, given]), usable) in counts.iter_mut().zip(&self.roots).zip(&self.usable) {
            let steps = usable[rows.clone()].iter().positions(|&usable| usable).map(|step| step as u32);
            lanes.clear();
            lanes.extend(steps.clone().map(|step| trace.value(given, step).holds));
            count_lanes(&lanes, &mut counts.relevant);
            lanes.iter_mut().zip(steps).for_each(|(lanes, step)| *lanes &= trace.value(formula, step).holds);
            count_lanes(&lanes, &mut counts.holds);
        }
    }
}
