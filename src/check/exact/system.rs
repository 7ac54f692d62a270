//! The network as the exact engine sees it: only the nodes that matter, each fused with its totals and minimised.
//!
//! Every kind of input has one form here. A *port* adds up weights of its sources' states, and the sum selects an
//! offset; the offsets of a unit's ports add up to the number of its input.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::model::{Condition, Local, NodeId, Symbol};

/// The nodes that a question depends on.
pub(super) struct System {
    /// In the order in which a step sums them out.
    pub units: Vec<Unit>,
    /// The units before this position are the front half; with 0, the system is not split.
    pub cut: usize,
    /// For each of the first steps, the combinations of the states that each unit can be in: a bound on its states.
    pub boxes: Vec<f64>,
    /// The monitor's atoms, with a unit's position in place of each node, and the last step at which each is read.
    pub atoms: Vec<(Condition, u32)>,
    /// What makes the choices, if a strategy is followed.
    pub controller: Option<Controller>,
}

/// A node, or the memory of a controller.
pub(super) struct Unit {
    pub node: Option<NodeId>,
    /// The last step at which its state matters.
    pub last_step: u32,
    /// For each state, one state of the node that it stands for, and that one's output.
    pub states: Vec<(Local, Symbol)>,
    pub start: Vec<(u32, f64)>,
    pub ports: Vec<Port>,
    pub inputs: usize,
    /// Indices into `moves`, by state and then input.
    pub table: Vec<u32>,
    /// The distinct rows.
    pub moves: Vec<Move>,
}

pub(super) struct Port {
    pub wires: Vec<Wire>,
    /// The sum before any wire adds to it.
    pub base: u32,
    /// The offset for each sum. Larger sums take the last.
    pub offsets: Vec<u32>,
    /// The steps until what it hears can show in the unit's output: 2 for a fused total, else 1.
    pub delay: u32,
}

pub(super) struct Wire {
    pub unit: usize,
    /// What each state of that unit adds.
    pub weights: Vec<u32>,
}

/// A row, over the states of a unit.
#[derive(Clone, PartialEq)]
pub(super) struct Move {
    /// In the order of the file for a choice, else by state.
    pub targets: Vec<(u32, f64)>,
    pub choice: bool,
    pub guessed: bool,
}

/// A strategy, bound to a system whose last unit is its memory.
pub(super) struct Controller {
    /// The units whose states the rules test, the memory last.
    pub watched: Vec<usize>,
    /// For the states of those: the units that are told where to go, the memory among them.
    pub rules: FxHashMap<Vec<u32>, Vec<(usize, u32)>>,
}

impl Port {
    /// The least sum past which nothing changes.
    pub fn cap(&self) -> u32 {
        self.offsets.len() as u32 - 1
    }

    #[inline]
    pub fn offset(&self, sum: u32) -> u32 {
        self.offsets[sum.saturating_add(self.base).min(self.cap()) as usize]
    }
}

impl Unit {
    #[inline]
    pub fn row(&self, state: u32, input: u32) -> u32 {
        self.table[state as usize * self.inputs + input as usize]
    }

    /// The row that leads to `state` for certain. Such rows are numbered after `moves`, and resolve choices.
    pub fn row_to(&self, state: u32) -> u32 {
        self.moves.len() as u32 + state
    }

    pub fn targets(&self, row: u32) -> Cow<'_, [(u32, f64)]> {
        match self.moves.get(row as usize) {
            Some(found) => Cow::Borrowed(&found.targets),
            None => vec![(row - self.moves.len() as u32, 1.0)].into(),
        }
    }

    pub fn is_choice(&self, row: u32) -> bool {
        self.moves.get(row as usize).is_some_and(|it| it.choice)
    }

    pub fn is_guessed(&self, row: u32) -> bool {
        self.moves.get(row as usize).is_some_and(|it| it.guessed)
    }

    pub fn has_choices(&self) -> bool {
        self.moves.iter().any(|it| it.choice)
    }

    pub fn wires(&self) -> impl Iterator<Item = &Wire> {
        self.ports.iter().flat_map(|port| &port.wires)
    }
}

impl System {
    /// An estimate, from above, of the most states at one step.
    pub fn peak(&self) -> f64 {
        self.boxes.iter().copied().fold(1.0, f64::max)
    }

    /// Whether a scheduler has anything left to decide.
    pub fn has_choices(&self) -> bool {
        self.controller.is_none() && self.units.iter().any(Unit::has_choices)
    }

    pub fn has_guesses(&self) -> bool {
        self.units.iter().any(|unit| unit.moves.iter().any(|it| it.guessed))
    }

    pub fn unit_of(&self, node: NodeId) -> Option<usize> {
        self.units.iter().position(|unit| unit.node == Some(node))
    }
}

/// Keeps the units at the positions `order`, in that order.
pub(super) fn rearrange(units: &mut Vec<Unit>, order: &[usize]) {
    let mut moved_to = vec![usize::MAX; units.len()];
    order.iter().enumerate().for_each(|(new, &old)| moved_to[old] = new);
    let mut old: Vec<_> = units.drain(..).map(Some).collect();
    units.extend(order.iter().filter_map(|&at| old[at].take()));
    for port in units.iter_mut().flat_map(|unit| &mut unit.ports) {
        port.wires.iter_mut().for_each(|wire| wire.unit = moved_to[wire.unit]);
        port.wires.retain(|wire| wire.unit != usize::MAX);
    }
}

/// A [`Move`] with the bits of its probabilities, which can be hashed.
type MoveKey = (Vec<(u32, u64)>, bool, bool);

/// Interns the rows of one unit.
#[derive(Default)]
pub(super) struct Moves {
    ids: FxHashMap<MoveKey, u32>,
    pub all: Vec<Move>,
}

impl Moves {
    /// The id of the row with these targets, of which several may be one state.
    pub fn intern(&mut self, mut targets: Vec<(u32, f64)>, choice: bool, guessed: bool) -> u32 {
        if choice {
            targets = itertools::Itertools::unique_by(targets.into_iter(), |target| target.0).collect();
        } else {
            targets.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            targets.dedup_by(|later, kept| {
                kept.1 += if later.0 == kept.0 { later.1 } else { 0.0 };
                later.0 == kept.0
            });
        }
        if let [(_, only)] = &mut targets[..] {
            *only = 1.0;
        }
        let (choice, guessed) = (choice && targets.len() > 1, guessed && !choice);
        let key = targets.iter().map(|&(state, p)| (state, p.to_bits())).collect();
        *self.ids.entry((key, choice, guessed)).or_insert_with(|| {
            self.all.push(Move { targets, choice, guessed });
            self.all.len() as u32 - 1
        })
    }
}
