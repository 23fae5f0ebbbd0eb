//! Choices without branches.

use mctiny_kernels::secrecy::declassify;
use std::hint::black_box;

/// All ones if the lowest bit of `bits` is set, and otherwise 0. The compiler cannot tell that
/// these are the only two values.
#[inline]
pub fn if_odd(bits: u64) -> u64 {
    black_box((bits & 1).wrapping_neg())
}

/// The same, if `word` is not 0.
#[inline]
pub fn if_any(word: u64) -> u64 {
    if_odd((word | word.wrapping_neg()) >> 63)
}

/// Ends an attempt at a key unless `mask` is set.
pub fn require(mask: u64) -> Option<()> {
    let mut verdict = [mask as u8];
    // It is the same for every key that is kept, and a failed attempt's randomness is not used.
    declassify(&mut verdict);
    (verdict != [0]).then_some(())
}
