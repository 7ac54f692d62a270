//! Binds a strategy, with its names, to the units of a system.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::half::Half;
use super::system::{Controller, Move, System, Unit};
use crate::check::strategy::Strategy;
use crate::error::{Error, Result};
use crate::logic::FOREVER;
use crate::model::{AggregateKind, Local, Model, NodeId, Symbol};

/// The totals of `node` in `local`: one for each of its `total` aggregates.
pub(super) fn totals(model: &Model, node: NodeId, local: &Local) -> Vec<u32> {
    model.aggregates_of(node).iter().positions(|it| it.kind == AggregateKind::Total).map(|at| local.total(at)).collect()
}

pub(super) fn state_name<'m>(model: &'m Model, node: NodeId, local: &Local) -> &'m str {
    &model.template_of(node).states[local.state].name
}

fn misfit(message: String) -> Error {
    Error::input(message).at("the strategy").help("follow a strategy with the model and wiring that it was made for")
}

/// The nodes whose states the rules of `strategy` test.
pub(super) fn watched(model: &Model, strategy: &Strategy) -> Result<Vec<NodeId>> {
    let find =
        |name: &String| model.network.find(name).ok_or_else(|| misfit(format!("node {name:?} is not in the network")));
    strategy.nodes.iter().map(find).collect()
}

/// Adds the memory of `strategy` to `system` as one more unit, and its rules as the controller.
pub(super) fn bind(model: &Model, strategy: &Strategy, nodes: &[NodeId], system: &mut System) -> Result<()> {
    strategy.validate()?;
    let units = nodes.iter().filter_map(|&node| system.unit_of(node)).collect_vec();
    // For each node, by the name of each state of its template: the unit's states with that name, and their totals.
    let known = nodes.iter().zip(&units).map(|(&node, &unit)| {
        let mut known: FxHashMap<&str, Vec<_>> =
            model.template_of(node).states.iter().map(|state| (&*state.name, Vec::new())).collect();
        for ((local, _), id) in system.units[unit].states.iter().zip(0u32..) {
            known.entry(state_name(model, node, local)).or_default().push((totals(model, node, local), id));
        }
        known
    });
    let known = known.collect_vec();
    let (memory, mut rules) = (system.units.len(), FxHashMap::default());
    let [_, half] = Half::both(system, 0, 0);
    for rule in &strategy.rules {
        let mut state = Vec::with_capacity(nodes.len() + 1);
        for ((node, name), known) in strategy.nodes.iter().zip(&rule.state).zip(&known) {
            let named = known.get(&**name).ok_or_else(|| misfit(format!("node {node:?} has no state {name:?}")))?;
            let totals = rule.totals.get(&**node).into_iter().flatten();
            state.extend(named.iter().find(|(known, _)| known.iter().eq(totals.clone())).map(|&(_, id)| id));
        }
        // A rule for a state that cannot be reached from this start is never used.
        if state.len() < nodes.len() {
            continue;
        }
        let mut whole = vec![0; memory];
        units.iter().zip(&state).for_each(|(&unit, &state)| whole[unit] = state);
        let (rows, mut orders) = (half.rows(&whole, &[]), vec![(memory, rule.next)]);
        for (name, target) in &rule.choose {
            let order = strategy.nodes.iter().position(|node| **node == **name).and_then(|at| {
                let (unit, row) = (&system.units[units[at]], rows[units[at]]);
                let named = |state: &u32| state_name(model, nodes[at], &unit.states[*state as usize].0) == &**target;
                let chosen = unit.targets(row).iter().map(|it| it.0).find(named).filter(|_| unit.is_choice(row))?;
                Some((units[at], chosen))
            });
            orders.push(
                order.ok_or_else(|| misfit(format!("node {name:?} cannot choose {target:?} in {:?}", rule.state)))?,
            );
        }
        state.push(rule.memory);
        if rules.insert(state, orders).is_some() {
            return Err(misfit(format!("memory {} has two rules for {:?}", rule.memory, rule.state)));
        }
    }
    if let Some(unwatched) =
        units.iter().flat_map(|&unit| system.units[unit].wires()).find(|it| !units.contains(&it.unit))
    {
        let name = system.units[unwatched.unit].node.map_or("", |node| model.network.name(node));
        return Err(misfit(format!("the strategy does not watch node {name:?}, which its nodes read")));
    }
    drop(half);
    // Where no rule applies, the memory falls into one more state, in which none does.
    let lost = strategy.memories.len() as u32;
    system.units.push(Unit {
        node: None,
        last_step: FOREVER,
        states: vec![(Local::default(), Symbol::default()); lost as usize + 1],
        start: vec![(strategy.initial_memory, 1.0)],
        ports: Vec::new(),
        inputs: 1,
        table: vec![0; lost as usize + 1],
        moves: vec![Move { targets: vec![(lost, 1.0)], choice: false, guessed: false }],
    });
    system.controller = Some(Controller { watched: units.into_iter().chain([memory]).collect(), rules });
    system.cut = 0;
    Ok(())
}
