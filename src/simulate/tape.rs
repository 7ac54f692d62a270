//! The random numbers of a batch, kept so that its runs can be played again with a few of them changed.
//!
//! A *cell* is one node at one step, and holds the first 16 bits of each lane's word. The other 48, which seldom
//! matter, come from the batch's stream and are the same in all lanes: so a run moves to another lane with its cells.

use super::lanes::{Bytes, LANES};
use super::stream::Stream;

/// The first and second byte of each lane's random word.
pub(super) type Coins = [Bytes; 2];

/// The whole word of `lane`, given a random word for the bits that `coins` lack.
#[inline(always)]
pub(super) fn word([high, low]: &Coins, lane: usize, rest: u64) -> u64 {
    u64::from(high.0[lane]) << 56 | u64::from(low.0[lane]) << 48 | rest >> 16
}

/// Cells in the order in which a batch uses them.
#[derive(Clone, Default)]
pub struct Tape(pub(super) Vec<Coins>);

impl Tape {
    /// The memory of one cell.
    pub const CELL_BYTES: usize = size_of::<Coins>();

    /// So many random cells.
    pub fn new(cells: usize, stream: Stream) -> Self {
        let bytes = |row: usize| {
            let words: [_; LANES / 8] =
                std::array::from_fn(|i| stream.word((row * LANES / 8 + i) as u64).to_le_bytes());
            Bytes(std::array::from_fn(|lane| words[lane / 8][lane % 8]))
        };
        Self((0..cells).map(|cell| [bytes(2 * cell), bytes(2 * cell + 1)]).collect())
    }

    /// Sets the bits of one lane of one cell, and gives the old ones.
    #[inline]
    pub fn replace(&mut self, cell: usize, lane: usize, bits: [u8; 2]) -> [u8; 2] {
        let [high, low] = &mut self.0[cell];
        [std::mem::replace(&mut high.0[lane], bits[0]), std::mem::replace(&mut low.0[lane], bits[1])]
    }

    /// For each pair, makes the first lane of this tape a copy of the second of `other`.
    pub fn copy_lanes(&mut self, other: &Self, pairs: &[(usize, usize)]) {
        for (ours, theirs) in self.0.as_flattened_mut().iter_mut().zip(other.0.as_flattened()) {
            pairs.iter().for_each(|&(to, from)| ours.0[to % LANES] = theirs.0[from % LANES]);
        }
    }
}
