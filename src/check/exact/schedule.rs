//! Values of residuals that lead to no cycle, by one backward step each.
//!
//! The value of a residual over a layer needs only the values of its successors over the next. `F<=1000 a` is a chain of
//! 1,000 residuals, of which one is in memory at a time, and it passes through those of all smaller bounds: a sweep
//! costs no more than its largest member. The scheduler's best choice is taken at each step, so it may change with them.

use std::ops::Range;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::budget::Resources;
use super::layer::Pick;
use super::prepare::Pin;
use super::program::Weights;
use super::space::Space;
use super::stepper::Stepper;
use super::vector::Vector;
use crate::error::Result;
use crate::logic::{Letter, Monitor, Residual};

/// The unsplit form takes all reachable states at once when its layers so far took this much more memory than the last.
const WIDEN_AT: usize = 40;
/// New residuals are made on one thread, in tables that outgrow the cache.
const WORK_PER_AUTOMATON_BYTE: f64 = 10.0;

/// A formula whose value is wanted from the start distribution.
#[derive(Clone, Copy)]
pub(super) struct Root {
    pub residual: Residual,
    pub pin: Pin,
    /// The step of the system at which its step 0 lies. A shorter formula starts later, so that all end together.
    pub entry: u32,
}

/// What a residual becomes after a letter.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Verdict(bool),
    /// The residual with this number.
    Open(u32),
}

impl Outcome {
    /// The outcome that `residual` is, numbered from `first` on by its place in `open`.
    pub fn new(residual: Residual, open: &mut IndexSet<Residual, FxBuildHasher>, first: usize) -> Self {
        residual.verdict().map_or_else(|| Self::Open((first + open.insert_full(residual).0) as u32), Self::Verdict)
    }

    pub fn open(self) -> Option<usize> {
        if let Self::Open(number) = self { Some(number as usize) } else { None }
    }
}

#[derive(Clone, Copy)]
enum Job {
    /// The value of the root with this number, over this layer.
    Root(usize, usize),
    /// A vector, through this transition.
    Pull(usize),
    /// A vector that the caller supplies.
    Given(Residual),
}

/// Jobs, each before those that it needs.
#[derive(Default)]
pub(super) struct Schedule {
    jobs: Vec<(Job, Range<usize>)>,
    /// For each job and each letter of the layer that it reads: a verdict, or the job that has the values.
    outcomes: Vec<Outcome>,
    pub work: f64,
}

impl Schedule {
    /// The schedule for step-bounded `roots`. Each step has only the states and units that can matter at it.
    pub fn bounded(space: &mut Space, roots: &[Root], monitor: &mut Monitor, resources: Resources) -> Result<Self> {
        let mut schedule = Self::default();
        let mut entering = (0..roots.len()).sorted_by_key(|&root| roots[root].entry).peekable();
        let (mut reached, mut live) = (Vec::new(), Vec::new());
        let mut open = IndexSet::<Residual, FxBuildHasher>::default();
        let mut readers = Vec::new();
        // The step and the layer that lead here; the epoch and the memory in use at its start; whether it is widened.
        let mut before: Option<(usize, usize)> = None;
        let (mut epoch, mut epoch_bytes, mut widened) = ([usize::MAX; 2], 0, false);
        let mut time = 0;
        loop {
            if open.is_empty() {
                let Some(&next) = entering.peek() else { return Ok(schedule) };
                (time, before, widened, reached) = (roots[next].entry, None, false, Vec::new());
            }
            if space.epoch(time) != epoch {
                (epoch, epoch_bytes, widened) = (space.epoch(time), space.bytes(), false);
            }
            let entered: SmallVec<usize, 2> = entering.peeking_take_while(|&root| roots[root].entry == time).collect();
            if !entered.is_empty() && !widened {
                reached.push(space.start(time));
                reached = reached.into_iter().sorted_unstable().dedup().collect();
            }
            let last_bytes = before.map_or(0, |(step, layer)| space.steps[step].bytes + space.layers[layer].bytes());
            let sprawls = space.bytes() - epoch_bytes > WIDEN_AT * last_bytes && last_bytes > 20_000;
            if sprawls && !widened && !space.is_split() && space.rest_of_epoch(time) as usize > WIDEN_AT {
                reached.push(space.start(time));
                reached = space.closure(&reached, time, monitor, &mut |_, _| Ok(true), resources)?;
                widened = true;
            }
            let layer = space.layer(&reached, time, monitor, resources)?;

            readers.clear();
            if let Some((step, from)) = before {
                let job = Job::Pull(space.transition(step, [from, layer]));
                readers.extend(open.drain(..).map(|residual| (job, residual)));
            }
            readers.extend(entered.iter().map(|&root| (Job::Root(root, layer), roots[root].residual)));
            let (letters, first) = (&space.layers[layer].letters.all, schedule.jobs.len() + readers.len());
            let (reading, automaton) = (100.0 * (readers.len() * letters.len()) as f64, monitor.bytes());
            resources.spend(reading)?;
            live.clear();
            live.resize(letters.len(), false);
            for &(job, residual) in &readers {
                let outcomes = schedule
                    .push(job, letters, |letter| Ok(Outcome::new(monitor.step(residual, letter)?, &mut open, first)))?;
                live.iter_mut().zip(outcomes).for_each(|(live, outcome)| *live |= outcome.open().is_some());
            }
            let growing = WORK_PER_AUTOMATON_BYTE * (monitor.bytes() - automaton) as f64;
            resources.spend(growing)?;
            resources.afford((space.bytes() + monitor.bytes() + schedule.bytes()) as f64)?;
            if open.is_empty() {
                continue;
            }
            let step = space.step(layer, &live, resources)?;
            let work = (space.steps[step].work + space.layers[layer].lines() as f64) * open.len() as f64;
            schedule.work += work;
            // Past the first steps, neither product nor automaton is likely to shrink before a unit drops out.
            let ahead = if time > 2 { f64::from(space.rest_of_epoch(time)) / 2.0 } else { 0.0 };
            resources.budget.foresee(schedule.work + ahead * (work + reading + growing))?;
            if !widened || space.epoch(time + 1) != epoch {
                reached.clone_from(&space.steps[step].successors);
            }
            (before, time) = (Some((step, layer)), time + 1);
        }
    }

