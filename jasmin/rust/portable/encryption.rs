//! Partial encryption in plain Rust, for any parameters.

use super::{Portable, below, equal};
use crate::code;
use crate::encryption::Arrays;
use mctiny_params::Params;

/// Stands for a word that sets no bit of e. It lies past every slice.
const NOWHERE: u32 = 1 << 30;

/// For each word of the keystream, the bit of e that it sets, or [`NOWHERE`].
fn positions(params: &Params, stream: &[u8]) -> impl Iterator<Item = u32> + Clone {
    let kem = params.kem;
    let (words, _) = stream[..kem.seed_stream_bytes()].as_chunks();
    words.iter().scan(0u32, move |count, &word| {
        let position = u32::from(u16::from_le_bytes(word)) & ((1 << kem.m) - 1);
        let keep = below(position, kem.n as u32) & below(*count, kem.t as u32);
        *count = count.wrapping_sub(keep);
        Some(position & keep | NOWHERE & !keep)
    })
}

impl code::Encryption for Portable {
    fn seed_is_valid(&self, params: &Params, arrays: &Arrays) -> u8 {
        let mut positions = positions(params, &arrays.stream);
        let (mut count, mut repeats) = (0u32, 0);
        while let Some(position) = positions.next() {
            let kept = below(position, NOWHERE);
            count = count.wrapping_sub(kept);
            repeats |= kept & positions.clone().fold(0, |any, later| any | equal(position, later));
        }
        (equal(count, params.kem.t as u32) & !repeats) as u8 & 1
    }

    fn error_slice(&self, params: &Params, arrays: &mut Arrays, start: usize, bits: usize) {
        let (words, _) = arrays.error[..4 * bits.div_ceil(32)].as_chunks_mut();
        words.fill([0; 4]);
        for position in positions(params, &arrays.stream) {
            let inside = !below(position, start as u32) & below(position, (start + bits) as u32);
            let offset = position.wrapping_sub(start as u32) & inside;
            let bit = 1u32.wrapping_shl(offset) & inside;
            for (index, word) in words.iter_mut().enumerate() {
                let value = u32::from_le_bytes(*word) | bit & equal(offset / 32, index as u32);
                *word = value.to_le_bytes();
            }
        }
    }

    fn block_product(&self, params: &Params, arrays: &mut Arrays) {
        arrays.partial.fill(0);
        let rows = arrays.block[..params.block_bytes()].chunks_exact(params.x / 8);
        for (index, row) in rows.enumerate() {
            let mut sum = row.iter().zip(&arrays.slice).fold(0, |sum, (a, b)| sum ^ (a & b));
            for shift in [4, 2, 1] {
                sum ^= sum >> shift;
            }
            arrays.partial[index / 8] |= (sum & 1) << (index % 8);
        }
    }

    fn assemble_piece(&self, params: &Params, arrays: &mut Arrays, rows: usize) {
        let columns = params.block_columns();
        let partials = arrays.partials.chunks_exact(params.partial_bytes()).take(rows * columns);
        for (index, partial) in partials.enumerate() {
            for bit in 0..params.y {
                let target = index / columns * params.y + bit;
                arrays.piece[target / 8] ^= (partial[bit / 8] >> (bit % 8) & 1) << (target % 8);
            }
        }
    }
}
