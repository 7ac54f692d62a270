//! What the cells of a block were converted to, by their bytes: few cells of a column differ, and most need no more work.

use crate::error::Result;

const SLOTS: usize = 2048;

/// The last value for each of some keys.
pub(super) struct Cache<K, T>(Box<[(K, T); SLOTS]>);

impl<K: Copy + PartialEq, T: Copy + Default> Cache<K, T> {
    /// No key may be `vacant`.
    pub fn new(vacant: K) -> Self {
        Self(vec![(vacant, T::default()); SLOTS].try_into().ok().expect("it has so many slots"))
    }

    /// The value of a cell, which `make` makes unless the cell has a `key`, with its hash, that is here.
    #[inline(always)]
    pub fn get(
        &mut self,
        key: Option<(K, u64)>,
        row: usize,
        column: usize,
        make: &mut dyn FnMut(usize, usize) -> Result<T>,
    ) -> Result<T> {
        let Some((key, hash)) = key else { return make(row, column) };
        let slot = self.slot(hash);
        if slot.0 != key {
            std::hint::cold_path();
            *slot = (key, make(row, column)?);
        }
        Ok(slot.1)
    }

    #[inline(always)]
    fn slot(&mut self, bits: u64) -> &mut (K, T) {
        &mut self.0[(bits.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - SLOTS.ilog2())) as usize]
    }
}

/// The first and the last eight bytes of a field, its length, and any bytes between, which are compared last.
///
/// `&[]` cannot stand for none: with AVX-512, `memcmp` is many times slower on a pointer to no memory.
type Long<'a> = (u64, u64, usize, Option<&'a [u8]>);

/// A cache for fields of eight bytes or more. Measurements and times seldom repeat, so it gives up when most are new.
#[derive(Default)]
pub(super) struct LongCache<'a, T> {
    cache: Option<Cache<Long<'a>, T>>,
    /// Misses, less hits.
    losses: isize,
}

impl<'a, T: Copy + Default> LongCache<'a, T> {
    /// The value for `field`, which `make` makes unless it is here.
    #[inline(always)]
    pub fn get(&mut self, field: &'a [u8], make: impl FnOnce() -> Result<T>) -> Result<T> {
        let (Some(&head), Some(&tail), true) =
            (field.first_chunk(), field.last_chunk(), self.losses < SLOTS as isize / 2)
        else {
            return make();
        };
        let [head, tail] = [head, tail].map(u64::from_le_bytes);
        let key = (head, tail, field.len(), field.get(8..field.len() - 8));
        let cache = self.cache.get_or_insert_with(|| Cache::new((0, 0, 0, None)));
        let slot = cache.slot(head.wrapping_mul(0xd6e8_feb8_6659_fd93).rotate_left(32) ^ tail.swap_bytes());
        if slot.0 == key {
            self.losses -= 1;
        } else {
            (*slot, self.losses) = ((key, make()?), self.losses + 1);
        }
        Ok(slot.1)
    }
}
