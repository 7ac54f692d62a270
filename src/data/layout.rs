//! Which column of a table of observations holds what, and which of its nodes a model wants.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::TableOptions;
use super::table::{Header, loosely};
use crate::context::Context;
use crate::error::{Error, Result, suggestion};

/// The roles of a table's columns.
pub(super) struct Layout {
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
        let columns = header.names.iter().enumerate().filter(|&(at, _)| Some(at) != run && Some(at) != time);
        for (column, name) in columns {
            let Some(name) = name else {
                layout
                    .nameless
                    .extend((column > 0 && header.names[..column].iter().any(Option::is_some)).then_some(column));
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

/// Finds names among others that are spelled almost alike: in another case, or as `1.0` for `1`.
pub(super) struct Alike(FxHashMap<String, Option<usize>>);

impl Alike {
    pub fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let mut positions = FxHashMap::default();
        for (at, name) in names.enumerate() {
            positions.entry(loosely(name)).and_modify(|twice| *twice = None).or_insert(Some(at));
        }
        Self(positions)
    }

    /// The position of the only name that is like `name`.
    pub fn find(&self, name: &str) -> Option<usize> {
        *self.0.get(&loosely(name))?
    }
}

/// The position among the table's `nodes` of each `wanted` one. A note names those that are left out.
pub(super) fn select(nodes: &IndexSet<String>, wanted: &[&str], place: &str, context: &Context) -> Result<Vec<usize>> {
    let exact = wanted.iter().map(|&name| nodes.get_index_of(name)).collect_vec();
    let mut taken = vec![false; nodes.len()];
    exact.iter().flatten().for_each(|&at| taken[at] = true);
    let alike = std::cell::LazyCell::new(|| Alike::new(nodes.iter().map(String::as_str)));
    let mut found = Vec::with_capacity(wanted.len());
    for (&name, exact) in wanted.iter().zip(exact) {
        let at = exact.or_else(|| alike.find(name).filter(|&at| !taken[at])).ok_or_else(|| {
            Error::input(format!("node {name:?} is in the network, but not in the observations"))
                .at(place)
                .help(format!("add it, or list the nodes to keep with --nodes; {}", suggestion(name, nodes)))
        })?;
        taken[at] = true;
        found.push(at);
    }
    let unused = nodes.iter().zip(taken).filter(|(_, taken)| !taken).map(|(name, _)| name).collect_vec();
    if !unused.is_empty() {
        let more =
            unused.len().checked_sub(5).filter(|&more| more > 0).map_or(String::new(), |n| format!(" and {n} more"));
        context
            .note(format!("{place}: left out, as not in the network: {:?}{more}", unused.iter().take(5).format(", ")));
    }
    Ok(found)
}
