//! Nodes and wiring, stored flat so that millions of them stay small.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::{NodeId, TemplateId};
use crate::error::{Error, Result};
use crate::limits;

/// An instance of a template.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    /// Its template.
    pub template: TemplateId,
    /// It skips the template's aggregates, and reads its sources' outputs as the names of bins.
    pub direct: bool,
    /// It is the driver: never observed, counted or written.
    pub hidden: bool,
}

/// Named nodes, each with an ordered list of sources.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Network {
    names: IndexSet<Box<str>, FxBuildHasher>,
    nodes: Vec<Node>,
    /// Where each node's sources end in `sources`.
    ends: Vec<usize>,
    sources: Vec<NodeId>,
}

impl Network {
    /// Adds a node with no sources, or finds the one with this name and leaves it as it is.
    pub fn add(&mut self, name: &str, node: Node) -> Result<NodeId> {
        if self.len() == limits::NODES && self.find(name).is_none() {
            return Err(Error::limit(format!("the network has more than the limit of {} nodes", limits::NODES))
                .help("keep the part of the network that the question is about"));
        }
        let (position, is_new) = self.names.insert_full(name.into());
        if is_new {
            self.nodes.push(node);
            self.ends.push(self.sources.len());
        }
        Ok(NodeId::new(position))
    }

    /// Makes room for so many more nodes.
    pub fn reserve(&mut self, nodes: usize) {
        self.names.reserve(nodes);
    }

    /// Replaces all wiring by `edges`, each a source and its target. A node's sources keep their order.
    pub fn connect(&mut self, edges: &[(NodeId, NodeId)]) {
        let mut next = vec![0; self.len()];
        edges.iter().for_each(|(_, target)| next[target.index()] += 1);
        let mut total = 0;
        for slot in &mut next {
            total += std::mem::replace(slot, total);
        }
        self.sources = vec![NodeId(0); edges.len()];
        for &(source, target) in edges {
            self.sources[next[target.index()]] = source;
            next[target.index()] += 1;
        }
        self.ends = next;
    }

    /// Keeps the first of each node's equal sources, and gives the number of those dropped.
    pub fn drop_repeated_edges(&mut self) -> usize {
        let mut last_target = vec![u32::MAX; self.len()];
        let (mut start, mut kept) = (0, 0);
        for (target, end) in (0..).zip(&mut self.ends) {
            for at in start..*end {
                let source = self.sources[at];
                self.sources[kept] = source;
                kept += usize::from(std::mem::replace(&mut last_target[source.index()], target) != target);
            }
            start = std::mem::replace(end, kept);
        }
        self.sources.truncate(kept);
        start - kept
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Whether there is no node.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Every node, in order.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = NodeId> + Clone + use<> {
        (0..self.len()).map(NodeId::new)
    }

    /// Every node but the driver.
    pub fn observed(&self) -> impl Iterator<Item = NodeId> {
        self.ids().filter(|&id| !self.node(id).hidden)
    }

    /// The hidden node, if there is one.
    pub fn driver(&self) -> Option<NodeId> {
        self.ids().find(|&id| self.node(id).hidden)
    }

    /// The node with this name.
    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.names.get_index_of(name).map(NodeId::new)
    }

    /// The node with this name, or an error that suggests one.
    pub fn named(&self, name: &str) -> Result<NodeId> {
        self.find(name)
            .ok_or_else(|| Error::input(format!("node {name:?} is not in the network")).suggest(name, &self.names))
    }

    /// The name of a node.
    pub fn name(&self, id: NodeId) -> &str {
        &self.names[id.index()]
    }

    /// A node.
    #[inline]
    pub fn node(&self, id: NodeId) -> Node {
        self.nodes[id.index()]
    }

    /// A node, to change.
    pub fn node_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id.index()]
    }

    /// The nodes whose outputs are the input of `id`, shared ones aside.
    #[inline]
    pub fn sources(&self, id: NodeId) -> &[NodeId] {
        let start = id.index().checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.sources[start..self.ends[id.index()]]
    }

    /// Every edge, as a source and its target, grouped by target.
    pub fn edges(&self) -> impl Iterator<Item = (NodeId, NodeId)> {
        self.ids().flat_map(|target| self.sources(target).iter().map(move |&source| (source, target)))
    }
}
