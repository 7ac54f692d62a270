//! The staged step as an explicit graph, for unbounded questions on MDPs, and on chains that are small or slow.
//!
//! A *state* vertex picks one of its edges: one for each way to resolve that step's choices. A *coin* vertex follows its
//! edges at random, and stands for one unit's move. So the graph is an ordinary MDP with about units × states edges,
//! and a choice is made before any coin of its step.

mod acceptance;
mod analysis;
mod components;
mod eliminate;
mod extract;
mod linear;
mod long_run;
mod product;
mod queries;
mod solver;

use std::ops::Range;

pub(super) use product::Chain;
pub(super) use queries::Explicit;

/// The vertices without edges that every graph starts with: the formula failed, it held, or its condition failed.
const FAILED: u32 = 0;
const HELD: u32 = 1;
const VOID: u32 = 2;
const ENDS: u32 = 3;

/// Edges by vertex.
#[derive(Clone)]
struct Graph {
    /// Where the edges of each vertex start, and where the last end.
    starts: Vec<usize>,
    targets: Vec<u32>,
    weights: Vec<f64>,
    is_state: Vec<bool>,
}

impl Graph {
    fn new() -> Self {
        Self {
            starts: vec![0; ENDS as usize + 1],
            targets: Vec::new(),
            weights: Vec::new(),
            is_state: vec![false; ENDS as usize],
        }
    }

    /// The graph with these edges, each a source, a target and a weight. A vertex's edges keep their order.
    fn from_edges(is_state: Vec<bool>, edges: impl Iterator<Item = (u32, u32, f64)> + Clone) -> Self {
        let mut starts = vec![0; is_state.len() + 2];
        edges.clone().for_each(|(source, ..)| starts[source as usize + 2] += 1);
        (2..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let count = starts[starts.len() - 1];
        let (mut targets, mut weights) = (vec![0; count], vec![0.0; count]);
        for (source, target, weight) in edges {
            let at = &mut starts[source as usize + 1];
            (targets[*at], weights[*at]) = (target, weight);
            *at += 1;
        }
        starts.pop();
        Self { starts, targets, weights, is_state }
    }

    fn len(&self) -> usize {
        self.is_state.len()
    }

    fn vertices(&self) -> Range<u32> {
        0..self.len() as u32
    }

    fn bytes(&self) -> usize {
        9 * self.len() + 12 * self.targets.len()
    }

    fn push_edge(&mut self, target: u32, weight: f64) {
        self.targets.push(target);
        self.weights.push(weight);
    }

    /// Adds the vertex whose edges were just pushed.
    fn close_vertex(&mut self, is_state: bool) {
        self.starts.push(self.targets.len());
        self.is_state.push(is_state);
    }

    #[inline]
    fn is_state(&self, vertex: u32) -> bool {
        self.is_state[vertex as usize]
    }

    #[inline]
    fn targets(&self, vertex: u32) -> &[u32] {
        &self.targets[self.starts[vertex as usize]..self.starts[vertex as usize + 1]]
    }

    #[inline]
    fn edges(&self, vertex: u32) -> impl Iterator<Item = (u32, f64)> + Clone {
        let range = self.starts[vertex as usize]..self.starts[vertex as usize + 1];
        self.targets[range.clone()].iter().copied().zip(self.weights[range].iter().copied())
    }

    fn all_edges(&self) -> impl Iterator<Item = (u32, u32, f64)> + Clone {
        self.vertices().flat_map(|source| self.edges(source).map(move |(target, weight)| (source, target, weight)))
    }

    /// Where `vertex` can lead when each state follows `policy`.
    #[inline]
    fn followed<'a>(&'a self, vertex: u32, policy: &'a [u32]) -> &'a [u32] {
        if self.is_state(vertex) { std::slice::from_ref(&policy[vertex as usize]) } else { self.targets(vertex) }
    }
}
