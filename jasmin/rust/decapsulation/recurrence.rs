//! Berlekamp-Massey, with neither divisions nor inner products. `recurrence.jinc` has the same
//! steps.

use super::batch::{self, Batch, gap, nonzero, repeat_first, sum_of_products};
use super::vector::{Vector, mask};

/// Turns the power sums into a series that ends with the first 2t coefficients of their connection
/// polynomial C, times some element that is not 0. Returns 2t minus twice the recurrence's order.
///
/// Before step k the series holds the terms of C · sums from k on, followed by C. The last of those
/// is in `overflow`. `earlier` holds the same, from term k + 1 on, for the earlier C times x^age.
pub fn find_recurrence<const M: usize>(t: usize, series: &mut Batch<M>) -> u64 {
    let mut hole = Vector::NONE.down(gap(M), 1);
    let mut earlier = series.map(|plane| plane & !hole);
    let mut earlier_discrepancy = batch::repeat::<M>(1);
    let mut overflow: [u64; M] = core::array::from_fn(|bit| u64::from(bit == 0));
    // The term after the last of `earlier`, and the step minus twice the order.
    let (mut extra, mut slack) = (1, 0u64);
    for _ in 0..2 * t {
        let discrepancy = repeat_first(series);
        let advanced = core::array::from_fn(|bit| series[bit].down(gap(M), overflow[bit]));
        *series = sum_of_products(&[[&earlier_discrepancy, &advanced], [&discrepancy, &earlier]]);

        let grows = mask(nonzero(&discrepancy).0[0] & !slack >> 63);
        let lanes = Vector::repeat(grows);
        hole = hole.down(gap(M), 0);
        for bit in 0..M {
            earlier[bit] = earlier[bit].replaced(lanes, advanced[bit]) & !hole;
            earlier_discrepancy[bit] = earlier_discrepancy[bit].replaced(lanes, discrepancy[bit]);
            overflow[bit] = discrepancy[bit].0[0] & extra;
        }
        extra &= !grows;
        slack = (slack ^ grows).wrapping_sub(!grows);
    }
    slack
}

/// From that series to the locator, whose coefficient of x^i is C's of x^(t − i).
pub fn reverse_connection<const M: usize>(t: usize, series: &mut Batch<M>) {
    let last = gap(M) * t;
    for plane in series {
        let reversed = (0..8).fold(*plane, |x, bit| x ^ x.pair_sums(bit));
        *plane = reversed.down(64, 0).down(last - 65, 0) & Vector::below(last + 1);
    }
}
