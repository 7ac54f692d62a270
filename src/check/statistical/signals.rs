//! Evaluates formulas on recorded runs, with one operation for all lanes.
//!
//! A *signal* is a formula's value at each step of a span. The values may be of any kind that has `and` and `not`:
//! verdicts that may be open, distances from being true, or marks for missing data. No automaton is built, so nested
//! bounds cost no states, and the formulas of a sweep share all their common parts.
//!
//! Invariant: a part refers only to parts before it. Cost: a few operations for each part and step of its span.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::logic::{FOREVER, Path, Window};
use crate::model::Condition;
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
    fn constant(value: bool) -> Self {
        Self::known(if value { Lanes::MAX } else { 0 })
    }

    fn unknown() -> Self {
        Self { holds: 0, fails: 0 }
    }

    fn and(self, other: Self) -> Self {
        Self { holds: self.holds & other.holds, fails: self.fails | other.fails }
    }

    fn not(self) -> Self {
        Self { holds: self.fails, fails: self.holds }
    }
}

/// A formula among [`Formulas`].
pub type PartId = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Constant(bool),
    Atom(usize),
    Not(PartId),
    And(PartId, PartId),
    Next(u32, PartId),
    /// The first holds until the second does, within so many steps.
    Until(PartId, PartId, u32),
    /// From the given step on, the first held until the second did, by now. One of these serves `U<=k` for every k.
    Since(PartId, PartId, u32),
}

/// Formulas, broken into shared parts.
#[derive(Default)]
pub struct Formulas {
    parts: IndexSet<Part, FxBuildHasher>,
    /// The first and last step at which each part is read; an empty span if it never is.
    spans: Vec<(u32, u32)>,
    atoms: Vec<PartId>,
}

/// The distinct conditions of some [`Formulas`]. None is a `Not` or a `Constant`.
pub type Atoms = IndexSet<Condition, FxBuildHasher>;

/// Collects [`Formulas`].
#[derive(Default)]
pub struct Builder {
    formulas: Formulas,
    atoms: Atoms,
}

impl Builder {
    /// Adds `path`, to be read at step 0, or else at every step.
    pub fn add(&mut self, path: &Path, every_step: bool) -> PartId {
        let root = self.path(path, (!every_step).then_some(0));
        self.formulas.widen(root, (0, if every_step { FOREVER } else { 0 }));
        root
    }

    /// The formulas, and their atoms.
    pub fn finish(mut self) -> (Formulas, Atoms) {
        let formulas = &mut self.formulas;
        for id in (0..formulas.parts.len()).rev() {
            let (first, last) = formulas.spans[id];
            let (operands, span) = match formulas.parts[id] {
                _ if first > last => continue,
                Part::Constant(_) | Part::Atom(_) => continue,
                Part::Not(a) => ([a, a], (first, last)),
                Part::And(a, b) => ([a, b], (first, last)),
                Part::Next(steps, a) => ([a, a], (first.saturating_add(steps), last.saturating_add(steps))),
                Part::Until(a, b, steps) => ([a, b], (first, last.saturating_add(steps))),
                Part::Since(a, b, from) => ([a, b], (from, last)),
            };
            operands.into_iter().for_each(|operand| formulas.widen(operand, span));
        }
        (self.formulas, self.atoms)
    }

    fn part(&mut self, part: Part) -> PartId {
        let (id, new) = self.formulas.parts.insert_full(part);
        self.formulas.spans.extend(new.then_some((FOREVER, 0)));
        id
    }

    fn not(&mut self, a: PartId) -> PartId {
        self.part(Part::Not(a))
    }

    fn all(&mut self, operands: Vec<PartId>) -> PartId {
        let all = operands.into_iter().reduce(|a, b| self.part(Part::And(a, b)));
        all.unwrap_or_else(|| self.part(Part::Constant(true)))
    }

    fn any(&mut self, operands: Vec<PartId>) -> PartId {
        let opposites = operands.into_iter().map(|operand| self.not(operand)).collect();
        let none = self.all(opposites);
        self.not(none)
    }

