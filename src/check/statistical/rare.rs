//! Turns replicates of splitting into an interval of a given relative width.
//!
//! The interval is Student's for the mean of the replicates, taken on the scale of logarithms since they are skewed.
//! It rests on the central limit theorem, so answers are marked approximate.

use std::ops::Range;

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::Brief;
use super::splitting::{Splitter, Stage, runs};
use crate::Context;
use crate::check::{Answer, Question};
use crate::error::Result;
use crate::executor::{Purpose, Spread, cut};
use crate::logic::Path;
use crate::model::{Model, Start};
use crate::simulate::Stream;

/// Fewer replicates say too little about their own spread.
const LEAST_REPLICATES: u64 = 24;
/// The node-steps after which no more replicates are begun: a minute or two.
const PATIENCE: f64 = 1e12;

/// What a worker needs to play replicates.
type Task<M, P, S> = (M, P, S, Stream, Vec<Stage>);

/// A worker's part of [`Replicates::extend`].
pub(crate) fn play_replicates(task: Task<Model, Path, Start>, part: Range<u64>, context: &Context) -> Result<Vec<f64>> {
    let (model, path, start, stream, stages) = task;
    Splitter::new(&model, &path, &start, stream, context)?.play(&stages, part, context)
}

/// Estimates of one probability.
struct Replicates<'a> {
    splitter: Splitter,
    stages: Vec<Stage>,
    spread: Spread<'a>,
    values: Vec<f64>,
}

impl<'a> Replicates<'a> {
    /// `None` if splitting finds no way to `event`.
    fn new(brief: &Brief, event: &Path, stream: Stream, context: &'a Context) -> Result<Option<Self>> {
        let splitter = Splitter::new(&brief.model, event, &brief.start, stream, context)?;
        Ok(splitter.pilot(context)?.map(|stages| {
            let task: Task<_, _, _> = (&brief.model, event, &brief.start, stream, stages.clone());
            Self { splitter, stages, spread: Spread::new(Purpose::Replicates, &task, context), values: Vec::new() }
        }))
    }

    fn extend(&mut self, replicates: Range<u64>, context: &Context) -> Result<()> {
        let here = |_: &_| Ok(vec![self.splitter.play(&self.stages, replicates.clone(), context)?]);
        self.values.extend(self.spread.run(&cut(replicates.clone(), context.parallelism()), here)?.concat());
        Ok(())
    }

    fn mean(&self) -> f64 {
        self.values.iter().sum::<f64>() / self.values.len() as f64
    }

    /// The variance of the mean, relative to its square.
    fn variance(&self) -> f64 {
        let (mean, n) = (self.mean(), self.values.len() as f64);
        self.values.iter().map(|value| (value / mean - 1.0).powi(2)).sum::<f64>() / (n * (n - 1.0))
    }
}

/// Replaces `plain`, which plain runs gave, by an answer from splitting, if that finds a way to the event.
pub fn refine(
    brief: &Brief,
    question: &Question,
    relative_error: f64,
    plain: &mut Answer,
    context: &Context,
) -> Result<()> {
    let sampling = &brief.sampling;
    let (path, given) = super::paths(question)?;
    let both = Path::all(std::iter::once(path).chain(given).cloned());
    let mut events = Vec::new();
    for (event, key) in std::iter::once(&both).chain(given).zip(0..) {
        let stream = Stream::new(sampling.seed).named("splitting").child(key);
        let Some(replicates) = Replicates::new(brief, event, stream, context)? else {
            let advice = "; no run came near enough for splitting, which needs a count(…) that can be approached";
            plain.shortfall.iter_mut().for_each(|text| text.push_str(advice));
            return Ok(());
        };
        events.push(replicates);
    }
    let affordable =
        (PATIENCE / events.iter().map(|event| runs(&event.stages) as f64 * event.splitter.work()).sum::<f64>()) as u64;
    let (mut done, mut wanted) = (0, LEAST_REPLICATES);
    loop {
        while done < wanted {
            context.progress("splitting", done, wanted)?;
            let next = wanted.min(done + 4 * context.parallelism() as u64);
            for event in &mut events {
                event.extend(done..next, context)?;
            }
            done = next;
        }
        if events.iter().any(|event| event.mean() == 0.0) {
            return Ok(());
        }
        let value = (events[0].mean() / events.get(1).map_or(1.0, Replicates::mean)).min(1.0);
        let student = StudentsT::new(0.0, 1.0, done as f64 - 1.0).expect("there are several replicates");
        let deviation = events.iter().map(Replicates::variance).sum::<f64>().sqrt();
        let margin = deviation * student.inverse_cdf(1.0 - sampling.precision.risk());
        let (lower, upper) = (value / margin.exp(), (value * margin.exp()).min(1.0));
        let is_enough = margin <= relative_error.ln_1p() || question.verdict(lower, upper).is_some();
        if is_enough || done >= affordable {
            let runs = plain.runs.map(|plain| plain + done * events.iter().map(|it| runs(&it.stages)).sum::<u64>());
            let shortfall =
                (!is_enough).then(|| format!("{done} replicates of splitting did not reach the relative error"));
            *plain = Answer { value, lower, upper, runs, shortfall, approximate: true, ..plain.clone() };
            return Ok(());
        }
        // Aiming past the need keeps the stop from falling just where the spread happens to look small.
        let needed = 1.2 * done as f64 * (margin / relative_error.ln_1p()).powi(2);
        wanted = (needed as u64).clamp(done + 8, 8 * done).min(affordable).next_multiple_of(2);
    }
}
