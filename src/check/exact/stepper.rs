//! Applies a [`Step`] to a vector, with the vector instructions that the processor has, on all threads.
//!
//! Each entry is computed by one thread in a fixed order, so the result does not depend on their number.

use fearless_simd::{Level, dispatch};
use itertools::Itertools;
use rayon::prelude::*;

use super::half::BACK;
use super::layer::Layer;
use super::program::{Gather, Weights, gather, run_lines, run_numbers};
use super::step::{Finish, Link, Pass, Step};
use super::vector::{LANES, Line, Pool, Vector};
use crate::context::Context;
use crate::error::Result;
use crate::syntax::Extreme;

/// From this much work on, a phase is worth threads.
const PARALLEL_WORK: f64 = 150_000.0;

/// What applying steps needs: memory, and how to treat rows and choices.
pub(super) struct Stepper<'a> {
    pub vectors: Pool,
    pub between: Pool,
    pub slots: Pool,
    pub weights: Weights,
    pub extreme: Option<Extreme>,
    pub level: Level,
    pub context: &'a Context,
}

impl Stepper<'_> {
    /// The expected `values` one step on, for the states of `layer`. They are laid out for `next`.
    pub fn apply(&self, step: &Step, link: &Link, [layer, next]: [&Layer; 2], values: Vector) -> Result<Vector> {
        let mut values = Some(values);
        let mut result = None;
        for (index, (pass, link)) in step.passes.iter().zip(&link.0).enumerate() {
            let input = values.as_ref().expect("the values are kept until the last pass has read them");
            let between = match layer.is_split() {
                true => self.first_phase(pass, link, input, next.stride)?,
                false => self.whole(pass, &link.1, input)?,
            };
            if index + 1 == step.passes.len() {
                values.take().into_iter().for_each(|spent| self.vectors.give(spent));
            }
            let result = match &mut result {
                Some(result) => result,
                None => result.insert(self.vectors.take(layer.lines())?),
            };
            if layer.is_split() {
                self.second_phase(pass, &between, result, layer.stride)?;
                self.between.give(between);
            } else {
                let (finish, slots, numbers) = (&pass.finishes[0], between.numbers(), result.numbers_mut());
                for (at, &back) in finish.members[BACK].iter().enumerate() {
                    let options = finish.actions.of(at).iter().map(|&action| slots[action as usize]);
                    numbers[back as usize] = self.settle(options.reduce(|a, b| self.better(a, b)).unwrap_or(0.0));
                }
                self.slots.give(between);
            }
        }
        values.into_iter().for_each(|spent| self.vectors.give(spent));
        result.map_or_else(|| self.vectors.take(layer.lines()), Ok)
    }

    /// As [`Self::apply`] over an unsplit `layer`, for two vectors that share their choices. Each state takes the first
    /// action that makes most of their sum with the weights `aim`, and tells `chosen` its position and that action's.
    pub fn apply_to_pair(
        &self,
        (step, link, layer): (&Step, &Link, &Layer),
        values: [Vector; 2],
        aim: [f64; 2],
        mut chosen: impl FnMut(usize, usize),
    ) -> Result<[Vector; 2]> {
        let (pass, inputs) = (&step.passes[0], &link.0[0].1);
        let slots = [self.whole(pass, inputs, &values[0])?, self.whole(pass, inputs, &values[1])?];
        values.into_iter().for_each(|spent| self.vectors.give(spent));
        let mut results = [self.vectors.take(layer.lines())?, self.vectors.take(layer.lines())?];
        let (options, numbers) =
            (slots.each_ref().map(Vector::numbers), &mut results.each_mut().map(Vector::numbers_mut));
        let pair = |action: &u32| options.map(|option| self.settle(option[*action as usize]));
        let loss = |action: &u32| -(aim[0] * pair(action)[0] + aim[1] * pair(action)[1]);
        for (at, &state) in pass.finishes[0].members[BACK].iter().enumerate() {
            let actions = pass.finishes[0].actions.of(at);
            let best = actions.iter().map(loss).position_min_by(f64::total_cmp).unwrap_or(0);
            [numbers[0][state as usize], numbers[1][state as usize]] = pair(&actions[best]);
            chosen(state as usize, best);
        }
        slots.into_iter().for_each(|spent| self.slots.give(spent));
        Ok(results)
    }

    #[inline]
    fn better(&self, a: f64, b: f64) -> f64 {
        if self.extreme == Some(Extreme::Min) { a.min(b) } else { a.max(b) }
    }

    /// With weights of 1 a result counts ways, which must not grow from step to step.
    #[inline]
    fn settle(&self, value: f64) -> f64 {
        if self.weights == Weights::Ones { value.min(1.0) } else { value }
    }

    /// The slots after the one program of an unsplit step.
    fn whole(&self, pass: &Pass, inputs: &[u32], values: &Vector) -> Result<Vector> {
        let program = &pass.finishes[0].program;
        let mut slots = self.slots.take(program.slots.div_ceil(LANES))?;
        let (numbers, values) = (slots.numbers_mut(), values.numbers());
        numbers[program.results..].iter_mut().zip(inputs).for_each(|(slot, &input)| *slot = values[input as usize]);
        dispatch!(self.level, simd => run_numbers(simd, program, &program.factors(self.weights), numbers));
        Ok(slots)
    }

    fn first_phase(
        &self,
        pass: &Pass,
        (fronts, backs): &(Gather, Vec<u32>),
        values: &Vector,
        stride: usize,
    ) -> Result<Vector> {
        let (program, results) = (&pass.front, pass.front.results | 1);
        let factors = program.factors(self.weights);
        let mut between = self.between.take(backs.len().div_ceil(LANES) * results)?;
        let work = (program.work() + fronts.work()) * backs.len().div_ceil(LANES) as f64;
        self.each_tile(&mut between, results, program.slots + 1, work, |tile, lines, slots| {
            let picks = std::array::from_fn(|lane| backs[(tile * LANES + lane).min(backs.len() - 1)]);
            dispatch!(self.level, simd => gather(simd, values, stride, &picks, fronts, slots));
            dispatch!(self.level, simd => run_lines(simd, program, &factors, slots));
            lines[..program.results].copy_from_slice(&slots[..program.results]);
        })?;
        Ok(between)
    }

    fn second_phase(&self, pass: &Pass, between: &Vector, result: &mut Vector, stride: usize) -> Result<()> {
        let factors = pass.finishes.iter().map(|finish| finish.program.factors(self.weights)).collect_vec();
        let slots = pass.finishes.iter().map(|finish| finish.program.slots + 1).max().unwrap_or(0);
        let work = pass.tiles.iter().flatten().map(|&(id, _)| pass.finishes[id as usize].program.work()).sum();
        self.each_tile(result, stride, slots, work, |tile, lines, slots| {
            for (id, picks) in &pass.tiles[tile] {
                let Finish { members, program, actions, gather: backs } = &pass.finishes[*id as usize];
                dispatch!(self.level, simd => gather(simd, between, pass.front.results | 1, picks, backs, slots));
                dispatch!(self.level, simd => run_lines(simd, program, &factors[*id as usize], slots));
                if actions.are_single() && self.weights != Weights::Ones {
                    members[BACK]
                        .iter()
                        .zip(&actions.positions)
                        .for_each(|(&back, &it)| lines[back as usize] = slots[it as usize]);
                    continue;
                }
                for (at, &back) in members[BACK].iter().enumerate() {
                    let options = actions.of(at).iter().map(|&action| slots[action as usize].0);
                    let best = options.reduce(|a, b| std::array::from_fn(|lane| self.better(a[lane], b[lane])));
                    lines[back as usize] = Line(best.unwrap_or_default().map(|value| self.settle(value)));
                }
            }
        })
    }

    /// Calls `fill` with each tile of `matrix`, and `slots` lines of scratch memory.
    fn each_tile(
        &self,
        matrix: &mut [Line],
        stride: usize,
        slots: usize,
        work: f64,
        fill: impl Fn(usize, &mut [Line], &mut [Line]) + Sync,
    ) -> Result<()> {
        let tiles = matrix.len() / stride;
        let share = if work < PARALLEL_WORK { tiles } else { tiles.div_ceil(16 * rayon::current_num_threads()) };
        let run = |(first, lines): (usize, &mut [Line])| {
            let mut scratch = self.slots.take(slots)?;
            lines.chunks_mut(stride).zip(first * share..).for_each(|(lines, tile)| fill(tile, lines, &mut scratch));
            self.slots.give(scratch);
            self.context.proceed()
        };
        if share == tiles {
            run((0, matrix))
        } else {
            matrix.par_chunks_mut(share * stride).enumerate().try_for_each(run)
        }
    }
}