    /// The schedule for `roots` over one `transition` from a layer to itself. Residuals on or after a cycle are given.
    pub fn before_cycles(
        space: &Space,
        transition: usize,
        roots: &[Root],
        monitor: &mut Monitor,
        resources: Resources,
    ) -> Result<Self> {
        let layer = space.transitions[transition].layers[0];
        let letters = &space.layers[layer].letters.all;
        let (residuals, table) = explore(roots, letters, monitor, resources)?;
        let (of_roots, of_residuals) = table.split_at(roots.len() * letters.len());
        let mut waiting = vec![0; residuals.len()];
        of_residuals.iter().filter_map(|outcome| outcome.open()).for_each(|next| waiting[next] += 1);
        let mut order = waiting.iter().positions(|&count| count == 0).collect_vec();
        let mut done = 0;
        while let Some(&residual) = order.get(done) {
            done += 1;
            for next in of_residuals[residual * letters.len()..][..letters.len()].iter().filter_map(|it| it.open()) {
                waiting[next] -= 1;
                order.extend((waiting[next] == 0).then_some(next));
            }
        }
        order.extend(waiting.iter().positions(|&count| count > 0));
        let mut job_of = vec![0; order.len()];
        order.iter().zip(roots.len() as u32..).for_each(|(&residual, job)| job_of[residual] = job);

        let mut schedule =
            Self { work: done as f64 * space.steps[space.transitions[transition].step].work, ..Self::default() };
        let rows = of_roots.chunks(letters.len()).enumerate().map(|(root, row)| (Job::Root(root, layer), row));
        let pulls = order[..done]
            .iter()
            .map(|&it| (Job::Pull(transition), &of_residuals[it * letters.len()..][..letters.len()]));
        for (job, row) in rows.chain(pulls) {
            let mut row = row.iter().map(|it| it.open().map_or(*it, |next| Outcome::Open(job_of[next])));
            schedule.push(job, letters, |_| Ok(row.next().expect("a row has an outcome for each letter")))?;
        }
        let needed: IndexSet<usize, FxBuildHasher> = schedule.outcomes.iter().filter_map(|it| it.open()).collect();
        for &residual in &order[done..] {
            let is_needed = needed.contains(&schedule.jobs.len());
            schedule.jobs.push((Job::Given(if is_needed { residuals[residual] } else { Residual::FALSE }), 0..0));
        }
        Ok(schedule)
    }

    fn push(
        &mut self,
        job: Job,
        letters: &[Letter],
        mut outcome: impl FnMut(Letter) -> Result<Outcome>,
    ) -> Result<&[Outcome]> {
        let first = self.outcomes.len();
        for &letter in letters {
            self.outcomes.push(outcome(letter)?);
        }
        self.jobs.push((job, first..self.outcomes.len()));
        Ok(&self.outcomes[first..])
    }

    fn bytes(&self) -> usize {
        2 * (size_of_val(&self.jobs[..]) + size_of_val(&self.outcomes[..]))
    }

