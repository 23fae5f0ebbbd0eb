//! The additive FFT in the basis X, and its transpose. Position p is lane p % 256 of batch p / 256.

use super::basis::{Level, paired_bit};
use super::batch::{Batch, add, product};
use super::vector::Vector;

/// The value at each position moves to the position with bits `bit` and m − 1 exchanged.
fn trade_halves<const M: usize>(values: &mut [Batch<M>], bit: usize) {
    let (lows, highs) = values.split_at_mut(values.len() / 2);
    for (low, high) in lows.as_flattened_mut().iter_mut().zip(highs.as_flattened_mut()) {
        (*low, *high) = low.trade(*high, bit);
    }
}

fn transform_level<const M: usize>(values: &mut [Batch<M>], level: usize, transposed: bool) {
    let bit = paired_bit(M, level);
    let stride = if bit < 8 { values.len() / 2 } else { 1 << (bit - 8) };
    if bit < 8 {
        trade_halves(values, bit);
    }
    for (index, block) in values.chunks_exact_mut(2 * stride).enumerate() {
        let twiddles = Level::all()[level].twiddles(2 * stride * index);
        let (lows, highs) = block.split_at_mut(stride);
        for (low, high) in lows.iter_mut().zip(highs) {
            if transposed {
                add(low, high);
                add(high, &product(&twiddles, low));
            } else {
                add(low, &product(&twiddles, high));
                add(high, low);
            }
        }
    }
    if bit < 8 {
        trade_halves(values, bit);
    }
}

/// Sets `values` to those of the polynomial whose coefficients of X_k are `series`.
pub fn evaluate_everywhere<const M: usize>(series: &Batch<M>, values: &mut [Batch<M>]) {
    let gap_bits = 13 - M;
    values[0] = series.map(|plane| (0..gap_bits).fold(plane, |x, bit| x.trade(x, bit).0));
    for bit in gap_bits..5 {
        let (lows, highs) = values.split_at_mut(1 << (bit - gap_bits));
        for (low, high) in lows.as_flattened_mut().iter_mut().zip(highs.as_flattened_mut()) {
            (*low, *high) = low.trade(*low, bit);
        }
    }
    for level in (0..M - 5).rev() {
        transform_level(values, level, false);
    }
}

/// The series whose term k is the sum, over all positions, of the value times X_k of the point.
/// `values` is used up.
pub fn sum_everywhere<const M: usize>(values: &mut [Batch<M>]) -> Batch<M> {
    for level in 0..M - 5 {
        transform_level(values, level, true);
    }
    let fold = |low: Vector, high: Vector, bit: usize| {
        let (low, high) = low.trade(high, bit);
        low ^ high
    };
    let gap_bits = 13 - M;
    for bit in (gap_bits..5).rev() {
        let (lows, highs) = values.split_at_mut(1 << (bit - gap_bits));
        for (low, high) in lows.as_flattened_mut().iter_mut().zip(highs.as_flattened()) {
            *low = fold(*low, *high, bit);
        }
    }
    values[0].map(|plane| (0..gap_bits).fold(plane, |x, bit| fold(x, Vector::NONE, bit)))
}
