//! Reads one template, and checks all that concerns it alone.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Mentions;
use super::values::{File, Value};
use crate::error::{Error, Result};
use crate::limits;
use crate::model::summary::counted;
use crate::model::{Aggregate, Next, Row, State, StateId, Symbol, Symbols, Template};
use crate::syntax::{Span, normalised};

/// How far the probabilities of a row may miss 1.
const TOLERANCE: f64 = 1e-6;

/// A template, with the symbols of its piece, and without its shared nodes.
pub struct Draft {
    pub template: Template,
    pub links: Links,
}

/// What ties a template to the rest of the file. The spans are in the whole of that.
#[derive(Default)]
pub struct Links {
    /// Where its name stands.
    pub span: Span,
    pub shared: Mentions,
    /// The outputs that it listens for, and where each first stands.
    pub heard: Vec<(Symbol, Span)>,
}

impl Draft {
    /// Replaces each symbol by the one at its position in `symbols`.
    pub fn renumber(&mut self, symbols: &[Symbol]) {
        if symbols.iter().enumerate().all(|(at, symbol)| symbol.index() == at) {
            return;
        }
        let Template { aggregates, states, .. } = &mut self.template;
        let counted = aggregates.iter_mut().flat_map(|it| it.of.iter_mut().chain(&mut it.names));
        let said =
            states.iter_mut().flat_map(|it| it.rows.iter_mut().flat_map(|row| &mut row.on).chain([&mut it.output]));
        let heard = self.links.heard.iter_mut().map(|heard| &mut heard.0);
        counted.chain(said).chain(heard).for_each(|symbol| *symbol = symbols[symbol.index()]);
    }
}

/// The template in `value`, whose `name` stands at `span`.
pub fn read(file: File, name: &str, span: Span, value: &Value, symbols: &mut Symbols) -> Result<Draft> {
    let template = Template { name: name.into(), ..Template::default() };
    let links = Links { span: file.in_whole(span), ..Links::default() };
    let mut reader =
        Reader { file, symbols, heard: FxHashSet::default(), states: FxHashMap::default(), template, links };
    reader.read(value)?;
    Ok(Draft { template: reader.template, links: reader.links })
}

/// Where the first row of a state stands in the template `value`, or else the state itself.
pub fn place_of_state(file: File, value: &Value, state: &str) -> Option<Span> {
    let is_from =
        |row: &&Value| row.get_ref().get("from").is_some_and(|from| file.name(from).is_ok_and(|name| name == state));
    let declared =
        || Some(file.entries(value.get_ref().get("states")?.get_ref().as_table()).find(|it| it.0 == state)?.2);
    File::list(value.get_ref().get("transitions")).iter().find(is_from).or_else(declared).map(Value::span)
}

struct Reader<'a> {
    file: File<'a>,
    symbols: &'a mut Symbols,
    heard: FxHashSet<Symbol>,
    states: FxHashMap<Cow<'a, str>, StateId>,
    template: Template,
    links: Links,
}

impl<'a> Reader<'a> {
    fn read(&mut self, value: &'a Value) -> Result<()> {
        let file = self.file;
        let keys = ["aggregate", "shared", "initial", "initial_seen", "states", "transitions"];
        let [aggregates, shared, initial, initial_seen, states, rows] = file.fields(file.table(value)?, keys)?;
        for aggregate in File::list(aggregates) {
            self.aggregate(aggregate)?;
        }
        for node in File::list(shared) {
            self.links.shared.push(&file.name(node)?, file.in_whole(node.span()));
        }
        for (name, span, output) in file.entries(states.map(|states| file.table(states)).transpose()?) {
            if self.states.len() == limits::STATES {
                let message = format!("the template has more than the limit of {} states", limits::STATES);
                return Err(file.locate(Error::limit(message).help("split it into several nodes"), span));
            }
            if self.states.insert(name.clone(), StateId::new(self.states.len())).is_some() {
                return Err(file.twice(&name, span));
            }
            let output = self.symbols.intern(&file.name(output)?);
            self.template.states.push(State { name: name.into(), output, rows: Vec::new() });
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
        self.template.states.shrink_to_fit();
        self.template.states.iter_mut().for_each(|state| state.rows.shrink_to_fit());
        Ok(())
    }

    fn listen(&mut self, value: &Value) -> Result<Symbol> {
        let symbol = self.symbols.intern(&self.file.name(value)?);
        if self.heard.insert(symbol) {
            self.links.heard.push((symbol, self.file.in_whole(value.span())));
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
        let (aggregates, shared) = (self.template.aggregates.len(), self.links.shared.iter().len());
        let parts = File::list(on);
        if let Some(on) = on
            && !parts.is_empty()
            && (parts.len() < aggregates + shared || (aggregates > 0 && parts.len() > aggregates + shared))
        {
            let message = format!("this input has {}", counted(parts.len(), "part"));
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
