//! Reads the model file, and places every fault at its line.
//!
//! A TOML tree takes some forty times the memory of its text. So in a large file the templates are parsed one at a time.

mod template;
mod values;

use std::path::Path;
use std::str::FromStr;

use rustc_hash::FxHashMap;
use template::Heard;
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use values::{File, Names, Value};

use super::{Label, Model, Network, Node, NodeId, Resolver, TemplateId};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::files;
use crate::syntax::{Bins, Constants, Source, Span};

/// The version of the file format.
pub(super) const FORMAT: i64 = 1;

/// A file with more bytes is parsed in sections.
const LARGE: usize = 1 << 18;
/// The memory of a TOML tree, for each byte of its text.
const TREE_BYTES: f64 = 42.0;

/// The text under the header of each template that was taken out of a file.
type Sections<'a> = FxHashMap<&'a str, &'a str>;

impl Model {
    /// Reads and checks a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(&path.display().to_string(), &files::read_text(path)?)
    }

    /// Reads and checks the text of a model file. Errors name `origin` as its place.
    pub fn parse(origin: &str, text: &str) -> Result<Self> {
        let whole = || File { origin, text }.model(&Sections::default());
        if text.len() < LARGE {
            return whole();
        }
        // Only the whole text has the true place of a fault.
        let (rest, sections) = take_sections(text);
        File { origin, text: &rest }.model(&sections).or_else(|_| whole())
    }
}

/// `text` without what stands under each plain `[templates.NAME]` header, and those sections.
fn take_sections(text: &str) -> (String, Sections<'_>) {
    let (mut rest, mut sections) = (String::new(), Sections::default());
    for (at, table) in text.split("\n[").enumerate() {
        let (header, body) = table.split_once('\n').unwrap_or((table, ""));
        let name = header.trim_end().strip_prefix("templates.").and_then(|name| name.strip_suffix(']'));
        let plain =
            name.filter(|name| at > 0 && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it)));
        rest += if at > 0 { "\n[" } else { "" };
        rest += if plain.is_some() { header } else { table };
        sections.extend(plain.map(|name| (name, body.trim_end())));
    }
    (rest, sections)
}

impl FromStr for Model {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse("model", text)
    }
}

