//! The last resort when memory runs out. The budget counts only large allocations, and cannot foresee them all.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, Write};

use super::Status;

/// The system's allocator, but a failure ends the process as any other limit does, and does not abort it.
pub struct Allocator;

#[inline]
fn granted(memory: *mut u8) -> *mut u8 {
    if memory.is_null() { give_up() } else { memory }
}

#[cold]
fn give_up() -> ! {
    // The lock is never released, so only one thread speaks.
    let mut out = io::stderr().lock();
    _ = out.write_all(
        b"error: the job ran out of memory\nhelp: allow it more, or lower --memory, --threads or its size\n",
    );
    std::process::exit(Status::Limit as i32)
}

// SAFETY: each call is passed on to `System` unchanged, and none unwinds.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(unsafe { System.realloc(memory, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}
