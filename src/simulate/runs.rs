//! Whole runs as observations.
//!
//! Run `r` is lane `r % 64` of batch `r / 64`, however the work is cut up. Runs leave in order, in blocks of bounded
//! size: short runs are played side by side, and a long one alone, so memory does not grow with the steps.

use std::fmt;
use std::ops::Range;

use indexmap::IndexSet;
use serde::Serialize;

use super::{Batch, LANES, Lanes, Program, Stream, each_lane};
use crate::data::{Code, MISSING, Observations, Run};
use crate::error::{Error, Result};
use crate::model::{Model, NodeId, Start};
use crate::{Context, limits};

/// The cells that one thread holds before they are passed on.
const BLOCK_CELLS: u64 = 1 << 21;

/// The rows of each run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Length {
    /// Exactly this many.
    Fixed(u32),
    /// A geometric number, at least 1, with this mean.
    Geometric(f64),
}

/// What to simulate.
#[derive(Clone, Debug)]
pub struct SimulateOptions {
    /// The number of runs.
    pub runs: u64,
    /// The rows of each.
    pub length: Length,
    /// Where the runs start.
    pub start: Start,
    /// The same seed gives the same runs. More runs, or longer ones, extend them.
    pub seed: u64,
}

impl Default for SimulateOptions {
    fn default() -> Self {
        Self { runs: 1, length: Length::Fixed(100), start: Start::default(), seed: 0 }
    }
}

/// What a simulation made.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Simulated {
    /// The runs.
    pub runs: u64,
    /// The rows of all runs together.
    pub rows: u64,
    /// The observed nodes.
    pub nodes: usize,
    /// The seed.
    pub seed: u64,
    /// The share of the runs that took a row for which the learner had no data.
    pub guessed: f64,
}

impl fmt::Display for Simulated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counted = |n: u64, noun: &str| format!("{n} {noun}{}", if n == 1 { "" } else { "s" });
        let (runs, rows) = (counted(self.runs, "run"), counted(self.rows, "row"));
        write!(f, "{runs} of {}, {rows} in all", counted(self.nodes as u64, "node"))
    }
}

/// Draws runs of a chain into memory. [`simulate_to`](super::simulate_to) streams the same runs to a file.
///
/// ```
/// use ioanet::{Context, Length, Model, SimulateOptions};
///
/// let model = Model::load("examples/social/model.toml")?;
/// let options = SimulateOptions { runs: 10, length: Length::Fixed(20), ..Default::default() };
/// let observations = ioanet::simulate(&model, &options, &Context::default())?;
/// assert_eq!((observations.nodes.len(), observations.rows()), (5, 200));
/// # Ok::<(), ioanet::Error>(())
/// ```
pub fn simulate(model: &Model, options: &SimulateOptions, context: &Context) -> Result<Observations> {
    context.install(|| {
        let plan = Plan::new(model, options, context)?;
        let width = plan.columns.len();
        let bytes = plan.expected_rows() * (width * size_of::<Code>()) as f64 + options.runs as f64 * 80.0;
        context.afford(bytes, "holding these runs").map_err(|error| error.help("write them to a file instead"))?;
        let mut rows = 0;
        let runs = (0..options.runs).map(|run| {
            let first = rows;
            rows += plan.length(run) as usize;
            Run { name: run.to_string(), rows: first..rows }
        });
        let runs: Vec<Run> = runs.collect();
        let mut cells = vec![0; rows * width];
        plan.generate(std::convert::identity, |blocks| {
            for block in blocks {
                let first = runs[block.run as usize].rows.start + block.times.start as usize;
                for (column, all) in cells.chunks_exact_mut(rows).enumerate() {
                    let drawn = block.cells[column..].iter().step_by(width);
                    all[first..].iter_mut().zip(drawn).for_each(|(cell, &code)| *cell = code);
                }
            }
            Ok::<_, Error>(())
        })?;
        let nodes = plan.columns.iter().map(|&node| model.network.name(node).to_owned()).collect();
        let outputs = plan.outputs.iter().map(|&output| output.to_owned()).collect();
        Ok(Observations { nodes, outputs, runs, cells, ..Default::default() })
    })
}

