//! From the counts of an automaton to its probabilities.
//!
//! IOAlergia takes frequencies. The search shrinks each row toward its relatives (see [`super::shrink`]), unless the
//! evidence says that the rows are sparse and unrelated. Either way it writes a zero only where [`super::support`] does.

use itertools::Itertools;
use smallvec::SmallVec;

use super::automaton::{Automaton, ROOT};
use super::evidence;
use super::rows::{normalise, pooled, shown};
use super::tally::{By, Tally};

/// The weight, in runs, of beginning in another way than all runs did.
const OTHER_STARTS: f64 = 0.05;

impl Tally {
    /// Each row's own frequencies; where a member has no data, those of all members.
    ///
    /// With gaps, the counts come from one draw of the missing cells, and another draw would give other zeros. So an
    /// output that the evidence does not rule out then counts as a fraction of one sighting.
    pub fn frequencies(&self) -> Vec<f64> {
        let outputs = self.automaton.outputs;
        let (mut rows, overall) = (self.counts.clone(), pooled(&self.by_edge, outputs));
        for (row, &key) in rows.chunks_exact_mut(outputs).zip(self.rows.iter().cycle()) {
            for fallback in [self.shared_counts(key), &overall] {
                if row.iter().all(|&count| count == 0.0) {
                    row.iter_mut().zip(fallback).for_each(|(count, &shared)| *count = shared.into());
                }
            }
        }
        if !self.sequences.gaps.is_empty() {
            let chances = self.supports();
            rows.iter_mut().zip(chances.iter().cycle()).for_each(|(it, chance)| *it = it.max(chance / outputs as f64));
        }
        rows.chunks_exact_mut(outputs).for_each(normalise);
        rows
    }

    /// Rows that generalise.
    pub fn estimates(&mut self) -> Vec<f64> {
        use By::{Class, Input, Member, State};
        let (outputs, (related, evidence)) = (self.automaton.outputs, self.related_rows());
        let (leads, apart) = self.leads();
        let mut rows = if apart > evidence && outputs > 2 { self.unrelated_rows(&leads) } else { related };
        let firsts = self.shared_counts((ROOT, 0));
        if shown(firsts, outputs) == 1 {
            // Runs that all begin alike, even one, suggest a fixed start far more than a row of that size suggests a zero.
            for initial in rows.chunks_exact_mut(outputs).step_by(self.rows.len()) {
                initial.iter_mut().zip(firsts).for_each(|(p, &count)| *p = *p * OTHER_STARTS + f64::from(count));
                normalise(initial);
            }
        }
        if self.members > 1 {
            let own: [&[By]; 5] =
                [&[Member], &[Member, Class], &[Member, Class, Input], &[Member, State], &[Member, State, Input]];
            self.refine(&mut rows, &own);
        }
        rows
    }

    /// Rows that resemble those of the same state, output or input; and the evidence for that view.
    fn related_rows(&mut self) -> (Vec<f64>, f64) {
        use By::{Class, Input, State};
        let outputs = self.automaton.outputs;
        // A rare output may well follow itself, so each class starts from even odds and not from the overall shares.
        let mut rows = vec![1.0 / outputs as f64; self.rows.len() * outputs];
        rows[..outputs].copy_from_slice(&self.shares());
        let mut rows = rows.repeat(self.members);
        let mut occam = self.stage(&[Class], 1).weak().refine(&mut rows, &self.counts, outputs);
        occam += self.refine(&mut rows, &[&[State]]);
        self.is_deaf = self.deaf_states(&rows);
        occam += self.refine(&mut rows, &[&[Class, Input], &[State], &[State, Input]]);
        let shown = self.counts.iter().zip(&rows).filter(|(count, _)| **count > 0.0);
        let log: f64 = shown.map(|(count, p)| count * p.ln()).sum();
        for (row, chances) in rows.chunks_exact_mut(outputs).zip(self.supports().chunks_exact(outputs).cycle()) {
            row.iter_mut().zip(chances).filter(|(_, chance)| **chance == 0.0).for_each(|(p, _)| *p = 0.0);
            normalise(row);
        }
        (rows, log - occam)
    }

    /// The share of each output in all the data.
    pub fn shares(&self) -> Vec<f64> {
        let mut shares =
            pooled(&self.by_edge, self.automaton.outputs).iter().map(|&it| f64::from(it) + 0.5).collect_vec();
        normalise(&mut shares);
        shares
    }

    /// For each state, the log odds that it ignores its input; and the evidence that rows are sparse and unrelated.
    fn leads(&self) -> (Vec<f64>, f64) {
        let Automaton { outputs, letters, ref classes, .. } = self.automaton;
        let (by_class, mut sum) = (self.automaton.by_class(&self.by_edge), 0.0);
        let lead = |(counts, &class): (&[u32], &usize)| {
            let possible = shown(self.automaton.of(class, &by_class), outputs);
            let together = evidence::together(counts, outputs, possible);
            let separate = evidence::separate(counts, outputs, possible);
            sum += together.max(separate);
            together - separate
        };
        (self.by_edge.chunks_exact(letters).zip(classes).map(lead).collect(), sum)
    }

    /// Rows that each have their own few outputs, as those of a protocol do: one more sighting of each possible output.
    fn unrelated_rows(&mut self, leads: &[f64]) -> Vec<f64> {
        let deaf = leads.iter().filter(|&&lead| lead > 0.0).count() as f64;
        let prior_odds = (deaf + 1.0) / (leads.len() as f64 - deaf + 1.0);
        self.is_deaf = leads.iter().map(|lead| lead + prior_odds.ln() >= 0.0).collect();
        let mut rows = self.supports();
        for (row, &key) in rows.chunks_exact_mut(self.automaton.outputs).zip(&self.rows) {
            row.iter_mut().zip(self.evidence_for(key)).for_each(|(p, count)| *p += f64::from(count));
            normalise(row);
        }
        rows.repeat(self.members)
    }

    /// The counts that speak for a row: its own, or all of its state's if that ignores its input.
    pub fn evidence_for(&self, (state, input): (usize, usize)) -> SmallVec<u32, 16> {
        let counts = if self.is_deaf[state] {
            self.automaton.of(state, &self.by_edge)
        } else {
            self.shared_counts((state, input))
        };
        pooled(counts, self.automaton.outputs)
    }

    /// Returns the Occam factor.
    fn refine(&self, rows: &mut [f64], stages: &[&[By]]) -> f64 {
        stages.iter().map(|features| self.stage(features, 1).refine(rows, &self.counts, self.automaton.outputs)).sum()
    }

    /// The states for which one row does better than free rows, and as well as what the inputs do to their output's other
    /// states. `rows` do not depend on the input yet.
    fn deaf_states(&self, rows: &[f64]) -> Vec<bool> {
        let (outputs, mut tilted) = (self.automaton.outputs, rows.to_vec());
        self.refine(&mut tilted, &[&[By::Class, By::Input]]);
        let mut gains = vec![0.0; self.automaton.len()];
        for (entry, &count) in self.counts.iter().enumerate().filter(|(_, count)| **count > 0.0) {
            gains[self.rows[entry / outputs % self.rows.len()].0] += count * (tilted[entry] / rows[entry]).ln();
        }
        self.leads().0.into_iter().zip(gains).map(|(lead, gain)| lead >= 0.0 && gain < 2.0).collect()
    }
}
