//! The stepping kernel: 64 runs of one [`Program`], one in each lane of a vector.
//!
//! Invariant: `planes` holds the outputs of the current step for every node that still matters. A step reads only
//! those and writes `next_planes`, so all nodes move at once. Cost: a few instructions for each node and edge.

mod ripple;

use fearless_simd::{Level, dispatch, mask8x64, prelude::*, u8x64};
use fearless_simd_macros::simd;
pub use ripple::{Altered, Ripple};

use super::lanes::{Bytes, LANES, Lanes, count_bytes, count_into, each_lane, picked};
use super::program::{Program, Unit};
use super::stream::{Lottery, Stream};
use super::table::{ByteTable, Table};
use super::tape::{self, Tape};
use crate::Context;
use crate::error::Result;
use crate::model::{Local, NodeId, StateId};

/// More planes than this do not stay in a core's own cache.
const CACHED_PLANES: usize = 1 << 17;
/// The units whose sources are fetched together.
const WARMED_UNITS: usize = 64;

/// Runs that advance together.
pub struct Batch<'a> {
    program: &'a Program,
    level: Level,
    stream: Stream,
    tape: Tape,
    cells_used: usize,
    step: u32,
    /// The lanes that the caller still reads. The others may hold anything.
    live: Lanes,
    /// The lanes that have taken a guessed row.
    guessed: Lanes,
    narrow: Vec<Bytes>,
    wide: Vec<[u32; LANES]>,
    planes: Vec<Lanes>,
    next_planes: Vec<Lanes>,
}

impl<'a> Batch<'a> {
    /// Room for runs of `program`. [`Self::restart`] begins them.
    pub fn new(program: &'a Program) -> Self {
        Self {
            program,
            level: Level::new(),
            stream: Stream::new(0),
            tape: Tape::default(),
            cells_used: 0,
            step: 0,
            live: 0,
            guessed: 0,
            narrow: vec![Bytes([0; LANES]); program.slots[0] as usize],
            wide: vec![[0; LANES]; program.slots[1] as usize],
            planes: vec![0; program.planes],
            next_planes: vec![0; program.planes],
        }
    }

    /// Begins new runs in the lanes `live`. What happens in a lane depends on `stream` and its number alone.
    pub fn restart(&mut self, stream: Stream, live: Lanes) {
        (self.stream, self.step, self.live, self.guessed) = (stream, 0, live, 0);
        self.cells_used = 0;
        let program = self.program;
        program.units.iter().for_each(|unit| self.begin(unit, &program.starts[unit.start as usize]));
        dispatch!(self.level, simd => publish(simd, self, &program.units));
    }

    /// Draws the first state of `unit`.
    #[inline]
    fn begin(&mut self, unit: &Unit, start: &Lottery<Local>) {
        let dice = self.dice(unit);
        match start.outcomes() {
            [(_, certain)] => self.fill(unit, certain),
            outcomes if outcomes.len() <= 8 && !unit.wide && unit.slots == 1 && self.tape.cells.is_empty() => {
                let states = &mut self.narrow[unit.slot as usize];
                dispatch!(self.level, simd => start_narrow(simd, outcomes, dice.0, states));
            }
            _ => each_lane(self.live).for_each(|lane| self.set(unit, lane, start.pick(self.word(dice, lane)))),
        }
    }

    /// Moves every run one step on.
    pub fn advance(&mut self) {
        self.step += 1;
        dispatch!(self.level, simd => advance(simd, self));
        std::mem::swap(&mut self.planes, &mut self.next_planes);
    }

    /// Moves every run on to `step`, unless the job is cancelled.
    pub fn advance_to(&mut self, step: u32, context: &Context) -> Result<()> {
        while self.step < step {
            context.proceed()?;
            self.advance();
        }
        Ok(())
    }

    /// The current step.
    pub fn step(&self) -> u32 {
        self.step
    }

    /// The lanes that are still read.
    pub fn live(&self) -> Lanes {
        self.live
    }

    /// Gives up the other lanes, which saves work on some nodes.
    pub fn keep(&mut self, lanes: Lanes) {
        self.live &= lanes;
    }

    /// The live lanes that have taken a guessed row so far.
    pub fn guessed(&self) -> Lanes {
        self.guessed & self.live
    }

    /// For each [`Program::plane`], the lanes in which it holds now. Lanes that are not live are arbitrary.
    pub fn planes(&self) -> &[Lanes] {
        &self.planes
    }

