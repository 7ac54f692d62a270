//! The arithmetic of [`Stages`] as a flat list of runs, and the vector kernels that execute it.
//!
//! A slot is one number, or a [`Line`] of eight that belong to eight states of the other half of the network. The trie is
//! walked depth first, so all but its top few blocks stay in the fastest cache.

use std::cell::Cell;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::budget::Resources;
use super::shapes::{Shape, Shapes};
use super::stages::{Sink, Stages};
use super::vector::{LANES, Line};
use crate::error::Result;

/// What the probabilities of rows are taken to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Weights {
    Probabilities,
    /// All 1: a result is positive exactly if it can reach a positive value, however unlikely that is.
    Ones,
    /// A guessed row gives 1 at once.
    GuessesWin,
    /// A guessed row gives 0 at once.
    GuessesLose,
}

/// `slots[to..] = p * slots[a..] + q * slots[b..]`, for `length` slots.
#[derive(Clone, Copy)]
struct Run {
    to: u32,
    a: u32,
    b: u32,
    length: u32,
    factors: u32,
}

pub(super) struct Program {
    runs: Vec<Run>,
    /// The bits of `p` and `q`, and whether their row is guessed.
    factors: IndexSet<(u64, u64, bool), FxBuildHasher>,
    /// The first slots: one for each tuple of rows.
    pub results: usize,
    /// The layout of the slots after those, which hold the values of the successors.
    pub inputs: Shape,
    pub slots: usize,
    /// The slots written by all runs.
    length: usize,
}

struct Assembler<'a> {
    program: Program,
    resources: Resources<'a>,
    /// Memory that is in use besides.
    bytes: usize,
}

impl Sink for Assembler<'_> {
    const REUSES: bool = true;

    fn mix(&mut self, to: usize, length: usize, sources: &[(usize, f64)], guessed: bool) -> Result<()> {
        let mut first = sources[0];
        if sources.len() == 1 {
            return self.push(to, length, first, (first.0, 0.0), guessed);
        }
        for &second in &sources[1..] {
            self.push(to, length, first, second, guessed)?;
            first = (to, 1.0);
        }
        Ok(())
    }
}

impl Assembler<'_> {
    fn push(&mut self, to: usize, length: usize, a: (usize, f64), b: (usize, f64), guessed: bool) -> Result<()> {
        let program = &mut self.program;
        let factors = program.factors.insert_full((a.1.to_bits(), b.1.to_bits(), guessed)).0 as u32;
        let run = Run { to: to as u32, a: a.0 as u32, b: b.0 as u32, length: length as u32, factors };
        program.length += length;
        match program.runs.last_mut() {
            Some(last)
                if last.factors == factors
                    && [last.to, last.a, last.b].map(|it| it + last.length) == [run.to, run.a, run.b] =>
            {
                last.length += run.length;
            }
            _ => program.runs.push(run),
        }
        if program.runs.len().is_multiple_of(1 << 16) {
            self.resources.budget.foresee(Program::WORK_TO_BUILD * program.runs.len() as f64)?;
            self.resources.afford((self.bytes + 2 * program.bytes()) as f64)?;
            self.resources.context.proceed()?;
        }
        Ok(())
    }
}

impl Program {
    const WORK_TO_BUILD: f64 = 40.0;

    /// The program for `rows`, while `bytes` of memory are in use besides.
    pub fn new(
        stages: &mut Stages,
        shapes: &mut Shapes,
        rows: Shape,
        bytes: usize,
        resources: Resources,
    ) -> Result<Self> {
        let inputs = stages.successors(shapes, rows);
        let slots = shapes.size(rows) as f64 + shapes.size(inputs) as f64;
        resources.afford(if slots < 1e9 { bytes as f64 + 24.0 * slots } else { 1e3 * slots })?;
        let (runs, factors) = (Vec::new(), IndexSet::default());
        let program = Self { runs, factors, results: shapes.size(rows), inputs, slots: 0, length: 0 };
        let mut assembler = Assembler { program, resources, bytes };
        let slots = stages.emit(shapes, rows, &mut assembler)?;
        resources.spend(Self::WORK_TO_BUILD * assembler.program.runs.len() as f64)?;
        assembler.program.runs.shrink_to_fit();
        Ok(Self { slots, ..assembler.program })
    }

    pub fn bytes(&self) -> usize {
        size_of::<Run>() * self.runs.len() + 48 * self.factors.len() + size_of::<Self>()
    }

