//! From a model and what is asked of it to a reduced [`System`].

use itertools::Itertools;

use super::budget::Resources;
use super::minimise::{Seen, minimise};
use super::system::System;
use super::{follow, fuse, order};
use crate::check::Strategy;
use crate::compiled::{Cone, each_distinct_test};
use crate::error::{Error, Result};
use crate::limits;
use crate::logic::{FOREVER, Monitor, Path};
use crate::model::{Condition, Model, NodeId, Start, Symbol};

/// A node that is known to start with an output.
pub(super) type Pin = Option<(NodeId, Symbol)>;

/// The model, and all else that the questions of one call have in common.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    pub model: &'a Model,
    pub start: &'a Start,
    pub follow: Option<&'a Strategy>,
    pub resources: Resources<'a>,
}

impl Setting<'_> {
    /// The system for `paths`, each with the step at which it starts, and `monitor`, which holds them all.
    ///
    /// With `literal`, every state keeps its identity at every step, as the rules of a strategy need.
    pub fn system<'p>(
        self,
        paths: impl Iterator<Item = (&'p Path, u32)>,
        pins: impl Iterator<Item = Pin>,
        monitor: &Monitor,
        literal: bool,
    ) -> Result<System> {
        let (model, literal) = (self.model, literal || self.follow.is_some());
        let (mut seen, mut last_reads) = (Seen::default(), vec![0; monitor.atoms().len()]);
        for (path, entry) in paths {
            path.each_condition(|condition, step| {
                let atom = monitor.atom_of(condition).map(|atom| &mut last_reads[atom]);
                atom.into_iter().for_each(|last| *last = step.saturating_add(entry).max(*last));
            });
        }
        each_distinct_test(monitor.atoms().iter().zip(last_reads.iter().copied()), |node, output, step| {
            let (last, outputs) = seen.entry(node).or_default();
            *last = if literal { FOREVER } else { step.max(*last) };
            outputs.extend((!outputs.contains(&output)).then_some(output));
        });
        let watched = self.follow.map(|strategy| follow::watched(model, strategy)).transpose()?.unwrap_or_default();
        let asked = seen.iter().map(|(&node, seen)| (node, seen.0)).chain(watched.iter().map(|&node| (node, FOREVER)));
        let asked = asked.collect_vec();
        let lagging = Cone::new(model, asked.iter().copied());
        require_few(lagging.nodes().iter().filter(|&&node| lagging.last_step(node) > Some(0)).count() / REDUCIBLE)?;
        // A derived total reads its sources a step later than a counter does, which must not widen the cone.
        let prompt = (!literal).then(|| Cone::without_lag(model, asked)).filter(|it| it.nodes() == lagging.nodes());
        let mut units =
            fuse::units(model, self.start, prompt.as_ref().unwrap_or(&lagging), prompt.is_some(), self.resources)?;
        if !literal {
            for (node, output) in pins.flatten().filter(|&(node, _)| lagging.last_step(node).is_some()) {
                seen.entry(node).or_default().1.push(output);
            }
            minimise(&mut units, &seen);
        }
        require_few(units.len())?;
        let (cut, boxes) = order::arrange(&mut units);
        let mut system = System { units, cut, boxes, atoms: Vec::new(), controller: None };
        let places = system.units.iter().enumerate().filter_map(|(at, it)| Some((it.node?, NodeId::new(at)))).collect();
        let atoms = monitor.atoms().iter().map(|atom| renumbered(atom, &places));
        system.atoms = atoms.zip(last_reads).map(|(atom, step)| (atom, if literal { FOREVER } else { step })).collect();
        if let Some(strategy) = self.follow {
            follow::bind(model, strategy, &watched, &mut system)?;
        }
        Ok(system)
    }
}

/// Reductions are not tried on a cone with this many times the nodes that an exact answer can depend on.
pub(super) const REDUCIBLE: usize = 10;

pub(super) fn require_few(nodes: usize) -> Result<()> {
    if nodes <= limits::EXACT_NODES {
        return Ok(());
    }
    Err(Error::limit(format!(
        "the answer depends on over {} connected nodes, too many to be exact",
        limits::EXACT_NODES
    )))
}

fn renumbered(condition: &Condition, places: &rustc_hash::FxHashMap<NodeId, NodeId>) -> Condition {
    match *condition {
        Condition::Constant(value) => Condition::Constant(value),
        Condition::Is(node, output) => Condition::Is(places[&node], output),
        Condition::Not(ref inner) => !renumbered(inner, places),
        Condition::Count { ref terms, least, most } => {
            Condition::Count { terms: terms.iter().map(|term| renumbered(term, places)).collect(), least, most }
        }
    }
}
