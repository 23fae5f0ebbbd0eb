//! The conversions of FIPS 205, section 4.4.

use alloc::{vec, vec::Vec};

/// Algorithm 2, toInt: the big-endian integer in up to 8 bytes.
pub fn to_int(bytes: &[u8]) -> u64 {
    let mut total = 0;
    for i in 0..bytes.len() {
        total = (total << 8) | bytes[i] as u64;
    }
    total
}

/// Algorithm 3, toByte: an integer as `len` big-endian bytes.
pub fn to_byte(integer: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    for i in 0..len.min(8) {
        bytes[len - 1 - i] = (integer >> (8 * i)) as u8;
    }
    bytes
}

/// Algorithm 4: the first `count` digits of a byte string, in base 2^`bits`.
pub fn base_2b(bytes: &[u8], bits: usize, count: usize) -> Vec<usize> {
    let mut digits = vec![0; count];
    for i in 0..count * bits {
        let bit = (bytes[i / 8] >> (7 - i % 8)) & 1;
        digits[i / bits] = 2 * digits[i / bits] + bit as usize;
    }
    digits
}
