//! What each node will show some steps from now, and how many nodes will show each output.
//!
//! Exactly, each node is a question of its own, about its light cone. By simulation, one set of runs serves all.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::bounded::{Bounded, evidence, grid};
use super::marginals::{budgets, marginals, prepare};
use crate::Context;
use crate::check::exact::Budget;
use crate::check::statistical::interval::{Intervals, mean_margin};
use crate::check::{CheckOptions, Engine, Precision, choose};
use crate::compiled::Cone;
use crate::error::Result;
use crate::model::{Condition, Model, NodeId, Start, Symbol};
use crate::simulate::{Batch, LANES, Lanes, Probes, Program, Readings, Stream};

/// The options of [`forecast`].
#[derive(Clone, Debug)]
pub struct ForecastOptions {
    /// How many steps ahead to look.
    pub steps: Vec<i64>,
    /// Where the network stands now. [`replay`](crate::replay) gives that from observations.
    pub start: Start,
    /// The engine.
    pub engine: Engine,
    /// How precise each simulated probability must be.
    pub precision: Precision,
    /// The seed of a simulation.
    pub seed: u64,
}

impl Default for ForecastOptions {
    fn default() -> Self {
        let (start, engine, precision) = Default::default();
        Self { steps: (1..=7).collect(), start, engine, precision, seed: 0 }
    }
}

/// The result of [`forecast`].
#[derive(Clone, Debug, Serialize)]
pub struct Forecast {
    /// By node, then output, then step.
    pub forecast: Vec<ForecastEntry>,
    /// By output, then step.
    pub counts: Vec<ExpectedCount>,
    /// The probability with which each entry's bounds hold, unless they surely do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
}

/// The probability that one node shows one output.
#[derive(Clone, Debug, Serialize)]
pub struct ForecastEntry {
    /// The node.
    pub node: Arc<str>,
    /// The steps ahead.
    pub steps: u32,
    /// The output.
    pub output: Arc<str>,
    /// The probability.
    #[serde(flatten)]
    pub probability: Bounded,
}

/// How many nodes show one output, on average.
#[derive(Clone, Debug, Serialize)]
pub struct ExpectedCount {
    /// The steps ahead.
    pub steps: u32,
    /// The output.
    pub output: Arc<str>,
    /// The expected number.
    #[serde(flatten)]
    pub count: Bounded,
}

/// Forecasts every observed node of a chain.
pub fn forecast(model: &Model, options: &ForecastOptions, context: &Context) -> Result<Forecast> {
    let steps = prepare(model, "a forecast", &options.steps, options.precision)?;
    let outputs = model.templates.iter().map(|template| template.outputs()).collect_vec();
    let outputs_of = |node| outputs[model.network.node(node).template.index()].iter().map(move |&it| (node, it));
    let cells = model.network.observed().flat_map(outputs_of).collect_vec();
    let mut by_output: IndexMap<Symbol, Vec<usize>> = IndexMap::new();
    cells.iter().enumerate().for_each(|(cell, &(_, output))| by_output.entry(output).or_default().push(cell));
    let bytes = ((cells.len() + by_output.len()) * steps.len()) as f64
        * (size_of::<ForecastEntry>() + size_of::<Bounded>()) as f64;
    context.afford(bytes, "a forecast of so many nodes and steps")?;
    let job = Job { model, options, context, steps, cells, by_output };
    let (probabilities, counts) =
        choose(options.engine, Ok(()), |budget| job.exactly(budget), || job.by_simulation(), context)?;
    Ok(job.named(probabilities, counts))
}

/// The probability of each cell, and the count of each output; each at every step.
type Values = (Vec<Bounded>, Vec<Bounded>);

struct Job<'a> {
    model: &'a Model,
    options: &'a ForecastOptions,
    context: &'a Context,
    steps: Vec<u32>,
    /// Each observed node with each of its outputs.
    cells: Vec<(NodeId, Symbol)>,
    by_output: IndexMap<Symbol, Vec<usize>>,
}

/// What some runs showed, at each step: the runs in which each cell held, and each count's sum of squares.
struct Sums {
    hits: Vec<u64>,
    squares: Vec<u128>,
    guessed: u64,
}

