//! Lists of nodes and edges, and the networks that they make of a model's templates.
//!
//! Cost: one pass over each list, and one hash look-up for each name in it.

use std::cell::LazyCell;

use itertools::Itertools;

use super::layout::Alike;
use super::table::{Coder, Dictionary, is_missing};
use super::{Observations, Table, TableOptions};
use crate::context::Context;
use crate::error::{Error, Result, suggestion};
use crate::model::{Model, Network, Node, NodeId, Template, TemplateId};

/// The name of the template that nodes get when nothing names one.
const DEFAULT_TEMPLATE: &str = "node";

/// Tables that describe a network. The default changes nothing.
#[derive(Clone, Debug, Default)]
pub struct Wiring {
    /// The columns `source` and `target`: the source's output is an input of the target.
    pub edges: Option<Table>,
    /// The columns `node` and, optionally, `template`.
    pub nodes: Option<Table>,
    /// Each edge also runs the other way.
    pub undirected: bool,
}

/// One or two columns of names.
struct List {
    origin: String,
    names: Dictionary,
    /// The codes of the cells, row after row.
    codes: Vec<u32>,
    width: usize,
}

impl List {
    /// Reads the columns `keys`, of which the first `required` must be there and filled.
    fn read(
        table: &Table,
        keys: [&str; 2],
        required: usize,
        options: &TableOptions,
        context: &Context,
    ) -> Result<Self> {
        let options = &TableOptions { sheet: None, ..options.clone() };
        let (header, body) = table.open(keys[required - 1], options, context)?;
        let remedy = format!(
            "its first row must name the {}",
            match required {
                1 => format!("column {}", keys[0]),
                _ => format!("columns {} and {}", keys[0], keys[1]),
            }
        );
        let mut columns: Vec<usize> = keys[..required].iter().map(|key| header.require(key, &remedy)).try_collect()?;
        for key in &keys[required..] {
            columns.extend(header.find(key)?);
        }
        let (origin, width) = (header.origin.clone(), columns.len());
        let mut list = Self { origin, names: Dictionary::default(), codes: Vec::new(), width };
        let read = |list: &Self, block: &_| {
            let (mut coder, mut buffer) = (Coder::new(&list.names), Vec::new());
            super::table::Block::each(block, &header, |row| {
                if row.is_blank() {
                    return Ok(());
                }
                for (position, &column) in columns.iter().enumerate() {
                    let name = row.cell(column).spelled(&mut buffer);
                    if name.is_empty() && position < required {
                        return Err(Error::input(format!("this row has no {}", keys[position]))
                            .at(header.at_cell(row.line, column))
                            .help("fill in the cell, or remove the row; a node without edges goes in --nodes"));
                    }
                    coder.queue(name, row.line);
                }
                Ok(())
            })?;
            Ok(coder.finish())
        };
        body.scan(&mut list, context, read, |list, (codes, fresh)| {
            list.codes.extend(codes.into_iter().map(list.names.absorb(&fresh)));
            context.afford(10.0 * list.codes.len() as f64 + 200.0 * list.names.len() as f64, "the network")
        })?;
        Ok(list)
    }

    fn name(&self, code: u32) -> Result<std::borrow::Cow<'_, str>> {
        self.names.name(code as usize, &self.origin)
    }

    /// Where the name with this code first stands.
    fn place(&self, code: u32) -> String {
        format!("{}:{}", self.origin, self.names.line(code as usize))
    }
}

impl Wiring {
    fn edge_list(&self, options: &TableOptions, context: &Context) -> Result<Option<List>> {
        if self.undirected && self.edges.is_none() {
            return Err(
                Error::input("--undirected applies to --edges, and there are none").help("add --edges, or drop it")
            );
        }
        self.edges.as_ref().map(|table| List::read(table, ["source", "target"], 2, options, context)).transpose()
    }

    fn node_list(&self, options: &TableOptions, context: &Context) -> Result<Option<List>> {
        self.nodes.as_ref().map(|table| List::read(table, ["node", "template"], 1, options, context)).transpose()
    }

    /// Wires `network` by `edges`, whose names stand for `ids`, and by the edges that are `kept`.
    fn connect(
        &self,
        network: &mut Network,
        edges: List,
        ids: &[NodeId],
        kept: Vec<(NodeId, NodeId)>,
        context: &Context,
    ) {
        let List { origin, codes, .. } = edges;
        let mut pairs = kept;
        pairs.reserve(if self.undirected { codes.len() } else { codes.len() / 2 });
        for &[source, target] in codes.as_chunks().0 {
            let (source, target) = (ids[source as usize], ids[target as usize]);
            pairs.push((source, target));
            if self.undirected && source != target {
                pairs.push((target, source));
            }
        }
        drop(codes);
        network.connect(&pairs);
        match network.drop_repeated_edges() / if self.undirected { 2 } else { 1 } {
            0 => {}
            1 => context.note(format!("{origin}: 1 repeated edge counts once")),
            repeated => context.note(format!("{origin}: {repeated} repeated edges count once")),
        }
    }
}

