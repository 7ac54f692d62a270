//! The score of an automaton: the evidence of its states' counts, less the cost of describing its edges.
//!
//! A state may ignore its input, or have a free row for each. Where inputs push all states of an output the same way,
//! as a count of neighbours does, a state may also be a *tilt* of rows that those states share: it then pays for one row
//! however many inputs there are.
//!
//! An edge pays for naming its target among the states with that output. Inputs that lead the same way pay once.

use itertools::Itertools;
use smallvec::SmallVec;

use crate::learn::automaton::{Automaton, best_log_likelihood, pooled};
use crate::learn::evidence::{self, ln_factorial, tilt_cost};

/// What a state costs beyond its rows and edges. Many splits are tried, and the best of them gains a little by chance.
const STATE_COST: f64 = 2.0;

/// Scores the states of automata for one body of data.
#[derive(Clone)]
pub struct Scorer {
    outputs: usize,
    /// For each class, the outputs that ever follow it.
    possible: Vec<u32>,
    /// For each class, the rows that its states may tilt, with their logs.
    shared: Vec<Vec<(f64, f64)>>,
    /// What those rows cost.
    pub charge: f64,
}

/// What one state adds to the score.
#[derive(Clone, Debug, Default)]
pub struct Share {
    /// All that depends on the state alone.
    pub own: f64,
    /// The output of each distinct target. A state with none is dead.
    pub links: SmallVec<u32, 12>,
}

impl Scorer {
    /// A scorer without tilts.
    pub fn new(automaton: &Automaton, counts: &[u32]) -> Self {
        let by_class = automaton.by_class(counts);
        let possible = by_class.chunks_exact(automaton.letters).map(|it| evidence::shown(it, automaton.outputs));
        Self { outputs: automaton.outputs, possible: possible.collect(), shared: Vec::new(), charge: 0.0 }
    }

    /// The same, with rows to tilt that suit the states of `automaton`.
    pub fn with_tilts(&self, automaton: &Automaton, counts: &[u32]) -> Self {
        let (outputs, by_class) = (self.outputs, automaton.by_class(counts));
        let mut scorer = Self { shared: Vec::new(), charge: 0.0, ..self.clone() };
        for (class, seen) in by_class.chunks_exact(automaton.letters).enumerate() {
            let (pool, possible) = (pooled(seen, outputs), self.possible[class]);
            let size = f64::from(pool.iter().sum::<u32>().max(1));
            let prior = pool.iter().map(|&count| f64::from(count) / size + 1e-9).collect_vec();
            let mut shared = prior.iter().cycle().take(seen.len()).map(|&p| (p, p.ln())).collect_vec();
            // Iterative proportional fitting, between the shared rows and the states' tilts.
            for _ in 0..8 {
                let mut expected = vec![0.0; seen.len()];
                for state in (0..automaton.len()).filter(|&state| automaton.classes[state] == class) {
                    let counts = automaton.of(state, counts);
                    let tilt = fit_tilt(&shared, counts, &pooled(counts, outputs));
                    each_expected(&shared, counts, &tilt, |letter, _, count| expected[letter] += count);
                }
                for (letter, (p, log)) in shared.iter_mut().enumerate() {
                    let prior = prior[letter % outputs];
                    *p *= (f64::from(seen[letter]) + prior) / (expected[letter] + prior);
                    *log = p.ln();
                }
            }
            let cost_of_rows = best_log_likelihood(seen, outputs) - evidence::separate(seen, outputs, possible);
            scorer.charge += (cost_of_rows - tilt_cost(&pool)).max(0.0);
            scorer.shared.push(shared);
        }
        scorer
    }

    pub fn has_tilts(&self) -> bool {
        !self.shared.is_empty()
    }

    /// The log marginal likelihood of one state's counts.
    pub fn evidence(&self, class: usize, counts: &[u32]) -> f64 {
        let (outputs, possible) = (self.outputs, self.possible[class]);
        if counts.len() == outputs {
            return evidence::row(counts, possible);
        }
        let pool = pooled(counts, outputs);
        let plain = evidence::row(&pool, possible).max(evidence::separate(counts, outputs, possible));
        self.shared.get(class).map_or(plain, |shared| plain.max(tilted(shared, counts, &pool)))
    }

