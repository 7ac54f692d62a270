//! The range of a value that is due to finite training data.
//!
//! Models are drawn that the `seen` counts make plausible, and each is checked. A row with the probabilities p and
//! n observations is drawn from Dirichlet((n + 1) p): its mean is p, and a row that was never seen is almost free.
//! States, targets and wiring are kept, so doubt about the structure is left out.

use std::ops::Range;
use std::sync::Mutex;

use itertools::Itertools;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, Gamma};
use rayon::prelude::*;

use super::auto::answer_knowing;
use super::exact::{self, Budget};
use super::statistical::{Brief, require_simulable};
use super::{CheckOptions, Engine, Question};
use crate::Context;
use crate::compiled::Cone;
use crate::error::{Error, ErrorKind, Result};
use crate::executor::{Purpose, Spread, cut};
use crate::model::{Model, Next, StateId, Template, TemplateId};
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
    let (mut values, drawer) = (Vec::new(), Drawer::new(&task));
    let at_once = 10 * context.parallelism() as u64;
    for first in (0..DRAWS).step_by(at_once as usize) {
        context.progress("checking plausible models", first, DRAWS)?;
        let draws = first..DRAWS.min(first + at_once);
        let here = |_: &_| Ok(vec![drawer.check(draws.clone(), &context.quiet())?]);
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

/// A worker's part of [`data_intervals`].
pub(crate) fn check_draws(task: &Task, draws: Range<u64>, context: &Context) -> Result<Vec<Vec<f64>>> {
    Drawer::new(task).check(draws, context)
}

/// Draws models into copies that are used again, so that a draw costs only as much as the templates that matter.
struct Drawer<'a> {
    task: &'a Task<'a>,
    is_chain: bool,
    templates: Vec<TemplateId>,
    copies: Mutex<Vec<(Model, CheckOptions)>>,
}

impl<'a> Drawer<'a> {
    fn new(task: &'a Task) -> Self {
        let (Brief { model, questions, .. }, _, follow) = task;
        let mut conditions = Vec::new();
        questions.iter().for_each(|question| question.each_condition(|it, step| conditions.push((it, step))));
        let nodes = match follow {
            Some(_) => model.network.ids().collect(),
            None => Cone::of_conditions(model, conditions).nodes().to_vec(),
        };
        let templates = nodes.into_iter().map(|node| model.network.node(node).template).sorted_unstable().dedup();
        Self { task, is_chain: !model.has_choices(), templates: templates.collect(), copies: Mutex::default() }
    }

    /// The value of each question on each of these drawn models.
    fn check(&self, draws: Range<u64>, context: &Context) -> Result<Vec<Vec<f64>>> {
        let (brief, engine, follow) = self.task;
        let copy = || {
            let follow = follow.as_ref().map(|it| serde_json::from_str(it).expect("the text was made from a strategy"));
            let (start, sampling) = (brief.start.as_ref().clone(), brief.sampling.clone());
            (
                brief.model.as_ref().clone(),
                CheckOptions { engine: *engine, start, sampling, follow, ..Default::default() },
            )
        };
        let copies = || self.copies.lock().expect("nothing panics while it holds the copies");
        let check = |draw| {
            let unused = copies().pop();
            let (mut drawn, mut options) = unused.unwrap_or_else(copy);
            let stream = Stream::new(brief.sampling.seed).named("uncertainty").child(draw);
            let mut random = ChaCha8Rng::seed_from_u64(stream.word(0));
            self.templates
                .iter()
                .for_each(|&it| redraw(&mut drawn.templates[it], &brief.model.templates[it], &mut random));
            options.sampling.seed = stream.word(1);
            let answers = answer_knowing(&drawn, self.is_chain, &brief.questions, &options, context)?;
            copies().push((drawn, options));
            Ok(answers.iter().map(|answer| answer.value).collect())
        };
        draws.into_par_iter().map(check).collect()
    }
}

fn redraw(drawn: &mut Template, learned: &Template, random: &mut ChaCha8Rng) {
    dirichlet(&mut drawn.initial, &learned.initial, learned.initial_seen, random);
    for (row, known) in drawn.states.iter_mut().flat_map(|state| &mut state.rows).zip(learned.rows()) {
        if let (Next::Random(targets), Next::Random(means)) = (&mut row.next, &known.next) {
            dirichlet(targets, means, row.seen, random);
        }
    }
}

fn dirichlet(targets: &mut [(StateId, f64)], means: &[(StateId, f64)], seen: Option<f64>, random: &mut ChaCha8Rng) {
    let Some(seen) = seen.filter(|_| targets.len() > 1) else { return };
    for ((_, p), (_, mean)) in targets.iter_mut().zip(means) {
        let shape = mean * (seen + 1.0);
        *p = Gamma::new(shape, 1.0).map_or(shape, |gamma| gamma.sample(random)).max(FLOOR * shape);
    }
    let sum: f64 = targets.iter().map(|(_, p)| p).sum();
    targets.iter_mut().for_each(|(_, p)| *p /= sum);
}
