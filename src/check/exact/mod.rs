//! The exact engine. It never builds the product's transition matrix; `docs/exact-engine.md` gives the method.
//!
//! From the top: `events` splits questions over independent `parts`; `prepare` reduces each to a `system`;
//! a `space` holds its `layer`s of states and the `step`s between them. Bounded formulas follow a `schedule` of
//! steps. Unbounded ones sum a `series` of steps, or go to the explicit `graph`.

mod bounds;
mod budget;
mod events;
mod follow;
mod fuse;
mod graph;
mod half;
mod layer;
mod letters;
mod minimise;
mod order;
mod parts;
mod prepare;
mod program;
mod schedule;
mod series;
mod shapes;
mod space;
mod stages;
mod step;
mod stepper;
mod system;
mod unbounded;
mod vector;

use bounds::Bounds;
pub use budget::Budget;
use budget::Resources;
use events::{Demand, Event};
use itertools::Itertools;
use prepare::Setting;
use unbounded::Unbounded;

use super::{Answer, CheckOptions, Measure, Question, Strategy};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::logic::Path;
use crate::model::{Condition, Model};
use crate::syntax::Extreme;

/// The relative width of bounds: as promised, with room for a quotient; and where a threshold lies inside them.
const TOLERANCE: [f64; 2] = [4e-7, 1e-12];

/// Answers `questions`, which must all have the same extreme. Past `budget` or the memory, it fails with a limit error.
pub fn answer(
    model: &Model,
    questions: &[Question],
    options: &CheckOptions,
    budget: &Budget,
    context: &Context,
) -> Result<Vec<Answer>> {
    let setting = Setting {
        model,
        start: &options.start,
        follow: options.follow.as_ref(),
        resources: Resources { context, budget },
    };
    let mut found = setting.solve(&questions.iter().collect_vec(), TOLERANCE[0])?;
    for (question, bounds) in questions.iter().zip(&mut found) {
        if question.threshold.is_some() && question.verdict(bounds.lower, bounds.upper).is_none() {
            match setting.solve(&[question], TOLERANCE[1]) {
                Ok(refined) => *bounds = refined[0],
                Err(error) if error.kind() != ErrorKind::Limit => return Err(error),
                Err(_) => {}
            }
        }
    }
    Ok(found.into_iter().map(Answer::from).collect())
}

/// Answers a question with an extreme, and gives a strategy that reaches that value.
pub fn strategy(
    model: &Model,
    question: &Question,
    options: &CheckOptions,
    context: &Context,
) -> Result<(Answer, Strategy)> {
    let setting = Setting {
        model,
        start: &options.start,
        follow: None,
        resources: Resources { context, budget: &Budget::unlimited() },
    };
    let demand = Demand { extreme: question.extreme, tolerance: TOLERANCE[1], possibility: false };
    let (bounds, strategy) = Unbounded::extreme(setting, &question.measure, demand, true)?;
    Ok((bounds.into(), strategy.unwrap_or_default()))
}

impl From<Bounds> for Answer {
    fn from(Bounds { value, lower, upper, guessed }: Bounds) -> Self {
        Self { guessed, ..Self::exact(value, lower, upper) }
    }
}

fn too_small() -> Error {
    Error::limit("the condition is possible, but too unlikely for floating-point numbers").help("use a shorter horizon")
}

/// A probability as that of an event, perhaps over that of a condition.
struct Quotient {
    event: Event,
    given: Option<Path>,
}

impl Quotient {
    /// The event together with the condition, or with `holds` false, its opposite together with it.
    fn joint(&self, holds: bool) -> Event {
        let path = if holds { self.event.path.clone() } else { !self.event.path.clone() };
        Event { path: Path::all([path].into_iter().chain(self.given.clone())), pin: self.event.pin }
    }

    fn condition(&self) -> Option<Event> {
        self.given.clone().map(|path| Event { path, pin: None })
    }
}

impl Setting<'_> {
    /// `measure` as a quotient, unless it is none. A condition on one node's first output only changes the start.
    fn quotient(self, question: &Question) -> Result<Option<Quotient>> {
        let Measure::Probability { path, given } = &question.measure else { return Ok(None) };
        let event = |pin| Event { path: path.clone(), pin };
        Ok(match *given {
            Some(Path::Now(Condition::Is(node, output))) => {
                let states = &self.model.template_of(node).states;
                if !self.start.of(self.model, node).iter().any(|(local, _)| states[local.state].output == output) {
                    return Err(Question::impossible_condition());
                }
                Some(Quotient { event: event(Some((node, output))), given: None })
            }
            Some(_) if question.extreme.is_some() => None,
            _ => Some(Quotient { event: event(None), given: given.clone() }),
        })
    }

    fn solve(self, questions: &[&Question], tolerance: f64) -> Result<Vec<Bounds>> {
        let demand = Demand { extreme: questions.first().and_then(|it| it.extreme), tolerance, possibility: false };
        let quotients: Vec<_> = questions.iter().map(|question| self.quotient(question)).try_collect()?;
        let events = quotients.iter().flatten().flat_map(|it| [Some(it.joint(true)), it.condition()]).flatten();
        let mut probabilities = self.probabilities(events.collect(), demand)?.into_iter();
        let mut next = || probabilities.next().expect("each event has its probability");
        let each = questions.iter().zip(&quotients).map(|(question, quotient)| match (quotient, &question.measure) {
            (Some(quotient), _) => {
                let (joint, given) = (next(), quotient.condition().map(|condition| (condition, next())));
                let bounds = match given {
                    None => joint,
                    Some((_, given)) if given.lower > 1e-290 => joint.given(given),
                    Some((condition, _)) if self.is_possible(condition.clone(), None)? => return Err(too_small()),
                    Some(_) => return Err(Question::impossible_condition()),
                };
                self.sharpen(bounds, quotient, question)
            }
            (None, Measure::Steps(goal)) => Unbounded::steps(self, goal, demand),
            (None, Measure::LongRun(condition)) => Unbounded::share(self, condition, demand),
            (None, measure) => Ok(Unbounded::extreme(self, measure, demand, false)?.0),
        });
        each.collect()
    }

    fn is_possible(self, event: Event, extreme: Option<Extreme>) -> Result<bool> {
        Ok(self.probabilities(vec![event], Demand { extreme, tolerance: 1e-2, possibility: true })?[0].upper > 0.0)
    }

    /// Decides on the graph whether a probability that looks like 0 or 1 is that, where a threshold asks.
    fn sharpen(self, bounds: Bounds, quotient: &Quotient, question: &Question) -> Result<Bounds> {
        let settled = |value| Bounds { guessed: bounds.guessed, ..Bounds::exactly(value) };
        Ok(match question.threshold {
            Some((_, 0.0)) if bounds.lower < 1e-290 => {
                match self.is_possible(quotient.joint(true), question.extreme)? {
                    true => bounds.above_zero(),
                    false => settled(0.0),
                }
            }
            Some((_, 1.0)) if bounds.upper > 1.0 - 1e-6 => {
                let opposite = question.extreme.map(Extreme::opposite);
                if self.is_possible(quotient.joint(false), opposite)? { bounds.below_one() } else { settled(1.0) }
            }
            _ => bounds,
        })
    }
}
