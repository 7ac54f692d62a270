//! Solves one strongly connected set of linear equations, to a relative error that is known.
//!
//! Iteration suits large sets that mix quickly, and elimination those that are small, narrow or slow. Neither can be told
//! beforehand, so they take turns with growing allowances. Neither subtracts, so small values keep their precision.

use super::eliminate::eliminate;
use super::{ENDS, Graph};
use crate::check::exact::budget::Resources;
use crate::error::{Error, Result};

/// Two values that are solved for together, such as the probabilities of success and of failure.
pub(super) type Pair = [f64; 2];

/// Sets up to this size are eliminated at once.
const SMALL: usize = 200;
/// The work after which a set is given up: some ten minutes.
const HOPELESS: f64 = 6e11;

/// `x[v] = gains[v] + Σ weight · x[target]`, where the weights of `v` and `exits[v]` sum to 1.
///
/// The unknowns are the graph's vertices after its ends.
pub(super) struct Equations {
    pub graph: Graph,
    pub gains: Vec<Pair>,
    pub exits: Vec<f64>,
}

impl Equations {
    pub fn new() -> Self {
        Self { graph: Graph::new(), gains: vec![[0.0; 2]; ENDS as usize], exits: vec![0.0; ENDS as usize] }
    }

    /// The solution for each vertex, and its relative error, which is at most `tolerance`.
    pub fn solve(&self, tolerance: f64, resources: Resources) -> Result<(Vec<Pair>, f64)> {
        let sweep = 3.0 * self.graph.targets.len() as f64;
        let mut iteration = None;
        let mut allowance = if self.graph.len() <= SMALL { HOPELESS } else { 200.0 * sweep };
        let solution = loop {
            if self.graph.len() > SMALL {
                let iteration = iteration.get_or_insert_with(|| Iteration::new(self));
                if let Some(solution) = iteration.run(self, (allowance / sweep) as usize, tolerance, resources)? {
                    break solution;
                }
            }
            if let Some(values) = eliminate(self, allowance, resources)? {
                break (values, 0.0);
            }
            if allowance >= HOPELESS {
                return Err(Error::limit(
                    "the product is too large to solve directly, and mixes too slowly to iterate",
                ));
            }
            allowance *= 4.0;
        };
        if solution.0.as_flattened().iter().all(|value| value.is_finite()) {
            return Ok(solution);
        }
        Err(Error::limit("the model has events too rare for floating-point numbers")
            .help("ask a step-bounded question"))
    }
}

/// Gauss-Seidel sweeps over the terms of the series that sums to the solution.
///
/// Beside the two values' terms it carries the terms of the exit probability, whose sum is known to be 1, and what is
/// left of that sum. Terms that lie within some ratios of the exit's terms in every vertex do so ever after, which
/// bounds the rest of their series. The sums so far give such ratios too, and those also settle on periodic graphs.
struct Iteration {
    /// The latest terms of the two values and of the exit, and what remains of the exit.
    terms: Vec<[f64; 4]>,
    sums: Vec<[f64; 4]>,
    sweeps: usize,
}

impl Iteration {
    fn new(equations: &Equations) -> Self {
        let count = equations.graph.len();
        let mut iteration = Self { terms: vec![[0.0, 0.0, 0.0, 1.0]; count], sums: vec![[0.0; 4]; count], sweeps: 0 };
        iteration.sweep(equations, |vertex| {
            [equations.gains[vertex][0], equations.gains[vertex][1], equations.exits[vertex], 0.0]
        });
        iteration
    }

    #[inline]
    fn sweep(&mut self, equations: &Equations, first: impl Fn(usize) -> [f64; 4]) {
        for vertex in ENDS as usize..self.terms.len() {
            let term = equations.graph.edges(vertex as u32).fold(first(vertex), |sum, (target, weight)| {
                let term = self.terms[target as usize];
                std::array::from_fn(|lane| sum[lane] + weight * term[lane])
            });
            self.terms[vertex] = term;
            self.sums[vertex] = std::array::from_fn(|lane| self.sums[vertex][lane] + term[lane]);
        }
        self.sweeps += 1;
    }

    fn run(
        &mut self,
        equations: &Equations,
        sweeps: usize,
        tolerance: f64,
        resources: Resources,
    ) -> Result<Option<(Vec<Pair>, f64)>> {
        let end = self.sweeps + sweeps;
        while self.sweeps < end {
            let stride = 8 + self.sweeps.min(1 << 12) / 8;
            resources.spend(3.0 * (stride * equations.graph.targets.len()) as f64)?;
            resources.context.progress("iterating", self.sweeps as u64, 0)?;
            (0..stride).for_each(|_| self.sweep(equations, |_| [0.0; 4]));
            let ranges = [0, 1].map(|lane| {
                let (by_terms, by_sums) = (ratios(&self.terms, lane), ratios(&self.sums, lane));
                [by_terms[0].max(by_sums[0]), by_terms[1].min(by_sums[1])]
            });
            let bounds = |vertex: usize, lane: usize| {
                ranges[lane].map(|ratio| self.sums[vertex][lane] + self.terms[vertex][3] * ratio)
            };
            let widths = (ENDS as usize..self.terms.len()).flat_map(|vertex| [bounds(vertex, 0), bounds(vertex, 1)]);
            let error = widths.map(|[low, high]| if high < 1e-290 { 0.0 } else { (high - low) / (high + low) });
            let error = error.fold(0.0, |most: f64, error| if error.is_nan() { 1.0 } else { most.max(error) });
            if error <= tolerance {
                let middle = |vertex| [0, 1].map(|lane| bounds(vertex, lane)[0].midpoint(bounds(vertex, lane)[1]));
                return Ok(Some(((0..self.terms.len()).map(middle).collect(), error)));
            }
        }
        Ok(None)
    }
}

/// The least and the most ratio of `lane` to the exit's lane.
fn ratios(entries: &[[f64; 4]], lane: usize) -> [f64; 2] {
    let telling = entries.iter().filter(|entry| entry[lane] > 0.0 || entry[2] > 0.0);
    let [least, most] = telling.fold([f64::INFINITY, 0.0], |[least, most]: [f64; 2], entry| {
        // Numbers near the smallest have lost their digits.
        let ratio = entry[lane] / entry[2];
        if entry[2] < 1e-295 { [0.0, f64::INFINITY] } else { [least.min(ratio), most.max(ratio)] }
    });
    if least > most { [0.0, f64::INFINITY] } else { [least, most] }
}
