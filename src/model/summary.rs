//! A model as a person wants to read it: what `show` prints, and what the report is built from.

use std::fmt;

use comfy_table::{CellAlignment, Table, presets};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::{Model, Next, Row, State, StateId, Template};

/// A learned row with fewer observations than this is thin.
const THIN: f64 = 20.0;
/// How many templates, rows of a template, and nodes the text lists. The JSON has all templates and rows.
const LISTED: (usize, usize, usize) = (8, 60, 12);

/// The result of [`show`].
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The number of nodes, the driver included.
    pub nodes: usize,
    /// The number of edges.
    pub edges: usize,
    /// The fewest and the most sources of an observed node.
    pub sources: [usize; 2],
    /// Whether a scheduler makes choices.
    pub mdp: bool,
    /// The hidden node.
    pub driver: Option<String>,
    /// The bins of numeric observations.
    pub bins: Option<String>,
    /// The templates, by name.
    pub templates: IndexMap<String, TemplateSummary>,
    /// The labels and their conditions.
    pub labels: IndexMap<String, String>,
    /// The first few nodes: name, template, and the first few sources.
    #[serde(skip)]
    first_nodes: Vec<[String; 3]>,
}

/// One template of a [`Summary`].
#[derive(Clone, Debug, Serialize)]
pub struct TemplateSummary {
    /// The number of its instances.
    pub nodes: usize,
    /// The number of its states; 0 while it is still to be learned.
    pub states: usize,
    /// The triples of state, input and target with positive probability, guessed rows aside.
    pub transitions: usize,
    /// Its outputs.
    pub outputs: Vec<String>,
    /// Its aggregates, as `--aggregate` spells them.
    pub aggregates: Vec<String>,
    /// The nodes that all its instances read.
    pub shared: Vec<String>,
    /// The distribution at step 0.
    pub initial: IndexMap<String, f64>,
    /// The observations behind its rows, if it was learned.
    pub seen: Option<f64>,
    /// Its rows.
    pub rows: Vec<RowSummary>,
}

/// One row of a [`TemplateSummary`].
#[derive(Clone, Debug, Serialize)]
pub struct RowSummary {
    /// The state.
    pub from: String,
    /// That state's output.
    pub output: String,
    /// The input; empty for every input that no other row names.
    pub on: Vec<String>,
    /// Each target, with its probability unless a scheduler chooses.
    pub to: IndexMap<String, Option<f64>>,
    /// The observations behind it.
    pub seen: Option<f64>,
    #[serde(skip)]
    alone: bool,
}

/// Summarises a model.
pub fn show(model: &Model) -> Summary {
    let network = &model.network;
    let mut instances = vec![0; model.templates.len()];
    network.ids().for_each(|node| instances[network.node(node).template.index()] += 1);
    let degrees = || network.observed().map(|node| network.sources(node).len());
    let describe = |node| {
        let sources = network.sources(node);
        let named = listing(sources.iter().map(|&source| network.name(source)), 6);
        [network.name(node).into(), model.template_of(node).name.clone(), named]
    };
    let templates = model.templates.iter().zip(instances);
    Summary {
        nodes: network.len(),
        edges: degrees().sum(),
        sources: [degrees().min(), degrees().max()].map(Option::unwrap_or_default),
        mdp: model.has_choices(),
        driver: network.driver().map(|driver| network.name(driver).into()),
        bins: model.bins.as_ref().map(ToString::to_string),
        templates: templates.map(|(it, nodes)| (it.name.clone(), TemplateSummary::new(model, it, nodes))).collect(),
        labels: model.labels.iter().map(|(name, label)| (name.clone(), label.source.text().into())).collect(),
        first_nodes: network.ids().take(LISTED.2).map(describe).collect(),
    }
}

/// The first `most` of `items`, and how many more there are.
pub(crate) fn listing(items: impl ExactSizeIterator<Item = impl fmt::Display>, most: usize) -> String {
    let more = items.len().saturating_sub(most);
    items.take(most).join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

/// `count` and `noun`, in the plural unless there is one.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A probability with three decimals, or as many as keep it apart from 0 and 1.
pub(crate) fn brief(p: f64) -> String {
    match p {
        0.0 | 1.0 => p.to_string(),
        ..0.001 => format!("{p:.1e}"),
        ..0.9995 => format!("{p:.3}").trim_end_matches('0').into(),
        _ => format!("{p:.*}", (1.0 - (1.0 - p).abs().log10()).min(16.0) as usize),
    }
}

impl TemplateSummary {
    /// Summarises `template`, of which `model` has `nodes` instances.
    pub fn new(model: &Model, template: &Template, nodes: usize) -> Self {
        let names = |symbols: &[_]| symbols.iter().map(|&symbol| model.symbols[symbol].to_owned()).collect_vec();
        let name = |state: StateId| template.states[state].name.clone();
        let row = |state: &State, row: &Row| RowSummary {
            from: state.name.clone(),
            output: model.symbols[state.output].into(),
            on: names(&row.on),
            to: row
                .next
                .targets()
                .map(|(to, p)| (name(to), matches!(row.next, Next::Random(_)).then_some(p)))
                .collect(),
            seen: row.seen,
            alone: state.rows.len() == 1,
        };
        let aggregates = template.aggregates.iter();
        Self {
            nodes,
            states: template.states.len(),
            transitions: template.rows().filter(|row| !row.is_guessed()).map(|row| row.next.targets().count()).sum(),
            outputs: names(&template.outputs()),
            aggregates: aggregates.map(|it| format!("{} {}: {}", it.kind, names(&it.of).join(","), it.bins)).collect(),
            shared: template.shared.iter().map(|&node| model.network.name(node).into()).collect(),
            initial: template.initial.iter().map(|&(state, p)| (name(state), p)).collect(),
            seen: template.rows().filter_map(|row| row.seen).reduce(|a, b| a + b),
            rows: template.states.iter().flat_map(|state| state.rows.iter().map(move |it| row(state, it))).collect(),
        }
    }

    /// Its size, in one line.
    pub fn headline(&self) -> String {
        let nodes = counted(self.nodes, "node");
        match self.states {
            0 => format!("{nodes}, still to be learned"),
            states => format!("{nodes}, {}, {}", counted(states, "state"), counted(self.transitions, "transition")),
        }
    }

    /// What there is to say besides its rows: each a heading and a line.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let initial = self.initial.iter().map(|(state, &p)| RowSummary::target(state, Some(p).filter(|&p| p < 1.0)));
        let count = |remark| self.rows.iter().filter(|row| row.remark() == remark).count();
        let data = self.seen.map(|seen| {
            format!(
                "{seen:.0} steps behind {}; {} thin, {} guessed",
                counted(self.rows.len(), "row"),
                count("thin"),
                count("guessed")
            )
        });
        let facts = [
            ("outputs", listing(self.outputs.iter(), 20)),
            ("aggregate", self.aggregates.join("; ")),
            ("also reads", self.shared.join(", ")),
            ("starts in", listing(initial, 20)),
            ("data", data.unwrap_or_default()),
        ];
        facts.into_iter().filter(|(_, line)| !line.is_empty()).collect()
    }
}

