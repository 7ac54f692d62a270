//! What engines are asked, and what they answer.

use std::cmp::Ordering;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Engine;
use crate::error::{Error, Result};
use crate::logic::{FOREVER, Path};
use crate::model::{Condition, Resolver};
use crate::syntax::{Comparison, Constants, Extreme, Property, Query};

/// A value this near to a threshold counts as equal to it. Past 1, the distance is relative.
const EQUAL_WITHIN: f64 = 1e-12;

/// The number that a question asks for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Measure {
    /// The probability of `path`, given `given`.
    Probability {
        /// The event.
        path: Path,
        /// The condition.
        given: Option<Path>,
    },
    /// The expected steps until the condition holds.
    Steps(Condition),
    /// The long-run share of steps in which the condition holds.
    LongRun(Condition),
}

/// One property at one value of its constants, resolved against a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    /// What it asks for.
    pub measure: Measure,
    /// The end of the range over schedulers that is wanted; on a chain, `None`.
    pub extreme: Option<Extreme>,
    /// The threshold that the answer must be sharp enough to decide.
    pub threshold: Option<(Comparison, f64)>,
}

/// What an engine found.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// The engine: never `Auto`.
    pub engine: Engine,
    /// The best value. It is exactly 0, or as a probability 1, only from the exact engine if the true value is.
    pub value: f64,
    /// The true value is at least this.
    pub lower: f64,
    /// The true value is at most this.
    pub upper: f64,
    /// The probability with which the bounds hold, unless they surely do.
    pub confidence: Option<f64>,
    /// The probability that a run takes a guessed row before its verdict.
    pub guessed: f64,
    /// Why the bounds are wider than was asked for, if they are.
    pub shortfall: Option<String>,
    /// The runs behind a simulated answer.
    pub runs: Option<u64>,
    /// The confidence rests on the central limit theorem, as for rare events, and is not guaranteed.
    pub approximate: bool,
}

impl Question {
    /// The probability of `path` on a chain.
    pub fn probability(path: Path, given: Option<Path>) -> Self {
        Self { measure: Measure::Probability { path, given }, extreme: None, threshold: None }
    }

    /// Resolves `property`. It keeps the property's own extreme, whatever the model.
    pub fn resolve(property: &Property, constants: &Constants, resolver: &mut Resolver) -> Result<Self> {
        let source = &property.source;
        let measure = match &property.query {
            Query::Probability { formula, given } => {
                let mut path = |formula| Path::resolve(formula, source, constants, resolver);
                Measure::Probability { path: path(formula)?, given: given.as_ref().map(path).transpose()? }
            }
            Query::Steps(goal) => Measure::Steps(resolver.condition(goal, source, constants)?),
            Query::LongRun(condition) => Measure::LongRun(resolver.condition(condition, source, constants)?),
        };
        Ok(Self { measure, extreme: property.extreme, threshold: property.threshold })
    }

    /// Calls `visit` with each condition, and the last step at which it is read.
    pub fn each_condition<'a>(&'a self, mut visit: impl FnMut(&'a Condition, u32)) {
        match &self.measure {
            Measure::Probability { path, given } => {
                std::iter::once(path).chain(given).for_each(|path| path.each_condition(&mut visit));
            }
            Measure::Steps(condition) | Measure::LongRun(condition) => visit(condition, FOREVER),
        }
    }

    /// The last step that can matter, or [`FOREVER`].
    pub fn horizon(&self) -> u32 {
        let mut last = 0;
        self.each_condition(|_, step| last = last.max(step));
        last
    }

    /// About how much memory it holds that other questions do not share.
    pub(super) fn bytes(&self) -> usize {
        fn own(condition: &Condition) -> usize {
            size_of::<Condition>()
                + match condition {
                    Condition::Not(inner) => own(inner),
                    Condition::Count { terms, .. } if Arc::strong_count(terms) == 1 => terms.iter().map(own).sum(),
                    _ => 0,
                }
        }
        let mut bytes = 0;
        self.each_condition(|condition, _| bytes += 2 * size_of::<Path>() + own(condition));
        bytes
    }

    /// Whether the threshold holds of a value between `lower` and `upper`; `None` if that depends on where.
    pub fn verdict(&self, lower: f64, upper: f64) -> Option<bool> {
        let (relation, level) = self.threshold?;
        let sharp = level == 0.0 || (level == 1.0 && !matches!(self.measure, Measure::Steps(_)));
        let slack = if sharp { 0.0 } else { EQUAL_WITHIN * level.max(1.0) };
        let side = |value: f64| if (value - level).abs() <= slack { Ordering::Equal } else { value.total_cmp(&level) };
        let possible = side(lower)..=side(upper);
        let sides = [Ordering::Less, Ordering::Equal, Ordering::Greater];
        let mut verdicts = sides.into_iter().filter(|side| possible.contains(side)).map(|side| relation.accepts(side));
        let first = verdicts.next()?;
        verdicts.all(|other| other == first).then_some(first)
    }

    /// The error for a condition that cannot happen.
    pub fn impossible_condition() -> Error {
        Error::input("the condition after `||` has probability 0").help(
            "one with no temporal operator speaks of step 0: put `X` before it, allow it more steps, or set --start",
        )
    }
}

impl Answer {
    /// An answer of the exact engine.
    pub fn exact(value: f64, lower: f64, upper: f64) -> Self {
        Self {
            engine: Engine::Exact,
            value,
            lower,
            upper,
            confidence: None,
            guessed: 0.0,
            shortfall: None,
            runs: None,
            approximate: false,
        }
    }

    /// What can be said of a question that ran into a `limit`: no value, and the widest bounds.
    pub fn unknown(question: &Question, limit: &Error) -> Self {
        let most = if matches!(question.measure, Measure::Steps(_)) { f64::INFINITY } else { 1.0 };
        let shortfall = [limit.message()].into_iter().chain(limit.remedy()).join("; ");
        Self { shortfall: Some(shortfall), ..Self::exact(f64::NAN, 0.0, most) }
    }
}
