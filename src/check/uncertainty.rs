//! The range of a value that is due to finite training data.
//!
//! Models are drawn that the `seen` counts make plausible, and each is checked. A row with the probabilities p and
//! n observations is drawn from Dirichlet((n + 1) p): its mean is p, and a row that was never seen is almost free.
//! States, targets and wiring are kept, so doubt about the structure is left out.

use std::ops::Range;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, Gamma};
use rayon::prelude::*;

use super::exact::{self, Budget};
use super::statistical::{Brief, require_simulable};
use super::{CheckOptions, Engine, Question, answer};
use crate::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::executor::{Purpose, Spread, cut};
use crate::model::{Model, Next, StateId, Template};
use crate::simulate::Stream;

/// The models that are drawn.
const DRAWS: u64 = 400;
/// A drawn probability is at least this share of the learned one, so that every drawn model has the same graph.
const FLOOR: f64 = 1e-6;

/// What a worker needs to check drawn models. A strategy to follow goes as JSON, the one format that it has.
type Task<'a> = (Brief<'a>, Engine, Option<String>);

/// Fails if the model says nothing of the data behind it.
pub(super) fn require_counts(model: &Model) -> Result<()> {
    let has_counts =
        |template: &Template| template.initial_seen.is_some() || template.rows().any(|it| it.seen.is_some());
    if model.templates.iter().zip(model.templates_in_use()).any(|(template, used)| used && has_counts(template)) {
        return Ok(());
    }
    Err(Error::input("--uncertainty needs the `seen` counts of a learned model, and this one has none")
        .help("learn the model with `ioanet learn`, or give each row its number of observations, as in seen = 120"))
}

/// For each question, the range that holds the values of 95% of the drawn models. `found` is the engine that
/// answered on the model itself.
pub(super) fn data_intervals(
    model: &Model,
    questions: &[Question],
    options: &CheckOptions,
    found: Engine,
    context: &Context,
) -> Result<Vec<[f64; 2]>> {
    let questions: Vec<Question> = questions.iter().map(|it| Question { threshold: None, ..it.clone() }).collect();
    let mut engine = found;
    let may_simulate = options.follow.is_none() && require_simulable(model, &questions).is_ok();
    if (options.engine, found) == (Engine::Auto, Engine::Exact) && may_simulate {
        // The draws together get a few times the budget of one check.
        let budget = Budget::interactive().share(DRAWS as usize / 2, 0.0)?;
        match exact::answer(model, &questions, options, &budget(), &context.quiet()) {
            Err(error) if error.kind() == ErrorKind::Limit => engine = Engine::Simulate,
            other => drop(other?),
        }
    }
    if engine == Engine::Simulate {
        context.note("the range due to the data is simulated, so it also holds the noise that --error allows");
    }
    let follow = options.follow.as_ref().map(|it| serde_json::to_string(it).expect("a strategy is plain data"));
    let task = (Brief::new(model, &questions, &options.start, &options.sampling), engine, follow);
    let spread = Spread::new(Purpose::Draws, &task, context);
    let (mut values, at_once) = (Vec::new(), 10 * context.parallelism() as u64);
    for first in (0..DRAWS).step_by(at_once as usize) {
        context.progress("checking plausible models", first, DRAWS)?;
        let draws = first..DRAWS.min(first + at_once);
        let here = |_: &_| Ok(vec![check_draws(&task, draws.clone(), &context.quiet())?]);
        values.extend(spread.run(&cut(draws.clone(), context.parallelism()), here)?.concat());
    }
    let range = |position| central_range(values.iter().map(|draw: &Vec<f64>| draw[position]).collect());
    Ok((0..questions.len()).filter_map(range).collect())
}

/// The range in which one more value, drawn like these, lies with probability 0.95.
pub(super) fn central_range(mut values: Vec<f64>) -> Option<[f64; 2]> {
    values.sort_by(f64::total_cmp);
    let outside = ((values.len() + 1) / 40).saturating_sub(1);
    Some([*values.get(outside)?, values[values.len() - 1 - outside]])
}

/// The value of each question on each of these drawn models.
pub(crate) fn check_draws(
    (brief, engine, follow): &Task,
    draws: Range<u64>,
    context: &Context,
) -> Result<Vec<Vec<f64>>> {
    let fresh = || {
        let follow = follow.as_ref().map(|text| serde_json::from_str(text).expect("the text was made from a strategy"));
        let (start, sampling) = (brief.start.as_ref().clone(), brief.sampling.clone());
        (brief.model.as_ref().clone(), CheckOptions { engine: *engine, start, sampling, follow, ..Default::default() })
    };
    let check = |(drawn, options): &mut (Model, CheckOptions), draw| {
        let stream = Stream::new(brief.sampling.seed).named("uncertainty").child(draw);
        let mut random = ChaCha8Rng::seed_from_u64(stream.word(0));
        drawn.templates.clone_from(&brief.model.templates);
        drawn.templates.iter_mut().for_each(|template| redraw(template, &mut random));
        options.sampling.seed = stream.word(1);
        Ok(answer(drawn, &brief.questions, options, context)?.iter().map(|answer| answer.value).collect())
    };
    draws.into_par_iter().map_init(fresh, check).collect()
}

fn redraw(template: &mut Template, random: &mut ChaCha8Rng) {
    dirichlet(&mut template.initial, template.initial_seen, random);
    for row in template.states.iter_mut().flat_map(|state| &mut state.rows) {
        if let Next::Random(targets) = &mut row.next {
            dirichlet(targets, row.seen, random);
        }
    }
}

fn dirichlet(targets: &mut [(StateId, f64)], seen: Option<f64>, random: &mut ChaCha8Rng) {
    let Some(seen) = seen.filter(|_| targets.len() > 1) else { return };
    for (_, p) in targets.iter_mut() {
        let shape = *p * (seen + 1.0);
        *p = Gamma::new(shape, 1.0).map_or(shape, |gamma| gamma.sample(random)).max(FLOOR * shape);
    }
    let sum: f64 = targets.iter().map(|(_, p)| p).sum();
    targets.iter_mut().for_each(|(_, p)| *p /= sum);
}
