//! The back end for machines that the Jasmin kernels do not run on: the RustCrypto crates, and
//! partial encryption in plain Rust for any parameters.
//!
//! The code has no branch or index that depends on a secret, but nothing binds the compiler to
//! keep it so.

use crate::arrays::{
    AUTH_KEY_BYTES, BLOCK_BYTES, BoxArrays, EncryptionArrays, HashArrays, stride_for,
};
use crate::code;
use mctiny_params::{KemParams, NONCE_BYTES, Params, TAG_BYTES};
use poly1305::universal_hash::KeyInit;
use salsa20::cipher::{KeyIvInit, StreamCipher};
use shake::{ExtendableOutput, Update};

pub struct Portable;

/// All ones if `a < b`, else zero. Both must be below 2^31.
fn below(a: u32, b: u32) -> u32 {
    // Hidden from the optimiser, which would otherwise know that the mask has two values, and
    // may then branch on it.
    core::hint::black_box(a.wrapping_sub(b) >> 31).wrapping_neg()
}

/// All ones if `a == b`, else zero. Both must be below 2^31.
fn equal(a: u32, b: u32) -> u32 {
    below(a ^ b, 1)
}

impl Portable {
    /// Leaves each lane's Poly1305 key in the output, and then its text XOR the rest of its
    /// stream. Returns the distance between lanes.
    fn encrypt(&self, arrays: &mut BoxArrays, lanes: usize, len: usize) -> usize {
        let stride = stride_for(AUTH_KEY_BYTES + len);
        let [input, _] = &mut arrays.staging;
        for lane in input.chunks_exact_mut(stride).take(lanes) {
            lane[..AUTH_KEY_BYTES].fill(0);
        }
        code::Symmetric::xsalsa20_xor(self, arrays, lanes, stride / BLOCK_BYTES);
        stride
    }
}

/// The tag of the text in `lane`, under the key that starts `output`.
fn tag_of(output: &[u8], lane: &[u8], len: usize) -> [u8; TAG_BYTES] {
    let key: &[u8; AUTH_KEY_BYTES] = output.first_chunk().expect("a lane is at least one block");
    poly1305::Poly1305::new(key.into()).compute_unpadded(&lane[AUTH_KEY_BYTES..][..len]).into()
}

impl code::Symmetric for Portable {
    fn xsalsa20_xor(&self, arrays: &mut BoxArrays, lanes: usize, blocks: usize) {
        let stride = blocks * BLOCK_BYTES;
        let [input, output] = &mut arrays.staging;
        for lane in 0..lanes {
            let nonce: &[u8; NONCE_BYTES] =
                arrays.nonces[lane].first_chunk().expect("padded nonce");
            let range = lane * stride..(lane + 1) * stride;
            salsa20::XSalsa20::new((&arrays.keys[lane]).into(), nonce.into())
                .apply_keystream_b2b(&input[range.clone()], &mut output[range]);
        }
    }

    fn seal(&self, arrays: &mut BoxArrays, lanes: usize, len: usize) {
        let stride = self.encrypt(arrays, lanes, len);
        let [_, output] = &arrays.staging;
        for (tag, lane) in arrays.tags[..lanes].iter_mut().zip(output.chunks_exact(stride)) {
            *tag = tag_of(lane, lane, len);
        }
    }

    fn open(&self, arrays: &mut BoxArrays, lanes: usize, len: usize) -> u8 {
        let stride = self.encrypt(arrays, lanes, len);
        let [input, output] = &arrays.staging;
        let mut verdicts = 0;
        for (lane, received) in arrays.tags[..lanes].iter().enumerate() {
            let start = lane * stride;
            let computed = zeroize::Zeroizing::new(tag_of(&output[start..], &input[start..], len));
            let difference = computed.iter().zip(received).fold(0, |sum, (a, b)| sum | (a ^ b));
            verdicts |= equal(difference.into(), 0) as u8 & 1 << lane;
        }
        verdicts
    }

    fn x25519(&self, scalar: &[u8; 32], point: &[u8; 32], product: &mut [u8; 32]) {
        *product = curve25519_dalek::MontgomeryPoint(*point).mul_clamped(*scalar).0;
    }

    fn shake256(&self, arrays: &mut HashArrays, lanes: usize, len: usize) {
        for (message, digest) in arrays.messages.iter().zip(&mut arrays.digests).take(lanes) {
            hash(&[&message[..len]], digest);
        }
    }

    fn finalise(&self, kem: &KemParams, arrays: &mut HashArrays) {
        let (error, rest) = arrays.messages[0][1..].split_at(kem.error_bytes());
        let [confirmation, session_key, ..] = &mut arrays.digests;
        hash(&[&[2], error], confirmation);
        let confirmation = &confirmation[..kem.confirmation_bytes()];
        hash(&[&[1], error, &rest[..kem.syndrome_bytes()], confirmation], session_key);
    }
}

pub fn hash(parts: &[&[u8]], digest: &mut [u8]) {
    let mut sponge = shake::Shake256::default();
    for part in parts {
        sponge.update(part);
    }
    sponge.finalize_xof_into(digest);
}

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
    fn seed_is_valid(&self, params: &Params, arrays: &EncryptionArrays) -> u8 {
        let mut positions = positions(params, &arrays.stream);
        let (mut count, mut repeats) = (0u32, 0);
        while let Some(position) = positions.next() {
            let kept = below(position, NOWHERE);
            count = count.wrapping_sub(kept);
            repeats |= kept & positions.clone().fold(0, |any, later| any | equal(position, later));
        }
        (equal(count, params.kem.t as u32) & !repeats) as u8 & 1
    }

    fn error_slice(
        &self,
        params: &Params,
        arrays: &mut EncryptionArrays,
        start: usize,
        bits: usize,
    ) {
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

    fn block_product(&self, params: &Params, arrays: &mut EncryptionArrays) {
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

    fn assemble_piece(&self, params: &Params, arrays: &mut EncryptionArrays, rows: usize) {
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
