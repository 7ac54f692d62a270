//! One step backwards: from the values of the next layer's states to the expected values of this layer's.
//!
//! Unsplit, that is one [`Program`] on numbers. Split, it is two phases on lines. The first sums out the front half, for
//! eight backs at a time, and leaves a value for each tuple of front rows. The second sums out the back half, for eight
//! fronts at a time. Each program is only as large as a half, and each phase splits over threads by tiles.
//!
//! Blocks whose backs lead to much the same states share a *pass*, and so the first phase.

use itertools::Itertools;

use super::budget::Resources;
use super::half::{BACK, FRONT, Half};
use super::layer::{Block, Layer, Rectangle};
use super::program::{Gather, Program};
use super::shapes::{Shape, Shapes, Tuples};
use super::stages::Stages;
use super::vector::LANES;
use crate::error::Result;

/// The first phase of a pass may give this many values for each state.
const PASS_GROWTH: f64 = 3.5;

/// The rows that some states of one half take.
pub(super) struct Actions {
    /// The distinct tuples of rows.
    pub rows: Shape,
    /// For each action, its position in `rows`.
    pub positions: Vec<u32>,
    /// Where each state's actions end; empty if each has one.
    ends: Vec<u32>,
}

impl Actions {
    /// The actions of `states`, which are of `half`, when the other half sends `message`.
    pub fn new<'s>(
        half: &Half,
        states: impl ExactSizeIterator<Item = &'s [u32]>,
        message: &[u32],
        store: &mut Shapes,
        resources: Resources,
    ) -> Result<Self> {
        let (mut tuples, mut ends) = (Tuples::new(half.movers().len()), Vec::with_capacity(states.len()));
        let (work, bytes) = (60.0 + 25.0 * tuples.length as f64, 16.0 + 8.0 * tuples.length as f64);
        resources.spend(work * states.len() as f64)?;
        for state in states {
            let rows = half.rows(state, message);
            let count = half.count_actions(&rows);
            if count > 1.0 {
                resources.spend(2.0 * work * count)?;
                resources.afford(bytes * (count + tuples.count as f64))?;
            }
            half.actions(state, rows, &mut tuples);
            ends.push(tuples.count as u32);
        }
        if tuples.count == ends.len() {
            ends = Vec::new();
        }
        let (rows, positions) = store.collect(&tuples);
        Ok(Self { rows, positions, ends })
    }

    /// Whether each state has one action.
    pub fn are_single(&self) -> bool {
        self.ends.is_empty()
    }

    /// The positions in `rows` of the actions of the `state`th state.
    #[inline]
    pub fn of(&self, state: usize) -> &[u32] {
        if self.ends.is_empty() {
            return &self.positions[state..=state];
        }
        &self.positions[state.checked_sub(1).map_or(0, |before| self.ends[before]) as usize..self.ends[state] as usize]
    }
}

/// The second phase of one block.
pub(super) struct Finish {
    /// The fronts and backs that get a value.
    pub members: [Vec<u32>; 2],
    pub program: Program,
    pub actions: Actions,
    pub gather: Gather,
}

pub(super) struct Pass {
    /// The first phase, and the backs of the next layer that it is run for.
    pub front: Program,
    backs: Shape,
    pub finishes: Vec<Finish>,
    /// For each tile of the layer: which finishes it needs, and for each the first phase's result for each lane.
    pub tiles: Vec<Vec<(u32, [u32; LANES])>>,
}

pub(super) struct Step {
    pub passes: Vec<Pass>,
    /// The states that it leads to.
    pub successors: Vec<Rectangle>,
    pub work: f64,
    pub bytes: usize,
}

/// How the programs of a step read the layer after it: for each pass, the lanes of its fronts and its backs' positions.
pub(super) struct Link(pub Vec<(Gather, Vec<u32>)>);

/// A block, with its rows found but no program yet.
struct Draft {
    members: [Vec<u32>; 2],
    actions: [Actions; 2],
}

