//! Cutting a public key into blocks, and joining pieces into a syndrome.

use alloc::{vec, vec::Vec};
use mctiny_params::Params;

/// The block K\[row, column\]: y rows of x bits, with zeros outside the matrix.
pub(super) fn cut_block(params: &Params, public_key: &[u8], row: usize, column: usize) -> Vec<u8> {
    let (kem, width) = (params.kem, params.x / 8);
    let bits = params.x.min(kem.columns() - column * params.x);
    let len = bits.div_ceil(8);
    let key_rows = public_key.chunks_exact(kem.row_bytes()).skip(row * params.y);
    let mut block = vec![0; params.block_bytes()];
    for (target, key_row) in block.chunks_exact_mut(width).zip(key_rows) {
        target[..len].copy_from_slice(&key_row[column * width..][..len]);
        // The key's own padding bits are outside the matrix.
        target[len - 1] &= u8::MAX >> (8 * len - bits);
    }
    block
}

/// The syndrome c: the first v·y bits of each piece, end to end, cut to the matrix's height.
/// Its padding bits are zero, whatever those of the pieces are.
pub(super) fn join_pieces(params: &Params, pieces: &[u8]) -> Vec<u8> {
    let mut syndrome = vec![0; params.kem.syndrome_bytes()];
    for at in 0..params.kem.rows() {
        let (piece, bit) = (at / params.piece_bits(), at % params.piece_bits());
        let byte = pieces[piece * params.piece_bytes() + bit / 8];
        syndrome[at / 8] |= (byte >> (bit % 8) & 1) << (at % 8);
    }
    syndrome
}

#[cfg(test)]
mod tests {
    use super::*;
    use mctiny_params::DEFAULT;

    #[test]
    fn the_last_column_of_blocks_has_none_of_the_keys_padding_bits() {
        let key = vec![0xff; DEFAULT.kem.public_key_bytes()];
        let block = cut_block(DEFAULT, &key, 0, DEFAULT.block_columns() - 1);
        // 5,413 columns leave 653 for the eighth block: 81 bytes and 5 bits.
        assert_eq!(block[80..DEFAULT.x / 8], [0xff, 0x1f, 0, 0, 0]);
    }
}
