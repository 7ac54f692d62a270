//! Sets of lanes as the bits of a word, and counting across many such sets.

use fearless_simd::{Level, dispatch, mask8x64, prelude::*, u8x64};

/// The runs that a [`Batch`](super::Batch) steps at once.
pub const LANES: usize = 64;

/// A set of the runs of a batch: bit `i` stands for lane `i`.
pub type Lanes = u64;

/// The first `count` lanes, or all if there are fewer.
pub fn first_lanes(count: usize) -> Lanes {
    !Lanes::MAX.unbounded_shl(count.min(LANES) as u32)
}

/// The members of `lanes`, in order.
#[inline(always)]
pub fn each_lane(mut lanes: Lanes) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize % LANES);
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}

/// One byte for each lane, in one cache line.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(super) struct Bytes(pub [u8; LANES]);

impl Bytes {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> u8x64<S> {
        u8x64::load_array_ref(simd, &self.0)
    }
}

/// The members of `sets` at the positions `chosen`.
#[inline(always)]
pub(super) fn picked(sets: &[Lanes], chosen: &[u32]) -> impl ExactSizeIterator<Item = Lanes> {
    chosen.iter().map(|&position| sets[position as usize])
}

/// For each lane, how many of the `sets` hold it, up to 255.
#[inline(always)]
pub(super) fn count_bytes<S: Simd>(simd: S, sets: impl Iterator<Item = Lanes>) -> u8x64<S> {
    let (mut count, one) = (u8x64::splat(simd, 0), u8x64::splat(simd, 1));
    for set in sets {
        count = mask8x64::from_bitmask(simd, set).select(count.saturating_add(one), count);
    }
    count
}

/// Adds to each lane's count how many of the `sets` hold it.
#[inline(always)]
pub(super) fn count_into<S: Simd>(simd: S, mut sets: impl ExactSizeIterator<Item = Lanes>, counts: &mut [u32; LANES]) {
    while sets.len() > 0 {
        let part = count_bytes(simd, sets.by_ref().take(u8::MAX.into()));
        for (count, part) in counts.iter_mut().zip(part.to_array()) {
            *count = count.saturating_add(part.into());
        }
    }
}

/// Adds to each lane's count how many of the `sets` hold it.
pub fn count_lanes(sets: &[Lanes], counts: &mut [u32; LANES]) {
    dispatch!(Level::new(), simd => count_into(simd, sets.iter().copied(), counts));
}
