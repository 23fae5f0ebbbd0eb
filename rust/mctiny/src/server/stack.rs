//! Erasing what a call leaves on the stack.
//!
//! A secret's type wipes the place where it is dropped, but not those that it was moved from, nor
//! the compiler's spills, nor the frames of the KEM and of Poly1305.

use mctiny_core::kernels::secrecy::wipe;

/// More than any step of the server uses. Decapsulation is the deepest, at about 24 KB.
const ERASED_BYTES: usize = 48 << 10;

/// Runs `work`, then overwrites the stack that it used. Its result must hold no secret inline.
pub fn erased_after<T>(work: impl FnOnce() -> T) -> T {
    let result = in_own_frame(work);
    in_own_frame(|| wipe(&mut [0; ERASED_BYTES]));
    result
}

#[inline(never)]
fn in_own_frame<T>(work: impl FnOnce() -> T) -> T {
    work()
}
