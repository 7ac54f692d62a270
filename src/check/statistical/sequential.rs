//! Decides, look by look, whether one question has had enough runs.
//!
//! Each bound is a binomial one: the lower counts undecided runs as failures, and the upper as successes. A
//! conditional's looks are timed by the runs that meet its condition, which says nothing of how they turn out.

use super::interval::{Intervals, Look};
use super::sampler::Tally;
use super::{RARE, Sampling};
use crate::check::{Answer, Engine, Question};
use crate::error::Result;

/// The node-steps after which runs that were not promised are no longer made: tens of seconds.
const PATIENCE: f64 = 1e11;
/// The node-steps for a threshold that lies within the error, or for a rare event before it goes to splitting.
const SHORT_PATIENCE: f64 = 5e9;
/// The runs after which a condition that none has met is given up.
const FRUITLESS_RUNS: u64 = 1 << 22;

/// When questions are looked at, and when they have had enough.
pub struct Rules<'a> {
    sampling: &'a Sampling,
    looks: Vec<Look>,
    /// The runs that are made whatever they cost.
    promised: u64,
    /// The cost of one run in node-steps.
    work: f64,
}

impl<'a> Rules<'a> {
    pub fn new(sampling: &'a Sampling, work: f64) -> Result<Self> {
        let (looks, main) = match sampling.relative_error {
            Some(_) => (sampling.precision.open_looks(), 2),
            None => sampling.precision.looks()?,
        };
        Ok(Self { sampling, promised: looks[main].runs, looks, work })
    }

    /// The runs that a progress bar should expect.
    pub fn promised(&self) -> u64 {
        self.promised
    }

    fn exhausts(&self, runs: u64, patience: f64) -> bool {
        runs >= self.promised && runs as f64 * self.work > patience
    }
}

/// What the runs so far say of one question.
pub struct Estimate<'a> {
    question: &'a Question,
    rules: &'a Rules<'a>,
    tally: Tally,
    runs: u64,
    /// The looks that have passed.
    looked: usize,
    lower: f64,
    upper: f64,
    finished: bool,
}

impl<'a> Estimate<'a> {
    pub fn new(question: &'a Question, rules: &'a Rules) -> Self {
        Self { question, rules, tally: Tally::default(), runs: 0, looked: 0, lower: 0.0, upper: 1.0, finished: false }
    }

    /// The runs in all at which the next look is expected; `None` when no more are needed.
    pub fn wanted(&self) -> Option<u64> {
        let next = self.rules.looks.get(self.looked).filter(|_| !self.finished)?.runs;
        if self.tally.relevant == self.runs {
            return Some(next);
        }
        let expected = 1.02 * next as f64 * self.runs as f64 / self.tally.relevant as f64;
        Some((expected as u64).min(2 * self.runs))
    }

    /// Takes in the tally of so many more runs.
    pub fn add(&mut self, tally: Tally, runs: u64, intervals: &mut Intervals) {
        if self.finished {
            return;
        }
        self.tally += tally;
        self.runs += runs;
        let rules = self.rules;
        let due = rules.looks.partition_point(|look| look.runs <= self.tally.relevant);
        let fruitless = self.tally.relevant == 0 && self.runs >= FRUITLESS_RUNS;
        let promised = self.tally.relevant == self.runs && self.runs < rules.promised;
        let tired = fruitless || (!promised && rules.exhausts(self.runs, PATIENCE));
        if due > self.looked {
            self.look(rules.looks[self.looked..due].iter().map(|look| look.risk).sum(), intervals);
            self.looked = due;
            self.finished = tired || due == rules.looks.len() || self.has_had_enough();
        } else if tired {
            self.look(rules.looks[self.looked].risk, intervals);
            self.finished = true;
        }
    }

    fn look(&mut self, risk: f64, intervals: &mut Intervals) {
        let Tally { holds: [holds, may_hold], fails: [fails, may_fail], .. } = self.tally;
        let [least, most] = self.shares();
        // Earlier looks stay valid, but a bound never cuts off the value.
        self.lower = self.lower.max(intervals.lower(holds, holds + may_fail, risk)).min(least);
        self.upper = self.upper.min(intervals.upper(may_hold, may_hold + fails, risk)).max(most);
    }

