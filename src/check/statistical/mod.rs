//! The statistical engine: probabilities from random runs, with bounds that hold at a stated confidence.
//!
//! All questions share one stream of batches, which is played in rounds. The size of each round follows from the counts
//! so far and from nothing else, so the answers do not depend on threads or workers. Events too rare for that are
//! handed to splitting, if a relative error was asked for.

pub(super) mod formulas;
mod impossible;
pub(crate) mod interval;
mod rare;
mod sampler;
mod sequential;
mod splitting;
mod supply;
pub(super) mod trace;

use std::borrow::Cow;

use impossible::is_impossible;
use interval::Intervals;
pub use interval::Precision;
use itertools::Itertools;
pub(crate) use rare::play_replicates;
use sequential::{Estimate, Rules};
use serde::{Deserialize, Serialize};
use supply::Supply;
pub(crate) use supply::play_batches;

use super::exact::Budget;
use super::{Answer, Measure, Question};
use crate::error::{Error, Result};
use crate::logic::{FOREVER, Path};
use crate::model::{Model, Start};
use crate::{Context, limits};

/// Splitting is for probabilities below this.
const RARE: f64 = 0.01;
/// The work, beside as much as the runs take, that may go into showing that conditions are impossible.
const PROOF_WORK: f64 = 5e8;

/// How the statistical engine draws its runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sampling {
    /// The error and the confidence.
    pub precision: Precision,
    /// In place of the error, the greatest distance to a bound as a share of the value: for rare events.
    pub relative_error: Option<f64>,
    /// How long a run is followed for a formula with no step bound.
    pub max_steps: u32,
    /// The same seed gives the same answers.
    pub seed: u64,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { precision: Precision::default(), relative_error: None, max_steps: 10_000, seed: 0 }
    }
}

impl Sampling {
    /// Fails if some number makes no sense.
    pub fn validate(&self) -> Result<()> {
        if let Some(relative) = self.relative_error.filter(|&relative| !(relative > 0.0 && relative < 1.0)) {
            return Err(Error::input(format!("the relative error {relative} is not between 0 and 1"))
                .at("--relative-error")
                .help("write 10% as 0.1"));
        }
        if self.max_steps > limits::STEPS {
            return Err(Error::limit(format!("the limit on steps is {}", limits::STEPS)).help("lower --max-steps"));
        }
        self.precision.validate()
    }
}

/// Fails unless runs can answer all `questions` about `model`.
pub fn require_simulable(model: &Model, questions: &[Question]) -> Result<()> {
    model.require_chain("simulation").map_err(|error| {
        error.help("choices are never simulated as coins: use --engine exact, or give those rows probabilities")
    })?;
    questions.iter().try_for_each(|question| paths(question).map(drop))
}

/// All that the statistical engine is told. A worker needs nothing else.
#[derive(Serialize, Deserialize)]
pub(crate) struct Brief<'a> {
    pub model: Cow<'a, Model>,
    pub questions: Cow<'a, [Question]>,
    pub start: Cow<'a, Start>,
    pub sampling: Sampling,
}

impl<'a> Brief<'a> {
    pub fn new(model: &'a Model, questions: &'a [Question], start: &'a Start, sampling: &Sampling) -> Self {
        let (model, start) = (Cow::Borrowed(model), Cow::Borrowed(start));
        Self { model, questions: questions.into(), start, sampling: sampling.clone() }
    }
}

/// Answers questions about a chain from one stream of runs.
pub fn answer(
    model: &Model,
    questions: &[Question],
    start: &Start,
    sampling: &Sampling,
    context: &Context,
) -> Result<Vec<Answer>> {
    require_simulable(model, questions)?;
    let brief = Brief::new(model, questions, start, sampling);
    let mut supply = Supply::new(&brief, context)?;
    let rules = Rules::new(sampling, supply.work())?;
    let mut estimates: Vec<Estimate> = questions.iter().map(|question| Estimate::new(question, &rules)).collect();
    let mut is_first = true;
    while let Some(wanted) = estimates.iter().filter_map(Estimate::wanted).min() {
        let (tallies, runs) = supply.take(wanted, rules.promised())?;
        let mut intervals = Intervals::default();
        estimates.iter_mut().zip(tallies).for_each(|(estimate, tally)| estimate.add(tally, runs, &mut intervals));
        if std::mem::take(&mut is_first) {
            let unmet = questions.iter().zip(&estimates).filter(|(_, estimate)| estimate.is_fruitless());
            let budget = Budget::of(PROOF_WORK + supply.work() * rules.promised() as f64);
            for given in unmet.filter_map(|(question, _)| paths(question).ok()?.1).unique() {
                if is_impossible(&brief, given, &budget, &context.quiet())? {
                    return Err(Question::impossible_condition());
                }
            }
        }
    }
    let mut answers: Vec<Answer> = estimates.iter().map(Estimate::answer).collect();
    for ((question, estimate), answer) in questions.iter().zip(&estimates).zip(&mut answers) {
        if let Some(relative_error) = sampling.relative_error
            && estimate.is_too_rare()
            && question.horizon() != FOREVER
        {
            rare::refine(&brief, question, relative_error, answer, context)?;
        }
    }
    Ok(answers)
}

/// The formula and the condition of a question that runs can answer.
pub(crate) fn paths(question: &Question) -> Result<(&Path, Option<&Path>)> {
    match &question.measure {
        Measure::Probability { path, given } => Ok((path, given.as_ref())),
        Measure::Steps(_) | Measure::LongRun(_) => {
            Err(Error::input("`T` and `S` cannot be simulated: no finite run bounds them")
                .help("use --engine exact, or ask about one step, as in P=? [ X^100 a=rain ] or P=? [ F<=100 a=rain ]"))
        }
    }
}