/// Consecutive rows of one run.
pub(super) struct Block {
    pub run: u64,
    pub times: Range<u32>,
    /// Row after row.
    pub cells: Vec<Code>,
}

/// Runs of one batch that are played together.
struct Piece {
    runs: Range<u64>,
    cells: u64,
}

/// A simulation that is ready to go.
pub(super) struct Plan<'a> {
    model: &'a Model,
    options: &'a SimulateOptions,
    context: &'a Context,
    program: Program,
    pub columns: Vec<NodeId>,
    pub outputs: IndexSet<&'a str>,
    /// For each template that a column has, the code of each state's output.
    codes: Vec<Vec<Code>>,
}

impl<'a> Plan<'a> {
    pub fn new(model: &'a Model, options: &'a SimulateOptions, context: &'a Context) -> Result<Self> {
        model.require_learned()?;
        model.require_chain("simulation")?;
        options.validate()?;
        let columns: Vec<NodeId> = model.network.observed().collect();
        if columns.is_empty() {
            return Err(Error::input("the network has no observed node").help("add one under [nodes]"));
        }
        let (mut outputs, mut codes) = (IndexSet::new(), vec![Vec::new(); model.templates.len()]);
        for &node in &columns {
            let known = &mut codes[model.network.node(node).template.index()];
            if known.is_empty() {
                let names = model.template_of(node).states.iter().map(|state| &model.symbols[state.output]);
                known.extend(names.map(|name| outputs.insert_full(name).0 as Code));
            }
        }
        if outputs.len() > MISSING.into() {
            return Err(Error::limit(format!("the nodes have more than the limit of {MISSING} distinct outputs"))
                .help("merge outputs that need not be told apart"));
        }
        let program = Program::whole(model, &options.start, context)?;
        Ok(Self { model, options, context, program, columns, outputs, codes })
    }

    fn expected_rows(&self) -> f64 {
        self.options.runs as f64 * self.options.length.mean()
    }

    fn length(&self, run: u64) -> u32 {
        match self.options.length {
            Length::Fixed(rows) => rows,
            Length::Geometric(mean) => {
                let uniform = Stream::new(self.options.seed).named("lengths").uniform(run);
                ((uniform.ln() / (-mean.recip()).ln_1p()) as u32).saturating_add(1)
            }
        }
    }

    /// Plays all runs. `convert` is called on any thread, and `consume` with its results in the order of the rows.
    pub fn generate<T: Send, E: From<Error>>(
        &self,
        convert: impl Fn(Vec<Block>) -> T + Sync,
        mut consume: impl FnMut(T) -> Result<(), E>,
    ) -> Result<Simulated, E> {
        let SimulateOptions { runs, seed, .. } = *self.options;
        let (mut rows, mut guessed) = (0, 0);
        let mut pass_on = |(count, converted): (u64, T)| {
            rows += count;
            self.context.progress("simulating", rows, rows.max(self.expected_rows() as u64))?;
            consume(converted)
        };
        let finish = |blocks: Vec<Block>| (blocks.iter().map(|block| block.times.len() as u64).sum(), convert(blocks));
        let window_cells = BLOCK_CELLS * rayon::current_num_threads() as u64;
        let mut pieces = self.pieces().peekable();
        while pieces.peek().is_some() {
            if let Some(long) = pieces.next_if(|piece| piece.cells > BLOCK_CELLS) {
                guessed += self.play(&mut Batch::new(&self.program), &long, |blocks| pass_on(finish(blocks)))?;
                continue;
            }
            let (mut window, mut cells) = (Vec::new(), 0);
            while let Some(piece) = pieces.next_if(|it| it.cells <= BLOCK_CELLS && cells + it.cells <= window_cells) {
                cells += piece.cells;
                window.push(piece);
            }
            let played = self.program.play_each(&window, self.context, |batch, piece| {
                let mut parts = Vec::new();
                let guessed = self.play(batch, piece, |blocks| {
                    parts.push(finish(blocks));
                    Ok::<_, Error>(())
                })?;
                Ok((guessed, parts))
            })?;
            for (count, parts) in played {
                guessed += count;
                parts.into_iter().try_for_each(&mut pass_on)?;
            }
        }
        if guessed > 0 {
            self.context.note(format!(
                "{guessed} of the {runs} runs ({:.3}%) took a guessed row, for which the learner had no data",
                100.0 * guessed as f64 / runs as f64
            ));
        }
        Ok(Simulated { runs, rows, nodes: self.columns.len(), seed, guessed: guessed as f64 / runs as f64 })
    }

