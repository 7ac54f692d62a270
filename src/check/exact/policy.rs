//! The best policy for a step-bounded formula on an MDP, for conditionals and strategies.
//!
//! Two vectors go backwards together and share their choices: the probability of the outcome that is sought, and that of
//! its opposite. Only a strategy keeps anything of each step: one number for each state.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Bounds;
use super::budget::Resources;
use super::describe::{Decision, Decisions, describe};
use super::half::BACK;
use super::odds::{self, Odds};
use super::outcome::{Outcome, Root};
use super::plan::{Manner, plan};
use super::prepare::Setting;
use super::program::Weights;
use super::schedule::{Job, Schedule};
use super::shapes::Tuples;
use super::space::Space;
use super::stages::Stages;
use super::stepper::Stepper;
use crate::check::{Question, Strategy};
use crate::error::Result;
use crate::logic::{Monitor, Path};
use crate::syntax::Extreme;

/// How rows are weighed, and the weights of the sum of the two vectors that a policy makes most of.
type Aim = (Weights, [f64; 2]);

/// Rules the opposite out, and then keeps the outcome possible.
const SAFELY: Aim = (Weights::Ones, [1.0, -2.0]);
/// Keeps the outcome possible, or else its opposite.
const POSSIBLY: Aim = (Weights::Ones, [2.0, 1.0]);
const MOSTLY: Aim = (Weights::Probabilities, [1.0, 0.0]);

struct Search<'a> {
    space: &'a Space<'a>,
    schedule: &'a Schedule,
    stepper: Stepper<'a>,
    resources: Resources<'a>,
    /// Whether a false verdict is the outcome sought.
    opposite: bool,
}

impl Setting<'_> {
    /// The `extreme` probability of `path` given `given`, which have step bounds, and if `wanted`, its strategy.
    pub fn best_policy(
        self,
        (path, given): (&Path, Option<&Path>),
        extreme: Option<Extreme>,
        wanted: bool,
    ) -> Result<(Bounds, Option<Strategy>)> {
        let (mut monitor, resources) = (Monitor::default(), self.resources);
        let roots = [Root::new(path, given, None, &mut monitor)?];
        let paths = || std::iter::once(path).chain(given);
        let system = self.system(paths().map(|path| (path, 0)), std::iter::empty(), &monitor, wanted)?;
        let (mut space, last) = (Space::unsplit(&system), paths().map(Path::horizon).max().unwrap_or(0));
        let manner = if wanted { Manner::Listed } else { Manner::Bounded };
        let schedule = plan(&mut space, (&roots, last), manner, &mut monitor, resources)?;
        let stepper = space.stepper(2 * schedule.vectors() + 2, None, resources)?;
        let opposite = extreme == Some(Extreme::Min);
        let mut search = Search { space: &space, schedule: &schedule, stepper, resources, opposite };
        let (mut bounds, aim) = search.best(given.is_some())?;
        bounds.guessed = schedule.guessed(&space, &mut search.stepper, &roots, resources)?[0];
        if !wanted {
            return Ok((bounds, None));
        }
        let actions = search.actions(aim)?;
        let decisions = decisions(&mut space, &schedule, actions, resources)?;
        Ok((bounds, Some(describe(self, &space, &monitor, decisions)?)))
    }
}

