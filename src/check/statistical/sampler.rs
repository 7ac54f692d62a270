//! Plays batches of runs, and counts how each question fares on them.
//!
//! Batch `i` depends on the seed and on `i` alone, and counts are integers, so batches may be played in any order.

use std::ops::{AddAssign, Range};

use serde::{Deserialize, Serialize};

use super::formulas::{Builder, Formulas, PartId};
use super::trace::{Trace, Truth, Verdicts};
use super::{Brief, Sampling, paths};
use crate::Context;
use crate::error::Result;
use crate::logic::{FOREVER, Path};
use crate::simulate::{Batch, Lanes, Probes, Program, Readings, Stream};

/// How one question fared on some runs. *Perhaps* includes the runs that the step limit left undecided.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// The runs that perhaps meet the condition.
    pub relevant: u64,
    /// Those that surely, and those that perhaps, meet both the condition and the formula.
    pub holds: [u64; 2],
    /// Those that surely, and those that perhaps, meet the condition and not the formula.
    pub fails: [u64; 2],
    /// The runs that took a guessed row before their verdict.
    pub guessed: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.relevant += other.relevant;
        self.holds = [self.holds[0] + other.holds[0], self.holds[1] + other.holds[1]];
        self.fails = [self.fails[0] + other.fails[0], self.fails[1] + other.fails[1]];
        self.guessed += other.guessed;
    }
}

/// All that is needed to play batches for some questions.
pub struct Sampler {
    program: Program,
    probes: Probes,
    /// The reading of each atom.
    readings: Vec<u32>,
    formulas: Formulas,
    /// Each question's formula and condition.
    questions: Vec<(PartId, Option<PartId>)>,
    last_step: u32,
    seed: u64,
}

impl Sampler {
    /// Compiles what `brief` asks about.
    pub fn new(brief: &Brief, context: &Context) -> Result<Self> {
        let Sampling { max_steps, seed, .. } = brief.sampling;
        let questions = brief.questions.iter().map(paths).collect::<Result<Vec<_>>>()?;
        let (mut builder, mut last_step) = (Builder::default(), 0);
        let mut add = |path: &Path| {
            last_step = last_step.max(Some(path.horizon()).filter(|&last| last != FOREVER).unwrap_or(max_steps));
            builder.add(path, false)
        };
        let questions = questions.iter().map(|&(path, given)| (add(path), given.map(&mut add))).collect();
        let (formulas, atoms) = builder.finish();
        let program = Program::new(&brief.model, &formulas.cone(&brief.model, &atoms), &brief.start, context)?;
        let mut probes = Probes::default();
        let readings = atoms.iter().map(|atom| probes.add(&program, atom)).collect();
        Ok(Self { program, probes, readings, formulas, questions, last_step, seed })
    }

    /// The most that one run costs, in node-steps.
    pub fn work(&self) -> f64 {
        self.program.work(self.last_step)
            + self.formulas.values(self.last_step)
            + 4.0 * f64::from(self.last_step)
            + 20.0
    }

    /// For each range of batches, the tally of each question.
    pub fn play(&self, parts: &[Range<u64>], context: &Context) -> Result<Vec<Vec<Tally>>> {
        self.program.play_each(parts, context, |batch, batches| {
            let mut tallies = vec![Tally::default(); self.questions.len()];
            let (mut trace, mut readings) = (Trace::new(&self.formulas), Readings::default());
            for index in batches.clone() {
                batch.restart(Stream::new(self.seed).child(index), Lanes::MAX);
                let guesses = self.follow(batch, &mut trace, &mut readings, context)?;
                self.count(&mut trace, &guesses, &mut tallies);
            }
            Ok(tallies)
        })
    }

    /// Records and evaluates the runs until all have their verdicts, or the last step. Gives each step at which more
    /// lanes had taken a guessed row, with all that had by then.
    fn follow(
        &self,
        batch: &mut Batch,
        trace: &mut Trace<Verdicts>,
        readings: &mut Readings,
        context: &Context,
    ) -> Result<Vec<(u32, Lanes)>> {
        let (mut guesses, mut guessed, mut next_look) = (Vec::new(), 0, 7);
        trace.clear();
        loop {
            let (step, mut is_read) = (batch.step(), false);
            trace.record(|atom| {
                if !std::mem::replace(&mut is_read, true) {
                    self.probes.read(batch, readings);
                }
                Verdicts::known(readings.truth(self.readings[atom]))
            });
            if batch.guessed() & !guessed != 0 {
                guessed |= batch.guessed();
                guesses.push((step, guessed));
            }
            // Evaluating starts afresh each time, so it is done at ever longer intervals.
            if step == next_look || step == self.last_step {
                next_look = step.saturating_mul(2);
                let bytes =
                    self.formulas.values(step) * (2 * size_of::<Verdicts>() * rayon::current_num_threads()) as f64;
                context.afford(bytes, "following runs for so many steps")?;
                trace.evaluate();
                batch.keep(self.questions.iter().fold(0, |open, &question| open | undecided(trace, question)));
                if batch.live() == 0 || step == self.last_step {
                    return Ok(guesses);
                }
            }
            context.proceed()?;
            batch.advance();
        }
    }

    fn count(&self, trace: &mut Trace<Verdicts>, guesses: &[(u32, Lanes)], tallies: &mut [Tally]) {
        let count = |lanes: Lanes| u64::from(lanes.count_ones());
        for (tally, &question) in tallies.iter_mut().zip(&self.questions) {
            let (formula, given) = verdicts(trace, question);
            let [holds, fails] = [formula, formula.not()].map(|side| side.and(given));
            let [holds, fails] = [holds, fails].map(|side| [count(side.holds), count(!side.fails)]);
            *tally += Tally { relevant: count(!given.fails), holds, fails, guessed: 0 };
        }
        let Some(&(_, guessed)) = guesses.last() else { return };
        // A run leans on a guess if the steps before it leave its verdict open.
        trace.amend(|step, value| {
            let after = guesses.partition_point(|&(from, _)| from <= step);
            let hidden = after.checked_sub(1).map_or(0, |last| guesses[last].1);
            Verdicts { holds: value.holds & !hidden, fails: value.fails & !hidden }
        });
        trace.evaluate();
        for (tally, &question) in tallies.iter_mut().zip(&self.questions) {
            tally.guessed += count(guessed & undecided(trace, question));
        }
    }
}

fn verdicts(trace: &Trace<Verdicts>, (formula, given): (PartId, Option<PartId>)) -> (Verdicts, Verdicts) {
    (trace.value(formula, 0), given.map_or(Verdicts::constant(true), |given| trace.value(given, 0)))
}

/// The lanes that more steps could still move from one count of a tally to another.
fn undecided(trace: &Trace<Verdicts>, question: (PartId, Option<PartId>)) -> Lanes {
    let (formula, given) = verdicts(trace, question);
    !(given.fails | given.holds & (formula.holds | formula.fails))
}
