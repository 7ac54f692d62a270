//! Ties the columns of a table to the nodes of a model, and its codes to the model's symbols.

use itertools::Itertools;

use super::{Code, Observations};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::model::{Model, NodeId, Symbol};

/// Observations, seen through the names of one model.
#[derive(Clone, Debug)]
pub struct Columns<'a> {
    /// The table.
    pub observations: &'a Observations,
    /// The cells of each node. The driver has none.
    cells: Vec<&'a [Code]>,
    symbols: Vec<Symbol>,
}

impl<'a> Columns<'a> {
    /// Stands for every output that the model has no name for.
    pub const UNKNOWN: Symbol = Symbol(u32::MAX);

    /// Finds the column of every observed node. Other columns are left out, with a note.
    pub fn bind(model: &Model, observations: &'a Observations, context: &Context) -> Result<Self> {
        let network = &model.network;
        let column = |node| {
            let name = network.name(node);
            match observations.nodes.get_index_of(name) {
                _ if network.node(node).hidden => Ok(&[][..]),
                Some(column) => Ok(observations.column(column)),
                None => Err(Error::input(format!("the observations have no column for the node {name:?}"))
                    .suggest(name, observations.nodes.iter().filter(|column| network.find(column).is_none()))),
            }
        };
        let cells = network.ids().map(column).collect::<Result<_>>()?;
        let is_used = |name: &&String| network.find(name).is_some_and(|node| !network.node(node).hidden);
        let unused = observations.nodes.iter().filter(|name| !is_used(name)).collect_vec();
        match unused[..] {
            [] => {}
            [only] => context.note(format!("the column {only:?} is no observed node, and is left out")),
            [first, ..] => context
                .note(format!("{} columns, such as {first:?}, are no observed nodes, and are left out", unused.len())),
        }
        let symbols = observations.outputs.iter().map(|name| model.symbols.find(name).unwrap_or(Self::UNKNOWN));
        Ok(Self { observations, cells, symbols: symbols.collect() })
    }

    /// All rows of an observed node.
    #[inline]
    pub fn cells(&self, node: NodeId) -> &'a [Code] {
        self.cells[node.index()]
    }

    /// The symbol of each code.
    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }

    /// What an observed node showed at `row`, unless that is missing.
    #[inline]
    pub fn output(&self, node: NodeId, row: usize) -> Option<Symbol> {
        self.symbols.get(usize::from(self.cells(node)[row])).copied()
    }
}
