//! Byte strings, and bit strings packed into them.

use alloc::{vec, vec::Vec};

/// Bytes in a symmetric key, a seed or a hash.
pub const KEY_BYTES: usize = 32;

/// A symmetric key, a seed or a hash.
pub type Key = [u8; KEY_BYTES];

/// `first | second`.
pub fn concat(first: &[u8], second: &[u8]) -> Vec<u8> {
    let mut joined = first.to_vec();
    joined.extend_from_slice(second);
    joined
}

/// The key that starts at byte `start`.
pub fn key_at(bytes: &[u8], start: usize) -> Key {
    let mut key = [0; KEY_BYTES];
    for i in 0..KEY_BYTES {
        key[i] = bytes[start + i];
    }
    key
}

/// The sum over F₂ of `first` and as many bytes of `second`.
pub fn xor(first: &[u8], second: &[u8]) -> Vec<u8> {
    let second = &second[0..first.len()];
    let mut sum = vec![0; first.len()];
    for i in 0..first.len() {
        sum[i] = first[i] ^ second[i];
    }
    sum
}

/// The little-endian integer in the `len` bytes from `start`, for `len` up to 8.
pub fn integer_at(bytes: &[u8], start: usize, len: usize) -> u64 {
    let mut integer = 0;
    for i in 0..len {
        integer |= (bytes[start + i] as u64) << (8 * i);
    }
    integer
}

/// The low `len` bytes of an integer, little-endian, for `len` up to 8.
pub fn integer_bytes(integer: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    for i in 0..len {
        bytes[i] = (integer >> (8 * i)) as u8;
    }
    bytes
}

/// Bit `index` of a byte string, which continues with zeros for ever.
pub fn bit(bytes: &[u8], index: usize) -> bool {
    index / 8 < bytes.len() && (bytes[index / 8] >> (index % 8)) & 1 == 1
}

/// A bit string as bytes. Zero bits pad the last byte.
pub fn pack(bits: &[bool]) -> Vec<u8> {
    let mut bytes = vec![0; bits.len().div_ceil(8)];
    for index in 0..bits.len() {
        bytes[index / 8] |= (bits[index] as u8) << (index % 8);
    }
    bytes
}

/// The `len` bits from bit `start`, packed.
pub fn bit_slice(bytes: &[u8], start: usize, len: usize) -> Vec<u8> {
    let mut bits = vec![false; len];
    for k in 0..len {
        bits[k] = bit(bytes, start + k);
    }
    pack(&bits)
}

/// Whether every bit after the first `len` is zero.
pub fn padding_is_zero(bytes: &[u8], len: usize) -> bool {
    let mut zero = true;
    for index in len..8 * bytes.len() {
        zero = zero && !bit(bytes, index);
    }
    zero
}
