//! The letter of every state of a split product, from tables as small as its halves.
//!
//! The states of a half that add the same to every count in the atoms are of one *kind*, and the letter depends only on
//! the two kinds.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::budget::Resources;
use super::half::{BACK, FRONT, Half};
use super::minimise::number;
use super::shapes::Tuples;
use super::system::System;
use crate::error::Result;
use crate::logic::{Letter, Monitor};
use crate::model::{Condition, NodeId, Symbol};

pub(super) struct Letters {
    /// The distinct letters.
    pub all: Vec<Letter>,
    /// The kind of each state of each half.
    pub kinds: [Vec<u32>; 2],
    /// Positions in `all`, by front kind and then back kind.
    table: Vec<u32>,
    pub back_kinds: usize,
}

/// The outputs of all units in one state of the product.
pub(super) struct Outputs<'a> {
    system: &'a System,
    outputs: Vec<Symbol>,
}

impl<'a> Outputs<'a> {
    pub fn new(system: &'a System) -> Self {
        Self { system, outputs: vec![Symbol::default(); system.units.len()] }
    }

    pub fn set(&mut self, half: &Half, state: &[u32]) {
        for (&unit, &local) in half.units.iter().zip(state) {
            self.outputs[unit] = self.system.units[unit].states[local as usize].1;
        }
    }

    fn holds(&self, condition: &Condition) -> bool {
        condition.holds(&|unit: NodeId, output| self.outputs[unit.index()] == output)
    }

    /// The letter at `step`. An atom that is no longer read counts as false.
    pub fn letter(&self, step: u32, monitor: &mut Monitor) -> Letter {
        let truths = self.system.atoms.iter().map(|(atom, last_step)| step <= *last_step && self.holds(atom));
        monitor.letter(&truths.collect::<SmallVec<bool, 32>>())
    }
}

/// Some terms within one half, and the count of them past which nothing changes.
type Tally<'a> = (Vec<&'a Condition>, u32);

/// The half that all tests of `condition` lie in, if there is one.
fn side(condition: &Condition, cut: usize) -> Option<usize> {
    let mut sides = [false; 2];
    condition.each_test(&mut |unit, _| sides[usize::from(unit.index() >= cut)] = true);
    (sides != [true; 2]).then_some(usize::from(!sides[FRONT]))
}

fn split<'a>(condition: &'a Condition, cut: usize, tallies: &mut [Vec<Tally<'a>>; 2]) {
    match (side(condition, cut), condition) {
        (Some(half), _) => tallies[half].push((vec![condition], 1)),
        (None, Condition::Not(inner)) => split(inner, cut, tallies),
        (None, Condition::Count { terms, least, most }) => {
            let cap = Condition::saturation(terms.len(), *least, *most);
            for (half, terms) in
                terms.iter().into_group_map_by(|term| side(term, cut)).into_iter().sorted_by_key(|it| it.0)
            {
                match half {
                    Some(half) => tallies[half].push((terms, cap)),
                    None => terms.into_iter().for_each(|term| split(term, cut, tallies)),
                }
            }
        }
        (None, Condition::Constant(_) | Condition::Is(..)) => {}
    }
}

impl Letters {
    pub fn new(
        system: &System,
        halves: &[Half; 2],
        states: &[Tuples; 2],
        step: u32,
        monitor: &mut Monitor,
        resources: Resources,
    ) -> Result<Self> {
        let cut = halves[FRONT].units.last().map_or(0, |last| last + 1);
        let (mut tallies, mut tests) = ([Vec::new(), Vec::new()], 0.0);
        for (atom, _) in system.atoms.iter().filter(|(_, last_step)| step <= *last_step) {
            split(atom, cut, &mut tallies);
            atom.each_test(&mut |_, _| tests += 1.0);
        }
        resources.spend(3.0 * tests * (states[FRONT].count + states[BACK].count) as f64)?;
        let mut outputs = Outputs::new(system);
        let kinds = [FRONT, BACK].map(|half| {
            number(states[half].iter().map(|state| {
                outputs.set(&halves[half], state);
                let count =
                    |(terms, cap): &Tally| (terms.iter().filter(|it| outputs.holds(it)).count() as u32).min(*cap);
                tallies[half].iter().map(count).collect::<SmallVec<u32, 4>>()
            }))
        });
        let examples = kinds.each_ref().map(|kinds| {
            let mut next = 0;
            kinds
                .iter()
                .positions(|&kind| {
                    kind == next && {
                        next += 1;
                        true
                    }
                })
                .collect_vec()
        });
        let pairs = examples[FRONT].len() as f64 * examples[BACK].len() as f64;
        resources.spend(pairs * (40.0 + 3.0 * tests))?;
        resources.afford(8.0 * pairs)?;
        let (mut all, mut table) = (IndexSet::<Letter, FxBuildHasher>::default(), Vec::new());
        for &front in &examples[FRONT] {
            outputs.set(&halves[FRONT], states[FRONT].get(front));
            for &back in &examples[BACK] {
                outputs.set(&halves[BACK], states[BACK].get(back));
                table.push(all.insert_full(outputs.letter(step, monitor)).0 as u32);
            }
            resources.afford(monitor.bytes() as f64)?;
        }
        Ok(Self { all: all.into_iter().collect(), kinds, table, back_kinds: examples[BACK].len() })
    }

    /// The position in `all` of the letter for these kinds.
    #[inline]
    pub fn of_kinds(&self, front: u32, back: u32) -> usize {
        self.table[front as usize * self.back_kinds + back as usize] as usize
    }

    /// The position in `all` of the letter of the state with these halves.
    #[inline]
    pub fn of(&self, front: usize, back: usize) -> usize {
        self.of_kinds(self.kinds[FRONT][front], self.kinds[BACK][back])
    }
}
