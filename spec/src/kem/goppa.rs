//! Binary Goppa codes: the parity-check matrix, and decoding.

use super::field::{Element, Field};
use super::matrix::Matrix;
use super::polynomial::{Polynomial, add_multiple, coefficient, evaluate};
use crate::bytes::{bit, pack};
use crate::params::Params;
use alloc::{vec, vec::Vec};

/// The code Γ: the words w with Σ wᵢ / (y − αᵢ) = 0 modulo g.
#[derive(Clone, Debug)]
pub struct Code {
    field: Field,
    /// g.
    polynomial: Polynomial,
    /// α₀, …, αₙ₋₁.
    support: Vec<Element>,
}

/// The low m bits of a word, in the opposite order.
fn reversed_bits(m: usize, word: u16) -> Element {
    let mut reversed = 0;
    for k in 0..m {
        reversed |= ((word >> k) & 1) << (m - 1 - k);
    }
    reversed
}

/// The code of a Goppa polynomial and a field ordering π. αᵢ is π(i) with its m bits reversed.
pub fn code(params: &Params, polynomial: &[Element], ordering: &[usize]) -> Code {
    let mut support = Vec::new();
    for i in 0..params.n {
        support.push(reversed_bits(params.m, ordering[i] as u16));
    }
    Code { field: Field::new(params.m), polynomial: polynomial.to_vec(), support }
}

/// 1 / g(αᵢ).
fn column_scale(code: &Code, i: usize) -> Element {
    code.field.invert(evaluate(&code.field, &code.polynomial, code.support[i]))
}

/// The first two steps of MatGen: the t × n matrix of the αⱼ^i / g(αⱼ), with each entry written
/// as a column of m bits.
pub fn parity_check_matrix(params: &Params, code: &Code) -> Matrix {
    let mut entries = Vec::new();
    for j in 0..params.n {
        entries.push(column_scale(code, j));
    }
    let mut matrix = Vec::new();
    for _ in 0..params.t {
        for k in 0..params.m {
            let mut row = vec![false; params.n];
            for j in 0..params.n {
                row[j] = (entries[j] >> k) & 1 == 1;
            }
            matrix.push(pack(&row));
        }
        for j in 0..params.n {
            entries[j] = code.field.multiply(entries[j], code.support[j]);
        }
    }
    matrix
}

/// The 2t sums Σ wᵢ αᵢ^k / g(αᵢ)². As g has no repeated factor, g² defines the same code, so two
/// words have the same sums exactly when they differ by a codeword.
fn power_sums(params: &Params, code: &Code, word: &[u8]) -> Vec<Element> {
    let mut sums = vec![0; 2 * params.t];
    for i in 0..params.n {
        if bit(word, i) {
            let scale = column_scale(code, i);
            let mut term = code.field.multiply(scale, scale);
            for k in 0..2 * params.t {
                sums[k] ^= term;
                term = code.field.multiply(term, code.support[i]);
            }
        }
    }
    sums
}

/// The monic characteristic polynomial of the shortest linear recurrence that a sequence obeys,
/// by the algorithm of Berlekamp and Massey.
fn shortest_recurrence(field: &Field, sequence: &[Element]) -> Polynomial {
    let (mut connection, mut order) = (vec![1], 0);
    // The connection polynomial from before the order last grew, its discrepancy, and its age.
    let (mut earlier, mut earlier_discrepancy, mut age) = (vec![1], 1, 1);
    for k in 0..sequence.len() {
        let mut discrepancy = 0;
        for i in 0..order + 1 {
            discrepancy ^= field.multiply(coefficient(&connection, i), sequence[k - i]);
        }
        let factor = field.multiply(discrepancy, field.invert(earlier_discrepancy));
        let corrected = add_multiple(field, &connection, factor, age, &earlier);
        if discrepancy != 0 && 2 * order <= k {
            order = k + 1 - order;
            earlier = connection;
            earlier_discrepancy = discrepancy;
            age = 0;
        }
        connection = corrected;
        age += 1;
    }
    let mut characteristic = Vec::new();
    for i in 0..order + 1 {
        characteristic.push(coefficient(&connection, order - i));
    }
    characteristic
}

/// Decode: the vector e of weight t with this syndrome, if there is one.
///
/// The syndrome followed by zeros is a word with that same syndrome under (I | T), so it differs
/// from e by a codeword and has e's power sums. Their recurrence vanishes at the αᵢ where eᵢ = 1.
pub fn decode(params: &Params, code: &Code, syndrome: &[u8]) -> Option<Vec<u8>> {
    let sums = power_sums(params, code, syndrome);
    let locator = shortest_recurrence(&code.field, &sums);
    let mut bits = vec![false; params.n];
    let mut weight = 0;
    for i in 0..params.n {
        bits[i] = evaluate(&code.field, &locator, code.support[i]) == 0;
        weight += bits[i] as usize;
    }
    let error = pack(&bits);
    if weight == params.t && power_sums(params, code, &error) == sums { Some(error) } else { None }
}
