//! Which column of a table of observations holds what.

use indexmap::IndexSet;

use crate::context::Context;
use crate::data::TableOptions;
use crate::data::names::select;
use crate::data::table::Header;
use crate::error::{Error, Result};

/// The roles of a table's columns.
pub struct Layout {
    pub run: Option<usize>,
    pub time: Option<usize>,
    /// The column of the nodes, if the table is long.
    pub node: Option<usize>,
    /// The columns with outputs: one for each of `nodes` if the table is wide, else just one.
    pub values: Vec<usize>,
    /// The nodes of a wide table.
    pub nodes: IndexSet<String>,
    /// Columns without a name between the others, which must be empty.
    pub nameless: Vec<usize>,
}

impl Layout {
    /// The layout under `header`. Of a wide table, only the `wanted` nodes are read, if they are given.
    pub fn new(header: &Header, wanted: Option<&[&str]>, options: &TableOptions, context: &Context) -> Result<Self> {
        let remedy = |key: &str| format!("name its column of {key}s with --{key}-column");
        let column = |given: &Option<String>, key: &str| match given {
            Some(name) => header.require(name, &remedy(key)).map(Some),
            None => header.find(key),
        };
        let (run, mut time) = (column(&options.run_column, "run")?, column(&options.time_column, "time")?);
        let (node, output) = (column(&options.node_column, "node")?, column(&options.output_column, "output")?);
        let is_wanted = |name: &str| wanted.is_some_and(|wanted| wanted.contains(&name));
        if time.is_none() {
            let named = ["date", "datetime", "timestamp"].into_iter().filter(|name| !is_wanted(name));
            time = named.filter_map(|name| header.find(name).ok()?).next().or(header.dated_index.then_some(0));
            time.inspect(|&time| {
                context.note(format!("{}: the times are taken from here", header.at_cell(header.line, time)))
            });
        }
        let mut layout =
            Self { run, time, node: None, values: Vec::new(), nodes: IndexSet::new(), nameless: Vec::new() };
        if (node.is_some() && (output.is_some() || !is_wanted("node"))) || options.output_column.is_some() {
            let need = |found: Option<usize>, key: &str| found.map_or_else(|| header.require(key, &remedy(key)), Ok);
            layout.time = Some(need(time, "time")?);
            layout.node = Some(need(node, "node")?);
            layout.values = vec![need(output, "output")?];
            return Ok(layout);
        }
        let first_named = header.names.iter().position(Option::is_some).unwrap_or(usize::MAX);
        let columns = header.names.iter().enumerate().filter(|&(at, _)| Some(at) != run && Some(at) != time);
        for (column, name) in columns {
            let Some(name) = name else {
                layout.nameless.extend((column > first_named).then_some(column));
                continue;
            };
            if let (first, false) = layout.nodes.insert_full(name.clone()) {
                return Err(header.twice(name, layout.values[first], column));
            }
            layout.values.push(column);
        }
        if let Some(wanted) = wanted {
            let found = select(&layout.nodes, wanted, &header.place(), context)?;
            layout.values = found.into_iter().map(|at| layout.values[at]).collect();
            layout.nodes = wanted.iter().map(|&name| name.into()).collect();
        }
        if layout.nodes.is_empty() {
            return Err(Error::input("the table has no column for a node")
                .at(header.place())
                .help("give each node a column, or use the columns time, node and output"));
        }
        Ok(layout)
    }
}
