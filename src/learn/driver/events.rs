//! What the nodes did at each move, in the form that the driver's EM reads, and the forward-backward pass over it.
//!
//! The states of the nodes are a function of the observations, so only the regime is hidden. An event is a row of some
//! template with the output that it gave; nodes with the same event at one move count once, with a weight.
//!
//! Cost: events × regimes + moves × regimes² for a pass.

use std::ops::Range;

use crate::data::Run;
use crate::learn::rows::normalise;

/// One node's step: the row of the table that shows its output, its event, and a number for the node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Record {
    pub row: u32,
    pub event: u32,
    pub node: u32,
}

/// The events of each move.
#[derive(Default)]
pub struct Events {
    items: Vec<(u32, f32)>,
    /// The items of each move.
    moves: Vec<Range<u32>>,
    /// The moves of each run.
    pub runs: Vec<Range<usize>>,
}

/// A Markov chain over regimes, or the counts for one.
#[derive(Clone, Debug)]
pub struct Chain {
    pub initial: Vec<f64>,
    /// By regime, then next regime.
    pub moves: Vec<f64>,
}

impl Chain {
    pub fn zeros(regimes: usize) -> Self {
        Self { initial: vec![0.0; regimes], moves: vec![0.0; regimes * regimes] }
    }
}

impl Events {
    /// Groups sorted `records` by move.
    pub fn new(records: &[Record], runs: &[Run]) -> Self {
        let (mut events, mut rest) = (Self::default(), records);
        for run in runs {
            let mut own;
            (own, rest) = rest.split_at(rest.partition_point(|it| (it.row as usize) < run.rows.end));
            let Some(last) = own.last() else { continue };
            let first = events.moves.len();
            for row in run.rows.start as u32 + 1..=last.row {
                let (now, start);
                ((now, own), start) =
                    (own.split_at(own.iter().take_while(|it| it.row == row).count()), events.items.len());
                events.items.extend(now.chunk_by(|a, b| a.event == b.event).map(|it| (it[0].event, it.len() as f32)));
                events.moves.push(start as u32..events.items.len() as u32);
            }
            events.runs.push(first..events.moves.len());
        }
        events
    }

    /// The events of each move, with their weights.
    pub fn moves(&self) -> impl ExactSizeIterator<Item = &[(u32, f32)]> {
        self.moves.iter().map(|items| &self.items[items.start as usize..items.end as usize])
    }

    /// The log-likelihood of the events. `weights` become each move's distribution over regimes, given the moves up to it.
    ///
    /// `logs` has each event's log-probability under each regime. Also gives each move's likelihoods, over the chance
    /// of that move given the earlier ones.
    pub fn forward(&self, chain: &Chain, logs: &[f32], weights: &mut Vec<f64>) -> (f64, Vec<f64>) {
        let regimes = chain.initial.len();
        let (mut log, mut ratios) = (0.0, Vec::with_capacity(self.moves.len() * regimes));
        let mut sums = vec![[0f32; LANES]; regimes.div_ceil(LANES)];
        for events in self.moves() {
            for (block, sum) in sums.iter_mut().enumerate() {
                *sum = events.iter().fold([0.0; LANES], |sum, &(event, weight)| {
                    let logs: &[f32; LANES] = &logs.as_chunks().0[event as usize * regimes.div_ceil(LANES) + block];
                    std::array::from_fn(|lane| sum[lane] + weight * logs[lane])
                });
            }
            let sums = &sums.as_flattened()[..regimes];
            let top = sums.iter().copied().fold(f32::NEG_INFINITY, f32::max);
            ratios.extend(sums.iter().map(|sum| f64::from((sum - top).max(-60.0).exp())));
            log += f64::from(top);
        }
        weights.clear();
        for run in &self.runs {
            let mut belief = chain.initial.clone();
            for ratios in ratios[run.start * regimes..run.end * regimes].chunks_exact_mut(regimes) {
                let chance: f64 = belief.iter().zip(&*ratios).map(|(p, ratio)| p * ratio).sum();
                ratios.iter_mut().for_each(|ratio| *ratio *= chance.recip());
                weights.extend(belief.iter().zip(&*ratios).map(|(p, ratio)| p * ratio));
                log += chance.ln();
                belief.fill(0.0);
                for (p, row) in weights[weights.len() - regimes..].iter().zip(chain.moves.chunks_exact(regimes)) {
                    belief.iter_mut().zip(row).for_each(|(next, q)| *next += p * q);
                }
            }
        }
        (log, ratios)
    }

    /// Conditions `weights` on the later moves too, and gives the expected counts of the chain.
    pub fn backward(&self, chain: &Chain, ratios: &[f64], weights: &mut [f64]) -> Chain {
        let regimes = chain.initial.len();
        let (mut counts, mut ahead) = (Chain::zeros(regimes), vec![0.0; regimes]);
        for run in &self.runs {
            let mut future = vec![1.0; regimes];
            for at in run.clone().rev().skip(1) {
                let next = future.iter().zip(&ratios[(at + 1) * regimes..]);
                ahead.iter_mut().zip(next).for_each(|(ahead, (future, ratio))| *ahead = future * ratio);
                let rows = chain.moves.chunks_exact(regimes).zip(counts.moves.chunks_exact_mut(regimes));
                for ((weight, future), (row, counts)) in weights[at * regimes..].iter_mut().zip(&mut future).zip(rows) {
                    counts.iter_mut().zip(&ahead).for_each(|(count, ahead)| *count += *weight * ahead);
                    *future = row.iter().zip(&ahead).map(|(p, ahead)| p * ahead).sum();
                    *weight *= *future;
                }
            }
            counts.initial.iter_mut().zip(&weights[run.start * regimes..]).for_each(|(count, weight)| *count += weight);
        }
        counts.moves.iter_mut().zip(&chain.moves).for_each(|(count, p)| *count *= p);
        counts
    }

    /// The counts of a chain whose regimes are drawn independently from `weights`.
    pub fn chain_counts(&self, weights: &mut [f64], regimes: usize) -> Chain {
        weights.chunks_exact_mut(regimes).for_each(normalise);
        let mut counts = Chain::zeros(regimes);
        for run in &self.runs {
            let rows = weights[run.start * regimes..run.end * regimes].chunks_exact(regimes);
            counts.initial.iter_mut().zip(&weights[run.start * regimes..]).for_each(|(count, weight)| *count += weight);
            for (now, next) in rows.clone().zip(rows.skip(1)) {
                let pairs = now.iter().flat_map(|p| next.iter().map(move |q| p * q));
                counts.moves.iter_mut().zip(pairs).for_each(|(count, p)| *count += p);
            }
        }
        counts
    }

    /// The expected count of each of `events` events under each regime, laid out like the logs.
    pub fn counts(&self, weights: &[f64], regimes: usize, events: usize) -> Vec<f64> {
        let blocks = regimes.div_ceil(LANES);
        let (mut counts, mut padded) = (vec![[0.0; LANES]; events * blocks], vec![[0.0; LANES]; blocks]);
        for (events, weights) in self.moves().zip(weights.chunks_exact(regimes)) {
            padded.as_flattened_mut()[..regimes].copy_from_slice(weights);
            for (block, weights) in padded.iter().enumerate() {
                for &(event, times) in events {
                    let counts = &mut counts[event as usize * blocks + block];
                    *counts = std::array::from_fn(|lane| counts[lane] + f64::from(times) * weights[lane]);
                }
            }
        }
        counts.into_flattened()
    }
}

/// Tables by event pad their regimes to a multiple of this, so that one vector instruction handles that many.
pub const LANES: usize = 4;
