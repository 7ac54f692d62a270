//! Unbounded questions on large products, by repeating the staged step, with bounds that hold.
//!
//! Its Boolean form finds the `qualities`: what can happen, and what surely does. The rest are `sums` of series. This
//! needs no graph, and a few vectors for each residual. Where it does not converge, the caller turns to the graph.

mod qualities;
mod sums;

use std::hash::Hash;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::budget::Resources;
use super::half::{BACK, FRONT};
use super::layer::{Layer, Pick};
use super::origin::Origin;
use super::outcome::{Memory, Outcome, Root};
use super::space::Space;
use super::stepper::Stepper;
use super::vector::{LANES, Vector};
use crate::error::Result;
use crate::logic::{Letter, Monitor};
use crate::syntax::Extreme;

/// The steps between two looks at a series. Periods of 2, 3 and 6 do no harm.
const STRIDE: usize = 6;
/// An automaton may have one state for so many steps of patience: values take about as many steps to cross it.
const STEPS_PER_STATE: usize = 4;

/// What the outcomes stand for: a false verdict, a true one, and an open residual unless it has a vector.
#[derive(Clone, Copy)]
struct Worth([f64; 3]);

impl Worth {
    const NOTHING: Self = Self([0.0; 3]);
    const FAILURE: Self = Self([1.0, 0.0, 0.0]);
    const SUCCESS: Self = Self([0.0, 1.0, 0.0]);
    const WAITING: Self = Self([0.0, 0.0, 1.0]);
}

/// An automaton: the outcome of each letter for each of its roots, and then for each of its states.
struct Table {
    roots: usize,
    outcomes: Vec<Outcome>,
}

type States<T> = IndexSet<T, FxBuildHasher>;

pub(super) struct Series<'a> {
    space: &'a Space<'a>,
    transition: usize,
    layer: &'a Layer<'a>,
    stepper: Stepper<'a>,
    resources: Resources<'a>,
    origins: Vec<Origin>,
    /// The states of `table`.
    memories: States<Memory>,
    table: Table,
    /// For each line of a vector, the lanes that a step gives a value.
    valid: Vec<u8>,
    /// The steps after which a series is given up.
    patience: usize,
}

impl Table {
    /// The automaton that `roots` and the `states` so far lead to by `step`, unless it is too large for `patience`.
    fn explore<T: Copy + Hash + Eq>(
        (roots, states): (&[T], &mut States<T>),
        (letters, patience): (&[Letter], usize),
        step: impl Fn(T, Letter, &mut Monitor) -> Result<Outcome<T>>,
        monitor: &mut Monitor,
        resources: Resources,
    ) -> Result<Option<Self>> {
        let mut outcomes = Vec::new();
        for next in 0.. {
            let Some(&state) = roots.get(next).or_else(|| states.get_index(next - roots.len())) else { break };
            if states.len() > roots.len() + patience / STEPS_PER_STATE {
                return Ok(None);
            }
            resources.spend(100.0 * letters.len() as f64)?;
            resources.afford((monitor.bytes() + 32 * outcomes.len()) as f64)?;
            for &letter in letters {
                outcomes.push(step(state, letter, monitor)?.numbered(states, 0));
            }
        }
        Ok(Some(Self { roots: roots.len(), outcomes }))
    }
}

impl<'a> Series<'a> {
    /// Prepares `roots` over a `transition` from a layer to itself, unless their automaton is too large. On an MDP,
    /// `extreme` is that of their becoming true.
    pub fn new(
        space: &'a Space<'a>,
        transition: usize,
        roots: &[Root],
        (patience, extreme): (usize, Option<Extreme>),
        monitor: &mut Monitor,
        resources: Resources<'a>,
    ) -> Result<Option<Self>> {
        let at = space.transitions[transition].layers[0];
        let (layer, mut memories) = (&space.layers[at], States::default());
        let (starts, within) = (roots.iter().map(|root| root.memory).collect_vec(), (&layer.letters.all[..], patience));
        let Some(table) = Table::explore((&starts, &mut memories), within, Outcome::of_memory, monitor, resources)?
        else {
            return Ok(None);
        };
        let stepper =
            space.stepper((3 + usize::from(extreme.is_some())) * memories.len().max(1), extreme, resources)?;
        let mut valid = vec![0u8; layer.lines()];
        for members in space.steps[space.transitions[transition].step].blocks() {
            for (&front, &back) in members[FRONT].iter().cartesian_product(&members[BACK]) {
                let index = layer.index(front as usize, back as usize);
                valid[index / LANES] |= 1 << (index % LANES);
            }
        }
        let origins = roots.iter().map(|root| space.origin(at, root.pin)).collect();
        Ok(Some(Self { space, transition, layer, stepper, resources, origins, memories, table, valid, patience }))
    }

    fn picks<'v>(&self, row: usize, vectors: &'v [Vector], Worth(worth): Worth) -> Vec<Pick<'v>> {
        let letters = self.layer.letters.all.len();
        let pick = |outcome: &Outcome| match *outcome {
            Outcome::Verdict(holds) => Pick::Constant(worth[usize::from(holds)]),
            Outcome::Void => Pick::Constant(0.0),
            Outcome::Open(residual) => vectors.get(residual as usize).map_or(Pick::Constant(worth[2]), Pick::From),
        };
        self.table.outcomes[row * letters..][..letters].iter().map(pick).collect()
    }

    fn pull(&self, picks: &[Pick]) -> Result<Vector> {
        let step = &self.space.steps[self.space.transitions[self.transition].step];
        self.resources.spend(step.work + self.layer.lines() as f64)?;
        self.space.pull(&self.stepper, self.transition, picks, None)
    }

    /// The vector of each residual one step further back.
    fn advance(&self, vectors: &[Vector], worth: Worth) -> Result<Vec<Vector>> {
        let rows = self.table.roots..self.table.outcomes.len() / self.layer.letters.all.len();
        rows.map(|row| self.pull(&self.picks(row, vectors, worth))).collect()
    }

    fn release(&self, vectors: Vec<Vector>) {
        vectors.into_iter().for_each(|vector| self.stepper.vectors.give(vector));
    }

    fn at_roots(&self, vectors: &[Vector], worth: Worth) -> Vec<f64> {
        let each = self.origins[..self.table.roots].iter().enumerate();
        each.map(|(root, it)| it.expect(self.layer, &self.picks(root, vectors, worth), self.stepper.weights)).collect()
    }

    /// The numbers of `vectors` that mean something.
    fn entries<'v>(&'v self, vectors: &'v [Vector]) -> impl Iterator<Item = f64> {
        let lines = vectors.iter().flat_map(|vector| vector.iter().zip(&self.valid));
        lines.flat_map(|(line, &valid)| (0..LANES).filter(move |lane| valid >> lane & 1 == 1).map(|lane| line.0[lane]))
    }

    /// A vector that has `value` everywhere.
    fn constant(&self, value: f64) -> Result<Vector> {
        let mut vector = self.stepper.vectors.take(self.layer.lines())?;
        vector.numbers_mut().fill(value);
        Ok(vector)
    }
}

/// Changes each entry of `vectors` by that of `others`. With no others, nothing changes.
fn combine(vectors: &mut [Vector], others: &[Vector], change: impl Fn(f64, f64) -> f64) {
    for (vector, other) in vectors.iter_mut().zip(others) {
        vector.numbers_mut().iter_mut().zip(other.numbers()).for_each(|(entry, &other)| *entry = change(*entry, other));
    }
}