impl File<'_> {
    fn tree(self, text: &str) -> Result<DeTable<'_>> {
        let afforded = Context::default().afford(TREE_BYTES * text.len() as f64, "parsing the model file");
        afforded.map_err(|error| error.at(self.origin).help("give a large network as --nodes and --edges tables"))?;
        DeTable::parse(text).map(Spanned::into_inner).map_err(|fault| {
            self.fault(format!("this is not valid TOML: {}", fault.message()), fault.span().unwrap_or(0..0))
                .help("a model file is TOML: put text, and names with spaces or accents, in double quotes")
        })
    }

    /// The keys of `section`, with the sub-tables in `value`.
    fn joined<'i>(self, section: &'i str, value: &Value<'i>) -> Result<Value<'i>> {
        let mut table = self.tree(section)?;
        for (key, inner) in self.table(value)? {
            if table.insert(key.clone(), inner.clone()).is_some() {
                return Err(self.fault("duplicate key", key.span()));
            }
        }
        Ok(Spanned::new(value.span(), DeValue::Table(table)))
    }

    fn model(self, sections: &Sections) -> Result<Model> {
        let root = &self.tree(self.text)?;
        let version = root.get("format").ok_or_else(|| {
            self.fault("this is no model file: it has no `format`", 0..0).help("start the file with `format = 1`")
        })?;
        if self.amount(version)? != FORMAT as f64 {
            return Err(self
                .fault("unknown version of the model file", version.span())
                .help("this ioanet reads `format = 1`"));
        }
        let [_, bins, templates, labels, nodes] =
            self.fields(root, ["format", "bins", "templates", "labels", "nodes"])?;
        let (templates, labels, nodes) = (self.entries(templates)?, self.entries(labels)?, self.entries(nodes)?);
        let mut model = Model { bins: bins.map(|bins| self.bins(bins)).transpose()?, ..Model::default() };
        model.network = self.network(&nodes, &templates)?;
        let mut listens = vec![false; templates.len()];
        for id in model.network.ids().filter(|&id| !model.network.sources(id).is_empty()) {
            listens[model.network.node(id).template.index()] |= !model.network.node(id).direct;
        }
        let mut heard = Heard::default();
        for ((name, (_, value)), listens) in templates.iter().zip(listens) {
            let joined = sections.get(name.as_str()).map(|section| self.joined(section, value)).transpose()?;
            let value = joined.as_ref().unwrap_or(value);
            // A learned template may listen for an output that its data never showed.
            let learned = value.get_ref().get("initial_seen").is_some();
            let heard = (!learned && (listens || value.get_ref().get("aggregate").is_none())).then_some(&mut heard);
            model.templates.push(template::read(self, name, value, &model.network, &mut model.symbols, heard)?);
        }
        self.check_heard(&model, heard)?;
        for (name, (_, value)) in &labels {
            let source = Source::new(&format!("label {name:?}"), &self.name(value)?);
            let formula = source.condition().map_err(|error| self.relocate(&error, value))?;
            model.labels.insert(name.clone(), Label { source, formula });
        }
        let mut resolver = Resolver::new(&model);
        for (label, (_, value)) in model.labels.values().zip(labels.values()).filter(|_| !nodes.is_empty()) {
            let mut constants = Constants::new();
            label.formula.each_constant(&mut |name| _ = constants.insert(name.text.clone(), 0));
            resolver
                .condition(&label.formula, &label.source, &constants)
                .map_err(|error| self.relocate(&error, value))?;
        }
        model.find_fault().map_err(|fault| {
            let template = model.network.node(fault.node).template.index();
            let place = fault.state.and_then(|state| {
                let name = &model.templates[template].states[state].name;
                let rows = Self::list(templates[template].1.get_ref().get("transitions"));
                let from =
                    |row: &&Value| row.get_ref().get("from").and_then(|from| from.get_ref().as_str()) == Some(name);
                let declared =
                    || Some(templates[template].1.get_ref().get("states")?.get_ref().get(name.as_str())?.span());
                rows.iter().find(from).map(Spanned::span).or_else(declared)
            });
            self.locate(fault.error, place.unwrap_or_else(|| nodes[fault.node.index()].0.clone()))
        })?;
        Ok(model)
    }

    fn network(self, nodes: &Names<(Span, &Value)>, templates: &Names<(Span, &Value)>) -> Result<Network> {
        let mut network = Network::default();
        let mut inputs = Vec::with_capacity(nodes.len());
        for (name, (_, value)) in nodes {
            let [template, sources, direct, hidden] =
                self.fields(self.table(value)?, ["template", "inputs", "direct", "hidden"])?;
            let written = self.required(template, "template", value)?;
            let wanted = self.name(written)?;
            let template = templates.get_index_of(&*wanted).map(TemplateId::new).ok_or_else(|| {
                self.fault(format!("there is no template {wanted:?}"), written.span())
                    .suggest(&wanted, templates.keys())
            })?;
            network.add(name, Node { template, direct: self.flag(direct)?, hidden: self.flag(hidden)? })?;
            inputs.push(Self::list(sources));
        }
        let mut edges = Vec::new();
        for (target, sources) in network.ids().zip(inputs) {
            for source in sources {
                edges.push((self.node(source, &network)?, target));
            }
        }
        network.connect(&edges);
        Ok(network)
    }

    pub(super) fn node(self, value: &Value, network: &Network) -> Result<NodeId> {
        network.named(&self.name(value)?).map_err(|error| self.locate(error, value.span()))
    }

    /// A name that a row or an aggregate listens for must be one that something can say.
    fn check_heard(self, model: &Model, heard: Heard) -> Result<()> {
        if model.templates.iter().any(|template| template.states.is_empty()) {
            return Ok(());
        }
        let mut said = vec![false; model.symbols.names().len()];
        model.templates.iter().flat_map(|it| &it.states).for_each(|state| said[state.output.index()] = true);
        let observable = model.bins.iter().flat_map(Bins::names).filter_map(|name| model.symbols.find(name));
        observable.for_each(|symbol| said[symbol.index()] = true);
        heard.into_iter().find(|(symbol, _)| !said[symbol.index()]).map_or(Ok(()), |(symbol, span)| {
            let name = &model.symbols[symbol];
            let outputs = model.symbols.names().zip(said).filter(|&(_, said)| said).map(|(name, _)| name);
            Err(self.fault(format!("no template has the output {name:?}"), span).suggest(name, outputs))
        })
    }
}
