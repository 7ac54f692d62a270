//! Writes learned structures and probabilities as templates, with state names that a person can read.
//!
//! The busiest state with an output is named after it and comes first; the others are numbered: `rain`, `rain_2`.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Method;
use super::automaton::ROOT;
use super::driver::Fit;
use super::tally::Tally;
use crate::model::{Aggregate, Model, Next, NodeId, Row, State, StateId, Symbol, Template};

/// All that was learned about one group of nodes.
pub struct Lesson {
    pub members: Vec<NodeId>,
    pub aggregates: Vec<Aggregate>,
    pub chose_aggregates: bool,
    pub tally: Tally,
    /// The probabilities, laid out like the tally's counts.
    pub rows: Vec<f64>,
    /// If the nodes read a driver, the probabilities and the expected counts under each of its regimes.
    pub driven: Option<(Vec<f64>, Vec<f64>)>,
    pub epsilon: Option<f64>,
}

/// A template that still lacks its name, its shared nodes and its guessed rows.
pub struct Draft<'a> {
    pub template: Template,
    pub lesson: &'a Lesson,
    pub nodes: &'a [NodeId],
    /// What it gains for each step over a first-order chain.
    pub gain: f64,
}

impl Lesson {
    /// One template for all members, or one for each. `regimes` are the outputs of the driver.
    pub fn drafts(&self, model: &Model, regimes: &[Symbol], method: Method) -> Vec<Draft<'_>> {
        let drafter = Drafter::new(model, self, if self.driven.is_some() { regimes } else { &[] }, method);
        let groups = self.members.chunks(self.members.len() / self.tally.members).zip(self.tally.gains(&self.rows));
        let draft = |(member, (nodes, gain))| Draft { template: drafter.template(member), lesson: self, nodes, gain };
        groups.enumerate().map(draft).collect()
    }
}

/// Writes the templates of one lesson.
struct Drafter<'a> {
    lesson: &'a Lesson,
    regimes: &'a [Symbol],
    /// Whether a node with no data for a row takes the estimate that the other nodes give it.
    borrows: bool,
    /// The states, without rows.
    states: Vec<State>,
    /// The rows of the tally, in the order in which they are written.
    order: Vec<usize>,
}

impl<'a> Drafter<'a> {
    fn new(model: &Model, lesson: &'a Lesson, regimes: &'a [Symbol], method: Method) -> Self {
        let Tally { automaton, sequences, rows, .. } = &lesson.tally;
        let mut taken: FxHashSet<String> = sequences.outputs.iter().map(|&it| model.symbols[it].into()).collect();
        let mut states = Vec::new();
        for classes in automaton.classes[1..].chunk_by(|a, b| a == b) {
            let output = sequences.outputs[classes[0]];
            let (name, first) = (&model.symbols[output], states.len());
            let numbered = (2u64..).map(|number| format!("{name}_{number}")).filter(|it| !taken.contains(it));
            let names = std::iter::once(name.into()).chain(numbered).take(classes.len());
            states.extend(names.map(|name| State { name, output, rows: Vec::new() }));
            taken.extend(states[first..].iter().map(|state| state.name.clone()));
        }
        // Bins go from low to high. An input that names no bin can only come from a `direct` node, and has no row.
        let rank = |input: &[Symbol]| -> Option<Vec<usize>> {
            let bins =
                lesson.aggregates.iter().zip(input).map(|(it, bin)| it.names.iter().position(|name| name == bin));
            bins.chain(input.iter().skip(lesson.aggregates.len()).map(|output| Some(output.index()))).collect()
        };
        let ranked = (1..rows.len()).filter_map(|row| Some((rows[row].0, rank(&sequences.inputs[rows[row].1])?, row)));
        Self {
            lesson,
            regimes,
            borrows: method == Method::Search,
            states,
            order: ranked.sorted().map(|it| it.2).collect(),
        }
    }

    fn template(&self, member: usize) -> Template {
        let (rows, counts) = match &self.lesson.driven {
            Some((rows, counts)) => (rows, counts),
            None => (&self.lesson.rows, &self.lesson.tally.counts),
        };
        let [rows, counts] = [rows, counts].map(|all| &all[member * all.len() / self.lesson.tally.members..]);
        let Tally { automaton, sequences, .. } = &self.lesson.tally;
        let (outputs, regimes) = (automaton.outputs, self.regimes.len().max(1));
        let targets = |(state, input): (usize, usize), row: &[f64]| {
            let next = automaton.of(state, &automaton.next)[input * outputs..].iter();
            next.zip(&row[..outputs]).filter(|it| *it.1 > 0.0).map(|(&next, &p)| (StateId(next - 1), p)).collect()
        };
        let own = &self.lesson.tally.counts[member * self.lesson.tally.rows.len() * outputs..];
        let size = |counts: &[f64], row: usize| counts[row * outputs..][..outputs].iter().sum::<f64>();
        let mut states = self.states.clone();
        for &row in self.order.iter().filter(|&&row| self.borrows || size(own, row) > 0.0) {
            let (state, input) = self.lesson.tally.rows[row];
            for (regime, at) in (row * regimes..(row + 1) * regimes).enumerate() {
                states[state - 1].rows.push(Row {
                    on: sequences.inputs[input].iter().chain(self.regimes.get(regime)).copied().collect(),
                    next: Next::Random(targets((state, input), &rows[at * outputs..])),
                    seen: Some(if size(own, row) > 0.0 { rounded(size(counts, at)) } else { 0.0 }),
                });
            }
        }
        let (initial, aggregates) = (targets((ROOT, 0), rows), self.lesson.aggregates.clone());
        Template { aggregates, states, initial, initial_seen: Some(size(own, 0)), ..Template::default() }
    }
}

/// An expected count, to two places. It stays above 0, which marks a guess.
fn rounded(seen: f64) -> f64 {
    (seen * 100.0).round().max(1.0) / 100.0
}

pub fn driver_template(model: &Model, fit: &Fit, regimes: &[Symbol]) -> Template {
    let targets = |row: &[f64]| row.iter().enumerate().map(|(regime, &p)| (StateId::new(regime), p)).collect();
    let rows = fit.chain.moves.chunks_exact(regimes.len()).zip(fit.chain_counts.moves.chunks_exact(regimes.len()));
    let state = |(&output, (row, counts)): (&Symbol, (&[f64], &[f64]))| State {
        name: model.symbols[output].into(),
        output,
        rows: vec![Row { on: Vec::new(), next: Next::Random(targets(row)), seen: Some(rounded(counts.iter().sum())) }],
    };
    Template {
        states: regimes.iter().zip(rows).map(state).collect(),
        initial: targets(&fit.chain.initial),
        initial_seen: Some(fit.chain_counts.initial.iter().sum::<f64>().round()),
        ..Template::default()
    }
}
