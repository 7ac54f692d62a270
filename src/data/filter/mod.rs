//! Follows a model along runs of observations: the one pass behind scoring and replay.
//!
//! Invariant: after a row, each node has a distribution over its state and totals given the rows so far, and the driver
//! has one over its regimes. With complete data the former are single points, and the result is exact. Across a gap the
//! nodes are taken to be independent.

mod step;
mod stretch;

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use step::{Cell, Outcomes};
use stretch::{Coded, Stretch};

use super::hearing::Ear;
use super::{Columns, MISSING};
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
    arity: usize,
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
            arity,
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
    coded: Option<Vec<Coded>>,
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
        Ok(Self { model, columns, coded: Coded::all(&tables, columns.symbols()), tables, listeners, initial, moves })
    }

    /// A pass that is yet to take in the first row of a run.
    pub fn pass(&self) -> Pass<'_> {
        let (nodes, regimes) = (self.listeners.len(), self.initial.len());
        let unstarted = |it: &Listener| vec![(Local { state: StateId(0), totals: it.ear.fresh_totals() }, 1.0)];
        Pass {
            filter: self,
            beliefs: self.listeners.iter().map(unstarted).collect(),
            regimes: self.initial.clone(),
            cells: vec![Cell::default(); nodes],
            logs: vec![0.0; nodes * regimes],
            says: vec![Vec::new(); self.model.network.len()],
            unsure: Vec::new(),
            posterior: vec![0.0; regimes],
        }
    }

    /// Sets `next` to the driver's distribution one step after `now`.
    fn move_driver(&self, now: &[f64], next: &mut [f64]) {
        next.fill(0.0);
        for (moves, p) in self.moves.iter().zip(now) {
            moves.iter().for_each(|(to, q)| next[to.index()] += p * q);
        }
    }

    /// Whether each of `rows` starts a run, and whether it has a missing cell.
    fn marks(&self, rows: Range<usize>) -> (Vec<bool>, Vec<bool>) {
        let (mut starts, mut gaps) = (vec![false; rows.len()], vec![false; rows.len()]);
        let runs = &self.columns.observations.runs;
        let later = runs[runs.partition_point(|run| run.rows.start < rows.start)..].iter().map(|run| run.rows.start);
        later.take_while(|&start| start < rows.end).for_each(|start| starts[start - rows.start] = true);
        for listener in &self.listeners {
            let cells = &self.columns.cells(listener.node)[rows.clone()];
            gaps.iter_mut().zip(cells).for_each(|(gap, &cell)| *gap |= cell == MISSING);
        }
        (starts, gaps)
    }
}

/// Turns the log-likelihoods of a row under each regime into the regimes' probabilities, and gives that of the row.
fn condition(logs: &mut [f64], prior: &[f64]) -> f64 {
    let top = logs.iter().zip(prior).filter(|&(_, &p)| p > 0.0).fold(f64::NEG_INFINITY, |top, (&log, _)| top.max(log));
    logs.iter_mut().zip(prior).for_each(|(log, &p)| *log = if p > 0.0 { p * (*log - top).exp() } else { 0.0 });
    let sum: f64 = logs.iter().sum();
    logs.iter_mut().for_each(|p| *p /= sum);
    top + sum.ln()
}

/// What the model made of some cells of a node.
#[derive(Clone, Copy, Default)]
pub(super) struct Sum {
    pub log: f64,
    pub cells: u64,
    pub impossible: u64,
}

impl Sum {
    pub fn add(&mut self, other: Self) {
        self.log += other.log;
        self.cells += other.cells;
        self.impossible += other.impossible;
    }
}

/// The filter after some row. Nodes are in the order of [`Network::observed`](crate::model::Network::observed).
pub(super) struct Pass<'a> {
    filter: &'a Filter<'a>,
    pub beliefs: Vec<Vec<(Local, f64)>>,
    /// The distribution of the regime that governs the next move.
    pub regimes: Vec<f64>,
    cells: Vec<Cell>,
    /// The log-likelihood of each node's cell under each regime.
    logs: Vec<f64>,
    /// The distribution of each node's output, kept only at rows with a gap.
    says: Vec<Vec<(Symbol, f64)>>,
    unsure: Vec<Outcomes>,
    /// The distribution of the regime that governed the last move.
    posterior: Vec<f64>,
}

/// With fewer complete rows than this, a stretch is not worth its set-up.
const SHORTEST_STRETCH: usize = 4;

impl Pass<'_> {
    /// Takes in `rows`, which start a run or go on from the last, and gives each node's sum over them.
    ///
    /// `impossible` is told the row and the node of each such cell, and `progress` the number of rows since its last call.
    pub fn follow(
        &mut self,
        rows: Range<usize>,
        mut impossible: impl FnMut(usize, NodeId),
        mut progress: impl FnMut(usize) -> Result<()>,
    ) -> Result<Vec<Sum>> {
        let listeners = &self.filter.listeners;
        let (mut sums, size) =
            (vec![Sum::default(); listeners.len()], ((1 << 20) / listeners.len().max(1)).clamp(64, 2048));
        for start in rows.clone().step_by(size) {
            let (before, end) = (start.saturating_sub(1), rows.end.min(start + size));
            let (starts, gaps) = self.filter.marks(before..end);
            let (mut row, mut tried) = (start, start);
            while row < end {
                let at = row - before;
                if row >= tried && (starts[at] || (!gaps[at - 1] && self.beliefs.iter().all(|it| it.len() == 1))) {
                    tried = row + gaps[at..].iter().take_while(|&&gap| !gap).count();
                    let stretch = Stretch { rows: row..tried, starts: &starts[at..tried - before] };
                    if tried - row >= SHORTEST_STRETCH
                        && let Some(cells) = self.stride(&stretch, &mut sums)
                    {
                        cells
                            .into_iter()
                            .for_each(|(offset, listener)| impossible(row + offset, listeners[listener].node));
                        row = tried;
                        continue;
                    }
                }
                if starts[at] {
                    self.begin(row)
                } else {
                    self.advance(row - 1, !gaps[at - 1])
                }
                for (cell, sum, listener) in itertools::izip!(&self.cells, &mut sums, listeners) {
                    cell.log.inspect(|&log| sum.add(Sum { log, cells: 1, impossible: cell.impossible.into() }));
                    if cell.impossible {
                        impossible(row, listener.node);
                    }
                }
                row += 1;
            }
            progress(end - start)?;
        }
        Ok(sums)
    }
}
