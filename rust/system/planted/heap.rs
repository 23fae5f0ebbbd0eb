//! Looking into the server's working memory, which its interface rightly keeps to itself.

use mctiny_core::kernels::secrecy::declassify;
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

const ARENA_BYTES: usize = 1 << 20;
static mut ARENA: [u8; ARENA_BYTES] = [0; ARENA_BYTES];
static USED: AtomicUsize = AtomicUsize::new(0);
static WATCHING: AtomicBool = AtomicBool::new(false);

fn arena() -> *mut u8 {
    (&raw mut ARENA).cast()
}

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: the program has one thread. Each block is aligned, inside the arena, and never reused.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if !WATCHING.load(Relaxed) {
            // SAFETY: the caller's promises are passed on.
            return unsafe { System.alloc(layout) };
        }
        let base = arena().addr();
        let start = (base + USED.load(Relaxed)).next_multiple_of(layout.align()) - base;
        if start + layout.size() > ARENA_BYTES {
            return std::ptr::null_mut();
        }
        USED.store(start + layout.size(), Relaxed);
        arena().wrapping_add(start)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if !(arena()..arena().wrapping_add(ARENA_BYTES)).contains(&block) {
            // SAFETY: a block outside the arena came from the system's allocator.
            unsafe { System.dealloc(block, layout) }
        }
    }
}

/// Runs `make`, and lets [`find`] see what it allocates.
pub fn watch<T>(make: impl FnOnce() -> T) -> T {
    WATCHING.store(true, Relaxed);
    let made = make();
    WATCHING.store(false, Relaxed);
    made
}

/// The first byte of the watched memory's copy of `value`, with the mark that it has there.
pub fn find(value: &[u8]) -> u8 {
    // SAFETY: the offsets are inside the arena, and nothing writes to it meanwhile.
    let read = |offset| unsafe { arena().add(offset).read_volatile() };
    let mut copy: Vec<u8> = (0..USED.load(Relaxed)).map(read).collect();
    // The search must not be the leak. The original keeps its marks.
    declassify(&mut copy);
    read(copy.windows(value.len()).position(|bytes| bytes == value).expect("the server holds it"))
}
