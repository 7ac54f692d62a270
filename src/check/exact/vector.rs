//! Memory for vectors of values: aligned for vector instructions, on huge pages when large, and used again.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use bytemuck::{Pod, Zeroable};
use memmap2::MmapMut;

use crate::context::byte_size;
use crate::error::{Error, Result};

/// The numbers in a [`Line`].
pub(super) const LANES: usize = 8;

/// One cache line of numbers.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Line(pub [f64; LANES]);

/// From this many lines on, page faults cost more than a mapping does.
const MAPPED: usize = 1 << 16;

enum Storage {
    Heap(Vec<Line>),
    Mapped(MmapMut),
}

/// Lines whose first content is arbitrary.
pub(super) struct Vector {
    storage: Storage,
    lines: usize,
}

impl Vector {
    pub fn numbers(&self) -> &[f64] {
        bytemuck::cast_slice(self)
    }

    pub fn numbers_mut(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(self)
    }
}

impl Deref for Vector {
    type Target = [Line];

    fn deref(&self) -> &[Line] {
        match &self.storage {
            Storage::Heap(lines) => &lines[..self.lines],
            Storage::Mapped(map) => &bytemuck::cast_slice(map)[..self.lines],
        }
    }
}

impl DerefMut for Vector {
    fn deref_mut(&mut self) -> &mut [Line] {
        match &mut self.storage {
            Storage::Heap(lines) => &mut lines[..self.lines],
            Storage::Mapped(map) => &mut bytemuck::cast_slice_mut(map)[..self.lines],
        }
    }
}

/// Vectors for one purpose. All have the same capacity, so any that is handed back can serve again.
pub(super) struct Pool {
    capacity: usize,
    free: Mutex<Vec<Vector>>,
}

impl Pool {
    /// A pool for vectors of up to `lines` lines.
    pub fn new(lines: usize) -> Self {
        Self { capacity: lines, free: Mutex::default() }
    }

    /// The size of each vector.
    pub fn bytes(&self) -> f64 {
        self.capacity as f64 * size_of::<Line>() as f64
    }

    pub fn take(&self, lines: usize) -> Result<Vector> {
        let reused = self.free.lock().ok().and_then(|mut free| free.pop());
        let storage = match reused {
            Some(vector) => vector.storage,
            None if self.capacity < MAPPED => Storage::Heap(vec![Line::zeroed(); self.capacity]),
            None => {
                let map = MmapMut::map_anon(self.capacity * size_of::<Line>()).map_err(|cause| {
                    Error::limit(format!("cannot get {} of memory: {cause}", byte_size(self.bytes())))
                })?;
                // Only advice: without huge pages the result is the same.
                #[cfg(target_os = "linux")]
                let _ = map.advise(memmap2::Advice::HugePage);
                Storage::Mapped(map)
            }
        };
        Ok(Vector { storage, lines })
    }

    pub fn give(&self, vector: Vector) {
        if let Ok(mut free) = self.free.lock() {
            free.push(vector);
        }
    }
}