    /// The share of successes if every undecided run goes against the formula, and if every one goes for it.
    fn shares(&self) -> [f64; 2] {
        let Tally { holds: [holds, may_hold], fails: [fails, may_fail], .. } = self.tally;
        let share = |part: u64, rest: u64| (part + rest > 0).then(|| part as f64 / (part + rest) as f64);
        [share(holds, may_fail).unwrap_or(0.0), share(may_hold, fails).unwrap_or(1.0)]
    }

    fn value(&self) -> f64 {
        let [least, most] = self.shares();
        least.midpoint(most)
    }

    /// The distance from the value to a bound that was asked for.
    fn allowed(&self) -> f64 {
        let sampling = self.rules.sampling;
        sampling.relative_error.map_or(sampling.precision.error, |relative| relative * self.value())
    }

    fn is_within(&self, [least, most]: [f64; 2]) -> bool {
        (least - self.lower).max(self.upper - most) <= self.allowed()
    }

    fn is_decided(&self) -> bool {
        self.question.verdict(self.lower, self.upper).is_some()
    }

    fn has_had_enough(&self) -> bool {
        let [least, most] = self.shares();
        // More runs cannot close the gap that the undecided ones leave, so a wide gap is not waited for.
        let is_tight =
            self.is_within([self.value(); 2]) || (most - least > self.allowed() && self.is_within([least, most]));
        match self.question.threshold {
            _ if self.is_decided() || self.is_too_rare() => true,
            Some(_) => {
                is_tight && self.rules.exhausts(2 * self.runs, SHORT_PATIENCE) && self.runs >= self.rules.promised
            }
            None => is_tight,
        }
    }

    /// Whether plain runs would take too long to reach the relative error.
    pub fn is_too_rare(&self) -> bool {
        let Some(relative) = self.rules.sampling.relative_error else { return false };
        let relevant = self.tally.relevant as f64 / self.runs as f64;
        let hits_needed = 12.0 / (relative * relative);
        let is_rare = self.upper * relevant < RARE;
        is_rare
            && !self.is_decided()
            && !self.is_within([self.value(); 2])
            && hits_needed / (self.upper * relevant) * self.rules.work > SHORT_PATIENCE
    }

    /// Whether no run is known to have met the condition.
    pub fn is_fruitless(&self) -> bool {
        self.tally.holds[0] + self.tally.fails[0] == 0
    }

    pub fn answer(&self) -> Answer {
        Answer {
            engine: Engine::Simulate,
            confidence: Some(self.rules.sampling.precision.confidence),
            guessed: self.tally.guessed as f64 / self.runs as f64,
            shortfall: self.shortfall(),
            runs: Some(self.runs),
            ..Answer::exact(self.value(), self.lower, self.upper)
        }
    }

    fn shortfall(&self) -> Option<String> {
        let (Tally { relevant, holds, fails, .. }, runs) = (self.tally, self.runs);
        let open = relevant - holds[0] - fails[0];
        if self.is_decided() || self.is_within([self.value(); 2]) {
            None
        } else if open > 0 {
            let steps = self.rules.sampling.max_steps;
            Some(format!(
                "{open} of {runs} runs had no verdict after {steps} steps, so the bounds are wide; \
                 raise --max-steps, or give the formula a step bound"
            ))
        } else if relevant == 0 {
            let closer = self.rules.sampling.relative_error.map_or("give --relative-error to look closer, or ", |_| "");
            Some(format!(
                "none of {runs} runs met the condition, which is very rare or impossible; \
                 {closer}use --engine exact, or set --start to begin from it"
            ))
        } else if relevant < runs && self.rules.sampling.relative_error.is_none() {
            Some(format!(
                "only {relevant} of {runs} runs met the condition, so the bounds are wide; \
                 for a rare condition, give --relative-error"
            ))
        } else {
            Some(format!("the formula held in only {} of {runs} runs, too few for the error asked for", holds[0]))
        }
    }
}
