//! Walks forwards from the start, step by step, and makes a [`Schedule`] of the residuals and layers on the way.
//!
//! Once layers and residuals come round again with only their step bounds lower, the steps between are listed once
//! and marked to be repeated. So neither the schedule nor the automaton grows with a long bound.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::budget::Resources;
use super::layer::Rectangle;
use super::outcome::{Memory, Outcome, Root};
use super::schedule::{Job, Repeat, Schedule};
use super::space::Space;
use crate::error::Result;
use crate::logic::{Countdown, Monitor};

/// The unsplit form takes all reachable states at once when its layers so far took this much more memory than the last.
const WIDEN_AT: usize = 40;
/// New residuals are made on one thread, in tables that outgrow the cache.
const WORK_PER_AUTOMATON_BYTE: f64 = 10.0;
/// Fewer steps are not worth a search for their period.
const FOLDED_FROM: u32 = 64;
/// The steps for which the automaton is expected to go on growing as it did.
const GROWING_STEPS: f64 = 2000.0;

/// What kind of schedule is wanted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Manner<'a> {
    /// For step-bounded formulas. Each step has only the states and units that can matter at it.
    Bounded,
    /// The same with no repeats, so that each step has jobs of its own.
    Listed,
    /// Over these states, which no step leaves. A residual is given as soon as none of its bounds counts down.
    Closed(&'a [Rectangle]),
}

/// A point that the walk may come round to.
struct Mark {
    time: u32,
    /// The steps after which a later point is marked.
    span: u32,
    place: Place,
    jobs: usize,
    work: f64,
    open: Vec<Memory>,
    countdown: Countdown,
}

/// The step and the layer that the walk has just left, and whether its states are widened.
type Place = (usize, usize, bool);

struct Planner<'a, 's> {
    space: &'a mut Space<'s>,
    monitor: &'a mut Monitor,
    resources: Resources<'a>,
    manner: Manner<'a>,
    schedule: Schedule,
    time: u32,
    reached: Vec<Rectangle>,
    /// Whether `reached` holds all states of this epoch.
    widened: bool,
    /// The epoch, and the layers and the memory that there were at its start.
    epoch: ([usize; 2], usize, usize),
    /// The layers there must be before widening is considered again.
    next_look: usize,
    /// The step and the layer that lead here, and the memories that they leave open.
    before: Option<(usize, usize)>,
    open: IndexSet<Memory, FxBuildHasher>,
    mark: Option<Mark>,
}

/// The schedule for `roots`, whose bounds all end by the step `last`.
pub(super) fn plan(
    space: &mut Space,
    (roots, last): (&[Root], u32),
    manner: Manner,
    monitor: &mut Monitor,
    resources: Resources,
) -> Result<Schedule> {
    let (schedule, reached, open) = Default::default();
    let mut planner = Planner {
        space,
        monitor,
        resources,
        manner,
        schedule,
        time: 0,
        reached,
        widened: false,
        epoch: ([usize::MAX; 2], 0, 0),
        next_look: 0,
        before: None,
        open,
        mark: None,
    };
    let mut entering = (0..roots.len()).sorted_by_key(|&root| roots[root].entry).peekable();
    loop {
        if planner.open.is_empty() {
            let Some(&next) = entering.peek() else { return Ok(planner.schedule) };
            (planner.time, planner.before, planner.widened) = (roots[next].entry, None, false);
            planner.reached.clear();
        }
        let time = planner.time;
        let entered = entering.peeking_take_while(|&root| roots[root].entry == time).map(|root| (root, roots[root]));
        let entered: SmallVec<_, 2> = entered.collect();
        let layer = planner.layer(!entered.is_empty())?;
        planner.read(layer, &entered, last)?;
        if !planner.open.is_empty() {
            planner.fold(entering.peek().map_or(last, |&next| roots[next].entry))?;
            planner.move_on();
        }
    }
}

impl Planner<'_, '_> {
    /// The layer of this step. With `starts`, it holds the start states too.
    fn layer(&mut self, starts: bool) -> Result<usize> {
        let (space, time) = (&mut *self.space, self.time);
        if space.epoch(time) != self.epoch.0 {
            (self.epoch, self.widened) = ((space.epoch(time), space.layers.len(), space.bytes()), false);
        }
        if let Manner::Closed(states) = self.manner
            && !self.widened
        {
            (self.reached, self.widened) = (states.to_vec(), true);
        }
        if starts {
            self.mark = None;
        }
        let widens = !self.widened && self.sprawls();
        if (starts || widens) && !self.widened {
            self.reached.push(self.space.start(time));
            self.reached.sort_unstable();
            self.reached.dedup();
        }
        if widens {
            self.reached =
                self.space.closure(&self.reached, time, self.monitor, &mut |_, _| Ok(true), self.resources)?;
            self.widened = true;
        }
        self.space.layer(&self.reached, time, self.monitor, self.resources)
    }

    /// Whether the layers of this epoch hold much the same states, over and over, in much more memory than one would.
    fn sprawls(&mut self) -> bool {
        let (space, (_, layers, bytes)) = (&mut *self.space, self.epoch);
        let last = self.before.map_or(0, |(step, layer)| space.steps[step].bytes + space.layers[layer].bytes());
        let is_large = space.bytes() - bytes > WIDEN_AT * last && last > 20_000;
        let lasts = space.rest_of_epoch(self.time) as usize > WIDEN_AT;
        if !is_large || !lasts || space.is_split() || space.layers.len() < self.next_look {
            return false;
        }
        self.next_look = 2 * space.layers.len() - layers;
        space.overlap(layers) > 2.0
    }

