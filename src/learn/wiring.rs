//! Learns the wiring: for each node, the few others whose outputs help to predict its next one.
//!
//! A node's own recent outputs come first, or every node that reads it would pass for a source by echoing its past. All
//! other nodes are then screened one by one, and the best few are added greedily while the evidence pays for naming them.
//!
//! Cost: nodes² × rows / 64 word operations for the screen, where outputs are few; the rest is linear in the nodes.

use fearless_simd::{Level, dispatch};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::corpus::Corpus;
use super::evidence;
use super::plan::unlearned;
use crate::context::Context;
use crate::data::Columns;
use crate::error::{Error, Result};
use crate::limits;
use crate::model::{Model, NodeId};

/// The candidates that survive the screen, beyond those that are wanted.
const SHORTLIST: usize = 10;
/// A node's own outputs that may be kept as context.
const LAGS: usize = 4;
/// The moves that the choice is made on.
const SAMPLE: usize = 100_000;
/// Up to this many comparisons, every pair of candidates is tried too, which finds sources that only matter together.
const PAIR_WORK: usize = 300_000_000;
/// The entries of a table of counts.
const MOST_ENTRIES: usize = 1 << 20;

/// A small number for each move.
#[derive(Clone)]
struct Feature {
    values: Vec<u32>,
    range: usize,
}

impl Feature {
    fn joined(&self, other: &Self) -> Self {
        let values = self.values.iter().zip(&other.values).map(|(own, theirs)| own * other.range as u32 + theirs);
        Self { values: values.collect(), range: self.range * other.range }
    }

    /// For each value, the set of moves that have it.
    fn sets(&self) -> Vec<Vec<u64>> {
        let mut sets = vec![vec![0; self.values.len().div_ceil(64)]; self.range];
        self.values.iter().enumerate().for_each(|(at, &value)| sets[value as usize][at / 64] |= 1 << (at % 64));
        sets
    }
}

/// Gives the nodes that are to be learned the sources that the data suggests.
pub fn rewire(model: &mut Model, columns: &Columns, most: usize, context: &Context) -> Result<()> {
    let shared: FxHashSet<_> = model.templates.iter().flat_map(|template| &template.shared).collect();
    let targets =
        unlearned(model).filter(|node| !model.network.node(*node).direct && !shared.contains(node)).collect_vec();
    let found = find(&Corpus::new(model, columns.clone()), &targets, most, context)?;
    let kept = model.network.edges().filter(|(_, target)| targets.binary_search(target).is_err());
    let new = targets.iter().zip(found).flat_map(|(&target, sources)| sources.into_iter().map(move |it| (it, target)));
    model.network.connect(&kept.chain(new).collect_vec());
    Ok(())
}

/// Up to `most` sources for each of `targets`, the strongest first.
fn find(corpus: &Corpus, targets: &[NodeId], most: usize, context: &Context) -> Result<Vec<Vec<NodeId>>> {
    let nodes = corpus.model.network.len();
    if nodes > limits::UNWIRED_NODES {
        return Err(Error::limit(format!("--find-inputs takes at most {} nodes", limits::UNWIRED_NODES))
            .help("give the wiring with --edges"));
    }
    let runs = corpus.columns.observations.runs.iter();
    let moves = runs.flat_map(|run| (run.rows.start + 1..run.rows.end).map(|row| (run.rows.start, row)));
    let has_data = |&(_, row): &(usize, usize)| targets.iter().any(|&node| corpus.columns.output(node, row).is_some());
    let moves = moves.filter(has_data).take(SAMPLE).collect_vec();
    context.afford((nodes * moves.len()) as f64 * 8.0, "finding inputs")?;
    let mut finder = Finder { corpus, moves, said: Vec::new(), sets: Vec::new(), most: most.min(nodes) };
    finder.said = corpus.model.network.ids().map(|node| finder.outputs(node, 1)).collect();
    finder.sets = finder.said.iter().map(|it| if it.range <= 16 { it.sets() } else { Vec::new() }).collect();
    let count = context.counter("finding inputs", targets.len() as u64);
    targets.par_iter().map(|&target| count().map(|()| finder.sources(target))).collect()
}

struct Finder<'a> {
    corpus: &'a Corpus<'a>,
    /// Each move, as the first row of its run and the row that it leads to.
    moves: Vec<(usize, usize)>,
    /// Each node's output before each move, and the same as sets where it has few.
    said: Vec<Feature>,
    sets: Vec<Vec<Vec<u64>>>,
    most: usize,
}