impl RowSummary {
    fn target(state: &str, p: Option<f64>) -> String {
        p.map_or(state.into(), |p| format!("{state} {}", brief(p)))
    }

    /// The input in words.
    pub fn input(&self) -> String {
        match (&self.on[..], self.alone) {
            ([], true) => "(any)".into(),
            ([], false) => "(other)".into(),
            (on, _) => on.join(", "),
        }
    }

    /// The targets in words.
    pub fn next(&self) -> String {
        let chosen = if self.to.values().all(Option::is_none) { "choose: " } else { "" };
        format!("{chosen}{}", listing(self.to.iter().map(|(state, &p)| Self::target(state, p)), 8))
    }

    /// `guessed` without data, `thin` with little, and else nothing.
    pub fn remark(&self) -> &'static str {
        match self.seen {
            Some(0.0) => "guessed",
            Some(..THIN) => "thin",
            _ => "",
        }
    }
}

fn write_table(f: &mut fmt::Formatter<'_>, mut table: Table, total: usize, noun: &str) -> fmt::Result {
    table.load_style(presets::NOTHING).lines().try_for_each(|line| writeln!(f, " {}", line.trim_end()))?;
    match total - table.row_count() {
        0 => Ok(()),
        more => writeln!(f, "  … and {}", counted(more, &format!("more {noun}"))),
    }
}

/// The headline, the facts, and the first rows.
impl fmt::Display for TemplateSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.headline())?;
        self.facts().iter().try_for_each(|(heading, line)| writeln!(f, "  {heading}: {line}"))?;
        if self.rows.is_empty() {
            return Ok(());
        }
        let mut table = Table::new();
        table.set_header(["state", "output", "input", "next"].into_iter().chain(self.seen.map(|_| "seen")));
        for rows in self.rows[..self.rows.len().min(LISTED.1)].chunk_by(|a, b| a.from == b.from) {
            for (position, row) in rows.iter().enumerate() {
                let [state, output] =
                    [&row.from, &row.output].map(|name| if position == 0 { name.clone() } else { String::new() });
                let data = row.seen.into_iter().flat_map(|seen| [format!("{seen:.0}"), row.remark().into()]);
                table.add_row([state, output, row.input(), row.next()].into_iter().chain(data));
            }
        }
        table.column_iter_mut().skip(4).take(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        write_table(f, table, self.rows.len(), "row")
    }
}

impl Summary {
    /// The kind and size of the network, in one line.
    pub fn headline(&self) -> String {
        let [nodes, edges, templates] =
            [(self.nodes, "node"), (self.edges, "edge"), (self.templates.len(), "template")]
                .map(|(n, it)| counted(n, it));
        format!("{} of {nodes}, {edges} and {templates}", if self.mdp { "An MDP" } else { "A network" })
    }

    /// What there is to say of the network as a whole: each a heading and a line.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let sources = (self.edges > 0).then(|| self.sources.iter().dedup().join(" to "));
        let labels = Some(listing(self.labels.keys(), 20)).filter(|line| !line.is_empty());
        let facts = [
            ("sources of a node", sources),
            ("hidden driver", self.driver.clone()),
            ("bins", self.bins.clone()),
            ("labels", labels),
        ];
        facts.into_iter().filter_map(|(heading, line)| Some((heading, line?))).collect()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.headline())?;
        self.facts().iter().try_for_each(|(heading, line)| writeln!(f, "  {heading}: {line}"))?;
        if self.nodes > 0 {
            let mut table = Table::new();
            table.set_header(["node", "template", "sources"]).add_rows(&self.first_nodes);
            write_table(f, table, self.nodes, "node")?;
        }
        for (position, (name, template)) in self.templates.iter().enumerate().take(5 * LISTED.0) {
            match position < LISTED.0 {
                true => write!(f, "\ntemplate {name}: {template}")?,
                false => write!(f, "\ntemplate {name}: {}", template.headline())?,
            }
        }
        if self.templates.len() > LISTED.0 {
            writeln!(f, "\n\n--json gives all {} templates in full", self.templates.len())?;
        }
        Ok(())
    }
}