    /// `only_at` is the one step at which `path` is read, if there is just one.
    fn path(&mut self, path: &Path, only_at: Option<u32>) -> PartId {
        let inner_at = match *path {
            Path::Next(steps, _) => only_at.map(|step| step.saturating_add(steps)),
            Path::Until(..) | Path::WeakUntil(..) => None,
            _ => only_at,
        };
        let operands: Vec<PartId> = path.operands().iter().map(|operand| self.path(operand, inner_at)).collect();
        match *path {
            Path::Now(ref condition) => self.condition(condition),
            Path::Not(_) => self.not(operands[0]),
            Path::All(_) => self.all(operands),
            Path::Next(steps, _) => self.part(Part::Next(steps, operands[0])),
            Path::Iff(_) => {
                let (both, either) = (self.all(operands.clone()), self.any(operands));
                let neither = self.not(either);
                self.any(vec![both, neither])
            }
            Path::Until(window, _) => self.until(operands[0], operands[1], window, only_at),
            Path::WeakUntil(window, _) => {
                let ended = self.until(operands[0], operands[1], window, only_at);
                let kept = self.always(operands[0], window, only_at);
                self.any(vec![ended, kept])
            }
        }
    }

    fn until(&mut self, hold: PartId, goal: PartId, Window { first, last }: Window, only_at: Option<u32>) -> PartId {
        let within = if last == FOREVER { last } else { last - first };
        let (steps, inside) = match only_at {
            Some(step) => (last, Part::Since(hold, goal, step.saturating_add(first))),
            None => (first, Part::Until(hold, goal, within)),
        };
        let inside = self.part(inside);
        let mut needed = vec![self.part(Part::Next(steps, inside))];
        if first > 0 && self.formulas.parts[hold] != Part::Constant(true) {
            needed.push(self.always(hold, Window { first: 0, last: first - 1 }, only_at));
        }
        self.all(needed)
    }

    fn always(&mut self, a: PartId, window: Window, only_at: Option<u32>) -> PartId {
        let (anything, broken) = (self.part(Part::Constant(true)), self.not(a));
        let ever_broken = self.until(anything, broken, window, only_at);
        self.not(ever_broken)
    }

    /// A short conjunction or disjunction of counts is taken apart, so that each count has a distance of its own.
    fn condition(&mut self, condition: &Condition) -> PartId {
        let is_count = |term: &Condition| match term {
            Condition::Not(inner) => matches!(**inner, Condition::Count { .. }),
            other => matches!(other, Condition::Count { .. }),
        };
        match *condition {
            Condition::Constant(value) => self.part(Part::Constant(value)),
            Condition::Not(ref inner) => {
                let inner = self.condition(inner);
                self.not(inner)
            }
            Condition::Count { ref terms, least, most }
                if most <= 8
                    && most as usize == terms.len()
                    && [1, most].contains(&least)
                    && terms.iter().any(is_count) =>
            {
                let operands = terms.iter().map(|term| self.condition(term)).collect();
                if least == 1 { self.any(operands) } else { self.all(operands) }
            }
            _ => {
                let (atom, new) = self.atoms.insert_full(condition.clone());
                let id = self.part(Part::Atom(atom));
                self.formulas.atoms.extend(new.then_some(id));
                id
            }
        }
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

impl Formulas {
    fn widen(&mut self, part: PartId, (first, last): (u32, u32)) {
        let span = &mut self.spans[part];
        *span = (span.0.min(first), span.1.max(last));
    }

    /// The last step at which `atom` is read.
    pub fn last_step(&self, atom: usize) -> u32 {
        self.spans[self.atoms[atom]].1
    }

    /// The values in a trace up to step `last`.
    pub fn values(&self, last: u32) -> f64 {
        self.spans.iter().map(|span| 1.0 + f64::from(span.1.min(last).saturating_sub(span.0))).sum()
    }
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
            let mut pointwise = |value: &dyn Fn(u32) -> T| {
                values.extend(steps.clone().map(value));
                value(FOREVER)
            };
            *later = match part {
                Part::Atom(_) => T::unknown(),
                Part::Constant(value) => T::constant(value),
                Part::Not(a) => pointwise(&|step| before[a].at(step).not()),
                Part::And(a, b) => pointwise(&|step| before[a].at(step).and(before[b].at(step))),
                Part::Next(ahead, a) => pointwise(&|step| before[a].at(step.saturating_add(ahead))),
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

/// Appends `hold U<=within goal` at each of `steps`, in time independent of `within`: each window is the end of one
/// block and the beginning of the next. The step `recorded` stands for all that are not.
fn slide<T: Truth>(
    hold: &Signal<T>,
    goal: &Signal<T>,
    steps: std::ops::Range<u32>,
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
