//! The start distribution over a layer, as a product of one for each half.

use itertools::Itertools;

use super::half::{BACK, FRONT};
use super::layer::{Layer, Pick};
use super::prepare::Pin;
use super::program::Weights;
use super::shapes::Shapes;
use super::space::Space;
use super::system::System;

/// A start distribution: for each half, positions and their probabilities.
pub(super) struct Origin(pub [Vec<(usize, f64)>; 2]);

impl Origin {
    pub fn len(&self) -> f64 {
        self.0[FRONT].len() as f64 * self.0[BACK].len() as f64
    }

    /// The expected value, where a state's value is that of the pick for its letter.
    pub fn expect(&self, layer: &Layer, picks: &[Pick], weights: Weights) -> f64 {
        let weigh = |p: f64| if weights == Weights::Ones { 1.0 } else { p };
        let value = |front, back| match picks[layer.letters.of(front, back)] {
            Pick::Constant(value) => value,
            Pick::From(values) => values.numbers()[layer.index(front, back)],
            Pick::Keep => 0.0,
        };
        let row = |front| self.0[BACK].iter().map(|&(back, p)| weigh(p) * value(front, back)).sum::<f64>();
        self.0[FRONT].iter().map(|&(front, p)| weigh(p) * row(front)).sum::<f64>() + 0.0
    }
}

impl Space<'_> {
    /// The start distribution over `layer`, given `pin`.
    pub fn origin(&self, layer: usize, pin: Pin) -> Origin {
        let pinned = pin.and_then(|(node, output)| Some((self.system.unit_of(node)?, output)));
        let fits = |unit: usize, state: u32| {
            pinned.is_none_or(|it| it.0 != unit || self.system.units[unit].states[state as usize].1 == it.1)
        };
        let mut halves = [FRONT, BACK].map(|half| self.layers[layer].start(self.system, half, &self.store, &fits));
        for half in halves.iter_mut().filter(|_| pinned.is_some()) {
            let mass: f64 = half.iter().map(|&(_, p)| p).sum();
            half.iter_mut().for_each(|(_, p)| *p /= mass);
        }
        Origin(halves)
    }
}

impl Layer<'_> {
    /// The start distribution of one half: each state's position and probability. Only states of a unit that `fit` count.
    fn start(
        &self,
        system: &System,
        half: usize,
        store: &Shapes,
        fits: &impl Fn(usize, u32) -> bool,
    ) -> Vec<(usize, f64)> {
        let reached = self.halves[half].units.iter().fold(vec![(self.shapes[half], 0, 1.0)], |reached, &unit| {
            let starts = system.units[unit].start.iter().copied().filter(|&(state, _)| fits(unit, state));
            let pairs = reached.into_iter().cartesian_product(starts);
            let extend = |((shape, position, before), (state, p))| {
                let branch = store.branch(shape, state);
                (branch.rest, position + branch.offset, before * p)
            };
            pairs.map(extend).collect()
        });
        reached.into_iter().map(|(_, position, p)| (position, p)).collect()
    }
}
