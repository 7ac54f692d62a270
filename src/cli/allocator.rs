//! The allocator of the command and of the Python package.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, Write};

use super::Status;

/// The system's allocator, but a failure ends the process as any other limit does, and does not abort it: the budget
/// cannot foresee every allocation. Large blocks ask for huge pages, which saves a tenth of the time on large files.
pub struct Allocator;

#[inline]
fn granted(memory: *mut u8, size: usize) -> *mut u8 {
    if memory.is_null() {
        give_up()
    }
    if size >= 4 << 20 {
        // The advice covers the block's first page too: a mapping that it split could no longer grow in place.
        #[cfg(target_os = "linux")]
        // SAFETY: this advice changes no content, and it does no harm if it fails.
        unsafe {
            let before = memory.addr() % 4096;
            libc::madvise(memory.wrapping_sub(before).cast(), before + size, libc::MADV_HUGEPAGE);
        }
    }
    memory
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
        granted(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(unsafe { System.realloc(memory, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}