/// The node of `network` that each name in `edges` stands for. A name that is not `among` its nodes is an error.
fn identify(edges: &List, network: &Network, among: &str) -> Result<Vec<NodeId>> {
    let names = || network.ids().map(|id| network.name(id));
    let alike = LazyCell::new(|| Alike::new(names()));
    let find = |code| {
        let name = edges.name(code)?;
        network.find(&name).or_else(|| alike.find(&name).map(NodeId::new)).ok_or_else(|| {
            Error::input(format!("node {name:?} is in the edges, but not in {among}"))
                .at(edges.place(code))
                .help(format!("add it there, or remove its edges; {}", suggestion(&name, names())))
        })
    };
    (0..edges.names.len() as u32).map(find).collect()
}

impl Model {
    /// The same templates on the network that `wiring` describes.
    ///
    /// With edges alone, the nodes are those that they name; with nodes alone, the edges among them stay. Shared nodes
    /// always stay. A known node keeps its template unless the list gives it one.
    pub fn rewire(self, wiring: &Wiring, options: &TableOptions, context: &Context) -> Result<Self> {
        context.install(|| self.rewired(wiring, false, options, context))
    }

    /// With `open`, a template that the list of nodes names is added, to be learned.
    fn rewired(mut self, wiring: &Wiring, open: bool, options: &TableOptions, context: &Context) -> Result<Self> {
        let (nodes, edges) = (wiring.node_list(options, context)?, wiring.edge_list(options, context)?);
        let Some(origin) = edges.as_ref().or(nodes.as_ref()).map(|list| list.origin.clone()) else { return Ok(self) };
        let old = std::mem::take(&mut self.network);
        let mut builder = Builder::new(&mut self.templates, &old, open);
        match (&nodes, &edges) {
            (Some(nodes), _) => builder.add_listed(nodes)?,
            (None, Some(edges)) => builder.add_named(edges)?,
            (None, None) => {}
        }
        let listed = builder.network.len();
        if listed == 0 {
            let origin = nodes.map_or(origin, |nodes| nodes.origin);
            return Err(Error::input("the table has no rows below its header")
                .at(origin)
                .help("list the network in it"));
        }
        let mut network = builder.add_shared()?;
        let moved = |node: NodeId| network.find(old.name(node));
        let kept = old.edges().filter_map(|(source, target)| Some((moved(source)?, moved(target)?)));
        // A shared node that the new tables leave out keeps the sources that are still there.
        let kept = kept.filter(|&(_, target)| edges.is_none() || target.index() >= listed).collect_vec();
        match edges {
            Some(edges) => {
                let ids = identify(&edges, &network, nodes.as_ref().map_or("the network", |nodes| &nodes.origin))?;
                wiring.connect(&mut network, edges, &ids, kept, context);
            }
            None => network.connect(&kept),
        }
        self.network = network;
        self.validate().map_err(|error| error.at(origin))?;
        Ok(self)
    }
}

/// Collects the nodes of a new network.
struct Builder<'a> {
    templates: &'a mut Vec<Template>,
    old: &'a Network,
    network: Network,
    /// The templates that a new node could have: not those that only shared nodes have.
    candidates: Vec<TemplateId>,
    open: bool,
}

impl<'a> Builder<'a> {
    fn new(templates: &'a mut Vec<Template>, old: &'a Network, open: bool) -> Self {
        let mut is_shared = vec![false; old.len()];
        templates.iter().flat_map(|template| &template.shared).for_each(|node| is_shared[node.index()] = true);
        let mut ordinary = vec![None; templates.len()];
        for id in old.ids() {
            let node = old.node(id);
            *ordinary[node.template.index()].get_or_insert(false) |= !is_shared[id.index()] && !node.hidden;
        }
        let candidates = ordinary.iter().positions(|&it| it != Some(false)).map(TemplateId::new).collect();
        Self { templates, old, network: Network::default(), candidates, open }
    }

    fn template(&mut self, name: &str) -> Result<TemplateId> {
        let found = self.templates.iter().position(|template| template.name == name);
        if found.is_none() && !self.open {
            let names = self.templates.iter().map(|template| &template.name);
            return Err(Error::input(format!("the model has no template {name:?}")).suggest(name, names));
        }
        Ok(TemplateId::new(found.unwrap_or_else(|| {
            self.templates.push(Template { name: name.into(), ..Template::default() });
            self.templates.len() - 1
        })))
    }

