//! What the Boolean form of the step decides: which states can reach a goal, and which surely do.
//!
//! On a chain that extends to any formula. Almost every run that satisfies one comes to a state that is *won*: from
//! there, it almost surely bears out some [`Advice`]. So the formula is as likely as reaching such a state.

use itertools::Itertools;

use super::{STRIDE, Series, States, Table, Worth, combine};
use crate::check::exact::outcome::Outcome;
use crate::check::exact::program::Weights;
use crate::check::exact::vector::Vector;
use crate::error::Result;
use crate::logic::Monitor;
use crate::logic::limit::Advice;
use crate::syntax::Extreme;

/// The advices that are tried before the search is left to the graph, which can follow each bottom component alone.
const ADVICES: usize = 100;

/// What is known of reaching a goal, without arithmetic.
pub(super) struct Qualities {
    /// For each root: whether it can, and whether it surely does.
    pub roots: Vec<[bool; 2]>,
    /// 1 where it cannot.
    hopeless: Vec<Vector>,
    /// 1 where it may fail to.
    pub at_risk: Vec<Vector>,
}

impl Series<'_> {
    /// The least vectors above `floor` that a step with `worth` does not raise, unless they are too far off.
    fn fixpoint(&self, floor: &[Vector], worth: Worth) -> Result<Option<Vec<Vector>>> {
        let (mut vectors, mut count) = (Vec::new(), None);
        for _ in 0..self.patience {
            let mut next = self.advance(&vectors, worth)?;
            combine(&mut next, floor, f64::max);
            self.release(std::mem::replace(&mut vectors, next));
            let raised = Some(self.entries(&vectors).filter(|&entry| entry > 0.0).count());
            if raised == std::mem::replace(&mut count, raised) {
                return Ok(Some(vectors));
            }
        }
        Ok(None)
    }

    /// The qualities of becoming true, or of reaching an entry that is 1 in `goals`, which are spent.
    pub(super) fn qualities(&mut self, goals: Vec<Vector>) -> Result<Option<Qualities>> {
        let extreme = self.stepper.extreme;
        self.stepper.weights = Weights::Ones;
        let Some(mut hopeless) = self.fixpoint(&goals, Worth::SUCCESS)? else { return Ok(None) };
        self.release(goals);
        let possible = self.at_roots(&hopeless, Worth::SUCCESS);
        hopeless.iter_mut().flat_map(Vector::numbers_mut).for_each(|entry| *entry = f64::from(*entry == 0.0));
        self.stepper.extreme = extreme.map(Extreme::opposite);
        let Some(at_risk) = self.fixpoint(&hopeless, Worth::FAILURE)? else { return Ok(None) };
        let risks = self.at_roots(&at_risk, Worth::FAILURE);
        (self.stepper.weights, self.stepper.extreme) = (Weights::Probabilities, extreme);
        let roots = possible.into_iter().zip(risks).map(|(can, risk)| [can > 0.0, risk == 0.0]).collect();
        Ok(Some(Qualities { roots, hopeless, at_risk }))
    }

    /// For each root: whether it can become true, and whether it surely does. On an MDP that holds only if no scheduler
    /// can put the verdict off for ever, and so a bound on the expected steps comes with it.
    pub(super) fn verdicts(&mut self) -> Result<Option<(Vec<[bool; 2]>, f64)>> {
        let Some(Qualities { roots, hopeless, at_risk }) = self.qualities(Vec::new())? else { return Ok(None) };
        self.release(at_risk);
        let longest = if self.stepper.extreme.is_some() { self.longest_wait(&hopeless)? } else { Some(0.0) };
        self.release(hopeless);
        Ok(longest.map(|longest| (roots, longest)))
    }

    /// A bound on the expected steps, under any scheduler, until a verdict or a `hopeless` state.
    pub(super) fn longest_wait(&mut self, hopeless: &[Vector]) -> Result<Option<f64>> {
        let extreme = self.stepper.extreme.replace(Extreme::Max);
        let (mut waiting, mut longest) = (Vec::new(), None);
        for step in 1..=self.patience {
            let mut next = self.advance(&waiting, Worth::WAITING)?;
            combine(&mut next, hopeless, |entry, out| entry * (1.0 - out));
            self.release(std::mem::replace(&mut waiting, next));
            let most = if step % STRIDE == 0 { self.entries(&waiting).fold(0.0, f64::max) } else { 1.0 };
            if most < 0.9 {
                longest = Some(step as f64 / (1.0 - most));
                break;
            }
        }
        self.release(waiting);
        self.stepper.extreme = extreme;
        Ok(longest)
    }

    /// The qualities of satisfying the formulas, on a chain.
    pub(super) fn satisfaction(&mut self, monitor: &mut Monitor) -> Result<Option<Qualities>> {
        let mut won: Vec<Vector> = self.memories.iter().map(|_| self.constant(0.0)).try_collect()?;
        let mut pending = vec![Advice::new(monitor, self.memories.iter().map(|memory| memory[0]))];
        for _ in 0..ADVICES {
            let Some(advice) = pending.pop() else {
                let Some(mut qualities) = self.qualities(won)? else { return Ok(None) };
                self.release(std::mem::take(&mut qualities.hopeless));
                return Ok(Some(qualities));
            };
            let Some((watches, at_risk)) = self.bear_out(&advice, monitor)? else { return Ok(None) };
            let mut gains = false;
            for (won, at_risk) in
                won.chunks_mut(1).zip(watches).filter_map(|(won, it)| Some((won, &at_risk[it?..=it?])))
            {
                gains = gains || self.entries(won).zip(self.entries(at_risk)).any(|pair| pair == (0.0, 0.0));
                if advice.is_complete() {
                    combine(won, at_risk, |won, at_risk| won.max(1.0 - at_risk));
                }
            }
            self.release(at_risk);
            // Open questions count in the formula's favour, so their answers win no more than this advice does.
            if gains && !advice.is_complete() {
                pending.extend([advice.answer(false, monitor)?, advice.answer(true, monitor)?].into_iter().flatten());
            }
        }
        Ok(None)
    }

    /// The watch of each memory under `advice`, if it has one; and for each watch, 1 where a run may fail to bear it out.
    fn bear_out(&mut self, advice: &Advice, monitor: &mut Monitor) -> Result<Option<Risks>> {
        let mut watches = States::default();
        let start = |memory: &[_; 2]| Ok(advice.watch(memory[0], monitor)?.map(|it| watches.insert_full(it).0));
        let starts = self.memories.iter().map(start).collect::<Result<_>>()?;
        let step = |watch, letter, monitor: &mut Monitor| Outcome::of_watch(advice, watch, letter, monitor);
        let within = (&self.layer.letters.all[..], self.patience);
        let Some(table) = Table::explore((&[], &mut watches), within, step, monitor, self.resources)? else {
            return Ok(None);
        };
        self.space.stepper(self.memories.len() + 3 * watches.len(), None, self.resources)?;
        let accepting = watches.iter().map(|watch| self.constant(watch.accepting.into())).try_collect()?;
        let formulas = std::mem::replace(&mut self.table, table);
        let qualities = self.qualities(accepting);
        self.table = formulas;
        Ok(qualities?.map(|Qualities { hopeless, at_risk, .. }| {
            self.release(hopeless);
            (starts, at_risk)
        }))
    }
}

type Risks = (Vec<Option<usize>>, Vec<Vector>);
