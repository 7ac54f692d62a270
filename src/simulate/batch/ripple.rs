//! Runs that have the random numbers of a batch, but another start at one node.
//!
//! They differ from the batch only where that change has spread to, so only those nodes are kept and stepped. For a
//! step they trade places with the batch's own, and so read all other nodes from it.

use std::ops::{Range, RangeInclusive};

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::{Batch, advance_unit, publish};
use crate::model::{Local, NodeId};
use crate::simulate::lanes::{Bytes, LANES, Lanes};
use crate::simulate::program::{Program, Unit};
use crate::simulate::stream::Lottery;

/// The nodes that a change of one start reaches.
pub struct Ripple<'a> {
    start: Lottery<Local>,
    /// By their first step.
    members: Vec<Member<'a>>,
    /// The narrow and the wide slots of all members, and their planes in the batch.
    slots: [usize; 2],
    planes: Vec<u32>,
}

struct Member<'a> {
    unit: &'a Unit,
    steps: RangeInclusive<u32>,
    /// Where [`Altered`] keeps its state, and its outputs.
    slot: usize,
    planes: Range<usize>,
}

/// The members of one [`Ripple`] at the current step of one batch.
pub struct Altered {
    narrow: Vec<Bytes>,
    wide: Vec<[u32; LANES]>,
    planes: Vec<Lanes>,
}

impl<'a> Ripple<'a> {
    /// `nodes` come with the steps from when the change can reach them until they no longer matter, earliest first. The
    /// first of them has the other `start`.
    pub fn new(
        program: &'a Program,
        start: &[(Local, f64)],
        nodes: impl IntoIterator<Item = (NodeId, RangeInclusive<u32>)>,
    ) -> Self {
        let (mut members, mut slots, mut planes) = (Vec::new(), [0; 2], Vec::new());
        for (unit, steps) in nodes.into_iter().filter_map(|(node, steps)| Some((program.find(node)?, steps))) {
            let (table, first) = (&program.tables[unit.table as usize], planes.len());
            planes.extend((0..table.outputs.len() as u32).map(|output| unit.plane + output * table.instances));
            members.push(Member { unit, steps, slot: slots[usize::from(unit.wide)], planes: first..planes.len() });
            slots[usize::from(unit.wide)] += unit.slots as usize;
        }
        Self { start: Lottery::new(start.iter().cloned()), members, slots, planes }
    }

    /// For each of [`Altered::planes`], the plane of the batch that it stands for.
    pub fn planes(&self) -> &[u32] {
        &self.planes
    }

    /// Room for its runs. [`Batch::restart_ripple`] begins them.
    pub fn room(&self) -> Altered {
        let (narrow, wide) = (vec![Bytes([0; LANES]); self.slots[0]], vec![[0; LANES]; self.slots[1]]);
        Altered { narrow, wide, planes: vec![0; self.planes.len()] }
    }
}

impl Altered {
    /// The outputs of the members, each valid during its steps.
    pub fn planes(&self) -> &[Lanes] {
        &self.planes
    }
}

impl Batch<'_> {
    /// Begins the runs of `ripple`. The batch must be at step 0.
    pub fn restart_ripple(&mut self, ripple: &Ripple, altered: &mut Altered) {
        let Some(source) = ripple.members.first().filter(|member| *member.steps.start() == 0) else { return };
        self.trade(ripple, source, altered, false);
        self.begin(source.unit, &ripple.start);
        dispatch!(self.level, simd => publish(simd, self, std::slice::from_ref(source.unit)));
        self.trade(ripple, source, altered, false);
    }

    /// Moves the runs of `ripple` on to the step that [`Self::advance`] will move the batch to.
    pub fn advance_ripple(&mut self, ripple: &Ripple, altered: &mut Altered) {
        let (now, guessed) = (self.step, self.guessed);
        self.step += 1;
        dispatch!(self.level, simd => advance(simd, self, ripple, altered));
        (self.step, self.guessed) = (now, guessed);
    }

    /// Swaps what the batch and `altered` hold for `member`. One that `is_new` starts as a copy of the batch's.
    #[inline(always)]
    fn trade(&mut self, ripple: &Ripple, member: &Member, altered: &mut Altered, is_new: bool) {
        #[inline(always)]
        fn trade<T: Copy>(ours: &mut T, theirs: &mut T, is_new: bool) {
            if is_new { *theirs = *ours } else { std::mem::swap(ours, theirs) }
        }
        for offset in 0..member.unit.slots as usize {
            let (ours, theirs) = (member.unit.slot as usize + offset, member.slot + offset);
            match member.unit.wide {
                true => trade(&mut self.wide[ours], &mut altered.wide[theirs], is_new),
                false => trade(&mut self.narrow[ours], &mut altered.narrow[theirs], is_new),
            }
        }
        for at in member.planes.clone() {
            trade(&mut self.planes[ripple.planes[at] as usize], &mut altered.planes[at], is_new);
        }
    }
}

#[simd]
fn advance<S: Simd>(simd: S, batch: &mut Batch, ripple: &Ripple, altered: &mut Altered) {
    let step = batch.step;
    let reached = &ripple.members[..ripple.members.partition_point(|member| *member.steps.start() <= step)];
    let heard = || reached.iter().filter(|member| *member.steps.end() >= step - 1);
    for member in heard() {
        batch.trade(ripple, member, altered, *member.steps.start() == step);
    }
    for member in heard().filter(|member| *member.steps.end() >= step) {
        advance_unit(simd, batch, member.unit);
    }
    for member in heard() {
        batch.trade(ripple, member, altered, false);
        for at in member.planes.clone() {
            altered.planes[at] = batch.next_planes[ripple.planes[at] as usize];
        }
    }
}
