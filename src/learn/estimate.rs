//! From the counts of an automaton to its probabilities.
//!
//! IOAlergia takes plain frequencies. The search shrinks each row toward its relatives (see [`super::shrink`]), and
//! writes a zero only where the posterior says that the output cannot happen.

use itertools::Itertools;

use super::automaton::{Automaton, ROOT, pooled};
use super::evidence;
use super::sequences::Sequences;
use super::shrink::{Stage, normalise};

/// An output that a row never showed gets probability 0 when the odds that it can happen are below this.
const IMPOSSIBLE: f64 = 0.01;

/// What a stage can tell rows apart by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum By {
    /// The output of the row's state.
    Class,
    State,
    Input,
    Member,
    Regime,
}

/// A learned structure with its counts.
///
/// It has a row for each state and input with data, and for the root. Tables by row hold them for each of `members` in
/// turn, and within a row for each regime, if there are regimes.
pub struct Tally {
    pub sequences: Sequences,
    pub automaton: Automaton,
    /// The state and input of each row.
    pub rows: Vec<(usize, usize)>,
    /// The nodes that have their own probabilities, or 1.
    pub members: usize,
    pub counts: Vec<f64>,
    /// The counts of all members together, by edge.
    by_edge: Vec<u32>,
    /// For each state, whether its inputs make no difference.
    is_deaf: Vec<bool>,
}

impl Tally {
    pub fn new(sequences: Sequences, automaton: &Automaton, members: usize) -> Self {
        let automaton = automaton.tidied(&automaton.count(&sequences.steps));
        let (by_edge, outputs, inputs) = (automaton.count(&sequences.steps), automaton.outputs, sequences.inputs.len());
        let used = by_edge.chunks_exact(outputs).enumerate().filter(|(at, row)| *at == 0 || row.iter().any(|&n| n > 0));
        let rows = used.map(|(at, _)| (at / inputs, at % inputs)).collect_vec();
        let is_deaf = vec![false; automaton.len()];
        let mut tally = Self { sequences, automaton, rows, members, counts: Vec::new(), by_edge, is_deaf };
        let mut counts = vec![0.0; members * tally.rows.len() * outputs];
        tally.each_step(|entry, _, _| counts[entry] += 1.0);
        tally.counts = counts;
        tally
    }

    /// Calls `take` for each step that counts: with its position in `counts`, its member, and, unless it is the first of
    /// its run, the row of the table that shows its output.
    pub fn each_step(&self, mut take: impl FnMut(usize, usize, Option<usize>)) {
        let Automaton { outputs, letters, .. } = self.automaton;
        let mut entries = vec![0; self.automaton.next.len()];
        for (row, (state, input)) in self.rows.iter().enumerate() {
            (0..outputs)
                .for_each(|output| entries[state * letters + input * outputs + output] = row * outputs + output);
        }
        let mut walk = self.automaton.walk(&self.sequences.steps).zip(&self.sequences.steps);
        for segment in &self.sequences.segments {
            let first = segment.member % self.members * self.rows.len() * outputs;
            for (row, (state, step)) in (segment.row..segment.row + segment.steps.len()).zip(&mut walk) {
                if step.weight() > 0 {
                    take(
                        first + entries[state * letters + step.letter()],
                        segment.member,
                        (state != ROOT).then_some(row),
                    );
                }
            }
        }
    }

    /// The stage that groups the rows of a table with `regimes` regimes by these features.
    pub fn stage(&self, features: &[By], regimes: usize) -> Stage {
        let all = itertools::iproduct!(0..self.members, &self.rows, 0..regimes);
        Stage::new(all.map(|(member, &(state, input), regime)| {
            let is_left_out = (features.contains(&By::Input) && self.is_deaf[state]) || (regimes > 1 && state == ROOT);
            let mut key = [0; 4];
            for (part, feature) in key.iter_mut().zip(features) {
                *part = match feature {
                    By::Class => self.automaton.classes[state],
                    By::State => state,
                    By::Input => input,
                    By::Member => member,
                    By::Regime => regime,
                };
            }
            (!is_left_out).then_some(key)
        }))
    }

    fn shared_counts(&self, (state, input): (usize, usize)) -> &[u32] {
        &self.automaton.of(state, &self.by_edge)[input * self.automaton.outputs..][..self.automaton.outputs]
    }

    /// Each row's own frequencies; where a member has no data, those of all members.
    pub fn frequencies(&self) -> Vec<f64> {
        let outputs = self.automaton.outputs;
        let (mut rows, overall) = (self.counts.clone(), pooled(&self.by_edge, outputs));
        for (row, &key) in rows.chunks_exact_mut(outputs).zip(self.rows.iter().cycle()) {
            for fallback in [self.shared_counts(key), &overall] {
                if row.iter().all(|&count| count == 0.0) {
                    row.iter_mut().zip(fallback).for_each(|(count, &shared)| *count = shared.into());
                }
            }
            normalise(row);
        }
        rows
    }

