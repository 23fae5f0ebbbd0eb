//! From a seed E to the error vector e that it stands for.
//!
//! The server cannot store e, so it carries E in the cookie C0 and expands it for each packet.
//! The expansion has two steps, seed to keystream and keystream to e, and each question about a
//! seed has a counterpart about a keystream.

use crate::bytes::{Key, bit_slice, integer_at, pack};
use crate::nonce::NONCE_BYTES;
use crate::params::Params;
use crate::salsa20::xsalsa20;
use alloc::{vec, vec::Vec};

/// The 4t bytes that a seed expands to: XSalsa20 under the zero nonce.
pub fn keystream(params: &Params, seed: &Key) -> Vec<u8> {
    xsalsa20(seed, &[0; NONCE_BYTES], params.keystream_bytes())
}

/// Cuts each 16-bit word of a keystream to m bits, and keeps the first t values below n.
pub fn error_positions(params: &Params, keystream: &[u8]) -> Vec<usize> {
    let mut positions = Vec::new();
    for word in 0..keystream.len() / 2 {
        let value = integer_at(keystream, 2 * word, 2) as usize % (1 << params.m);
        if value < params.n && positions.len() < params.t {
            positions.push(value);
        }
    }
    positions
}

/// Whether a keystream gives t positions, all different.
pub fn keystream_is_valid(params: &Params, keystream: &[u8]) -> bool {
    let positions = error_positions(params, keystream);
    let mut distinct = true;
    for later in 0..positions.len() {
        for earlier in 0..later {
            distinct = distinct && positions[earlier] != positions[later];
        }
    }
    positions.len() == params.t && distinct
}

/// The n-bit vector that is 1 at a keystream's positions. Its weight is t if the keystream is
/// valid, and less if not.
pub fn keystream_error_vector(params: &Params, keystream: &[u8]) -> Vec<u8> {
    let positions = error_positions(params, keystream);
    let mut bits = vec![false; params.n];
    for i in 0..positions.len() {
        bits[positions[i]] = true;
    }
    pack(&bits)
}

/// The `len` bits from bit `start` of a keystream's error vector, which is 0 from bit n on.
pub fn keystream_error_slice(
    params: &Params,
    keystream: &[u8],
    start: usize,
    len: usize,
) -> Vec<u8> {
    bit_slice(&keystream_error_vector(params, keystream), start, len)
}

/// Whether a seed stands for a vector of weight t.
pub fn seed_is_valid(params: &Params, seed: &Key) -> bool {
    keystream_is_valid(params, &keystream(params, seed))
}

/// The vector e that a seed stands for.
pub fn error_vector(params: &Params, seed: &Key) -> Vec<u8> {
    keystream_error_vector(params, &keystream(params, seed))
}

/// The `len` bits of e from bit `start`, with 0 from bit n on.
pub fn error_slice(params: &Params, seed: &Key, start: usize, len: usize) -> Vec<u8> {
    keystream_error_slice(params, &keystream(params, seed), start, len)
}

/// The paper's SeedGen: the first valid one of some uniformly random seeds.
pub fn first_valid_seed(params: &Params, candidates: &[Key]) -> Option<Key> {
    let mut chosen = None;
    for i in 0..candidates.len() {
        if chosen.is_none() && seed_is_valid(params, &candidates[i]) {
            chosen = Some(candidates[i]);
        }
    }
    chosen
}
