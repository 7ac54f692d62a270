//! Which outputs can happen in each row: the posterior that decides between a zero and a small probability.

use itertools::Itertools;

use super::automaton::Automaton;
use super::rows::{pooled, shown};
use super::tally::Tally;

/// An output that a row never showed gets probability 0 when the chance that it can happen is below this.
const IMPOSSIBLE: f64 = 0.01;

impl Tally {
    /// For each row and output, the chance that it can happen.
    ///
    /// If it can, its probability is either anything, or like those that it has in other rows of the same class. So a
    /// row has to be long to rule out what is rare everywhere, and need not be for what is common wherever it occurs.
    /// An output that was drawn for a gap is never ruled out: it may be the only way to what was seen next.
    pub fn supports(&self) -> Vec<f64> {
        const RELATIVES: usize = 64;
        let Automaton { outputs, letters, ref classes, .. } = self.automaton;
        let unseen_by_chance = |counts: &[u32]| {
            let shown = f64::from(shown(counts, outputs).max(1));
            shown / (size(counts) + shown)
        };
        let (mut rates, mut rows) = (vec![Vec::new(); (outputs + 1) * outputs], vec![0.0; outputs + 1]);
        for &(state, input) in &self.rows {
            let counts = self.shared_counts((state, input));
            rows[classes[state]] += 1.0;
            for (rates, &count) in rates[classes[state] * outputs..].iter_mut().zip(counts).filter(|it| *it.1 > 0) {
                rates.push(f64::from(count) / (size(counts) + 1.0));
            }
        }
        let by_class = self.automaton.by_class(&self.by_edge);
        let by_class = by_class.chunks_exact(letters).map(|counts| pooled(counts, outputs)).collect_vec();
        let (shares, steps, mut is_drawn) = (self.shares(), &self.sequences.steps, vec![false; self.by_edge.len()]);
        if !self.sequences.gaps.is_empty() {
            self.automaton
                .walk(steps)
                .zip(steps)
                .for_each(|(state, it)| is_drawn[state * letters + it.letter()] = true);
        }
        let mut supports = Vec::with_capacity(self.rows.len() * outputs);
        for &(state, input) in &self.rows {
            let (class, counts) = (classes[state], self.evidence_for((state, input)));
            let (size, by_chance) = (size(&counts), unseen_by_chance(&counts));
            let odds = |rates: &Vec<f64>| {
                let sample = rates.iter().step_by(rates.len().div_ceil(RELATIVES));
                let like_others = sample.clone().map(|rate| (1.0 - rate).powf(size)).sum::<f64>() / sample.len() as f64;
                let with = rates.len() as f64;
                (with + 1.0) / (rows[class] - with + 1.0) * (by_chance + like_others) / 2.0
            };
            let of_class =
                |share: f64| unseen_by_chance(&by_class[class]).max((1.0 - share).powf(self::size(&by_class[class])));
            for (output, &count) in counts.iter().enumerate() {
                let rates = &rates[class * outputs + output];
                let odds = || if rates.is_empty() { of_class(shares[output]) } else { odds(rates) };
                let chance = if count > 0 { 1.0 } else { 1.0 - 1.0 / (1.0 + odds()) };
                let least = if is_drawn[state * letters + input * outputs + output] { IMPOSSIBLE } else { 0.0 };
                supports.push(if chance < IMPOSSIBLE { least } else { chance });
            }
        }
        supports
    }
}

fn size(counts: &[u32]) -> f64 {
    counts.iter().sum::<u32>().into()
}
