//! Influence by simulation: pairs of runs that share their random numbers and differ only in one source's start.
//!
//! The two runs seldom differ at a target, so far fewer are needed than for two separate estimates. The given runs serve
//! many sources at once. A source steps only the nodes between it and the targets whose values are not yet precise.

use std::collections::BinaryHeap;
use std::ops::Range;

use itertools::{Itertools, izip};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Bounded;
use super::influence::{Job, Source};
use crate::check::Precision;
use crate::check::statistical::interval::{Intervals, Look};
use crate::compiled::Cone;
use crate::error::Result;
use crate::model::NodeId;
use crate::simulate::{Batch, LANES, Lanes, Program, Ripple, Stream};

/// A pass takes sources until they spread over this many nodes, or have 16 times as many values.
const PASS_NODES: usize = 1 << 16;

/// For each source: the altered forecast less the given one, by target within reach and then step.
pub(super) fn simulate(job: &Job) -> Result<Vec<Vec<Bounded>>> {
    let (mut nodes, most) = (0, PASS_NODES.max(job.model.network.len()));
    let passes = job.sources.chunk_by(|source, _| {
        nodes += source.spread.max(source.reach.len() * job.steps.len() / 16);
        nodes = if nodes < most { nodes } else { 0 };
        nodes > 0
    });
    let passes = passes.collect_vec();
    let progress = job.context.counter("simulating", passes.len() as u64);
    let play = |sources: &&[Source]| estimate(job, sources).and_then(|changes| progress().map(|()| changes));
    Ok(passes.par_iter().map(play).collect::<Result<Vec<_>>>()?.concat())
}

/// A change is the share of runs that gain the output less the share that lose it: two intervals, each with half the
/// risk. At the main look each also has half the error, but most values are precise long before.
fn estimate(job: &Job, sources: &[Source]) -> Result<Vec<Vec<Bounded>>> {
    let Precision { error, confidence } = job.options.precision;
    let (looks, main) = Precision { error: error / 2.0, confidence: confidence.midpoint(1.0) }.looks()?;
    let mut tallies = sources.iter().map(|source| Tally::new(job, source)).collect_vec();
    let open = |tallies: &[Tally]| tallies.iter().map(|tally| tally.open.len()).sum::<usize>();
    let (mut looks, mut played) = (looks[..=main].iter().enumerate(), 0);
    while let planned @ 1.. = open(&tallies) {
        let cone = Cone::new(job.model, tallies.iter().flat_map(|tally| tally.asked(job)));
        let program = Program::new(job.model, &cone, &job.options.start, job.context)?;
        let plans: Vec<Plan> = tallies.par_iter().map(|tally| Plan::new(job, &program, tally)).collect();
        // The plans serve until most of their values are precise.
        while 2 * open(&tallies) > planned
            && let Some((number, &look)) = looks.next()
        {
            let batches = std::mem::replace(&mut played, look.runs / LANES as u64)..played;
            for share in program.play_shares(batches, job.context, |batch, share| play(job, &plans, batch, share))? {
                for (tally, plan, counts) in izip!(&mut tallies, &plans, share) {
                    for (reading, [gains, losses]) in plan.readings.iter().zip(counts) {
                        let sums = &mut tally.counts[reading.entry];
                        *sums = [sums[0] + gains, sums[1] + losses];
                    }
                }
            }
            let (mut intervals, error) = (Intervals::default(), if number == main { f64::INFINITY } else { error });
            tallies.iter_mut().for_each(|tally| tally.settle(look, error, &mut intervals));
        }
    }
    Ok(tallies.into_iter().map(|tally| tally.changes).collect())
}

/// The values of one source. Entries are by target within reach, and then step.
struct Tally<'a> {
    source: &'a Source,
    /// The runs that gain the output by the altered start, and those that lose it.
    counts: Vec<[u64; 2]>,
    changes: Vec<Bounded>,
    /// The entries that are not yet precise.
    open: Vec<usize>,
}

impl<'a> Tally<'a> {
    fn new(job: &Job, source: &'a Source) -> Self {
        let is_reached = source.reach.iter().cartesian_product(&job.steps).map(|(target, &step)| target.1 <= step);
        let (open, entries) = (is_reached.positions(|it| it).collect(), source.reach.len() * job.steps.len());
        Self { source, counts: vec![[0; 2]; entries], changes: vec![Bounded::ZERO; entries], open }
    }

