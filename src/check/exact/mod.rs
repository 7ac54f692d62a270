//! The exact engine. It never builds the product's transition matrix; `docs/exact-engine.md` gives the method.
//!
//! From the top: `events` splits questions over independent `parts`; `prepare` reduces each to a `system`;
//! a `space` holds its `layer`s of states and the `step`s between them. For bounded formulas, a `plan` gives a
//! `schedule` of steps. Unbounded ones sum a `series` of steps, or go to the explicit `graph`.

mod bounds;
mod budget;
mod describe;
mod events;
mod follow;
mod fuse;
mod graph;
mod half;
mod layer;
mod letters;
mod minimise;
mod odds;
mod order;
mod origin;
mod outcome;
mod parts;
mod plan;
mod policy;
mod possible;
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
pub(crate) use possible::{MayShow, possible_outputs};
use prepare::Setting;
use unbounded::Unbounded;

use super::{Answer, CheckOptions, Measure, Question, Strategy};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::logic::{FOREVER, Path};
use crate::model::{Condition, Model, Start};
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
    let setting = Setting::new(model, options, budget, context);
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
    let budget = Budget::unlimited();
    let demand = Demand { extreme: question.extreme, tolerance: TOLERANCE[1], possibility: false };
    let (bounds, strategy) = Setting::new(model, options, &budget, context).extreme(question, demand, true)?;
    Ok((bounds.into(), strategy.unwrap_or_default()))
}

/// Whether a run of a chain can satisfy `path` with a probability above 0.
pub(crate) fn is_possible(
    model: &Model,
    start: &Start,
    path: &Path,
    budget: &Budget,
    context: &Context,
) -> Result<bool> {
    let setting = Setting { model, start, follow: None, resources: Resources { context, budget } };
    Ok(setting.are_possible(vec![Event { path: path.clone(), pin: None }], None)?[0])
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

impl<'a> Setting<'a> {
    fn new(model: &'a Model, options: &'a CheckOptions, budget: &'a Budget, context: &'a Context) -> Self {
        Self { model, start: &options.start, follow: options.follow.as_ref(), resources: Resources { context, budget } }
    }

    /// One extreme by a search among policies, with the strategy that reaches it if that is `wanted`.
    fn extreme(self, question: &Question, demand: Demand, wanted: bool) -> Result<(Bounds, Option<Strategy>)> {
        match &question.measure {
            Measure::Probability { path, given } if question.horizon() != FOREVER => {
                self.best_policy((path, given.as_ref()), demand.extreme, wanted)
            }
            measure => Unbounded::extreme(self, measure, demand, wanted),
        }
    }

    /// `question` as a quotient, unless it is none. A condition on one node's first output only changes the start.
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
                match given {
                    None => Ok(joint),
                    Some((_, given)) if given.lower > 1e-290 => Ok(joint.given(given)),
                    Some((condition, _)) if self.are_possible(vec![condition.clone()], None)?[0] => Err(too_small()),
                    Some(_) => Err(Question::impossible_condition()),
                }
            }
            (None, Measure::Steps(goal)) => Unbounded::steps(self, goal, demand),
            (None, Measure::LongRun(condition)) => Unbounded::share(self, condition, demand),
            (None, _) => Ok(self.extreme(question, demand, false)?.0),
        });
        let mut found: Vec<Bounds> = each.try_collect()?;
        for holds in [true, false] {
            self.sharpen(itertools::izip!(questions.iter().copied(), &quotients, &mut found), holds, demand.extreme)?;
        }
        Ok(found)
    }

    fn are_possible(self, events: Vec<Event>, extreme: Option<Extreme>) -> Result<Vec<bool>> {
        let found = self.probabilities(events, Demand { extreme, tolerance: 1e-2, possibility: true })?;
        Ok(found.iter().map(|bounds| bounds.upper > 0.0).collect())
    }

    /// Decides on the graph whether probabilities that look like 0 are that, where a threshold asks; or with `holds`
    /// false, those that look like 1.
    fn sharpen<'q>(
        self,
        found: impl Iterator<Item = (&'q Question, &'q Option<Quotient>, &'q mut Bounds)>,
        holds: bool,
        extreme: Option<Extreme>,
    ) -> Result<()> {
        let level = f64::from(!holds);
        let is_near = |bounds: &Bounds| if holds { bounds.lower < 1e-290 } else { bounds.upper > 1.0 - 1e-6 };
        let asked = found.filter(|(it, _, bounds)| it.threshold.is_some_and(|it| it.1 == level) && is_near(bounds));
        let (events, near): (Vec<_>, Vec<_>) =
            asked.filter_map(|(_, quotient, bounds)| Some((quotient.as_ref()?.joint(holds), bounds))).unzip();
        let extreme = if holds { extreme } else { extreme.map(Extreme::opposite) };
        for (bounds, is_possible) in near.into_iter().zip(self.are_possible(events, extreme)?) {
            *bounds = match is_possible {
                true if holds => bounds.above_zero(),
                true => bounds.below_one(),
                false => Bounds { guessed: bounds.guessed, ..Bounds::exactly(level) },
            };
        }
        Ok(())
    }
}
