//! Reads the model file, and places every fault at its line.
//!
//! A TOML tree takes some forty times the memory of its text. So a large file is cut into pieces, which are read on all
//! threads, and joined here in order.

mod cuts;
mod mentions;
mod piece;
mod template;
mod values;

use std::path::Path;
use std::str::FromStr;

use cuts::Cut;
use indexmap::IndexSet;
use itertools::izip;
use mentions::Mentions;
use piece::{Nodes, Piece};
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use template::Draft;
use values::{File, TREE_BYTES};

use super::validate::Fault;
use super::{Model, Network, Node, NodeId, Symbol, TemplateId};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::syntax::{Bins, Span};

/// The version of the file format.
pub(super) const FORMAT: i64 = 1;

/// The memory of a model while it is read, for each byte of its text.
const MODEL_BYTES: f64 = 6.0;

impl Model {
    /// Reads and checks a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path, &Context::default())
    }

    /// The same, with the threads and the memory of `context`.
    pub fn load_with(path: impl AsRef<Path>, context: &Context) -> Result<Self> {
        let path = path.as_ref();
        let (origin, text) = (path.display().to_string(), files::read_text(path)?);
        context.install(|| read(File::new(&origin, &text), context))
    }

    /// Reads and checks the text of a model file. Errors name `origin` as its place.
    pub fn parse(origin: &str, text: &str) -> Result<Self> {
        read(File::new(origin, text), &Context::default())
    }
}

impl FromStr for Model {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse("model", text)
    }
}

fn read(file: File, context: &Context) -> Result<Model> {
    file.afford(MODEL_BYTES * file.text.len() as f64, context)?;
    let cuts = cuts::cuts(file.text);
    Joiner::new(file).read(&cuts, context).or_else(|error| {
        // The fault may be a cut's: through a string, or between the tables of one template.
        let fits = || file.afford(TREE_BYTES * file.text.len() as f64, context).is_ok();
        match cuts.len() > 1 && error.kind() == ErrorKind::Input && fits() {
            true => Joiner::new(file).read(&[Cut { span: 0..file.text.len(), in_nodes: false }], context),
            false => Err(error),
        }
    })
}

/// Joins pieces into a model, and makes the checks that span them.
struct Joiner<'a> {
    file: File<'a>,
    model: Model,
    names: IndexSet<String, FxBuildHasher>,
    /// What is left of each template's draft.
    drafts: Vec<template::Links>,
    labels: Vec<Span>,
    nodes: Vec<Nodes>,
}

impl<'a> Joiner<'a> {
    fn new(file: File<'a>) -> Self {
        let (model, names, drafts, labels, nodes) = Default::default();
        Self { file, model, names, drafts, labels, nodes }
    }

    fn read(mut self, cuts: &[Cut], context: &Context) -> Result<Model> {
        let file = self.file;
        // The first alone, so that a small file starts no thread; and then a few at a time, so that a fault ends it soon.
        self.add(Piece::read(file, &cuts[0], context)?)?;
        for wave in cuts[1..].chunks(128) {
            context.proceed()?;
            let pieces: Vec<_> = wave.par_iter().map(|cut| Piece::read(file, cut, context)).collect();
            pieces.into_iter().try_for_each(|piece| self.add(piece?))?;
        }
        self.model.network = self.network()?;
        for (template, links) in self.model.templates.iter_mut().zip(&self.drafts) {
            template.shared = named(file, &self.model.network, &links.shared)?;
        }
        self.check_heard()?;
        self.check_labels()?;
        self.model.find_fault().map_err(|fault| self.locate(fault, cuts, context))?;
        Ok(self.model)
    }

    fn add(&mut self, piece: Piece) -> Result<()> {
        let model = &mut self.model;
        model.bins = model.bins.take().or(piece.bins);
        let symbols: Vec<Symbol> = piece.symbols.names().map(|name| model.symbols.intern(name)).collect();
        for mut draft in piece.templates {
            draft.renumber(&symbols);
            let Draft { template, links } = draft;
            if !self.names.insert(template.name.clone()) {
                return Err(self.file.twice(&template.name, links.span));
            }
            model.templates.push(template);
            self.drafts.push(links);
        }
        for (name, label, span) in piece.labels {
            if model.labels.insert(name.clone(), label).is_some() {
                return Err(self.file.twice(&name, span));
            }
            self.labels.push(span);
        }
        self.nodes.push(piece.nodes);
        Ok(())
    }