impl Job<'_> {
    fn exactly(&self, whole: &Budget) -> Result<Values> {
        let budget = budgets(whole, self.model.network.len())?;
        let options = CheckOptions { start: self.options.start.clone(), ..Default::default() };
        let of_node = |cells: &[(NodeId, Symbol)]| {
            let outputs = cells.iter().map(|&(_, output)| (output, None)).collect_vec();
            marginals(self.model, (cells[0].0, &outputs), &self.steps, &options, &budget(), self.context)
        };
        let found = self.cells.par_chunk_by(|a, b| a.0 == b.0).map(of_node).collect::<Result<Vec<_>>>()?;
        self.note_guesses(found.iter().map(|it| it.1).fold(0.0, f64::max));
        let probabilities = found.into_iter().flat_map(|it| it.0).collect_vec();
        let count = |(cells, step): (&Vec<usize>, usize)| {
            cells.iter().map(|cell| probabilities[cell * self.steps.len() + step]).fold(Bounded::ZERO, Bounded::plus)
        };
        let counts = self.by_output.values().cartesian_product(0..self.steps.len()).map(count).collect();
        Ok((probabilities, counts))
    }

    fn by_simulation(&self) -> Result<Values> {
        let look = self.options.precision.single_look(1.0)?;
        let Sums { hits, squares, guessed } = self.sample(look.runs / LANES as u64)?;
        let runs = look.runs as f64;
        self.note_guesses(guessed as f64 / runs);
        let mut intervals = Intervals::default();
        let probability = |(cell, step): (usize, usize)| {
            let hits = hits[step * self.cells.len() + cell];
            Bounded::simulated(hits as f64 / runs, intervals.of(hits, look))
        };
        let probabilities = (0..self.cells.len()).cartesian_product(0..self.steps.len()).map(probability).collect();
        let count = |((output, cells), step): ((usize, &Vec<usize>), usize)| {
            let mean = cells.iter().map(|cell| hits[step * self.cells.len() + cell] as f64).sum::<f64>() / runs;
            let variance = (squares[step * self.by_output.len() + output] as f64 / runs - mean * mean).max(0.0);
            let (most, margin) = (cells.len() as f64, mean_margin(variance, cells.len() as f64, look));
            Bounded::simulated(mean, ((mean - margin).max(0.0), (mean + margin).min(most)))
        };
        let counts = self.by_output.values().enumerate().cartesian_product(0..self.steps.len()).map(count);
        Ok((probabilities, counts.collect()))
    }

    fn note_guesses(&self, probability: f64) {
        if probability > 0.0 {
            self.context.note(format!(
                "the forecast leans on guessed rows, which have no data behind them: \
                 a run takes one with probability {probability:.3e}"
            ));
        }
    }

    fn sample(&self, batches: u64) -> Result<Sums> {
        let (model, context, last) = (self.model, self.context, self.steps[self.steps.len() - 1]);
        let cone = Cone::new(model, model.network.observed().map(|node| (node, last)));
        let program = Program::new(model, &cone, &self.options.start, context)?;
        let plane = |&(node, output): &_| program.plane(node, output).expect("the cone holds every observed node");
        let planes = self.cells.iter().map(plane).collect_vec();
        let mut probes = Probes::default();
        let terms =
            |cells: &Vec<usize>| cells.iter().map(|&at| Condition::Is(self.cells[at].0, self.cells[at].1)).collect();
        let tallies = self.by_output.values().map(|cells| probes.add_tally(&program, &terms(cells))).collect_vec();
        let progress = context.counter("simulating", batches);
        let play = |batch: &mut Batch, batches: Range<u64>| {
            let (hits, squares) = (vec![0; self.steps.len() * planes.len()], vec![0; self.steps.len() * tallies.len()]);
            let (mut sums, mut readings) = (Sums { hits, squares, guessed: 0 }, Readings::default());
            for index in batches {
                batch.restart(Stream::new(self.options.seed).child(index), Lanes::MAX);
                for (at, &step) in self.steps.iter().enumerate() {
                    batch.advance_to(step, context)?;
                    for (hits, &plane) in sums.hits[at * planes.len()..].iter_mut().zip(&planes) {
                        *hits += u64::from(batch.planes()[plane as usize].count_ones());
                    }
                    probes.read(batch, &mut readings);
                    for (squares, &tally) in sums.squares[at * tallies.len()..].iter_mut().zip(&tallies) {
                        *squares +=
                            u128::from(readings.counts(tally).iter().map(|&n| u64::from(n).pow(2)).sum::<u64>());
                    }
                }
                sums.guessed += u64::from(batch.guessed().count_ones());
                progress()?;
            }
            Ok(sums)
        };
        let shares = program.play_shares(0..batches, context, play)?;
        Ok(shares.into_iter().reduce(Sums::plus).expect("there is at least one batch"))
    }

    fn named(&self, probabilities: Vec<Bounded>, counts: Vec<Bounded>) -> Forecast {
        let model = self.model;
        let simulated = counts.iter().any(|count| count.engine == Engine::Simulate);
        let outputs: Vec<Arc<str>> = model.symbols.names().map(Arc::from).collect();
        let cells =
            self.cells.iter().map(|&(node, output)| (Arc::from(model.network.name(node)), &outputs[output.index()]));
        let entry = |(((node, output), &steps), probability): (((_, &Arc<str>), _), _)| ForecastEntry {
            node,
            steps,
            output: output.clone(),
            probability,
        };
        let count = |((output, &steps), count): ((&Symbol, _), _)| ExpectedCount {
            steps,
            output: outputs[output.index()].clone(),
            count,
        };
        let mut forecast = Vec::with_capacity(probabilities.len());
        forecast.extend(cells.cartesian_product(&self.steps).zip(probabilities).map(entry));
        Forecast {
            forecast,
            counts: self.by_output.keys().cartesian_product(&self.steps).zip(counts).map(count).collect(),
            confidence: simulated.then_some(self.options.precision.confidence),
        }
    }
}

impl Sums {
    fn plus(mut self, other: Self) -> Self {
        self.hits.iter_mut().zip(other.hits).for_each(|(sum, more)| *sum += more);
        self.squares.iter_mut().zip(other.squares).for_each(|(sum, more)| *sum += more);
        Self { guessed: self.guessed + other.guessed, ..self }
    }
}

impl fmt::Display for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = self.counts.iter().map(|it| it.steps).unique().collect_vec();
        let how = evidence(self.forecast.iter().map(|it| it.probability), self.confidence);
        let nodes = self.forecast.chunks(steps.len().max(1));
        let nodes = nodes.map(|row| ([&*row[0].node, &*row[0].output], row.iter().map(|it| it.probability)));
        writeln!(f, "Probability of each output ({how})")?;
        grid(f, (["node", "output"], &steps), nodes)?;
        let counts = self.counts.chunks(steps.len().max(1));
        let counts = counts.map(|row| (["all", &*row[0].output], row.iter().map(|it| it.count)));
        writeln!(f, "\nExpected number of nodes")?;
        grid(f, (["node", "output"], &steps), counts)
    }
}
