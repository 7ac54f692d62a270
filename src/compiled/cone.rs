//! The light cone of a question: the nodes that can change its answer, and until which step.
//!
//! News travels one edge a step, and takes two steps through a `total`. Cost: the cone's edges, and a heap of its nodes.

use std::collections::BinaryHeap;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::logic::FOREVER;
use crate::model::{AggregateKind, Condition, Model, NodeId, Symbol};

const PAGE: usize = 256;

/// The nodes that matter to a question.
#[derive(Clone, Debug)]
pub struct Cone {
    /// In the network's order.
    nodes: Vec<NodeId>,
    /// For each node of the network: 0 if it does not matter, else one more than the last step at which it does. Only
    /// pages with a node that matters are kept, so a small cone in a large network is cheap.
    ends: Vec<Option<Box<[u32; PAGE]>>>,
}

impl Cone {
    /// The cone of a question that reads each of the nodes `asked` up to its step, which may be [`FOREVER`].
    pub fn new(model: &Model, asked: impl IntoIterator<Item = (NodeId, u32)>) -> Self {
        Self::grow(model, asked, true)
    }

    /// The cone of a question that reads each of `conditions` up to its step.
    pub fn of_conditions<'c>(model: &Model, conditions: impl IntoIterator<Item = (&'c Condition, u32)>) -> Self {
        let mut asked = Vec::new();
        each_distinct_test(conditions, |node, _, step| asked.push((node, step)));
        Self::new(model, asked)
    }

    /// As [`Self::new`], as if news took only one step through a `total` too.
    pub fn without_lag(model: &Model, asked: impl IntoIterator<Item = (NodeId, u32)>) -> Self {
        Self::grow(model, asked, false)
    }

    fn grow(model: &Model, asked: impl IntoIterator<Item = (NodeId, u32)>, lag: bool) -> Self {
        let mut cone = Self { nodes: Vec::new(), ends: vec![None; model.network.len().div_ceil(PAGE)] };
        let mut pending = BinaryHeap::new();
        for (node, step) in asked {
            cone.extend(node, step.saturating_add(1), &mut pending);
        }
        while let Some((end, node)) = pending.pop() {
            if end < cone.end(node) {
                continue;
            }
            let aggregates = model.aggregates_of(node);
            let lags = lag && !aggregates.is_empty() && aggregates.iter().all(|it| it.kind == AggregateKind::Total);
            let earlier = |delay| if end == FOREVER { FOREVER } else { end.saturating_sub(delay) };
            for &source in model.network.sources(node) {
                cone.extend(source, earlier(1 + u32::from(lags)), &mut pending);
            }
            for &shared in &model.template_of(node).shared {
                cone.extend(shared, earlier(1), &mut pending);
            }
        }
        cone.nodes.sort_unstable();
        cone
    }

    fn end(&self, node: NodeId) -> u32 {
        self.ends[node.index() / PAGE].as_ref().map_or(0, |page| page[node.index() % PAGE])
    }

    fn extend(&mut self, node: NodeId, end: u32, pending: &mut BinaryHeap<(u32, NodeId)>) {
        let known = &mut self.ends[node.index() / PAGE].get_or_insert_with(|| Box::new([0; PAGE]))[node.index() % PAGE];
        if end > *known {
            if *known == 0 {
                self.nodes.push(node);
            }
            *known = end;
            pending.push((end, node));
        }
    }

    /// The nodes that matter at step 0, in the network's order.
    pub fn nodes(&self) -> &[NodeId] {
        &self.nodes
    }

    /// The last step at which the state of `node` matters; `None` if it never does.
    pub fn last_step(&self, node: NodeId) -> Option<u32> {
        let end = self.end(node);
        if end == FOREVER { Some(FOREVER) } else { end.checked_sub(1) }
    }
}

/// Calls `visit` with each test of a node's output in `conditions`, and a step up to which it is read. A list of terms
/// that many counts share, as those of a sweep do, is visited once.
pub fn each_distinct_test<'c>(
    conditions: impl IntoIterator<Item = (&'c Condition, u32)>,
    mut visit: impl FnMut(NodeId, Symbol, u32),
) {
    let mut lists = IndexMap::<_, (&Condition, u32), FxBuildHasher>::default();
    for (condition, step) in conditions {
        match if let Condition::Not(inner) = condition { &**inner } else { condition } {
            Condition::Count { terms, .. } => {
                let last = &mut lists.entry(Arc::as_ptr(terms).addr()).or_insert((condition, step)).1;
                *last = step.max(*last);
            }
            _ => condition.each_test(&mut |node, output| visit(node, output, step)),
        }
    }
    lists.values().for_each(|&(count, step)| count.each_test(&mut |node, output| visit(node, output, step)));
}
