//! Turns the nodes of a light cone into units: each with its totals, and only the states that it can reach.
//!
//! A total needs no counter when each source's state tells how often it has been counted, as "has shared" does. The
//! total is then a plain sum over those states, and the product is smaller by a factor for every node.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::budget::Resources;
use super::system::{Moves, Port, Unit, Wire};
use crate::compiled::Cone;
use crate::error::Result;
use crate::model::{Aggregate, AggregateKind, Local, Lookup, Model, Next, NodeId, Part, Start, StateId, Symbol};

/// The units for the nodes of `cone`, in its order. Totals are derived from their sources only if `derive`.
pub(super) fn units(
    model: &Model,
    start: &Start,
    cone: &Cone,
    derive: bool,
    resources: Resources,
) -> Result<Vec<Unit>> {
    resources.spend(WORK_PER_UNIT * cone.nodes().len() as f64)?;
    resources.afford(BYTES_PER_UNIT * cone.nodes().len() as f64)?;
    let fuser = Fuser { model, start, cone, derive, resources };
    let mut units: Vec<Unit> = cone.nodes().iter().map(|&node| fuser.unit(node)).try_collect()?;
    // So far a wire weighs the states of its source's template. The source's own states are only now known.
    for reader in 0..units.len() {
        let mut ports = std::mem::take(&mut units[reader].ports);
        for wire in ports.iter_mut().flat_map(|port| &mut port.wires) {
            wire.weights = units[wire.unit].states.iter().map(|(it, _)| wire.weights[it.state.index()]).collect();
        }
        units[reader].ports = ports;
    }
    Ok(units)
}

const WORK_PER_UNIT: f64 = 10_000.0;
const BYTES_PER_UNIT: f64 = 1000.0;

struct Fuser<'a> {
    model: &'a Model,
    start: &'a Start,
    cone: &'a Cone,
    derive: bool,
    resources: Resources<'a>,
}

/// What each value of a port means to the template.
enum Meaning<'a> {
    /// An offset in the template's lookup.
    Offsets(Vec<u32>),
    /// An addition to the total of this aggregate, from 0 to the number.
    Additions(&'a Aggregate, u32),
}

impl Meaning<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Offsets(offsets) => offsets.len(),
            Self::Additions(_, most) => *most as usize + 1,
        }
    }
}

impl<'a> Fuser<'a> {
    fn wire(&self, source: NodeId, weights: Vec<u32>) -> Option<Wire> {
        Some(Wire { unit: self.cone.nodes().binary_search(&source).ok()?, weights })
    }

    fn weigh(&self, source: NodeId, weight: impl Fn(Symbol) -> u32) -> Option<Wire> {
        self.wire(source, self.model.template_of(source).states.iter().map(|state| weight(state.output)).collect())
    }

    /// For each state of `source`, how often `aggregate` has counted it on the way there, if the way does not matter.
    fn times_counted(&self, source: NodeId, aggregate: &Aggregate) -> Option<Wire> {
        let states = &self.model.template_of(source).states;
        let mut times = vec![None; states.len()];
        let mut pending: Vec<(StateId, u32)> =
            self.start.of(self.model, source).iter().map(|it| (it.0.state, 0)).collect();
        while let Some((state, count)) = pending.pop() {
            match times[state.index()].replace(count) {
                Some(known) if known == count => continue,
                Some(_) => return None,
                None => {}
            }
            let after =
                (count + u32::from(aggregate.of.contains(&states[state].output))).min(aggregate.bins.saturation());
            pending.extend(states[state].rows.iter().flat_map(|row| row.next.targets()).map(|(to, _)| (to, after)));
        }
        self.wire(source, times.into_iter().map(|count| count.unwrap_or(0)).collect())
    }

    /// The wires and the base of a total that needs no counter.
    fn derived(&self, node: NodeId, position: usize, aggregate: &Aggregate) -> Option<(Vec<Wire>, u32)> {
        let base = self.start.of(self.model, node).iter().map(|it| it.0.total(position)).all_equal_value().ok()?;
        let sources = self.derive.then(|| self.model.network.sources(node))?;
        Some((sources.iter().map(|&source| self.times_counted(source, aggregate)).collect::<Option<_>>()?, base))
    }

    /// The port for one part of the input. Its offsets are still plain positions in its meaning.
    fn port(&self, node: NodeId, position: usize, part: Part<'a>, lookup: &Lookup) -> (Port, Meaning<'a>) {
        let mut offsets = IndexSet::<u32, FxBuildHasher>::default();
        let aggregate = match part {
            Part::Bin(aggregate) => aggregate,
            Part::Output(source) => {
                let states = self.model.template_of(source).states.iter();
                let weights =
                    states.map(|it| offsets.insert_full(lookup.offset(position, it.output)).0 as u32).collect();
                let wires = self.wire(source, weights).into_iter().collect();
                let port = Port { wires, base: 0, offsets: (0..offsets.len() as u32).collect(), delay: 1 };
                return (port, Meaning::Offsets(offsets.into_iter().collect()));
            }
        };
        let sources = self.model.network.sources(node);
        let counted =
            || sources.iter().filter_map(|&it| self.weigh(it, |o| aggregate.of.contains(&o).into())).collect();
        let (wires, already): (Vec<Wire>, u32) = match aggregate.kind {
            AggregateKind::Count | AggregateKind::Fraction => (counted(), 0),
            AggregateKind::Total => match self.derived(node, position, aggregate) {
                Some(derived) => derived,
                None => {
                    let most = aggregate.bins.saturation().min(sources.len() as u32);
                    let port = Port { wires: counted(), base: 0, offsets: (0..=most).collect(), delay: 2 };
                    return (port, Meaning::Additions(aggregate, most));
                }
            },
        };
        let most: u32 = wires.iter().filter_map(|wire| wire.weights.iter().max()).sum();
        let bin = |sum: u32| aggregate.names[aggregate.bin(sum.saturating_add(already), sources.len())];
        let values = (0..=most).map(|sum| offsets.insert_full(lookup.offset(position, bin(sum))).0 as u32).collect();
        (Port { wires, base: 0, offsets: values, delay: 1 }, Meaning::Offsets(offsets.into_iter().collect()))
    }

