//! Chooses a template's aggregates: the kind, the outputs that count, and the bins.
//!
//! A candidate is judged by the evidence of the next output given the state and its bin. For one kind and set of outputs
//! the best bins come from dynamic programming over a grid of edges. Sets grow greedily from single outputs, and further
//! aggregates are added while they pay.
//!
//! Cost: one pass over a sample of the steps for each output of the sources and each kind.

use itertools::Itertools;
use rayon::prelude::*;

use super::automaton::{Automaton, best_log_likelihood};
use super::corpus::Corpus;
use super::evidence;
use super::sequences::Sequences;
use crate::model::{Aggregate, AggregateKind, NodeId, Symbol};
use crate::syntax::Bins;

/// The steps that a choice is made on, and the outputs of the sources that are considered.
const SAMPLE: usize = 400_000;
const OUTPUTS: usize = 24;
const MOST_BINS: usize = 8;
/// What a bin must gain for each step, beyond paying for its rows: every bin slows the search and clutters the template.
const BIN_COST: f64 = 5e-5;
const MOST_AGGREGATES: usize = 3;
/// The inputs that a choice may make, and that a tuple of sources may have before it needs an aggregate.
const CHOSEN_INPUTS: usize = 32;
const MOST_INPUTS: usize = 64;

/// The edges to choose from. A total stops at a low one: the checker keeps a state for each of its values, and a large
/// total is a clock that fits one run and no other.
const COUNTS: [f64; 20] =
    [1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 12., 15., 20., 30., 50., 75., 100., 200., 500., 1e3];
const TOTALS: usize = 13;
const FRACTIONS: [f64; 15] = [0., 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.9, 1.];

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

/// An aggregate for when no candidate shows an effect: whether any source has the rarest output.
fn placeholder(corpus: &Corpus, members: &[NodeId]) -> Aggregate {
    let output = heard(corpus, members).first().copied().unwrap_or_default();
    Binning { kind: AggregateKind::Count, of: vec![output], cuts: vec![1], cells: Vec::new(), score: 0.0 }
        .aggregate(corpus)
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

/// The aggregates that best predict `sequences`, given the states of `automaton`. There is at least one.
pub fn choose(corpus: &Corpus, members: &[NodeId], sequences: &Sequences, automaton: &Automaton) -> Vec<Aggregate> {
    let mut chooser = Chooser::new(corpus, members, sequences, automaton);
    let (mut chosen, mut inputs) = (Vec::new(), 1);
    while chosen.len() < MOST_AGGREGATES && 2 * inputs <= CHOSEN_INPUTS {
        let Some(best) = chooser.best(MOST_BINS.min(CHOSEN_INPUTS / inputs)) else { break };
        // The best of many candidates gains a little by chance; and a further one makes every later check dearer.
        if best.score < if inputs == 1 { 2.0 } else { 10.0 + 1e-3 * chooser.samples.len() as f64 } {
            break;
        }
        let bins = best.cuts.len() + 1;
        for (sample, &cell) in chooser.samples.iter_mut().zip(&best.cells) {
            sample.context = sample.context * bins as u32 + best.cuts.partition_point(|&cut| cut <= cell.into()) as u32;
        }
        chooser.classes = chooser.classes.iter().flat_map(|&it| std::iter::repeat_n(it, bins)).collect();
        inputs *= bins;
        chosen.push(best.aggregate(corpus));
    }
    if chosen.is_empty() { vec![placeholder(corpus, members)] } else { chosen }
}

/// One step to predict.
struct Sample {
    /// Its state, and its bins of the aggregates so far.
    context: u32,
    output: u32,
    sources: u32,
}

/// One aggregate, on the grid of edges.
struct Binning {
    kind: AggregateKind,
    of: Vec<Symbol>,
    /// The first cell of each bin but the first. Cell i holds the amounts that are past i edges of the grid.
    cuts: Vec<usize>,
    /// The cell of each sample.
    cells: Vec<u8>,
    /// What it gains over a single bin.
    score: f64,
}

fn grid(kind: AggregateKind) -> &'static [f64] {
    match kind {
        AggregateKind::Count => &COUNTS,
        AggregateKind::Total => &COUNTS[..TOTALS],
        AggregateKind::Fraction => &FRACTIONS,
    }
}

impl Binning {
    fn aggregate(&self, corpus: &Corpus) -> Aggregate {
        let has_none = self.cuts[0] == 1;
        let others = match self.cuts.len() + usize::from(!has_none) {
            1 => &["some"][..],
            2 => &["low", "high"],
            count @ 3..=4 => &BIN_NAMES[2..2 + count],
            count => &BIN_NAMES[6..6 + count],
        };
        let names = has_none.then_some(&"none").into_iter().chain(others).copied().collect_vec();
        let edges = self.cuts.iter().map(|cut| grid(self.kind)[cut - 1]).map(|edge| (edge, edge == 0.0)).collect();
        Aggregate {
            kind: self.kind,
            of: self.of.iter().copied().sorted().collect(),
            bins: Bins::new(names.iter().map(|&name| name.into()).collect(), edges).expect("the grid rises"),
            names: names.iter().map(|name| corpus.model.symbols.find(name).expect("the plan has made them")).collect(),
        }
    }
}

