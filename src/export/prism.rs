//! A network in the PRISM language: one module for each node, all of which move on the action `step`.
//!
//! Invariant: in every reachable state each module has an enabled command, or the whole network would freeze there.
//! The file grows with the rows of the templates, not with the inputs that they can get.

use std::collections::HashMap;
use std::io::{self, Write};

use itertools::Itertools;

use super::names::{Identifiers, Labels, STARTED};
use crate::context::Context;
use crate::files::WriteError;
use crate::model::{
    Aggregate, AggregateKind, Condition, Local, Model, Next, NodeId, Part, Row, Start, Symbol, Template,
};

/// With `shifted`, an extra first step draws the initial states.
pub fn write(
    out: &mut dyn Write,
    model: &Model,
    start: &Start,
    labels: &Labels,
    shifted: bool,
    context: &Context,
) -> Result<(), WriteError> {
    let mut identifiers = Identifiers::default();
    let words = model.network.ids().map(|node| identifiers.make(model.network.name(node))).collect();
    let by_output = |template: &Template| template.states.iter().map(|state| state.output).zip(0..).into_group_map();
    let program = Program { model, words, showing: model.templates.iter().map(by_output).collect(), shifted };
    writeln!(out, "// Written by ioanet.\n{}", if model.has_choices() { "mdp" } else { "dtmc" })?;
    if shifted {
        writeln!(out, "\n// The first step draws the initial states: step k of the model is step k+1 here.")?;
        writeln!(out, "module first_step\n  {STARTED} : bool init false;")?;
        writeln!(out, "  [start] !{STARTED} -> ({STARTED}'=true);\n  [step] {STARTED} -> true;\nendmodule")?;
    }
    for node in model.network.ids() {
        context.progress("exporting", node.0.into(), model.network.len() as u64)?;
        program.module(out, node, &start.of(model, node))?;
    }
    let running = if shifted { STARTED } else { "true" };
    writeln!(out, "\nrewards \"steps\"\n  {running} : 1;\nendrewards\n\nlabel \"{STARTED}\" = {running};")?;
    let guard = if shifted { format!("{STARTED} & ") } else { String::new() };
    for (condition, labels) in &labels.all {
        for label in labels {
            writeln!(out, "label \"{}\" = {guard}{}; // {}", label.name, program.condition(condition), label.meaning)?;
        }
    }
    Ok(())
}

struct Program<'a> {
    model: &'a Model,
    /// For each node, the word that its identifiers end in.
    words: Vec<String>,
    /// For each template and output, the states that show it.
    showing: Vec<HashMap<Symbol, Vec<usize>>>,
    shifted: bool,
}

