//! Questions that need all reachable states at once: by a series where that applies, else on the graph.

use itertools::Itertools;

use super::Bounds;
use super::budget::Resources;
use super::describe::describe;
use super::events::{Demand, Event};
use super::graph::{Chain, Explicit};
use super::outcome::Root;
use super::plan::{Manner, plan};
use super::prepare::Setting;
use super::program::Weights;
use super::schedule::Schedule;
use super::series::Series;
use super::space::Space;
use super::system::System;
use super::vector::Vector;
use crate::check::{Measure, Strategy};
use crate::error::{ErrorKind, Result};
use crate::logic::{FOREVER, Letter, Monitor, Path, Window};
use crate::model::Condition;
use crate::syntax::Extreme;

/// A product with fewer states goes straight to the graph, which gives every digit.
const SERIES_FROM: f64 = 600.0;
/// The steps that a series gets: first, and then if the graph does not fit.
const PATIENCE: [usize; 2] = [1500, 1_000_000];
/// Step bounds up to this are simply unrolled in the automaton.
const UNROLLED: u32 = 24;

pub(super) struct Unbounded<'a> {
    setting: Setting<'a>,
    system: System,
    monitor: Monitor,
    roots: Vec<Root>,
    /// Whether the roots only wait for one kind of letter, so that states with such a letter need no successors.
    only_wait: bool,
    /// The last step that their bounds reach before they are left with operators that have none.
    lead: u32,
    demand: Demand,
}

fn eventually(condition: &Condition) -> Path {
    Path::Now(condition.clone()).eventually(Window { first: 0, last: FOREVER })
}

fn only_waits(path: &Path) -> bool {
    match path {
        Path::Not(inner) => only_waits(inner),
        Path::Until(window, pair) | Path::WeakUntil(window, pair) => {
            *window == Window { first: 0, last: FOREVER } && pair.iter().all(|it| matches!(it, Path::Now(_)))
        }
        _ => false,
    }
}

impl<'a> Unbounded<'a> {
    /// Prepares `events`, each given the one condition if there is one.
    fn new(
        setting: Setting<'a>,
        events: &[&Event],
        given: Option<&Path>,
        demand: Demand,
        literal: bool,
    ) -> Result<Self> {
        let mut monitor = Monitor::default();
        let lead = events.iter().map(|event| event.path.lead()).max().unwrap_or(0);
        let root = |it: &&Event| {
            Root::new(&it.path, given, it.pin, &mut monitor).map(|root| Root { entry: lead - it.path.lead(), ..root })
        };
        let roots: Vec<Root> = events.iter().map(root).try_collect()?;
        let paths = events.iter().map(|event| &event.path).chain(given).map(|path| (path, FOREVER));
        let system = setting.system(paths, roots.iter().map(|root| root.pin), &monitor, literal)?;
        let only_wait = given.is_none() && events.iter().all(|event| only_waits(&event.path));
        Ok(Self { setting, system, monitor, roots, only_wait, lead, demand })
    }

    fn of_path(setting: Setting<'a>, path: Path, demand: Demand) -> Result<Self> {
        Self::new(setting, &[&Event { path, pin: None }], None, demand, false)
    }

    /// The probabilities of `events`.
    pub fn probabilities(setting: Setting<'a>, events: &[&Event], demand: Demand) -> Result<Vec<Bounds>> {
        let mut this = Self::new(setting, events, None, demand, false)?;
        let opposite = this.roots.iter().map(|root| !this.monitor.is_guarantee(root.formula())).collect_vec();
        let mut guarantees = this.roots.clone();
        for (root, _) in guarantees.iter_mut().zip(&opposite).filter(|(_, opposite)| **opposite) {
            root.memory[0] = this.monitor.not(root.formula())?;
        }
        let extreme = if opposite[0] { demand.extreme.map(Extreme::opposite) } else { demand.extreme };
        let is_chain = !this.system.has_choices();
        let by_verdicts = guarantees.iter().all(|root| this.monitor.is_guarantee(root.formula()))
            && (is_chain || opposite.iter().all_equal());
        let by_series = |series: &mut Series, monitor: &mut Monitor| {
            let found = match by_verdicts {
                true => series.probabilities(&opposite, demand.tolerance)?,
                false => series.satisfied(demand.tolerance, monitor)?,
            };
            let Some(mut found) = found else { return Ok(None) };
            found.iter_mut().zip(series.guessed()?).for_each(|(bounds, guessed)| bounds.guessed = guessed);
            Ok(Some(found))
        };
        let roots =
            if by_verdicts { Some((guarantees, extreme)) } else { is_chain.then(|| (this.roots.clone(), None)) };
        let found = this.either_way(roots, by_series, Self::on_graph)?;
        Ok(found
            .into_iter()
            .map(|it| if demand.possibility { Bounds::exactly(f64::from(it.upper > 0.0)) } else { it })
            .collect())
    }

