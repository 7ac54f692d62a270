//! Follows a model along a run of observations: the one pass behind scoring and replay.
//!
//! Invariant: after a row, each node has a distribution over its state and totals given the rows so far, and the driver
//! has one over its regimes. With complete data the former are single points, and the result is exact. Across a gap the
//! nodes are taken to be independent.
//!
//! Cost: one table look-up for each cell and regime, times the size of those distributions near a gap.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Columns;
use super::hearing::{Amounts, Ear, merge};
use crate::error::Result;
use crate::model::{Local, Lookup, Model, NodeId, Part, StateId, Symbol, Template};

/// No cell counts as less likely than this.
pub const FLOOR: f64 = 1e-5;

#[derive(Clone, Copy)]
struct Target {
    output: Symbol,
    state: StateId,
    p: f64,
    floored_log: f64,
}

/// One template's rows, for inputs of one length.
struct Table<'a> {
    template: &'a Template,
    lookup: Lookup<'a>,
    /// The targets of each row of `lookup`, sorted by output.
    rows: Vec<Vec<Target>>,
    initial: Vec<Target>,
    first_with: FxHashMap<Symbol, StateId>,
}

impl<'a> Table<'a> {
    fn new(template: &'a Template, arity: usize) -> Result<Self> {
        let lookup = Lookup::new(template, arity, |_, _| false)?;
        let target = |(state, p): (StateId, f64)| Target {
            output: template.states[state].output,
            state,
            p,
            floored_log: p.max(FLOOR).ln(),
        };
        let sorted = |targets: Vec<_>| targets.into_iter().map(target).sorted_by_key(|it| it.output).collect();
        let firsts = template.states.iter().enumerate().rev().map(|(index, it)| (it.output, StateId::new(index)));
        Ok(Self {
            template,
            rows: lookup.rows().iter().map(|row| sorted(row.next.targets().collect())).collect(),
            initial: sorted(template.initial.clone()),
            first_with: firsts.collect(),
            lookup,
        })
    }

    /// Empty for an input that has no row: data can hold outputs that the wiring never delivers.
    #[inline]
    fn row(&self, state: StateId, input: u32) -> &[Target] {
        self.rows.get(self.lookup.index(state, input) as usize).map_or(&[], Vec::as_slice)
    }
}

#[inline]
fn showing(targets: &[Target], output: Symbol) -> Option<&Target> {
    targets.binary_search_by_key(&output, |target| target.output).ok().map(|at| &targets[at])
}

struct Listener<'a> {
    node: NodeId,
    ear: Ear<'a>,
    table: usize,
    /// What each regime adds to its input.
    regimes: Vec<u32>,
}

/// A model, made ready to follow the runs of one table.
pub(super) struct Filter<'a> {
    model: &'a Model,
    columns: &'a Columns<'a>,
    tables: Vec<Table<'a>>,
    listeners: Vec<Listener<'a>>,
    /// The driver's first distribution and its rows. With no driver there is one regime.
    initial: Vec<f64>,
    moves: Vec<Vec<(StateId, f64)>>,
}

impl<'a> Filter<'a> {
    pub fn new(model: &'a Model, columns: &'a Columns<'a>) -> Result<Self> {
        let driver = model.network.driver();
        let regimes = driver.map_or(&[][..], |driver| &model.template_of(driver).states);
        let (mut tables, mut known, mut listeners) = (Vec::new(), FxHashMap::default(), Vec::new());
        for node in model.network.observed() {
            let (template, arity) = (model.network.node(node).template, model.parts(node).count());
            let table = *known.entry((template, arity)).or_insert(tables.len());
            if table == tables.len() {
                tables.push(Table::new(&model.templates[template], arity)?);
            }
            let positions = model.parts(node).positions(|part| Some(part) == driver.map(Part::Output)).collect_vec();
            let offset = |output| positions.iter().map(|&at| tables[table].lookup.offset(at, output)).sum();
            let regimes = regimes.iter().map(|regime| offset(regime.output)).pad_using(1, |_| 0).collect();
            listeners.push(Listener { node, ear: Ear::of(model, node), table, regimes });
        }
        let (mut initial, mut moves) = (vec![1.0], vec![vec![(StateId(0), 1.0)]]);
        if let Some(driver) = driver {
            initial = vec![0.0; regimes.len()];
            model.template_of(driver).initial.iter().for_each(|&(regime, p)| initial[regime.index()] = p);
            moves = regimes.iter().map(|it| it.row(&[]).iter().flat_map(|row| row.next.targets()).collect()).collect();
        }
        Ok(Self { model, columns, tables, listeners, initial, moves })
    }

    /// Takes in `row`, the first of a run.
    pub fn begin(&self, row: usize) -> Pass<'_> {
        let (nodes, regimes) = (self.listeners.len(), self.initial.len());
        let mut pass = Pass {
            filter: self,
            row,
            beliefs: Vec::with_capacity(nodes),
            regimes: self.initial.clone(),
            cells: vec![Cell::default(); nodes],
            logs: vec![0.0; nodes * regimes],
            says: vec![Vec::new(); self.model.network.len()],
            unsure: Vec::new(),
            joint: vec![0.0; regimes],
        };
        for (listener, cell) in self.listeners.iter().zip(&mut pass.cells) {
            let table = &self.tables[listener.table];
            let totals = listener.ear.fresh_totals();
            let local = |state| Local { state, totals: totals.clone() };
            let initial = || table.initial.iter().map(|target| (local(target.state), target.p)).collect();
            pass.beliefs.push(self.columns.output(listener.node, row).map_or_else(initial, |output| {
                let target = showing(&table.initial, output);
                *cell =
                    Cell { log: Some(target.map_or(FLOOR.ln(), |it| it.floored_log)), impossible: target.is_none() };
                let state = target.map(|it| it.state).or(table.first_with.get(&output).copied());
                state.map_or_else(initial, |state| vec![(local(state), 1.0)])
            }));
        }
        pass
    }
}

