//! Checks that templates and wiring fit together: what no single line of a file can get wrong alone.
//!
//! Cost: one pass over the edges. Nodes with the same template and the same deliverable inputs are checked once.

use std::ops::RangeInclusive;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Aggregate, AggregateKind, Model, NodeId, Part, State, Symbol, TemplateId};
use crate::error::{Error, Result};

/// A fault, with the node at which it shows and the state that it concerns.
pub(super) struct Fault {
    pub error: Error,
    pub node: NodeId,
    pub state: Option<usize>,
}

impl Model {
    /// Checks the driver, `direct` nodes, and that every input that the wiring can deliver has a row.
    pub fn validate(&self) -> Result<()> {
        self.find_fault().map_err(|fault| fault.error)
    }

    pub(super) fn find_fault(&self) -> Result<(), Fault> {
        let driver = self.network.driver();
        let outputs: Vec<Vec<Symbol>> =
            self.templates.iter().map(|template| template.outputs().into_iter().sorted().collect()).collect();
        // Templates with the same outputs are alike to their readers.
        let mut seen = FxHashMap::default();
        let kinds = outputs.iter().enumerate().map(|(i, set)| *seen.entry(set).or_insert(i as u32)).collect();
        let mut checker = Checker { model: self, outputs: &outputs, kinds, driver };
        let uniform = seen.len() == 1;
        let mut checked = FxHashSet::default();
        let mut signature = Vec::new();
        for id in self.network.ids() {
            let node = self.network.node(id);
            checker.check_role(id).map_err(|error| Fault { error, node: id, state: None })?;
            signature.clear();
            signature.extend([node.template.0, node.direct.into(), self.network.sources(id).len() as u32]);
            if !uniform {
                signature.extend(self.network.sources(id).iter().map(|&source| checker.kind(source)));
                if !self.aggregates_of(id).is_empty() {
                    signature[3..].sort_unstable();
                }
            }
            if !checked.contains(&signature) {
                checker.check_rows(id)?;
                checked.insert(signature.clone());
            }
        }
        Ok(())
    }
}

struct Checker<'a> {
    model: &'a Model,
    /// The sorted outputs of each template.
    outputs: &'a [Vec<Symbol>],
    /// For each template, the first with the same outputs.
    kinds: Vec<u32>,
    driver: Option<NodeId>,
}