    /// The expected steps until `goal` holds.
    pub fn steps(setting: Setting<'a>, goal: &Condition, demand: Demand) -> Result<Bounds> {
        let mut this = Self::of_path(setting, eventually(goal), demand)?;
        if let Some(holds) = this.roots[0].formula().verdict() {
            return Ok(Bounds::exactly(if holds { 0.0 } else { f64::INFINITY }));
        }
        let by_series = |series: &mut Series, _: &mut Monitor| {
            let Some(found) = series.steps(demand.tolerance)? else { return Ok(None) };
            Ok(Some(Bounds { guessed: series.guessed()?[0], ..found }))
        };
        let guarantees = (this.roots.clone(), demand.extreme.map(Extreme::opposite));
        this.either_way(Some(guarantees), by_series, |this| Ok(this.single(Kind::Steps, false)?.0))
    }

    /// The long-run share of steps in which `condition` holds.
    pub fn share(setting: Setting<'a>, condition: &Condition, demand: Demand) -> Result<Bounds> {
        let mut this = Self::of_path(setting, Path::Now(condition.clone()), demand)?;
        let resources = setting.resources;
        let found = this.either_way(
            Some((this.roots.clone(), None)),
            |series, _| series.share(demand.tolerance),
            |this| {
                let mut space = Space::unsplit(&this.system);
                let chain = closed_chain(&mut space, &this.roots, false, &mut this.monitor, resources)?.0;
                chain.share(this.roots[0].formula(), demand.tolerance / 100.0, &mut this.monitor, resources)
            },
        )?;
        if !this.system.has_guesses() {
            return Ok(found);
        }
        // The long run has no verdict. A formula that never gets one, over the same nodes, finds the guesses on the way.
        let endless = !(!eventually(condition)).eventually(Window { first: 0, last: FOREVER });
        let mut this = Self::of_path(setting, endless, demand)?;
        let by_series = |series: &mut Series, _: &mut Monitor| Ok(Some(series.guessed()?[0]));
        let guessed =
            this.either_way(Some((this.roots.clone(), None)), by_series, |this| Ok(this.on_graph()?[0].guessed))?;
        Ok(Bounds { guessed, ..found })
    }

    /// One question on the graph alone, with the strategy that reaches its value if that is `wanted`.
    pub fn extreme(
        setting: Setting<'a>,
        measure: &Measure,
        demand: Demand,
        wanted: bool,
    ) -> Result<(Bounds, Option<Strategy>)> {
        let (kind, path, given) = match measure {
            Measure::Probability { path, given: None } => (Kind::Probability, path.clone(), None),
            Measure::Probability { path, given } => (Kind::Conditional, path.clone(), given.as_ref()),
            Measure::Steps(goal) | Measure::LongRun(goal) => (Kind::Steps, eventually(goal), None),
        };
        Self::new(setting, &[&Event { path, pin: None }], given, demand, wanted)?.single(kind, wanted)
    }

    /// Tries `by_series` on a large product, if it has `roots` and their extreme; else, or after that, `on_graph`.
    fn either_way<T>(
        &mut self,
        roots: Option<(Vec<Root>, Option<Extreme>)>,
        by_series: impl Fn(&mut Series, &mut Monitor) -> Result<Option<T>>,
        on_graph: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let large = self.system.peak() >= SERIES_FROM && self.demand.tolerance > 1e-11;
        let Some((roots, extreme)) = roots.filter(|_| large) else { return on_graph(self) };
        let extreme = extreme.filter(|_| self.system.has_choices());
        if self.lead <= UNROLLED
            && let Some(found) = self.by_series(&roots, (PATIENCE[0], extreme), &by_series)?
        {
            return Ok(found);
        }
        match on_graph(self) {
            Err(error) if error.kind() == ErrorKind::Limit => {
                self.by_series(&roots, (PATIENCE[1], extreme), &by_series)?.ok_or(error)
            }
            found => found,
        }
    }

    fn by_series<T>(
        &mut self,
        roots: &[Root],
        manner: (usize, Option<Extreme>),
        run: impl Fn(&mut Series, &mut Monitor) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let (monitor, resources) = (&mut self.monitor, self.setting.resources);
        let (space, transition) = Space::best(&self.system, resources, |space, resources| {
            let layer = closed_layer(space, roots, self.only_wait, monitor, resources)?;
            let step = space.live_step(layer, monitor, &mut live(roots, self.only_wait), resources)?;
            Ok((space.transition(step, [layer; 2]), 50.0 * space.steps[step].work))
        })?;
        Series::new(&space, transition, roots, manner, monitor, resources)?
            .map_or(Ok(None), |mut it| run(&mut it, monitor))
    }

