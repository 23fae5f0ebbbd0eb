//! The portable decapsulator, which takes the steps of `decode.jinc` and `session_key.jinc`.

use super::basis::{to_basis, to_power_sums};
use super::batch::{Batch, add, gap, nonzero};
use super::layout::{Layout, VECTOR_BYTES};
use super::network::{to_code_order, to_field_order};
use super::recurrence::{find_recurrence, reverse_connection};
use super::transform::{evaluate_everywhere, sum_everywhere};
use super::vector::{Vector, mask_if_any};
use crate::portable::{Portable, hash};
use crate::{Backend, Key, Secret, code};
use mctiny_params::KemParams;
use zeroize::Zeroize;

/// Vectors in a word of the larger field.
const MAX_WORD: usize = 32;

impl code::Decapsulation for Portable {
    fn backend(&self) -> Backend {
        Backend::Portable
    }

    fn decapsulate(&self, kem: &KemParams, key: &[Vector], ciphertext: &[u8], out: &mut Key) -> u8 {
        let layout = Layout::of(kem);
        let (syndrome, confirmation) = ciphertext.split_at(kem.syndrome_bytes());
        let mut room = [Vector::NONE; MAX_WORD];
        let word = &mut room[..layout.word];
        for (vector, bytes) in word.iter_mut().zip(syndrome.chunks(VECTOR_BYTES)) {
            *vector = Vector::from_bytes(bytes);
        }
        let mut verdict = match kem.m {
            12 => decode::<12, 16>(kem, key, word),
            _ => decode::<13, 32>(kem, key, word),
        };

        let hash_word = |first: u8, verdict: u64, rest: &[u8], digest: &mut Key| {
            let mut preimage = Secret::<{ MAX_WORD * VECTOR_BYTES }>::default();
            let chunks = preimage.expose_mut().as_chunks_mut().0;
            for ((bytes, s), &e) in chunks.iter_mut().zip(&key[layout.rejection..]).zip(&*word) {
                *bytes = s.replaced(Vector::repeat(verdict), e).to_bytes();
            }
            hash(&[&[first], &preimage.expose()[..kem.error_bytes()], rest], digest.expose_mut());
        };
        if kem.confirmation {
            hash_word(2, verdict, &[], out);
            verdict &= !(Vector::from_bytes(out.expose()) ^ Vector::from_bytes(confirmation)).any();
        }
        hash_word(verdict as u8 & 1, verdict, ciphertext, out);
        room.zeroize();
        verdict as u8
    }
}

/// Turns a syndrome into the vector of weight t that has it, and returns all ones. If there is
/// none, it returns zero. `WORD` is the number of vectors in a word.
// Its own frame, so that the smaller field does not need the larger one's stack.
#[inline(never)]
fn decode<const M: usize, const WORD: usize>(
    kem: &KemParams,
    key: &[Vector],
    word: &mut [Vector],
) -> u64 {
    let (scales, layers) = key.split_at(Layout::of(kem).network);
    let scales = scales.as_chunks().0;
    let mut values = [[Vector::NONE; M]; WORD];

    to_field_order(M, layers, word);
    let mut received = sums_of(word, scales, &mut values);
    let mut series = received;
    to_power_sums(&mut series);
    find_recurrence(kem.t, &mut series);
    reverse_connection(kem.t, &mut series);
    to_basis(&mut series);
    evaluate_everywhere(&series, &mut values);
    for (roots, values) in word.iter_mut().zip(&values) {
        *roots = !nonzero(values);
    }

    // A root outside the support has the scale 0, and then lands past bit n.
    add(&mut received, &sums_of(word, scales, &mut values));
    let sums_differ = (nonzero(&received) & Vector::below(gap(M) * 2 * kem.t)).any();
    to_code_order(M, layers, word);
    let mut weight = 0u64;
    for (index, vector) in word.iter_mut().enumerate() {
        *vector = *vector & Vector::below(kem.n.saturating_sub(256 * index));
        weight = weight.wrapping_add(vector.weight());
    }
    for scratch in [values.as_flattened_mut(), &mut received, &mut series] {
        scratch.zeroize();
    }
    !(sums_differ | mask_if_any(weight ^ kem.t as u64))
}

/// The sums of X_k over the positions of `word`, each weighted by its scale.
fn sums_of<const M: usize>(
    word: &[Vector],
    scales: &[Batch<M>],
    values: &mut [Batch<M>],
) -> Batch<M> {
    for ((values, scales), &lanes) in values.iter_mut().zip(scales).zip(word) {
        *values = scales.map(|plane| plane & lanes);
    }
    sum_everywhere(values)
}