    /// Calls `visit` with each of `lanes` and the state of `node` there.
    #[inline]
    pub fn each_state(&self, node: NodeId, lanes: Lanes, mut visit: impl FnMut(usize, StateId)) {
        let unit = self.program.find(node).expect("the node is in the cone");
        each_lane(lanes).for_each(|lane| visit(lane, StateId(self.get(unit.wide, unit.slot, lane))));
    }

    /// While this holds a tape, runs take their random numbers from it. It needs [`Program::work`] cells.
    pub fn tape(&mut self) -> &mut Tape {
        &mut self.tape
    }

    pub(super) fn level(&self) -> Level {
        self.level
    }

    /// The randomness of `unit` at this step, and the cell of the tape for it.
    #[inline(always)]
    fn dice(&mut self, unit: &Unit) -> (Stream, usize) {
        self.cells_used += 1;
        (self.stream.child(u64::from(self.step) << 32 | u64::from(unit.node.0)), self.cells_used - 1)
    }

    /// The random word of one lane.
    #[inline(always)]
    fn word(&self, (stream, cell): (Stream, usize), lane: usize) -> u64 {
        match self.tape.cells.get(cell) {
            Some(coins) => tape::word(coins, lane, stream.word(0)),
            None => stream.word(lane as u64),
        }
    }

    #[inline]
    fn get(&self, wide: bool, slot: u32, lane: usize) -> u32 {
        if wide { self.wide[slot as usize][lane] } else { self.narrow[slot as usize].0[lane].into() }
    }

    /// A total past 255 is past every cut of a narrow unit, so it may be clipped.
    #[inline]
    fn put(&mut self, wide: bool, slot: u32, lane: usize, value: u32) {
        match wide {
            true => self.wide[slot as usize][lane] = value,
            false => self.narrow[slot as usize].0[lane] = value.min(u8::MAX.into()) as u8,
        }
    }

    #[inline]
    fn set(&mut self, unit: &Unit, lane: usize, local: &Local) {
        self.put(unit.wide, unit.slot, lane, local.state.0);
        (1..unit.slots).for_each(|i| self.put(unit.wide, unit.slot + i, lane, local.total(i as usize - 1)));
    }

    fn fill(&mut self, unit: &Unit, local: &Local) {
        self.set(unit, 0, local);
        let slots = unit.slot as usize..(unit.slot + unit.slots) as usize;
        match unit.wide {
            true => self.wide[slots].iter_mut().for_each(|slot| *slot = [slot[0]; LANES]),
            false => self.narrow[slots].iter_mut().for_each(|slot| slot.0 = [slot.0[0]; LANES]),
        }
    }
}

/// Picks one of a few `outcomes` in all lanes at once, each by its own word of `stream`.
#[simd]
fn start_narrow<S: Simd>(_: S, outcomes: &[(u64, Local)], stream: Stream, states: &mut Bytes) {
    let mut words = [0; LANES];
    for (lane, word) in words.iter_mut().enumerate() {
        *word = stream.word(lane as u64);
    }
    for (least, local) in outcomes {
        let (least, picked) = (*least, local.state.0 as u8);
        for (state, word) in states.0.iter_mut().zip(&words) {
            *state = if *word >= least { picked } else { *state };
        }
    }
}

#[simd]
fn advance<S: Simd>(simd: S, batch: &mut Batch) {
    let program = batch.program;
    let in_play = program.units.partition_point(|unit| unit.last_step >= batch.step);
    for units in program.units[..in_play].chunks(WARMED_UNITS) {
        if batch.planes.len() > CACHED_PLANES {
            warm(program, units, &batch.planes);
        }
        for unit in units {
            advance_unit(simd, batch, unit);
        }
    }
}

#[inline(always)]
fn advance_unit<S: Simd>(simd: S, batch: &mut Batch, unit: &Unit) {
    let table = &batch.program.tables[unit.table as usize];
    match &table.bytes {
        Some(bytes) if !unit.wide => advance_narrow(simd, batch, unit, table, bytes),
        _ => advance_wide(simd, batch, unit, table),
    }
}

/// Brings the planes that `units` count into the cache. A loop with no branch has many loads in flight at once.
fn warm(program: &Program, units: &[Unit], planes: &[Lanes]) {
    let ears = &program.ears[units[0].ears.start as usize..units[units.len() - 1].ears.end as usize];
    if let (Some(first), Some(last)) = (ears.first(), ears.last()) {
        let heard = &program.heard[first.planes.start..last.planes.end];
        std::hint::black_box(heard.iter().fold(0, |all, &plane| all | planes[plane as usize]));
    }
}