    /// The roots' probabilities. What comes before the cycles of a formula with long bounds is stepped, not unrolled.
    fn on_graph(&mut self) -> Result<Vec<Bounds>> {
        let (monitor, resources, roots) = (&mut self.monitor, self.setting.resources, &self.roots);
        let mut space = Space::unsplit(&self.system);
        let (chain, layer) = closed_chain(&mut space, roots, self.only_wait, monitor, resources)?;
        let states = [space.layers[layer].shapes];
        let stepped = || plan(&mut space, (roots, self.lead), Manner::Closed(&states), monitor, resources);
        let schedule = (self.lead > UNROLLED).then(stepped).transpose()?;
        let starts = if schedule.is_some() { &[][..] } else { roots };
        let given = schedule.iter().flat_map(Schedule::given).unique().collect_vec();
        let manner = (self.system.has_choices(), self.demand.tolerance / 100.0);
        let mut explicit = Explicit::new(&chain, starts, &given, manner, monitor, resources)?;
        let (guessed, values) = (explicit.guessed()?, explicit.probability(self.demand.extreme, monitor)?);
        let Some(schedule) = schedule else {
            let guessed = |start| guessed.as_ref().map_or(0.0, |guessed| explicit.at_start(guessed, start).value);
            return Ok(starts
                .iter()
                .map(|&it| Bounds { guessed: guessed(it), ..explicit.at_start(&values, it) })
                .collect());
        };
        let mut stepper = space.stepper(schedule.vectors(), self.demand.extreme, resources)?;
        let mut run = |weights, extreme, values: Option<_>, of: &dyn Fn(Bounds) -> f64| {
            (stepper.weights, stepper.extreme) = (weights, extreme);
            let fill = |residual, vector: &mut Vector| {
                vector.numbers_mut().fill(0.0);
                let values = values.into_iter().flat_map(|values| explicit.everywhere(values, residual));
                vector.numbers_mut().iter_mut().zip(values).for_each(|(entry, bounds)| *entry = of(bounds));
            };
            schedule.run(&space, &stepper, roots, &fill, resources)
        };
        let extreme = self.demand.extreme;
        let found = match self.demand.possibility {
            true => run(Weights::Ones, extreme, Some(&values), &|it| f64::from(it.upper > 0.0))?,
            false => run(Weights::Probabilities, extreme, Some(&values), &|it| it.value)?,
        };
        let guessed = match self.system.has_guesses() {
            true => run(Weights::GuessesWin, None, guessed.as_ref(), &|it| it.value)?,
            false => vec![0.0; roots.len()],
        };
        // A step mixes values with positive weights, which keeps their relative error.
        let errors =
            given.iter().flat_map(|&it| explicit.everywhere(&values, it)).map(|it| (it.upper - it.lower) / it.upper);
        let error = errors.fold(0.0, f64::max);
        let bounds = |(value, guessed): (f64, f64)| Bounds {
            value,
            lower: value * (1.0 - error),
            upper: (value * (1.0 + error)).min(1.0),
            guessed,
        };
        Ok(found.into_iter().zip(guessed).map(bounds).collect())
    }

    fn single(&mut self, kind: Kind, wanted: bool) -> Result<(Bounds, Option<Strategy>)> {
        let (monitor, resources, extreme) = (&mut self.monitor, self.setting.resources, self.demand.extreme);
        let mut space = Space::unsplit(&self.system);
        let (chain, layer) = closed_chain(&mut space, &self.roots, self.only_wait, monitor, resources)?;
        let start = self.roots[0];
        let manner = (self.system.has_choices(), self.demand.tolerance / 100.0);
        let mut explicit = Explicit::new(&chain, &[start], &[], manner, monitor, resources)?;
        if wanted {
            explicit.keep_witnesses();
        }
        let guessed = explicit.guessed()?.map_or(0.0, |guessed| explicit.at_start(&guessed, start).value);
        let values = match kind {
            Kind::Probability => Some(explicit.probability(extreme, monitor)?),
            Kind::Steps => Some(explicit.steps(extreme, monitor)?),
            Kind::Conditional => None,
        };
        let bounds = match values {
            Some(values) => explicit.at_start(&values, start),
            None => explicit.conditional(start, extreme.or(Some(Extreme::Max)), monitor)?,
        };
        let strategy = wanted.then(|| describe(self.setting, &space, monitor, explicit.decisions(start, layer)));
        Ok((Bounds { guessed, ..bounds }, strategy.transpose()?))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Probability,
    Conditional,
    Steps,
}

/// Whether a run can go on after a letter.
fn live(roots: &[Root], only_wait: bool) -> impl FnMut(Letter, &mut Monitor) -> Result<bool> {
    move |letter, monitor| {
        let mut open = roots.iter().map(|root| monitor.step(root.formula(), letter).map(|it| it.verdict().is_none()));
        if only_wait { open.try_fold(false, |any, open| Ok(any | open?)) } else { Ok(true) }
    }
}

fn closed_layer(
    space: &mut Space,
    roots: &[Root],
    only_wait: bool,
    monitor: &mut Monitor,
    resources: Resources,
) -> Result<usize> {
    let start = space.start(0);
    let reached = space.closure(&[start], 0, monitor, &mut live(roots, only_wait), resources)?;
    space.layer(&reached, 0, monitor, resources)
}

fn closed_chain(
    space: &mut Space,
    roots: &[Root],
    only_wait: bool,
    monitor: &mut Monitor,
    resources: Resources,
) -> Result<(Chain, usize)> {
    let layer = closed_layer(space, roots, only_wait, monitor, resources)?;
    let flags = space.live_letters(layer, monitor, &mut live(roots, only_wait))?;
    Ok((Chain::new(space, layer, &flags, roots.iter().map(|root| root.pin), resources)?, layer))
}
