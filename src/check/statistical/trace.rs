//! Evaluates [`Formulas`] on recorded runs, with one operation for all lanes.
//!
//! A *signal* is a formula's value at each step of a span. The values may be of any kind that has `and` and `not`:
//! verdicts that may be open, distances from being true, or marks for missing data. No automaton is built, so nested
//! bounds cost no states.
//!
//! Cost: a few operations for each part and step of its span.

use std::ops::Range;

use super::formulas::{Formulas, Part, PartId};
use crate::logic::FOREVER;
use crate::simulate::Lanes;

/// What a formula can be worth at one step.
pub trait Truth: Copy {
    /// The value of `true` or `false`.
    fn constant(value: bool) -> Self;
    /// The value of an atom at a step that was not recorded.
    fn unknown() -> Self;
    /// The value of a conjunction.
    fn and(self, other: Self) -> Self;
    /// The value of a negation.
    fn not(self) -> Self;
}

/// The lanes in which a formula surely holds, and those in which it surely fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdicts {
    pub holds: Lanes,
    pub fails: Lanes,
}

impl Verdicts {
    /// True in `lanes`, and false in the others.
    pub fn known(lanes: Lanes) -> Self {
        Self { holds: lanes, fails: !lanes }
    }
}

impl Truth for Verdicts {
    #[inline]
    fn constant(value: bool) -> Self {
        Self::known(if value { Lanes::MAX } else { 0 })
    }

    #[inline]
    fn unknown() -> Self {
        Self { holds: 0, fails: 0 }
    }

    #[inline]
    fn and(self, other: Self) -> Self {
        Self { holds: self.holds & other.holds, fails: self.fails | other.fails }
    }

    #[inline]
    fn not(self) -> Self {
        Self { holds: self.fails, fails: self.holds }
    }
}

/// The values of one part: one for each step from `first` on, and one that stands for all later steps.
#[derive(Clone)]
struct Signal<T> {
    first: u32,
    values: Vec<T>,
    later: T,
}

impl<T: Truth> Signal<T> {
    #[inline]
    fn at(&self, step: u32) -> T {
        *self.values.get((step - self.first) as usize).unwrap_or(&self.later)
    }
}

/// What is known of some runs: the recorded atoms, and once evaluated, every part.
#[derive(Clone)]
pub struct Trace<'a, T> {
    formulas: &'a Formulas,
    signals: Vec<Signal<T>>,
    /// The steps recorded so far.
    steps: u32,
}

/// A stretch of steps as `U` sees it: whether the first operand held throughout, and whether the goal was reached.
#[derive(Clone, Copy)]
struct Stretch<T> {
    held: T,
    reached: T,
}

impl<T: Truth> Stretch<T> {
    fn empty() -> Self {
        Self { held: T::constant(true), reached: T::constant(false) }
    }

    #[inline]
    fn at(hold: &Signal<T>, goal: &Signal<T>, step: u32) -> Self {
        Self { held: hold.at(step), reached: goal.at(step) }
    }

    #[inline]
    fn then(self, next: Self) -> Self {
        let reached = self.reached.not().and(self.held.and(next.reached).not()).not();
        Self { held: self.held.and(next.held), reached }
    }
}

impl<'a, T: Truth> Trace<'a, T> {
    /// A trace of no steps.
    pub fn new(formulas: &'a Formulas) -> Self {
        let signal = |&(first, _): &(u32, u32)| Signal { first, values: Vec::new(), later: T::unknown() };
        Self { formulas, signals: formulas.spans.iter().map(signal).collect(), steps: 0 }
    }

    /// Forgets all steps.
    pub fn clear(&mut self) {
        self.steps = 0;
        self.formulas.atoms.iter().for_each(|&id| self.signals[id].values.clear());
    }

    /// Forgets the first `steps` steps, so that the next becomes step 0. The formulas must be read at every step.
    pub fn forget(&mut self, steps: u32) {
        self.steps -= steps;
        for &id in &self.formulas.atoms {
            let values = &mut self.signals[id].values;
            values.drain(..values.len().min(steps as usize));
        }
    }

