//! How often a random seed E stands for an error vector.

use crate::KemParams;

/// The server draws seeds for each query 0 until one is valid. It may need this many on average.
pub const MAX_SEED_DRAWS: usize = 1000;

impl KemParams {
    /// The chance that t of a seed's 2t words are below n, and that the first t of those differ.
    /// The code must pass [`KemParams::check`].
    pub fn valid_seed_chance(&self) -> f64 {
        let (n, field) = (self.n as f64, (1u32 << self.m) as f64);
        let distinct: f64 = (0..self.t).map(|earlier| 1.0 - earlier as f64 / n).product();
        distinct * binomial_tail(2 * self.t, n / field, self.t)
    }
}

/// The chance of at least `least` successes. Terms are taken relative to the likeliest, since they
/// could all be too small for a float.
fn binomial_tail(trials: usize, success: f64, least: usize) -> f64 {
    let likeliest = (((trials + 1) as f64 * success) as usize).min(trials);
    // The term for k + 1 successes over that for k.
    let ratio = |k: usize| (trials - k) as f64 * success / ((k + 1) as f64 * (1.0 - success));
    let above = (likeliest..trials).scan(1.0, |term, k| {
        *term *= ratio(k);
        Some((k + 1, *term))
    });
    let below = (0..likeliest).rev().scan(1.0, |term, k| {
        *term /= ratio(k);
        Some((k, *term))
    });
    let terms = above.chain(below).chain([(likeliest, 1.0)]);
    let (tail, all) = terms.fold((0.0, 0.0), |(tail, all), (k, term)| {
        (if k >= least { tail + term } else { tail }, all + term)
    });
    tail / all
}
