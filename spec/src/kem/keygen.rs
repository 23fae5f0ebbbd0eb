//! Key generation.

use super::KemError;
use super::field::{ELEMENT_BYTES, Element, Field};
use super::goppa;
use super::matrix::{reduce, swap_columns};
use super::polynomial::{
    Polynomial, add_multiple, coefficient, is_irreducible, monic_from_words, multiply_mod,
};
use super::secret_key::{SecretKey, serialise};
use crate::bytes::{KEY_BYTES, Key, bit_slice, concat, integer_at, integer_bytes, key_at};
use crate::params::Params;
use crate::shake::shake256;
use alloc::{vec, vec::Vec};

/// Bytes in the number by which a field element is sorted (σ₂ / 8).
const SORT_KEY_BYTES: usize = 4;
/// The μ of the `f` variants.
const FREE_PIVOTS: usize = 32;
/// The ν of the `f` variants.
const PIVOT_WINDOW: usize = 64;

/// Which matrices key generation accepts. Keys of both forms work alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Only those that reduce to (I | T), which about 29% do.
    Systematic,
    /// The `f` variants: also those that do after moving some of the last 32 pivots.
    SemiSystematic,
}

impl Form {
    /// The standard's (μ, ν).
    fn mu_nu(self) -> (usize, usize) {
        match self {
            Form::Systematic => (0, 0),
            Form::SemiSystematic => (FREE_PIVOTS, PIVOT_WINDOW),
        }
    }

    /// Whether the matrix has room for this form, as it does at all of the standard's sizes.
    pub fn fits(self, params: &Params) -> bool {
        let (mu, nu) = self.mu_nu();
        params.rows() >= mu && params.columns() >= nu - mu
    }
}

/// A key pair, as bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyPair {
    /// The rows of T, each padded to whole bytes.
    pub public_key: Vec<u8>,
    /// See [`secret_key`](super::secret_key).
    pub secret_key: Vec<u8>,
}

/// F(y), which defines the field with q^t elements. The standard fixes it for its own sizes. For
/// others, this spec takes the first irreducible one of a pseudorandom sequence.
pub fn extension_modulus(field: &Field, t: usize) -> Polynomial {
    let lower_terms: &[Element] = match (field.degree, t) {
        // y^3 + y + z
        (12, 64) => &[2, 1, 0, 1],
        // y^10 + y^9 + y^6 + 1
        (13, 96) => &[1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 1],
        // y^8 + 1
        (13, 119) => &[1, 0, 0, 0, 0, 0, 0, 0, 1],
        // y^7 + y^2 + y + 1
        (13, 128) => &[1, 1, 1, 0, 0, 0, 0, 1],
        _ => &[],
    };
    let mut modulus = add_multiple(field, lower_terms, 1, t, &[1]);
    let mut counter = 0;
    while lower_terms.is_empty() && !is_irreducible(field, &modulus) {
        modulus = monic_from_words(field, &shake256(&integer_bytes(counter, 8), ELEMENT_BYTES * t));
        counter += 1;
    }
    modulus
}

/// Irreducible: the minimal polynomial of a random β in F_q\[y\] / F(y), if its degree is t.
///
/// It solves g₀ + g₁β + ⋯ + gₜ₋₁β^(t−1) = β^t, one equation for each power of y.
fn irreducible(field: &Field, modulus: &[Element], random: &[u8]) -> Option<Polynomial> {
    let t = modulus.len() - 1;
    let beta = &monic_from_words(field, random)[0..t];
    let mut equations = vec![Vec::new(); t];
    let mut power = vec![1];
    for _ in 0..t + 1 {
        for row in 0..t {
            equations[row].push(coefficient(&power, row));
        }
        power = multiply_mod(field, &power, beta, modulus);
    }
    for column in 0..t {
        let mut source = column;
        while source < t && coefficient(&equations[source], column) == 0 {
            source += 1;
        }
        if source == t {
            return None;
        }
        equations.swap(column, source);
        let scale = field.invert(equations[column][column]);
        let pivot = add_multiple(field, &[], scale, 0, &equations[column]);
        for row in 0..t {
            let factor = coefficient(&equations[row], column);
            equations[row] = add_multiple(field, &equations[row], factor, 0, &pivot);
        }
        equations[column] = pivot;
    }
    let mut polynomial = Vec::new();
    for row in 0..t {
        polynomial.push(coefficient(&equations[row], t));
    }
    polynomial.push(1);
    Some(polynomial)
}

/// FieldOrdering: the permutation π that sorts q random numbers, if they are all different.
fn field_ordering(random: &[u8]) -> Option<Vec<usize>> {
    let mut pairs = Vec::new();
    for i in 0..random.len() / SORT_KEY_BYTES {
        pairs.push((integer_at(random, SORT_KEY_BYTES * i, SORT_KEY_BYTES), i));
    }
    pairs.sort();
    let mut ordering = Vec::new();
    for i in 0..pairs.len() {
        if i > 0 && pairs[i - 1].0 == pairs[i].0 {
            return None;
        }
        ordering.push(pairs[i].1);
    }
    Some(ordering)
}

/// MatGen: the public key of a draft secret key, and that secret key with its pivots recorded and
/// its field ordering following the columns that moved.
fn generate_matrix(params: &Params, form: Form, draft: SecretKey) -> Option<KeyPair> {
    let (mu, nu) = form.mu_nu();
    let code = goppa::code(params, &draft.goppa_polynomial, &draft.ordering);
    let (mut matrix, pivots) = reduce(goppa::parity_check_matrix(params, &code), mu, nu)?;
    let mut key = draft;
    let diagonal = params.rows() - mu;
    for row in diagonal..params.rows() {
        matrix = swap_columns(matrix, row, pivots[row]);
        key.ordering.swap(row, pivots[row]);
        key.pivots ^= (1 << (row - diagonal)) ^ (1 << (pivots[row] - diagonal));
    }
    let mut public_key = Vec::new();
    for row in 0..params.rows() {
        public_key.extend_from_slice(&bit_slice(&matrix[row], params.rows(), params.columns()));
    }
    Some(KeyPair { public_key, secret_key: serialise(params, &key) })
}

/// SeededKeyGen: the key pair of a random seed δ. Each attempt expands its seed to the randomness
/// that it needs and the seed of the next attempt.
pub fn generate_key_pair(params: &Params, form: Form, seed: &Key) -> Result<KeyPair, KemError> {
    if !form.fits(params) {
        return Err(KemError::NoSuchForm);
    }
    let field = Field::new(params.m);
    let modulus = extension_modulus(&field, params.t);
    let ordering_start = params.error_bytes();
    let polynomial_start = ordering_start + (SORT_KEY_BYTES << params.m);
    let seed_start = polynomial_start + ELEMENT_BYTES * params.t;
    let mut seed = *seed;
    loop {
        let random = shake256(&concat(&[64], &seed), seed_start + KEY_BYTES);
        let ordering = field_ordering(&random[ordering_start..polynomial_start]);
        let polynomial = irreducible(&field, &modulus, &random[polynomial_start..seed_start]);
        if let (Some(ordering), Some(goppa_polynomial)) = (ordering, polynomial) {
            let rejection_string = bit_slice(&random, 0, params.n);
            let pivots = (1 << FREE_PIVOTS) - 1;
            let draft = SecretKey { seed, pivots, goppa_polynomial, ordering, rejection_string };
            if let Some(pair) = generate_matrix(params, form, draft) {
                return Ok(pair);
            }
        }
        seed = key_at(&random, seed_start);
    }
}
