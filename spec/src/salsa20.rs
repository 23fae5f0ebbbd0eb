//! The XSalsa20 stream cipher, from Bernstein's "Salsa20 specification" and "Extending the
//! Salsa20 nonce".

use crate::bytes::{Key, integer_at, integer_bytes, key_at};
use crate::nonce::Nonce;
use alloc::vec::Vec;

/// Bytes in a block of keystream.
pub const BLOCK_BYTES: usize = 64;

/// A 4 × 4 matrix of words, row by row.
pub type State = [u32; 16];

/// "expand 32-byte k".
const SIGMA: [u32; 4] = [0x61707865, 0x3320646e, 0x79622d32, 0x6b206574];

/// The quarterround function, on the words at four indices.
fn quarter_round(state: State, a: usize, b: usize, c: usize, d: usize) -> State {
    let mut z = state;
    z[b] ^= z[a].wrapping_add(z[d]).rotate_left(7);
    z[c] ^= z[b].wrapping_add(z[a]).rotate_left(9);
    z[d] ^= z[c].wrapping_add(z[b]).rotate_left(13);
    z[a] ^= z[d].wrapping_add(z[c]).rotate_left(18);
    z
}

/// The columnround function.
pub fn column_round(state: State) -> State {
    let state = quarter_round(state, 0, 4, 8, 12);
    let state = quarter_round(state, 5, 9, 13, 1);
    let state = quarter_round(state, 10, 14, 2, 6);
    quarter_round(state, 15, 3, 7, 11)
}

/// The rowround function.
pub fn row_round(state: State) -> State {
    let state = quarter_round(state, 0, 1, 2, 3);
    let state = quarter_round(state, 5, 6, 7, 4);
    let state = quarter_round(state, 10, 11, 8, 9);
    quarter_round(state, 15, 12, 13, 14)
}

/// Ten double rounds.
pub fn rounds(input: State) -> State {
    let mut state = input;
    for _ in 0..10 {
        state = row_round(column_round(state));
    }
    state
}

/// Constants on the diagonal, and the key around 16 bytes of input.
pub fn initial_state(key: &Key, input: &[u8]) -> State {
    let mut state = [0; 16];
    for i in 0..4 {
        state[5 * i] = SIGMA[i];
        state[1 + i] = integer_at(key, 4 * i, 4) as u32;
        state[6 + i] = integer_at(input, 4 * i, 4) as u32;
        state[11 + i] = integer_at(key, 16 + 4 * i, 4) as u32;
    }
    state
}

/// Block `counter` of the Salsa20 keystream for an 8-byte nonce.
pub fn salsa20_block(key: &Key, nonce: &[u8], counter: u64) -> Vec<u8> {
    let mut input = nonce.to_vec();
    input.extend_from_slice(&integer_bytes(counter, 8));
    let initial = initial_state(key, &input);
    let mixed = rounds(initial);
    let mut block = Vec::new();
    for i in 0..16 {
        block.extend_from_slice(&mixed[i].wrapping_add(initial[i]).to_le_bytes());
    }
    block
}

/// HSalsa20 of a 16-byte input: the words of the mixed state where the constants and the input
/// stood.
pub fn hsalsa20(key: &Key, input: &[u8]) -> Key {
    let mixed = rounds(initial_state(key, input));
    let mut subkey = Vec::new();
    for i in 0..4 {
        subkey.extend_from_slice(&mixed[5 * i].to_le_bytes());
    }
    for i in 0..4 {
        subkey.extend_from_slice(&mixed[6 + i].to_le_bytes());
    }
    key_at(&subkey, 0)
}

/// The first `len` bytes of the XSalsa20 keystream.
pub fn xsalsa20(key: &Key, nonce: &Nonce, len: usize) -> Vec<u8> {
    let subkey = hsalsa20(key, &nonce[0..16]);
    let mut stream = Vec::new();
    for counter in 0..len.div_ceil(BLOCK_BYTES) {
        stream.extend_from_slice(&salsa20_block(&subkey, &nonce[16..24], counter as u64));
    }
    stream[0..len].to_vec()
}