/// The members of `block` that are in some state whose letter is `live`.
fn survivors(layer: &Layer, block: &Block, live: &[bool]) -> [Vec<u32>; 2] {
    let kind = |half: usize, state: &u32| layer.letters.kinds[half][*state as usize];
    let kinds = [FRONT, BACK]
        .map(|half| block.members[half].iter().map(|it| kind(half, it)).sorted_unstable().dedup().collect_vec());
    let pairs = kinds[FRONT].iter().cartesian_product(&kinds[BACK]).map(|(&front, &back)| [front, back]);
    let mut alive = kinds.each_ref().map(|kinds| vec![false; kinds.last().map_or(0, |&most| most as usize + 1)]);
    for pair in pairs.filter(|pair| live[layer.letters.of_kinds(pair[FRONT], pair[BACK])]) {
        (alive[FRONT][pair[FRONT] as usize], alive[BACK][pair[BACK] as usize]) = (true, true);
    }
    [FRONT, BACK]
        .map(|half| block.members[half].iter().copied().filter(|it| alive[half][kind(half, it) as usize]).collect())
}

impl Step {
    /// The step out of the states of `layer` whose letter is `live`, while `held` bytes are in use besides.
    pub fn new(layer: &Layer, live: &[bool], store: &mut Shapes, held: usize, resources: Resources) -> Result<Self> {
        let mut stages = layer.halves.each_ref().map(|half| Stages::new(half.movers()));
        let mut step = Self { passes: Vec::new(), successors: Vec::new(), work: 100.0, bytes: 200 };
        // Each group has the drafts of a pass, the rows of their fronts, and the successors of their backs.
        let mut groups: Vec<(Vec<Draft>, Rectangle)> = Vec::new();
        for blocks in layer.blocks.chunk_by(|a, b| a.messages[BACK] == b.messages[BACK]) {
            let (mut drafts, mut needs) = (Vec::new(), [Shape::EMPTY; 2]);
            for members in blocks.iter().map(|block| survivors(layer, block, live)).filter(|it| !it[BACK].is_empty()) {
                let [front, back] = [(FRONT, BACK), (BACK, FRONT)].map(|(own, other)| {
                    let message = layer.halves[other].message(layer.states[other].get(members[other][0] as usize));
                    let states = members[own].iter().map(|&state| layer.states[own].get(state as usize));
                    Actions::new(&layer.halves[own], states, &message, store, resources)
                });
                let actions = [front?, back?];
                let successors = [FRONT, BACK].map(|half| stages[half].successors(store, actions[half].rows));
                needs = [store.union(needs[FRONT], actions[FRONT].rows), store.union(needs[BACK], successors[BACK])];
                step.successors.push(successors);
                drafts.push(Draft { members, actions });
            }
            if !drafts.is_empty() {
                join_group(&mut groups, drafts, needs, PASS_GROWTH * (LANES * layer.lines()) as f64, store);
            }
        }
        step.successors = step.successors.into_iter().sorted_unstable().dedup().collect();
        let next = Layer::bounds(&step.successors, store).map(|shape| store.size(shape) as f64);
        resources.afford(8.0 * next[FRONT] * next[BACK])?;
        resources.budget.foresee(next[FRONT] * next[BACK])?;
        for (drafts, needs) in groups {
            step.add_pass(layer, drafts, needs, &mut stages, store, (held, resources))?;
        }
        Ok(step)
    }

