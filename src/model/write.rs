//! Writes the model file. Probabilities get every digit, so that a reload loses nothing.

use std::fmt::{self, Display};
use std::path::Path;

use itertools::Itertools;
use toml_writer::{ToTomlKey, ToTomlValue};

use super::read::FORMAT;
use super::{Aggregate, Model, Next, NodeId, StateId, Symbol, Template};
use crate::error::Result;
use crate::files;

impl Model {
    /// Writes the model file, atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        files::replace(path.as_ref(), |out| Ok(write!(out, "{self}")?))
    }

    /// An input as a row's `on` spells it.
    pub fn spell_input(&self, input: &[Symbol]) -> String {
        match input {
            [only] => self.symbols[*only].to_toml_value(),
            _ => list(input.iter().map(|&symbol| &self.symbols[symbol])),
        }
    }

    fn spell_nodes(&self, nodes: &[NodeId]) -> String {
        list(nodes.iter().map(|&node| self.network.name(node)))
    }

    fn spell_aggregate(&self, aggregate: &Aggregate) -> String {
        let of = list(aggregate.of.iter().map(|&output| &self.symbols[output]));
        format!("{{ kind = \"{}\", of = {of}, bins = {} }}", aggregate.kind, aggregate.bins.to_string().to_toml_value())
    }

    fn write_template(&self, f: &mut fmt::Formatter<'_>, template: &Template) -> fmt::Result {
        let key = template.name.to_toml_key();
        writeln!(f, "\n[templates.{key}]")?;
        match &template.aggregates[..] {
            [] => {}
            [only] => writeln!(f, "aggregate = {}", self.spell_aggregate(only))?,
            all => writeln!(f, "aggregate = [{}]", all.iter().map(|it| self.spell_aggregate(it)).format(", "))?,
        }
        if !template.shared.is_empty() {
            writeln!(f, "shared = {}", self.spell_nodes(&template.shared))?;
        }
        if template.states.is_empty() {
            return Ok(());
        }
        let name = |state: StateId| template.states[state].name.as_str();
        let distribution = |targets: &[(StateId, f64)]| {
            format!(
                "{{ {} }}",
                targets.iter().map(|&(to, p)| format!("{} = {p:?}", name(to).to_toml_key())).format(", ")
            )
        };
        match template.initial[..] {
            [(only, _)] => writeln!(f, "initial = {}", name(only).to_toml_value())?,
            _ => writeln!(f, "initial = {}", distribution(&template.initial))?,
        }
        if let Some(seen) = template.initial_seen {
            writeln!(f, "initial_seen = {}", count(seen))?;
        }
        let states = template.states.iter();
        let states =
            states.map(|it| format!("{} = {}", it.name.to_toml_key(), self.symbols[it.output].to_toml_value()));
        let inline = template.states.len() <= 6;
        if inline {
            writeln!(f, "states = {{ {} }}", states.clone().format(", "))?;
        }
        writeln!(f, "transitions = [")?;
        for (state, row) in template.states.iter().flat_map(|state| state.rows.iter().map(move |row| (state, row))) {
            write!(f, "  {{ from = {}", state.name.to_toml_value())?;
            if !row.on.is_empty() {
                write!(f, ", on = {}", self.spell_input(&row.on))?;
            }
            match &row.next {
                Next::Random(targets) => write!(f, ", to = {}", distribution(targets))?,
                Next::Choice(options) => write!(f, ", choose = {}", list(options.iter().map(|&to| name(to))))?,
            }
            if let Some(seen) = row.seen {
                write!(f, ", seen = {}", count(seen))?;
            }
            writeln!(f, " }},")?;
        }
        writeln!(f, "]")?;
        if inline { Ok(()) } else { writeln!(f, "\n[templates.{key}.states]\n{}", states.format("\n")) }
    }
}

fn list<'a>(names: impl Iterator<Item = &'a str>) -> String {
    format!("[{}]", names.map(ToTomlValue::to_toml_value).format(", "))
}

/// A number of observations, without a fraction where it is whole.
fn count(seen: f64) -> String {
    if seen.fract() == 0.0 && seen < 1e15 { format!("{seen}") } else { format!("{seen:?}") }
}

/// The text of the model file.
impl Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "format = {FORMAT}")?;
        if let Some(bins) = &self.bins {
            writeln!(f, "bins = {}", bins.to_string().to_toml_value())?;
        }
        self.templates.iter().try_for_each(|template| self.write_template(f, template))?;
        if !self.labels.is_empty() {
            writeln!(f, "\n[labels]")?;
        }
        for ((name, label), check) in self.labels.iter().zip(self.label_checks()) {
            let entry = format!("{} = {}", name.to_toml_key(), label.source.text().to_toml_value());
            // With a label that does not fit the network, the file would not load.
            let mark = if check.is_ok() { "" } else { "# " };
            entry.split('\n').try_for_each(|line| writeln!(f, "{mark}{line}"))?;
        }
        writeln!(f, "\n[nodes]")?;
        for id in self.network.ids() {
            let (node, sources) = (self.network.node(id), self.network.sources(id));
            let (name, template) = (self.network.name(id).to_toml_key(), self.template_of(id).name.to_toml_value());
            write!(f, "{name} = {{ template = {template}")?;
            if !sources.is_empty() {
                write!(f, ", inputs = {}", self.spell_nodes(sources))?;
            }
            for (key, _) in [("direct", node.direct), ("hidden", node.hidden)].into_iter().filter(|&(_, set)| set) {
                write!(f, ", {key} = true")?;
            }
            writeln!(f, " }}")?;
        }
        Ok(())
    }
}
