//! Where a network stands at step 0: an independent distribution for each node.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Model, NodeId, StateId, Template};
use crate::error::{Error, Result};
use crate::syntax::normalised;

/// All that one node remembers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Local {
    /// The state of its template.
    pub state: StateId,
    /// The total of each of its aggregates, by position. Absent entries, and those of other kinds, are 0.
    pub totals: SmallVec<u32, 2>,
}

impl Local {
    /// The total of the aggregate at `position`.
    pub fn total(&self, position: usize) -> u32 {
        self.totals.get(position).copied().unwrap_or(0)
    }
}

impl From<StateId> for Local {
    fn from(state: StateId) -> Self {
        Self { state, totals: SmallVec::new() }
    }
}

/// The distribution at step 0. The default is each template's `initial`, with totals at 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Start {
    set: FxHashMap<NodeId, SmallVec<(Local, f64), 1>>,
}

impl Start {
    /// Starts `node` from this distribution.
    pub fn set(&mut self, node: NodeId, distribution: impl IntoIterator<Item = (Local, f64)>) {
        self.set.insert(node, distribution.into_iter().collect());
    }

    /// The distribution of `node`.
    pub fn of(&self, model: &Model, node: NodeId) -> SmallVec<(Local, f64), 1> {
        let initial = || model.template_of(node).initial.iter().map(|&(state, p)| (state.into(), p)).collect();
        self.set.get(&node).cloned().unwrap_or_else(initial)
    }

    /// Puts `node` in `state` for certain. Its totals stay as they are.
    pub fn place(&mut self, model: &Model, node: NodeId, state: StateId) {
        let mut placed: SmallVec<(Local, f64), 1> = SmallVec::new();
        for (Local { totals, .. }, p) in self.of(model, node) {
            match placed.iter_mut().find(|(local, _)| local.totals == totals) {
                Some((_, sum)) => *sum += p,
                None => placed.push((Local { state, totals }, p)),
            }
        }
        if let [(_, p)] = &mut placed[..] {
            *p = 1.0;
        }
        self.set.insert(node, placed);
    }

    /// Applies assignments such as `a=ill,*=well`. Names with a comma or `=` stand in double quotes.
    pub fn amend(&mut self, model: &Model, text: &str) -> Result<()> {
        let mut pairs = Vec::new();
        for assignment in split_outside_quotes(text, ',').into_iter().filter(|part| !part.trim().is_empty()) {
            let [node, name] = split_outside_quotes(assignment, '=')[..] else {
                return Err(Error::input(format!("{assignment:?} is not of the form NODE=STATE"))
                    .at("--start")
                    .help("write, for example: --start 'a=ill,*=well'"));
            };
            pairs.push([node, name].map(|name| {
                let name = name.trim();
                let inner = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
                inner.map_or(name.into(), |inner| inner.replace("\\\"", "\"").replace("\\\\", "\\"))
            }));
        }
        self.assign(model, pairs.iter().map(|[node, name]| (&**node, &**name))).map_err(|error| error.at("--start"))
    }

    /// Puts each named node in a state: the one with that name, else the first with that output.
    ///
    /// The node `*` stands for all that are not named, but for the driver.
    pub fn assign<'a>(&mut self, model: &Model, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<()> {
        let mut chosen = FxHashMap::default();
        for (node, name) in pairs {
            let id = if node == "*" { None } else { Some(model.network.named(&normalised(node))?) };
            if chosen.insert(id, name).is_some() {
                return Err(Error::input(format!("{node:?} is given two starts")).help("keep one of them"));
            }
        }
        let mut found = FxHashMap::default();
        for id in model.network.ids() {
            let node = model.network.node(id);
            let Some(&name) = chosen.get(&Some(id)).or_else(|| chosen.get(&None).filter(|_| !node.hidden)) else {
                continue;
            };
            let state =
                found.entry((node.template, name)).or_insert_with(|| state_named(model, model.template_of(id), name));
            let Some(state) = *state else {
                let states = model.template_of(id).states.iter();
                return Err(Error::input(format!("node {:?} has no state or output {name:?}", model.network.name(id)))
                    .suggest(name, states.map(|state| &state.name)));
            };
            self.place(model, id, state);
        }
        Ok(())
    }
}

fn state_named(model: &Model, template: &Template, name: &str) -> Option<StateId> {
    let name = normalised(name);
    let by_name = template.states.iter().position(|state| state.name == name).map(StateId::new);
    by_name.or_else(|| template.first_with(model.symbols.find(&name)?))
}

pub(crate) fn split_outside_quotes(text: &str, separator: char) -> Vec<&str> {
    let (mut quoted, mut escaped) = (false, false);
    text.split(|c| {
        quoted ^= c == '"' && !escaped;
        escaped = quoted && c == '\\' && !escaped;
        c == separator && !quoted
    })
    .collect()
}
