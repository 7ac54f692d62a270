//! Numbers the distinct spellings in a column, so that each is decoded and checked once.
//!
//! Invariant: codes follow the order of first appearance in the table, however it was cut into blocks.
//! Cost: one hash look-up a cell. Spellings of up to 15 bytes are their own keys, so it touches no other memory.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::name_in;
use crate::error::Result;

/// Up to 15 bytes, and their number in the last byte.
type Key = (u64, u64);

#[inline(always)]
fn key(bytes: &[u8]) -> Option<Key> {
    let length = bytes.len();
    let quad = |at: usize| u64::from(u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]]));
    let byte = |at: usize| u64::from(bytes[at]) << (8 * at);
    // Overlapping loads, since a copy of variable length costs more than the look-up.
    let (low, high) = match length {
        0 => (0, 0),
        1..4 => (byte(0) | byte(length / 2) | byte(length - 1), 0),
        4..=8 => (quad(0) | quad(length - 4) << (8 * (length - 4)), 0),
        9..16 => (quad(0) | quad(4) << 32, (quad(length - 8) | quad(length - 4) << 32) >> (8 * (16 - length))),
        _ => return None,
    };
    Some((low, high | (length as u64) << 56))
}

/// Distinct spellings, each with the line on which it first stands.
#[derive(Default)]
pub(in crate::data) struct Dictionary {
    short: FxHashMap<Key, u32>,
    long: FxHashMap<Box<[u8]>, u32>,
    bytes: Vec<u8>,
    /// For each spelling: where it ends in `bytes`, and its line.
    entries: Vec<(usize, u64)>,
}

impl Dictionary {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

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

    #[inline(always)]
    fn find(&self, bytes: &[u8]) -> Option<u32> {
        key(bytes).map_or_else(|| self.long.get(bytes), |key| self.short.get(&key)).copied()
    }

    /// The code of `bytes`, made if they are new.
    #[inline]
    pub fn intern(&mut self, bytes: &[u8], line: u64) -> u32 {
        let next = self.len() as u32;
        let code = match key(bytes) {
            Some(key) => *self.short.entry(key).or_insert(next),
            None => self.long.get(bytes).copied().unwrap_or_else(|| *self.long.entry(bytes.into()).or_insert(next)),
        };
        if code == next {
            self.bytes.extend(bytes);
            self.entries.push((self.bytes.len(), line));
        }
        code
    }

    /// Takes in what a block met first, and gives the function that turns that block's codes into ours.
    pub fn absorb(&mut self, fresh: &Fresh) -> impl Fn(u32) -> u32 + use<> {
        let Fresh { first, spellings } = fresh;
        let (first, count) = (*first, spellings.len());
        let codes: Vec<u32> = (0..count).map(|at| self.intern(spellings.spelling(at), spellings.line(at))).collect();
        move |code| code.checked_sub(first).map_or(code, |at| codes[at as usize])
    }
}

/// The spellings of one block that the shared dictionary lacked, numbered from `first`.
pub(in crate::data) struct Fresh {
    first: u32,
    spellings: Dictionary,
}

impl Fresh {
    pub fn is_empty(&self) -> bool {
        self.spellings.len() == 0
    }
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
        self.known.find(bytes).unwrap_or_else(|| self.known.len() as u32 + self.fresh.intern(bytes, line))
    }

    /// Like [`Self::code`], but the code comes with [`Self::finish`].
    ///
    /// In a dictionary larger than the cache, look-ups made back to back wait for memory together.
    #[inline(always)]
    pub fn queue(&mut self, bytes: &[u8], line: u64) {
        if let Some(key) = key(bytes) {
            self.waiting.push((key, line));
            if self.waiting.len() == 1024 {
                self.flush();
            }
        } else {
            self.flush();
            let code = self.code(bytes, line);
            self.queued.push(code);
        }
    }

    fn flush(&mut self) {
        let (known, start) = (self.known, self.queued.len());
        self.queued.extend(self.waiting.iter().map(|(key, _)| known.short.get(key).copied().unwrap_or(u32::MAX)));
        for (code, ((low, high), line)) in self.queued[start..].iter_mut().zip(self.waiting.drain(..)) {
            if *code == u32::MAX {
                let bytes = (u128::from(high) << 64 | u128::from(low)).to_le_bytes();
                *code = known.len() as u32 + self.fresh.intern(&bytes[..bytes[15].into()], line);
            }
        }
    }

    /// The queued codes, and the new spellings.
    pub fn finish(mut self) -> (Vec<u32>, Fresh) {
        self.flush();
        (self.queued, Fresh { first: self.known.len() as u32, spellings: self.fresh })
    }
}