struct Chooser {
    outputs: usize,
    samples: Vec<Sample>,
    /// For each context, its state's output; and for each of those, how many outputs can follow.
    classes: Vec<usize>,
    possible: Vec<u32>,
    /// For each output of the sources, and each sample: its count, and its total over the earlier steps.
    amounts: Vec<(Symbol, Vec<[u16; 2]>)>,
}

impl Chooser {
    fn new(corpus: &Corpus, members: &[NodeId], sequences: &Sequences, automaton: &Automaton) -> Self {
        let (network, columns, outputs) = (&corpus.model.network, &corpus.columns, automaton.outputs);
        let states = automaton.walk(&sequences.steps).take(2 * SAMPLE).collect_vec();
        let moves = sequences.moves().take_while(|&(at, ..)| at < states.len()).take(SAMPLE).collect_vec();
        let sample = |&(at, member, _): &(usize, usize, usize)| Sample {
            context: states[at] as u32,
            output: (sequences.steps[at].letter() % outputs) as u32,
            sources: network.sources(members[member]).len() as u32,
        };
        let runs = &columns.observations.runs;
        let amounts = |output: Symbol| {
            let (mut listener, mut rows, mut total) = (usize::MAX, 0..0, 0u16);
            let amounts = moves.iter().map(|&(_, member, row)| {
                if member != listener || !rows.contains(&row) {
                    (listener, rows, total) =
                        (member, runs[runs.partition_point(|it| it.rows.end <= row)].rows.clone(), 0);
                }
                let sources = network.sources(members[member]).iter();
                let count = |row| sources.clone().filter(|&&it| columns.output(it, row) == Some(output)).count();
                let mut amounts = [0; 2];
                for heard in rows.start..row {
                    amounts = [u16::try_from(count(heard)).unwrap_or(u16::MAX), total];
                    total = total.saturating_add(amounts[0]);
                }
                rows.start = row;
                amounts
            });
            (output, amounts.collect())
        };
        let by_class = automaton.by_class(&automaton.count(&sequences.steps));
        let possible = by_class.chunks_exact(automaton.letters).map(|counts| evidence::shown(counts, outputs));
        Self {
            outputs,
            samples: moves.iter().map(sample).collect(),
            classes: automaton.classes.clone(),
            possible: possible.collect(),
            amounts: heard(corpus, members).into_par_iter().map(amounts).collect(),
        }
    }

    /// The best further aggregate with at most `most` bins.
    fn best(&self, most: usize) -> Option<Binning> {
        let better = |best: Binning, other: Binning| if other.score > best.score + 1e-6 { other } else { best };
        let of_kind = |kind| {
            let mut best: Option<Binning> = None;
            loop {
                let of = best.as_ref().map_or(&[][..], |best| &best.of);
                let outputs = self.amounts.par_iter().map(|it| it.0).filter(|output| !of.contains(output));
                // Counting every output would tell the nodes apart by their in-degrees, and say nothing of their sources.
                let outputs = outputs.filter(|_| of.len() + 1 < self.amounts.len());
                let grown: Vec<_> = outputs.filter_map(|it| self.bin(kind, [of, &[it]].concat(), most)).collect();
                match grown.into_iter().reduce(better) {
                    Some(grown) if best.as_ref().is_none_or(|best| grown.score > best.score) => best = Some(grown),
                    _ => return best,
                }
            }
        };
        [AggregateKind::Count, AggregateKind::Fraction, AggregateKind::Total]
            .into_iter()
            .filter_map(of_kind)
            .reduce(better)
    }

    fn cells(&self, kind: AggregateKind, of: &[Symbol]) -> Vec<u8> {
        let mut amounts = vec![0u16; self.samples.len()];
        for (_, each) in self.amounts.iter().filter(|it| of.contains(&it.0)) {
            let part = usize::from(kind == AggregateKind::Total);
            amounts.iter_mut().zip(each).for_each(|(sum, amounts)| *sum = sum.saturating_add(amounts[part]));
        }
        // Neighbouring samples have the same number of sources, and small amounts.
        let (mut sources, mut known) = (0, [u8::MAX; 64]);
        let cell = |(amount, sample): (u16, &Sample)| {
            let over = if kind == AggregateKind::Fraction { sample.sources.max(1) } else { 1 };
            if std::mem::replace(&mut sources, over) != over {
                known.fill(u8::MAX);
            }
            let value = f64::from(amount) / f64::from(over);
            let find = || grid(kind).partition_point(|&edge| value >= edge && amount > 0) as u8;
            match known.get_mut(usize::from(amount)) {
                Some(cell @ &mut u8::MAX) => {
                    *cell = find();
                    *cell
                }
                cell => cell.map_or_else(find, |cell| *cell),
            }
        };
        amounts.into_iter().zip(&self.samples).map(cell).collect()
    }