#[inline(always)]
fn advance_narrow<S: Simd>(simd: S, batch: &mut Batch, unit: &Unit, table: &Table, bytes: &ByteTable) {
    let (program, slot) = (batch.program, unit.slot as usize);
    let mut entries = batch.narrow[slot].load(simd) + unit.base as u8;
    for &(plane, weight) in &program.terms[unit.terms.start as usize..unit.terms.end as usize] {
        entries = mask8x64::from_bitmask(simd, batch.planes[plane as usize]).select(entries + weight as u8, entries);
    }
    for (position, ear) in program.ears[unit.ears.start as usize..unit.ears.end as usize].iter().enumerate() {
        let mut amount = count_bytes(simd, picked(&batch.planes, &program.heard[ear.planes.clone()]));
        if ear.is_total {
            let total = &mut batch.narrow[slot + 1 + position];
            let before = total.load(simd);
            total.0 = before.saturating_add(amount).to_array();
            amount = before;
        }
        for &(least, weight) in &program.cuts[ear.cuts as usize] {
            entries = amount.simd_ge(least as u8).select(entries + weight as u8, entries);
        }
    }
    batch.guessed |= bytes.guessed(simd, entries);
    let (stream, cell) = batch.dice(unit);
    let (coins, own_word) = match batch.tape.cells.get(cell) {
        Some([high, low]) => ([high.load(simd), low.load(simd)], 0),
        // Words 0 to 63 of the stream belong to the lanes, one each.
        None => ([stream.bytes(simd, LANES as u64), stream.bytes(simd, LANES as u64 + 8)], 1),
    };
    let states = bytes.draw(simd, table, entries, coins, move |lane| stream.word(own_word * lane as u64));
    batch.narrow[slot].0 = states.to_array();
    publish_narrow(bytes.shows(simd, states), unit, table, &mut batch.next_planes);
}

#[simd]
fn advance_wide<S: Simd>(simd: S, batch: &mut Batch, unit: &Unit, table: &Table) {
    let (program, slot) = (batch.program, unit.slot as usize);
    let mut entries = batch.wide[slot].map(|state| state + unit.base);
    for &(plane, weight) in &program.terms[unit.terms.start as usize..unit.terms.end as usize] {
        for lane in each_lane(batch.planes[plane as usize] & batch.live) {
            entries[lane] = entries[lane].wrapping_add(weight);
        }
    }
    for (position, ear) in program.ears[unit.ears.start as usize..unit.ears.end as usize].iter().enumerate() {
        let heard = picked(&batch.planes, &program.heard[ear.planes.clone()]);
        let mut amounts = [0; LANES];
        if ear.is_total {
            amounts = batch.wide[slot + 1 + position];
            count_into(simd, heard, &mut batch.wide[slot + 1 + position]);
        } else {
            count_into(simd, heard, &mut amounts);
        }
        for &(least, weight) in &program.cuts[ear.cuts as usize] {
            for (entry, &amount) in entries.iter_mut().zip(&amounts) {
                *entry = entry.wrapping_add(if amount >= least { weight } else { 0 });
            }
        }
    }
    let dice = batch.dice(unit);
    for lane in each_lane(batch.live) {
        let (targets, guessed) = table.row(entries[lane]);
        batch.wide[slot][lane] = *targets.pick(batch.word(dice, lane));
        batch.guessed |= Lanes::from(*guessed) << lane;
    }
    publish_wide(&batch.wide[slot], batch.live, unit, table, &mut batch.next_planes);
}

/// Sets the current planes of `units` from their states.
#[simd]
fn publish<S: Simd>(simd: S, batch: &mut Batch, units: &[Unit]) {
    for unit in units {
        let (table, slot) = (&batch.program.tables[unit.table as usize], unit.slot as usize);
        match &table.bytes {
            Some(bytes) if !unit.wide => {
                publish_narrow(bytes.shows(simd, batch.narrow[slot].load(simd)), unit, table, &mut batch.planes);
            }
            _ => publish_wide(&batch.wide[slot], batch.live, unit, table, &mut batch.planes),
        }
    }
}

#[inline(always)]
fn publish_narrow<S: Simd>(shown: u8x64<S>, unit: &Unit, table: &Table, planes: &mut [Lanes]) {
    for output in 0..table.outputs.len() {
        planes[unit.plane as usize + output * table.instances as usize] = shown.simd_eq(output as u8).to_bitmask();
    }
}

#[inline(always)]
fn publish_wide(states: &[u32; LANES], live: Lanes, unit: &Unit, table: &Table, planes: &mut [Lanes]) {
    let plane = |output: u32| (unit.plane + output * table.instances) as usize;
    (0..table.outputs.len() as u32).for_each(|output| planes[plane(output)] = 0);
    each_lane(live).for_each(|lane| planes[plane(table.shows[states[lane] as usize])] |= 1 << lane);
}
