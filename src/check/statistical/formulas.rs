//! Breaks formulas into parts, and finds the steps at which each is read. The formulas of a sweep share most of theirs.
//!
//! Invariant: a part refers only to parts before it.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::compiled::Cone;
use crate::logic::{FOREVER, Path, Window};
use crate::model::{Condition, Model};

/// A formula among [`Formulas`].
pub type PartId = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Part {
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
    pub(super) parts: IndexSet<Part, FxBuildHasher>,
    /// The first and last step at which each part is read; an empty span if it never is.
    pub(super) spans: Vec<(u32, u32)>,
    pub(super) atoms: Vec<PartId>,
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

impl Formulas {
    fn widen(&mut self, part: PartId, (first, last): (u32, u32)) {
        let span = &mut self.spans[part];
        *span = (span.0.min(first), span.1.max(last));
    }

    /// The light cone of their `atoms`.
    pub fn cone(&self, model: &Model, atoms: &Atoms) -> Cone {
        Cone::of_conditions(model, atoms.iter().zip(&self.atoms).map(|(atom, &part)| (atom, self.spans[part].1)))
    }

    /// The values in a trace up to step `last`.
    pub fn values(&self, last: u32) -> f64 {
        self.spans.iter().map(|span| 1.0 + f64::from(span.1.min(last).saturating_sub(span.0))).sum()
    }
}