    fn add(&mut self, name: &str, template: Option<TemplateId>) -> Result<()> {
        let node = match (self.old.find(name).map(|id| self.old.node(id)), template, &self.candidates[..]) {
            (Some(known), ..) if template.is_none_or(|template| template == known.template) => known,
            (_, Some(template), _) | (_, None, &[template]) => Node { template, ..Node::default() },
            _ if self.open => Node { template: self.template(DEFAULT_TEMPLATE)?, ..Node::default() },
            _ => {
                let near = suggestion(name, self.old.ids().map(|id| self.old.name(id)));
                return Err(Error::input(format!("node {name:?} is new, and the model has several templates"))
                    .help(format!("give it one in the column `template` of --nodes; if it is not new, {near}")));
            }
        };
        let id = self.network.add(name, node)?;
        if self.network.node(id) == node {
            return Ok(());
        }
        Err(Error::input(format!("node {name:?} is listed with two templates")).help("remove one of its rows"))
    }

    /// Adds the nodes of a list of nodes.
    fn add_listed(&mut self, nodes: &List) -> Result<()> {
        let mut templates = rustc_hash::FxHashMap::default();
        for row in nodes.codes.chunks_exact(nodes.width) {
            let template = match row.get(1).filter(|&&code| !is_missing(nodes.names.spelling(code as usize))) {
                None => None,
                Some(code) if let Some(&known) = templates.get(code) => Some(known),
                Some(&code) => {
                    let template = self.template(&nodes.name(code)?).map_err(|error| error.at(nodes.place(code)))?;
                    Some(*templates.entry(code).or_insert(template))
                }
            };
            self.add(&nodes.name(row[0])?, template).map_err(|error| error.at(nodes.place(row[0])))?;
        }
        Ok(())
    }

    /// Adds the nodes that `edges` name: the known ones in their old order, then the new.
    fn add_named(&mut self, edges: &List) -> Result<()> {
        let old = self.old;
        let mut names: Vec<_> =
            (0..edges.names.len() as u32).map(|code| Ok((edges.name(code)?, code))).collect::<Result<_>>()?;
        names.sort_by_cached_key(|(name, _)| old.find(name).map_or(u32::MAX, |id| id.0));
        names
            .into_iter()
            .try_for_each(|(name, code)| self.add(&name, None).map_err(|error| error.at(edges.place(code))))
    }

    /// Adds the shared nodes, and points the templates at them.
    fn add_shared(mut self) -> Result<Network> {
        for shared in self.templates.iter_mut().flat_map(|template| &mut template.shared) {
            *shared = self.network.add(self.old.name(*shared), self.old.node(*shared))?;
        }
        Ok(self.network)
    }
}

/// The network to learn and its observations, whose columns are its observed nodes in order.
///
/// The nodes are those of `network`, rewired; or those of the list of nodes; or else the table's columns, all with one
/// template. The model gets the bins that the table was read with.
pub fn training_set(
    table: &Table,
    network: Option<Model>,
    wiring: &Wiring,
    options: &TableOptions,
    context: &Context,
) -> Result<(Model, Observations)> {
    context.install(|| {
        let open = network.as_ref().is_none_or(|model| model.templates.is_empty());
        let mut model = network.unwrap_or_default();
        model.bins = options.bins.clone().or(model.bins);
        if !model.network.is_empty() || wiring.nodes.is_some() {
            let model = model.rewired(wiring, open, options, context)?;
            let observations = Observations::read_for(&model, table, options, context)?;
            return Ok((model, observations));
        }
        let mut observations = Observations::read_for(&model, table, options, context)?;
        let none = Network::default();
        let mut builder = Builder::new(&mut model.templates, &none, open);
        observations.nodes.iter().try_for_each(|name| builder.add(name, None))?;
        model.network = builder.network;
        if let Some(edges) = wiring.edge_list(options, context)? {
            let ids = identify(&edges, &model.network, "the observations")?;
            respell(&mut model.network, &mut observations, &edges, &ids)?;
            wiring.connect(&mut model.network, edges, &ids, Vec::new(), context);
        }
        Ok((model, observations))
    })
}

/// Where a header has a node in another case than the edges do, takes the edges' spelling.
fn respell(network: &mut Network, observations: &mut Observations, edges: &List, ids: &[NodeId]) -> Result<()> {
    let mut names = observations.nodes.iter().cloned().collect_vec();
    for (code, id) in ids.iter().enumerate().rev() {
        let name = edges.name(code as u32)?;
        if name.parse::<f64>().is_err() {
            names[id.index()] = name.into();
        }
    }
    if !names.iter().eq(&observations.nodes) {
        let old = std::mem::take(network);
        names.iter().zip(old.ids()).try_for_each(|(name, id)| network.add(name, old.node(id)).map(drop))?;
        observations.nodes = names.into_iter().collect();
    }
    Ok(())
}
