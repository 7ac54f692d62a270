//! Numbers the distinct spellings in a column, so that each is decoded and checked once.
//!
//! Invariant: codes follow the order of first appearance in the table, however it was cut into blocks.
//! Cost: one hash look-up a cell. A short spelling is its own key, so its look-up touches one cache line; a general
//! hash map touches three, which is most of the time that a list of ten million edges takes.

use std::borrow::Cow;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::name_in;
use crate::error::Result;

/// The longest spelling that is its own key.
const SHORT: usize = 11;
const VACANT: u32 = u32::MAX;

/// The bytes of a short spelling, then their number. Of a longer one: its hash, then [`Key::LONG`].
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Key(u64, u32);

impl Key {
    const LONG: u32 = u32::MAX;

    #[inline(always)]
    fn of(bytes: &[u8]) -> Self {
        let length = bytes.len();
        // Overlapping loads: a copy of variable length, or a branch between `dry` and `rain`, costs more than the look-up.
        let low = match length {
            0 => 0,
            1 => bytes[0].into(),
            2..=SHORT => pair(bytes, 0) | pair(bytes, 2) | pair(bytes, 4) | pair(bytes, 6),
            _ => return Self(FxBuildHasher.hash_one(bytes), Self::LONG),
        };
        let high = if length > 8 { pair(&bytes[7..], 0) | pair(&bytes[7..], 2) } else { 0 };
        Self(low, (high >> 8) as u32 | (length as u32) << 24)
    }

    #[inline(always)]
    fn hash(self) -> usize {
        let product =
            u128::from(self.0 ^ 0x243f_6a88_85a3_08d3) * u128::from(u64::from(self.1) ^ 0x9e37_79b9_7f4a_7c15);
        ((product >> 64) as u64 ^ product as u64) as usize
    }
}

/// The two bytes from `at`, or the last two if those lie beyond, at their place in a little-endian number.
#[inline(always)]
fn pair(bytes: &[u8], at: usize) -> u64 {
    let at = if at + 2 < bytes.len() { at } else { bytes.len() - 2 };
    u64::from(u16::from_le_bytes([bytes[at], bytes[at + 1]])) << (8 * at)
}

/// A key and its code, in 16 bytes.
#[derive(Clone, Copy)]
struct Slot(u64, u32, u32);

/// Distinct spellings, each with the line on which it first stands.
pub(in crate::data) struct Dictionary {
    /// Open addressing with linear probing: a power of two long, and at most half full.
    slots: Vec<Slot>,
    bytes: Vec<u8>,
    /// For each spelling: where it ends in `bytes`, and its line.
    entries: Vec<(usize, u64)>,
}

impl Default for Dictionary {
    fn default() -> Self {
        Self { slots: vec![Slot(0, 0, VACANT); 256], bytes: Vec::new(), entries: Vec::new() }
    }
}

impl Dictionary {
    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn spelling(&self, code: usize) -> &[u8] {
        let start = code.checked_sub(1).map_or(0, |before| self.entries[before].0);
        &self.bytes[start..self.entries[code].0]
    }

    pub fn line(&self, code: usize) -> u64 {
        self.entries[code].1
    }

    /// The name that `code` stands for, in the table `origin`.
    pub fn name(&self, code: usize, origin: &str) -> Result<Cow<'_, str>> {
        name_in(self.spelling(code)).map_err(|error| error.at(format!("{origin}:{}", self.line(code))))
    }

    /// The code of `bytes`, or else the slot in which they belong. They are read only if `key` is a long one's.
    #[inline(always)]
    fn find(&self, key: Key, bytes: &[u8]) -> Result<u32, usize> {
        let mut at = key.hash();
        loop {
            at &= self.slots.len() - 1;
            let Slot(low, high, code) = self.slots[at];
            if code == VACANT {
                return Err(at);
            }
            if Key(low, high) == key && (high != Key::LONG || self.spelling(code as usize) == bytes) {
                return Ok(code);
            }
            at += 1;
        }
    }

    /// Brings the slots of `keys` into the cache. With no branch between them, the loads wait for memory together.
    #[inline]
    fn prefetch(&self, keys: impl Iterator<Item = Key>) {
        std::hint::black_box(keys.fold(0, |all, key| all ^ self.slots[key.hash() & (self.slots.len() - 1)].2));
    }

    /// The code of `bytes`, made if they are new.
    pub fn intern(&mut self, bytes: &[u8], line: u64) -> u32 {
        let key = Key::of(bytes);
        self.find(key, bytes).unwrap_or_else(|slot| {
            let code = self.len() as u32;
            self.slots[slot] = Slot(key.0, key.1, code);
            self.bytes.extend(bytes);
            self.entries.push((self.bytes.len(), line));
            if 2 * self.len() > self.slots.len() {
                self.grow();
            }
            code
        })
    }

    fn grow(&mut self) {
        let mut slots = vec![Slot(0, 0, VACANT); 2 * self.slots.len()];
        let mask = slots.len() - 1;
        for &slot in self.slots.iter().filter(|slot| slot.2 != VACANT) {
            let mut at = Key(slot.0, slot.1).hash() & mask;
            while slots[at].2 != VACANT {
                at = (at + 1) & mask;
            }
            slots[at] = slot;
        }
        self.slots = slots;
    }

    /// Takes in what a block met first, and tells our codes for that block's.
    pub fn absorb(&mut self, fresh: &Fresh) -> Renumbering {
        let (first, spellings, mut codes) = (fresh.first, &fresh.spellings, Vec::new());
        for start in (0..spellings.len()).step_by(BATCH) {
            let batch = start..spellings.len().min(start + BATCH);
            self.prefetch(batch.clone().map(|at| Key::of(spellings.spelling(at))));
            codes.extend(batch.map(|at| self.intern(spellings.spelling(at), spellings.line(at))));
        }
        Renumbering::new(first, codes)
    }
}

