//! Whether a run that stays in an end component for ever can satisfy its formula with probability 1.
//!
//! The search answers the questions of an [`Advice`] one at a time, inner subformulas first. After each it asks whether
//! the product of the component with the advice's automaton still has an accepting end component, with the open
//! questions answered in the formula's favour. On a chain the first answer that survives is the true one, so the search
//! is linear; on an MDP it may have to go back.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Graph;
use super::analysis::Analysis;
use super::product::Product;
use crate::check::exact::budget::Resources;
use crate::check::exact::outcome::Outcome;
use crate::error::Result;
use crate::logic::limit::{Advice, Watch};
use crate::logic::{Letter, Monitor, Residual};

/// How to satisfy the formula from one state of the component.
pub(super) struct Witness {
    pub product: Product<Watch>,
    pub policy: Vec<u32>,
    /// The vertex of `product` to start from.
    pub entry: u32,
}

pub(super) struct Component<'a> {
    pub graph: &'a Graph,
    pub members: FxHashSet<u32>,
    /// Its state vertices, each with the residual that is to be satisfied from there.
    pub states: Vec<(u32, Residual)>,
    pub letter: &'a dyn Fn(u32) -> Letter,
    pub has_choices: bool,
    pub resources: Resources<'a>,
}

impl Component<'_> {
    pub fn witness(&self, monitor: &mut Monitor) -> Result<Option<Witness>> {
        let advice = Advice::new(monitor, self.states.iter().map(|state| state.1).unique());
        self.borne_out(&advice, monitor)?.map_or(Ok(None), |witness| self.complete(&advice, witness, monitor))
    }

    /// A witness for some completion of `advice`, which `witness` bears out as far as it goes.
    fn complete(&self, advice: &Advice, witness: Witness, monitor: &mut Monitor) -> Result<Option<Witness>> {
        if advice.is_complete() {
            return Ok(Some(witness));
        }
        match advice.answer(true, monitor)? {
            Some(yes) if yes.asks_as_much_as(advice) => return self.complete(&yes, witness, monitor),
            Some(yes) => {
                drop(witness);
                if let Some(witness) = self.borne_out(&yes, monitor)? {
                    let completed = self.complete(&yes, witness, monitor)?;
                    if completed.is_some() || !self.has_choices {
                        return Ok(completed);
                    }
                }
            }
            None => drop(witness),
        }
        let Some(no) = advice.answer(false, monitor)? else { return Ok(None) };
        self.borne_out(&no, monitor)?.map_or(Ok(None), |witness| self.complete(&no, witness, monitor))
    }

    fn borne_out(&self, advice: &Advice, monitor: &mut Monitor) -> Result<Option<Witness>> {
        let residuals = self.states.iter().map(|state| state.1).unique();
        let watches: FxHashMap<_, _> =
            residuals.map(|it| advice.watch(it, monitor).map(|watch| (it, watch))).try_collect()?;
        let roots = self.states.iter().filter_map(|(state, residual)| Some((*state, watches[residual]?)));
        let arrive = |watch, state| Outcome::of_watch(advice, watch, (self.letter)(state), monitor);
        let product = Product::new(self.graph, roots, |it| self.members.contains(&it), arrive, self.resources)?;
        let analysis = Analysis::new(&product.graph);
        for component in analysis.end_components(self.resources.context)? {
            let accepting = |&vertex: &u32| product.graph.is_state(vertex) && product.pair(vertex).1.accepting;
            let Some(entry) = component.iter().copied().find(accepting) else { continue };
            let members: FxHashSet<u32> = component.into_iter().collect();
            // Returning to the entry again and again completes a round of the guarantees each time.
            let mut policy = analysis.possibly(&[entry], |vertex| members.contains(&vertex)).policy;
            let onward = product.graph.targets(entry).iter().find(|target| members.contains(target));
            policy[entry as usize] = *onward.expect("a member of an end component can stay in it");
            return Ok(Some(Witness { product, policy, entry }));
        }
        Ok(None)
    }
}
