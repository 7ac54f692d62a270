//! Builds graphs: that of a system, and the product of a graph with a deterministic automaton.

use std::hash::Hash;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::{ENDS, FAILED, Graph, HELD, VOID};
use crate::check::exact::budget::Resources;
use crate::check::exact::half::BACK;
use crate::check::exact::outcome::Outcome;
use crate::check::exact::prepare::Pin;
use crate::check::exact::space::Space;
use crate::check::exact::stages::{Sink, Stages};
use crate::check::exact::step::Actions;
use crate::error::{Error, Result};
use crate::logic::Letter;

/// The memory of a vertex through all the analyses, and its work.
const BYTES_PER_VERTEX: f64 = 220.0;
const WORK_PER_VERTEX: f64 = 400.0;

/// The graph of a system. After the ends come its states, in the order of their layer.
pub(in crate::check::exact) struct Chain {
    pub(super) graph: Graph,
    pub(super) letters: Vec<Letter>,
    pub(super) guessed: Vec<bool>,
    /// A coin vertex for the start distribution under each pin.
    pub(super) origins: Vec<(Pin, u32)>,
}

struct Edges<'a> {
    edges: Vec<(u32, u32, f64)>,
    guessed: Vec<u32>,
    /// The vertex of slot 0, the slot of the first successor, and the vertices of the successors.
    first: usize,
    inputs: (usize, Vec<u32>),
    resources: Resources<'a>,
}

impl Sink for Edges<'_> {
    const REUSES: bool = false;

    fn mix(&mut self, to: usize, length: usize, sources: &[(usize, f64)], guessed: bool) -> Result<()> {
        if self.edges.len() + length * sources.len() > self.edges.capacity() {
            afford((self.first + to + length) as f64, self.resources)?;
        }
        let vertex = |slot: usize| match self.inputs.1.get(slot.wrapping_sub(self.inputs.0)) {
            Some(state) => ENDS + state,
            None => (self.first + slot) as u32,
        };
        for offset in 0..length {
            self.edges.extend(sources.iter().map(|&(from, p)| (vertex(to + offset), vertex(from + offset), p)));
            self.guessed.extend(guessed.then(|| vertex(to + offset)));
        }
        Ok(())
    }
}

fn afford(vertices: f64, resources: Resources) -> Result<()> {
    resources.afford(BYTES_PER_VERTEX * vertices)?;
    resources.budget.foresee(WORK_PER_VERTEX * vertices)?;
    if vertices > 2e9 {
        return Err(Error::limit("the product has over two billion vertices"));
    }
    resources.context.progress("building the product", vertices as u64, 0)
}

impl Chain {
    /// The graph over the closed, unsplit `layer`. States whose letter is not `live` get no edges.
    pub fn new(
        space: &mut Space,
        layer: usize,
        live: &[bool],
        pins: impl Iterator<Item = Pin>,
        resources: Resources,
    ) -> Result<Self> {
        let starts = pins.unique().map(|pin| (pin, space.origin(layer, pin))).collect_vec();
        let (layer, store) = (&space.layers[layer], &mut space.store);
        let (half, states) = (&layer.halves[BACK], &layer.states[BACK]);
        let moving = (0..states.count).filter(|&state| live[layer.letters.of(0, state)]).collect_vec();
        let actions = Actions::new(half, moving.iter().map(|&state| states.get(state)), &[], store, resources)?;
        let mut stages = Stages::new(half.movers());
        let successors = stages.successors(store, actions.rows);
        let first = ENDS as usize + states.count + starts.len();
        let inputs = (store.size(actions.rows), store.positions(successors, layer.shapes[BACK]));
        let mut sink = Edges { edges: Vec::new(), guessed: Vec::new(), first, inputs, resources };
        let slots = if moving.is_empty() { 0 } else { stages.emit(store, actions.rows, &mut sink)? };

        let mut edges = sink.edges;
        for (at, &state) in moving.iter().enumerate() {
            edges.extend(actions.of(at).iter().map(|&action| (ENDS + state as u32, first as u32 + action, 1.0)));
        }
        let origins = starts.iter().map(|(pin, _)| *pin).zip(ENDS + states.count as u32..).collect_vec();
        for ((_, origin), &(_, vertex)) in starts.iter().zip(&origins) {
            edges.extend(origin.0[BACK].iter().map(|&(state, p)| (vertex, ENDS + state as u32, p)));
        }
        let is_state = (0..first + slots).map(|vertex| vertex.wrapping_sub(ENDS as usize) < states.count).collect();
        let mut guessed = vec![false; first + slots];
        sink.guessed.into_iter().for_each(|vertex| guessed[vertex as usize] = true);
        let letters = (0..states.count).map(|state| layer.letters.all[layer.letters.of(0, state)]).collect();
        Ok(Self { graph: Graph::from_edges(is_state, edges.iter().copied()), letters, guessed, origins })
    }

    /// The letter of a state vertex.
    pub(super) fn letter(&self, vertex: u32) -> Letter {
        self.letters[(vertex - ENDS) as usize]
    }

    pub(super) fn origin(&self, pin: Pin) -> u32 {
        self.origins.iter().find(|origin| origin.0 == pin).expect("every pin has its origin").1
    }
}

/// The part of the product of a graph and an automaton that some roots reach.
pub(super) struct Product<M> {
    pub graph: Graph,
    /// For each vertex after the ends: the vertex of the factor, and the memory after the last state's letter.
    pairs: IndexSet<(u32, M), FxBuildHasher>,
}

impl<M: Copy + Eq + Hash> Product<M> {
    /// The product over the vertices of `factor` that are `allowed`. Edges keep their order.
    pub fn new(
        factor: &Graph,
        roots: impl IntoIterator<Item = (u32, M)>,
        allowed: impl Fn(u32) -> bool,
        mut arrive: impl FnMut(M, u32) -> Result<Outcome<M>>,
        resources: Resources,
    ) -> Result<Self> {
        let mut product = Self { graph: Graph::new(), pairs: roots.into_iter().collect() };
        while let Some(&(vertex, memory)) = product.pairs.get_index(product.graph.len() - ENDS as usize) {
            if product.graph.len().is_multiple_of(1 << 14) {
                afford(product.pairs.len() as f64 + factor.bytes() as f64 / BYTES_PER_VERTEX, resources)?;
            }
            for (target, weight) in factor.edges(vertex).filter(|&(target, _)| allowed(target)) {
                let outcome = if factor.is_state(target) { arrive(memory, target)? } else { Outcome::Open(memory) };
                let target = match outcome {
                    Outcome::Open(memory) => ENDS + product.pairs.insert_full((target, memory)).0 as u32,
                    Outcome::Verdict(true) => HELD,
                    Outcome::Verdict(false) => FAILED,
                    Outcome::Void => VOID,
                };
                product.graph.push_edge(target, weight);
            }
            product.graph.close_vertex(factor.is_state(vertex));
        }
        resources.spend(WORK_PER_VERTEX * product.graph.len() as f64)?;
        Ok(product)
    }

    /// The vertex of the factor and the memory of a vertex that is no end.
    pub fn pair(&self, vertex: u32) -> (u32, M) {
        self.pairs[(vertex - ENDS) as usize]
    }

    pub fn find(&self, vertex: u32, memory: M) -> Option<u32> {
        self.pairs.get_index_of(&(vertex, memory)).map(|index| ENDS + index as u32)
    }
}