    /// Cuts the runs into pieces that fit in a block, and single runs that do not.
    fn pieces(&self) -> impl Iterator<Item = Piece> {
        let cells = |run| u64::from(self.length(run)) * self.columns.len() as u64;
        let mut next = 0;
        std::iter::from_fn(move || {
            let end = self.options.runs.min((next + 1u64).next_multiple_of(LANES as u64));
            let mut piece = (next < end).then(|| Piece { runs: next..next + 1, cells: cells(next) })?;
            while piece.runs.end < end && piece.cells + cells(piece.runs.end) <= BLOCK_CELLS {
                piece.cells += cells(piece.runs.end);
                piece.runs.end += 1;
            }
            next = piece.runs.end;
            Some(piece)
        })
    }

    /// Plays one piece, and gives the number of its runs that took a guessed row.
    fn play<E: From<Error>>(
        &self,
        batch: &mut Batch,
        piece: &Piece,
        mut emit: impl FnMut(Vec<Block>) -> Result<(), E>,
    ) -> Result<u64, E> {
        let (width, first_lane) = (self.columns.len(), piece.runs.start as usize % LANES);
        let lengths: Vec<u32> = piece.runs.clone().map(|run| self.length(run)).collect();
        let mut blocks: Vec<Block> = piece.runs.clone().map(|run| Block { run, times: 0..0, cells: vec![] }).collect();
        let stream = Stream::new(self.options.seed).child(piece.runs.start / LANES as u64);
        batch.restart(stream, super::first_lanes(blocks.len()) << first_lane);
        let mut guessed: Lanes = 0;
        loop {
            guessed |= batch.guessed();
            for &node in &self.columns {
                let codes = &self.codes[self.model.network.node(node).template.index()];
                batch.each_state(node, batch.live(), |lane, state| {
                    blocks[lane - first_lane].cells.push(codes[state.index()]);
                });
            }
            for lane in each_lane(batch.live()) {
                blocks[lane - first_lane].times.end += 1;
                batch.keep(!(Lanes::from(lengths[lane - first_lane] == batch.step() + 1) << lane));
            }
            if batch.live() == 0 {
                return emit(blocks).map(|()| guessed.count_ones().into());
            }
            if let [only] = &mut blocks[..]
                && (only.cells.len() + width) as u64 > BLOCK_CELLS
            {
                let rest = Block { run: only.run, times: only.times.end..only.times.end, cells: Vec::new() };
                emit(vec![std::mem::replace(only, rest)])?;
            }
            self.context.proceed()?;
            batch.advance();
        }
    }
}

impl Length {
    fn mean(self) -> f64 {
        match self {
            Self::Fixed(rows) => rows.into(),
            Self::Geometric(mean) => mean,
        }
    }
}

impl SimulateOptions {
    fn validate(&self) -> Result<()> {
        let rows = self.length.mean();
        if self.runs == 0 || rows.is_nan() || rows < 1.0 {
            return Err(Error::input("there must be at least one run, of at least one row")
                .help("give, for example: --runs 10 --steps 100"));
        }
        if rows > limits::STEPS.into() || self.runs > limits::RUNS {
            let (steps, runs) = (limits::STEPS, limits::RUNS);
            return Err(Error::limit(format!("the limits are {runs} runs, and {steps} rows in each"))
                .help("simulate in parts, each with its own --seed"));
        }
        Ok(())
    }
}
