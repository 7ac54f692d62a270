//! Takes in many complete rows at once, a node at a time: where nothing is missing, no node waits for another.
//!
//! Cost: a pass over each source's cells, and two look-ups for each cell and regime. With a driver, all that twice.

use std::ops::Range;

use itertools::{Itertools, izip};

use super::{FLOOR, Filter, Listener, Pass, Sum, Table, condition};
use crate::data::Code;
use crate::model::{AggregateKind, Local, StateId, Symbol};

/// Where an output leads from one row of a template.
#[derive(Clone, Copy)]
struct Move {
    /// One more than the next state; 0 if the row rules the output out.
    next: u32,
    log: f64,
}

/// A template's rows by the codes of one table.
pub(super) struct Coded {
    codes: usize,
    /// The move on each code: of each row, then of no row, and then of the start.
    moves: Vec<Move>,
    /// What each code adds to the input, at each position.
    offsets: Vec<u32>,
}

impl Coded {
    /// One for each of `tables`, unless that would be mostly empty, and large.
    pub fn all(tables: &[Table], symbols: &[Symbol]) -> Option<Vec<Self>> {
        let entries: usize = tables.iter().map(|table| (table.rows.len() + 2 + table.arity) * symbols.len()).sum();
        let targets: usize = tables.iter().flat_map(|table| &table.rows).map(Vec::len).sum();
        (entries <= (8 * targets).max(1 << 20)).then(|| tables.iter().map(|table| Self::new(table, symbols)).collect())
    }

    fn new(table: &Table, symbols: &[Symbol]) -> Self {
        let rows = table.rows.iter().map(Vec::as_slice).chain([&[][..], &table.initial]);
        let moves = rows.cartesian_product(symbols).map(|(targets, &output)| match super::showing(targets, output) {
            Some(target) => Move { next: target.state.0 + 1, log: target.floored_log },
            None => Move { next: 0, log: FLOOR.ln() },
        });
        let offsets = (0..table.arity).cartesian_product(symbols).map(|(at, &symbol)| table.lookup.offset(at, symbol));
        Self { codes: symbols.len(), moves: moves.collect(), offsets: offsets.collect() }
    }
}

/// Complete rows, after one that is complete too unless they start a run.
pub(super) struct Stretch<'a> {
    pub rows: Range<usize>,
    /// Whether each starts a run.
    pub starts: &'a [bool],
}

/// What is worked out for one node along a stretch.
#[derive(Default)]
struct Scratch {
    /// The input before each row.
    numbers: Vec<u32>,
    /// What the sources count towards an aggregate, and what each such count adds to the input.
    counts: Vec<u32>,
    bins: Vec<u32>,
    /// The offsets of its impossible cells.
    impossible: Vec<usize>,
}

impl Filter<'_> {
    /// Sets the input of `listener` before each row of `stretch`, but for the driver's part, and moves its totals on.
    fn hear(&self, listener: &Listener, coded: &Coded, stretch: &Stretch, totals: &mut [u32], scratch: &mut Scratch) {
        let Scratch { numbers, counts, bins, .. } = scratch;
        let (Listener { ear, .. }, lookup) = (listener, &self.tables[listener.table].lookup);
        let skipped = usize::from(stretch.starts[0]);
        let heard = |node| self.columns.cells(node).get(stretch.rows.start + skipped - 1..stretch.rows.end - 1);
        numbers.clear();
        numbers.resize(stretch.rows.len(), 0);
        for (position, (aggregate, total)) in ear.aggregates.iter().zip(totals).enumerate() {
            counts.clear();
            counts.resize(stretch.rows.len(), 0);
            for code in self.columns.symbols().iter().positions(|symbol| aggregate.of.contains(symbol)) {
                for cells in ear.sources.iter().filter_map(|&source| heard(source)) {
                    counts[skipped..]
                        .iter_mut()
                        .zip(cells)
                        .for_each(|(n, &cell)| *n += u32::from(cell == code as Code));
                }
            }
            let offset = |amount| lookup.offset(position, aggregate.names[aggregate.bin(amount, ear.sources.len())]);
            if aggregate.kind != AggregateKind::Total {
                bins.clear();
                bins.extend((0..=counts.iter().copied().max().unwrap_or(0)).map(offset));
                numbers.iter_mut().zip(&*counts).for_each(|(number, &count)| *number += bins[count as usize]);
                continue;
            }
            let (most, mut known) = (aggregate.bins.saturation(), (*total, offset(*total)));
            for (number, &count, &is_start) in izip!(&mut *numbers, &*counts, stretch.starts) {
                known = if known.0 == *total { known } else { (*total, offset(*total)) };
                *number += known.1;
                *total = if is_start { 0 } else { total.saturating_add(count).min(most) };
            }
        }
        for (position, node) in ear.spoken() {
            let (offsets, cells) = (&coded.offsets[position * coded.codes..], heard(node).unwrap_or_default());
            numbers[skipped..].iter_mut().zip(cells).for_each(|(number, &cell)| *number += offsets[usize::from(cell)]);
        }
    }

    /// Moves `local` along `stretch`, and tells `take` the log-likelihood at each offset under each of the `regimes`.
    /// It stops where a run starts with an output that no state has, which leaves the state in doubt.
    #[inline(always)]
    fn walk(
        &self,
        listener: &Listener,
        (coded, regimes): (&Coded, &[u32]),
        (stretch, scratch): (&Stretch, &mut Scratch),
        local: &Local,
        mut take: impl FnMut(usize, usize, f64),
    ) -> Option<Local> {
        let (table, Local { mut state, mut totals }) = (&self.tables[listener.table], local.clone());
        self.hear(listener, coded, stretch, &mut totals, scratch);
        scratch.impossible.clear();
        let (cells, no_row) = (&self.columns.cells(listener.node)[stretch.rows.clone()], table.rows.len() as u32);
        for (offset, &cell, &input, &is_start) in izip!(0.., cells, &scratch.numbers, stretch.starts) {
            let mut next = 0;
            for (regime, &added) in regimes.iter().enumerate() {
                let row = if is_start { no_row + 1 } else { table.lookup.index(state, input + added).min(no_row) };
                let found = coded.moves[row as usize * coded.codes + usize::from(cell)];
                next = next.max(found.next);
                take(offset, regime, found.log);
            }
            state = match next.checked_sub(1) {
                Some(next) => StateId(next),
                None => {
                    std::hint::cold_path();
                    scratch.impossible.push(offset);
                    let showing = table.first_with.get(&self.columns.symbols()[usize::from(cell)]);
                    showing.copied().or((!is_start).then_some(state))?
                }
            };
        }
        Some(Local { state, totals })
    }
}

