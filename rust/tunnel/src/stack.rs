//! Keeping keys from reaching the heap by way of the stack.
//!
//! A value that is moved takes its padding and its unused variants along, and those hold whatever the
//! stack held before. So a key that has been used would live on in the next connection or stream that
//! is allocated, long after its erasure.

use mctiny_kernels::secrecy::wipe_uninit;
use std::mem::MaybeUninit;

/// More than any work on keys takes.
const BYTES: usize = 16 << 10;

/// Runs `work` on a stack that holds no secret, and leaves none there. Whatever touches a key goes
/// through this, and so does what builds a value for the heap in a call that is given one.
pub fn cleanly<T>(work: impl FnOnce() -> T) -> T {
    overwrite();
    let result = in_own_frame(work);
    overwrite();
    result
}

#[inline(never)]
fn overwrite() {
    let mut area = [MaybeUninit::uninit(); BYTES];
    wipe_uninit(&mut area);
}

#[inline(never)]
fn in_own_frame<T>(work: impl FnOnce() -> T) -> T {
    work()
}
