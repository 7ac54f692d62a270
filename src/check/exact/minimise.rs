//! Shrinks units by bisimulation, with respect to what their readers and the question see of them.
//!
//! A smaller unit may stop depending on a port, which lets its sources shrink or drop out, so this runs in rounds.
//! Choices and guessed rows are never merged with other rows.

use std::collections::BinaryHeap;
use std::hash::Hash;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::system::{Moves, Unit, rearrange};
use crate::logic::FOREVER;
use crate::model::{NodeId, Symbol};

/// Rounds after which little is left to gain.
const ROUNDS: usize = 6;
/// Table entries that the refinement of one unit may read. A long line of states would need a round for each.
const EFFORT: usize = 4_000_000;

/// What a question sees of a node: the last step at which it looks, and the outputs that it tests.
pub(super) type Seen = FxHashMap<NodeId, (u32, Vec<Symbol>)>;

pub(super) fn minimise(units: &mut Vec<Unit>, seen: &Seen) {
    for _ in 0..ROUNDS {
        units.iter_mut().for_each(simplify_ports);
        drop_unheard(units, seen);
        let mut classes: Vec<Vec<u32>> = (units.iter())
            .map(|unit| {
                let tested = unit.node.and_then(|node| seen.get(&node)).map_or(&[][..], |(_, outputs)| outputs);
                number(unit.states.iter().map(|(_, output)| tested.iter().position(|it| it == output)))
            })
            .collect();
        for wire in units.iter().flat_map(Unit::wires) {
            classes[wire.unit] = number(classes[wire.unit].iter().zip(&wire.weights));
        }
        let kept: Vec<_> = units.iter_mut().zip(classes).map(|(unit, classes)| merge(unit, classes)).collect();
        if kept.iter().all(Option::is_none) {
            return;
        }
        for wire in units.iter_mut().flat_map(|unit| &mut unit.ports).flat_map(|port| &mut port.wires) {
            if let Some(kept) = &kept[wire.unit] {
                wire.weights = kept.iter().map(|&state| wire.weights[state]).collect();
            }
        }
    }
}

/// Numbers the distinct keys in order of first appearance.
pub(super) fn number<K: Hash + Eq>(keys: impl IntoIterator<Item = K>) -> Vec<u32> {
    let mut ids = FxHashMap::default();
    let id = |key| {
        let next = ids.len() as u32;
        *ids.entry(key).or_insert(next)
    };
    keys.into_iter().map(id).collect()
}

/// Makes sums that lead to the same rows equal, and cuts the wires that then change nothing.
fn simplify_ports(unit: &mut Unit) {
    let inputs = unit.inputs;
    // The inputs that can occur, with the port at hand left out, are sums of the other ports' offsets.
    for at in 0..unit.ports.len() {
        let others = unit.ports.iter().enumerate().filter(|&(other, _)| other != at);
        let rest = others.fold(vec![0], |sums, (_, port)| {
            port.offsets.iter().unique().flat_map(|offset| sums.iter().map(move |sum| sum + offset)).collect()
        });
        let column = |offset: u32| {
            let rest = &rest;
            unit.table.chunks(inputs).flat_map(move |rows| rest.iter().map(move |sum| rows[(sum + offset) as usize]))
        };
        let port = &mut unit.ports[at];
        let mut distinct: Vec<u32> = Vec::new();
        for offset in &mut port.offsets {
            match distinct.iter().find(|&&known| known == *offset || column(known).eq(column(*offset))) {
                Some(&known) => *offset = known,
                None => distinct.push(*offset),
            }
        }
        while port.offsets.last_chunk().is_some_and(|[a, b]| a == b) {
            port.offsets.pop();
        }
        let room = port.cap().saturating_sub(port.base);
        if let [only] = &mut port.wires[..] {
            let offsets = &port.offsets[port.base.min(port.offsets.len() as u32 - 1) as usize..];
            for weight in &mut only.weights {
                let offset = offsets[(*weight).min(room) as usize];
                *weight = offsets.iter().position(|&it| it == offset).unwrap_or(0) as u32;
            }
        }
        port.wires.retain_mut(|wire| {
            wire.weights.iter_mut().for_each(|weight| *weight = room.min(*weight));
            let constant = wire.weights.iter().all_equal();
            port.base = port.base.saturating_add(if constant { wire.weights[0] } else { 0 });
            !constant
        });
    }
}

/// Finds anew until when each unit matters, and drops those that never do.
fn drop_unheard(units: &mut Vec<Unit>, seen: &Seen) {
    let asked = units.iter().enumerate().filter_map(|(at, unit)| Some((seen.get(&unit.node?)?.0, at)));
    let mut pending: BinaryHeap<(u32, usize)> = asked.collect();
    let mut heard = vec![false; units.len()];
    while let Some((step, at)) = pending.pop() {
        if std::mem::replace(&mut heard[at], true) {
            continue;
        }
        units[at].last_step = step;
        for port in &units[at].ports {
            let earlier = if step == FOREVER { Some(step) } else { step.checked_sub(port.delay) };
            pending.extend(port.wires.iter().filter_map(|wire| Some((earlier?, wire.unit))));
        }
    }
    rearrange(units, &heard.into_iter().positions(|heard| heard).collect_vec());
}

/// Refines `classes` to a bisimulation and merges by it. Gives one old state for each new one, if any were merged.
fn merge(unit: &mut Unit, mut classes: Vec<u32>) -> Option<Vec<usize>> {
    let count = |classes: &[u32]| classes.iter().max().map_or(0, |&most| most as usize + 1);
    for _ in 0..=EFFORT / (unit.table.len() + 20 * unit.moves.len()) {
        if count(&classes) == unit.states.len() {
            return None;
        }
        let mut moves = Moves::default();
        let lump = |targets: &[(u32, f64)]| targets.iter().map(|&(to, p)| (classes[to as usize], p)).collect_vec();
        let lumped = unit.moves.iter().map(|it| moves.intern(lump(&it.targets), it.choice, it.guessed)).collect_vec();
        let table = unit.table.iter().map(|&row| lumped[row as usize]).collect_vec();
        let refined = number(classes.iter().zip(table.chunks(unit.inputs)));
        if count(&refined) == count(&classes) {
            let kept = (0..classes.len()).unique_by(|&state| classes[state]).collect_vec();
            unit.start = lump(&unit.start);
            unit.table = kept.iter().flat_map(|state| &table[state * unit.inputs..][..unit.inputs]).copied().collect();
            unit.states = kept.iter().map(|&state| unit.states[state].clone()).collect();
            unit.moves = moves.all;
            return Some(kept);
        }
        classes = refined;
    }
    None
}
