//! Estimates the probability of a rare event as a product of shares that are not rare (subset simulation).
//!
//! A run's *distance* is how many nodes it falls short of the formula by; it is 0 just when the formula holds. Levels
//! of distance lead down to 0. At each, 64 Markov chains wander among the runs within the level: a move redraws a few
//! of a run's random numbers, and is undone if the run leaves the level. The share of visits that lie within the next
//! level is one factor, and 64 of those visits start the next chains. Moving the random numbers, where other methods
//! clone a run half way, also reaches events that arise in a single step.
//!
//! A pilot fixes the levels, so each later replicate is unbiased, and independent of the others.
//! Cost: levels × moves plays of one batch for each replicate, and two tapes of memory for each thread.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::formulas::{Builder, Formulas, PartId};
use super::trace::{Trace, Truth};
use crate::Context;
use crate::error::Result;
use crate::logic::Path;
use crate::model::{Condition, Model, Start};
use crate::simulate::{Batch, LANES, Lanes, Probes, Program, Readings, Stream, Tape, each_lane};

/// The share of the runs within one level that the next aims to keep.
const KEPT: f64 = 0.2;
/// The moves at a level that keeps that share. One that keeps less gets more, up to the second number.
const MOVES: Range<u32> = 32..2048;
/// The share of moves that should be accepted.
const ACCEPTED: f64 = 0.35;
/// With this many levels the probability would be below what a float holds.
const LEVELS: usize = 400;

/// For each lane, how far a formula is from holding, and from failing. One of the two is 0.
#[derive(Clone, Copy)]
struct Distances {
    to_hold: [f32; LANES],
    to_fail: [f32; LANES],
}

impl Truth for Distances {
    fn constant(value: bool) -> Self {
        let (near, far) = ([0.0; LANES], [f32::INFINITY; LANES]);
        if value { Self { to_hold: near, to_fail: far } } else { Self { to_hold: far, to_fail: near } }
    }

    fn unknown() -> Self {
        Self { to_hold: [f32::INFINITY; LANES], to_fail: [f32::INFINITY; LANES] }
    }

    #[inline]
    fn and(mut self, other: Self) -> Self {
        self.to_hold.iter_mut().zip(other.to_hold).for_each(|(ours, theirs)| *ours += theirs);
        for (ours, theirs) in self.to_fail.iter_mut().zip(other.to_fail) {
            *ours = if theirs < *ours { theirs } else { *ours };
        }
        self
    }

    #[inline]
    fn not(self) -> Self {
        Self { to_hold: self.to_fail, to_fail: self.to_hold }
    }
}

/// An atom as a count that must lie in a range. An end that the count cannot pass is infinite.
struct Gauge {
    tally: u32,
    least: f32,
    most: f32,
}

impl Gauge {
    fn new(atom: &Condition, program: &Program, probes: &mut Probes) -> Self {
        let Condition::Count { terms, least, most } = atom else {
            return Self { tally: probes.add_tally(program, &[atom.clone()].into()), least: 1.0, most: f32::INFINITY };
        };
        Self {
            tally: probes.add_tally(program, terms),
            least: if *least == 0 { f32::NEG_INFINITY } else { *least as f32 },
            most: if *most as usize == terms.len() { f32::INFINITY } else { *most as f32 },
        }
    }

    fn read(&self, readings: &Readings) -> Distances {
        let mut distances = Distances::unknown();
        for (lane, &count) in readings.counts(self.tally).iter().enumerate() {
            let count = count.cast_signed() as f32;
            let outside = (self.least - count).max(count - self.most);
            (distances.to_hold[lane], distances.to_fail[lane]) = (outside.max(0.0), (1.0 - outside).max(0.0));
        }
        distances
    }
}

/// The way from the runs within one distance to those within a smaller one.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Stage {
    to: f32,
    moves: u32,
    /// The share of a run's random numbers that a move redraws.
    redrawn: f64,
}

/// The runs that one replicate plays.
pub fn runs(stages: &[Stage]) -> u64 {
    stages.iter().map(|stage| u64::from(stage.moves) * LANES as u64).sum()
}

/// All that is needed to play replicates for one bounded formula.
pub struct Splitter {
    program: Program,
    probes: Probes,
    gauges: Vec<Gauge>,
    formulas: Formulas,
    root: PartId,
    last_step: u32,
    stream: Stream,
}

impl Splitter {
    /// Compiles `path`, which has step bounds.
    pub fn new(model: &Model, path: &Path, start: &Start, stream: Stream, context: &Context) -> Result<Self> {
        let mut builder = Builder::default();
        let root = builder.add(path, false);
        let (formulas, atoms) = builder.finish();
        let program = Program::new(model, &formulas.cone(model, &atoms), start, context)?;
        let mut probes = Probes::default();
        let gauges = atoms.iter().map(|atom| Gauge::new(atom, &program, &mut probes)).collect();
        let splitter = Self { program, probes, gauges, formulas, root, last_step: path.horizon(), stream };
        let traces = splitter.formulas.values(splitter.last_step) * size_of::<Distances>() as f64;
        let bytes = (2 * splitter.cells() * Tape::CELL_BYTES) as f64 + 2.0 * traces;
        context
            .afford(bytes * rayon::current_num_threads() as f64, "following a rare event in so many nodes and steps")?;
        Ok(splitter)
    }

    fn cells(&self) -> usize {
        self.program.work(self.last_step) as usize
    }

    /// The cost of one run in node-steps.
    pub fn work(&self) -> f64 {
        3.0 * self.cells() as f64 + 8.0 * self.formulas.values(self.last_step)
    }