    /// The best bins for one kind and set of outputs; `None` if all samples have the same amount.
    fn bin(&self, kind: AggregateKind, of: Vec<Symbol>, most: usize) -> Option<Binning> {
        let (cells, width) = (self.cells(kind, &of), self.classes.len() * self.outputs);
        let mut below = vec![vec![0u32; width]; grid(kind).len() + 2];
        for (sample, &cell) in self.samples.iter().zip(&cells) {
            below[usize::from(cell) + 1][sample.context as usize * self.outputs + sample.output as usize] += 1;
        }
        // A bin may end after any cell that has samples.
        let borders = (0..below.len()).filter(|&at| at == 0 || below[at].iter().any(|&count| count > 0)).collect_vec();
        for at in 1..below.len() {
            below[at] = below[at].iter().zip(&below[at - 1]).map(|(own, before)| own + before).collect();
        }
        let (overall, price) =
            (self.overall(&below[below.len() - 1]), (borders.len() as f64).ln() + BIN_COST * cells.len() as f64);
        let evidence = |from: usize, to: usize| {
            let counts = below[borders[to]].iter().zip(&below[borders[from]]).map(|(to, from)| to - from).collect_vec();
            self.evidence(&counts, &overall) - price
        };
        let spans = (0..borders.len()).map(|to| (0..to).map(|from| evidence(from, to)).collect_vec()).collect_vec();
        // For each border, the best way to reach it with the current number of bins: its score and its cuts.
        let mut ways = spans.iter().map(|spans| spans.first().map(|&score| (score, Vec::new()))).collect_vec();
        let mut best: Option<(f64, Vec<usize>)> = None;
        for _ in 2..=most {
            let extend = |spans: &Vec<f64>| {
                let options = spans
                    .iter()
                    .zip(&ways)
                    .zip(&borders)
                    .filter_map(|((span, way), &cut)| Some((way.as_ref()?, span, cut)));
                let (way, span, cut) = options.max_by(|a, b| (a.0.0 + a.1).total_cmp(&(b.0.0 + b.1)))?;
                Some((way.0 + span, [&way.1[..], &[cut]].concat()))
            };
            ways = spans.iter().map(extend).collect();
            best = best.into_iter().chain(ways.last()?.clone()).max_by(|a, b| a.0.total_cmp(&b.0));
        }
        let naming = of.len() as f64 * (self.amounts.len() as f64).ln();
        best.map(|(score, cuts)| Binning { kind, of, cuts, cells, score: score - spans[spans.len() - 1][0] - naming })
    }

    /// For each context and output: its frequency in `counts`, and what it adds to the evidence when no bin matters.
    fn overall(&self, counts: &[u32]) -> Vec<(f64, f64)> {
        let rows = counts.chunks_exact(self.outputs).zip(&self.classes).flat_map(|(row, &class)| {
            let size = f64::from(row.iter().sum::<u32>().max(1));
            let cost = (best_log_likelihood(row, self.outputs) - evidence::row(row, self.possible[class])) / size;
            row.iter().map(move |&count| f64::from(count) / size).map(move |p| (p, p.max(1e-300).ln() - cost))
        });
        rows.collect()
    }

    /// The evidence of one bin's counts. For each output of the states, either each context has a row of its own in the
    /// bin, or the bin tilts the `overall` rows of them all alike.
    fn evidence(&self, counts: &[u32], overall: &[(f64, f64)]) -> f64 {
        let outputs = self.outputs;
        let (mut free, mut tilted) = (vec![0.0; outputs + 1], vec![0.0; outputs + 1]);
        let (mut seen, mut expected) = (vec![0; (outputs + 1) * outputs], vec![0.0; (outputs + 1) * outputs]);
        for ((row, overall), &class) in
            counts.chunks_exact(outputs).zip(overall.chunks_exact(outputs)).zip(&self.classes)
        {
            let size = f64::from(row.iter().sum::<u32>());
            free[class] += evidence::row(row, self.possible[class]);
            for (at, (&count, (p, log))) in (class * outputs..).zip(row.iter().zip(overall)) {
                (seen[at], expected[at]) = (seen[at] + count, expected[at] + size * p);
                tilted[class] += f64::from(count) * log;
            }
        }
        for ((tilted, seen), expected) in
            tilted.iter_mut().zip(seen.chunks_exact(outputs)).zip(expected.chunks_exact(outputs))
        {
            let shown = seen.iter().zip(expected).filter(|it| *it.0 > 0).map(|(&seen, it)| (f64::from(seen), it));
            *tilted +=
                shown.map(|(seen, expected)| seen * (seen / expected).ln()).sum::<f64>() - evidence::tilt_cost(seen);
        }
        free.into_iter().zip(tilted).map(|(free, tilted)| f64::max(free, tilted)).sum()
    }
}