    /// The residuals whose values [`Self::run`] asks for.
    pub fn given(&self) -> impl Iterator<Item = Residual> {
        self.jobs.iter().filter_map(|(job, _)| match *job {
            Job::Given(residual) if residual.verdict().is_none() => Some(residual),
            _ => None,
        })
    }

    fn needs(&self, job: usize) -> SmallVec<usize, 4> {
        let mut needs: SmallVec<usize, 4> =
            self.outcomes[self.jobs[job].1.clone()].iter().filter_map(|it| it.open()).collect();
        needs.sort_unstable();
        needs.dedup();
        needs
    }

    /// For each job, the last job to read it, if any does.
    fn last_readers(&self) -> Vec<u32> {
        let mut last = vec![u32::MAX; self.jobs.len()];
        (0..self.jobs.len()).rev().for_each(|job| self.needs(job).into_iter().for_each(|need| last[need] = job as u32));
        last
    }

    /// The most vectors that are in use at once.
    pub fn vectors(&self) -> usize {
        let (last, mut held, mut most) = (self.last_readers(), 0, 0);
        for job in (0..self.jobs.len()).rev() {
            let freed = self.needs(job).into_iter().filter(|&need| last[need] == job as u32).count();
            let made = usize::from(last[job] != u32::MAX);
            most = most.max(held + made - made.min(freed));
            held = held + made - freed;
        }
        most
    }

    /// The value of each root. `fill` writes the values of a given residual.
    pub fn run(
        &self,
        space: &Space,
        stepper: &Stepper,
        roots: &[Root],
        fill: &dyn Fn(Residual, &mut Vector),
        resources: Resources,
    ) -> Result<Vec<f64>> {
        resources.spend(self.work)?;
        let won = f64::from(stepper.weights != Weights::GuessesWin);
        let (last, mut values) = (self.last_readers(), vec![0.0; roots.len()]);
        let mut vectors = rustc_hash::FxHashMap::<usize, Vector>::default();
        for (number, (job, outcomes)) in self.jobs.iter().enumerate().rev() {
            if number % 64 == 0 || self.work > 1e6 * self.jobs.len() as f64 {
                resources.context.progress("checking", (self.jobs.len() - number) as u64, self.jobs.len() as u64)?;
            }
            let mut spent = self.needs(number).into_iter().filter(|&need| last[need] == number as u32);
            let reused = matches!(job, Job::Pull(_)).then(|| spent.next()).flatten().and_then(|it| vectors.remove(&it));
            let picks = self.outcomes[outcomes.clone()].iter().map(|outcome| match *outcome {
                Outcome::Verdict(holds) => Pick::Constant(if holds { won } else { 0.0 }),
                Outcome::Open(job) => vectors.get(&(job as usize)).map_or(Pick::Keep, Pick::From),
            });
            let picks: SmallVec<Pick, 8> = picks.collect();
            let made = match *job {
                Job::Root(root, layer) => {
                    let origin = space.origin(layer, roots[root].pin);
                    resources.spend(3.0 * origin.len())?;
                    values[root] = origin.expect(&space.layers[layer], &picks, stepper.weights).min(1.0);
                    None
                }
                Job::Pull(transition) => Some(space.pull(stepper, transition, &picks, reused)?),
                Job::Given(residual) if residual.verdict().is_some() => None,
                Job::Given(residual) => {
                    let mut vector =
                        stepper.vectors.take(space.layers.iter().map(|it| it.lines()).max().unwrap_or(0))?;
                    fill(residual, &mut vector);
                    Some(vector)
                }
            };
            drop(picks);
            spent.filter_map(|need| vectors.remove(&need)).for_each(|vector| stepper.vectors.give(vector));
            vectors.extend(made.map(|vector| (number, vector)));
        }
        Ok(values)
    }
}

/// The residuals that `roots` lead to by `letters`, and the outcome of each letter: for each root, then for each of those.
pub(super) fn explore(
    roots: &[Root],
    letters: &[Letter],
    monitor: &mut Monitor,
    resources: Resources,
) -> Result<(IndexSet<Residual, FxBuildHasher>, Vec<Outcome>)> {
    let (mut open, mut table) = (IndexSet::default(), Vec::new());
    for next in 0.. {
        let root = roots.get(next).map(|root| root.residual);
        let Some(residual) = root.or_else(|| open.get_index(next - roots.len()).copied()) else { break };
        resources.spend(100.0 * letters.len() as f64)?;
        resources.afford((monitor.bytes() + 32 * table.len()) as f64)?;
        for &letter in letters {
            table.push(Outcome::new(monitor.step(residual, letter)?, &mut open, 0));
        }
    }
    Ok((open, table))
}
