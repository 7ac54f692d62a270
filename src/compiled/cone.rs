//! The light cone of a question: the nodes that can change its answer, and until which step.
//!
//! News travels one edge a step, and takes two steps through a `total`. Cost: the cone's edges, and a heap of its nodes.

use std::collections::BinaryHeap;

use crate::logic::FOREVER;
use crate::model::{AggregateKind, Model, NodeId};

/// The nodes that matter to a question.
#[derive(Clone, Debug)]
pub struct Cone {
    /// In the network's order.
    nodes: Vec<NodeId>,
    /// For each node of the network: 0 if it does not matter, else one more than the last step at which it does.
    ends: Vec<u32>,
}

impl Cone {
    /// The cone of a question that reads each of the nodes `asked` up to its step, which may be [`FOREVER`].
    pub fn new(model: &Model, asked: impl IntoIterator<Item = (NodeId, u32)>) -> Self {
        Self::grow(model, asked, true)
    }

    /// As [`Self::new`], as if news took only one step through a `total` too.
    pub fn without_lag(model: &Model, asked: impl IntoIterator<Item = (NodeId, u32)>) -> Self {
        Self::grow(model, asked, false)
    }

    fn grow(model: &Model, asked: impl IntoIterator<Item = (NodeId, u32)>, lag: bool) -> Self {
        let mut cone = Self { nodes: Vec::new(), ends: vec![0; model.network.len()] };
        let mut pending = BinaryHeap::new();
        for (node, step) in asked {
            cone.extend(node, step.saturating_add(1), &mut pending);
        }
        while let Some((end, node)) = pending.pop() {
            if end < cone.ends[node.index()] {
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

    fn extend(&mut self, node: NodeId, end: u32, pending: &mut BinaryHeap<(u32, NodeId)>) {
        let known = &mut self.ends[node.index()];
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
        let end = self.ends[node.index()];
        if end == FOREVER { Some(FOREVER) } else { end.checked_sub(1) }
    }
}