    /// Adds the jobs that read `layer`, and finds the step out of it.
    fn read(&mut self, layer: usize, entered: &[(usize, Root)], last: u32) -> Result<()> {
        let Self { space, monitor, schedule, open, resources, .. } = self;
        let mut readers = Vec::with_capacity(open.len() + entered.len());
        if let Some((step, from)) = self.before {
            let transition = space.transition(step, [from, layer]);
            let is_closed = matches!(self.manner, Manner::Closed(_));
            let is_given = |memory: Memory| is_closed && Countdown::new(monitor, memory).steps.is_none();
            readers
                .extend(open.drain(..).map(|it| (if is_given(it) { Job::Given } else { Job::Pull(transition) }, it)));
        }
        readers.extend(entered.iter().map(|&(number, root)| (Job::Root(number, layer), root.memory)));
        let (letters, first) = (&space.layers[layer].letters.all, schedule.len() + readers.len());
        let (reading, automaton) = (100.0 * (readers.len() * letters.len()) as f64, monitor.bytes());
        resources.spend(reading)?;
        let mut live = vec![false; letters.len()];
        for (job, memory) in readers {
            let read = |&letter| Ok(Outcome::of_memory(memory, letter, monitor)?.numbered(open, first));
            let outcomes = schedule.push(job, memory, letters.iter().filter(|_| job != Job::Given).map(read))?;
            live.iter_mut().zip(outcomes).for_each(|(live, outcome)| *live |= outcome.open().is_some());
            resources.afford((space.bytes() + monitor.bytes() + schedule.bytes()) as f64)?;
        }
        let growing = WORK_PER_AUTOMATON_BYTE * (monitor.bytes() - automaton) as f64;
        resources.spend(growing)?;
        if open.is_empty() {
            return Ok(());
        }
        let step = space.step(layer, &live, *resources)?;
        let work = (space.steps[step].work + space.layers[layer].lines() as f64) * open.len() as f64;
        schedule.work += work;
        self.before = Some((step, layer));
        // Past the first steps, neither product nor automaton is likely to shrink before a unit drops out.
        let rest = space.rest_of_epoch(self.time).min(last.saturating_sub(self.time));
        let ahead = if self.time > 2 { f64::from(rest) / 2.0 } else { 0.0 };
        resources.budget.foresee(schedule.work + ahead * work + ahead.min(GROWING_STEPS) * (reading + growing))
    }

    /// If the walk has come round to its mark, skips as many more rounds as end before the step `end`.
    fn fold(&mut self, end: u32) -> Result<()> {
        let room = self.space.rest_of_epoch(self.time).min(end.saturating_sub(self.time));
        let Some((step, layer)) = self.before.filter(|_| room >= FOLDED_FROM && self.manner != Manner::Listed) else {
            return Ok(());
        };
        let (place, mut span) = ((step, layer, self.widened), 1);
        if let Some(mark) = self.mark.take() {
            let period = self.time - mark.time;
            let rounds = mark.countdown.steps.unwrap_or(0).saturating_sub(period).min(room - 1) / period;
            if rounds > 0 && mark.place == place && self.has_come_round(&mark)? {
                let (jobs, width) = (mark.jobs..self.schedule.len(), self.open.len());
                self.schedule.repeats.push(Repeat { jobs, width, more: rounds });
                self.schedule.work += f64::from(rounds) * (self.schedule.work - mark.work);
                let lowered = mark.open.iter().map(|&it| mark.lower(it, (1 + rounds) * period, self.monitor));
                (self.open, self.time) = (lowered.try_collect()?, self.time + rounds * period);
                return self.resources.budget.foresee(self.schedule.work);
            }
            if period < mark.span {
                self.mark = Some(mark);
                return Ok(());
            }
            span = period + period.div_ceil(4);
        }
        let countdown = Countdown::new(self.monitor, self.open.iter().flatten().copied());
        let (jobs, work, open) = (self.schedule.len(), self.schedule.work, self.open.iter().copied().collect());
        self.mark = Some(Mark { time: self.time, span, place, jobs, work, open, countdown });
        Ok(())
    }

    fn has_come_round(&mut self, mark: &Mark) -> Result<bool> {
        if mark.open.len() != self.open.len() {
            return Ok(false);
        }
        for (&then, &now) in mark.open.iter().zip(&self.open) {
            if mark.lower(then, self.time - mark.time, self.monitor)? != now {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn move_on(&mut self) {
        self.time += 1;
        if let Some((step, _)) = self.before.filter(|_| !self.widened || self.space.epoch(self.time) != self.epoch.0) {
            self.reached.clone_from(&self.space.steps[step].successors);
        }
    }
}

impl Mark {
    fn lower(&self, [formula, given]: Memory, steps: u32, monitor: &mut Monitor) -> Result<Memory> {
        Ok([self.countdown.lower(formula, steps, monitor)?, self.countdown.lower(given, steps, monitor)?])
    }
}
