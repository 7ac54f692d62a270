//! The networks that lists of nodes and edges make of a model's templates.
//!
//! Cost: one hash look-up for each distinct name, and a few passes over the edges.

mod lists;

use std::cell::LazyCell;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::Alike;
use super::table::{Dictionary, is_missing};
use super::{Observations, Table, TableOptions};
use crate::context::Context;
use crate::error::{Error, Result, suggestion};
use crate::model::summary::listing;
use crate::model::{Model, Network, Node, NodeId, Template, TemplateId};
use lists::{EdgeList, Names, NodeList};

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

impl Wiring {
    fn edge_list(&self, known: Dictionary, options: &TableOptions, context: &Context) -> Result<Option<EdgeList>> {
        if self.undirected && self.edges.is_none() {
            let error = Error::input("--undirected applies to --edges, and there are none");
            return Err(error.help("add --edges, or drop it"));
        }
        self.edges.as_ref().map(|table| EdgeList::read(table, known, options, context)).transpose()
    }

    /// Wires `network` by `edges`, whose codes stand for `ids`, and by the edges that are `kept`.
    fn connect(
        &self,
        network: &mut Network,
        edges: EdgeList,
        ids: &[NodeId],
        kept: &[(NodeId, NodeId)],
        context: &Context,
    ) {
        let EdgeList { nodes: Names { origin, .. }, rows } = { edges };
        let pairs = rows.into_iter().map(|[source, target]| (ids[source as usize], ids[target as usize]));
        let both = |(a, b)| [(a, b), (b, a)].into_iter().take(if a == b { 1 } else { 2 });
        let mut pairs: Vec<_> = if self.undirected { pairs.flat_map(both).collect() } else { pairs.collect() };
        pairs.extend(kept);
        network.connect(&pairs);
        match network.drop_repeated_edges().div_ceil(if self.undirected { 2 } else { 1 }) {
            0 => {}
            1 => context.note(format!("{origin}: 1 repeated edge counts once")),
            repeated => context.note(format!("{origin}: {repeated} repeated edges count once")),
        }
    }
}

