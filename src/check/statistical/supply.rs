//! Hands out the tallies of the batches in order, and keeps all threads or workers busy.
//!
//! When a round needs fewer batches than there are hands, the next ones are played too and kept apart. What a round
//! receives is therefore the same for any number of hands.

use std::collections::VecDeque;
use std::ops::Range;

use super::Brief;
use super::sampler::{Sampler, Tally};
use crate::Context;
use crate::error::Result;
use crate::executor::{Purpose, Spread, cut};
use crate::simulate::LANES;

/// The node-steps that each hand plays between two reports of progress.
const WORK_BETWEEN_REPORTS: f64 = 4e9;

/// A worker's part of [`Supply::take`].
pub(crate) fn play_batches(brief: &Brief, part: Range<u64>, context: &Context) -> Result<Vec<Tally>> {
    Ok(Sampler::new(brief, context)?.play(&[part], context)?.concat())
}

pub struct Supply<'a> {
    sampler: Sampler,
    spread: Spread<'a>,
    context: &'a Context,
    questions: usize,
    /// The batches handed out.
    taken: u64,
    /// The tallies of the single batches after those.
    ahead: VecDeque<Vec<Tally>>,
}

impl<'a> Supply<'a> {
    pub fn new(brief: &Brief, context: &'a Context) -> Result<Self> {
        let (sampler, spread) = (Sampler::new(brief, context)?, Spread::new(Purpose::Batches, brief, context));
        Ok(Self { sampler, spread, context, questions: brief.questions.len(), taken: 0, ahead: VecDeque::new() })
    }

    /// The most that one run costs, in node-steps.
    pub fn work(&self) -> f64 {
        self.sampler.work()
    }

    /// The tallies of the further runs that make at least `wanted` in all, and their number. `expected` is the number
    /// in all that the job may well need.
    pub fn take(&mut self, wanted: u64, expected: u64) -> Result<(Vec<Tally>, u64)> {
        let batches = |runs: u64| runs.div_ceil(LANES as u64);
        let (first, end) = (self.taken, batches(wanted).max(self.taken + 1));
        let (hands, goal) = (self.context.parallelism() as u64, end.max(batches(expected)));
        let at_once = hands * batches((WORK_BETWEEN_REPORTS / self.work()) as u64 + 1);
        let mut sums = vec![Tally::default(); self.questions];
        while self.taken < end {
            self.context.progress("simulating", self.taken, goal)?;
            if self.ahead.is_empty() && end - self.taken < hands {
                self.ahead = self.play(self.taken..goal.min(self.taken + hands))?.into();
            }
            let (next, parts) = match self.ahead.pop_front() {
                Some(single) => (self.taken + 1, vec![single]),
                None => {
                    let next = self.taken + (end - self.taken).min(at_once) / hands * hands;
                    (next, self.play(self.taken..next)?)
                }
            };
            parts.iter().for_each(|part| sums.iter_mut().zip(part).for_each(|(sum, &tally)| *sum += tally));
            self.taken = next;
        }
        Ok((sums, (end - first) * LANES as u64))
    }

    /// The tallies of `batches`, in one part for each hand.
    fn play(&self, batches: Range<u64>) -> Result<Vec<Vec<Tally>>> {
        self.spread.run(&cut(batches, self.context.parallelism()), |parts| self.sampler.play(parts, self.context))
    }
}
