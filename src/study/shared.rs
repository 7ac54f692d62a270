//! What forecasts and influence have in common: values with bounds, the choice of engine, and their tables.

use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;
use serde::Serialize;

use crate::check::exact::{self, Budget};
use crate::check::{CheckOptions, Engine, Precision, Question};
use crate::error::{Error, Result};
use crate::logic::Path;
use crate::model::{Condition, Model, NodeId, Symbol};
use crate::{Context, limits};

/// A number with its evidence.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Bounded {
    /// The value.
    pub value: f64,
    /// The engine that found it: never `Auto`.
    pub engine: Engine,
    /// The true value is at least this: surely if it is exact, else at the confidence asked for.
    pub lower: f64,
    /// The true value is at most this.
    pub upper: f64,
}

impl Bounded {
    pub(super) const ZERO: Self = Self { value: 0.0, engine: Engine::Exact, lower: 0.0, upper: 0.0 };

    pub(super) fn simulated(value: f64, (lower, upper): (f64, f64)) -> Self {
        Self { value, engine: Engine::Simulate, lower, upper }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            value: self.value + other.value,
            lower: self.lower + other.lower,
            upper: self.upper + other.upper,
            ..self
        }
    }

    pub(super) fn negated(self) -> Self {
        Self { value: 0.0 - self.value, lower: 0.0 - self.upper, upper: 0.0 - self.lower, ..self }
    }
}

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

/// A table with two columns of names, and one of values for each step.
pub(super) fn grid<'a>(
    heads: [&str; 2],
    steps: &[u32],
    rows: impl Iterator<Item = ([&'a str; 2], impl Iterator<Item = Bounded>)>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header(heads.map(String::from).into_iter().chain(steps.iter().map(|step| format!("step {step}"))));
    for (names, values) in rows {
        let digits = |it: &Bounded| if it.engine == Engine::Exact { 6 } else { 3 };
        table.add_row(
            names.map(String::from).into_iter().chain(values.map(|it| format!("{:.*}", digits(&it), it.value))),
        );
    }
    table.column_iter_mut().skip(heads.len()).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}

/// A line that says how sure the probabilities among `values` are.
pub(super) fn evidence(values: impl Iterator<Item = Bounded>, confidence: Option<f64>) -> String {
    let Some(confidence) = confidence else { return "exact".into() };
    let error = values.map(|it| (it.value - it.lower).max(it.upper - it.value)).fold(0.0, f64::max);
    format!("simulated: each within {error:.4}, at {}%", (1e8 * confidence).round() / 1e6)
}
