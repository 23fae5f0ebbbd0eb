//! Polynomials over the field, as their coefficients from the constant one up.

use super::field::{ELEMENT_BYTES, Element, Field};
use alloc::{vec, vec::Vec};

/// A polynomial. Entry i is the coefficient of the i-th power.
pub type Polynomial = Vec<Element>;

/// The monic polynomial whose other coefficients are in these 16-bit words.
pub fn monic_from_words(field: &Field, words: &[u8]) -> Polynomial {
    let mut polynomial = Vec::new();
    for i in 0..words.len() / ELEMENT_BYTES {
        polynomial.push(field.element_at(words, i));
    }
    polynomial.push(1);
    polynomial
}

/// The same polynomial without leading zeros, so that 0 is empty.
fn trim(polynomial: &[Element]) -> Polynomial {
    let mut len = 0;
    for i in 0..polynomial.len() {
        if polynomial[i] != 0 {
            len = i + 1;
        }
    }
    polynomial[0..len].to_vec()
}

/// a + factor · y^shift · b.
pub fn add_multiple(
    field: &Field,
    a: &[Element],
    factor: Element,
    shift: usize,
    b: &[Element],
) -> Polynomial {
    let mut sum = a.to_vec();
    if a.len() < shift + b.len() {
        sum.resize(shift + b.len(), 0);
    }
    for i in 0..b.len() {
        sum[shift + i] ^= field.multiply(b[i], factor);
    }
    trim(&sum)
}

/// The coefficient of the power `degree`.
pub fn coefficient(polynomial: &[Element], degree: usize) -> Element {
    if degree < polynomial.len() { polynomial[degree] } else { 0 }
}

/// The value at a point, by Horner's rule.
pub fn evaluate(field: &Field, polynomial: &[Element], point: Element) -> Element {
    let mut value = 0;
    for i in 0..polynomial.len() {
        value = field.multiply(value, point) ^ polynomial[polynomial.len() - 1 - i];
    }
    value
}

/// The remainder by a divisor whose last coefficient is not 0.
fn remainder(field: &Field, dividend: &[Element], divisor: &[Element]) -> Polynomial {
    let scale = field.invert(divisor[divisor.len() - 1]);
    let mut rest = trim(dividend);
    while rest.len() >= divisor.len() {
        let factor = field.multiply(rest[rest.len() - 1], scale);
        rest = add_multiple(field, &rest, factor, rest.len() - divisor.len(), divisor);
    }
    rest
}

/// a · b modulo a polynomial whose last coefficient is not 0.
pub fn multiply_mod(
    field: &Field,
    a: &[Element],
    b: &[Element],
    modulus: &[Element],
) -> Polynomial {
    let mut product = Vec::new();
    for i in 0..a.len() {
        product = add_multiple(field, &product, a[i], i, b);
    }
    remainder(field, &product, modulus)
}

fn are_coprime(field: &Field, a: &[Element], b: &[Element]) -> bool {
    let (mut a, mut b) = (trim(a), trim(b));
    while !b.is_empty() {
        let rest = remainder(field, &a, &b);
        a = b;
        b = rest;
    }
    a.len() == 1
}

/// Whether a monic polynomial is irreducible. Each irreducible polynomial of degree d divides
/// y^(q^d) − y, and a reducible one has a factor of at most half its degree.
pub fn is_irreducible(field: &Field, polynomial: &[Element]) -> bool {
    let mut power = vec![0, 1];
    let mut irreducible = true;
    for _ in 0..(polynomial.len() - 1) / 2 {
        for _ in 0..field.degree {
            power = multiply_mod(field, &power, &power, polynomial);
        }
        let difference = add_multiple(field, &power, 1, 1, &[1]);
        irreducible = irreducible && are_coprime(field, polynomial, &difference);
    }
    irreducible
}
