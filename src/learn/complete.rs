//! Gives each state that met only some inputs a guessed row for the others, so that a template works in any network.
//!
//! The guess pools the state's other rows; for a state that was never left, those of the states with its output, or else
//! all. Pooling is by output, and each output goes to its most-seen target.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Model, Next, Part, Row, State, StateId, Symbol, Template, TemplateId};

/// For each length of input, the symbols that can come at each position.
type Alphabets = FxHashMap<usize, Vec<FxHashSet<Symbol>>>;

pub fn complete(model: &mut Model, learned: impl Iterator<Item = TemplateId>) {
    let outputs = model.templates.iter().map(Template::outputs).collect_vec();
    let mut alphabets = vec![Alphabets::default(); model.templates.len()];
    for node in model.network.ids() {
        let arity = model.parts(node).count();
        let positions = alphabets[model.network.node(node).template.index()].entry(arity).or_default();
        positions.resize(arity, FxHashSet::default());
        for (symbols, part) in positions.iter_mut().zip(model.parts(node)) {
            symbols.extend(match part {
                Part::Output(source) => &outputs[model.network.node(source).template.index()],
                Part::Bin(aggregate) => &aggregate.names,
            });
        }
    }
    for id in learned {
        // A node that has its own probabilities has also borrowed rows from nodes with other numbers of sources.
        let is_possible = |row: &Row| row.on.is_empty() || alphabets[id.index()].contains_key(&row.on.len());
        model.templates[id].states.iter_mut().for_each(|state| state.rows.retain(is_possible));
        let template = &model.templates[id];
        let lacking = template.states.iter().positions(|state| !has_all_rows(state, &alphabets[id.index()]));
        for (state, row) in lacking.map(|state| (state, guess(template, StateId::new(state)))).collect_vec() {
            model.templates[id].states[state].rows.push(row);
        }
    }
}

fn has_all_rows(state: &State, alphabets: &Alphabets) -> bool {
    let covers = |positions: &Vec<FxHashSet<Symbol>>| {
        let fits = |row: &&Row| {
            row.on.len() == positions.len() && row.on.iter().zip(positions).all(|(it, all)| all.contains(it))
        };
        state.rows.iter().filter(fits).count() as f64 == positions.iter().map(|it| it.len() as f64).product::<f64>()
    };
    state.rows.iter().any(|row| row.on.is_empty()) || alphabets.values().all(covers)
}

fn guess(template: &Template, id: StateId) -> Row {
    let state = &template.states[id];
    let mut rows = state.rows.iter().collect_vec();
    if rows.is_empty() {
        rows = template.states.iter().filter(|it| it.output == state.output).flat_map(|it| &it.rows).collect();
    }
    if rows.is_empty() {
        rows = template.rows().collect();
    }
    let mut weights: BTreeMap<Symbol, BTreeMap<StateId, f64>> = BTreeMap::new();
    for row in rows {
        // Rows that a node has borrowed count only where it has no others.
        let seen = row.seen.unwrap_or(0.0).max(1e-12);
        for (target, p) in row.next.targets() {
            *weights.entry(template.states[target].output).or_default().entry(target).or_default() += seen * p;
        }
    }
    let sum: f64 = weights.values().flat_map(BTreeMap::values).sum();
    let pooled = weights.values().filter_map(|targets| {
        let (&likeliest, _) = targets.iter().rev().max_by(|a, b| a.1.total_cmp(b.1))?;
        Some((likeliest, targets.values().sum::<f64>() / sum))
    });
    Row { on: Vec::new(), next: Next::Random(pooled.pad_using(1, |_| (id, 1.0)).collect()), seen: Some(0.0) }
}