impl Finder<'_> {
    /// The outputs of `node`, `lag` rows before the end of each move. One that is not known has a value of its own.
    fn outputs(&self, node: NodeId, lag: usize) -> Feature {
        let shares = &self.corpus.shares[node.index()];
        let value = |&(first, row): &(usize, usize)| {
            let output = self.corpus.columns.output(node, row.checked_sub(lag).filter(|&row| row >= first)?)?;
            shares.binary_search_by_key(&output, |pair| pair.0).ok()
        };
        let values = self.moves.iter().map(|it| value(it).unwrap_or(shares.len()) as u32).collect_vec();
        Feature { range: values.iter().max().map_or(1, |&top| top as usize + 1), values }
    }

    fn sources(&self, node: NodeId) -> Vec<NodeId> {
        let shared = &self.corpus.model.template_of(node).shared;
        let target = Target::new(self, node, shared);
        let candidates = self.corpus.model.network.ids().filter(|it| *it != node && !shared.contains(it)).collect_vec();
        let price = (candidates.len() as f64).ln() + 3.0;
        let best_first =
            |scored: Vec<(f64, NodeId)>| scored.into_iter().sorted_by(|a, b| b.0.total_cmp(&a.0)).map(|it| it.1);
        let shortlist = best_first(target.screen(self, &candidates)).take(self.most + SHORTLIST).collect_vec();
        let score = |sources: &[NodeId]| {
            target.evidence(sources.iter().map(|it| &self.said[it.index()])) - price * sources.len() as f64
        };
        let mut best = (score(&[]), Vec::<NodeId>::new());
        let consider = |best: &mut (f64, Vec<NodeId>), sets: &mut dyn Iterator<Item = Vec<NodeId>>| {
            let before = best.0;
            for (score, sources) in sets.map(|sources| (score(&sources), sources)) {
                if score > best.0 + 1e-9 {
                    *best = (score, sources);
                }
            }
            best.0 > before
        };
        let is_small = self.said.len().pow(3) / 2 * self.moves.len() <= PAIR_WORK;
        let mut may_pair = self.most > 1;
        loop {
            let chosen = best.1.clone();
            let unused = shortlist.iter().copied().filter(|it| !chosen.contains(it));
            let added = unused.filter(|_| chosen.len() < self.most).map(|it| [&chosen[..], &[it]].concat());
            let dropped = chosen.iter().map(|gone| chosen.iter().copied().filter(|it| it != gone).collect());
            if consider(&mut best, &mut added.chain(dropped)) {
                continue;
            }
            let pool = if is_small { &candidates } else { &shortlist };
            if !std::mem::take(&mut may_pair) || !consider(&mut best, &mut pool.iter().copied().combinations(2)) {
                return best.1;
            }
        }
    }
}

/// One node's next outputs, with what is known of each move before any source is.
struct Target {
    /// The last value stands for a missing output, and is never counted.
    next: Feature,
    context: Feature,
}

impl Target {
    fn new(finder: &Finder, node: NodeId, shared: &[NodeId]) -> Self {
        let next = Feature { range: finder.corpus.shares[node.index()].len() + 1, ..finder.outputs(node, 0) };
        let mut target = Self { next, context: finder.said[node.index()].clone() };
        let earlier = (2..=LAGS).map(|lag| finder.outputs(node, lag));
        for feature in shared.iter().map(|it| finder.said[it.index()].clone()).chain(earlier) {
            if target.evidence([&feature].into_iter()) > target.evidence([].into_iter()) {
                target.context = target.context.joined(&feature);
            }
        }
        target
    }

    /// The evidence of the next outputs given the context and `features`.
    fn evidence<'a>(&self, features: impl Iterator<Item = &'a Feature> + Clone) -> f64 {
        let inputs: f64 = features.clone().map(|feature| feature.range as f64).product();
        if inputs * (self.context.range * self.next.range) as f64 > MOST_ENTRIES as f64 {
            return f64::NEG_INFINITY;
        }
        let rows = features.fold(self.context.clone(), |joint, feature| joint.joined(feature));
        let mut counts = vec![0; rows.range * self.next.range];
        for (&row, &next) in rows.values.iter().zip(&self.next.values) {
            counts[row as usize * self.next.range + next as usize] += 1;
        }
        self.weigh(&mut counts, inputs as usize)
    }

    /// The evidence of counts by context, input and next output. Each context may heed the input or not.
    fn weigh(&self, counts: &mut [u32], inputs: usize) -> f64 {
        let (outputs, possible) = (self.next.range, self.next.range as u32 - 1);
        counts.iter_mut().skip(outputs - 1).step_by(outputs).for_each(|missing| *missing = 0);
        let context = |counts: &[u32]| {
            let (a, b) = (evidence::together(counts, outputs, possible), evidence::separate(counts, outputs, possible));
            a.max(b) + (0.5 + 0.5 * (-(a - b).abs()).exp()).ln()
        };
        counts.chunks_exact(inputs * outputs).map(context).sum()
    }

    /// The evidence with each candidate as the only source.
    fn screen(&self, finder: &Finder, candidates: &[NodeId]) -> Vec<(f64, NodeId)> {
        let (outputs, level) = (self.next.range, Level::new());
        let cases =
            if self.context.range * outputs <= 256 { self.context.joined(&self.next).sets() } else { Vec::new() };
        let is_used =
            |(case, set): &(usize, Vec<u64>)| case % outputs + 1 < outputs && set.iter().any(|&word| word != 0);
        let cases = cases.into_iter().enumerate().filter(is_used).collect_vec();
        let score = |&candidate: &NodeId| {
            let sets = &finder.sets[candidate.index()];
            if !(1..=128).contains(&(cases.len() * sets.len())) {
                return (self.evidence([&finder.said[candidate.index()]].into_iter()), candidate);
            }
            let mut counts = vec![0; self.context.range * sets.len() * outputs];
            dispatch!(level, _ => for (case, moves) in &cases {
                for (input, set) in sets.iter().enumerate() {
                    let both: u64 = moves.iter().zip(set).map(|(a, b)| u64::from((a & b).count_ones())).sum();
                    counts[(case / outputs * sets.len() + input) * outputs + case % outputs] = both as u32;
                }
            });
            (self.weigh(&mut counts, sets.len()), candidate)
        };
        candidates.iter().map(score).collect()
    }
}
