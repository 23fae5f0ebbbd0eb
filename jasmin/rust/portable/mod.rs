//! The back end for machines that the Jasmin kernels do not run on.
//!
//! The code has no branch or index that depends on a secret, but nothing binds the compiler to
//! keep it so.

mod encryption;
mod symmetric;

pub use symmetric::hash;

pub struct Portable;

/// All ones if `a < b`, else zero. Both must be below 2^31.
fn below(a: u32, b: u32) -> u32 {
    // Hidden from the optimiser, which would otherwise know that the mask has two values, and
    // may then branch on it.
    core::hint::black_box(a.wrapping_sub(b) >> 31).wrapping_neg()
}

/// All ones if `a == b`, else zero. Both must be below 2^31.
fn equal(a: u32, b: u32) -> u32 {
    below(a ^ b, 1)
}