    /// Finds levels that lead to the formula; `None` if at some level no run comes any nearer.
    pub fn pilot(&self, context: &Context) -> Result<Option<Vec<Stage>>> {
        let mut batch = Batch::new(&self.program);
        let mut chains = Chains::new(self, &mut batch, self.stream.named("pilot"), context)?;
        let (mut stages, mut redrawn) = (Vec::new(), 1.0f64);
        while chains.level > 0.0 {
            context.progress("finding levels", stages.len() as u64, 0)?;
            let (mut nearer, mut moves) = (Vec::new(), 0);
            while moves < MOVES.start || (nearer.len() < 2 * LANES && moves < MOVES.end) {
                let accepted = f64::from(chains.wander(redrawn)?.count_ones()) / LANES as f64;
                redrawn = (redrawn * (accepted - ACCEPTED).exp()).clamp(1.0 / self.cells().max(1) as f64, 1.0);
                nearer.extend(chains.distances.iter().filter(|&&distance| distance < chains.level));
                moves += 1;
            }
            let visits = f64::from(moves) * LANES as f64;
            nearer.sort_by(f32::total_cmp);
            let Some(&to) = nearer.get((KEPT * visits) as usize).or(nearer.last()) else { return Ok(None) };
            let kept = nearer.partition_point(|&distance| distance <= to) as f64 / visits;
            // Enough moves to redraw every number once, and to meet the next level some hundreds of times.
            let moves = (1.0 / redrawn).min(256.0).max(6.0 / kept) as u32;
            let stage = Stage { to, moves: moves.clamp(MOVES.start, MOVES.end), redrawn };
            if stages.len() == LEVELS || chains.descend(stage)? == 0.0 {
                return Ok(None);
            }
            stages.push(stage);
        }
        Ok(Some(stages))
    }

    /// One unbiased estimate from each of these replicates.
    pub fn play(&self, stages: &[Stage], replicates: Range<u64>, context: &Context) -> Result<Vec<f64>> {
        self.program.play_each(&replicates.collect::<Vec<_>>(), context, |batch, &index| {
            let (mut chains, mut product) = (Chains::new(self, batch, self.stream.child(index), context)?, 1.0);
            for &stage in stages {
                if product > 0.0 {
                    product *= chains.descend(stage)?;
                }
            }
            Ok(product)
        })
    }
}

/// One Markov chain in each lane, over the runs within a level. The batch's tape is their state.
struct Chains<'a, 'p> {
    splitter: &'a Splitter,
    context: &'a Context,
    batch: &'a mut Batch<'p>,
    trace: Trace<'a, Distances>,
    readings: Readings,
    level: f32,
    distances: [f32; LANES],
    stream: Stream,
    drawn: u64,
}

impl<'a, 'p> Chains<'a, 'p> {
    fn new(splitter: &'a Splitter, batch: &'a mut Batch<'p>, stream: Stream, context: &'a Context) -> Result<Self> {
        *batch.tape() = Tape::new(splitter.cells());
        batch.tape().redraw(1.0, stream.child(0));
        let (trace, readings) = (Trace::new(&splitter.formulas), Readings::default());
        let (level, distances) = (f32::INFINITY, [0.0; LANES]);
        let mut chains = Self { splitter, context, batch, trace, readings, level, distances, stream, drawn: 1 };
        chains.distances = chains.replay()?;
        Ok(chains)
    }

    fn draw(&mut self) -> Stream {
        self.drawn += 1;
        self.stream.child(self.drawn)
    }

    /// The distance of each run on the tape.
    fn replay(&mut self) -> Result<[f32; LANES]> {
        let splitter = self.splitter;
        self.batch.restart(self.stream.child(1), Lanes::MAX);
        self.trace.clear();
        loop {
            splitter.probes.read(self.batch, &mut self.readings);
            self.trace.record(|atom| splitter.gauges[atom].read(&self.readings));
            if self.batch.step() == splitter.last_step {
                self.trace.evaluate();
                return Ok(self.trace.value(splitter.root, 0).to_hold);
            }
            self.context.proceed()?;
            self.batch.advance();
        }
    }

    /// Makes one move in each chain, and gives the lanes that accepted theirs.
    fn wander(&mut self, redrawn: f64) -> Result<Lanes> {
        let stream = self.draw();
        self.batch.tape().redraw(redrawn, stream);
        let proposed = self.replay()?;
        let accepted = within(&proposed, self.level);
        each_lane(accepted).for_each(|lane| self.distances[lane] = proposed[lane]);
        self.batch.tape().undo(!accepted);
        Ok(accepted)
    }

    /// Wanders, then restarts each chain from a random visit within the next level. Gives the share of such visits.
    fn descend(&mut self, stage: Stage) -> Result<f64> {
        let (mut kept, mut kept_distances, mut hits) = (Tape::new(self.splitter.cells()), self.distances, 0);
        for _ in 0..stage.moves {
            self.wander(stage.redrawn)?;
            let inside: Vec<usize> = each_lane(within(&self.distances, stage.to)).collect();
            hits += inside.len();
            // Each chain keeps one of the hits so far, all being equally likely.
            let stream = self.draw();
            let pick = |lane: usize| Some((lane, *inside.get((stream.uniform(lane as u64) * hits as f64) as usize)?));
            let picks: Vec<_> = (0..LANES).filter_map(pick).collect();
            if !picks.is_empty() {
                kept.copy_lanes(self.batch.tape(), &picks);
                picks.iter().for_each(|&(to, from)| kept_distances[to] = self.distances[from]);
            }
        }
        (*self.batch.tape(), self.distances, self.level) = (kept, kept_distances, stage.to);
        Ok(hits as f64 / (f64::from(stage.moves) * LANES as f64))
    }
}

fn within(distances: &[f32; LANES], level: f32) -> Lanes {
    distances.iter().enumerate().fold(0, |lanes, (lane, &distance)| lanes | Lanes::from(distance <= level) << lane)
}
