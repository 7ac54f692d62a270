//! The states that each unit can be in, step by step, as if it could be in any of them whatever the others are in.
//!
//! That is a box around the reachable states. Cost: the wires and the rows of the units, for each step.

use itertools::Itertools;

use super::budget::{Budget, Resources};
use super::fuse;
use super::system::Unit;
use crate::compiled::Cone;
use crate::context::Context;
use crate::error::Result;
use crate::model::{Model, NodeId, Start, Symbol};

/// From this step on, states that were possible are kept. That ends cycles, and so the boxes come to rest.
const KEPT_FROM: u32 = 200;

pub(super) struct Possible<'a> {
    units: &'a [Unit],
    /// For each unit, rising.
    pub states: Vec<Vec<u32>>,
}

impl<'a> Possible<'a> {
    pub fn at_start(units: &'a [Unit]) -> Self {
        let states = |unit: &Unit| unit.start.iter().map(|it| it.0).sorted_unstable().dedup().collect();
        Self { units, states: units.iter().map(states).collect() }
    }

    /// Goes one step on, perhaps `keeping` the states so far, and tells whether that changed anything.
    pub fn advance(&mut self, keeping: bool) -> bool {
        let next = (0..self.units.len()).map(|unit| self.successors(unit, keeping)).collect_vec();
        std::mem::replace(&mut self.states, next) != self.states
    }

    fn successors(&self, at: usize, keeping: bool) -> Vec<u32> {
        let (unit, possible) = (&self.units[at], &self.states);
        let inputs = unit.ports.iter().fold(vec![0], |inputs, port| {
            let (least, most) = port.wires.iter().fold((0, 0), |(least, most), wire| {
                let weights = possible[wire.unit].iter().map(|&state| wire.weights[state as usize]);
                weights.minmax().into_option().map_or((least, most), |(low, high)| (least + low, most + high))
            });
            let offsets = (least..=most).map(|sum| port.offset(sum)).dedup();
            offsets.flat_map(|offset| inputs.iter().map(move |input| input + offset)).collect()
        });
        let rows = possible[at].iter().flat_map(|&state| inputs.iter().map(move |&input| unit.row(state, input)));
        let targets = rows.dedup().flat_map(|row| &unit.moves[row as usize].targets).map(|it| it.0);
        targets.chain(possible[at].iter().copied().filter(|_| keeping)).sorted_unstable().dedup().collect()
    }
}

/// Tells of a node and an output whether the node may show it, and whether it may show another.
pub(crate) type MayShow<'a> = &'a dyn Fn(NodeId, Symbol) -> [bool; 2];

/// Calls `visit` with what the nodes of `cone` may show at each step up to `last`. It stops early, and gives true, if
/// the step just visited stands for all later ones.
pub(crate) fn possible_outputs(
    (model, start): (&Model, &Start),
    (cone, last): (&Cone, u32),
    budget: &Budget,
    context: &Context,
    mut visit: impl FnMut(MayShow),
) -> Result<bool> {
    let resources = Resources { context, budget };
    let units = fuse::units(model, start, cone, false, resources)?;
    let work: usize = units.iter().map(|unit| 300 + 30 * (unit.table.len() + unit.wires().count())).sum();
    let mut possible = Possible::at_start(&units);
    for step in 0..=last {
        resources.spend(work as f64)?;
        visit(&|node, output| {
            let at = cone.nodes().partition_point(|&it| it < node);
            let shows = possible.states[at].iter().map(|&state| units[at].states[state as usize].1 == output);
            [shows.clone().contains(&true), shows.clone().contains(&false)]
        });
        if !possible.advance(step >= KEPT_FROM) {
            return Ok(true);
        }
    }
    Ok(false)
}
