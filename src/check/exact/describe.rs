//! Puts names to the decisions of a policy, which makes it a [`Strategy`].

use std::sync::Arc;

use itertools::Itertools;

use super::budget::Resources;
use super::follow::{state_name, totals};
use super::half::BACK;
use super::outcome::Memory;
use super::prepare::Setting;
use super::space::Space;
use crate::check::strategy::{Rule, Strategy};
use crate::error::Result;
use crate::logic::{Monitor, Residual};

/// With this memory, in the state at this position of this layer, take this action and go on with the next memory.
pub(super) struct Decision {
    pub memory: u32,
    pub layer: usize,
    pub state: usize,
    pub action: usize,
    pub next: u32,
}

pub(super) struct Decisions {
    /// Each memory, and whether the controller has resolved to stay for ever.
    pub memories: Vec<(Memory, bool)>,
    pub decisions: Vec<Decision>,
}

impl Decisions {
    /// Fails if so many decisions over `space` would not fit in memory as rules.
    pub fn afford(count: usize, space: &Space, resources: Resources) -> Result<()> {
        let rule =
            2 * size_of::<Decision>() + size_of::<Rule>() + 200 + size_of::<Arc<str>>() * space.system.units.len();
        resources.context.afford((space.bytes() + count * rule) as f64, "the strategy")
    }
}

/// The strategy that makes `decisions` over the layers of `space`, in which no unit drops out.
pub(super) fn describe(setting: Setting, space: &Space, monitor: &Monitor, decisions: Decisions) -> Result<Strategy> {
    Decisions::afford(decisions.decisions.len(), space, setting.resources)?;
    let (model, units) = (setting.model, &space.system.units);
    let nodes = units.iter().enumerate().filter_map(|(at, unit)| Some((unit.node?, at))).sorted();
    let named = nodes.map(|(node, at)| {
        let states =
            units[at].states.iter().map(|(it, _)| (state_name(model, node, it).into(), totals(model, node, it)));
        (at, Arc::<str>::from(model.network.name(node)), states.collect::<Vec<(Arc<str>, _)>>())
    });
    let named = named.collect_vec();
    let rule = |Decision { memory, layer, state, action, next }| {
        let (half, state) = (&space.layers[layer].halves[BACK], space.layers[layer].states[BACK].get(state));
        let (rows, resolved) = (half.rows(state, &[]), half.action(state, action));
        let choose = named.iter().filter(|(at, ..)| units[*at].is_choice(rows[*at])).map(|(at, node, states)| {
            (node.clone(), states[units[*at].targets(resolved[*at])[0].0 as usize].0.clone())
        });
        let now = named.iter().map(|(at, node, states)| (node, &states[state[*at] as usize]));
        let totals = now.clone().filter(|(_, (_, totals))| !totals.is_empty());
        Rule {
            memory,
            state: now.map(|(_, (state, _))| state.clone()).collect(),
            totals: totals.map(|(node, (_, totals))| (node.clone(), totals.clone())).collect(),
            choose: choose.collect(),
            next,
        }
    };
    let memories = decisions.memories.iter().map(|&([formula, given], staying)| {
        let given =
            if given == Residual::TRUE { String::new() } else { format!(" || {}", monitor.spell(given, model)) };
        format!("{}{given}{}", monitor.spell(formula, model), if staying { ", staying for ever" } else { "" })
    });
    Ok(Strategy {
        nodes: named.iter().map(|(_, node, _)| node.to_string()).collect(),
        memories: memories.collect(),
        rules: decisions.decisions.into_iter().map(rule).collect(),
        ..Strategy::default()
    })
}
