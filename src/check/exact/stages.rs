//! One step of some units, taken apart into stages: one unit is summed out at a time, never the product at once.
//!
//! The tuples of rows that the states take form a trie. Its root holds the values of all successor states. An edge for
//! row `r` of the next unit mixes the blocks of `r`'s targets into one smaller block, and a leaf holds the expected value
//! under its tuple. States with a common prefix of rows share that work, so a step costs about units × states.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::shapes::{Shape, Shapes};
use super::system::Unit;
use crate::error::Result;

/// A block may be this much larger than needed, if that makes it one run.
const PADDING: f64 = 1.5;

/// Some units, with the successors of the sets of their row tuples that were asked for so far.
pub(super) struct Stages<'a> {
    units: Vec<&'a Unit>,
    successors: FxHashMap<Shape, Shape>,
}

/// Takes the arithmetic of a step. Slots are numbered: the results, then the successors' values, then the blocks.
pub(super) trait Sink {
    /// Whether a block's slots can be used again once its subtree is done.
    const REUSES: bool;

    /// `length` slots from `to` on become the mix of as many slots from each source on.
    fn mix(&mut self, to: usize, length: usize, sources: &[(usize, f64)], guessed: bool) -> Result<()>;
}

/// Where a block lies: its layout, and its first slot.
type Block = (Shape, usize);

impl<'a> Stages<'a> {
    pub fn new(units: Vec<&'a Unit>) -> Self {
        Self { units, successors: FxHashMap::default() }
    }

    /// The states that some tuple of `rows` can lead to.
    pub fn successors(&mut self, shapes: &mut Shapes, rows: Shape) -> Shape {
        self.successors_from(shapes, rows, 0)
    }

    fn successors_from(&mut self, shapes: &mut Shapes, rows: Shape, depth: usize) -> Shape {
        if depth == self.units.len() {
            return rows;
        }
        if let Some(&known) = self.successors.get(&rows) {
            return known;
        }
        let mut reached = Vec::new();
        for at in 0..shapes.branches(rows).len() {
            let branch = shapes.branches(rows)[at];
            let rest = self.successors_from(shapes, branch.rest, depth + 1);
            reached.extend(self.units[depth].targets(branch.label).iter().map(|&(state, _)| (state, rest)));
        }
        reached.sort_unstable();
        let united = reached
            .chunk_by(|a, b| a.0 == b.0)
            .map(|same| (same[0].0, same.iter().fold(Shape::EMPTY, |all, &(_, rest)| shapes.union(all, rest))));
        let united = united.collect_vec();
        let successors = shapes.node(united);
        self.successors.insert(rows, successors);
        successors
    }

    /// Sends the arithmetic for `rows` to `sink`, and gives the number of slots. Its successors must be known.
    pub fn emit<S: Sink>(&self, shapes: &Shapes, rows: Shape, sink: &mut S) -> Result<usize> {
        let (results, inputs) = (shapes.size(rows), self.known(rows));
        let free = results + shapes.size(inputs);
        let mut walk = Walk { stages: self, shapes, sink, results: 0, slots: free };
        match self.units.is_empty() {
            true => walk.sink.mix(0, results, &[(results, 1.0)], false)?,
            false => walk.visit(rows, 0, (inputs, results), free)?,
        }
        Ok(walk.slots)
    }

    fn known(&self, rows: Shape) -> Shape {
        self.successors.get(&rows).copied().unwrap_or(rows)
    }
}

struct Walk<'a, S> {
    stages: &'a Stages<'a>,
    shapes: &'a Shapes,
    sink: &'a mut S,
    results: usize,
    slots: usize,
}

impl<S: Sink> Walk<'_, S> {
    fn visit(&mut self, rows: Shape, depth: usize, block: Block, free: usize) -> Result<()> {
        let (shapes, unit) = (self.shapes, self.stages.units[depth]);
        for branch in shapes.branches(rows) {
            let guessed = unit.is_guessed(branch.label);
            let sources: SmallVec<(Block, f64), 4> =
                unit.targets(branch.label).iter().map(|&(state, p)| (self.part(block, state), p)).collect();
            if branch.rest == Shape::POINT {
                self.results += 1;
                self.mix((Shape::POINT, self.results - 1), &sources, guessed)?;
            } else if sources.len() == 1 && !guessed {
                self.visit(branch.rest, depth + 1, sources[0].0, free)?;
            } else {
                let needed = self.stages.known(branch.rest);
                let common = sources.iter().map(|((layout, _), _)| *layout).all_equal_value().ok();
                let snug = |&layout: &Shape| shapes.size(layout) as f64 <= PADDING * shapes.size(needed) as f64;
                let mixed = (common.filter(snug).unwrap_or(needed), if S::REUSES { free } else { self.slots });
                let free = mixed.1 + shapes.size(mixed.0);
                self.slots = self.slots.max(free);
                self.mix(mixed, &sources, guessed)?;
                self.visit(branch.rest, depth + 1, mixed, free)?;
            }
        }
        Ok(())
    }

    fn part(&self, (layout, first): Block, state: u32) -> Block {
        let branch = self.shapes.branch(layout, state);
        (branch.rest, first + branch.offset)
    }

    fn mix(&mut self, to: Block, sources: &[(Block, f64)], guessed: bool) -> Result<()> {
        if sources.iter().all(|((layout, _), _)| *layout == to.0) {
            let sources: SmallVec<_, 4> = sources.iter().map(|&((_, first), p)| (first, p)).collect();
            return self.sink.mix(to.1, self.shapes.size(to.0), &sources, guessed);
        }
        for branch in self.shapes.branches(to.0) {
            let parts: SmallVec<_, 4> = sources.iter().map(|&(it, p)| (self.part(it, branch.label), p)).collect();
            self.mix((branch.rest, to.1 + branch.offset), &parts, guessed)?;
        }
        Ok(())
    }
}