    /// Records one more step. `value` is asked only about the atoms that are read there.
    #[inline]
    pub fn record(&mut self, mut value: impl FnMut(usize) -> T) {
        for (atom, &id) in self.formulas.atoms.iter().enumerate() {
            let (first, last) = self.formulas.spans[id];
            if (first..=last).contains(&self.steps) {
                self.signals[id].values.push(value(atom));
            }
        }
        self.steps += 1;
    }

    /// Gives each atom one value for all steps that are not recorded.
    pub fn repeat(&mut self, value: impl Fn(usize) -> T) {
        self.formulas.atoms.iter().enumerate().for_each(|(atom, &id)| self.signals[id].later = value(atom));
    }

    /// Changes each recorded value, given its step.
    pub fn amend(&mut self, change: impl Fn(u32, T) -> T) {
        for &id in &self.formulas.atoms {
            let Signal { first, values, .. } = &mut self.signals[id];
            values.iter_mut().zip(*first..).for_each(|(value, step)| *value = change(step, *value));
        }
    }

    /// The value of a formula at `step`, as of the last [`Self::evaluate`].
    #[inline]
    pub fn value(&self, formula: PartId, step: u32) -> T {
        self.signals[formula].at(step)
    }

    /// Works out every part from the steps recorded so far.
    pub fn evaluate(&mut self) {
        for (id, (&part, &(first, last))) in self.formulas.parts.iter().zip(&self.formulas.spans).enumerate() {
            let (before, [signal, ..]) = self.signals.split_at_mut(id) else { unreachable!("each part has a signal") };
            if first > last || matches!(part, Part::Atom(_)) {
                continue;
            }
            let steps = first..self.steps.min(last.saturating_add(1));
            let Signal { values, later, .. } = signal;
            values.clear();
            *later = match part {
                Part::Atom(_) => T::unknown(),
                Part::Constant(value) => T::constant(value),
                Part::Not(a) => pointwise(steps, values, |step| before[a].at(step).not()),
                Part::And(a, b) => pointwise(steps, values, |step| before[a].at(step).and(before[b].at(step))),
                Part::Next(ahead, a) => pointwise(steps, values, |step| before[a].at(step.saturating_add(ahead))),
                Part::Until(a, b, within) => {
                    slide(&before[a], &before[b], steps, within, self.steps, values);
                    before[b].later
                }
                Part::Since(a, b, from) => {
                    let mut so_far = Stretch::empty();
                    for step in from..steps.end {
                        so_far = so_far.then(Stretch::at(&before[a], &before[b], step));
                        values.extend((step >= first).then_some(so_far.reached));
                    }
                    so_far.then(Stretch::at(&before[a], &before[b], FOREVER)).reached
                }
            };
        }
    }
}

/// Appends the `value` at each of `steps`, and gives that at the steps that are not recorded.
#[inline]
fn pointwise<T>(steps: Range<u32>, values: &mut Vec<T>, value: impl Fn(u32) -> T) -> T {
    let later = value(FOREVER);
    values.extend(steps.map(value));
    later
}

/// Appends `hold U<=within goal` at each of `steps`, in time independent of `within`: each window is the end of one
/// block and the beginning of the next. The step `recorded` stands for all that are not.
fn slide<T: Truth>(
    hold: &Signal<T>,
    goal: &Signal<T>,
    steps: Range<u32>,
    within: u32,
    recorded: u32,
    values: &mut Vec<T>,
) {
    let mut endings = Vec::new();
    for start in steps.clone().step_by((within as usize).saturating_add(1)) {
        let block = (start..=start.saturating_add(within).min(recorded)).rev();
        endings.extend(block.scan(Stretch::empty(), |ending, step| {
            *ending = Stretch::at(hold, goal, step).then(*ending);
            Some(*ending)
        }));
        let mut beginning = Stretch::empty();
        for (step, ending) in (start..steps.end).zip(endings.drain(..).rev()) {
            if step > start {
                beginning = beginning.then(Stretch::at(hold, goal, step.saturating_add(within)));
            }
            values.push(ending.then(beginning).reached);
        }
    }
}
