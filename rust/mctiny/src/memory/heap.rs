//! The allocator.

#![allow(unsafe_code)]

use super::{pages, spares};
use std::alloc::{GlobalAlloc, Layout, System};

/// The system's allocator, but every block is overwritten when it is freed or moved, and after
/// [`protect`](super::protect) is kept out of swap.
pub struct ErasingAllocator;

fn locked(block: *mut u8, layout: Layout) -> *mut u8 {
    if !block.is_null() {
        pages::lock(block, layout.size());
    }
    block
}

// SAFETY: a block is a spare that fits its layout, or the system allocator's. The default `realloc` is
// made of `alloc` and `dealloc`, so it erases too.
unsafe impl GlobalAlloc for ErasingAllocator {
    // With LTO, each of these would be copied into thousands of callers.
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        spares::lend(layout).unwrap_or_else(|| locked(unsafe { System.alloc(layout) }, layout))
    }

    /// A new mapping is zero without being touched.
    #[inline(never)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        spares::lend(layout)
            .unwrap_or_else(|| locked(unsafe { System.alloc_zeroed(layout) }, layout))
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block has that size and is ours until it is freed.
        unsafe {
            block.write_bytes(0, layout.size());
            zeroize::optimization_barrier(std::slice::from_raw_parts(block, layout.size()));
            if !spares::take_back(block) {
                System.dealloc(block, layout);
            }
        }
    }
}
