//! Expectation-maximisation for one number of regimes: its starts, its two steps, and a test of what it found.
//!
//! The M step refines the rows that the templates had without a driver, so a regime changes only what the data shows.

use itertools::Itertools;
use rayon::prelude::*;

use super::events::{Chain, Events, LANES, Record};
use super::{Fit, MARGIN, Reader, TRIAL_ROUNDS};
use crate::context::Context;
use crate::data::Run;
use crate::error::Result;
use crate::learn::evidence::ln_rising;
use crate::learn::rows::normalise;
use crate::learn::shrink::Stage;
use crate::learn::tally::By;
use crate::simulate::Stream;

/// The rounds that the best start goes on for, at most.
const ROUNDS: usize = 60;

/// How much a regime may change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Broad groups of rows: enough to find the regimes where the rows are very many.
    Coarse,
    Fine,
}

/// EM on one body of events.
pub struct Em<'a> {
    readers: &'a [Reader<'a>],
    pub events: Events,
    steps: usize,
    detail: Detail,
    context: &'a Context,
}

impl<'a> Em<'a> {
    pub fn new(
        readers: &'a [Reader<'a>],
        records: &[Record],
        runs: &[Run],
        detail: Detail,
        context: &'a Context,
    ) -> Self {
        Self { readers, events: Events::new(records, runs), steps: records.len(), detail, context }
    }

    /// The best fit with `regimes` regimes, which is more than `smaller` has and at most twice as many.
    ///
    /// Each start ranks the moves by a random view of how they surprised the nodes. The first cuts that ranking into
    /// equal parts; the others use it to halve regimes of `smaller`, the most used first.
    pub fn grow(&self, smaller: &Fit, regimes: usize, stream: Stream) -> Result<Fit> {
        let old = smaller.regimes();
        let usage = (0..old).map(|regime| smaller.weights.iter().skip(regime).step_by(old).sum::<f64>()).collect_vec();
        let by_usage = (0..old).sorted_by(|&a, &b| usage[b].total_cmp(&usage[a])).collect_vec();
        let trial = |start: u64| {
            let surprises = self.surprises(start, stream.child(start));
            let (mut weights, mut below) = (vec![0.0; surprises.len() * regimes], vec![0.0; old]);
            for (rank, at) in (0..surprises.len()).sorted_by(|&a, &b| surprises[a].total_cmp(&surprises[b])).enumerate()
            {
                let weights = &mut weights[at * regimes..][..regimes];
                if start == 0 || old == 1 {
                    weights[rank * regimes / surprises.len()] = 1.0;
                } else {
                    weights[..old].copy_from_slice(&smaller.weights[at * old..][..old]);
                    for (new, &halved) in (old..regimes).zip(by_usage.iter().cycle().skip(start as usize - 1)) {
                        let is_upper = 2.0 * below[halved] >= usage[halved];
                        below[halved] += weights[halved];
                        weights.swap(halved, if is_upper { new } else { halved });
                    }
                }
                weights.iter_mut().for_each(|weight| *weight += 0.01);
            }
            let mut fit = self.start(regimes, weights)?;
            self.iterate(&mut fit, TRIAL_ROUNDS).map(|()| fit)
        };
        let starts = if self.detail == Detail::Fine { 4 } else { 2 };
        let trials = (0..starts).into_par_iter().map(trial).collect::<Result<Vec<_>>>()?;
        let mut best = trials.into_iter().max_by(|a, b| a.score.total_cmp(&b.score)).expect("there are starts");
        self.iterate(&mut best, ROUNDS).map(|()| best)
    }

    /// For each move, the sum over its events of a random value for the output, less the value that the row expects.
    ///
    /// Odd starts give each node's own rows their own values, and later starts smooth over time.
    fn surprises(&self, start: u64, stream: Stream) -> Vec<f64> {
        let mut values = Vec::new();
        for (reader, Reader { tally, rows }) in self.readers.iter().enumerate() {
            for (index, row) in rows.chunks_exact(tally.automaton.outputs).enumerate() {
                let own = stream.child(reader as u64).child((index / tally.rows.len()) as u64);
                let value = |output: usize| {
                    if start % 2 == 1 { own } else { stream }.uniform(tally.sequences.outputs[output].0.into())
                };
                let mean: f64 = row.iter().enumerate().map(|(output, p)| p * value(output)).sum();
                values.extend((0..row.len()).map(|output| value(output) - mean));
            }
        }
        let (memory, mut level) = (if start < 2 { 0.0 } else { 0.8 }, 0.0);
        let sums = self.events.moves().map(|events| {
            level =
                memory * level + events.iter().map(|&(event, n)| f64::from(n) * values[event as usize]).sum::<f64>();
            level
        });
        sums.collect()
    }

    /// For each reader, the stages that refine its rows.
    pub fn stages(&self, regimes: usize) -> Vec<Vec<Stage>> {
        use By::{Class, Input, Member, Regime, State};
        // Without the driver, states and inputs stood in for it. The stages without a regime take that back.
        const STAGES: [(&[By], Detail); 9] = [
            (&[Regime], Detail::Coarse),
            (&[State, Input], Detail::Coarse),
            (&[Class, Regime], Detail::Coarse),
            (&[Class, Input, Regime], Detail::Fine),
            (&[State, Regime], Detail::Fine),
            (&[State, Input, Regime], Detail::Fine),
            (&[Member, Regime], Detail::Coarse),
            (&[Member, Class, Input], Detail::Fine),
            (&[Member, State, Input, Regime], Detail::Fine),
        ];
        let stages = |Reader { tally, .. }: &Reader| {
            let wanted = STAGES.iter().filter(|(_, detail)| regimes > 1 && *detail <= self.detail);
            let wanted = wanted.filter(|(features, _)| tally.members > 1 || !features.contains(&Member));
            wanted.map(|(features, _)| tally.stage(features, regimes)).collect()
        };
        self.readers.iter().map(stages).collect()
    }

    /// One round of EM from these distributions over the regimes.
    pub fn start(&self, regimes: usize, mut weights: Vec<f64>) -> Result<Fit> {
        let mut fit = Fit {
            chain: Chain::zeros(regimes),
            chain_counts: self.events.chain_counts(&mut weights, regimes),
            rows: Vec::new(),
            counts: Vec::new(),
            gain: 0.0,
            stages: self.stages(regimes),
            weights,
            log: 0.0,
            score: f64::NEG_INFINITY,
        };
        self.iterate(&mut fit, 1).map(|()| fit)
    }

    pub fn iterate(&self, fit: &mut Fit, rounds: usize) -> Result<()> {
        for _ in 0..rounds {
            self.context.proceed()?;
            let (before, occam) = (fit.log, self.maximise(fit));
            self.expect(fit);
            fit.score = fit.log - occam;
            // A round must gain in proportion to its work.
            let work = self.steps.max(fit.rows.iter().map(Vec::len).sum());
            if (fit.log - before).abs() < 0.02 + 3e-5 * work as f64 {
                break;
            }
        }
        Ok(())
    }

    /// The M step. Returns the Occam factor.
    fn maximise(&self, fit: &mut Fit) -> f64 {
        let (regimes, events) = (fit.regimes(), self.readers.iter().map(|reader| reader.rows.len()).sum());
        let by_event = self.events.counts(&fit.weights, regimes, events);
        let (mut by_event, mut occam) = (by_event.chunks_exact(regimes.next_multiple_of(LANES)), 0.0);
        (fit.rows, fit.counts) = (Vec::new(), Vec::new());
        for (Reader { tally, rows }, stages) in self.readers.iter().zip(&mut fit.stages) {
            let outputs = tally.automaton.outputs;
            let mut counts = vec![0.0; rows.len() * regimes];
            for (entry, by_regime) in (0..rows.len()).zip(&mut by_event) {
                let first = entry / outputs * regimes * outputs + entry % outputs;
                (0..regimes).for_each(|regime| counts[first + regime * outputs] = by_regime[regime]);
            }
            let rows = rows.chunks_exact(outputs).flat_map(|row| std::iter::repeat_n(row, regimes));
            let mut rows = rows.flatten().copied().collect_vec();
            occam += stages.iter_mut().map(|stage| stage.refine(&mut rows, &counts, outputs)).sum::<f64>();
            fit.rows.push(rows);
            fit.counts.push(counts);
        }
        fit.chain = fit.chain_counts.clone();
        let mut usage = fit.chain.moves.chunks_exact(regimes).map(|row| row.iter().sum::<f64>() + 1.0).collect_vec();
        normalise(&mut usage);
        for row in fit.chain.moves.chunks_exact_mut(regimes).chain([&mut fit.chain.initial[..]]) {
            occam += estimate_row(row, &usage);
        }
        occam
    }

    /// Each event's log-probability under each regime.
    fn logs(&self, fit: &Fit) -> Vec<f32> {
        let (regimes, mut logs) = (fit.regimes(), Vec::new());
        for (reader, rows) in self.readers.iter().zip(&fit.rows) {
            let outputs = reader.tally.automaton.outputs;
            for (rows, output) in rows.chunks_exact(regimes * outputs).cartesian_product(0..outputs) {
                let by_regime = rows[output..].iter().step_by(outputs).map(|&p| (p as f32).max(1e-30).ln());
                logs.extend(by_regime.pad_using(regimes.next_multiple_of(LANES), |_| 0.0));
            }
        }
        logs
    }

    /// The E step.
    pub fn expect(&self, fit: &mut Fit) {
        let (log, ratios) = self.events.forward(&fit.chain, &self.logs(fit), &mut fit.weights);
        fit.log = log;
        fit.chain_counts = self.events.backward(&fit.chain, &ratios, &mut fit.weights);
    }

    /// Whether the gain of `fit` needs the nodes to share the regimes. It may instead be memory that one node's template
    /// lacks, and then stays when groups of nodes each get a copy of the driver to themselves.
    pub fn moves_together(&self, fit: &Fit, plain: f64, records: &[Record], runs: &[Run]) -> bool {
        const GROUPS: u32 = 8;
        let logs = self.logs(fit);
        let alone = |group: u32| {
            let own = records.iter().copied().filter(|record| record.node % GROUPS == group).collect_vec();
            Events::new(&own, runs).forward(&fit.chain, &logs, &mut Vec::new()).0
        };
        fit.score > (0..GROUPS).map(alone).sum::<f64>().max(plain) + MARGIN
    }
}

/// Turns counts into probabilities, under a weak prior around `mean`. Returns the Occam factor.
fn estimate_row(row: &mut [f64], mean: &[f64]) -> f64 {
    const STRENGTH: f64 = 2.0;
    let size: f64 = row.iter().sum();
    let mut occam = ln_rising(STRENGTH, size);
    for (count, prior) in row.iter_mut().zip(mean.iter().map(|mean| STRENGTH * mean)) {
        let p = (*count + prior) / (size + STRENGTH);
        occam += *count * p.ln() - ln_rising(prior, *count);
        *count = p;
    }
    occam
}
