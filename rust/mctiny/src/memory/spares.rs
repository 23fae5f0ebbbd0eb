//! A few small blocks that stay locked, for an application's replies.
//!
//! A block of the system's allocator may lie on a new page, so each costs a call of `mlock`, and
//! those calls of all threads take turns in the kernel.

#![allow(unsafe_code)]

use super::pages::try_lock;
use crate::params::MAX_MESSAGE_BYTES;
use std::alloc::Layout;
use std::cell::{Cell, UnsafeCell};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

#[repr(C, align(64))]
struct Spare {
    /// They are zeros unless they are lent.
    bytes: UnsafeCell<[u8; MAX_MESSAGE_BYTES]>,
    is_lent: AtomicBool,
    is_locked: AtomicBool,
}

// SAFETY: only the one that has set `is_lent` uses the bytes.
unsafe impl Sync for Spare {}

static SPARES: [Spare; 8] = [const {
    let [is_lent, is_locked] = [const { AtomicBool::new(false) }; 2];
    Spare { bytes: UnsafeCell::new([0; _]), is_lent, is_locked }
}; _];

thread_local! {
    static MAY_BORROW: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, whose blocks are likely to be freed soon. One that is kept leaves a spare fewer.
pub(crate) fn briefly<T>(work: impl FnOnce() -> T) -> T {
    let before = MAY_BORROW.replace(true);
    let result = work();
    MAY_BORROW.set(before);
    result
}

/// A locked block of zeros, if this thread may have one and one is free.
pub(super) fn lend(layout: Layout) -> Option<*mut u8> {
    if !MAY_BORROW.get()
        || layout.size() > MAX_MESSAGE_BYTES
        || layout.align() > align_of::<Spare>()
    {
        return None;
    }
    let spare =
        SPARES.iter().find(|it| !it.is_lent.load(Relaxed) && !it.is_lent.swap(true, Acquire))?;
    let block = spare.bytes.get().cast();
    if !spare.is_locked.load(Relaxed) && !try_lock(block, MAX_MESSAGE_BYTES) {
        spare.is_lent.store(false, Release);
        return None;
    }
    spare.is_locked.store(true, Relaxed);
    Some(block)
}

/// Takes back a block that has been erased, and returns whether it is a spare.
pub(super) fn take_back(block: *mut u8) -> bool {
    let index = block.addr().wrapping_sub(SPARES.as_ptr().addr()) / size_of::<Spare>();
    SPARES.get(index).map(|spare| spare.is_lent.store(false, Release)).is_some()
}

#[test]
fn only_brief_and_small_blocks_are_spares_and_each_is_locked_lent_once_and_erased() {
    use super::ErasingAllocator;
    use std::alloc::GlobalAlloc;
    let layout = |size, align| Layout::from_size_align(size, align).unwrap();
    // How many of so many blocks at once are spares.
    let spares_among = |count: u8, layout: Layout| {
        // SAFETY: each block is used within its size, and is freed once.
        let blocks = Vec::from_iter((1..=count).map(|mark| unsafe {
            let block = ErasingAllocator.alloc_zeroed(layout);
            let bytes = std::slice::from_raw_parts_mut(block, layout.size());
            assert!(
                bytes.iter().all(|&byte| byte == 0) && block.addr().is_multiple_of(layout.align())
            );
            bytes.fill(mark);
            block
        }));
        // SAFETY: as above.
        blocks.iter().for_each(|&block| unsafe { ErasingAllocator.dealloc(block, layout) });
        blocks
            .iter()
            .filter(|block| SPARES.as_ptr_range().contains(&block.cast_const().cast()))
            .count()
    };
    let (most, count) = (layout(MAX_MESSAGE_BYTES, 64), SPARES.len() as u8 + 2);
    if !try_lock(SPARES.as_ptr().cast(), 1) {
        return mctiny_testkit::report_skipped("this user may lock no memory");
    }
    let layouts = [most, layout(1, 1), most, layout(MAX_MESSAGE_BYTES + 1, 1), layout(1, 128)];
    assert_eq!(layouts.map(|it| briefly(|| spares_among(count, it))), [8, 8, 8, 0, 0]);
    assert_eq!(spares_among(count, most), 0);
    #[cfg(target_os = "linux")]
    {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let locked = status.lines().find_map(|line| line.strip_prefix("VmLck:")).unwrap();
        let kib: usize = locked.trim_end_matches("kB").trim().parse().unwrap();
        assert!(kib << 10 >= size_of_val(&SPARES), "{kib} KiB");
    }
}