    /// The work of one execution.
    pub fn work(&self) -> f64 {
        0.5 * self.length as f64 + 1.5 * self.runs.len() as f64
    }

    pub fn has_guesses(&self) -> bool {
        self.factors.iter().any(|&(.., guessed)| guessed)
    }

    /// `p`, `q` and a constant to add, for each of its factors.
    pub fn factors(&self, weights: Weights) -> Vec<[f64; 3]> {
        let each = self.factors.iter().map(|&(p, q, guessed)| match weights {
            Weights::Ones => [1.0, f64::from(q != 0), 0.0],
            Weights::GuessesWin if guessed => [0.0, 0.0, 1.0],
            Weights::GuessesLose if guessed => [0.0; 3],
            _ => [f64::from_bits(p), f64::from_bits(q), 0.0],
        });
        each.collect()
    }
}

/// The slots that `run` writes, and the two that it reads for each.
#[inline(always)]
fn operands<T>(slots: &[Cell<T>], run: Run) -> [&[Cell<T>]; 3] {
    let (to, a, b, length) = (run.to as usize, run.a as usize, run.b as usize, run.length as usize);
    [&slots[to..to + length], &slots[a..a + length], &slots[b..b + length]]
}

#[simd]
pub(super) fn run_numbers<S: Simd>(_: S, program: &Program, factors: &[[f64; 3]], slots: &mut [f64]) {
    let slots = Cell::from_mut(slots).as_slice_of_cells();
    for &run in &program.runs {
        let [p, q, constant] = factors[run.factors as usize];
        let [to, a, b] = operands(slots, run);
        for at in 0..to.len() {
            to[at].set(p * a[at].get() + (q * b[at].get() + constant));
        }
    }
}

#[simd]
pub(super) fn run_lines<S: Simd>(simd: S, program: &Program, factors: &[[f64; 3]], slots: &mut [Line]) {
    let slots = Cell::from_mut(slots).as_slice_of_cells();
    for &run in &program.runs {
        let [p, q, constant] = factors[run.factors as usize];
        let (p, q, constant) = (f64x8::splat(simd, p), f64x8::splat(simd, q), f64x8::splat(simd, constant));
        let [to, a, b] = operands(slots, run);
        for at in 0..to.len() {
            let (a, b) = (f64x8::simd_from(simd, a[at].get().0), f64x8::simd_from(simd, b[at].get().0));
            to[at].set(Line(a.mul_add(p, b.mul_add(q, constant)).into()));
        }
    }
}

/// Which lanes of a matrix a program reads: for each tile with any, the slot that each of its lanes goes to.
pub(super) struct Gather(Vec<(u32, [u32; LANES])>);

impl Gather {
    /// The `n`th input of `program` is the `n`th of `lanes`. Other lanes go to the one slot past its own.
    pub fn new(program: &Program, lanes: impl IntoIterator<Item = u32>) -> Self {
        let mut tiles = Vec::new();
        for (lane, slot) in lanes.into_iter().zip(program.results as u32..) {
            let tile = lane as usize / LANES;
            tiles.resize(tiles.len().max(tile + 1), None);
            tiles[tile].get_or_insert([program.slots as u32; LANES])[lane as usize % LANES] = slot;
        }
        Self(tiles.into_iter().zip(0..).filter_map(|(slots, tile)| Some((tile, slots?))).collect())
    }

    pub fn work(&self) -> f64 {
        20.0 * self.0.len() as f64
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

/// Transposes from `matrix`, whose tiles have `stride` lines each, into `slots`: the lines at `picks` become the lanes.
#[simd]
pub(super) fn gather<S: Simd>(
    simd: S,
    matrix: &[Line],
    stride: usize,
    picks: &[u32; LANES],
    from: &Gather,
    slots: &mut [Line],
) {
    for (tile, targets) in &from.0 {
        let tile = &matrix[*tile as usize * stride..][..stride];
        let mut lines = [f64x8::splat(simd, 0.0); LANES];
        for lane in 0..LANES {
            lines[lane] = f64x8::simd_from(simd, tile[picks[lane] as usize].0);
        }
        for _ in 0..LANES.ilog2() {
            let before = lines;
            for pair in 0..LANES / 2 {
                (lines[2 * pair], lines[2 * pair + 1]) = before[pair].interleave(before[pair + LANES / 2]);
            }
        }
        for lane in 0..LANES {
            slots[targets[lane] as usize] = Line(lines[lane].into());
        }
    }
}
