//! Conditions on one step, evaluated in all lanes of a batch at once.
//!
//! Invariant: a test refers only to tests before it, so one pass evaluates all. Equal parts are evaluated once, and
//! counts of the same terms share one tally.

use std::sync::Arc;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::lanes::{LANES, Lanes, count_into, picked};
use super::{Batch, Program};
use crate::model::Condition;

/// What a count ranges over.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Terms {
    planes: Vec<u32>,
    tests: Vec<u32>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Test {
    Constant(bool),
    Plane(u32),
    Not(u32),
    All(Terms),
    Any(Terms),
    /// Counts its terms for the tests that follow; it has no truth of its own.
    Tally(Terms),
    /// The tally at that position lies between the two numbers.
    Within(u32, u32, u32),
}

/// Conditions compiled against one [`Program`].
#[derive(Default)]
pub struct Probes {
    tests: IndexSet<Test, FxBuildHasher>,
    /// The tally for each list of terms, by its address. Holding the list keeps the address its own.
    tallies: FxHashMap<usize, (Arc<[Condition]>, u32)>,
}

/// The values of [`Probes`] at one step of one batch.
#[derive(Clone, Default)]
pub struct Readings {
    truths: Vec<Lanes>,
    counts: FxHashMap<u32, [u32; LANES]>,
}

impl Probes {
    /// Adds `condition`, and gives the position of its reading.
    pub fn add(&mut self, program: &Program, condition: &Condition) -> u32 {
        let test = match condition {
            Condition::Constant(value) => Test::Constant(*value),
            Condition::Is(node, output) => program.plane(*node, *output).map_or(Test::Constant(false), Test::Plane),
            Condition::Not(inner) => Test::Not(self.add(program, inner)),
            Condition::Count { terms, least, most } => match (*least as usize, *most as usize == terms.len()) {
                (1, true) => Test::Any(self.terms(program, terms)),
                (least, true) if least == terms.len() => Test::All(self.terms(program, terms)),
                _ => Test::Within(self.add_tally(program, terms), *least, *most),
            },
        };
        self.tests.insert_full(test).0 as u32
    }

    /// Adds a count of `terms`, and gives the position of its reading.
    pub fn add_tally(&mut self, program: &Program, terms: &Arc<[Condition]>) -> u32 {
        let address = Arc::as_ptr(terms).addr();
        if let Some(&(_, known)) = self.tallies.get(&address) {
            return known;
        }
        let tally = Test::Tally(self.terms(program, terms));
        let position = self.tests.insert_full(tally).0 as u32;
        self.tallies.insert(address, (terms.clone(), position));
        position
    }

    fn terms(&mut self, program: &Program, conditions: &[Condition]) -> Terms {
        let mut terms = Terms { planes: Vec::new(), tests: Vec::new() };
        for condition in conditions {
            match condition {
                Condition::Is(node, output) if let Some(plane) = program.plane(*node, *output) => {
                    terms.planes.push(plane)
                }
                other => terms.tests.push(self.add(program, other)),
            }
        }
        terms
    }

    /// Evaluates everything at the current step of `batch`.
    pub fn read(&self, batch: &Batch, readings: &mut Readings) {
        dispatch!(batch.level(), simd => read(simd, self, batch.planes(), readings));
    }
}

impl Readings {
    /// The lanes in which the condition at `position` holds.
    #[inline]
    pub fn truth(&self, position: u32) -> Lanes {
        self.truths[position as usize]
    }

    /// Each lane's value of the count at `position`.
    pub fn counts(&self, position: u32) -> &[u32; LANES] {
        &self.counts[&position]
    }
}

#[simd]
fn read<S: Simd>(simd: S, probes: &Probes, planes: &[Lanes], readings: &mut Readings) {
    readings.truths.clear();
    for (test, position) in probes.tests.iter().zip(0..) {
        let truth = match test {
            Test::Constant(value) => 0u64.wrapping_sub((*value).into()),
            Test::Plane(plane) => planes[*plane as usize],
            Test::Not(inner) => !readings.truth(*inner),
            Test::All(terms) => terms.truths(planes, readings).fold(Lanes::MAX, |all, one| all & one),
            Test::Any(terms) => terms.truths(planes, readings).fold(0, |any, one| any | one),
            Test::Tally(terms) => {
                let mut counts = [0; LANES];
                count_into(simd, picked(planes, &terms.planes), &mut counts);
                count_into(simd, picked(&readings.truths, &terms.tests), &mut counts);
                readings.counts.insert(position, counts);
                0
            }
            Test::Within(tally, least, most) => {
                let inside = readings.counts(*tally).iter().map(|count| count.wrapping_sub(*least) <= most - least);
                inside.enumerate().fold(0, |lanes, (lane, inside)| lanes | Lanes::from(inside) << lane)
            }
        };
        readings.truths.push(truth);
    }
}

impl Terms {
    #[inline(always)]
    fn truths(&self, planes: &[Lanes], readings: &Readings) -> impl Iterator<Item = Lanes> {
        picked(planes, &self.planes).chain(picked(&readings.truths, &self.tests))
    }
}