    fn unit(&self, node: NodeId) -> Result<Unit> {
        let template = self.model.template_of(node);
        let last_step = self.cone.last_step(node).unwrap_or(0);
        let parts = if last_step == 0 { Vec::new() } else { self.model.parts(node).collect() };
        let lookup = Lookup::new(template, parts.len(), |position, named| match parts[position] {
            Part::Bin(aggregate) => aggregate.names.iter().all(|name| named.contains(name)),
            Part::Output(source) => {
                self.model.template_of(source).states.iter().all(|it| named.binary_search(&it.output).is_ok())
            }
        })?;
        let (mut ports, meanings): (Vec<_>, Vec<_>) =
            parts.iter().enumerate().map(|(position, &part)| self.port(node, position, part, &lookup)).unzip();
        self.resources.afford(4.0 * meanings.iter().map(|it| it.len() as f64).product::<f64>())?;
        let mut inputs = 1;
        for (port, meaning) in ports.iter_mut().zip(&meanings) {
            port.offsets.iter_mut().for_each(|value| *value *= inputs as u32);
            inputs *= meaning.len();
        }

        let mut locals = IndexSet::<Local, FxBuildHasher>::default();
        let mut start = Vec::new();
        for (local, p) in self.start.of(self.model, node) {
            let totals = meanings.iter().enumerate().take(self.model.aggregates_of(node).len());
            let totals = totals.map(|(position, meaning)| match meaning {
                Meaning::Additions(aggregate, _) => local.total(position).min(aggregate.bins.saturation()),
                Meaning::Offsets(_) => 0,
            });
            start.push((locals.insert_full(Local { state: local.state, totals: totals.collect() }).0 as u32, p));
        }

        let work = 200.0 + (inputs * (30 + 16 * ports.len())) as f64;
        self.resources.budget.foresee(work * template.states.len().min(2) as f64)?;
        // Breadth first, so that states past the last step that matters are never expanded.
        let (mut table, mut moves, mut known) = (Vec::new(), Moves::default(), FxHashMap::default());
        let (mut depth, mut next_depth_at, mut state) = (0, locals.len(), 0);
        while let Some(local) = locals.get_index(state).cloned() {
            if state == next_depth_at {
                (depth, next_depth_at) = (depth + 1, locals.len());
            }
            self.resources.spend(work)?;
            self.resources.afford((4 * (table.len() + inputs) + 200 * (moves.all.len() + state)) as f64)?;
            for input in 0..inputs {
                let (heard, totals) = hear(&meanings, input, &local, &lookup);
                let index = lookup.index(local.state, heard);
                let Some(row) = lookup.rows().get(index as usize).filter(|_| depth < last_step) else {
                    table.push(moves.intern(vec![(state as u32, 1.0)], false, false));
                    continue;
                };
                table.push(*known.entry((index, totals)).or_insert_with_key(|(_, totals)| {
                    let id = |(state, p)| (locals.insert_full(Local { state, totals: totals.clone() }).0 as u32, p);
                    moves.intern(
                        row.next.targets().map(id).collect(),
                        matches!(row.next, Next::Choice(_)),
                        row.is_guessed(),
                    )
                }));
            }
            state += 1;
        }
        let states = locals.into_iter().map(|local| (template.states[local.state].output, local)).map(|(o, l)| (l, o));
        Ok(Unit {
            node: Some(node),
            last_step,
            states: states.collect(),
            start,
            ports,
            inputs,
            table,
            moves: moves.all,
        })
    }
}

/// The template's input when a unit in `local` gets its own `input`, and the totals after that step.
fn hear(meanings: &[Meaning], mut input: usize, local: &Local, lookup: &Lookup) -> (u32, smallvec::SmallVec<u32, 2>) {
    let (mut heard, mut totals) = (0, local.totals.clone());
    for (position, meaning) in meanings.iter().enumerate() {
        let value = input % meaning.len();
        input /= meaning.len();
        heard += match meaning {
            Meaning::Offsets(offsets) => offsets[value],
            Meaning::Additions(aggregate, _) => {
                let total = totals[position];
                totals[position] = total.saturating_add(value as u32).min(aggregate.bins.saturation());
                lookup.offset(position, aggregate.names[aggregate.bin(total, 0)])
            }
        };
    }
    (heard, totals)
}
