//! Tests a model on data: how often a formula holds in the windows of the observed runs, beside how often it does in
//! simulated data of the same shape.
//!
//! Windows overlap and nodes move together, so no formula gives the spread of that share; the simulated data sets do.
//! A window that reads a missing cell is left out of the observed and the simulated data alike.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::statistical::sampler::cone;
use super::statistical::signals::{Atoms, Builder, Formulas, PartId, Trace, Truth, Verdicts};
use super::uncertainty::central_range;
use super::{Measure, Question};
use crate::Context;
use crate::data::{Columns, Observations, Run};
use crate::error::{Error, Result};
use crate::logic::{FOREVER, Path};
use crate::model::{Condition, Model, Start};
use crate::simulate::{LANES, Lanes, Probes, Program, Readings, Stream, each_lane};

/// The batches of simulated data sets, each lane being one.
const BATCHES: u64 = 16;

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
    let longest = observations.runs.iter().map(|run| run.rows.len()).max().unwrap_or(0);
    let bytes = formulas.values(longest as u32) * (size_of::<Verdicts>() * rayon::current_num_threads()) as f64;
    context.afford(bytes + (questions.len() * observations.rows()) as f64, "testing against so many rows")?;
    let columns = Columns::bind(model, observations, &context.quiet())?;
    let mut test = Test { formulas, atoms, roots, runs: &observations.runs, usable: Vec::new() };
    test.find_windows(questions, &columns);
    let (observed, simulated) = (test.observe(&columns, context)?, test.simulate(model, seed, context)?);
    let compare = |(position, observed): (usize, &Counts)| {
        let shares = simulated.iter().flat_map(|batch| (0..LANES).filter_map(|lane| batch[position].share(lane)));
        let shares = shares.collect_vec();
        let (share, expected) = (observed.share(0)?, shares.iter().sum::<f64>() / shares.len() as f64);
        let range = central_range(shares)?;
        let agrees = (range[0]..=range[1]).contains(&share);
        Some(Against { observed: share, expected, range, windows: observed.relevant[0], agrees })
    };
    Ok(observed.iter().enumerate().map(compare).collect())
}

/// For each lane: the windows that meet the condition, and those of them in which the formula holds.
#[derive(Clone)]
struct Counts {
    relevant: [u64; LANES],
    holds: [u64; LANES],
}

impl Counts {
    const NONE: Self = Self { relevant: [0; LANES], holds: [0; LANES] };

    fn share(&self, lane: usize) -> Option<f64> {
        (self.relevant[lane] > 0).then(|| self.holds[lane] as f64 / self.relevant[lane] as f64)
    }
}

struct Test<'a> {
    formulas: Formulas,
    atoms: Atoms,
    /// Each question's formula and condition.
    roots: Vec<[PartId; 2]>,
    runs: &'a [Run],
    /// For each question and row: whether a whole window starts there.
    usable: Vec<Vec<bool>>,
}

impl Test<'_> {
    fn find_windows(&mut self, questions: &[Question], columns: &Columns) {
        let horizons = questions.iter().map(|question| question.horizon() as usize).collect_vec();
        let (mut trace, mut usable) = (Trace::new(&self.formulas), vec![Vec::new(); questions.len()]);
        for run in self.runs {
            trace.clear();
            for row in run.rows.clone() {
                trace.record(|atom| {
                    let mut missing = false;
                    self.atoms[atom].each_test(&mut |node, _| missing |= columns.output(node, row).is_none());
                    Gap(missing)
                });
            }
            trace.evaluate();
            for ((usable, roots), horizon) in usable.iter_mut().zip(&self.roots).zip(&horizons) {
                let is_whole = |step| roots.iter().all(|&root| !trace.value(root, step as u32).0);
                usable.extend((0..run.rows.len()).map(|step| step + horizon < run.rows.len() && is_whole(step)));
            }
        }
        self.usable = usable;
    }

    /// The counts of the data, in lane 0.
    fn observe(&self, columns: &Columns, context: &Context) -> Result<Vec<Counts>> {
        let (mut trace, mut counts) = (Trace::new(&self.formulas), vec![Counts::NONE; self.roots.len()]);
        for run in self.runs {
            context.proceed()?;
            for row in run.rows.clone() {
                let shows = |node, output| columns.output(node, row) == Some(output);
                trace.record(|atom| Verdicts::constant(self.atoms[atom].holds(&shows)));
            }
            self.count(&mut trace, run, 1, &mut counts);
        }
        Ok(counts)
    }

    fn simulate(&self, model: &Model, seed: u64, context: &Context) -> Result<Vec<Vec<Counts>>> {
        let program = Program::new(model, &cone(model, &self.formulas, &self.atoms), &Start::default(), context)?;
        let mut probes = Probes::default();
        let positions = self.atoms.iter().map(|atom| probes.add(&program, atom)).collect_vec();
        let progress = context.counter("simulating data", BATCHES);
        program.play_each(&(0..BATCHES).collect_vec(), context, |batch, &index| {
            let (mut trace, mut counts) = (Trace::new(&self.formulas), vec![Counts::NONE; self.roots.len()]);
            let mut readings = Readings::default();
            for (run, key) in self.runs.iter().zip(0..) {
                batch.restart(Stream::new(seed).named("against").child(index).child(key), Lanes::MAX);
                for step in 0..run.rows.len() as u32 {
                    batch.advance_to(step, context)?;
                    probes.read(batch, &mut readings);
                    trace.record(|atom| Verdicts::known(readings.truth(positions[atom])));
                }
                self.count(&mut trace, run, Lanes::MAX, &mut counts);
            }
            progress().map(|()| counts)
        })
    }

    /// Adds the windows of the run in `trace` to `counts`, and clears the trace.
    fn count(&self, trace: &mut Trace<Verdicts>, run: &Run, lanes: Lanes, counts: &mut [Counts]) {
        trace.evaluate();
        for ((counts, roots), usable) in counts.iter_mut().zip(&self.roots).zip(&self.usable) {
            for step in usable[run.rows.clone()].iter().positions(|&usable| usable) {
                let [formula, given] = roots.map(|root| trace.value(root, step as u32).holds & lanes);
                each_lane(given).for_each(|lane| counts.relevant[lane] += 1);
                each_lane(given & formula).for_each(|lane| counts.holds[lane] += 1);
            }
        }
        trace.clear();
    }
}
