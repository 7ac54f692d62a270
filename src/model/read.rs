//! Reads the model file, and places every fault at its line.

use std::ops::Range;
use std::path::Path;
use std::str::FromStr;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{
    Aggregate, Label, Model, Network, Next, Node, NodeId, Resolver, Row, State, StateId, Symbol, Symbols, Template,
    TemplateId,
};
use crate::error::{Error, ErrorKind, Result};
use crate::syntax::{Bins, Constants, Source, normalised};
use crate::{files, limits};

/// The version of the file format.
pub(super) const FORMAT: i64 = 1;

/// How far the probabilities of a row may miss 1.
const TOLERANCE: f64 = 1e-6;

type Value<'a> = Spanned<DeValue<'a>>;
type Span = Range<usize>;
type Heard = IndexMap<Symbol, Span, FxBuildHasher>;
type Names<T> = IndexMap<String, T, FxBuildHasher>;

impl Model {
    /// Reads and checks a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(&path.display().to_string(), &files::read_text(path)?)
    }

    /// Reads and checks the text of a model file. Errors name `origin` as its place.
    pub fn parse(origin: &str, text: &str) -> Result<Self> {
        let file = File { origin, text };
        let root = DeTable::parse(text).map_err(|fault| {
            file.fault(format!("this is not valid TOML: {}", fault.message()), fault.span().unwrap_or(0..0))
                .help("a model file is TOML: put text, and names with spaces or accents, in double quotes")
        })?;
        file.model(root.get_ref())
    }
}

impl FromStr for Model {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse("model", text)
    }
}

/// The text being read, with typed access to its values.
#[derive(Clone, Copy)]
struct File<'a> {
    origin: &'a str,
    text: &'a str,
}

