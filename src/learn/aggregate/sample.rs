//! The steps that aggregates are chosen on, with how many sources showed each output before them.
//!
//! Cost: one pass over the cells of the sources for each output, in vector instructions.

use itertools::Itertools;
use rayon::prelude::*;

use crate::learn::automaton::Automaton;
use crate::learn::corpus::Corpus;
use crate::learn::rows::shown;
use crate::learn::sequences::{Move, Sequences};
use crate::model::{AggregateKind, NodeId, Symbol};

/// The steps of a sample, at most.
const STEPS: usize = 400_000;

/// The edges to choose from. A total stops at a low one: the checker keeps a state for each of its values, and a large
/// total is a clock that fits one run and no other.
const COUNTS: [f64; 20] =
    [1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 12., 15., 20., 30., 50., 75., 100., 200., 500., 1e3];
const TOTALS: usize = 13;
const FRACTIONS: [f64; 15] = [0., 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.9, 1.];

/// The edges that bins of this kind may have.
pub fn grid(kind: AggregateKind) -> &'static [f64] {
    match kind {
        AggregateKind::Count => &COUNTS,
        AggregateKind::Total => &COUNTS[..TOTALS],
        AggregateKind::Fraction => &FRACTIONS,
    }
}

/// One step to predict.
pub struct Outcome {
    /// Its state, and its bins of the aggregates so far.
    pub context: u32,
    pub output: u32,
    sources: u32,
}

pub struct Sample {
    pub outputs: usize,
    pub steps: Vec<Outcome>,
    /// For each context, its state's output; and for each of those, how many outputs can follow.
    pub classes: Vec<usize>,
    pub possible: Vec<u32>,
    /// For each output of the sources, and each step: its count, and its total over the earlier steps.
    pub amounts: Vec<(Symbol, Vec<[u16; 2]>)>,
}

impl Sample {
    pub fn new(
        corpus: &Corpus,
        members: &[NodeId],
        sequences: &Sequences,
        automaton: &Automaton,
        heard: &[Symbol],
    ) -> Self {
        let (network, outputs) = (&corpus.model.network, automaton.outputs);
        let states = automaton.walk(&sequences.steps).take(2 * STEPS).collect_vec();
        let moves = sequences.moves().take_while(|it| it.at < states.len()).take(STEPS).collect_vec();
        let outcome = |it: &Move| Outcome {
            context: states[it.at] as u32,
            output: (sequences.steps[it.at].letter() % outputs) as u32,
            sources: network.sources(members[it.member]).len() as u32,
        };
        let by_class = automaton.by_class(&automaton.count(&sequences.steps));
        Self {
            outputs,
            steps: moves.iter().map(outcome).collect(),
            classes: automaton.classes.clone(),
            possible: by_class.chunks_exact(automaton.letters).map(|counts| shown(counts, outputs)).collect(),
            amounts: heard.par_iter().map(|&output| (output, amounts(corpus, members, &moves, output))).collect(),
        }
    }

    /// Divides each context into `count`, by each step's bin.
    pub fn divide(&mut self, count: usize, bins: impl Iterator<Item = usize>) {
        self.steps.iter_mut().zip(bins).for_each(|(step, bin)| step.context = step.context * count as u32 + bin as u32);
        self.classes = self.classes.iter().flat_map(|&class| std::iter::repeat_n(class, count)).collect();
    }

    /// The cell of each step's amount. Cell i holds the amounts that are past i edges of the grid.
    pub fn cells(&self, kind: AggregateKind, of: &[Symbol]) -> Vec<u8> {
        let mut amounts = vec![0u16; self.steps.len()];
        for (_, each) in self.amounts.iter().filter(|it| of.contains(&it.0)) {
            let part = usize::from(kind == AggregateKind::Total);
            amounts.iter_mut().zip(each).for_each(|(sum, amounts)| *sum = sum.saturating_add(amounts[part]));
        }
        // Neighbouring steps have the same number of sources, and small amounts; or a total that is past the grid.
        let (mut sources, mut known) = (0, [u8::MAX; 64]);
        let most = if kind == AggregateKind::Total { COUNTS[TOTALS] as u16 } else { u16::MAX };
        let cell = |(amount, step): (u16, &Outcome)| {
            let over = if kind == AggregateKind::Fraction { step.sources.max(1) } else { 1 };
            if std::mem::replace(&mut sources, over) != over {
                known.fill(u8::MAX);
            }
            let find = || {
                let value = f64::from(amount) / f64::from(over);
                grid(kind).partition_point(|&edge| value >= edge && amount > 0) as u8
            };
            match known.get_mut(usize::from(amount.min(most))) {
                Some(cell @ &mut u8::MAX) => {
                    *cell = find();
                    *cell
                }
                cell => cell.map_or_else(find, |cell| *cell),
            }
        };
        amounts.into_iter().zip(&self.steps).map(cell).collect()
    }
}

/// For each move: the sources that showed `output` in the row before it, and their total over the rows before that.
fn amounts(corpus: &Corpus, members: &[NodeId], moves: &[Move], output: Symbol) -> Vec<[u16; 2]> {
    let (mut amounts, mut counts) = (Vec::with_capacity(moves.len()), Vec::<u16>::new());
    let Some(code) = corpus.code(output) else { return vec![[0; 2]; moves.len()] };
    for sequence in moves.chunk_by(|a, b| (a.member, a.first_row) == (b.member, b.first_row)) {
        let Move { member, first_row, row: last_row, .. } = sequence[sequence.len() - 1];
        counts.clear();
        counts.resize(last_row - first_row, 0);
        for &source in corpus.model.network.sources(members[member]) {
            let cells = counts.iter_mut().zip(&corpus.columns.cells(source)[first_row..]);
            cells.for_each(|(count, &cell)| *count = count.saturating_add(u16::from(cell == code)));
        }
        let (mut summed, mut total) = (0, 0u16);
        amounts.extend(sequence.iter().map(|it| it.row - 1 - first_row).map(|heard| {
            total = counts[summed..heard].iter().fold(total, |total, &count| total.saturating_add(count));
            summed = heard;
            [counts[heard], total]
        }));
    }
    amounts
}
