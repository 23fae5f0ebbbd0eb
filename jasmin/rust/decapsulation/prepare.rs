//! Checking a secret key, and the work that depends on it alone. Nothing here branches on the key.

use super::basis::to_basis;
use super::batch::{self, Batch, add_to_lane, gap, nonzero, product, repeat_first};
use super::layout::{Layout, VECTOR_BYTES};
use super::network;
use super::recurrence::find_recurrence;
use super::transform::evaluate_everywhere;
use super::vector::{Vector, mask_if_any};
use mctiny_params::{KEY_BYTES, KemParams};

/// What round 4 puts at the start of a secret key: the seed and the pivots.
const HEADER_BYTES: usize = KEY_BYTES + 8;

/// Each is zero unless the key has that fault.
pub struct Faults {
    pub padding: u8,
    pub polynomial: u8,
}

/// Fills `prepared`, which starts as zeros. `WORD` is the number of vectors in a word.
#[inline(never)]
pub fn prepare<const M: usize, const WORD: usize>(
    kem: &KemParams,
    secret_key: &[u8],
    prepared: &mut [Vector],
) -> Faults {
    let (stored, rest) = secret_key[HEADER_BYTES..].split_at(2 * kem.t);
    let (control_bits, rejection_string) = rest.split_at(rest.len() - kem.error_bytes());
    let layout = Layout::of(kem);
    let (rest, rejection) = prepared.split_at_mut(layout.rejection);
    let (scales, layers) = rest.split_at_mut(layout.network);

    for (vector, bytes) in rejection.iter_mut().zip(rejection_string.chunks(VECTOR_BYTES)) {
        *vector = Vector::from_bytes(bytes);
    }
    network::expand(M, control_bits, layers);
    let mut support: [Vector; WORD] =
        core::array::from_fn(|index| Vector::below(kem.n.saturating_sub(256 * index)));
    network::to_field_order(M, layers, &mut support);

    // The leading 1 is not stored, so g is monic and of degree t whatever the key holds.
    let coefficients = stored.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair)).chain([1]);
    let spare_bits = coefficients.clone().fold(0, |bits, coefficient| bits | coefficient >> M);
    let has_root = write_scales::<M>(coefficients.clone(), &support, scales.as_chunks_mut().0);
    let repeats = has_repeated_factor::<M>(kem.t, coefficients.rev());
    zeroize::Zeroize::zeroize(&mut support);
    Faults { padding: mask_if_any(spare_bits.into()) as u8, polynomial: (has_root | repeats) as u8 }
}

fn series_of<const M: usize>(terms: impl Iterator<Item = u16>) -> Batch<M> {
    let mut series = [Vector::NONE; M];
    terms.enumerate().for_each(|(k, term)| add_to_lane(&mut series, gap(M) * k, term));
    series
}

/// Writes 1 / g² at each position of the support, and 0 elsewhere. Returns all ones if g has a root
/// in the support, else zero.
fn write_scales<const M: usize>(
    g: impl Iterator<Item = u16>,
    support: &[Vector],
    scales: &mut [Batch<M>],
) -> u64 {
    let mut series = series_of(g);
    to_basis(&mut series);
    evaluate_everywhere(&series, scales);
    let mut roots = Vector::NONE;
    for (values, &lanes) in scales.iter_mut().zip(support) {
        roots = roots | (lanes & !nonzero(values));
        *values = batch::inverse(&product(values, values)).map(|plane| plane & lanes);
    }
    roots.any()
}

/// All ones if g has a repeated factor, else zero. Its coefficients come from the leading one down.
///
/// The shortest recurrence in the expansion of g′ / g has the order of that fraction's denominator
/// in lowest terms. That is t exactly if g and g′ are coprime.
fn has_repeated_factor<const M: usize>(t: usize, g: impl Iterator<Item = u16> + Clone) -> u64 {
    let divisor = series_of::<M>(g.clone());
    let derivative = g.enumerate().map(|(k, term)| if (t - k) % 2 == 1 { term } else { 0 });
    let (mut remainder, mut expansion) = (series_of::<M>(derivative), [Vector::NONE; M]);
    for _ in 0..1 << (M - 5) {
        let term = repeat_first(&remainder);
        let multiple = product(&term, &divisor);
        for bit in 0..M {
            remainder[bit] = (remainder[bit] ^ multiple[bit]).down(gap(M), 0);
            expansion[bit] = expansion[bit].down(gap(M), term[bit].0[0] & 1);
        }
    }
    mask_if_any(find_recurrence(t, &mut expansion))
}
