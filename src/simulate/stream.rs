//! Counter-based random numbers, and distributions as integer thresholds.
//!
//! A word is a pure function of the path of keys that leads to it (seed, batch, step, node) and its position. So no
//! result depends on the order in which threads draw, or on which other nodes are simulated. The generator is SplitMix64.

use fearless_simd::{prelude::*, u8x64, u64x8};
use serde::{Deserialize, Serialize};

const GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;
const MULTIPLIERS: [u64; 2] = [0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb];

/// An endless sequence of random words, any of which can be read at once.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Stream(u64);

impl Stream {
    /// The root of all streams of one seed.
    pub fn new(seed: u64) -> Self {
        Self(seed).child(0)
    }

    /// An independent stream for each `key`.
    #[inline(always)]
    #[must_use]
    pub fn child(self, key: u64) -> Self {
        Self(self.word(key))
    }

    /// An independent stream for each `purpose`, apart from those that numbers lead to.
    #[must_use]
    pub fn named(self, purpose: &str) -> Self {
        purpose.bytes().fold(self.child(u64::MAX), |stream, byte| stream.child(byte.into()))
    }

    /// The word at `position`.
    #[inline(always)]
    pub fn word(self, position: u64) -> u64 {
        let x = self.0.wrapping_add(position.wrapping_add(1).wrapping_mul(GAMMA));
        let x = (x ^ (x >> 30)).wrapping_mul(MULTIPLIERS[0]);
        let x = (x ^ (x >> 27)).wrapping_mul(MULTIPLIERS[1]);
        x ^ (x >> 31)
    }

    /// The word at `position`, as a number strictly between 0 and 1.
    pub fn uniform(self, position: u64) -> f64 {
        ((self.word(position) >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }

    /// The bytes of the eight words from `position` on.
    #[inline(always)]
    pub(super) fn bytes<S: Simd>(self, simd: S, position: u64) -> u8x64<S> {
        let offsets: [u64; 8] = std::array::from_fn(|i| (position + i as u64 + 1).wrapping_mul(GAMMA));
        let x = u64x8::simd_from(simd, offsets) + self.0;
        let x = (x ^ (x >> 30)) * MULTIPLIERS[0];
        let x = (x ^ (x >> 27)) * MULTIPLIERS[1];
        (x ^ (x >> 31)).to_bytes()
    }
}

/// A distribution that one random word picks from. Probabilities are kept to within 2⁻⁶⁴.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Lottery<T>(Box<[(u64, T)]>);

impl<T> Lottery<T> {
    /// A lottery over `outcomes`, of which there is at least one. They keep their order.
    pub fn new(outcomes: impl IntoIterator<Item = (T, f64)>) -> Self {
        // Sums are taken in integers, where rare outcomes are not rounded away. The likeliest gets the words left over.
        let words = |(outcome, p): (T, f64)| ((p * 2f64.powi(64)).ceil() as u64, outcome);
        let mut outcomes: Box<[_]> = outcomes.into_iter().map(words).collect();
        let all = outcomes.iter().fold(0u64, |sum, (words, _)| sum.wrapping_add(*words));
        if let Some((likeliest, _)) = outcomes.iter_mut().max_by_key(|(words, _)| *words) {
            *likeliest = likeliest.wrapping_sub(all);
        }
        let mut start = 0u64;
        for (words, _) in &mut outcomes {
            start = start.wrapping_add(std::mem::replace(words, start));
        }
        Self(outcomes)
    }

    /// Each outcome, after the least word that picks it. These rise from 0.
    pub fn outcomes(&self) -> &[(u64, T)] {
        &self.0
    }

    /// The outcome that `word` picks.
    #[inline]
    pub fn pick(&self, word: u64) -> &T {
        &self.0[self.0[1..].partition_point(|&(start, _)| start <= word)].1
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn vectors_hold_the_scalar_words() {
        let stream = Stream::new(7).child(3);
        let bytes: [u8; 64] = dispatch!(Level::new(), simd => stream.bytes(simd, 8).to_array());
        assert_eq!(bytes.to_vec(), (8..16).flat_map(|i| stream.word(i).to_ne_bytes()).collect::<Vec<_>>());
    }

    #[test]
    fn a_rare_outcome_keeps_its_share_of_the_words() {
        let lottery = Lottery::new([("often", 1.0 - 1e-15), ("seldom", 1e-15)]);
        assert_eq!((*lottery.pick(u64::MAX - 18_447), *lottery.pick(u64::MAX - 18_446)), ("often", "seldom"));
    }
}