impl Pass<'_> {
    /// Takes in `stretch` from states that are certain, adds its cells to `sums`, and gives the offset and the listener
    /// of each impossible one. If a state falls into doubt, nothing changes.
    pub(super) fn stride(&mut self, stretch: &Stretch, sums: &mut [Sum]) -> Option<Vec<(usize, usize)>> {
        let (filter, length, regimes) = (self.filter, stretch.rows.len(), self.regimes.len());
        let (coded, mut scratch) = (filter.coded.as_ref()?, Scratch::default());
        let (mut locals, mut logs) = (Vec::with_capacity(sums.len()), Vec::with_capacity(sums.len()));
        // First the log-likelihood of each row under each regime, and then the probability of that regime.
        let (mut weights, mut impossible) = (vec![0.0; length * regimes], Vec::new());
        for (listener, belief) in filter.listeners.iter().zip(&self.beliefs) {
            let (coded, along, mut sum) = (&coded[listener.table], (stretch, &mut scratch), 0.0);
            locals.push(match listener.regimes[..] {
                [only] => filter.walk(listener, (coded, &[only]), along, &belief[0].0, |_, _, log| sum += log)?,
                _ => {
                    filter.walk(listener, (coded, &listener.regimes), along, &belief[0].0, |offset, regime, log| {
                        weights[offset * regimes + regime] += log;
                    })?
                }
            });
            impossible.extend(scratch.impossible.iter().map(|&offset| (offset, logs.len())));
            logs.push(sum);
        }
        if regimes > 1 {
            let mut all = 0.0;
            for (weights, &is_start) in weights.chunks_exact_mut(regimes).zip(stretch.starts) {
                all += condition(weights, &self.regimes);
                match is_start {
                    true => self.regimes.clone_from(&filter.initial),
                    false => filter.move_driver(weights, &mut self.regimes),
                }
            }
            for (listener, belief, sum) in izip!(&filter.listeners, &self.beliefs, &mut logs) {
                let (coded, along) = ((&coded[listener.table], &listener.regimes[..]), (stretch, &mut scratch));
                filter.walk(listener, coded, along, &belief[0].0, |offset, regime, log| {
                    *sum += log * weights[offset * regimes + regime];
                });
            }
            let share = (all - logs.iter().sum::<f64>()) / logs.len() as f64;
            logs.iter_mut().for_each(|log| *log += share);
        }
        impossible.iter().for_each(|&(_, listener)| sums[listener].impossible += 1);
        impossible.sort_unstable();
        for (belief, local, sum, log) in izip!(&mut self.beliefs, locals, sums, logs) {
            belief.clear();
            belief.push((local, 1.0));
            sum.add(Sum { log, cells: length as u64, impossible: 0 });
        }
        Some(impossible)
    }
}