/// Extends `ids` to the node of `network` that each name stands for. A name that is not `among` them is an error.
fn identify(named: &Names, ids: &mut Vec<NodeId>, network: &Network, among: &str) -> Result<()> {
    let names = || network.ids().map(|id| network.name(id));
    let alike = LazyCell::new(|| Alike::new(names()));
    for code in ids.len()..named.spellings.len() {
        let name = named.get(code)?;
        ids.push(network.find(&name).or_else(|| alike.find(&name).map(NodeId::new)).ok_or_else(|| {
            Error::input(format!("node {name:?} is in the edges, but not in {among}"))
                .at(named.place(code))
                .help(format!("add it there, or remove its edges; {}", suggestion(&name, names())))
        })?);
    }
    Ok(())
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
        if wiring.nodes.is_none() && wiring.edges.is_none() && !wiring.undirected {
            return Ok(self);
        }
        let old = std::mem::take(&mut self.network);
        let mut builder = Builder::new(&mut self.templates, &old, open);
        let nodes = wiring.nodes.as_ref().map(|table| NodeList::read(table, options, context)).transpose()?;
        let mut ids = nodes.as_ref().map_or(Ok(Vec::new()), |nodes| builder.add_listed(nodes))?;
        let Names { mut origin, spellings } = nodes.unwrap_or_default().nodes;
        let edges = wiring.edge_list(spellings, options, context)?;
        if let (None, Some(edges)) = (&wiring.nodes, &edges) {
            (ids, origin) = (builder.add_named(&edges.nodes)?, edges.nodes.origin.clone());
        }
        let listed = builder.network.len();
        if listed == 0 {
            return Err(Error::input("the table has no rows below its header")
                .at(origin)
                .help("list the network in it"));
        }
        let mut network = builder.add_shared()?;
        let moved = |node: NodeId| network.find(old.name(node));
        // A shared node that the new tables leave out keeps the sources that are still there.
        let keeping = network.ids().skip(if edges.is_some() { listed } else { 0 });
        let sources = |target| old.find(network.name(target)).map_or(&[][..], |before| old.sources(before));
        let kept =
            keeping.flat_map(|target| sources(target).iter().filter_map(move |&source| Some((moved(source)?, target))));
        let kept = kept.collect_vec();
        match edges {
            Some(edges) => {
                identify(&edges.nodes, &mut ids, &network, &origin)?;
                origin.clone_from(&edges.nodes.origin);
                wiring.connect(&mut network, edges, &ids, &kept, context);
            }
            None => network.connect(&kept),
        }
        self.network = network;
        self.validate().map_err(|error| {
            let remedy =
                format!("check the node's name and edges; else, in the model: {}", error.remedy().unwrap_or("fix it"));
            error.at(origin).help(remedy)
        })?;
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
    by_name: FxHashMap<String, TemplateId>,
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
        let by_name = templates.iter().zip(0..).map(|(template, id)| (template.name.clone(), TemplateId(id))).collect();
        Self { templates, old, network: Network::default(), candidates, by_name, open }
    }

    fn template(&mut self, name: &str) -> Result<TemplateId> {
        if let Some(&known) = self.by_name.get(name) {
            return Ok(known);
        }
        if !self.open {
            let names = self.templates.iter().map(|template| &template.name);
            return Err(Error::input(format!("the model has no template {name:?}")).suggest(name, names));
        }
        self.templates.push(Template { name: name.into(), ..Template::default() });
        Ok(*self.by_name.entry(name.into()).or_insert(TemplateId::new(self.templates.len() - 1)))
    }

    fn add(&mut self, name: &str, template: Option<TemplateId>) -> Result<NodeId> {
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
            return Ok(id);
        }
        Err(Error::input(format!("node {name:?} is listed with two templates")).help("remove one of its rows"))
    }

    /// Adds the nodes of `list`, and gives the node of each code.
    fn add_listed(&mut self, list: &NodeList) -> Result<Vec<NodeId>> {
        let template = |code| match is_missing(list.templates.spellings.spelling(code)) {
            true => Ok(None),
            false => {
                self.template(&list.templates.get(code)?).map(Some).map_err(|it| it.at(list.templates.place(code)))
            }
        };
        let templates: Vec<_> = (0..list.templates.spellings.len()).map(template).try_collect()?;
        let mut ids = vec![NodeId::default(); list.nodes.spellings.len()];
        self.network.reserve(ids.len());
        for &(code, template) in &list.rows {
            let added = self.add(&list.nodes.get(code as usize)?, templates[template as usize]);
            ids[code as usize] = added.map_err(|error| error.at(list.nodes.place(code as usize)))?;
        }
        Ok(ids)
    }

    /// Adds nodes with these `names`, the known ones first and in their old order, and gives the node of each code.
    fn add_named(&mut self, names: &Names) -> Result<Vec<NodeId>> {
        let rank = |code| Ok((self.old.find(&names.get(code)?).map_or(u32::MAX, |id| id.0), code));
        let mut order: Vec<_> = (0..names.spellings.len()).map(rank).collect::<Result<_>>()?;
        order.sort();
        let mut ids = vec![NodeId::default(); order.len()];
        self.network.reserve(ids.len());
        for (_, code) in order {
            ids[code] = self.add(&names.get(code)?, None).map_err(|error| error.at(names.place(code)))?;
        }
        Ok(ids)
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
        observations.nodes.iter().try_for_each(|name| builder.add(name, None).map(drop))?;
        model.network = builder.network;
        if let Some(edges) = wiring.edge_list(Dictionary::default(), options, context)? {
            let mut ids = Vec::new();
            identify(&edges.nodes, &mut ids, &model.network, "the observations")?;
            note_unconnected(&model.network, &ids, &edges.nodes.origin, context);
            respell(&mut model.network, &mut observations, &edges.nodes, &ids)?;
            wiring.connect(&mut model.network, edges, &ids, &[], context);
        }
        Ok((model, observations))
    })
}

/// A column that no edge names may be a node on its own, or a remark that was never meant as one.
fn note_unconnected(network: &Network, named: &[NodeId], origin: &str, context: &Context) {
    let named = FxHashSet::from_iter(named);
    let alone =
        network.ids().filter(|id| !named.contains(id)).map(|id| format!("{:?}", network.name(id))).collect_vec();
    if !alone.is_empty() {
        let names = listing(alone.iter(), 5);
        context.note(format!("{origin}: in no edge, but learned as nodes: {names}; --nodes can leave them out"));
    }
}

/// Where a header has a node in another case than the edges do, takes the edges' spelling.
fn respell(network: &mut Network, observations: &mut Observations, edges: &Names, ids: &[NodeId]) -> Result<()> {
    let mut names = observations.nodes.iter().cloned().collect_vec();
    for (code, id) in ids.iter().enumerate().rev() {
        let name = edges.get(code)?;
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