impl Checker<'_> {
    fn kind(&self, node: NodeId) -> u32 {
        self.kinds[self.model.network.node(node).template.index()]
    }

    fn outputs(&self, node: NodeId) -> &[Symbol] {
        &self.outputs[self.kind(node) as usize]
    }

    fn check_role(&self, id: NodeId) -> Result<()> {
        let model = self.model;
        let (node, sources, template) = (model.network.node(id), model.network.sources(id), model.template_of(id));
        let fail = |fault: &str, remedy: &str| {
            Err(Error::input(format!("node {:?} {fault}", model.network.name(id))).help(remedy))
        };
        if node.hidden && self.driver != Some(id) {
            return fail("is a second hidden node", "a network has at most one driver: give that one more states");
        }
        if node.hidden && model.parts(id).next().is_some() {
            return fail("is hidden, but has inputs", "a driver has no inputs, aggregate or shared nodes");
        }
        if self.driver.is_some_and(|driver| sources.contains(&driver)) {
            return fail(
                "has the hidden node among its inputs",
                "list the driver under `shared` in the node's template",
            );
        }
        if node.direct && template.aggregates.is_empty() {
            return fail("is `direct`, but its template has no aggregate to skip", "remove `direct`");
        }
        if node.direct && sources.len() != template.aggregates.len() {
            let fault = format!("is `direct`, and has {} sources", sources.len());
            return fail(&fault, "a direct node reads one source for each aggregate of its template");
        }
        Ok(())
    }

    /// The numbers of sources of `node` that can be counted by `aggregate` at one step.
    fn counts(&self, node: NodeId, aggregate: &Aggregate) -> RangeInclusive<u32> {
        let (mut must, mut can) = (0, 0);
        for &source in self.model.network.sources(node) {
            let outputs = self.outputs(source);
            let counted = aggregate.of.iter().filter(|output| outputs.binary_search(output).is_ok()).count();
            must += u32::from(counted > 0 && counted == outputs.len());
            can += u32::from(counted > 0);
        }
        must..=can
    }

    /// The symbols that can come at one position of the input, sorted.
    fn deliverable(&self, node: NodeId, part: Part) -> Vec<Symbol> {
        let aggregate = match part {
            Part::Output(source) => return self.outputs(source).to_vec(),
            Part::Bin(aggregate) => aggregate,
        };
        let counts = self.counts(node, aggregate);
        let amounts: Vec<u32> = match aggregate.kind {
            AggregateKind::Total if *counts.end() == 0 => vec![0],
            AggregateKind::Total => {
                let edges = aggregate.bins.edges().iter();
                edges.flat_map(|&(edge, _)| [0, edge as u32, (edge as u32).saturating_add(1)]).collect()
            }
            AggregateKind::Count | AggregateKind::Fraction => counts.collect(),
        };
        let sources = self.model.network.sources(node).len();
        let bins = amounts.into_iter().map(|amount| aggregate.names[aggregate.bin(amount, sources)]);
        bins.dedup().sorted().dedup().collect()
    }

    /// The bins that the aggregates without memory can take together, where there are several and that is cheap to
    /// find. One source cannot be both ill and well, so no row is needed for that.
    fn joint_bins(&self, node: NodeId) -> Option<FxHashSet<Vec<Symbol>>> {
        let sources = self.model.network.sources(node);
        let aggregates =
            self.model.aggregates_of(node).iter().filter(|it| it.kind != AggregateKind::Total).collect_vec();
        if aggregates.len() < 2 || (sources.len() as f64 + 1.0).powi(aggregates.len() as i32 + 1) > 1e6 {
            return None;
        }
        let mut counts = FxHashSet::from_iter([vec![0; aggregates.len()]]);
        for &source in sources {
            let add = |(counts, output): (&Vec<u32>, &Symbol)| {
                counts.iter().zip(&aggregates).map(|(n, it)| n + u32::from(it.of.contains(output))).collect()
            };
            counts = counts.iter().cartesian_product(self.outputs(source)).map(add).collect();
        }
        let bins = |counts: Vec<u32>| {
            counts.into_iter().zip(&aggregates).map(|(n, it)| it.names[it.bin(n, sources.len())]).collect()
        };
        Some(counts.into_iter().map(bins).collect())
    }

    fn check_rows(&mut self, node: NodeId) -> Result<(), Fault> {
        let model = self.model;
        let (template, name) = (model.template_of(node), model.network.name(node));
        let parts = model.parts(node).collect_vec();
        let mut named = template.rows().map(|row| row.on.len()).filter(|&length| length > 0).peekable();
        if let Some(&length) = named.peek()
            && !parts.is_empty()
            && named.all(|length| length != parts.len())
        {
            let message = format!(
                "node {name:?} has an input of {}, but the rows of the template {:?} are for {length}",
                super::summary::counted(parts.len(), "part"),
                template.name
            );
            let remedy = "give the node as many sources as the rows name, or the template an aggregate";
            return Err(Fault { error: Error::input(message).help(remedy), node, state: None });
        }
        let alphabet = parts.iter().map(|&part| self.deliverable(node, part)).collect_vec();
        let mut joint = None;
        let driver_at = parts.iter().position(|&part| Some(part) == self.driver.map(Part::Output));
        for (index, state) in template.states.iter().enumerate() {
            let fault = |error| Fault { error, node, state: Some(index) };
            if let Some(position) = driver_at {
                self.check_driver(model.network.node(node).template, state, &alphabet, position).map_err(fault)?;
            }
            if state.rows.iter().any(|row| row.on.is_empty()) {
                continue;
            }
            let known: FxHashSet<&[Symbol]> = state.rows.iter().map(|row| &row.on[..]).collect();
            let mut inputs = alphabet.iter().map(|symbols| symbols.iter().copied()).multi_cartesian_product();
            let missing = inputs.find(|input| {
                !known.contains(&input[..])
                    && joint.get_or_insert_with(|| self.joint_bins(node)).as_ref().is_none_or(|joint| {
                        let timeless = |(part, _): &(&Part, &Symbol)| matches!(part, Part::Bin(it) if it.kind != AggregateKind::Total);
                        joint.contains(&parts.iter().zip(input).filter(timeless).map(|pair| *pair.1).collect_vec())
                    })
            });
            if let Some(input) = missing {
                let on = match input.len() {
                    0 => format!("without `on`, which node {name:?} needs, as it has no input"),
                    _ => format!("for the input {}, which node {name:?} can get", model.spell_input(&input)),
                };
                let message = format!("the state {:?} of the template {:?} has no row {on}", state.name, template.name);
                return Err(fault(
                    Error::input(message).help("add that row, or one without `on` for every other input"),
                ));
            }
        }
        Ok(())
    }

    /// Rows that differ only in the driver's regime must lead each output to one state.
    fn check_driver(&self, template: TemplateId, state: &State, alphabet: &[Vec<Symbol>], at: usize) -> Result<()> {
        let template = &self.model.templates[template];
        let rows: FxHashMap<&[Symbol], _> = state.rows.iter().map(|row| (&row.on[..], row)).collect();
        for row in state.rows.iter().filter(|row| row.on.len() == alphabet.len()) {
            let mut input = row.on.clone();
            for &regime in &alphabet[at] {
                input[at] = regime;
                let Some(other) = rows.get(&input[..]).or_else(|| rows.get(&[][..])) else { continue };
                let mut pairs = row.next.targets().flat_map(|(a, _)| other.next.targets().map(move |(b, _)| (a, b)));
                let states = &template.states;
                if let Some((a, b)) = pairs.find(|&(a, b)| a != b && states[a].output == states[b].output) {
                    return Err(Error::input(format!(
                        "in the template {:?}, the driver decides whether the state {:?} goes to {:?} or to {:?}",
                        template.name, state.name, states[a].name, states[b].name
                    ))
                    .help("a driver may change probabilities, but not which state an output leads to"));
                }
            }
        }
        Ok(())
    }
}
