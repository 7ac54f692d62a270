//! The score of an automaton: the evidence of its states' counts, less the cost of describing its edges.
//!
//! A state may ignore its input, or have a free row for each. Where inputs push all states of an output the same way,
//! as a count of neighbours does, a state may also be a *tilt* of rows that those states share: it then pays for one row
//! however many inputs there are.
//!
//! An edge pays for naming its target among the states with that output. Inputs that lead the same way pay once.

use itertools::Itertools;
use smallvec::SmallVec;

use crate::learn::automaton::Automaton;
use crate::learn::evidence::{self, ln_factorial, tilt_cost};
use crate::learn::rows::{best_log_likelihood, pooled, shown};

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
    charge: f64,
}

/// What one state adds to the score.
#[derive(Clone, Debug, Default)]
pub struct Share {
    /// All that depends on the state alone.
    pub own: f64,
    /// Each output that it shows, with its number of distinct targets. A state with none is dead.
    pub links: SmallVec<(u32, u32), 8>,
}

impl Scorer {
    /// A scorer without tilts.
    pub fn new(automaton: &Automaton, counts: &[u32]) -> Self {
        let by_class = automaton.by_class(counts);
        let possible = by_class.chunks_exact(automaton.letters).map(|it| shown(it, automaton.outputs));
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

    /// The distinct targets that a state has for one output, and what dividing its inputs among them adds to the score.
    #[inline]
    pub fn links(&self, output: usize, counts: &[u32], next: &[u32]) -> (u32, f64) {
        if counts.len() == self.outputs {
            return (u32::from(counts[output] > 0), 0.0);
        }
        let mut targets: SmallVec<(u32, u32), 8> = SmallVec::new();
        for letter in (output..counts.len()).step_by(self.outputs).filter(|&letter| counts[letter] > 0) {
            match targets.iter_mut().find(|(target, _)| *target == next[letter]) {
                Some((_, inputs)) => *inputs += 1,
                None => targets.push((next[letter], 1)),
            }
        }
        if targets.len() < 2 {
            return (targets.len() as u32, 0.0);
        }
        // The odds against this split of the inputs, in a Chinese restaurant process.
        let inputs: u32 = targets.iter().map(|target| target.1).sum();
        let log = targets.iter().map(|it| ln_factorial(it.1 - 1)).sum::<f64>() - ln_factorial(inputs - 1) - 0.5;
        (targets.len() as u32, log)
    }

    /// The share of a state with these counts and targets.
    pub fn share(&self, class: usize, counts: &[u32], next: &[u32]) -> Share {
        let mut share = Share::default();
        for (output, _) in pooled(counts, self.outputs).iter().enumerate().filter(|(_, count)| **count > 0) {
            let (links, log) = self.links(output, counts, next);
            share.links.push((output as u32, links));
            share.own += log;
        }
        if !share.links.is_empty() {
            share.own += self.evidence(class, counts) - STATE_COST;
        }
        share
    }

    /// The share of each state of an automaton with these counts, and their census.
    pub fn shares(&self, automaton: &Automaton, counts: &[u32]) -> (Vec<Share>, Census) {
        let mut census = Census(vec![(0, 0); self.outputs + 1]);
        let share = |(state, &class): (usize, &usize)| {
            let share = self.share(class, automaton.of(state, counts), automaton.of(state, &automaton.next));
            census.enter(class, &share, 1);
            share
        };
        (automaton.classes.iter().enumerate().map(share).collect(), census)
    }

    pub fn total(&self, shares: &[Share], census: &Census) -> f64 {
        shares.iter().map(|share| share.own).sum::<f64>() - census.cost() - self.charge
    }

    /// The score of an automaton with these counts.
    pub fn score(&self, automaton: &Automaton, counts: &[u32]) -> f64 {
        let (shares, census) = self.shares(automaton, counts);
        self.total(&shares, &census)
    }
}

/// For each class: its living states, and the links that name one of them.
#[derive(Clone, Debug)]
pub struct Census(Vec<(u32, u32)>);

impl Census {
    /// Counts a state in (`sign` 1) or out (-1).
    pub fn enter(&mut self, class: usize, share: &Share, sign: i32) {
        let living = &mut self.0[class].0;
        *living = living.wrapping_add_signed(if share.links.is_empty() { 0 } else { sign });
        share.links.iter().for_each(|&(output, links)| self.link(output as usize, sign * links as i32));
    }

    /// Counts more links, or fewer, to the states with this output.
    pub fn link(&mut self, output: usize, more: i32) {
        self.0[output].1 = self.0[output].1.wrapping_add_signed(more);
    }

    /// What the links cost.
    pub fn cost(&self) -> f64 {
        self.0.iter().map(|&(states, links)| naming_cost(states, links)).sum()
    }

    /// The least that one more state of this class costs.
    pub fn price(&self, class: usize) -> f64 {
        let (states, links) = self.0[class];
        STATE_COST + (naming_cost(states + 1, links) - naming_cost(states, links)).max(0.0)
    }
}

/// What it costs to name one of `states` for each of `links`, given that the states can be numbered in any order.
#[inline]
fn naming_cost(states: u32, links: u32) -> f64 {
    if states > 1 { f64::from(links) * f64::from(states).ln() - ln_factorial(states) } else { 0.0 }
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
