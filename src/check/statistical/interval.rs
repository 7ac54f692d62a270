//! Confidence intervals for shares, and the looks at a growing sample that keep them valid.
//!
//! The intervals are Clopper and Pearson's, which never cover less often than they say. A sample is looked at only at
//! sizes that are fixed beforehand, and the risks of all looks sum to the risk allowed, so any of them may be the last.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal};
use statrs::function::beta::beta_reg;

use crate::error::{Error, Result};
use crate::limits;
use crate::simulate::LANES;

/// The share of the risk that goes to the look at which every interval is tight enough.
const MAIN_SHARE: f64 = 0.75;
/// Doublings of the sample after that look, for thresholds that it leaves open.
const LATE_LOOKS: i32 = 6;
/// Sample sizes are multiples of this, so that two threads have equal work.
const GRAIN: u64 = 2 * LANES as u64;

fn lower_bound(hits: u64, trials: u64, risk: f64) -> f64 {
    if hits == 0 {
        return 0.0;
    }
    let (k, n) = (hits as f64, trials as f64);
    let (share, spread) = (k / n, -2.0 * risk.ln() / n);
    // Bernstein's inequality gives a start that is surely low enough.
    let (mut low, mut high) = ((share - (share.min(1.0 - share) * spread).sqrt() - 2.0 * spread).max(0.0), share);
    while high - low > 1e-4 * high.min(share - low) {
        let middle = low.midpoint(high);
        if middle == low || middle == high {
            break;
        }
        if beta_reg(k, n - k + 1.0, middle) > risk { high = middle } else { low = middle }
    }
    low
}

/// Bounds for many counts, each worked out once.
#[derive(Default)]
pub struct Intervals(FxHashMap<[u64; 3], f64>);

impl Intervals {
    /// The least probability under which `hits` or more of `trials` have a chance of `risk`.
    pub fn lower(&mut self, hits: u64, trials: u64, risk: f64) -> f64 {
        *self.0.entry([hits, trials, risk.to_bits()]).or_insert_with(|| lower_bound(hits, trials, risk))
    }

    /// The greatest probability under which `hits` or fewer of `trials` have a chance of `risk`.
    pub fn upper(&mut self, hits: u64, trials: u64, risk: f64) -> f64 {
        1.0 - self.lower(trials - hits, trials, risk)
    }

    pub fn of(&mut self, hits: u64, Look { runs, risk }: Look) -> (f64, f64) {
        (self.lower(hits, runs, risk), self.upper(hits, runs, risk))
    }
}

/// How far the true mean of a number between 0 and `most` may lie from that of a sample with this `variance`, by the
/// empirical Bernstein inequality of Maurer and Pontil.
pub fn mean_margin(variance: f64, most: f64, Look { runs, risk }: Look) -> f64 {
    let spread = (2.0 / risk).ln() / (runs - 1) as f64;
    (2.0 * variance * spread).sqrt() + 7.0 / 3.0 * most * spread
}

/// How precise a simulated value must be.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Precision {
    /// The greatest distance from the value to either bound.
    pub error: f64,
    /// The probability with which the bounds enclose the true value.
    pub confidence: f64,
}

impl Default for Precision {
    fn default() -> Self {
        Self { error: 0.01, confidence: 0.95 }
    }
}

/// A sample size at which the interval is worked out, and the risk that it misses on one given side.
#[derive(Clone, Copy, Debug)]
pub struct Look {
    pub runs: u64,
    pub risk: f64,
}

impl Precision {
    /// Fails unless both numbers make sense, and can be reached.
    pub fn validate(self) -> Result<()> {
        if !(self.error > 0.0 && self.error < 1.0) {
            return Err(Error::input(format!("the error {} is not between 0 and 1", self.error))
                .at("--error")
                .help("give the greatest distance from the value to a bound, such as 0.01"));
        }
        if !(self.confidence > 0.0 && self.confidence < 1.0) {
            return Err(Error::input(format!("the confidence {} is not between 0 and 1", self.confidence))
                .at("--confidence")
                .help("write 95% as 0.95"));
        }
        Ok(())
    }

    /// The risk that the true value lies past one given bound.
    pub fn risk(self) -> f64 {
        (1.0 - self.confidence) / 2.0
    }

    /// The one look that is precise enough whatever the share, spending `share` of the risk.
    pub fn single_look(self, share: f64) -> Result<Look> {
        let risk = self.risk() * share;
        let deviations = -Normal::standard().inverse_cdf(risk);
        let runs = (deviations / (2.0 * self.error)).powi(2) + 1.5 / self.error;
        if runs > limits::RUNS as f64 {
            let message = format!("this error needs {runs:.1e} runs, and the limit is {:.0e}", limits::RUNS as f64);
            return Err(Error::limit(message).help("raise --error; for a rare event, give --relative-error instead"));
        }
        Ok(Look { runs: (runs as u64).next_multiple_of(GRAIN), risk })
    }

    /// Looks of rising size, and the position of the one that is precise enough whatever the share.
    pub fn looks(self) -> Result<(Vec<Look>, usize)> {
        let main = self.single_look(MAIN_SHARE)?;
        let scaled = |power: f64| ((main.runs as f64 * power.exp2()) as u64).next_multiple_of(GRAIN);
        let mut sizes: Vec<u64> = (-80..=0).map(|half| scaled(f64::from(half) / 2.0).max(GRAIN)).collect();
        sizes.dedup();
        let position = sizes.len() - 1;
        sizes.extend((1..=LATE_LOOKS).map(|doublings| scaled(doublings.into())));
        let risk = self.risk() * (1.0 - MAIN_SHARE) / (sizes.len() - 1) as f64;
        let looks = sizes.into_iter().map(|runs| if runs == main.runs { main } else { Look { runs, risk } });
        Ok((looks.collect(), position))
    }

    /// Looks of doubling size up to the limit on runs, for when the size that is needed cannot be foreseen.
    pub fn open_looks(self) -> Vec<Look> {
        let sizes: Vec<u64> = (3..).map(|power| GRAIN << power).take_while(|&runs| runs <= limits::RUNS).collect();
        sizes.iter().map(|&runs| Look { runs, risk: self.risk() / sizes.len() as f64 }).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_match_closed_forms_and_tables() {
        let close = |a: f64, b: f64| assert!((a - b).abs() <= 2e-4 * b, "{a} is not {b}");
        close(Intervals::default().upper(0, 1000, 0.025), 1.0 - 0.025f64.powf(1e-3));
        close(lower_bound(1, 1_000_000_000, 0.025), -0.975f64.ln() / 1e9);
        close(lower_bound(5, 10, 0.025), 0.187_086);
        close(Intervals::default().upper(5, 10, 0.025), 0.812_914);
        close(0.5 - lower_bound(500_000_000, 1_000_000_000, 0.025), 1.959_964 * 0.5 / 1e9f64.sqrt());
    }

    #[test]
    fn the_main_look_is_tight_enough_and_all_looks_stay_within_the_risk() {
        for (error, confidence) in [(0.01, 0.95), (0.05, 0.95), (0.02, 0.9999), (0.2, 0.5)] {
            let precision = Precision { error, confidence };
            let (looks, main) = precision.looks().unwrap();
            assert!(looks.iter().map(|look| look.risk).sum::<f64>() <= precision.risk() * (1.0 + 1e-12));
            let Look { runs, risk } = looks[main];
            assert!((0..=runs).step_by(7).all(|k| k as f64 / runs as f64 - lower_bound(k, runs, risk) <= error));
        }
    }
}
