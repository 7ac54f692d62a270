//! Progression: the residual of a formula after one more step of a run.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::diagram::{Diagrams, Operator};
use super::{FOREVER, Path, Residual, Window};
use crate::error::Result;
use crate::model::Condition;

/// The truth of every atom at one step, interned. Letters are numbered densely from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Letter(pub u32);

/// A deterministic automaton for any number of formulas, built as it is walked.
///
/// Add every formula first, then make letters over [`Self::atoms`]. A run satisfies a formula when the residual after
/// the letters of its steps 0, 1, 2, … becomes true; a bounded formula has a verdict after the step of its horizon.
pub struct Monitor {
    pub(super) diagrams: Diagrams,
    atoms: IndexSet<Condition, FxBuildHasher>,
    letters: IndexSet<Box<[bool]>, FxBuildHasher>,
    stepped: FxHashMap<(Residual, Letter), Residual>,
}

impl Default for Monitor {
    fn default() -> Self {
        Self {
            diagrams: Diagrams::new(),
            atoms: IndexSet::default(),
            letters: IndexSet::default(),
            stepped: FxHashMap::default(),
        }
    }
}

impl Monitor {
    /// The residual of `path` before step 0.
    pub fn add(&mut self, path: &Path) -> Result<Residual> {
        let residual = self.translate(path);
        self.diagrams.checked(residual)
    }

    /// The distinct conditions of the formulas added so far. None is a `Not` or a `Constant`.
    pub fn atoms(&self) -> &IndexSet<Condition, FxBuildHasher> {
        &self.atoms
    }

    /// The position in [`Self::atoms`] of `condition` or of its opposite.
    pub fn atom_of(&self, condition: &Condition) -> Option<usize> {
        self.atoms.get_index_of(if let Condition::Not(inner) = condition { &**inner } else { condition })
    }

    /// The letter in which atom `i` has the value `truths[i]`.
    pub fn letter(&mut self, truths: &[bool]) -> Letter {
        let index = self.letters.get_index_of(truths).unwrap_or_else(|| self.letters.insert_full(truths.into()).0);
        Letter(index as u32)
    }

    /// What remains of `residual` after a step with this letter.
    pub fn step(&mut self, residual: Residual, letter: Letter) -> Result<Residual> {
        let next = self.progress(residual, letter);
        self.diagrams.checked(next)
    }

    /// The residual that holds when both do.
    pub fn and(&mut self, a: Residual, b: Residual) -> Result<Residual> {
        let both = self.diagrams.and(a, b);
        self.diagrams.checked(both)
    }

    /// The residual that holds when this one does not.
    pub fn not(&mut self, residual: Residual) -> Result<Residual> {
        let opposite = self.diagrams.not(residual);
        self.diagrams.checked(opposite)
    }

    /// About how much memory the automaton holds.
    pub fn bytes(&self) -> usize {
        64 * self.diagrams.len() + 24 * self.stepped.len() + (self.atoms.len() + 48) * self.letters.len()
    }

    fn translate(&mut self, path: &Path) -> Residual {
        let operands: Vec<Residual> = path.operands().iter().map(|operand| self.translate(operand)).collect();
        let diagrams = &mut self.diagrams;
        match *path {
            Path::Now(ref condition) => self.atom(condition),
            Path::Not(_) => diagrams.not(operands[0]),
            Path::All(_) => operands.into_iter().rfold(Residual::TRUE, |all, part| diagrams.and(part, all)),
            Path::Next(steps, _) => diagrams.apply(Operator::Next(operands[0]), steps),
            Path::Iff(_) => {
                let (both, either) = (diagrams.and(operands[0], operands[1]), diagrams.or(operands[0], operands[1]));
                let neither = diagrams.not(either);
                diagrams.or(both, neither)
            }
            Path::Until(window, _) => until(diagrams, operands[0], operands[1], window),
            Path::WeakUntil(Window { first: 0, last }, _) => {
                let either = diagrams.or(operands[0], operands[1]);
                diagrams.apply(Operator::Release(operands[1], either), last)
            }
            Path::WeakUntil(window, _) => {
                let broken = diagrams.not(operands[0]);
                let ever_broken = until(diagrams, Residual::TRUE, broken, window);
                let (kept, ended) = (diagrams.not(ever_broken), until(diagrams, operands[0], operands[1], window));
                diagrams.or(kept, ended)
            }
        }
    }

    fn atom(&mut self, condition: &Condition) -> Residual {
        match condition {
            Condition::Constant(value) => (*value).into(),
            Condition::Not(inner) => {
                let atom = self.atom(inner);
                self.diagrams.not(atom)
            }
            _ => self.diagrams.apply(Operator::Atom(self.atoms.insert_full(condition.clone()).0 as u32), 0),
        }
    }

    fn progress(&mut self, formula: Residual, letter: Letter) -> Residual {
        if formula.verdict().is_some() {
            return formula;
        }
        let test = self.diagrams.test(formula);
        let (operator, steps) = self.diagrams.meaning(test.variable);
        if let Operator::Atom(atom) = operator {
            let holds = self.letters[letter.0 as usize].get(atom as usize) == Some(&true);
            return self.progress(if holds { test.yes } else { test.no }, letter);
        }
        if let Some(&known) = self.stepped.get(&(formula, letter)) {
            return known;
        }
        let mut meaning = self.diagrams.apply(operator, if steps == FOREVER { steps } else { steps - 1 });
        if let Operator::Until(first, last) | Operator::Release(first, last) = operator {
            let until = matches!(operator, Operator::Until(..));
            let (first, last) = (self.progress(first, letter), self.progress(last, letter));
            let waiting = self.diagrams.join(until, first, meaning);
            meaning = self.diagrams.join(!until, last, waiting);
        }
        let (yes, no) = (self.progress(test.yes, letter), self.progress(test.no, letter));
        let next = self.diagrams.rebuild(meaning, yes, no);
        self.stepped.insert((formula, letter), next);
        next
    }
}

fn until(diagrams: &mut Diagrams, hold: Residual, goal: Residual, Window { first, last }: Window) -> Residual {
    let inside = diagrams.apply(Operator::Until(hold, goal), if last == FOREVER { last } else { last - first });
    let Some(before) = first.checked_sub(1) else { return inside };
    let held = diagrams.apply(Operator::Release(Residual::FALSE, hold), before);
    let later = diagrams.apply(Operator::Next(inside), first);
    diagrams.and(held, later)
}
