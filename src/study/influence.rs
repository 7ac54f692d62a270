//! How much one node's output now changes the chance that another shows it later.
//!
//! Nodes start independently, so to condition on a source is to change its start. Each value is therefore the
//! difference between two forecasts, and is 0 where the wiring leaves no way from source to target in time.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;

use super::bounded::{Bounded, evidence, grid};
use super::marginals::{budgets, marginals, prepare};
use super::paired;
use crate::check::exact::Budget;
use crate::check::{CheckOptions, Engine, Precision, choose};
use crate::error::{Error, Result};
use crate::model::{Local, Model, NodeId, Start, StateId, Symbol};
use crate::syntax::normalised;
use crate::{Context, limits};

/// Past so many entries, pairs that the wiring keeps apart are not listed.
const LISTED_IN_FULL: usize = 1_000_000;

/// The options of [`influence`].
#[derive(Clone, Debug)]
pub struct InfluenceOptions {
    /// The output whose spread is measured.
    pub output: String,
    /// How many steps ahead to look.
    pub steps: Vec<i64>,
    /// The nodes whose influence is wanted; all, if none is named.
    pub sources: Vec<String>,
    /// The nodes on which it is measured; all, if none is named.
    pub targets: Vec<String>,
    /// Where the network stands at step 0.
    pub start: Start,
    /// The engine.
    pub engine: Engine,
    /// How precise each simulated value must be.
    pub precision: Precision,
    /// The seed of a simulation.
    pub seed: u64,
}

impl Default for InfluenceOptions {
    fn default() -> Self {
        let (output, sources, targets, start, engine, precision) = Default::default();
        Self { output, steps: (1..=5).collect(), sources, targets, start, engine, precision, seed: 0 }
    }
}

/// The result of [`influence`].
#[derive(Clone, Debug, Serialize)]
pub struct Influence {
    /// The output whose spread was measured.
    pub output: String,
    /// By source, then target, then step.
    pub influence: Vec<InfluenceEntry>,
    /// The probability with which each entry's bounds hold, unless they surely do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
}

/// The influence of one node on another.
#[derive(Clone, Debug, Serialize)]
pub struct InfluenceEntry {
    /// The node that shows the output at step 0.
    pub source: Arc<str>,
    /// The node that may show it later.
    pub target: Arc<str>,
    /// How much later.
    pub steps: u32,
    /// The change in the target's probability.
    #[serde(flatten)]
    pub change: Bounded,
}

/// One source, with the start that is compared with the given one.
pub(super) struct Source {
    pub node: NodeId,
    pub altered: Vec<(Local, f64)>,
    /// It surely starts with the output, so the altered start is the one without.
    is_reversed: bool,
    /// It may start with the output or without, so the altered start is a part of the given one.
    is_narrowed: bool,
    /// The targets within its reach, in order, each with its distance.
    pub reach: Vec<(NodeId, u32)>,
    /// The number of all nodes within its reach.
    pub spread: usize,
}

pub(super) struct Job<'a> {
    pub model: &'a Model,
    pub options: &'a InfluenceOptions,
    pub context: &'a Context,
    pub output: Symbol,
    pub steps: Vec<u32>,
    pub sources: Vec<Source>,
    /// For each node, those that read it.
    readers: Vec<Vec<NodeId>>,
}

/// For each pair of nodes: the probability that the target shows the output some steps on, given that the source
/// shows it at step 0, less that probability with nothing given.
///
/// Where it is certain whether the source starts with the output, this compares starting it with and without.
pub fn influence(model: &Model, options: &InfluenceOptions, context: &Context) -> Result<Influence> {
    let steps = prepare(model, "influence", &options.steps, options.precision)?;
    let output = find_output(model, &options.output)?;
    let targets = chosen(model, &options.targets, output).map_err(|error| error.at("--target"))?;
    let sources = chosen(model, &options.sources, output).map_err(|error| error.at("--source"))?;
    let sources = sources.into_iter().filter_map(|node| Source::new(model, &options.start, node, output)).collect();
    let mut readers = vec![Vec::new(); model.network.len()];
    model.network.ids().for_each(|node| model.reads(node).for_each(|read| readers[read.index()].push(node)));
    let mut job = Job { model, options, context, output, steps, sources, readers };
    job.find_reach(&targets)?;
    let changes = choose(options.engine, Ok(()), |budget| job.exactly(budget), || paired::simulate(&job), context)?;
    Ok(job.named(&targets, changes))
}

