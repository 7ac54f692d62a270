//! The probabilities of events, each by the cheapest method that applies to it.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::Bounds;
use super::outcome::Root;
use super::parts::Splitter;
use super::plan::{Manner, plan};
use super::prepare::{Pin, Setting};
use super::program::Weights;
use super::space::Space;
use super::unbounded::Unbounded;
use crate::error::{ErrorKind, Result};
use crate::logic::{FOREVER, Monitor, Path};
use crate::syntax::Extreme;

/// A formula on the runs from the start distribution, given the pin.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Event {
    pub path: Path,
    pub pin: Pin,
}

/// What is wanted of some events.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub extreme: Option<Extreme>,
    /// The relative width that bounds may have.
    pub tolerance: f64,
    /// Only whether a probability is positive, as 1 or 0, decided on the graph.
    pub possibility: bool,
}

impl Setting<'_> {
    pub fn probabilities(self, events: Vec<Event>, demand: Demand) -> Result<Vec<Bounds>> {
        let mut splitter =
            Splitter::new(self.model, &events, demand.extreme.is_none() && self.follow.is_none(), self.resources)?;
        let recipes: Vec<_> =
            events.into_iter().map(|it| splitter.split(it.path, it.pin, self.resources)).try_collect()?;
        let mut groups = IndexMap::<_, Vec<usize>, FxBuildHasher>::default();
        for (at, Event { path, .. }) in splitter.leaves.iter().enumerate() {
            groups.entry((splitter.parts_of(path), path.horizon() == FOREVER)).or_default().push(at);
        }
        let demand =
            Demand { tolerance: demand.tolerance / groups.keys().filter(|key| key.1).count().max(1) as f64, ..demand };
        let mut leaves = vec![Bounds::exactly(0.0); splitter.leaves.len()];
        for group in groups.values() {
            let events = group.iter().map(|&at| &splitter.leaves[at]).collect_vec();
            group.iter().zip(self.together(&events, demand)?).for_each(|(&at, bounds)| leaves[at] = bounds);
        }
        Ok(recipes.iter().map(|recipe| recipe.combine(&leaves, demand.possibility)).collect())
    }

    /// Events that are all bounded or all unbounded: in one pass, or if that needs too much, in several.
    fn together(self, events: &[&Event], demand: Demand) -> Result<Vec<Bounds>> {
        let found = match events[0].path.horizon() {
            FOREVER => Unbounded::probabilities(self, events, demand),
            _ => self.bounded(events, demand),
        };
        match found {
            Err(error)
                if error.kind() == ErrorKind::Limit
                    && events.len() > 1
                    && self.resources.budget.left() == f64::INFINITY =>
            {
                let (first, second) = events.split_at(events.len() / 2);
                let second = self.together(second, demand)?;
                Ok([self.together(first, demand)?, second].concat())
            }
            found => found,
        }
    }

    fn bounded(self, events: &[&Event], demand: Demand) -> Result<Vec<Bounds>> {
        let mut monitor = Monitor::default();
        let horizon = events.iter().map(|event| event.path.horizon()).max().unwrap_or(0);
        let root = |it: &&Event| {
            Root::new(&it.path, None, it.pin, &mut monitor)
                .map(|root| Root { entry: horizon - it.path.horizon(), ..root })
        };
        let roots: Vec<Root> = events.iter().map(root).try_collect()?;
        let paths = events.iter().zip(&roots).map(|(event, root)| (&event.path, root.entry));
        let system = self.system(paths, roots.iter().map(|root| root.pin), &monitor, false)?;
        let (space, schedule) = Space::best(&system, self.resources, |space, resources| {
            let schedule = plan(space, (&roots, horizon), Manner::Bounded, &mut monitor, resources)?;
            space.stepper(schedule.vectors(), None, resources)?;
            let work = schedule.work;
            Ok((schedule, work))
        })?;
        let mut stepper = space.stepper(schedule.vectors(), demand.extreme, self.resources)?;
        stepper.weights = if demand.possibility { Weights::Ones } else { Weights::Probabilities };
        let values = schedule.run(&space, &stepper, &roots, &|_, _| {}, self.resources)?;
        let mut bounds = values.into_iter().map(Bounds::exactly).collect_vec();
        if !demand.possibility {
            let guessed = schedule.guessed(&space, &mut stepper, &roots, self.resources)?;
            bounds.iter_mut().zip(guessed).for_each(|(bounds, guessed)| bounds.guessed = guessed);
        }
        Ok(bounds)
    }
}
