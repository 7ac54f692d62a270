//! Values of residuals that lead to no cycle, by one backward step each.
//!
//! The value of a residual over a layer needs only the values of its successors over the next. `F<=1000 a` is a chain of
//! 1,000 residuals, of which one is in memory at a time, and it passes through those of all smaller bounds: a sweep
//! costs no more than its largest member. The scheduler's best choice is taken at each step, so it may change with them.

use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::budget::Resources;
use super::layer::Pick;
use super::outcome::{Memory, Outcome, Root};
use super::program::Weights;
use super::space::Space;
use super::step::Step;
use super::stepper::Stepper;
use super::vector::Vector;
use crate::error::Result;
use crate::logic::Residual;

/// The rounds of a [`Repeat`] between two looks at whether its values still change. Short cycles divide it.
const ROUNDS: u32 = 60;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Job {
    /// The value of the root with this number, over this layer.
    Root(usize, usize),
    /// A vector, through this transition.
    Pull(usize),
    /// A vector that the caller supplies.
    Given,
}

/// Jobs that are done `more` times after the first. Each time, the first `width` of them stand in for those that follow.
pub(super) struct Repeat {
    pub jobs: Range<usize>,
    pub width: usize,
    pub more: u32,
}

/// Jobs, each before those that it needs.
#[derive(Default)]
pub(super) struct Schedule {
    /// Each job, the memory that it finds the value of, and where its outcomes end.
    jobs: Vec<(Job, Memory, usize)>,
    /// For each job and each letter of the layer that it reads: an end, or the job that has the values.
    outcomes: Vec<Outcome>,
    pub repeats: Vec<Repeat>,
    pub work: f64,
}

/// Where the values of a job come from, by letter.
pub(super) type Picks<'v> = SmallVec<Pick<'v>, 8>;

/// One pass over a schedule, in which each job has `N` vectors.
struct Walk<'a, const N: usize, F> {
    schedule: &'a Schedule,
    stepper: &'a Stepper<'a>,
    /// What a false and a true verdict are worth in each vector.
    worth: [[f64; 2]; N],
    perform: F,
    last_readers: Vec<u32>,
    vectors: FxHashMap<usize, [Vector; N]>,
    /// The jobs that are done, and all that there are.
    progress: [u64; 2],
}

impl Schedule {
    pub fn len(&self) -> usize {
        self.jobs.len()
    }

    pub fn push(
        &mut self,
        job: Job,
        memory: Memory,
        outcomes: impl Iterator<Item = Result<Outcome>>,
    ) -> Result<&[Outcome]> {
        for outcome in outcomes {
            self.outcomes.push(outcome?);
        }
        self.jobs.push((job, memory, self.outcomes.len()));
        Ok(self.job(self.len() - 1).2)
    }

    /// The job with this number, its memory, and its outcomes.
    pub fn job(&self, number: usize) -> (Job, Memory, &[Outcome]) {
        let (job, memory, end) = self.jobs[number];
        (job, memory, &self.outcomes[number.checked_sub(1).map_or(0, |before| self.jobs[before].2)..end])
    }

    pub fn bytes(&self) -> usize {
        2 * (size_of_val(&self.jobs[..]) + size_of_val(&self.outcomes[..]))
    }

    /// The formulas whose values [`Self::run`] asks for, some of them many times.
    pub fn given(&self) -> impl Iterator<Item = Residual> {
        self.jobs.iter().filter(|(job, ..)| *job == Job::Given).map(|(_, memory, _)| memory[0])
    }

    fn needs(&self, job: usize) -> SmallVec<usize, 4> {
        let mut needs: SmallVec<usize, 4> = self.job(job).2.iter().filter_map(|it| it.open()).collect();
        needs.sort_unstable();
        needs.dedup();
        needs
    }

    /// For each job, the last job to read it, if any does.
    fn last_readers(&self) -> Vec<u32> {
        let mut last = vec![u32::MAX; self.len()];
        (0..self.len()).rev().for_each(|job| self.needs(job).into_iter().for_each(|need| last[need] = job as u32));
        last
    }

    /// The most jobs whose vectors are in use at once.
    pub fn vectors(&self) -> usize {
        let (last, mut held, mut most) = (self.last_readers(), 0, 0);
        for job in (0..self.len()).rev() {
            let freed = self.needs(job).into_iter().filter(|&need| last[need] == job as u32).count();
            let made = usize::from(last[job] != u32::MAX);
            most = most.max(held + made - made.min(freed));
            held = held + made - freed;
        }
        most
    }

