//! Influence by simulation: pairs of runs that share their random numbers and differ only in the sources' starts.
//!
//! The two runs seldom differ at a target, so far fewer are needed than for two separate estimates. One pass serves
//! every target and step of a source, and every source whose targets no other source of the pass can reach.

use std::ops::Range;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Bounded;
use super::influence::{Job, Source};
use crate::check::Precision;
use crate::check::statistical::interval::Intervals;
use crate::compiled::Cone;
use crate::error::Result;
use crate::model::NodeId;
use crate::simulate::{Batch, LANES, Lanes, Program, Stream};

/// For each source: the altered forecast less the given one, by target within reach and then step.
pub(super) fn simulate(job: &Job) -> Result<Vec<Vec<Bounded>>> {
    let passes = passes(&job.sources);
    let progress = job.context.counter("simulating", passes.len() as u64);
    let play = |members: &Vec<usize>| {
        let changes = Pass::new(job, members)?.estimate()?;
        progress().map(|()| changes)
    };
    let mut changes = vec![Vec::new(); job.sources.len()];
    for (members, found) in passes.iter().zip(passes.par_iter().map(play).collect::<Result<Vec<_>>>()?) {
        let mut found = found.into_iter();
        for &member in members {
            changes[member].extend(found.by_ref().take(job.sources[member].reach.len() * job.steps.len()));
        }
    }
    Ok(changes)
}

/// Groups the sources, greedily, so that no target is within reach of two in a group.
fn passes(sources: &[Source]) -> Vec<Vec<usize>> {
    let mut passes: Vec<(Vec<usize>, FxHashSet<NodeId>)> = Vec::new();
    for (index, source) in sources.iter().enumerate().filter(|(_, source)| !source.reach.is_empty()) {
        let targets = || source.reach.iter().map(|&(target, _)| target);
        let free = passes.iter().position(|(_, taken)| targets().all(|target| !taken.contains(&target)));
        let (members, taken) = match free {
            Some(free) => &mut passes[free],
            None => passes.push_mut(Default::default()),
        };
        members.push(index);
        taken.extend(targets());
    }
    passes.into_iter().map(|(members, _)| members).collect()
}

struct Pass<'a> {
    job: &'a Job<'a>,
    given: Program,
    altered: Program,
    /// The plane of each target. The programs differ only in their starts, so it is the same in both.
    planes: Vec<u32>,
}

impl<'a> Pass<'a> {
    fn new(job: &'a Job, members: &[usize]) -> Result<Self> {
        let sources = || members.iter().map(|&member| &job.sources[member]);
        let targets = || sources().flat_map(|source| &source.reach).map(|&(target, _)| target);
        let cone = Cone::new(job.model, targets().map(|target| (target, job.steps[job.steps.len() - 1])));
        let mut start = job.options.start.clone();
        let given = Program::new(job.model, &cone, &start, job.context)?;
        sources().for_each(|source| start.set(source.node, source.altered.iter().cloned()));
        let altered = Program::new(job.model, &cone, &start, job.context)?;
        let planes = targets().map(|target| given.plane(target, job.output).expect("targets can show the output"));
        Ok(Self { job, planes: planes.collect(), given, altered })
    }

    /// A change is the share of runs that gain the output less the share that lose it: two intervals, each with half
    /// the risk. At the main look each also has half the error, but most passes are tight enough long before.
    fn estimate(&self) -> Result<Vec<Bounded>> {
        let Precision { error, confidence } = self.job.options.precision;
        let (looks, main) = Precision { error: error / 2.0, confidence: confidence.midpoint(1.0) }.looks()?;
        let mut counts = vec![[0; 2]; self.planes.len() * self.job.steps.len()];
        let (mut changes, mut played) = (Vec::new(), 0);
        for &look in &looks[..=main] {
            let batches = std::mem::replace(&mut played, look.runs / LANES as u64)..played;
            for share in self.given.play_shares(batches, self.job.context, |batch, share| self.play(batch, share))? {
                counts.as_flattened_mut().iter_mut().zip(share.as_flattened()).for_each(|(sum, more)| *sum += more);
            }
            let mut intervals = Intervals::default();
            let mut share = |hits: u64| Bounded::simulated(hits as f64 / look.runs as f64, intervals.of(hits, look));
            let mut change = |&[gains, losses]: &[u64; 2]| share(gains).plus(share(losses).negated());
            if look.runs == looks[main].runs || counts.iter().map(&mut change).all(|it| it.error() <= error) {
                changes = counts.iter().map(change).collect_vec();
                break;
            }
        }
        Ok(changes)
    }

    /// For each target and step: the runs that gain the output by the altered start, and those that lose it.
    fn play(&self, given: &mut Batch, batches: Range<u64>) -> Result<Vec<[u64; 2]>> {
        let Job { steps, context, options, .. } = self.job;
        let (mut altered, mut counts) = (Batch::new(&self.altered), vec![[0; 2]; self.planes.len() * steps.len()]);
        for index in batches {
            let stream = Stream::new(options.seed).child(index);
            given.restart(stream, Lanes::MAX);
            altered.restart(stream, Lanes::MAX);
            for (at, &step) in steps.iter().enumerate() {
                given.advance_to(step, context)?;
                altered.advance_to(step, context)?;
                for ([gains, losses], &plane) in counts[at..].iter_mut().step_by(steps.len()).zip(&self.planes) {
                    let (before, after) = (given.planes()[plane as usize], altered.planes()[plane as usize]);
                    *gains += u64::from((after & !before).count_ones());
                    *losses += u64::from((before & !after).count_ones());
                }
            }
        }
        Ok(counts)
    }
}