impl Program<'_> {
    /// That `node` shows one of `outputs`.
    fn shows(&self, node: NodeId, outputs: &[Symbol]) -> String {
        let (states, word) = (&self.showing[self.model.network.node(node).template.index()], &self.words[node.index()]);
        let showing = outputs.iter().filter_map(|output| states.get(output)).kmerge().dedup();
        joined(showing.map(|state| format!("x_{word}={state}")), " | ").unwrap_or_else(|| "false".into())
    }

    fn condition(&self, condition: &Condition) -> String {
        match condition {
            Condition::Constant(value) => value.to_string(),
            Condition::Is(node, output) => self.shows(*node, &[*output]),
            Condition::Not(inner) => format!("!({})", self.condition(inner)),
            Condition::Count { terms, least, most } => {
                let (all, terms) = (terms.len() as u32, terms.iter().map(|term| format!("({})", self.condition(term))));
                match (*least, *most) {
                    (least, _) if least == all => joined(terms, " & ").unwrap_or_default(),
                    (1, most) if most == all => joined(terms, " | ").unwrap_or_default(),
                    (least, most) => format!("({})", within(&count(terms), least, most, all)),
                }
            }
        }
    }

    /// That the aggregate at `position` of `node` is in `bin`, unless it cannot be.
    fn in_bin(&self, node: NodeId, position: usize, aggregate: &Aggregate, bin: Symbol) -> Option<String> {
        let (sources, word) = (self.model.network.sources(node).len(), &self.words[node.index()]);
        let (amount, cap) = match aggregate.kind {
            AggregateKind::Total => (format!("t{position}_{word}"), aggregate.bins.saturation()),
            AggregateKind::Count | AggregateKind::Fraction => (format!("c{position}_{word}"), sources as u32),
        };
        // The guard compares whole numbers, so that no tool's rounding can move a fraction across an edge.
        let bin = aggregate.names.iter().position(|&name| name == bin)?;
        let first_in = |bin: usize| {
            let (mut low, mut high) = (0, u64::from(cap) + 1);
            while low < high {
                let middle = low.midpoint(high);
                if aggregate.bin(middle as u32, sources) < bin { low = middle + 1 } else { high = middle }
            }
            low
        };
        let (least, end) = (first_in(bin), first_in(bin + 1));
        (least < end).then(|| within(&amount, least as u32, (end - 1) as u32, cap))
    }

    /// That `node` gets the input of `row`, unless it cannot.
    fn guard(&self, node: NodeId, parts: &[Part], row: &Row) -> Option<String> {
        let tests = parts.iter().zip(&row.on).enumerate().map(|(position, (part, &symbol))| match *part {
            Part::Output(source) => Some(self.shows(source, &[symbol])).filter(|test| test != "false"),
            Part::Bin(aggregate) => self.in_bin(node, position, aggregate, symbol),
        });
        tests.collect::<Option<Vec<_>>>().filter(|_| parts.len() == row.on.len()).map(|tests| tests.join(" & "))
    }

    fn module(&self, out: &mut dyn Write, node: NodeId, start: &[(Local, f64)]) -> io::Result<()> {
        let (model, word) = (self.model, &self.words[node.index()]);
        let (template, aggregates) = (model.template_of(node), model.aggregates_of(node));
        writeln!(out, "\n// {:?}, of the template {:?}", model.network.name(node), template.name)?;
        for (position, aggregate) in aggregates.iter().enumerate() {
            let counted = model.network.sources(node).iter().map(|&source| self.shows(source, &aggregate.of));
            writeln!(out, "formula c{position}_{word} = {};", count(counted))?;
        }
        let totals = aggregates.iter().enumerate().filter(|(_, it)| it.kind == AggregateKind::Total);
        let totals = totals.map(|(position, it)| (position, it.bins.saturation())).collect_vec();
        let first = &start[0].0;
        writeln!(out, "module node_{word}")?;
        writeln!(out, "  x_{word} : [0..{}] init {};", template.states.len().max(2) - 1, first.state.0)?;
        for &(at, cap) in &totals {
            writeln!(out, "  t{at}_{word} : [0..{}] init {};", cap.max(1), first.total(at).min(cap))?;
        }
        if self.shifted && start.len() > 1 {
            let updates = start.iter().map(|(local, p)| {
                let set = totals.iter().map(|&(at, cap)| format!("&(t{at}_{word}'={})", local.total(at).min(cap)));
                (*p, format!("(x_{word}'={}){}", local.state.0, set.format("")))
            });
            writeln!(out, "  [start] true -> {};", distribution(updates.collect()))?;
        }
        let counting =
            totals.iter().map(|(at, cap)| format!("&(t{at}_{word}'=min({cap}, t{at}_{word}+c{at}_{word}))")).join("");
        self.commands(out, node, &counting)?;
        writeln!(out, "endmodule")
    }

    /// The commands of `node`. Each update ends in `counting`, which keeps its totals.
    fn commands(&self, out: &mut dyn Write, node: NodeId, counting: &str) -> io::Result<()> {
        let (model, word) = (self.model, &self.words[node.index()]);
        let parts = model.parts(node).collect_vec();
        for (index, state) in model.template_of(node).states.iter().enumerate() {
            writeln!(out, "  // {index}: {:?}, which shows {:?}", state.name, &model.symbols[state.output])?;
            let named = state.rows.iter().filter(|row| !row.on.is_empty());
            let mut rows = named.filter_map(|row| Some((self.guard(node, &parts, row)?, row))).collect_vec();
            if let Some(row) = state.rows.iter().find(|row| row.on.is_empty()) {
                let taken = joined(rows.iter().map(|(guard, _)| format!("({guard})")), " | ");
                rows.push((taken.map_or("true".into(), |taken| format!("!{taken}")), row));
            }
            for (guard, row) in rows {
                let guard = if guard == "true" { String::new() } else { format!(" & {guard}") };
                let mut updates = row.next.targets().map(|(to, p)| (p, format!("(x_{word}'={}){counting}", to.0)));
                let mut command = |updates: String| writeln!(out, "  [step] x_{word}={index}{guard} -> {updates};");
                match row.next {
                    Next::Random(_) => command(distribution(updates.collect()))?,
                    Next::Choice(_) => updates.try_for_each(|(_, update)| command(update))?,
                }
            }
        }
        Ok(())
    }
}

/// `terms` with `operator` between them, bracketed as a balanced tree: the tools' parsers recurse on long chains.
fn joined(terms: impl Iterator<Item = String>, operator: &str) -> Option<String> {
    let mut level = terms.collect_vec();
    while level.len() > 1 {
        level = level.chunks(32).map(|chunk| format!("({})", chunk.join(operator))).collect();
    }
    level.pop()
}

/// The number of `tests` that hold.
fn count(tests: impl Iterator<Item = String>) -> String {
    joined(tests.map(|test| format!("({test} ? 1 : 0)")), " + ").unwrap_or_else(|| "0".into())
}

/// That `amount`, which is from 0 to `cap`, is from `least` to `most`.
fn within(amount: &str, least: u32, most: u32, cap: u32) -> String {
    match (least, most) {
        _ if least == most => format!("{amount}={least}"),
        (0, _) => format!("{amount}<={most}"),
        _ if most == cap => format!("{amount}>={least}"),
        _ => format!("{amount}>={least} & {amount}<={most}"),
    }
}

/// Updates with their probabilities, every digit written. The largest takes up what rounding has left, so that the
/// decimals sum to exactly 1 for a tool that computes in fractions.
fn distribution(updates: Vec<(f64, String)>) -> String {
    const PLACES: usize = 36;
    if let [(_, only)] = &updates[..] {
        return only.clone();
    }
    let mut decimals = updates.iter().map(|(p, _)| p.to_string()).collect_vec();
    let largest = updates.iter().position_max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or(0);
    let scaled =
        |text: &str| format!("{:0<PLACES$}", text.strip_prefix("0.").filter(|it| it.len() <= PLACES)?).parse().ok();
    let others: Option<u128> = decimals
        .iter()
        .enumerate()
        .filter(|&(at, _)| at != largest)
        .map(|(_, it)| -> Option<u128> { scaled(it) })
        .sum();
    if let Some(rest) = others.and_then(|others| 10u128.pow(PLACES as u32).checked_sub(others)) {
        decimals[largest] = format!("0.{rest:0PLACES$}").trim_end_matches('0').into();
    }
    decimals.iter().zip(&updates).map(|(p, (_, update))| format!("{p}:{update}")).join(" + ")
}
