//! The tables of nodes and of edges, read into codes.

use crate::context::Context;
use crate::data::table::{Body, Coder, Dictionary, Header, Rows, foreseen};
use crate::data::{Table, TableOptions};
use crate::error::{Error, Result};
use crate::limits;

/// Names from a table, with where each first stands.
#[derive(Default)]
pub struct Names {
    pub origin: String,
    pub spellings: Dictionary,
}

impl Names {
    pub fn get(&self, code: usize) -> Result<std::borrow::Cow<'_, str>> {
        self.spellings.name(code, &self.origin)
    }

    pub fn place(&self, code: usize) -> String {
        format!("{}:{}", self.origin, self.spellings.line(code))
    }

    /// With the `share` of the table that is read, names are taken to go on coming at the same rate.
    fn afford(&self, cells: usize, share: Option<f64>, context: &Context) -> Result<()> {
        if self.spellings.len() > limits::NODES {
            let error = Error::limit(format!("the table names more than the limit of {} nodes", limits::NODES));
            return Err(error.at(&self.origin).help("keep the part of the network that the question is about"));
        }
        context.afford(foreseen(10 * cells + 170 * self.spellings.len(), share), "the network")
    }
}

fn open(table: &Table, anchor: &str, options: &TableOptions, context: &Context) -> Result<(Header, Body)> {
    table.open(anchor, &TableOptions { sheet: None, ..options.clone() }, context)
}

/// A table with the column `node`, and perhaps `template`.
#[derive(Default)]
pub struct NodeList {
    pub nodes: Names,
    pub templates: Names,
    /// For each row, the code of its node and that of its template, which may be empty.
    pub rows: Vec<(u32, u32)>,
}

impl NodeList {
    pub fn read(table: &Table, options: &TableOptions, context: &Context) -> Result<Self> {
        let (header, body) = open(table, "node", options, context)?;
        let (node, template) =
            (header.require("node", "its first row must name the columns")?, header.find("template")?);
        let mut list = Self::default();
        (list.nodes.origin, list.templates.origin) = (header.origin.clone(), header.origin.clone());
        let read = |list: &Self, rows: &Rows| {
            let [mut nodes, mut templates] = [&list.nodes.spellings, &list.templates.spellings].map(Coder::new);
            let mut buffer = Vec::new();
            for row in 0..rows.len() {
                nodes.queue(rows.at(row, node).key("node", &mut buffer)?, rows.line(row));
                templates.queue(
                    template.map_or(&[], |column| rows.at(row, column).cell.spelled(&mut buffer)),
                    rows.line(row),
                );
            }
            Ok([nodes.finish(), templates.finish()])
        };
        body.scan(&header, &mut list, context, read, |list, [nodes, templates], share| {
            let (node, template) =
                (list.nodes.spellings.absorb(&nodes.1), list.templates.spellings.absorb(&templates.1));
            list.rows.extend(nodes.0.into_iter().zip(templates.0).map(|(a, b)| (node.of(a), template.of(b))));
            list.nodes.afford(list.rows.len(), share, context)
        })?;
        Ok(list)
    }
}

/// A table with the columns `source` and `target`.
pub struct EdgeList {
    pub nodes: Names,
    /// For each row, the codes of its source and its target.
    pub rows: Vec<[u32; 2]>,
}

impl EdgeList {
    /// The spellings that are `known` keep their codes.
    pub fn read(table: &Table, known: Dictionary, options: &TableOptions, context: &Context) -> Result<Self> {
        let (header, body) = open(table, "target", options, context)?;
        let remedy = "its first row must name the columns source and target";
        let (source, target) = (header.require("source", remedy)?, header.require("target", remedy)?);
        let mut list = Self { nodes: Names { origin: header.origin.clone(), spellings: known }, rows: Vec::new() };
        let read = |list: &Self, rows: &Rows| {
            let (mut coder, mut buffer) = (Coder::new(&list.nodes.spellings), Vec::new());
            for row in 0..rows.len() {
                coder.queue(rows.at(row, source).key("source", &mut buffer)?, rows.line(row));
                coder.queue(rows.at(row, target).key("target", &mut buffer)?, rows.line(row));
            }
            Ok(coder.finish())
        };
        body.scan(&header, &mut list, context, read, |list, (codes, fresh), _| {
            let code = list.nodes.spellings.absorb(&fresh);
            list.rows.extend(codes.as_chunks().0.iter().map(|pair| pair.map(|own| code.of(own))));
            list.nodes.afford(2 * list.rows.len(), None, context)
        })?;
        Ok(list)
    }
}
