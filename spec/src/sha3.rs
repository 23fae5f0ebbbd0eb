//! The other functions of FIPS 202 that ML-KEM needs, on the permutation of [`crate::shake`].

use crate::bytes::{KEY_BYTES, Key, integer_at, key_at};
use crate::shake::keccak_f;
use alloc::vec::Vec;

/// Bytes in the Keccak state.
const STATE_BYTES: usize = 200;
/// A hash function's suffix 01, and the first bit of the padding.
const HASH_SUFFIX: u8 = 0x06;
/// An extendable-output function's suffix 1111, and the first bit of the padding.
const XOF_SUFFIX: u8 = 0x1f;

/// KECCAK\[c\] of a message and a suffix, with the capacity c in bits and the length in bytes.
fn keccak(capacity: usize, message: &[u8], suffix: u8, len: usize) -> Vec<u8> {
    let rate = STATE_BYTES - capacity / 8;
    let blocks = message.len() / rate + 1;
    let mut padded = message.to_vec();
    padded.resize(blocks * rate, 0);
    padded[message.len()] ^= suffix;
    padded[blocks * rate - 1] ^= 0x80;
    let mut state = [0; 25];
    for block in 0..blocks {
        for lane in 0..rate / 8 {
            state[lane] ^= integer_at(&padded, block * rate + 8 * lane, 8);
        }
        state = keccak_f(state);
    }
    let mut output = Vec::new();
    for _ in 0..len.div_ceil(rate) {
        for lane in 0..rate / 8 {
            output.extend_from_slice(&state[lane].to_le_bytes());
        }
        state = keccak_f(state);
    }
    output[0..len].to_vec()
}

/// SHA3-256.
pub fn sha3_256(message: &[u8]) -> Key {
    key_at(&keccak(512, message, HASH_SUFFIX, KEY_BYTES), 0)
}

/// SHA3-512, as its two halves.
pub fn sha3_512(message: &[u8]) -> (Key, Key) {
    let digest = keccak(1024, message, HASH_SUFFIX, 2 * KEY_BYTES);
    (key_at(&digest, 0), key_at(&digest, KEY_BYTES))
}

/// The first `len` bytes of SHAKE128(message).
pub fn shake128(message: &[u8], len: usize) -> Vec<u8> {
    keccak(256, message, XOF_SUFFIX, len)
}
