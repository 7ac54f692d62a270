//! Takes in one row, whatever is missing in it or before it.
//!
//! Cost: one table look-up for each cell and regime, times the size of the nodes' distributions near a gap.

use itertools::Itertools;

use super::{FLOOR, Pass, condition, showing};
use crate::data::hearing::{Amounts, merge};
use crate::model::{Local, StateId, Symbol};

/// What the model made of one cell.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cell {
    /// Its share of the row's log-likelihood, unless it is missing.
    pub log: Option<f64>,
    pub impossible: bool,
}

/// Where a node may be after a step, with a weight under each regime.
pub(super) struct Outcomes {
    listener: usize,
    by_regime: Vec<Vec<(Local, f64)>>,
}

impl Pass<'_> {
    /// Takes in `row`, the first of a run.
    pub(super) fn begin(&mut self, row: usize) {
        let filter = self.filter;
        self.regimes.clone_from(&filter.initial);
        for (listener, belief, cell) in itertools::izip!(&filter.listeners, &mut self.beliefs, &mut self.cells) {
            let (table, output) = (&filter.tables[listener.table], filter.columns.output(listener.node, row));
            let local = |state| Local { state, totals: listener.ear.fresh_totals() };
            let target = output.and_then(|output| showing(&table.initial, output));
            let log = output.map(|_| target.map_or(FLOOR.ln(), |it| it.floored_log));
            *cell = Cell { log, impossible: output.is_some() && target.is_none() };
            belief.clear();
            match target.map(|it| it.state).or_else(|| table.first_with.get(&output?).copied()) {
                Some(state) => belief.push((local(state), 1.0)),
                None => belief.extend(table.initial.iter().map(|target| (local(target.state), target.p))),
            }
        }
    }

    /// Takes in the row after `row`, which `is_complete` if none of its cells is missing.
    pub(super) fn advance(&mut self, row: usize, is_complete: bool) {
        let filter = self.filter;
        if !is_complete {
            self.predict_outputs(row);
        }
        let mut has_predictions = !is_complete;
        for (index, listener) in filter.listeners.iter().enumerate() {
            let hears_all = is_complete || listener.ear.hears_all(filter.columns, row);
            match filter.columns.output(listener.node, row + 1) {
                Some(output) if self.beliefs[index].len() == 1 && hears_all => {
                    self.step_surely(index, row, output);
                }
                output => {
                    if !std::mem::replace(&mut has_predictions, true) {
                        self.predict_outputs(row);
                    }
                    self.step_unsurely(index, output);
                }
            }
        }
        self.weigh_regimes();
    }

    fn predict_outputs(&mut self, row: usize) {
        for (listener, belief) in self.filter.listeners.iter().zip(&self.beliefs) {
            let (says, states) =
                (&mut self.says[listener.node.index()], &self.filter.tables[listener.table].template.states);
            says.clear();
            match self.filter.columns.output(listener.node, row) {
                Some(output) => says.push((output, 1.0)),
                None => says.extend(belief.iter().map(|(local, p)| (states[local.state].output, *p))),
            }
            merge(says);
        }
    }

    /// The step of a node whose state, input and next output are all known.
    fn step_surely(&mut self, index: usize, row: usize, output: Symbol) {
        let (listener, local) = (&self.filter.listeners[index], &mut self.beliefs[index][0].0);
        let table = &self.filter.tables[listener.table];
        let offset = |position, symbol| u64::from(table.lookup.offset(position, symbol));
        let input = listener.ear.hear_surely(self.filter.columns, row, &mut local.totals, offset) as u32;
        let mut next = None;
        for (log, regime) in self.logs[index * listener.regimes.len()..].iter_mut().zip(&listener.regimes) {
            let target = showing(table.row(local.state, input + regime), output);
            *log = target.map_or(FLOOR.ln(), |it| it.floored_log);
            next = next.or(target.map(|it| it.state));
        }
        self.cells[index] = Cell { log: Some(0.0), impossible: next.is_none() };
        local.state = next.or_else(|| table.first_with.get(&output).copied()).unwrap_or(local.state);
    }

    /// The step of any other node. Its new distribution waits for the weights of the regimes.
    fn step_unsurely(&mut self, index: usize, output: Option<Symbol>) {
        let listener = &self.filter.listeners[index];
        let (table, regimes) = (&self.filter.tables[listener.table], listener.regimes.len());
        let offset = |position, symbol| u64::from(table.lookup.offset(position, symbol));
        let cases = listener.ear.hear(|source| &self.says[source.index()], offset);
        let fallback = output.and_then(|output| table.first_with.get(&output).copied());
        let (mut by_regime, mut stuck) = (vec![Vec::new(); regimes], Vec::new());
        for ((local, p), (heard, q)) in self.beliefs[index].iter().cartesian_product(&cases) {
            let (input, totals) = heard.with_totals(listener.ear.aggregates, &local.totals, offset);
            for (outcomes, regime) in by_regime.iter_mut().zip(&listener.regimes) {
                let targets = table.row(local.state, input as u32 + regime).iter();
                for target in targets.filter(|it| output.is_none_or(|output| it.output == output)) {
                    add(outcomes, target.state, &totals, p * q * target.p);
                }
            }
            add(&mut stuck, fallback.unwrap_or(local.state), &totals, p * q);
        }
        let impossible = by_regime.iter().all(Vec::is_empty);
        for (log, outcomes) in self.logs[index * regimes..].iter_mut().zip(&mut by_regime) {
            let likelihood: f64 = outcomes.iter().map(|(_, weight)| weight).sum();
            *log = output.map_or(0.0, |_| likelihood.max(FLOOR).ln());
        }
        if impossible {
            by_regime.fill(stuck);
        }
        self.cells[index] = Cell { log: output.map(|_| 0.0), impossible: impossible && output.is_some() };
        self.unsure.push(Outcomes { listener: index, by_regime });
    }

    /// Conditions the driver on the new row, shares the row's log-likelihood among its cells, and moves the driver on.
    fn weigh_regimes(&mut self) {
        let regimes = self.regimes.len();
        if regimes == 1 {
            self.cells.iter_mut().zip(&self.logs).for_each(|(cell, &log)| cell.log = cell.log.map(|_| log));
            self.posterior[0] = 1.0;
            return self.settle();
        }
        self.posterior.fill(0.0);
        for logs in self.logs.chunks_exact(regimes) {
            self.posterior.iter_mut().zip(logs).for_each(|(sum, log)| *sum += log);
        }
        let row_log = condition(&mut self.posterior, &self.regimes);
        // A cell is charged its expected loss given the row. What is left is the cost of learning the regime, which
        // the cells share evenly, so that no order of the nodes matters.
        let (mut left, mut observed) = (row_log, 0.0);
        for (cell, logs) in self.cells.iter_mut().zip(self.logs.chunks_exact(regimes)) {
            if let Some(log) = &mut cell.log {
                *log = logs.iter().zip(&self.posterior).map(|(log, p)| log * p).sum();
                (left, observed) = (left - *log, observed + 1.0);
            }
        }
        self.cells.iter_mut().filter_map(|cell| cell.log.as_mut()).for_each(|log| *log += left / observed);
        self.settle();
        self.filter.move_driver(&self.posterior, &mut self.regimes);
    }

    fn settle(&mut self) {
        for Outcomes { listener, by_regime } in self.unsure.drain(..) {
            let belief = &mut self.beliefs[listener];
            belief.clear();
            for (outcomes, weight) in by_regime.into_iter().zip(&self.posterior) {
                let sum: f64 = outcomes.iter().map(|(_, p)| p).sum();
                // A regime of weight 0 still counts when no other allows the output.
                let weight = weight.max(1e-200);
                belief.extend(outcomes.into_iter().map(|(local, p)| (local, p / sum * weight)));
            }
            merge(belief);
            let sum: f64 = belief.iter().map(|(_, p)| p).sum();
            belief.iter_mut().for_each(|(_, p)| *p /= sum);
            belief.retain(|&(_, p)| p > 1e-100);
        }
    }
}

/// Adds weight to an outcome in a sorted list.
fn add(outcomes: &mut Vec<(Local, f64)>, state: StateId, totals: &Amounts, weight: f64) {
    match outcomes.binary_search_by(|(it, _)| (it.state, &it.totals).cmp(&(state, totals))) {
        Ok(at) => outcomes[at].1 += weight,
        Err(at) if weight > 0.0 => outcomes.insert(at, (Local { state, totals: totals.clone() }, weight)),
        Err(_) => {}
    }
}
