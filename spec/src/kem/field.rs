//! The field with q = 2^m elements, as F₂\[z\] / f(z).

use crate::bytes::integer_at;

/// A field element. Bit i is the coefficient of z^i, so addition is `^`.
pub type Element = u16;

/// Bytes that encode an element.
pub const ELEMENT_BYTES: usize = 2;

/// The field of one size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// The degree m.
    pub degree: usize,
    /// f(z). Bit i is the coefficient of z^i.
    pub modulus: u32,
}

/// The remainder of one binary polynomial by another.
fn binary_remainder(dividend: u32, divisor: u32) -> u32 {
    let mut remainder = dividend;
    while remainder != 0 && remainder.ilog2() >= divisor.ilog2() {
        remainder ^= divisor << (remainder.ilog2() - divisor.ilog2());
    }
    remainder
}

fn is_irreducible(polynomial: u32) -> bool {
    let mut irreducible = true;
    for divisor in 2..2 << (polynomial.ilog2() / 2) {
        irreducible = irreducible && binary_remainder(polynomial, divisor) != 0;
    }
    irreducible
}

impl Field {
    /// The field of degree m, where f(z) is the least irreducible polynomial of that degree. This
    /// rule gives the standard's z^12 + z^3 + 1 and z^13 + z^4 + z^3 + z + 1.
    pub fn new(degree: usize) -> Field {
        let mut modulus = 1 << degree;
        while !is_irreducible(modulus) {
            modulus += 1;
        }
        Field { degree, modulus }
    }

    /// The element in the low m bits of the 16-bit word at `index`.
    pub fn element_at(&self, words: &[u8], index: usize) -> Element {
        (integer_at(words, ELEMENT_BYTES * index, ELEMENT_BYTES) % (1 << self.degree)) as Element
    }

    /// a · b.
    pub fn multiply(&self, a: Element, b: Element) -> Element {
        let mut product = 0;
        // a · z^i, reduced.
        let mut shifted = a as u32;
        for i in 0..self.degree {
            if (b >> i) & 1 == 1 {
                product ^= shifted;
            }
            shifted <<= 1;
            if shifted >> self.degree == 1 {
                shifted ^= self.modulus;
            }
        }
        product as Element
    }

    /// 1 / a, as a^(q − 2) = a^2 · a^4 ⋯ a^(q/2). That is 0 for 0.
    pub fn invert(&self, a: Element) -> Element {
        let mut inverse = 1;
        let mut power = a;
        for _ in 1..self.degree {
            power = self.multiply(power, power);
            inverse = self.multiply(inverse, power);
        }
        inverse
    }
}
