//! Encryption to a public key that is never in one place (the paper's section 5).
//!
//! The syndrome is c = (I | T)·e. The client cuts T into blocks of y rows and x columns. The
//! server multiplies each block by the x bits of e above it, then adds the products along v block
//! rows at a time, with I's share of e, to make a piece. The pieces, end to end, are c.

use crate::bytes::{Key, bit, concat, pack};
use crate::params::Params;
use crate::seed::error_slice;
use crate::shake::hash;
use alloc::{vec, vec::Vec};

/// Entry (row, column) of the public key T, or 0 outside it.
pub fn key_bit(params: &Params, public_key: &[u8], row: usize, column: usize) -> bool {
    row < params.rows()
        && column < params.columns()
        && bit(public_key, 8 * params.row_bytes() * row + column)
}

/// The block `K[i,j]`: y rows of x bits.
pub fn block(params: &Params, public_key: &[u8], i: usize, j: usize) -> Vec<u8> {
    let (x, y) = (params.x, params.y);
    let mut bits = vec![false; y * x];
    for row in 0..y {
        for k in 0..x {
            bits[row * x + k] = key_bit(params, public_key, i * y + row, j * x + k);
        }
    }
    pack(&bits)
}

/// A block times x bits of e: y bits.
pub fn block_product(params: &Params, block: &[u8], slice: &[u8]) -> Vec<u8> {
    let mut bits = vec![false; params.y];
    for row in 0..params.y {
        for k in 0..params.x {
            bits[row] ^= bit(block, row * params.x + k) & bit(slice, k);
        }
    }
    pack(&bits)
}

/// The partial syndrome `c[i,j]` of a block in block column j. Since e ends where T does,
/// whatever a block holds beyond T's last column is ignored.
pub fn partial_syndrome(params: &Params, seed: &Key, block: &[u8], j: usize) -> Vec<u8> {
    let slice = error_slice(params, seed, params.rows() + j * params.x, params.x);
    block_product(params, block, &slice)
}

/// Piece p: v·y bits with no gaps.
///
/// `partials` holds v·ℓ partial syndromes end to end, block row by block row. Those of block rows
/// past the last are ignored, and so are the padding bits of each.
pub fn assemble_piece(params: &Params, error: &[u8], p: usize, partials: &[u8]) -> Vec<u8> {
    let mut bits = vec![false; params.piece_bits()];
    for u in 0..params.piece_bits() {
        let row = p * params.piece_bits() + u;
        bits[u] = row < params.rows() && bit(error, row);
        if row / params.y < params.block_rows() {
            for j in 0..params.block_columns() {
                let partial = (u / params.y) * params.block_columns() + j;
                bits[u] ^= bit(partials, 8 * params.partial_bytes() * partial + u % params.y);
            }
        }
    }
    pack(&bits)
}

/// The syndrome c, from all the pieces in order.
pub fn join_pieces(params: &Params, pieces: &[Vec<u8>]) -> Vec<u8> {
    let mut bits = vec![false; params.rows()];
    for row in 0..params.rows() {
        bits[row] = bit(&pieces[row / params.piece_bits()], row % params.piece_bits());
    }
    pack(&bits)
}

/// A KEM ciphertext and the key that it carries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Encapsulation {
    /// `c | C`, or c alone without confirmation.
    pub ciphertext: Vec<u8>,
    /// The shared key: S for the server's long-term key, Z for the client's short-term key.
    pub key: Key,
}

/// The end of an encapsulation: C = H(2 | e) and Z = H(1 | e | c | C), or without confirmation
/// Z = H(1 | e | c).
pub fn finalise(params: &Params, error: &[u8], syndrome: &[u8]) -> Encapsulation {
    let ciphertext = if params.confirmation {
        concat(syndrome, &hash(&concat(&[2], error)))
    } else {
        syndrome.to_vec()
    };
    let key = hash(&concat(&concat(&[1], error), &ciphertext));
    Encapsulation { ciphertext, key }
}