    /// The target and the step of each open entry.
    fn asked(&self, job: &Job) -> impl Iterator<Item = (NodeId, u32)> {
        self.open.iter().map(|entry| (self.source.reach[entry / job.steps.len()].0, job.steps[entry % job.steps.len()]))
    }

    /// Closes the entries that are within `error`.
    fn settle(&mut self, look: Look, error: f64, intervals: &mut Intervals) {
        let mut share = |hits: u64| Bounded::simulated(hits as f64 / look.runs as f64, intervals.of(hits, look));
        self.open.retain(|&entry| {
            let [gains, losses] = self.counts[entry];
            self.changes[entry] = share(gains).plus(share(losses).negated());
            self.changes[entry].error() > error
        });
    }
}

/// What is simulated for one source.
struct Plan<'a> {
    ripple: Ripple<'a>,
    /// By step.
    readings: Vec<Reading>,
}

struct Reading {
    step: u32,
    entry: usize,
    /// The target's output, among the planes of the ripple.
    plane: usize,
}

impl<'a> Plan<'a> {
    fn new(job: &Job, program: &'a Program, tally: &Tally) -> Self {
        let distances = job.spread(tally.source.node, tally.asked(job).map(|it| it.1).max().unwrap_or(0));
        let (mut lasts, mut pending) = (FxHashMap::default(), BinaryHeap::new());
        pending.extend(tally.asked(job).map(|(node, step)| (step, node)));
        while let Some((step, node)) = pending.pop() {
            if distances.get(&node).is_some_and(|&distance| distance <= step) && !lasts.contains_key(&node) {
                lasts.insert(node, step);
                pending.extend(job.model.reads(node).filter_map(|read| Some((step.checked_sub(1)?, read))));
            }
        }
        let nodes = distances.iter().filter_map(|(&node, &first)| Some((node, first..=*lasts.get(&node)?)));
        let ripple = Ripple::new(program, &tally.source.altered, nodes);
        let planes: FxHashMap<u32, usize> = ripple.planes().iter().copied().zip(0..).collect();
        let reading = |((node, step), &entry)| {
            let plane = program.plane(node, job.output).expect("targets can show the output");
            Reading { step, entry, plane: planes[&plane] }
        };
        let readings = tally.asked(job).zip(&tally.open).map(reading).sorted_by_key(|it| it.step).collect();
        Self { ripple, readings }
    }
}

/// The gains and losses for each reading of each plan.
fn play(job: &Job, plans: &[Plan], given: &mut Batch, batches: Range<u64>) -> Result<Vec<Vec<[u64; 2]>>> {
    let mut counts = plans.iter().map(|plan| vec![[0; 2]; plan.readings.len()]).collect_vec();
    let open = plans.iter().zip(&mut counts).filter(|(plan, _)| !plan.readings.is_empty());
    // Each with its runs, and the number of its readings that are done.
    let mut ripples = open.map(|(plan, counts)| (plan, counts, plan.ripple.room(), 0)).collect_vec();
    for index in batches {
        given.restart(Stream::new(job.options.seed).child(index), Lanes::MAX);
        for (plan, _, altered, done) in &mut ripples {
            given.restart_ripple(&plan.ripple, altered);
            *done = 0;
        }
        loop {
            job.context.proceed()?;
            let mut is_needed = false;
            for (Plan { ripple, readings }, counts, altered, done) in &mut ripples {
                while let Some(Reading { plane, .. }) = readings.get(*done).filter(|it| it.step == given.step()) {
                    let (before, after) = (given.planes()[ripple.planes()[*plane] as usize], altered.planes()[*plane]);
                    counts[*done][0] += u64::from((after & !before).count_ones());
                    counts[*done][1] += u64::from((before & !after).count_ones());
                    *done += 1;
                }
                if *done < readings.len() {
                    given.advance_ripple(ripple, altered);
                    is_needed = true;
                }
            }
            if !is_needed {
                break;
            }
            given.advance();
        }
    }
    Ok(counts)
}