    /// The share of a state with these counts and targets.
    pub fn share(&self, class: usize, counts: &[u32], next: &[u32]) -> Share {
        let mut share = Share::default();
        let mut targets: SmallVec<(u32, u32), 8> = SmallVec::new();
        for output in 0..self.outputs {
            targets.clear();
            for letter in (output..counts.len()).step_by(self.outputs).filter(|&letter| counts[letter] > 0) {
                match targets.iter_mut().find(|(target, _)| *target == next[letter]) {
                    Some((_, inputs)) => *inputs += 1,
                    None => targets.push((next[letter], 1)),
                }
            }
            share.links.extend(targets.iter().map(|_| output as u32));
            if targets.len() > 1 {
                // The odds against this split of the inputs, in a Chinese restaurant process.
                let inputs: u32 = targets.iter().map(|target| target.1).sum();
                share.own +=
                    targets.iter().map(|it| ln_factorial(it.1 - 1)).sum::<f64>() - ln_factorial(inputs - 1) - 0.5;
            }
        }
        if !share.links.is_empty() {
            share.own += self.evidence(class, counts) - STATE_COST;
        }
        share
    }
}

/// For each class: its living states, and the links that name one of them.
#[derive(Clone, Debug)]
pub struct Census(Vec<(u32, u32)>);

impl Census {
    pub fn new(outputs: usize) -> Self {
        Self(vec![(0, 0); outputs + 1])
    }

    /// Counts a state in (`sign` 1) or out (-1).
    pub fn enter(&mut self, class: usize, share: &Share, sign: i32) {
        let living = &mut self.0[class].0;
        *living = living.wrapping_add_signed(if share.links.is_empty() { 0 } else { sign });
        for &output in &share.links {
            let links = &mut self.0[output as usize].1;
            *links = links.wrapping_add_signed(sign);
        }
    }

    /// What the links cost, given that the states of a class can be numbered in any order.
    pub fn cost(&self) -> f64 {
        let several = self.0.iter().filter(|&&(states, _)| states > 1);
        several.map(|&(states, links)| f64::from(links) * f64::from(states).ln() - ln_factorial(states)).sum()
    }
}

type Tilt = SmallVec<f64, 16>;

/// Calls `take` with each letter of a row that has data, its output, and the count that `tilt` expects of it.
#[inline]
fn each_expected(shared: &[(f64, f64)], counts: &[u32], tilt: &[f64], mut take: impl FnMut(usize, usize, f64)) {
    let outputs = tilt.len();
    for (input, (shared, counts)) in shared.chunks_exact(outputs).zip(counts.chunks_exact(outputs)).enumerate() {
        let size: u32 = counts.iter().sum();
        if size > 0 {
            let scale = f64::from(size) / shared.iter().zip(tilt).map(|(p, tilt)| p.0 * tilt).sum::<f64>();
            (0..outputs).for_each(|at| take(input * outputs + at, at, scale * shared[at].0 * tilt[at]));
        }
    }
}

/// A factor for each output that makes the shared rows expect the counts `pool`.
fn fit_tilt(shared: &[(f64, f64)], counts: &[u32], pool: &[u32]) -> Tilt {
    let mut tilt: Tilt = pool.iter().map(|_| 1.0).collect();
    for _ in 0..2 {
        let mut expected: Tilt = pool.iter().map(|_| 1e-9).collect();
        each_expected(shared, counts, &tilt, |_, output, count| expected[output] += count);
        for ((tilt, &seen), expected) in tilt.iter_mut().zip(pool).zip(expected) {
            *tilt *= (f64::from(seen) + 1e-9) / expected;
        }
    }
    tilt
}

fn tilted(shared: &[(f64, f64)], counts: &[u32], pool: &[u32]) -> f64 {
    let tilt = fit_tilt(shared, counts, pool);
    let mut log: f64 =
        pool.iter().zip(&tilt).filter(|it| *it.0 > 0).map(|(&count, it)| f64::from(count) * it.ln()).sum();
    for (shared, counts) in shared.chunks_exact(pool.len()).zip(counts.chunks_exact(pool.len())) {
        let size: u32 = counts.iter().sum();
        if size > 0 {
            let sum: f64 = shared.iter().zip(&tilt).map(|(p, tilt)| p.0 * tilt).sum();
            log += shared.iter().zip(counts).map(|(p, &count)| f64::from(count) * p.1).sum::<f64>()
                - f64::from(size) * sum.ln();
        }
    }
    log - tilt_cost(pool)
}
