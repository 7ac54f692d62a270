//! A template's rows as integer thresholds: a general form, and one in bytes that a vector instruction looks up.
//!
//! An *entry* numbers a pair of state and input: the state, plus the input times the number of states.

use fearless_simd::{prelude::*, u8x64};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::lanes::{Bytes, LANES, Lanes, each_lane};
use super::stream::Lottery;
use super::tape::{Coins, word};
use crate::model::{Lookup, StateId, Symbol, Template};

/// The rows of one template, for inputs of one length.
pub(super) struct Table {
    /// The template's outputs, each once.
    pub outputs: IndexSet<Symbol, FxBuildHasher>,
    /// For each state, the position of its output in `outputs`.
    pub shows: Vec<u32>,
    /// The nodes that use this table.
    pub instances: u32,
    /// For each entry, its position in `rows`.
    entries: Vec<u32>,
    /// Each row's targets, and whether it is guessed.
    rows: Vec<(Lottery<u32>, bool)>,
    /// Present when every entry fits in a byte.
    pub bytes: Option<ByteTable>,
}

impl Table {
    pub fn new(template: &Template, lookup: &Lookup, instances: u32) -> Self {
        let mut outputs = IndexSet::default();
        let shows = template.states.iter().map(|state| outputs.insert_full(state.output).0 as u32).collect();
        // With outputs in one order in all rows, equal random words give alike runs under unlike inputs. Paired runs
        // then differ little, and so do runs whose tape was changed in a few places.
        let rows = lookup.rows().iter().map(|row| {
            let targets = row.next.targets().sorted_by_key(|&(to, _)| template.states[to].output);
            (Lottery::new(targets.map(|(to, p)| (to.0, p))), row.is_guessed())
        });
        let pairs = itertools::iproduct!(0..lookup.inputs() as u32, (0..template.states.len()).map(StateId::new));
        // The wiring never delivers an input that has no row, so any row may stand there.
        let entries = pairs.map(|(input, state)| lookup.index(state, input)).map(|row| match row {
            Lookup::NO_ROW => 0,
            row => row,
        });
        let mut table =
            Self { outputs, shows, instances, entries: entries.collect(), rows: rows.collect(), bytes: None };
        table.bytes = (table.entries.len() <= 1 << u8::BITS).then(|| ByteTable::new(&table));
        table
    }

    /// The targets of the row at `entry`, and whether it is guessed.
    #[inline(always)]
    pub fn row(&self, entry: u32) -> &(Lottery<u32>, bool) {
        &self.rows[self.entries[entry as usize] as usize]
    }
}

/// Columns of one byte for each entry: its first target, whether it is guessed, and for each further target the top
/// 16 bits of its threshold. Those decide all but one draw in 65,536, and the general table decides the rest.
pub(super) struct ByteTable {
    /// The columns in turn, each `blocks` long.
    data: Vec<Bytes>,
    blocks: usize,
    /// At most 16 entries, repeated to fill a block: processors without AVX-512 shuffle those much faster.
    tiny: bool,
    /// The most targets of any row, less one.
    forks: usize,
    guesses: bool,
}

/// Positions of a [`ByteTable`]'s columns. From `FORKS` on, each fork has a high byte, a low byte and a target.
const SHOWS: usize = 0;
const GUESSED: usize = 1;
const FIRST_TARGET: usize = 2;
const FORKS: usize = 3;

impl ByteTable {
    fn new(table: &Table) -> Self {
        let entries = table.entries.len();
        let forks = table.rows.iter().map(|(targets, _)| targets.outcomes().len() - 1).max().unwrap_or(0);
        let (blocks, tiny) = (entries.div_ceil(LANES), entries <= 16);
        let mut data = Vec::with_capacity((FORKS + 3 * forks) * blocks);
        let mut column = |value: &dyn Fn(u32) -> u8| {
            let at = |i: usize| value((if tiny { i % 16 } else { i }).min(entries - 1) as u32);
            data.extend((0..blocks).map(|block| Bytes(std::array::from_fn(|i| at(block * LANES + i)))));
        };
        column(&|state| table.shows.get(state as usize).map_or(0, |&output| output as u8));
        column(&|entry| table.row(entry).1.into());
        column(&|entry| *table.row(entry).0.pick(0) as u8);
        for fork in 1..=forks {
            let outcome = |entry| {
                let targets = &table.row(entry).0;
                targets.outcomes().get(fork).copied().unwrap_or((u64::MAX, *targets.pick(u64::MAX)))
            };
            column(&|entry| (outcome(entry).0 >> 56) as u8);
            column(&|entry| (outcome(entry).0 >> 48) as u8);
            column(&|entry| outcome(entry).1 as u8);
        }
        Self { data, blocks, tiny, forks, guesses: table.rows.iter().any(|&(_, guessed)| guessed) }
    }

    #[inline(always)]
    fn look_up<S: Simd>(&self, simd: S, column: usize, index: u8x64<S>) -> u8x64<S> {
        if self.tiny {
            return self.data[column].load(simd).swizzle_dyn_within_blocks(index);
        }
        let (mut found, within) = (u8x64::splat(simd, 0), index & (LANES as u8 - 1));
        for (block, bytes) in self.data[column * self.blocks..][..self.blocks].iter().enumerate() {
            found = index.simd_ge((block * LANES) as u8).select(bytes.load(simd).swizzle_dyn(within), found);
        }
        found
    }

    /// The position of each state's output.
    #[inline(always)]
    pub fn shows<S: Simd>(&self, simd: S, states: u8x64<S>) -> u8x64<S> {
        self.look_up(simd, SHOWS, states)
    }

    /// The lanes whose entry has a guessed row.
    #[inline(always)]
    pub fn guessed<S: Simd>(&self, simd: S, entries: u8x64<S>) -> Lanes {
        if self.guesses { self.look_up(simd, GUESSED, entries).simd_eq(1).to_bitmask() } else { 0 }
    }

    /// Draws each lane's next state. `table` is the one that this was made from, and `rest` gives a lane more bits.
    #[inline(always)]
    pub fn draw<S: Simd>(
        &self,
        simd: S,
        table: &Table,
        entries: u8x64<S>,
        [high, low]: [u8x64<S>; 2],
        rest: impl Fn(usize) -> u64,
    ) -> u8x64<S> {
        let (mut next, mut ties) = (self.look_up(simd, FIRST_TARGET, entries), 0);
        for fork in 0..self.forks {
            let column = FORKS + 3 * fork;
            let (high_bar, low_bar) = (self.look_up(simd, column, entries), self.look_up(simd, column + 1, entries));
            let level = high.simd_eq(high_bar);
            let above = high.simd_gt(high_bar) | (level & low.simd_gt(low_bar));
            next = above.select(self.look_up(simd, column + 2, entries), next);
            ties |= (level & low.simd_eq(low_bar)).to_bitmask();
        }
        if ties == 0 {
            return next;
        }
        let coins = [Bytes(high.to_array()), Bytes(low.to_array())];
        u8x64::simd_from(simd, break_ties(table, ties, entries.to_array(), &coins, rest, next.to_array()))
    }
}

/// Draws the other 48 bits for the lanes whose first 16 equal a threshold's.
#[cold]
fn break_ties(
    table: &Table,
    ties: Lanes,
    entries: [u8; LANES],
    coins: &Coins,
    rest: impl Fn(usize) -> u64,
    mut next: [u8; LANES],
) -> [u8; LANES] {
    for lane in each_lane(ties) {
        next[lane] = *table.row(entries[lane].into()).0.pick(word(coins, lane, rest(lane))) as u8;
    }
    next
}
