//! Step bounds that only count down, so that many steps of an automaton can be taken at once.
//!
//! An operand of `U` or `R` starts afresh at each step, with its own bounds. A bound that is larger than all such
//! bounds of its operator never meets one of them, so a letter does the same to a formula whatever that bound is.

use rustc_hash::{FxHashMap, FxHashSet};

use super::diagram::{Diagrams, Operator};
use super::{FOREVER, Monitor, Residual};
use crate::error::Result;

/// The bounds of some residuals that count down.
pub struct Countdown {
    /// For each operator that is started afresh, the largest bound that it is started with.
    fresh: FxHashMap<Operator, u32>,
    /// The steps for which they all go on counting down; `None` if there is no such bound.
    pub steps: Option<u32>,
}

impl Countdown {
    /// The bounds that count down in `residuals`.
    pub fn new(monitor: &Monitor, residuals: impl IntoIterator<Item = Residual>) -> Self {
        let (mut fresh, mut outer) = (FxHashMap::default(), Vec::new());
        let mut pending: Vec<_> = residuals.into_iter().map(|residual| (residual, false)).collect();
        let mut seen = FxHashSet::default();
        while let Some((formula, is_inner)) = pending.pop() {
            if formula.verdict().is_some() || !seen.insert((formula, is_inner)) {
                continue;
            }
            let test = monitor.diagrams.test(formula);
            let (operator, steps) = monitor.diagrams.meaning(test.variable);
            pending.extend([(test.yes, is_inner), (test.no, is_inner)]);
            match operator {
                Operator::Until(a, b) | Operator::Release(a, b) => pending.extend([(a, true), (b, true)]),
                Operator::Next(a) if is_inner => pending.push((a, true)),
                Operator::Next(_) | Operator::Atom(_) => {}
            }
            if is_inner && steps != FOREVER {
                fresh.entry(operator).and_modify(|most| *most = steps.max(*most)).or_insert(steps);
            } else {
                outer.push((operator, steps));
            }
        }
        let mut countdown = Self { fresh, steps: None };
        countdown.steps = outer.into_iter().filter_map(|(operator, steps)| countdown.room(operator, steps)).min();
        countdown
    }

    /// The steps for which this bound of `operator` stays above those that are started afresh, if it is above them.
    fn room(&self, operator: Operator, steps: u32) -> Option<u32> {
        steps.checked_sub(1 + self.fresh.get(&operator).unwrap_or(&0)).filter(|_| steps != FOREVER)
    }

    /// One of its residuals, with each bound that counts down lowered by `steps`.
    pub fn lower(&self, residual: Residual, steps: u32, monitor: &mut Monitor) -> Result<Residual> {
        let lowered = self.lowered(residual, steps, &mut monitor.diagrams, &mut FxHashMap::default());
        monitor.diagrams.checked(lowered)
    }

    fn lowered(
        &self,
        formula: Residual,
        by: u32,
        diagrams: &mut Diagrams,
        done: &mut FxHashMap<Residual, Residual>,
    ) -> Residual {
        if let Some(known) = formula.verdict().map(Residual::from).or_else(|| done.get(&formula).copied()) {
            return known;
        }
        let test = diagrams.test(formula);
        let [yes, no] = [test.yes, test.no].map(|branch| self.lowered(branch, by, diagrams, done));
        let lowered = match diagrams.meaning(test.variable) {
            (Operator::Atom(_), _) => diagrams.branch(test.variable, yes, no),
            (operator, steps) => {
                let meaning = diagrams.apply(operator, self.room(operator, steps).map_or(steps, |_| steps - by));
                diagrams.rebuild(meaning, yes, no)
            }
        };
        done.insert(formula, lowered);
        lowered
    }
}