fn find_output(model: &Model, name: &str) -> Result<Symbol> {
    let templates = model.network.observed().map(|node| model.network.node(node).template).unique();
    let outputs = templates.flat_map(|template| model.templates[template].outputs()).unique().collect_vec();
    model.symbols.find(&normalised(name)).filter(|output| outputs.contains(output)).ok_or_else(|| {
        let error = Error::input(format!("no observed node has the output {name:?}")).at("--output");
        error.suggest(name, outputs.iter().map(|&output| &model.symbols[output]))
    })
}

/// The nodes with these names, or all that can show `output`; in the network's order.
fn chosen(model: &Model, names: &[String], output: Symbol) -> Result<Vec<NodeId>> {
    let can = model.templates.iter().map(|template| template.first_with(output).is_some()).collect_vec();
    let can_show = |node: &NodeId| can[model.network.node(*node).template.index()];
    if names.is_empty() {
        return Ok(model.network.observed().filter(can_show).collect());
    }
    let named = |name: &String| {
        Some(model.network.named(&normalised(name))?).filter(can_show).ok_or_else(|| {
            Error::input(format!("node {name:?} has no output {:?}", &model.symbols[output])).help("leave it out")
        })
    };
    Ok(names.iter().map(named).collect::<Result<Vec<_>>>()?.into_iter().sorted().dedup().collect())
}

impl Source {
    /// `None` if the node can show nothing but `output`.
    fn new(model: &Model, start: &Start, node: NodeId, output: Symbol) -> Option<Self> {
        let (states, given) = (&model.template_of(node).states, start.of(model, node));
        let with = given.iter().filter(|(local, _)| states[local.state].output == output).cloned().collect_vec();
        let is_reversed = with.len() == given.len();
        let is_narrowed = !with.is_empty() && !is_reversed;
        let altered = if !is_narrowed {
            let state = StateId::new(states.iter().position(|state| (state.output == output) != is_reversed)?);
            let mut altered = Start::default();
            altered.set(node, given);
            altered.place(model, node, state);
            altered.of(model, node).into_vec()
        } else {
            let sum: f64 = with.iter().map(|(_, p)| p).sum();
            with.into_iter().map(|(local, p)| (local, p / sum)).collect()
        };
        Some(Self { node, altered, is_reversed, is_narrowed, reach: Vec::new(), spread: 0 })
    }
}