    /// The value of each root. `fill` writes the values of a given formula.
    pub fn run(
        &self,
        space: &Space,
        stepper: &Stepper,
        roots: &[Root],
        fill: &dyn Fn(Residual, &mut Vector),
        resources: Resources,
    ) -> Result<Vec<f64>> {
        let (won, mut values) = (f64::from(stepper.weights != Weights::GuessesWin), vec![0.0; roots.len()]);
        self.walk(stepper, [[0.0, won]], resources, |number, [picks], reused| match self.job(number) {
            (Job::Root(root, layer), ..) => {
                let origin = space.origin(layer, roots[root].pin);
                resources.spend(3.0 * origin.len())?;
                values[root] = origin.expect(&space.layers[layer], picks, stepper.weights).min(1.0);
                Ok(None)
            }
            (Job::Pull(transition), ..) => Ok(Some([space.pull(stepper, transition, picks, reused.map(|[it]| it))?])),
            (Job::Given, [formula, _], _) => {
                let mut vector = stepper.vectors.take(space.lines())?;
                fill(formula, &mut vector);
                Ok(Some([vector]))
            }
        })?;
        Ok(values)
    }

    /// For each root, the most probability that a run takes a guessed row before its verdict. No job must be given.
    pub fn guessed(
        &self,
        space: &Space,
        stepper: &mut Stepper,
        roots: &[Root],
        resources: Resources,
    ) -> Result<Vec<f64>> {
        if !space.steps.iter().any(Step::has_guesses) {
            return Ok(vec![0.0; roots.len()]);
        }
        (stepper.weights, stepper.extreme) = (Weights::GuessesWin, None);
        self.run(space, stepper, roots, &|_, _| {}, resources.unmetered())
    }

    /// Does the jobs, last first. `perform` is given a job's number, its picks, and perhaps vectors to spend, which
    /// [`Pick::Keep`] takes from. It gives the job's own vectors. Verdicts have their `worth`, false first.
    pub fn walk<const N: usize>(
        &self,
        stepper: &Stepper,
        worth: [[f64; 2]; N],
        resources: Resources,
        perform: impl FnMut(usize, &[Picks; N], Option<[Vector; N]>) -> Result<Option<[Vector; N]>>,
    ) -> Result<()> {
        resources.spend(N as f64 * self.work)?;
        let repeated: u64 = self.repeats.iter().map(|it| it.jobs.len() as u64 * u64::from(it.more)).sum();
        let (last_readers, progress) = (self.last_readers(), [0, self.len() as u64 + repeated]);
        let vectors = FxHashMap::default();
        let mut walk = Walk { schedule: self, stepper, worth, perform, last_readers, vectors, progress };
        let mut end = self.len();
        for repeat in self.repeats.iter().rev() {
            walk.jobs(repeat.jobs.start..end)?;
            walk.repeat(repeat)?;
            end = repeat.jobs.start;
        }
        walk.jobs(0..end)
    }
}

impl<const N: usize, F> Walk<'_, N, F>
where
    F: FnMut(usize, &[Picks; N], Option<[Vector; N]>) -> Result<Option<[Vector; N]>>,
{
    fn jobs(&mut self, numbers: Range<usize>) -> Result<()> {
        let Self { schedule, stepper, vectors, progress: [done, all], .. } = self;
        for number in numbers.rev() {
            *done += 1;
            if done.is_multiple_of(1024) || schedule.work > 1e4 * *all as f64 {
                stepper.context.progress("checking", *done, *all)?;
            }
            let (job, _, outcomes) = schedule.job(number);
            let mut spent = schedule.needs(number).into_iter().filter(|&it| self.last_readers[it] == number as u32);
            let reused = matches!(job, Job::Pull(_)).then(|| spent.next()).flatten().and_then(|it| vectors.remove(&it));
            let picks = std::array::from_fn(|lane| {
                let pick = |outcome: &Outcome| match *outcome {
                    Outcome::Verdict(holds) => Pick::Constant(self.worth[lane][usize::from(holds)]),
                    Outcome::Void => Pick::Constant(0.0),
                    Outcome::Open(job) => vectors.get(&(job as usize)).map_or(Pick::Keep, |it| Pick::From(&it[lane])),
                };
                outcomes.iter().map(pick).collect()
            });
            let made = (self.perform)(number, &picks, reused)?;
            drop(picks);
            spent.filter_map(|need| vectors.remove(&need)).flatten().for_each(|vector| stepper.vectors.give(vector));
            vectors.extend(made.map(|made| (number, made)));
        }
        Ok(())
    }

    /// Does the further rounds, but for those that would only bring the same values back, bit for bit.
    fn repeat(&mut self, Repeat { jobs, width, more }: &Repeat) -> Result<()> {
        let (firsts, mut known) = (jobs.start..jobs.start + width, None);
        for left in (1..=*more).rev() {
            if left.is_multiple_of(ROUNDS) {
                let mut hasher = DefaultHasher::new();
                firsts.clone().flat_map(|it| &self.vectors[&it]).for_each(|it| hasher.write(bytemuck::cast_slice(it)));
                if known.replace(hasher.finish()) == Some(hasher.finish()) {
                    self.progress[0] += u64::from(left) * jobs.len() as u64;
                    break;
                }
            }
            for job in firsts.clone() {
                let moved = self.vectors.remove(&job);
                self.vectors.extend(moved.map(|moved| (job + jobs.len(), moved)));
            }
            self.jobs(jobs.clone())?;
        }
        Ok(())
    }
}