/// What the model made of one cell.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cell {
    /// Its share of the row's log-likelihood, unless it is missing.
    pub log: Option<f64>,
    pub impossible: bool,
}

/// Where a node may be after a step, with a weight under each regime.
struct Outcomes {
    listener: usize,
    by_regime: Vec<Vec<(Local, f64)>>,
}

/// The filter at one row of a run. Nodes are in the order of [`Network::observed`](crate::model::Network::observed).
pub(super) struct Pass<'a> {
    filter: &'a Filter<'a>,
    pub row: usize,
    pub beliefs: Vec<Vec<(Local, f64)>>,
    /// The distribution of the regime that governs the next move.
    pub regimes: Vec<f64>,
    pub cells: Vec<Cell>,
    /// The log-likelihood of each node's cell under each regime.
    logs: Vec<f64>,
    /// The distribution of each node's output, kept only at rows with a gap.
    says: Vec<Vec<(Symbol, f64)>>,
    unsure: Vec<Outcomes>,
    joint: Vec<f64>,
}

impl Pass<'_> {
    /// Takes in the next row.
    pub fn advance(&mut self) {
        let filter = self.filter;
        let is_complete = filter.listeners.iter().all(|it| filter.columns.output(it.node, self.row).is_some());
        if !is_complete {
            self.predict_outputs();
        }
        let mut has_predictions = !is_complete;
        for (index, listener) in filter.listeners.iter().enumerate() {
            let hears_all = is_complete || listener.ear.hears_all(filter.columns, self.row);
            match filter.columns.output(listener.node, self.row + 1) {
                Some(output) if self.beliefs[index].len() == 1 && hears_all => {
                    self.step_surely(index, output);
                }
                output => {
                    if !std::mem::replace(&mut has_predictions, true) {
                        self.predict_outputs();
                    }
                    self.step_unsurely(index, output);
                }
            }
        }
        self.weigh_regimes();
        self.row += 1;
    }

    fn predict_outputs(&mut self) {
        for (listener, belief) in self.filter.listeners.iter().zip(&self.beliefs) {
            let (says, states) =
                (&mut self.says[listener.node.index()], &self.filter.tables[listener.table].template.states);
            says.clear();
            match self.filter.columns.output(listener.node, self.row) {
                Some(output) => says.push((output, 1.0)),
                None => says.extend(belief.iter().map(|(local, p)| (states[local.state].output, *p))),
            }
            merge(says);
        }
    }

    /// The step of a node whose state, input and next output are all known.
    fn step_surely(&mut self, index: usize, output: Symbol) {
        let (listener, local) = (&self.filter.listeners[index], &mut self.beliefs[index][0].0);
        let table = &self.filter.tables[listener.table];
        let offset = |position, symbol| u64::from(table.lookup.offset(position, symbol));
        let input = listener.ear.hear_surely(self.filter.columns, self.row, &mut local.totals, offset) as u32;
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
            return self.settle();
        }
        self.joint.iter_mut().zip(&self.regimes).for_each(|(joint, p)| *joint = p.ln());
        for logs in self.logs.chunks_exact(regimes) {
            self.joint.iter_mut().zip(logs).for_each(|(joint, log)| *joint += log);
        }
        let top = self.joint.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let row_log = top + self.joint.iter().map(|joint| (joint - top).exp()).sum::<f64>().ln();
        self.regimes.iter_mut().zip(&self.joint).for_each(|(p, joint)| *p = (joint - row_log).exp());
        // A cell is charged its expected loss given the row. What is left is the cost of learning the regime, which
        // the cells share evenly, so that no order of the nodes matters.
        let (mut left, mut observed) = (row_log, 0.0);
        for (cell, logs) in self.cells.iter_mut().zip(self.logs.chunks_exact(regimes)) {
            if let Some(log) = &mut cell.log {
                *log = logs.iter().zip(&self.regimes).map(|(log, p)| log * p).sum();
                (left, observed) = (left - *log, observed + 1.0);
            }
        }
        self.cells.iter_mut().filter_map(|cell| cell.log.as_mut()).for_each(|log| *log += left / observed);
        self.settle();
        self.joint.fill(0.0);
        for (moves, p) in self.filter.moves.iter().zip(&self.regimes) {
            moves.iter().for_each(|(next, q)| self.joint[next.index()] += p * q);
        }
        std::mem::swap(&mut self.regimes, &mut self.joint);
    }

    fn settle(&mut self) {
        for Outcomes { listener, by_regime } in self.unsure.drain(..) {
            let belief = &mut self.beliefs[listener];
            belief.clear();
            for (outcomes, weight) in by_regime.into_iter().zip(&self.regimes) {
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
