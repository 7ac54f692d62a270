//! Reads a wide or long table into [`Observations`].
//!
//! Cost: one pass over the table. A cell takes one or two bytes from the moment it is read; no text is kept but the
//! distinct spellings.

mod blocks;
mod cells;
mod layout;
mod outputs;
mod packed;

use blocks::Found;
use indexmap::IndexSet;
use itertools::Itertools;
use layout::Layout;
use outputs::Outputs;

use super::names::{self, Speller};
use super::table::{Dictionary, Header, Rows};
use super::time::{Setting, Timeline};
use super::{Observations, Table, TableOptions};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::model::Model;
use crate::syntax::Bins;

impl Observations {
    /// Reads a wide or a long table.
    pub fn read(table: &Table, options: &TableOptions, context: &Context) -> Result<Self> {
        context.install(|| read(table, None, options, context))
    }

    /// Reads the observations of `model`, with its bins: a column for each of its observed nodes, in their order.
    pub fn read_for(model: &Model, table: &Table, options: &TableOptions, context: &Context) -> Result<Self> {
        context.install(|| read(table, Some(model), options, context))
    }
}

fn read(table: &Table, model: Option<&Model>, options: &TableOptions, context: &Context) -> Result<Observations> {
    let (header, body) = table.open(options.time_column.as_deref().unwrap_or("time"), options, context)?;
    let network = model.map(|model| &model.network).filter(|network| !network.is_empty());
    let wanted = network.map(|network| network.observed().map(|node| network.name(node)).collect_vec());
    let reader = Reader {
        layout: Layout::new(&header, wanted.as_deref(), options, context)?,
        header,
        bins: options.bins.as_ref().or(model.and_then(|model| model.bins.as_ref())),
        known: model.map_or(Vec::new(), |model| model.symbols.names().collect()),
        wanted,
        options,
        context,
    };
    let mut found = Found::new(options);
    // With nothing else to say where a row belongs, a row of empty cells is a step that was not observed.
    let body = body.keeping_blank_rows(reader.layout.run.is_none() && reader.layout.time.is_none());
    let part = |found: &_, rows: &Rows| reader.part(found, rows);
    body.scan(&reader.header, &mut found, context, part, |found, part, share| reader.merge(found, part, share))?;
    reader.finish(found)
}

struct Reader<'a> {
    header: Header,
    layout: Layout,
    bins: Option<&'a Bins>,
    /// The model's observed nodes and its outputs.
    wanted: Option<Vec<&'a str>>,
    known: Vec<&'a str>,
    options: &'a TableOptions,
    context: &'a Context,
}

impl Reader<'_> {
    fn finish(self, mut found: Found) -> Result<Observations> {
        let Self { header, layout, options, context, .. } = &self;
        // Spreadsheets pad their text with blank rows; a frame has only the rows that it was given.
        if layout.node.is_none() && header.line > 0 && found.filled < found.moments.sequence.len() {
            let (origin, blank) = (&header.origin, found.moments.sequence.len() - found.filled);
            context.note(format!("{origin}: blank rows at the end ({blank}) are no steps; write NA in those that are"));
            found.moments.sequence.truncate(found.filled);
        }
        if found.moments.sequence.len() == 0 {
            return Err(Error::input("the table has no rows below its header")
                .at(header.place())
                .help("add observations"));
        }
        found.numbers.settle(&header.origin)?;
        let outputs = Outputs::new(&found.spellings, self.bins, &self.known, options, &header.origin)?;
        let (nodes, columns) = self.nodes(&found.nodes)?;
        let may_repeat = layout.node.is_some();
        let setting = Setting {
            header,
            has_runs: layout.run.is_some(),
            time_column: layout.time,
            may_repeat,
            nodes: nodes.len(),
            options,
            context,
        };
        let (count, timeline) = (found.moments.sequence.len(), Timeline::new(found.moments, &setting)?);
        context.afford(2.0 * timeline.len() as f64 * nodes.len() as f64, "a cell for each node and time")?;
        let mut cells = match layout.node {
            None => cells::wide(found.pieces, &timeline, count, nodes.len()),
            Some(_) => cells::long(found.pieces, &timeline, &columns, &nodes, &header.origin)?,
        };
        outputs.recode(&mut cells);
        for (node, column) in nodes.iter().zip(cells.chunks_exact(timeline.len())) {
            outputs.check(node, column, &cells)?;
        }
        Ok(Observations { nodes, outputs: outputs.names, runs: timeline.runs, cells, times: timeline.times })
    }

    /// The nodes; and for each spelling of a node in a long table, its column, unless it is left out.
    fn nodes(&self, spellings: &Dictionary) -> Result<(IndexSet<String>, Vec<Option<usize>>)> {
        if self.layout.node.is_none() {
            return Ok((self.layout.nodes.clone(), Vec::new()));
        }
        let mut nodes = IndexSet::with_capacity(spellings.len());
        let (origin, wanted) = (&self.header.origin, self.wanted.iter().flatten().copied());
        let mut speller = Speller::new(wanted, self.options.case);
        let column = |code| {
            let name = speller.spell(&spellings.name(code, origin)?, "nodes");
            Ok(nodes.insert_full(name.map_err(|error| error.at(self.header.at_line(spellings.line(code))))?).0)
        };
        let columns: Vec<usize> = (0..spellings.len()).map(column).collect::<Result<_>>()?;
        let Some(wanted) = &self.wanted else { return Ok((nodes, columns.into_iter().map(Some).collect())) };
        let mut kept = vec![None; nodes.len()];
        for (column, at) in names::select(&nodes, wanted, &self.header.origin, self.context)?.into_iter().enumerate() {
            kept[at] = Some(column);
        }
        Ok((wanted.iter().map(|&name| name.into()).collect(), columns.into_iter().map(|at| kept[at]).collect()))
    }
}
