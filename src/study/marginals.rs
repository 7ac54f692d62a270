//! What forecasts and influence both ask: how likely one node is to show an output at each of some steps.

use itertools::Itertools;

use super::Bounded;
use crate::check::exact::{self, Budget};
use crate::check::{CheckOptions, Precision, Question};
use crate::error::{Error, Result};
use crate::logic::Path;
use crate::model::{Condition, Model, NodeId, Symbol};
use crate::{Context, limits};

/// What the exact engine holds for each question, and as much again to leave room for the result.
const BYTES_PER_QUESTION: f64 = 1400.0;

/// Checks what both studies need, and gives the steps in rising order.
pub(super) fn prepare(model: &Model, task: &str, steps: &[i64], precision: Precision) -> Result<Vec<u32>> {
    model.require_learned()?;
    model.require_chain(task)?;
    precision.validate()?;
    if steps.is_empty() || steps.iter().any(|&step| step < 0) {
        return Err(Error::input("steps count from 0 up").at("--steps").help("give a range, such as 1:7"));
    }
    if steps.iter().any(|&step| step > limits::STEPS.into()) {
        return Err(Error::limit(format!("the limit on steps is {}", limits::STEPS)).help("lower --steps"));
    }
    Ok(steps.iter().map(|&step| step as u32).sorted().dedup().collect())
}

/// Gives each of so many `jobs` a budget of its own. The first that is too large then ends the try, whichever thread
/// meets it.
pub(super) fn budgets(whole: &Budget, jobs: usize) -> Result<impl Fn() -> Budget + Sync> {
    whole.share(jobs, 5e4)
}

/// The exact probability that `node` shows each output, the outer index, at each of `steps`; and the greatest
/// probability with which one of those leans on a guessed row. An output may be given that some node starts with it.
pub(super) fn marginals(
    model: &Model,
    (node, outputs): (NodeId, &[(Symbol, Option<NodeId>)]),
    steps: &[u32],
    options: &CheckOptions,
    budget: &Budget,
    context: &Context,
) -> Result<(Vec<Bounded>, f64)> {
    let at_once = outputs.len() * steps.len() * rayon::current_num_threads();
    context.afford(BYTES_PER_QUESTION * at_once as f64, "an exact answer for so many outputs and steps")?;
    let question = |(&(output, given), &step): (&(_, Option<_>), _)| {
        let shows = |node| Path::Now(Condition::Is(node, output));
        Question::probability(shows(node).after(step), given.map(shows))
    };
    let questions = outputs.iter().cartesian_product(steps).map(question).collect_vec();
    let answers = exact::answer(model, &questions, options, budget, &context.quiet())?;
    let values =
        answers.iter().map(|it| Bounded { value: it.value, engine: it.engine, lower: it.lower, upper: it.upper });
    Ok((values.collect(), answers.iter().map(|it| it.guessed).fold(0.0, f64::max)))
}
