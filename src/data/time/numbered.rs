//! Numbers the distinct pairs of run and time in a long table.
//!
//! Cost: while they come in rising order, each is compared with the last. Only after that are they hashed.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Sequence;
use super::clock::Stamp;

/// A run and a time.
pub type Moment = (u32, Stamp);

/// The numbers of the moments in some [`Sequence`].
#[derive(Default)]
pub struct Numbered {
    greatest: Option<Moment>,
    /// All of them, once one has come out of order.
    index: IndexSet<Moment, FxBuildHasher>,
}

impl Numbered {
    /// The moments that [`Self::find`] can find.
    pub fn indexed(&self) -> usize {
        self.index.len()
    }

    /// The number of `moment`, which is likely to be `guess`.
    #[inline]
    pub fn find(&self, moment: Moment, guess: usize) -> Option<usize> {
        if self.index.get_index(guess) == Some(&moment) { Some(guess) } else { self.index.get_index_of(&moment) }
    }

    /// The position of `moment` in `sequence`, to which it is added if it is new.
    #[inline]
    pub fn add(&mut self, sequence: &mut Sequence, moment: Moment, line: u64) -> usize {
        let (number, is_new) = if self.index.is_empty() && self.greatest <= Some(moment) {
            let is_new = self.greatest.replace(moment) != Some(moment);
            (sequence.len() - usize::from(!is_new), is_new)
        } else {
            if self.index.is_empty() {
                self.index.extend(sequence.iter().map(|(moment, _)| moment));
            }
            self.index.insert_full(moment)
        };
        if is_new {
            sequence.push(moment, line);
        }
        number
    }
}
