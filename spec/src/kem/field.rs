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

/// For each degree up to 16, the least binary polynomial without a proper factor. Among them are
/// the standard's z^12 + z^3 + 1 and z^13 + z^4 + z^3 + z + 1.
const MODULI: [u32; 17] = [
    0x1, 0x2, 0x7, 0xb, 0x13, 0x25, 0x43, 0x83, 0x11b, 0x203, 0x409, 0x805, 0x1009, 0x201b, 0x4021,
    0x8003, 0x1002b,
];

impl Field {
    /// The field of degree m, for m up to 16.
    pub fn new(degree: usize) -> Field {
        Field { degree, modulus: MODULI[degree] }
    }

    /// The element in the low m bits of a word.
    fn element_of(&self, word: u16) -> Element {
        word & ((1usize << self.degree) - 1) as u16
    }

    /// The element in the low m bits of the 16-bit word at `index`.
    pub fn element_at(&self, words: &[u8], index: usize) -> Element {
        self.element_of(integer_at(words, ELEMENT_BYTES * index, ELEMENT_BYTES) as u16)
    }

    /// a · z.
    fn times_z(&self, a: Element) -> Element {
        let overflows = (a >> (self.degree - 1)) & 1 == 1;
        self.element_of((a << 1) ^ if overflows { self.modulus as u16 } else { 0 })
    }

    /// a · b. Only the low m bits of each count.
    pub fn multiply(&self, a: Element, b: Element) -> Element {
        let mut product = 0;
        // a · z^i.
        let mut shifted = self.element_of(a);
        for i in 0..self.degree {
            if (b >> i) & 1 == 1 {
                product ^= shifted;
            }
            shifted = self.times_z(shifted);
        }
        product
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