impl Job<'_> {
    /// The nodes that news from `node` can reach within so many `steps`, with their distances, nearest first.
    pub fn spread(&self, node: NodeId, steps: u32) -> IndexMap<NodeId, u32, FxBuildHasher> {
        let (mut distances, mut done) = (IndexMap::from_iter([(node, 0)]), 0);
        while let Some((node, &distance)) = distances.get_index(done).filter(|it| *it.1 < steps) {
            self.readers[node.index()].iter().for_each(|&reader| _ = distances.entry(reader).or_insert(distance + 1));
            done += 1;
        }
        distances
    }

    /// Finds the targets within reach of each source.
    fn find_reach(&mut self, targets: &[NodeId]) -> Result<()> {
        let mut pairs = 0;
        for at in 0..self.sources.len() {
            let distances = self.spread(self.sources[at].node, self.steps[self.steps.len() - 1]);
            let source = &mut self.sources[at];
            source.spread = distances.len();
            source.reach = distances.into_iter().filter(|it| targets.binary_search(&it.0).is_ok()).sorted().collect();
            pairs += source.reach.len();
            if pairs * self.steps.len() > limits::INFLUENCES {
                return Err(Error::limit(format!("there are more than the limit of {} values", limits::INFLUENCES))
                    .help("name some nodes with --source or --target, or ask about fewer steps"));
            }
            self.context.afford((pairs * self.steps.len() * 2 * size_of::<InfluenceEntry>()) as f64, "the result")?;
            self.context.proceed()?;
        }
        Ok(())
    }

    /// For each source: the altered forecast less the given one, by target within reach and then step.
    ///
    /// One pass for each target serves all the sources whose start is only narrowed. Any other needs passes of its own.
    fn exactly(&self, whole: &Budget) -> Result<Vec<Vec<Bounded>>> {
        let mut batches = FxHashMap::<NodeId, Vec<(Symbol, Option<NodeId>)>>::default();
        for (source, (target, _)) in self.sources.iter().flat_map(|it| it.reach.iter().map(move |target| (it, target)))
        {
            let batch = batches.entry(*target).or_insert_with(|| vec![(self.output, None)]);
            batch.extend(source.is_narrowed.then_some((self.output, Some(source.node))));
        }
        let alone: usize = self.sources.iter().filter(|it| !it.is_narrowed).map(|it| it.reach.len()).sum();
        let budget = budgets(whole, batches.len() + alone)?;
        let progress = self.context.counter("calculating", (batches.len() + alone) as u64);
        let forecast = |target, batch: &[_], options: &CheckOptions| {
            let (values, _) = marginals(self.model, (target, batch), &self.steps, options, &budget(), self.context)?;
            progress().map(|()| values)
        };
        let given = CheckOptions { start: self.options.start.clone(), ..Default::default() };
        let found = batches.par_iter().map(|(&target, batch)| Ok((target, forecast(target, batch, &given)?)));
        let found: FxHashMap<NodeId, Vec<Bounded>> = found.collect::<Result<_>>()?;
        let of_source = |altered: &mut CheckOptions, source: &Source| {
            altered.start.set(source.node, source.altered.iter().cloned());
            let changes = source.reach.par_iter().map(|(target, _)| {
                let values = match batches[target].binary_search(&(self.output, Some(source.node))) {
                    Ok(at) => found[target][at * self.steps.len()..][..self.steps.len()].to_vec(),
                    Err(_) => forecast(*target, &[(self.output, None)], altered)?,
                };
                Ok(values
                    .into_iter()
                    .zip(&found[target])
                    .map(|(value, given)| value.plus(given.negated()))
                    .collect_vec())
            });
            let changes = changes.collect::<Result<Vec<_>>>()?.concat();
            altered.start.set(source.node, given.start.of(self.model, source.node));
            Ok(changes)
        };
        // The start may be as large as the network, so it is copied only a few times.
        let share = self.sources.len().div_ceil(16 * rayon::current_num_threads());
        self.sources.par_iter().with_min_len(share).map_init(|| given.clone(), of_source).collect()
    }

    fn named(&self, targets: &[NodeId], changes: Vec<Vec<Bounded>>) -> Influence {
        let in_full = self.sources.len().saturating_mul(targets.len() * self.steps.len()) <= LISTED_IN_FULL;
        if !in_full {
            self.context.note("pairs that are too far apart to have any influence are left out");
        }
        let mut names: FxHashMap<NodeId, Arc<str>> = FxHashMap::default();
        let mut name = |node| names.entry(node).or_insert_with(|| self.model.network.name(node).into()).clone();
        let mut influence = Vec::with_capacity(changes.iter().map(Vec::len).sum());
        for (source, changes) in self.sources.iter().zip(changes) {
            let reached = source.reach.iter().map(|it| it.0).collect_vec();
            for (&target, (at, &steps)) in
                if in_full { targets } else { &reached }.iter().cartesian_product(self.steps.iter().enumerate())
            {
                let found = reached.binary_search(&target).ok().filter(|&found| source.reach[found].1 <= steps);
                let change = found.map_or(Bounded::ZERO, |found| changes[found * self.steps.len() + at]);
                let change = if source.is_reversed { change.negated() } else { change };
                influence.push(InfluenceEntry { source: name(source.node), target: name(target), steps, change });
            }
        }
        let simulated = influence.iter().any(|entry| entry.change.engine == Engine::Simulate);
        let confidence = simulated.then_some(self.options.precision.confidence);
        Influence { output: self.model.symbols[self.output].into(), influence, confidence }
    }
}

impl fmt::Display for Influence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = self.influence.iter().map(|it| it.steps).unique().collect_vec();
        let how = evidence(self.influence.iter().map(|it| it.change), self.confidence);
        let (some, none): (Vec<_>, Vec<_>) =
            self.influence.chunks(steps.len().max(1)).partition(|row| row.iter().any(|it| it.change != Bounded::ZERO));
        let rows = some.iter().map(|row| ([&*row[0].source, &*row[0].target], row.iter().map(|it| it.change)));
        writeln!(f, "Change in the target's chance of {0:?} when the source has it at step 0 ({how})", self.output)?;
        grid(f, (["source", "target"], &steps), rows)?;
        if none.is_empty() { Ok(()) } else { writeln!(f, "The other {} pairs have no influence.", none.len()) }
    }
}
