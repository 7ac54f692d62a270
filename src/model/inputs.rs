//! What a node's input is made of.

use super::{Aggregate, Model, NodeId};

/// One position of a node's input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part<'a> {
    /// The output of this node: a source, or a shared node.
    Output(NodeId),
    /// The bin of this aggregate over all the node's sources.
    Bin(&'a Aggregate),
}

impl Model {
    /// The positions of the input of `node`, in the order in which a row's `on` lists them.
    pub fn parts(&self, node: NodeId) -> impl Iterator<Item = Part<'_>> {
        let aggregates = self.aggregates_of(node);
        let sources = if aggregates.is_empty() { self.network.sources(node) } else { &[] };
        let outputs = sources.iter().chain(&self.template_of(node).shared);
        aggregates.iter().map(Part::Bin).chain(outputs.map(|&source| Part::Output(source)))
    }
}
