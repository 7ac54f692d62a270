//! The extreme probability of a formula given a condition, by Dinkelbach's method.
//!
//! With odds `x : y` for the outcome sought, find the policy that makes most of `y·X - x·Y`, and go on with its odds.
//! Odds raised by a hair make a policy that merely ties look worse than one that fails the condition, so that when none
//! gains, they bound the extreme.

use super::{Bounds, too_small};
use crate::error::Result;

/// The probabilities of the outcome that is sought and of its opposite, each with the condition, under one policy.
#[derive(Clone, Copy)]
pub(super) struct Odds {
    pub pair: [f64; 2],
    /// Their relative error.
    pub error: f64,
}

/// Improves on `odds` until that gains nothing. `best_for` is told that the last policy is the best so far, and finds
/// the one that makes most of a sum with the weights given. No policy must make the outcome certain, or all impossible.
///
/// The bounds are those of the outcome sought, or of its `opposite`.
pub(super) fn best(
    mut odds: Odds,
    opposite: bool,
    mut best_for: impl FnMut([f64; 2]) -> Result<Odds>,
) -> Result<Bounds> {
    loop {
        let ([x, y], hair) = (odds.pair, 2e-13 + 8.0 * odds.error);
        if x + y < 1e-290 || x == 0.0 {
            return Err(too_small());
        }
        let aim = [y / (x + y), -x / (x + y) * (1.0 + hair)];
        odds = best_for(aim)?;
        if aim[0] * odds.pair[0] + aim[1] * odds.pair[1] <= 0.0 {
            let (value, rest) = if opposite { (y, x) } else { (x, y) };
            return Ok(Bounds::around(value / (x + y), 2.0 * hair * rest / (x + y)).strictly_inside());
        }
    }
}