/// The numbers in the whole table for those of one block, which are its own from some number on.
#[derive(Default)]
pub(in crate::data) struct Renumbering {
    first: u32,
    numbers: Vec<u32>,
}

impl Renumbering {
    pub fn new(first: u32, numbers: Vec<u32>) -> Self {
        Self { first, numbers }
    }

    #[inline(always)]
    pub fn of(&self, own: u32) -> u32 {
        self.numbers.get(own.wrapping_sub(self.first) as usize).copied().unwrap_or(own)
    }

    pub fn apply(&self, own: &mut [u32]) {
        if !self.numbers.is_empty() {
            own.iter_mut().for_each(|number| *number = self.of(*number));
        }
    }

    pub fn changes_any(&self) -> bool {
        self.numbers.iter().zip(self.first..).any(|(&number, own)| number != own)
    }

    /// The memory that it takes.
    pub fn size(&self) -> usize {
        size_of_val(&self.numbers[..])
    }
}

/// The look-ups that wait for memory together.
const BATCH: usize = 256;

/// The spellings of one block that the shared dictionary lacked, numbered from `first`.
pub(in crate::data) struct Fresh {
    first: u32,
    spellings: Dictionary,
}

/// Codes the cells of one block, while other threads read the shared dictionary too.
pub(in crate::data) struct Coder<'a> {
    known: &'a Dictionary,
    fresh: Dictionary,
    waiting: Vec<(Key, u64)>,
    queued: Vec<u32>,
}

impl<'a> Coder<'a> {
    pub fn new(known: &'a Dictionary) -> Self {
        Self { known, fresh: Dictionary::default(), waiting: Vec::new(), queued: Vec::new() }
    }

    /// The code of `bytes`.
    #[inline(always)]
    pub fn code(&mut self, bytes: &[u8], line: u64) -> u32 {
        match self.known.find(Key::of(bytes), bytes) {
            Ok(code) => code,
            Err(_) => self.known.len() as u32 + self.fresh.intern(bytes, line),
        }
    }

    /// Like [`Self::code`], for a dictionary that may be larger than the cache. The code comes with [`Self::finish`].
    #[inline(always)]
    pub fn queue(&mut self, bytes: &[u8], line: u64) {
        if bytes.len() <= SHORT {
            self.waiting.push((Key::of(bytes), line));
            if self.waiting.len() == BATCH {
                self.flush();
            }
        } else {
            self.flush();
            let code = self.code(bytes, line);
            self.queued.push(code);
        }
    }

    fn flush(&mut self) {
        self.known.prefetch(self.waiting.iter().map(|&(key, _)| key));
        for &(key, line) in &self.waiting {
            self.queued.push(self.known.find(key, &[]).unwrap_or_else(|_| {
                let bytes = (u128::from(key.1) << 64 | u128::from(key.0)).to_le_bytes();
                self.known.len() as u32 + self.fresh.intern(&bytes[..bytes[SHORT].into()], line)
            }));
        }
        self.waiting.clear();
    }

    /// The queued codes, and the new spellings.
    pub fn finish(mut self) -> (Vec<u32>, Fresh) {
        self.flush();
        (self.queued, Fresh { first: self.known.len() as u32, spellings: self.fresh })
    }
}