    fn add_pass(
        &mut self,
        layer: &Layer,
        drafts: Vec<Draft>,
        [rows, backs]: Rectangle,
        stages: &mut [Stages; 2],
        store: &mut Shapes,
        (held, resources): (usize, Resources),
    ) -> Result<()> {
        let front = Program::new(&mut stages[FRONT], store, rows, held + self.bytes, resources)?;
        let lanes = if layer.is_split() { store.size(backs).div_ceil(LANES) } else { 0 };
        self.work += lanes as f64 * (front.work() + 3.0 * (store.size(front.inputs) + front.results) as f64);
        self.bytes += front.bytes();
        let tiles = vec![Vec::new(); if layer.is_split() { layer.lines() / layer.stride } else { 1 }];
        let mut pass = Pass { front, backs, finishes: Vec::new(), tiles };
        for Draft { members, actions: [fronts, actions] } in drafts {
            let program = Program::new(&mut stages[BACK], store, actions.rows, held + self.bytes, resources)?;
            let gather = Gather::new(
                &program,
                layer.is_split().then(|| store.positions(program.inputs, backs)).into_iter().flatten(),
            );
            let (results, id) = (store.positions(fronts.rows, rows), pass.finishes.len() as u32);
            for (&front, &position) in members[FRONT].iter().zip(&fronts.positions) {
                let lane = layer.lanes[front as usize] as usize;
                let (tile, result) = (&mut pass.tiles[lane / LANES], results[position as usize]);
                if tile.last().is_none_or(|(last, _)| *last != id) {
                    tile.push((id, [result; LANES]));
                    self.work += program.work() + gather.work() + 1.5 * actions.positions.len() as f64;
                    self.bytes += 40;
                }
                tile.last_mut().into_iter().for_each(|(_, picks)| picks[lane % LANES] = result);
            }
            self.bytes += program.bytes() + gather.bytes() + 4 * (members[FRONT].len() + 3 * actions.positions.len());
            pass.finishes.push(Finish { members, program, actions, gather });
        }
        self.passes.push(pass);
        Ok(())
    }

    /// Ties it to the layer that holds its successors.
    pub fn link(&self, next: &Layer, store: &Shapes) -> Link {
        let each = self.passes.iter().map(|pass| {
            let fronts = store.positions(pass.front.inputs, next.shapes[FRONT]);
            let gather = Gather::new(&pass.front, fronts.into_iter().map(|front| next.lanes[front as usize]));
            (gather, store.positions(pass.backs, next.shapes[BACK]))
        });
        Link(each.collect())
    }

    fn programs(&self) -> impl Iterator<Item = &Program> {
        self.passes.iter().flat_map(|pass| pass.finishes.iter().map(|finish| &finish.program).chain([&pass.front]))
    }

    pub fn has_guesses(&self) -> bool {
        self.programs().any(Program::has_guesses)
    }

    /// The lines that it needs between the phases, and for each thread's slots.
    pub fn workspace(&self, split: bool, store: &Shapes) -> [usize; 2] {
        let slots = self.programs().map(|program| program.slots + 1).max().unwrap_or(0);
        let between = self.passes.iter().map(|it| store.size(it.backs).div_ceil(LANES) * (it.front.results | 1)).max();
        if split { [between.unwrap_or(0), slots] } else { [0, slots.div_ceil(LANES)] }
    }

    /// Whether it can write its result over its input.
    pub fn works_in_place(&self) -> bool {
        self.passes.len() <= 1
    }

    /// The fronts and the backs of each block that it gives values to.
    pub fn blocks(&self) -> impl Iterator<Item = &[Vec<u32>; 2]> {
        self.passes.iter().flat_map(|pass| &pass.finishes).map(|finish| &finish.members)
    }
}

/// Adds `drafts` to the group where sharing the first phase saves most, or to a new one.
fn join_group(
    groups: &mut Vec<(Vec<Draft>, Rectangle)>,
    drafts: Vec<Draft>,
    needs: Rectangle,
    most: f64,
    store: &mut Shapes,
) {
    const CANDIDATES: usize = 16;
    let area = |store: &Shapes, it: Rectangle| store.size(it[FRONT]) as f64 * store.size(it[BACK]) as f64;
    let savings = groups.iter().enumerate().rev().take(CANDIDATES).filter_map(|(at, (_, known))| {
        let joined = [FRONT, BACK].map(|half| store.union(known[half], needs[half]));
        let saving = area(store, *known) + area(store, needs) - area(store, joined);
        (saving >= 0.0 && area(store, joined) <= most.max(1e5)).then_some((saving, at, joined))
    });
    match savings.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((_, at, joined)) => {
            groups[at].0.extend(drafts);
            groups[at].1 = joined;
        }
        None => groups.push((drafts, needs)),
    }
}