impl Search<'_> {
    /// The extreme, and the aim of a policy that reaches it.
    fn best(&mut self, is_conditional: bool) -> Result<(Bounds, Aim)> {
        if self.run(SAFELY, |_, _, _| {})? == [1.0, 0.0] {
            return Ok((Bounds::exactly(f64::from(!self.opposite)), SAFELY));
        }
        match self.run(POSSIBLY, |_, _, _| {})? {
            [0.0, 0.0] => return Err(Question::impossible_condition()),
            [0.0, _] => return Ok((Bounds::exactly(f64::from(self.opposite)), POSSIBLY)),
            _ => {}
        }
        let (pair, mut aims) = (self.run(MOSTLY, |_, _, _| {})?, [MOSTLY; 2]);
        if !is_conditional {
            return Ok((Bounds::exactly(pair[usize::from(self.opposite)]).strictly_inside(), MOSTLY));
        }
        let bounds = odds::best(Odds { pair, error: 0.0 }, self.opposite, |weights| {
            aims = [aims[1], (Weights::Probabilities, weights)];
            Ok(Odds { pair: self.run(aims[1], |_, _, _| {})?, error: 0.0 })
        })?;
        Ok((bounds, aims[0]))
    }

    /// The two values at the start under the policy for an aim. `chosen` is told each job, state and action.
    fn run(&mut self, (weights, aim): Aim, mut chosen: impl FnMut(usize, usize, usize)) -> Result<[f64; 2]> {
        self.stepper.weights = weights;
        let (Self { space, schedule, stepper, .. }, mut found) = (&*self, [0.0; 2]);
        let worth = [self.opposite, !self.opposite].map(|fails| [f64::from(fails), f64::from(!fails)]);
        schedule.walk(stepper, worth, self.resources, |number, picks, reused| match schedule.job(number).0 {
            Job::Pull(transition) => {
                let transition = &space.transitions[transition];
                let [layer, next] = transition.layers.map(|layer| &space.layers[layer]);
                let fresh = || Ok([stepper.vectors.take(next.lines())?, stepper.vectors.take(next.lines())?]);
                let mut values = reused.map_or_else(fresh, Result::Ok)?;
                values.iter_mut().zip(picks).for_each(|(values, picks)| next.select(picks, values));
                let parts = (&space.steps[transition.step], &transition.link, layer);
                stepper.apply_to_pair(parts, values, aim, |state, action| chosen(number, state, action)).map(Some)
            }
            Job::Root(_, layer) => {
                let origin = space.origin(layer, None);
                found = picks.each_ref().map(|picks| origin.expect(&space.layers[layer], picks, weights).min(1.0));
                Ok(None)
            }
            Job::Given => unreachable!("a bounded schedule is given nothing"),
        })?;
        Ok(found)
    }

    /// For each job, the action of each state under the policy for `aim`. Those that are left out are 0.
    fn actions(&mut self, aim: Aim) -> Result<Vec<Vec<u32>>> {
        let states = |job| self.space.layers[left_layer(self.space, self.schedule, job)].states[BACK].count as f64;
        self.resources.afford(self.space.bytes() as f64 + 8.0 * (1..self.schedule.len()).map(states).sum::<f64>())?;
        let mut actions = vec![Vec::new(); self.schedule.len()];
        self.run(aim, |job, state, action| {
            if action > 0 {
                actions[job].resize(state, 0);
                actions[job].push(action as u32);
            }
        })?;
        Ok(actions)
    }
}

/// The layer whose states the step of `job` leaves.
fn left_layer(space: &Space, schedule: &Schedule, job: usize) -> usize {
    let Job::Pull(transition) = schedule.job(job).0 else { unreachable!("only the first job is a root") };
    space.transitions[transition].layers[0]
}

/// The decisions that `actions` make from the start until the verdict. Each job that a run can come to is a memory.
fn decisions(
    space: &mut Space,
    schedule: &Schedule,
    actions: Vec<Vec<u32>>,
    resources: Resources,
) -> Result<Decisions> {
    let (mut jobs, mut decisions) = (IndexSet::<usize, FxBuildHasher>::from_iter([0]), Vec::new());
    // For each job to come, the rows that are taken on the way to it.
    let mut taken = FxHashMap::<usize, Tuples>::default();
    for number in 0..schedule.len() {
        let (job, _, outcomes) = schedule.job(number);
        let (at, states) = match (job, taken.remove(&number)) {
            (Job::Root(_, at), _) => (at, space.origin(at, None).0[BACK].iter().map(|it| it.0 as u32).collect()),
            (Job::Pull(transition), Some(rows)) => {
                let [from, to] = space.transitions[transition].layers;
                let (rows, mut stages) =
                    (space.store.collect(&rows).0, Stages::new(space.layers[from].halves[BACK].movers()));
                let reached = stages.successors(&mut space.store, rows);
                (to, space.store.positions(reached, space.layers[to].shapes[BACK]))
            }
            _ => continue,
        };
        let (layer, memory) = (&space.layers[at], jobs.insert_full(number).0 as u32);
        for state in states.into_iter().map(|state| state as usize) {
            let Outcome::Open(job) = outcomes[layer.letters.of(0, state)] else { continue };
            let action = actions[job as usize].get(state).map_or(0, |&action| action as usize);
            let rows = layer.halves[BACK].action(layer.states[BACK].get(state), action);
            taken.entry(job as usize).or_insert_with(|| Tuples::new(rows.len())).push(&rows);
            decisions.push(Decision {
                memory,
                layer: at,
                state,
                action,
                next: jobs.insert_full(job as usize).0 as u32,
            });
        }
        resources.context.proceed()?;
        Decisions::afford(decisions.len(), space, resources)?;
    }
    Ok(Decisions { memories: jobs.into_iter().map(|job| (schedule.job(job).1, false)).collect_vec(), decisions })
}
