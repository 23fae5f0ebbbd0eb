//! Keeping pages out of swap and core dumps.
//!
//! Only the heap and the stacks are locked. `mlockall` would count the program and its libraries
//! against a user's limit too, and would make an allocation past that limit fail.

#![allow(unsafe_code)]

use super::stack::ERASED_BYTES;
use crate::{Error, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Larger blocks get mappings of their own. A prepared key is smaller.
const LARGEST_IN_HEAP: i32 = 64 << 10;

/// Room for a client, or for a server with one worker while it checks a key.
const USUAL_NEED: u64 = 8 << 20;
/// What that leaves over, for a table whose size the operator decides.
const USUAL_SPARE: u64 = 512 << 10;

/// The erased part of a stack, and the frames between a thread's start and `erased_after`.
const LOCKED_BYTES: usize = ERASED_BYTES + (12 << 10);

static FURTHER_NEED: AtomicU64 = AtomicU64::new(0);
/// The limit on locked bytes, which a confined thread could not ask for.
static LIMIT: AtomicU64 = AtomicU64::new(0);
static LOCKING: AtomicBool = AtomicBool::new(false);
static REFUSED: AtomicBool = AtomicBool::new(false);
/// Whether the limit does not bind this process.
static IS_EXEMPT: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Whether the pages that this thread allocates are left unlocked.
    static IS_UNLOCKED: Cell<bool> = const { Cell::new(false) };
}

/// Forbids core dumps and debuggers, and from now on keeps this thread's stack, those of a server's
/// threads, and what an [`ErasingAllocator`](super::ErasingAllocator) hands out, from being swapped.
/// It needs no privilege. Call it before any secret is read, and again after a change of user.
pub fn protect() -> Result<()> {
    let forbid = |cause| Error::io("forbid core dumps", cause);
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) }).map_err(forbid)?;
    // The limit alone does not hold when dumps are piped to a program, as under systemd.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)
        .map_err(forbid)?;

    // A limit that stays too low is reported by `swap_warning`.
    let maximum = getrlimit(Resource::Memlock).maximum;
    // Root, and a process with `CAP_IPC_LOCK`, can lock a page under a limit of none.
    let _ = setrlimit(Resource::Memlock, Rlimit { current: Some(0), maximum });
    IS_EXEMPT.store(maximum.is_none() || try_lock((&raw const maximum).cast(), 1), Relaxed);
    let _ = setrlimit(Resource::Memlock, Rlimit { current: maximum, maximum });
    LIMIT.store(getrlimit(Resource::Memlock).current.unwrap_or_default(), Relaxed);
    // Otherwise each thread gets an arena, and the megabytes of a key check stay in the heap.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these settings change only where later blocks come from.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        // Locked pages stay resident, so the heap keeps little that is free.
        libc::mallopt(libc::M_TRIM_THRESHOLD, 48 << 10);
        libc::mallopt(libc::M_TOP_PAD, 0);
        // What the parser of the arguments has freed lies below blocks that are still in use.
        libc::malloc_trim(0);
    }
    map_blocks_from(LARGEST_IN_HEAP);
    LOCKING.store(true, Relaxed);
    lock_stack();
    Ok(())
}

/// Lets the heap keep some room, after [`protect`]. A tunnel would otherwise have it grow and shrink for
/// every few packets.
pub(crate) fn expect_traffic() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if LOCKING.load(Relaxed) {
        // SAFETY: this changes only when free memory goes back to the system.
        unsafe { libc::mallopt(libc::M_TRIM_THRESHOLD, 4 << 20) };
    }
}

/// Runs `work` without growing the heap for its scratch. A small block that another thread got
/// meanwhile would lie above that scratch, and keep its locked pages resident for good.
pub(crate) fn sparing_the_heap<T>(work: impl FnOnce() -> T) -> T {
    if !LOCKING.load(Relaxed) {
        return work();
    }
    map_blocks_from(4 << 10);
    let result = work();
    map_blocks_from(LARGEST_IN_HEAP);
    result
}

/// A block of this size or more that fits in no gap gets a mapping, which ends when it is freed.
fn map_blocks_from(_bytes: i32) {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: this changes only where later blocks come from.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, _bytes);
    }
}

/// Says that this many bytes will be locked beyond the usual, so that advice can name the sum.
pub(crate) fn expect_to_lock(bytes: usize) {
    FURTHER_NEED.fetch_max(bytes as u64, Relaxed);
}

/// Runs `work` without locking what it allocates, which leaves the limit to the secrets.
pub(crate) fn unlocked<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_UNLOCKED.set(self.0);
        }
    }
    let _restore = Restore(IS_UNLOCKED.replace(true));
    work()
}

/// Fails, with the way out, if locking this many more bytes could leave other secrets unlocked.
pub(crate) fn require_room_to_lock(bytes: usize) -> Result<(), String> {
    let (bytes, limit) = (bytes as u64, LIMIT.load(Relaxed));
    let need = USUAL_NEED + FURTHER_NEED.load(Relaxed) + bytes;
    let is_bound = LOCKING.load(Relaxed) && !IS_EXEMPT.load(Relaxed);
    if is_bound && bytes > USUAL_SPARE && need > limit { Err(advice(limit, need)) } else { Ok(()) }
}

/// What to tell the operator, if the system has refused to lock a page since the last call.
pub fn swap_warning() -> Option<Error> {
    REFUSED.swap(false, Relaxed).then(|| {
        let (limit, need) = (LIMIT.load(Relaxed), USUAL_NEED + FURTHER_NEED.load(Relaxed));
        let enough = if need > limit { need } else { limit.saturating_mul(2) };
        Error::new("cannot lock all memory, so secrets may be written to swap")
            .advise(advice(limit, enough))
    })
}

fn advice(limit: u64, enough: u64) -> String {
    format!(
        "raise the limit on locked memory (`ulimit -l`) from {} to {} KiB, or turn swap off",
        limit >> 10,
        enough.div_ceil(1 << 20) << 10
    )
}

/// Keeps the stack below the caller out of swap.
#[inline(never)]
pub fn lock_stack() {
    let area = [0; LOCKED_BYTES];
    lock(black_box(&area).as_ptr(), LOCKED_BYTES);
}

/// Locks the pages of a range, after [`protect`]. They stay locked until they are unmapped.
pub(super) fn lock(start: *const u8, length: usize) {
    if LOCKING.load(Relaxed) && !IS_UNLOCKED.get() && !try_lock(start, length) {
        REFUSED.store(true, Relaxed);
    }
}

pub(super) fn try_lock(start: *const u8, length: usize) -> bool {
    // SAFETY: the call changes no memory, and fails on a range that is not mapped.
    unsafe { libc::mlock(start.cast(), length) == 0 }
}
