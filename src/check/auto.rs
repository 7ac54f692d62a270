//! Chooses the engine.

use super::exact::{self, Budget};
use super::{Answer, CheckOptions, Engine, Question, statistical};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::model::Model;

/// Answers questions that belong together, such as a sweep, with the engine that `options` names or that suits them.
pub fn answer(model: &Model, questions: &[Question], options: &CheckOptions, context: &Context) -> Result<Vec<Answer>> {
    answer_knowing(model, false, questions, options, context)
}

/// As [`answer`]. Where the model is known to be a chain, its rows are not searched for choices again.
pub(super) fn answer_knowing(
    model: &Model,
    is_chain: bool,
    questions: &[Question],
    options: &CheckOptions,
    context: &Context,
) -> Result<Vec<Answer>> {
    options.sampling.validate()?;
    let simulable = match options.follow {
        None if is_chain => questions.iter().try_for_each(|question| statistical::paths(question).map(drop)),
        None => statistical::require_simulable(model, questions),
        Some(_) => Err(Error::input("a strategy is followed by the exact engine only").help("drop --engine simulate")),
    };
    choose(
        options.engine,
        simulable,
        |budget| exact::answer(model, questions, options, budget, context),
        || statistical::answer(model, questions, &options.start, &options.sampling, context),
        context,
    )
}

/// Runs `exactly` or `by_runs`, as `engine` says. `simulable` tells why runs cannot give the answer, if they cannot.
///
/// `Auto` lets the exact engine count its work as it plans, and turns to runs as soon as the count is too high.
pub fn choose<T: Send>(
    engine: Engine,
    simulable: Result<()>,
    exactly: impl FnOnce(&Budget) -> Result<T> + Send,
    by_runs: impl FnOnce() -> Result<T> + Send,
    context: &Context,
) -> Result<T> {
    context.install(|| {
        if engine == Engine::Simulate {
            return simulable.and_then(|()| by_runs());
        }
        let may_simulate = engine == Engine::Auto && simulable.is_ok();
        match exactly(&if may_simulate { Budget::interactive() } else { Budget::unlimited() }) {
            Err(error) if error.kind() == ErrorKind::Limit && may_simulate => {
                context.note(format!("simulating, since {}", error.message()));
                by_runs()
            }
            Err(error) if error.kind() == ErrorKind::Limit => {
                let others = match simulable {
                    Ok(()) => "use --engine simulate, or ask about fewer steps or nodes",
                    Err(_) => "ask about a smaller network, with --nodes or a scheduler in place of its far parts",
                };
                let remedy = error.remedy().map_or(others.into(), |first| format!("{first}; or {others}"));
                Err(error.help(remedy))
            }
            answered => answered,
        }
    })
}
