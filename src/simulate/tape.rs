//! The random numbers of a batch, kept so that its runs can be played again with a few of them changed.
//!
//! A *cell* is one node at one step, and holds the first 16 bits of each lane's word. The other 48, which seldom
//! matter, come from the batch's stream and are the same in all lanes: so a run moves to another lane with its cells.

use fearless_simd::{Level, dispatch, mask8x64, prelude::*};
use fearless_simd_macros::simd;

use super::lanes::{Bytes, LANES, Lanes};
use super::stream::Stream;

/// The first and second byte of each lane's random word.
pub(super) type Coins = [Bytes; 2];

/// The whole word of `lane`, given a random word for the bits that `coins` lack.
#[inline(always)]
pub(super) fn word([high, low]: &Coins, lane: usize, rest: u64) -> u64 {
    u64::from(high.0[lane]) << 56 | u64::from(low.0[lane]) << 48 | rest >> 16
}

/// Cells in the order in which a batch uses them.
#[derive(Default)]
pub struct Tape {
    pub(super) cells: Vec<Coins>,
    /// What the last redrawing overwrote.
    overwritten: Vec<(usize, Coins)>,
}

impl Tape {
    /// The memory of one cell, with its copy for undoing.
    pub const CELL_BYTES: usize = size_of::<Coins>() + size_of::<(usize, Coins)>();

    /// So many cells, all zero.
    pub fn new(cells: usize) -> Self {
        Self { cells: vec![[Bytes([0; LANES]); 2]; cells], overwritten: Vec::new() }
    }

    /// Draws each lane of each cell anew, with a probability of about `share`.
    pub fn redraw(&mut self, share: f64, stream: Stream) {
        dispatch!(Level::new(), simd => redraw(simd, self, share, stream));
    }

    /// Takes the last redrawing back in `lanes`.
    pub fn undo(&mut self, lanes: Lanes) {
        dispatch!(Level::new(), simd => undo(simd, self, lanes));
    }

    /// For each pair, makes the first lane of this tape a copy of the second of `other`.
    pub fn copy_lanes(&mut self, other: &Self, pairs: &[(usize, usize)]) {
        let (mut origins, mut lanes) = ([0; LANES], 0);
        for &(to, from) in pairs {
            (origins[to], lanes) = (from as u8, lanes | 1 << to);
        }
        dispatch!(Level::new(), simd => copy(simd, self, other, origins, lanes));
    }
}

#[simd]
fn redraw<S: Simd>(simd: S, tape: &mut Tape, share: f64, stream: Stream) {
    // A small share is had by passing over most cells, which is also quicker.
    let last_chosen = ((share * 256.0).clamp(16.0, 256.0) - 1.0) as u8;
    let last_visited = (share * 16.0 * 2f64.powi(64)) as u64;
    tape.overwritten.clear();
    for (position, cell) in tape.cells.iter_mut().enumerate() {
        let stream = stream.child(position as u64);
        if stream.word(24) <= last_visited {
            tape.overwritten.push((position, *cell));
            let chosen = stream.bytes(simd, 0).simd_le(last_chosen);
            cell[0].0 = chosen.select(stream.bytes(simd, 8), cell[0].load(simd)).to_array();
            cell[1].0 = chosen.select(stream.bytes(simd, 16), cell[1].load(simd)).to_array();
        }
    }
}

#[simd]
fn undo<S: Simd>(simd: S, tape: &mut Tape, lanes: Lanes) {
    let lanes = mask8x64::from_bitmask(simd, lanes);
    for (position, old) in &tape.overwritten {
        for (now, before) in tape.cells[*position].iter_mut().zip(old) {
            now.0 = lanes.select(before.load(simd), now.load(simd)).to_array();
        }
    }
}

#[simd]
fn copy<S: Simd>(simd: S, tape: &mut Tape, other: &Tape, origins: [u8; LANES], lanes: Lanes) {
    let lanes = mask8x64::from_bitmask(simd, lanes);
    for (ours, theirs) in tape.cells.as_flattened_mut().iter_mut().zip(other.cells.as_flattened()) {
        ours.0 = lanes.select(theirs.load(simd).swizzle_dyn(origins), ours.load(simd)).to_array();
    }
}
