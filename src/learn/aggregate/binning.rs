//! The best bins for one kind of aggregate and one set of outputs, by dynamic programming over a grid of edges.
//!
//! Counts are kept by *entry*: a context and an output that the sample shows together. So however many states and outputs
//! there are, weighing a bin costs no more than a pass over the sample.

use std::ops::Range;

use itertools::Itertools;

use super::sample::{Outcome, Sample, grid};
use crate::learn::evidence;
use crate::learn::rows::best_log_likelihood;
use crate::model::{AggregateKind, Symbol};

pub const MOST_BINS: usize = 8;
/// What a bin must gain for each step, beyond paying for its rows: every bin slows the search and clutters the template.
const BIN_COST: f64 = 5e-5;

/// One aggregate, on the grid of edges.
pub struct Binning {
    pub kind: AggregateKind,
    pub of: Vec<Symbol>,
    /// The first cell of each bin but the first.
    pub cuts: Vec<usize>,
    /// What it gains over a single bin.
    pub score: f64,
}

struct Entry {
    output: usize,
    /// Its frequency in its context, and what each sighting adds to the evidence when no bin matters.
    p: f64,
    log: f64,
}

pub struct Binner<'a> {
    sample: &'a Sample,
    most_bins: usize,
    entries: Vec<Entry>,
    /// The entry of each step.
    steps: Vec<u32>,
    /// Each context that has entries, after its class.
    contexts: Vec<(usize, Range<usize>)>,
}

impl<'a> Binner<'a> {
    pub fn new(sample: &'a Sample, most_bins: usize) -> Self {
        let (outputs, mut table) = (sample.outputs, vec![0; sample.classes.len() * sample.outputs]);
        let place = |step: &Outcome| step.context as usize * outputs + step.output as usize;
        sample.steps.iter().for_each(|step| table[place(step)] += 1);
        let (mut entries, mut contexts) = (Vec::new(), Vec::new());
        let rows = table.chunks_exact_mut(outputs).zip(&sample.classes);
        for (row, &class) in rows.filter(|(row, _)| row.iter().any(|&count| count > 0)) {
            let (first, size) = (entries.len(), f64::from(row.iter().sum::<u32>()));
            let cost = (best_log_likelihood(row, outputs) - evidence::row(row, sample.possible[class])) / size;
            // Each count makes way for the number of its entry.
            for (output, count) in row.iter_mut().enumerate().filter(|(_, count)| **count > 0) {
                let p = f64::from(std::mem::replace(count, entries.len() as u32)) / size;
                entries.push(Entry { output, p, log: p.ln() - cost });
            }
            contexts.push((class, first..entries.len()));
        }
        contexts.sort_by_key(|context| context.0);
        let steps = sample.steps.iter().map(|step| table[place(step)]).collect();
        Self { sample, most_bins, entries, steps, contexts }
    }

    /// `None` if all steps have the same amount.
    pub fn bin(&self, kind: AggregateKind, of: Vec<Symbol>) -> Option<Binning> {
        let mut by_cell = vec![Vec::new(); grid(kind).len() + 1];
        for (&entry, cell) in self.steps.iter().zip(self.sample.cells(kind, &of)) {
            let counts = &mut by_cell[usize::from(cell)];
            if counts.is_empty() {
                *counts = vec![0u32; self.entries.len()];
            }
            counts[entry as usize] += 1;
        }
        // A bin may end after any cell that has steps.
        let borders = std::iter::once(0).chain(by_cell.iter().positions(|it| !it.is_empty()).map(|cell| cell + 1));
        let borders = borders.collect_vec();
        by_cell.retain(|counts| !counts.is_empty());
        if by_cell.len() < 2 {
            return None;
        }
        // For each border, the score of the bin from each earlier one.
        let price = (borders.len() as f64).ln() + BIN_COST * self.steps.len() as f64;
        let mut spans = vec![Vec::new(); borders.len()];
        for from in 0..by_cell.len() {
            let mut counts = vec![0; self.entries.len()];
            for (cell, spans) in by_cell[from..].iter().zip(&mut spans[from + 1..]) {
                counts.iter_mut().zip(cell).for_each(|(sum, count)| *sum += count);
                spans.push(self.evidence(&counts) - price);
            }
        }
        // For each border, the best way to reach it with the current number of bins: its score and its cuts.
        let mut ways = spans.iter().map(|spans| spans.first().map(|&score| (score, Vec::new()))).collect_vec();
        let mut best: Option<(f64, Vec<usize>)> = None;
        for _ in 2..=self.most_bins.min(by_cell.len()) {
            let extend = |spans: &Vec<f64>| {
                let options = itertools::izip!(&ways, spans, &borders);
                let options = options.filter_map(|(way, span, &cut)| Some((way.as_ref()?, span, cut)));
                let (way, span, cut) = options.max_by(|a, b| (a.0.0 + a.1).total_cmp(&(b.0.0 + b.1)))?;
                Some((way.0 + span, [&way.1[..], &[cut]].concat()))
            };
            ways = spans.iter().map(extend).collect();
            best = best.into_iter().chain(ways.last()?.clone()).max_by(|a, b| a.0.total_cmp(&b.0));
        }
        let naming = of.len() as f64 * (self.sample.amounts.len() as f64).ln();
        best.map(|(score, cuts)| Binning { kind, of, cuts, score: score - spans[by_cell.len()][0] - naming })
    }

    /// The evidence of one bin's counts. For each output of the states, either each context has a row of its own in the
    /// bin, or the bin tilts the overall rows of them all alike.
    fn evidence(&self, counts: &[u32]) -> f64 {
        let (mut seen, mut expected) = (vec![0; self.sample.outputs], vec![0.0; self.sample.outputs]);
        let of_class = |contexts: &[(usize, Range<usize>)]| {
            let row =
                |(class, at): &(usize, Range<_>)| evidence::row(&counts[at.clone()], self.sample.possible[*class]);
            let (free, mut tilted) = (contexts.iter().map(row).sum::<f64>(), 0.0);
            if contexts.len() == 1 || free == 0.0 {
                return free;
            }
            seen.fill(0);
            expected.fill(0.0);
            for (_, at) in contexts {
                let size = f64::from(counts[at.clone()].iter().sum::<u32>());
                for (&count, entry) in counts[at.clone()].iter().zip(&self.entries[at.clone()]) {
                    seen[entry.output] += count;
                    expected[entry.output] += size * entry.p;
                    tilted += f64::from(count) * entry.log;
                }
            }
            let shown = seen.iter().zip(&expected).filter(|it| *it.0 > 0).map(|(&seen, it)| (f64::from(seen), it));
            tilted += shown.map(|(seen, expected)| seen * (seen / expected).ln()).sum::<f64>();
            free.max(tilted - evidence::tilt_cost(&seen))
        };
        self.contexts.chunk_by(|a, b| a.0 == b.0).map(of_class).sum()
    }
}
