//! The counts of a learned structure, laid out row by row for the estimators and the driver.

use itertools::Itertools;

use super::automaton::{Automaton, ROOT};
use super::rows::best_log_likelihood;
use super::sequences::Sequences;
use super::shrink::Stage;

/// What a stage can tell rows apart by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum By {
    /// The output of the row's state.
    Class,
    State,
    Input,
    Member,
    Regime,
}

/// A learned structure with its counts.
///
/// It has a row for each state and input with data, and for the root. Tables by row hold them for each of `members` in
/// turn, and within a row for each regime, if there are regimes.
pub struct Tally {
    pub sequences: Sequences,
    pub automaton: Automaton,
    /// The state and input of each row.
    pub rows: Vec<(usize, usize)>,
    /// The nodes that have their own probabilities, or 1.
    pub members: usize,
    pub counts: Vec<f64>,
    /// The counts of all members together, by edge.
    pub by_edge: Vec<u32>,
    /// For each state, whether its inputs make no difference.
    pub is_deaf: Vec<bool>,
}

impl Tally {
    pub fn new(sequences: Sequences, automaton: &Automaton, members: usize) -> Self {
        let automaton = automaton.tidied(&automaton.count(&sequences.steps));
        let (by_edge, outputs, inputs) = (automaton.count(&sequences.steps), automaton.outputs, sequences.inputs.len());
        let used = by_edge.chunks_exact(outputs).enumerate().filter(|(at, row)| *at == 0 || row.iter().any(|&n| n > 0));
        let rows = used.map(|(at, _)| (at / inputs, at % inputs)).collect_vec();
        let is_deaf = vec![false; automaton.len()];
        let mut tally = Self { sequences, automaton, rows, members, counts: Vec::new(), by_edge, is_deaf };
        let mut counts = vec![0.0; members * tally.rows.len() * outputs];
        tally.each_step(|entry, _, _| counts[entry] += 1.0);
        tally.counts = counts;
        tally
    }

    /// Calls `take` for each step that counts: with its position in `counts`, its member, and, unless it is the first of
    /// its run, the row of the table that shows its output.
    pub fn each_step(&self, mut take: impl FnMut(usize, usize, Option<usize>)) {
        let Automaton { outputs, letters, .. } = self.automaton;
        let mut entries = vec![0; self.automaton.next.len()];
        for (row, (state, input)) in self.rows.iter().enumerate() {
            (0..outputs)
                .for_each(|output| entries[state * letters + input * outputs + output] = row * outputs + output);
        }
        let mut walk = self.automaton.walk(&self.sequences.steps).zip(&self.sequences.steps);
        for segment in &self.sequences.segments {
            let first = segment.member % self.members * self.rows.len() * outputs;
            for (row, (state, step)) in (segment.row..segment.row + segment.steps.len()).zip(&mut walk) {
                if step.weight() > 0 {
                    take(
                        first + entries[state * letters + step.letter()],
                        segment.member,
                        (state != ROOT).then_some(row),
                    );
                }
            }
        }
    }

    /// The stage that groups the rows of a table with `regimes` regimes by these features.
    pub fn stage(&self, features: &[By], regimes: usize) -> Stage {
        let all = itertools::iproduct!(&self.rows, 0..regimes);
        let of_one = Stage::new(all.map(|(&(state, input), regime)| {
            let is_left_out = (features.contains(&By::Input) && self.is_deaf[state]) || (regimes > 1 && state == ROOT);
            let mut key = [0; 4];
            for (part, feature) in key.iter_mut().zip(features) {
                *part = match feature {
                    By::Class => self.automaton.classes[state],
                    By::State => state,
                    By::Input => input,
                    By::Member => 0,
                    By::Regime => regime,
                };
            }
            (!is_left_out).then_some(key)
        }));
        of_one.repeated(self.members, features.contains(&By::Member))
    }

    /// The counts of all members for one state and input.
    pub fn shared_counts(&self, (state, input): (usize, usize)) -> &[u32] {
        &self.automaton.of(state, &self.by_edge)[input * self.automaton.outputs..][..self.automaton.outputs]
    }

    /// For each member: what `rows` gain in log-likelihood, for each step, over the best chain on the outputs alone.
    pub fn gains(&self, rows: &[f64]) -> Vec<f64> {
        let (outputs, length) = (self.automaton.outputs, self.counts.len() / self.members);
        let gain = |(counts, rows): (&[f64], &[f64])| {
            let (mut chain, mut log) = (vec![0; (outputs + 1) * outputs], 0.0);
            for (entry, (&count, p)) in counts.iter().zip(rows).enumerate().skip(outputs).filter(|it| *it.1.0 > 0.0) {
                chain[self.automaton.classes[self.rows[entry / outputs].0] * outputs + entry % outputs] += count as u32;
                log += count * p.ln();
            }
            (log - best_log_likelihood(&chain, outputs)) / counts[outputs..].iter().sum::<f64>().max(1.0)
        };
        self.counts.chunks_exact(length).zip(rows.chunks_exact(length)).map(gain).collect()
    }
}
