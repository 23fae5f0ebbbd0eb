//! SHAKE256, from FIPS 202, and the paper's hash.

use crate::bytes::{KEY_BYTES, Key, integer_at, key_at};
use alloc::vec::Vec;

/// Bytes that SHAKE256 absorbs or squeezes between permutations.
pub const RATE: usize = 136;

/// The Keccak state. Lane (x, y) has index x + 5y.
pub type State = [u64; 25];

/// How far ρ rotates each lane.
const RHO_OFFSETS: [u32; 25] =
    [0, 1, 62, 28, 27, 36, 44, 6, 55, 20, 3, 10, 43, 25, 39, 41, 45, 15, 21, 8, 18, 2, 61, 56, 14];

/// What ι adds in each round.
const ROUND_CONSTANTS: [u64; 24] = [
    0x0000000000000001,
    0x0000000000008082,
    0x800000000000808a,
    0x8000000080008000,
    0x000000000000808b,
    0x0000000080000001,
    0x8000000080008081,
    0x8000000000008009,
    0x000000000000008a,
    0x0000000000000088,
    0x0000000080008009,
    0x000000008000000a,
    0x000000008000808b,
    0x800000000000008b,
    0x8000000000008089,
    0x8000000000008003,
    0x8000000000008002,
    0x8000000000000080,
    0x000000000000800a,
    0x800000008000000a,
    0x8000000080008081,
    0x8000000000008080,
    0x0000000080000001,
    0x8000000080008008,
];

/// θ adds the parities of two columns to each bit.
pub fn theta(a: State) -> State {
    let mut parity = [0u64; 5];
    for x in 0..5 {
        parity[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
    }
    let mut b = a;
    for y in 0..5 {
        for x in 0..5 {
            b[x + 5 * y] ^= parity[(x + 4) % 5] ^ parity[(x + 1) % 5].rotate_left(1);
        }
    }
    b
}

/// ρ rotates each lane.
pub fn rho(a: State) -> State {
    let mut b = a;
    for lane in 0..25 {
        b[lane] = a[lane].rotate_left(RHO_OFFSETS[lane]);
    }
    b
}

/// π moves the lanes.
pub fn pi(a: State) -> State {
    let mut b = a;
    for y in 0..5 {
        for x in 0..5 {
            b[x + 5 * y] = a[(x + 3 * y) % 5 + 5 * x];
        }
    }
    b
}

/// χ, the only step that is not linear, mixes each row.
pub fn chi(a: State) -> State {
    let mut b = a;
    for y in 0..5 {
        for x in 0..5 {
            b[x + 5 * y] ^= !a[(x + 1) % 5 + 5 * y] & a[(x + 2) % 5 + 5 * y];
        }
    }
    b
}

/// ι adds the round's constant.
pub fn iota(a: State, round: usize) -> State {
    let mut b = a;
    b[0] ^= ROUND_CONSTANTS[round];
    b
}

/// The permutation Keccak-f\[1600\].
pub fn keccak_f(input: State) -> State {
    let mut state = input;
    for round in 0..24 {
        state = iota(chi(pi(rho(theta(state)))), round);
    }
    state
}

/// The message, SHAKE's suffix 1111, and the padding 10*1, as whole blocks.
pub fn pad(message: &[u8]) -> Vec<u8> {
    let len = (message.len() / RATE + 1) * RATE;
    let mut padded = message.to_vec();
    padded.resize(len, 0);
    padded[message.len()] ^= 0x1f;
    padded[len - 1] ^= 0x80;
    padded
}

/// The first `len` bytes of SHAKE256(message).
pub fn shake256(message: &[u8], len: usize) -> Vec<u8> {
    let padded = pad(message);
    let mut state = [0; 25];
    for block in 0..padded.len() / RATE {
        for lane in 0..RATE / 8 {
            state[lane] ^= integer_at(&padded, block * RATE + 8 * lane, 8);
        }
        state = keccak_f(state);
    }
    let mut output = Vec::new();
    for _ in 0..len.div_ceil(RATE) {
        for lane in 0..RATE / 8 {
            output.extend_from_slice(&state[lane].to_le_bytes());
        }
        state = keccak_f(state);
    }
    output[0..len].to_vec()
}

/// The paper's hash, written H here: the first 32 bytes of SHAKE256.
pub fn hash(message: &[u8]) -> Key {
    key_at(&shake256(message, KEY_BYTES), 0)
}