    fn network(&self) -> Result<Network> {
        let (file, mut network) = (self.file, Network::default());
        network.reserve(self.nodes.iter().map(|nodes| nodes.settings.len()).sum());
        for nodes in &self.nodes {
            for ((name, span), (wanted, written), &(node, _)) in
                izip!(nodes.names.iter(), nodes.templates.iter(), &nodes.settings)
            {
                let template = self.names.get_index_of(wanted).map(TemplateId::new).ok_or_else(|| {
                    file.fault(format!("there is no template {wanted:?}"), written).suggest(wanted, &self.names)
                })?;
                if network.len() != network.add(name, Node { template, ..node })?.index() {
                    return Err(file.twice(name, span));
                }
            }
        }
        let find = |nodes: &Nodes| nodes.sources.iter().map(|(name, _)| network.find(name)).collect::<Option<Vec<_>>>();
        let found: Vec<_> = match &self.nodes[..] {
            [only] => vec![find(only)],
            all => all.par_iter().map(find).collect(),
        };
        let (mut edges, mut targets) = (Vec::new(), network.ids());
        for (nodes, found) in self.nodes.iter().zip(found) {
            let sources = found.map_or_else(|| named(file, &network, &nodes.sources), Ok)?;
            let targets =
                nodes.settings.iter().zip(&mut targets).flat_map(|(it, node)| std::iter::repeat_n(node, it.1 as usize));
            edges.extend(targets.zip(sources).map(|(target, source)| (source, target)));
        }
        network.connect(&edges);
        Ok(network)
    }

    /// A name that a row or an aggregate listens for must be one that something can say.
    fn check_heard(&self) -> Result<()> {
        let model @ Model { network, templates, symbols, .. } = &self.model;
        if templates.iter().any(|template| template.states.is_empty()) {
            return Ok(());
        }
        let mut said = vec![false; symbols.names().len()];
        templates.iter().flat_map(|it| &it.states).for_each(|state| said[state.output.index()] = true);
        let observable = model.bins.iter().flat_map(Bins::names).filter_map(|name| symbols.find(name));
        observable.for_each(|symbol| said[symbol.index()] = true);
        let mut listens = vec![false; templates.len()];
        for id in network.ids().filter(|&id| !network.sources(id).is_empty()) {
            listens[network.node(id).template.index()] |= !network.node(id).direct;
        }
        // A learned template may listen for an output that its data never showed.
        let heard = izip!(templates, &self.drafts, listens)
            .filter(|&(template, _, listens)| {
                template.initial_seen.is_none() && (listens || template.aggregates.is_empty())
            })
            .flat_map(|(_, links, _)| &links.heard);
        { heard }.find(|(symbol, _)| !said[symbol.index()]).map_or(Ok(()), |(symbol, span)| {
            let name = &symbols[*symbol];
            let outputs = symbols.names().zip(&said).filter(|&(_, &said)| said).map(|(name, _)| name);
            Err(self.file.fault(format!("no template has the output {name:?}"), span.clone()).suggest(name, outputs))
        })
    }

    fn check_labels(&self) -> Result<()> {
        let mut checks = self.model.label_checks().zip(&self.labels);
        checks.try_for_each(|(check, span)| check.map_err(|error| self.file.relocate(&error, span.clone())))
    }

    /// The error of `fault`, at the first row of its state, or else at its node.
    fn locate(&self, fault: Fault, cuts: &[Cut], context: &Context) -> Error {
        let id = self.model.network.node(fault.node).template;
        let row = fault.state.and_then(|state| {
            let (template, span) = (&self.model.templates[id], &self.drafts[id.index()].span);
            let cut = cuts.iter().find(|cut| cut.span.contains(&span.start))?;
            let (file, root) = self.file.tree(cut.span.clone(), context).ok()?;
            let mut templates = file.entries(root.get("templates")?.get_ref().as_table());
            let (_, _, value) = templates.find(|(name, ..)| *name == template.name)?;
            Some(file.in_whole(template::place_of_state(file, value, &template.states[state].name)?))
        });
        let node = || self.nodes.iter().flat_map(|nodes| nodes.names.iter()).nth(fault.node.index()).map(|it| it.1);
        self.file.locate(fault.error, row.or_else(node).unwrap_or_default())
    }
}

/// The nodes with these `names`.
fn named(file: File, network: &Network, names: &Mentions) -> Result<Vec<NodeId>> {
    names.iter().map(|(name, span)| network.named(name).map_err(|error| file.locate(error, span))).collect()
}