    /// Rows that generalise.
    pub fn estimates(&mut self) -> Vec<f64> {
        use By::{Class, Input, Member, State};
        let outputs = self.automaton.outputs;
        let mut overall = pooled(&self.by_edge, outputs).iter().map(|&count| f64::from(count) + 0.5).collect_vec();
        normalise(&mut overall);
        let mut rows = overall.repeat(self.counts.len() / outputs);
        self.refine(&mut rows, &[&[Class], &[State]]);
        self.is_deaf = self.deaf_states(&rows);
        self.refine(&mut rows, &[&[Class, Input], &[State], &[State, Input]]);
        for (row, is_possible) in rows.chunks_exact_mut(outputs).zip(self.supports().chunks_exact(outputs).cycle()) {
            row.iter_mut().zip(is_possible).filter(|(_, is_possible)| !**is_possible).for_each(|(p, _)| *p = 0.0);
            normalise(row);
        }
        if self.members > 1 {
            self.refine(
                &mut rows,
                &[&[Member], &[Member, Class], &[Member, Class, Input], &[Member, State], &[Member, State, Input]],
            );
        }
        rows
    }

    fn refine(&self, rows: &mut [f64], stages: &[&[By]]) {
        for features in stages {
            self.stage(features, 1).refine(rows, &self.counts, self.automaton.outputs);
        }
    }

    /// The states for which one row does better than free rows, and as well as what the inputs do to their output's other
    /// states. `rows` do not depend on the input yet.
    fn deaf_states(&self, rows: &[f64]) -> Vec<bool> {
        let (outputs, mut tilted) = (self.automaton.outputs, rows.to_vec());
        self.refine(&mut tilted, &[&[By::Class, By::Input]]);
        let mut gains = vec![0.0; self.automaton.len()];
        for (entry, &count) in self.counts.iter().enumerate().filter(|(_, count)| **count > 0.0) {
            gains[self.rows[entry / outputs % self.rows.len()].0] += count * (tilted[entry] / rows[entry]).ln();
        }
        let is_deaf = |(counts, gain): (&[u32], f64)| {
            let possible = evidence::shown(counts, outputs);
            let lead = evidence::together(counts, outputs, possible) - evidence::separate(counts, outputs, possible);
            lead >= 0.0 && gain < 2.0
        };
        self.by_edge.chunks_exact(self.automaton.letters).zip(gains).map(is_deaf).collect()
    }

    /// For each row and output, whether it can happen.
    ///
    /// If it can, its probability is either anything, or like those that it has in other rows of the same class. So a
    /// row has to be long to rule out what is rare everywhere, and need not be for what is common wherever it occurs.
    fn supports(&self) -> Vec<bool> {
        const RELATIVES: usize = 64;
        let Automaton { outputs, letters, ref classes, .. } = self.automaton;
        let size = |counts: &[u32]| f64::from(counts.iter().sum::<u32>());
        let unseen_by_chance = |counts: &[u32]| {
            let shown = f64::from(evidence::shown(counts, outputs).max(1));
            shown / (size(counts) + shown)
        };
        let (mut rates, mut rows) = (vec![Vec::new(); (outputs + 1) * outputs], vec![0.0; outputs + 1]);
        for &(state, input) in &self.rows {
            let counts = self.shared_counts((state, input));
            rows[classes[state]] += 1.0;
            for (rates, &count) in rates[classes[state] * outputs..].iter_mut().zip(counts).filter(|it| *it.1 > 0) {
                rates.push(f64::from(count) / (size(counts) + 1.0));
            }
        }
        let by_class = self.automaton.by_class(&self.by_edge);
        let by_class = by_class.chunks_exact(letters).map(|it| unseen_by_chance(&pooled(it, outputs))).collect_vec();
        let mut supports = Vec::with_capacity(self.rows.len() * outputs);
        for &(state, input) in &self.rows {
            let (class, pool) = (classes[state], pooled(self.automaton.of(state, &self.by_edge), outputs));
            let counts = if self.is_deaf[state] { &pool } else { self.shared_counts((state, input)) };
            let (size, by_chance) = (size(counts), unseen_by_chance(counts));
            let odds = |rates: &Vec<f64>| {
                let sample = rates.iter().step_by(rates.len().div_ceil(RELATIVES));
                let like_others = sample.clone().map(|rate| (1.0 - rate).powf(size)).sum::<f64>() / sample.len() as f64;
                let with = rates.len() as f64;
                (with + 1.0) / (rows[class] - with + 1.0) * (by_chance + like_others) / 2.0
            };
            supports.extend(counts.iter().zip(&rates[class * outputs..]).map(|(&count, rates)| {
                count > 0 || IMPOSSIBLE <= if rates.is_empty() { by_class[class] } else { odds(rates) }
            }));
        }
        supports
    }

    /// For each member: what `rows` gain in log-likelihood, for each step, over the best chain on the outputs alone.
    pub fn gains(&self, rows: &[f64]) -> Vec<f64> {
        let (outputs, length) = (self.automaton.outputs, self.counts.len() / self.members);
        let gain = |(counts, rows): (&[f64], &[f64])| {
            let (mut chain, mut log) = (vec![0; (outputs + 1) * outputs], 0.0);
            for (entry, (&count, p)) in counts.iter().zip(rows).enumerate().skip(outputs).filter(|it| *it.1.0 > 0.0) {
                chain[self.automaton.classes[self.rows[entry / outputs].0] * outputs + entry % outputs] += count as u32;
                log += count * p.ln();
            }
            (log - super::automaton::best_log_likelihood(&chain, outputs))
                / counts[outputs..].iter().sum::<f64>().max(1.0)
        };
        self.counts.chunks_exact(length).zip(rows.chunks_exact(length)).map(gain).collect()
    }
}
