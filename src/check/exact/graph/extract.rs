//! Reads a controller off a policy. Its memory is the progress of the formula, and once it has resolved to stay in an
//! end component, the progress of the witness that makes good on that.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::ENDS;
use super::queries::Explicit;
use crate::check::exact::describe::{Decision, Decisions};
use crate::check::exact::outcome::Root;

/// A vertex of the product, or of the witness for the edge from some vertex of it to some end.
type Place = (Option<(u32, u32)>, u32);

impl Explicit<'_> {
    /// The decisions that the last policy makes from `start` until the verdict, over the chain's `layer`. Witnesses must
    /// have been kept.
    pub fn decisions(&self, start: Root, layer: usize) -> Decisions {
        let witnesses = self.witnesses.as_ref().expect("witnesses are kept for a strategy");
        let onward = |(stay, vertex): Place| match stay.map(|stay| &witnesses[&stay]) {
            Some(witness) => witness.product.graph.followed(vertex, &witness.policy),
            None => self.product.graph.followed(vertex, &self.policy),
        };
        let unfold = |(stay, vertex): Place| {
            stay.map_or((vertex, None), |stay| {
                let (vertex, watch) = witnesses[&stay].product.pair(vertex);
                (vertex, Some((stay, watch)))
            })
        };
        let mut memories = IndexSet::<_, FxBuildHasher>::default();
        let mut memory = |place: Place| {
            let (vertex, watch) = unfold(place);
            memories.insert_full((self.product.pair(vertex).1, watch)).0 as u32
        };
        let mut places = IndexSet::<Place, FxBuildHasher>::from_iter([(None, self.root(start))]);
        let mut decisions = IndexMap::<_, _, FxBuildHasher>::default();
        let mut next = 0;
        while let Some(&place) = places.get_index(next) {
            next += 1;
            let before = memory(place);
            for &target in onward(place).iter().filter(|&&target| target >= ENDS) {
                let stay = Some((target, self.policy.get(target as usize).copied().unwrap_or(ENDS)));
                let staying = stay.filter(|_| place.0.is_none()).and_then(|stay| witnesses.get(&stay));
                let reached = staying.map_or((place.0, target), |witness| (stay, witness.entry));
                places.insert(reached);
                let vertex = unfold(reached).0;
                if self.product.graph.is_state(vertex) {
                    let chosen = unfold((reached.0, onward(reached)[0])).0;
                    let action = self.product.graph.targets(vertex).iter().position(|&it| it == chosen).unwrap_or(0);
                    let state = (self.product.pair(vertex).0 - ENDS) as usize;
                    decisions.insert(
                        (before, state),
                        Decision { memory: before, layer, state, action, next: memory(reached) },
                    );
                }
            }
        }
        Decisions {
            memories: memories.into_iter().map(|(memory, watch)| (memory, watch.is_some())).collect(),
            decisions: decisions.into_values().sorted_by_key(|it| (it.memory, it.state)).collect(),
        }
    }
}
