//! Chooses a template's aggregates: the kind, the outputs that count, and the bins.
//!
//! A candidate is judged by the evidence of the next output given the state and its bin. Sets of outputs grow greedily
//! from the best single ones, and further aggregates are added while they pay.
//!
//! Cost: a few passes over a sample of the steps for each output of the sources and each kind.

mod binning;
mod sample;

use binning::{Binner, Binning, MOST_BINS};
use itertools::Itertools;
use rayon::prelude::*;
use sample::Sample;

use super::automaton::Automaton;
use super::corpus::Corpus;
use super::sequences::Sequences;
use crate::model::{Aggregate, AggregateKind, NodeId, Symbol};
use crate::syntax::Bins;

/// The outputs of the sources that are considered, and those of them that are tried each time that a set grows.
const OUTPUTS: usize = 24;
const SHORTLIST: usize = 4;
const MOST_AGGREGATES: usize = 3;
/// The inputs that a choice may make, and that a tuple of sources may have before it needs an aggregate.
const CHOSEN_INPUTS: usize = 32;
const MOST_INPUTS: usize = 64;

/// Every name that a chosen bin can have.
pub const BIN_NAMES: [&str; 6 + MOST_BINS] = [
    "none", "some", "low", "mid", "high", "most", "level_1", "level_2", "level_3", "level_4", "level_5", "level_6",
    "level_7", "level_8",
];

/// Whether these nodes need an aggregate to share a template.
pub fn is_needed(corpus: &Corpus, members: &[NodeId]) -> bool {
    let network = &corpus.model.network;
    let sources = || members.iter().map(|&node| network.sources(node));
    let inputs = |sources: &[NodeId]| sources.iter().map(|it| corpus.shares[it.index()].len() as f64).product::<f64>();
    let steps = members.len() * corpus.columns.observations.rows();
    let affordable = (steps / 200).clamp(MOST_INPUTS / 4, MOST_INPUTS) as f64;
    !sources().map(<[NodeId]>::len).all_equal() || sources().any(|it| it.len() > 1 && inputs(it) > affordable)
}

/// The aggregates that best predict `sequences`, given the states of `automaton`. There is at least one.
pub fn choose(corpus: &Corpus, members: &[NodeId], sequences: &Sequences, automaton: &Automaton) -> Vec<Aggregate> {
    let heard = heard(corpus, members);
    let mut sample = Sample::new(corpus, members, sequences, automaton, &heard);
    let (mut chosen, mut inputs) = (Vec::new(), 1);
    while chosen.len() < MOST_AGGREGATES && 2 * inputs <= CHOSEN_INPUTS {
        let binner = Binner::new(&sample, MOST_BINS.min(CHOSEN_INPUTS / inputs));
        let kinds = [AggregateKind::Count, AggregateKind::Fraction, AggregateKind::Total];
        let best = kinds.into_iter().filter_map(|kind| best_of_kind(&binner, kind, &heard)).reduce(better);
        // The best of many candidates gains a little by chance; and a further one makes every later check dearer.
        let least = if inputs == 1 { 2.0 } else { 10.0 + 1e-3 * sample.steps.len() as f64 };
        let Some(best) = best.filter(|best| best.score >= least) else { break };
        let bin = |cell: u8| best.cuts.partition_point(|&cut| cut <= cell.into());
        sample.divide(best.cuts.len() + 1, sample.cells(best.kind, &best.of).into_iter().map(bin));
        inputs *= best.cuts.len() + 1;
        chosen.push(best);
    }
    // With no visible effect: whether any source has the rarest output.
    let of = vec![heard.first().copied().unwrap_or_default()];
    let placeholder = |_| Binning { kind: AggregateKind::Count, of: of.clone(), cuts: vec![1], score: 0.0 };
    chosen.into_iter().pad_using(1, placeholder).map(|it| named(corpus, &it)).collect()
}

/// The outputs of the members' sources, the commonest of them if there are very many.
fn heard(corpus: &Corpus, members: &[NodeId]) -> Vec<Symbol> {
    let sources = members.iter().flat_map(|&node| corpus.model.network.sources(node)).unique();
    let mut shares = sources.flat_map(|source| &corpus.shares[source.index()]).copied().collect_vec();
    crate::data::hearing::merge(&mut shares);
    shares.sort_by(|a, b| a.1.total_cmp(&b.1));
    // Rarest first: of two choices that fit alike, people count the rare output.
    shares[shares.len().saturating_sub(OUTPUTS)..].iter().map(|pair| pair.0).collect()
}

fn better(best: Binning, other: Binning) -> Binning {
    if other.score > best.score + 1e-6 { other } else { best }
}

/// Starts from the best of the outputs `heard`, and adds those that did well alone, while that gains.
fn best_of_kind(binner: &Binner, kind: AggregateKind, heard: &[Symbol]) -> Option<Binning> {
    let grown = |of: &[Symbol], outputs: &[Symbol]| -> Vec<Binning> {
        // Counting every output would tell the nodes apart by their in-degrees, and say nothing of their sources.
        let outputs = outputs.par_iter().filter(|_| of.len() + 1 < heard.len());
        outputs.filter_map(|&output| binner.bin(kind, [of, &[output]].concat())).collect()
    };
    let singles = grown(&[], heard);
    let ranked = singles.iter().sorted_by(|a, b| b.score.total_cmp(&a.score)).map(|it| it.of[0]).collect_vec();
    let mut best = singles.into_iter().reduce(better)?;
    loop {
        let unused = ranked.iter().copied().filter(|output| !best.of.contains(output));
        match grown(&best.of, &unused.take(SHORTLIST).collect_vec()).into_iter().reduce(better) {
            Some(grown) if grown.score > best.score => best = grown,
            _ => return Some(best),
        }
    }
}

/// The aggregate, with names for its bins.
fn named(corpus: &Corpus, Binning { kind, of, cuts, .. }: &Binning) -> Aggregate {
    let has_none = cuts[0] == 1;
    let others = match cuts.len() + usize::from(!has_none) {
        1 => &["some"][..],
        2 => &["low", "high"],
        count @ 3..=4 => &BIN_NAMES[2..2 + count],
        count => &BIN_NAMES[6..6 + count],
    };
    let names = has_none.then_some(&"none").into_iter().chain(others).copied().collect_vec();
    let edges = cuts.iter().map(|cut| sample::grid(*kind)[cut - 1]).map(|edge| (edge, edge == 0.0)).collect();
    Aggregate {
        kind: *kind,
        of: of.iter().copied().sorted().collect(),
        bins: Bins::new(names.iter().map(|&name| name.into()).collect(), edges).expect("the grid rises"),
        names: names.iter().map(|name| corpus.model.symbols.find(name).expect("the plan has made them")).collect(),
    }
}