impl File<'_> {
    fn fault(self, message: impl Into<String>, span: Span) -> Error {
        self.locate(Error::input(message), span)
    }

    fn locate(self, error: Error, span: Span) -> Error {
        error.in_text(self.origin, self.text, span)
    }

    /// Moves an error that was found inside a string to where that string stands in the file.
    fn relocate(self, error: &Error, value: &Value) -> Error {
        let moved = if error.kind() == ErrorKind::Limit {
            Error::limit(error.message())
        } else {
            Error::input(error.message())
        };
        self.locate(error.remedy().into_iter().fold(moved, Error::help), value.span())
    }

    fn mistyped(self, value: &Value, wanted: &str) -> Error {
        self.fault(format!("expected {wanted}, found a value of type {}", value.get_ref().type_str()), value.span())
    }

    fn table<'v, 'i>(self, value: &'v Value<'i>) -> Result<&'v DeTable<'i>> {
        value.get_ref().as_table().ok_or_else(|| self.mistyped(value, "a table").help("write { key = value, … }"))
    }

    /// The values of these keys, which are all that the table may have.
    fn fields<'v, 'i, const N: usize>(
        self,
        table: &'v DeTable<'i>,
        keys: [&str; N],
    ) -> Result<[Option<&'v Value<'i>>; N]> {
        let mut found = [None; N];
        for (key, value) in table {
            let name: &str = key.get_ref();
            let at = keys.iter().position(|known| *known == name);
            found[at.ok_or_else(|| self.fault(format!("unknown key {name:?}"), key.span()).suggest(name, keys))?] =
                Some(value);
        }
        Ok(found)
    }

    fn required<'v, 'i>(self, field: Option<&'v Value<'i>>, key: &str, owner: &Value) -> Result<&'v Value<'i>> {
        field.ok_or_else(|| {
            self.fault(format!("the key `{key}` is missing"), owner.span()).help(format!("add `{key} = …`"))
        })
    }

    fn name<'v>(self, value: &'v Value) -> Result<std::borrow::Cow<'v, str>> {
        let text =
            value.get_ref().as_str().ok_or_else(|| self.mistyped(value, "text").help("put it in double quotes"))?;
        Ok(normalised(text))
    }

    /// A list's items, or a lone value as a list of one.
    fn list<'v, 'i>(value: Option<&'v Value<'i>>) -> &'v [Value<'i>] {
        value.map_or(&[], |value| value.get_ref().as_array().map_or(std::slice::from_ref(value), |items| items))
    }

    fn flag(self, value: Option<&Value>) -> Result<bool> {
        value.map_or(Ok(false), |value| {
            value
                .get_ref()
                .as_bool()
                .ok_or_else(|| self.mistyped(value, "true or false").help("write it without quotes"))
        })
    }

    /// A finite number from 0 up.
    fn amount(self, value: &Value) -> Result<f64> {
        let number = match value.get_ref() {
            DeValue::Float(float) => float.as_str().parse().ok(),
            DeValue::Integer(whole) => i64::from_str_radix(whole.as_str(), whole.radix()).ok().map(|n| n as f64),
            _ => return Err(self.mistyped(value, "a number").help("write it without quotes, such as 0.25")),
        };
        number.filter(|number: &f64| number.is_finite() && *number >= 0.0).ok_or_else(|| {
            self.fault("this number is out of range", value.span()).help("it must be finite, and 0 or more")
        })
    }

    fn bins(self, value: &Value) -> Result<Bins> {
        self.name(value)?.parse().map_err(|error| self.relocate(&error, value))
    }

    /// The entries of a table whose keys are names.
    fn entries<'v, 'i>(self, table: Option<&'v Value<'i>>) -> Result<Names<(Span, &'v Value<'i>)>> {
        let table = table.map(|table| self.table(table)).transpose()?;
        let mut entries = Names::with_capacity_and_hasher(table.map_or(0, DeTable::len), FxBuildHasher);
        for (key, value) in table.into_iter().flatten() {
            if entries.insert(normalised(key.get_ref()).into(), (key.span(), value)).is_some() {
                let message = format!("{:?} stands twice, with its accents encoded in two ways", key.get_ref());
                return Err(self.fault(message, key.span()).help("remove or rename one"));
            }
        }
        Ok(entries)
    }

    fn model(self, root: &DeTable) -> Result<Model> {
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
            // A learned template may listen for an output that its data never showed.
            let learned = value.get_ref().get("initial_seen").is_some();
            let mut reader = TemplateReader {
                file: self,
                symbols: &mut model.symbols,
                heard: (!learned && (listens || value.get_ref().get("aggregate").is_none())).then_some(&mut heard),
                states: FxHashMap::default(),
                template: Template { name: name.clone(), ..Template::default() },
            };
            reader.read(value, &model.network)?;
            model.templates.push(reader.template);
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

    fn node(self, value: &Value, network: &Network) -> Result<NodeId> {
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

struct TemplateReader<'a> {
    file: File<'a>,
    symbols: &'a mut Symbols,
    /// Outputs that a template listens for, checked once all templates are read.
    heard: Option<&'a mut Heard>,
    states: FxHashMap<String, StateId>,
    template: Template,
}

impl TemplateReader<'_> {
    fn read(&mut self, value: &Value, network: &Network) -> Result<()> {
        let file = self.file;
        let keys = ["aggregate", "shared", "initial", "initial_seen", "states", "transitions"];
        let [aggregates, shared, initial, initial_seen, states, rows] = file.fields(file.table(value)?, keys)?;
        for aggregate in File::list(aggregates) {
            self.aggregate(aggregate)?;
        }
        self.template.shared = File::list(shared).iter().map(|node| file.node(node, network)).collect::<Result<_>>()?;
        for (name, (span, output)) in file.entries(states)? {
            if self.states.len() == limits::STATES {
                let message = format!("the template has more than the limit of {} states", limits::STATES);
                return Err(file.locate(Error::limit(message).help("split it into several nodes"), span));
            }
            self.states.insert(name.clone(), StateId::new(self.states.len()));
            self.template.states.push(State {
                name,
                output: self.symbols.intern(&file.name(output)?),
                rows: Vec::new(),
            });
        }
        if self.states.is_empty() && initial.is_none() && File::list(rows).is_empty() {
            return Ok(());
        }
        file.required(states, "states", value)?;
        let initial = file.required(initial, "initial", value)?;
        self.template.initial = self.distribution(initial)?;
        self.template.initial_seen = initial_seen.map(|seen| file.amount(seen)).transpose()?;
        let mut taken = FxHashSet::default();
        for value in File::list(rows) {
            let (from, row) = self.row(value)?;
            if !taken.insert((from, row.on.clone())) {
                let message =
                    format!("the state {:?} has a row for this input already", self.template.states[from].name);
                return Err(file.fault(message, value.span()).help("remove one of the two, or change its `on`"));
            }
            self.template.states[from].rows.push(row);
        }
        Ok(())
    }

    fn listen(&mut self, value: &Value) -> Result<Symbol> {
        let symbol = self.symbols.intern(&self.file.name(value)?);
        if let Some(heard) = &mut self.heard {
            heard.entry(symbol).or_insert(value.span());
        }
        Ok(symbol)
    }

    fn aggregate(&mut self, value: &Value) -> Result<()> {
        let file = self.file;
        let [kind, of, bins] = file.fields(file.table(value)?, ["kind", "of", "bins"])?;
        let written = file.required(kind, "kind", value)?;
        let kind = file.name(written)?.parse().map_err(|error| file.locate(error, written.span()))?;
        let written = file.required(of, "of", value)?;
        let mut of = Vec::new();
        for output in File::list(Some(written)) {
            let output = self.listen(output)?;
            if !of.contains(&output) {
                of.push(output);
            }
        }
        if of.is_empty() {
            return Err(file.fault("the aggregate counts no output", written.span()).help("list at least one in `of`"));
        }
        let bins = file.bins(file.required(bins, "bins", value)?)?;
        self.template.aggregates.push(Aggregate::new(kind, of, bins, self.symbols));
        Ok(())
    }

    fn row(&mut self, value: &Value) -> Result<(StateId, Row)> {
        let file = self.file;
        let [from, on, to, choose, seen] = file.fields(file.table(value)?, ["from", "on", "to", "choose", "seen"])?;
        let from = file.required(from, "from", value)?;
        let from = self.state(&file.name(from)?, from.span())?;
        let (aggregates, shared) = (self.template.aggregates.len(), self.template.shared.len());
        let parts = File::list(on);
        if let Some(on) = on
            && !parts.is_empty()
            && (parts.len() < aggregates + shared || (aggregates > 0 && parts.len() > aggregates + shared))
        {
            let message = format!("this input has {} parts", parts.len());
            let remedy =
                format!("the template has {aggregates} aggregates and {shared} shared nodes: name a value for each");
            return Err(file.fault(message, on.span()).help(remedy));
        }
        let mut on = Vec::with_capacity(parts.len());
        for (position, part) in parts.iter().enumerate() {
            on.push(match self.template.aggregates.get(position) {
                None => self.listen(part)?,
                Some(aggregate) => {
                    let (name, bins) = (file.name(part)?, aggregate.bins.names());
                    let bin = bins.iter().position(|bin| *bin == name).ok_or_else(|| {
                        file.fault(format!("the aggregate has no bin {name:?}"), part.span()).suggest(&name, bins)
                    })?;
                    aggregate.names[bin]
                }
            });
        }
        let next = match (to, choose) {
            (Some(to), None) => Next::Random(self.distribution(to)?),
            (None, Some(choose)) => Next::Choice(self.choice(choose)?),
            _ => {
                return Err(file
                    .fault("a row has either `to` or `choose`", value.span())
                    .help("give exactly one of them"));
            }
        };
        Ok((from, Row { on, next, seen: seen.map(|seen| file.amount(seen)).transpose()? }))
    }

    fn state(&self, name: &str, span: Span) -> Result<StateId> {
        self.states.get(name).copied().ok_or_else(|| {
            let message = format!("the template {:?} has no state {name:?}", self.template.name);
            self.file.fault(message, span).suggest(name, self.template.states.iter().map(|state| &state.name))
        })
    }

    fn choice(&self, value: &Value) -> Result<Vec<StateId>> {
        let options = File::list(Some(value)).iter().map(|name| self.state(&self.file.name(name)?, name.span()));
        let options = options.collect::<Result<Vec<_>>>()?;
        if options.is_empty() {
            return Err(self.file.fault("there is nothing to choose", value.span()).help("list at least one state"));
        }
        self.check_distinct(options.iter().copied(), value)?;
        Ok(options)
    }

    fn distribution(&self, value: &Value) -> Result<Vec<(StateId, f64)>> {
        if value.get_ref().is_str() {
            return Ok(vec![(self.state(&self.file.name(value)?, value.span())?, 1.0)]);
        }
        let table = self.file.table(value)?;
        let mut targets = Vec::with_capacity(table.len());
        for (name, p) in table {
            targets.push((self.state(&normalised(name.get_ref()), name.span())?, self.file.amount(p)?));
        }
        targets.retain(|&(_, p)| p > 0.0);
        let sum: f64 = targets.iter().map(|&(_, p)| p).sum();
        let rounding = f64::EPSILON * targets.len() as f64;
        if (sum - 1.0).abs() > TOLERANCE + rounding {
            let message = format!("these probabilities sum to {}", (sum * 1e9).round() / 1e9 + 0.0);
            return Err(self.file.fault(message, value.span()).help("they must sum to 1, within 0.000001"));
        }
        // A row that is right but for rounding stays as written, so that saving and loading changes no bit.
        if (sum - 1.0).abs() > rounding || targets.len() == 1 {
            targets.iter_mut().for_each(|(_, p)| *p /= sum);
        }
        self.check_distinct(targets.iter().map(|&(state, _)| state), value)?;
        Ok(targets)
    }

    fn check_distinct(&self, targets: impl Iterator<Item = StateId>, value: &Value) -> Result<()> {
        let states = &self.template.states;
        let mut targets: smallvec::SmallVec<_, 8> = targets.map(|state| (states[state].output, state)).collect();
        targets.sort_unstable();
        targets.array_windows().find(|[a, b]| a.0 == b.0).map_or(Ok(()), |[a, b]| {
            let (first, second, output) = (&states[a.1].name, &states[b.1].name, &self.symbols[a.0]);
            Err(self
                .file
                .fault(format!("the targets {first:?} and {second:?} both have the output {output:?}"), value.span())
                .help("the output must tell which state comes next: merge the two, or give them different outputs"))
        })
    }
}
