//! The integers modulo p = 2²⁵⁵ − 19.

use crate::bytes::{Key, bit, key_at, pack};

/// Bits in p.
pub const BITS: usize = 255;
const DIGITS: usize = 5;
const DIGIT_BITS: usize = BITS / DIGITS;
const BASE: u128 = 1 << DIGIT_BITS;

/// An integer below p, as its digits in base 2⁵¹ from the lowest.
pub type Element = [u128; DIGITS];

const P: Element = [BASE - 19, BASE - 1, BASE - 1, BASE - 1, BASE - 1];

/// The remainder modulo p of an integer whose digits may be as large as 2¹²⁰.
fn reduce(digits: Element) -> Element {
    let mut a = digits;
    // A carry out of the top comes back as 19. The second pass has a carry of at most 1 there, and
    // the third has none.
    for _ in 0..3 {
        for i in 0..DIGITS - 1 {
            a[i + 1] += a[i] / BASE;
            a[i] %= BASE;
        }
        a[0] += 19 * (a[DIGITS - 1] / BASE);
        a[DIGITS - 1] %= BASE;
    }
    if a[1..DIGITS] == P[1..DIGITS] && a[0] >= P[0] { [a[0] - P[0], 0, 0, 0, 0] } else { a }
}

/// A small integer.
pub fn small(value: u32) -> Element {
    [value as u128, 0, 0, 0, 0]
}

/// a + b.
pub fn add(a: Element, b: Element) -> Element {
    let mut sum = a;
    for i in 0..DIGITS {
        sum[i] += b[i];
    }
    reduce(sum)
}

/// a − b, as a + 2p − b, in which no digit is negative.
pub fn subtract(a: Element, b: Element) -> Element {
    let mut difference = a;
    for i in 0..DIGITS {
        difference[i] += 2 * P[i] - b[i];
    }
    reduce(difference)
}

/// a·b.
pub fn multiply(a: Element, b: Element) -> Element {
    let mut product = [0; DIGITS];
    for i in 0..DIGITS {
        for j in 0..DIGITS {
            let wrap = if i + j < DIGITS { 1 } else { 19 };
            product[(i + j) % DIGITS] += wrap * a[i] * b[j];
        }
    }
    reduce(product)
}

/// a².
pub fn square(a: Element) -> Element {
    multiply(a, a)
}

/// a to the power p − 2: the inverse of a, or 0 for 0.
pub fn invert(a: Element) -> Element {
    let exponent = encode(subtract(small(0), small(2)));
    let mut power = small(1);
    for done in 0..BITS {
        power = square(power);
        if bit(&exponent, BITS - 1 - done) {
            power = multiply(power, a);
        }
    }
    power
}

/// decodeUCoordinate: the top bit is ignored, and the rest is taken modulo p.
pub fn decode(bytes: &Key) -> Element {
    let mut a = [0; DIGITS];
    for k in 0..BITS {
        a[k / DIGIT_BITS] |= (bit(bytes, k) as u128) << (k % DIGIT_BITS);
    }
    reduce(a)
}

/// encodeUCoordinate.
pub fn encode(a: Element) -> Key {
    let mut bits = [false; BITS];
    for k in 0..BITS {
        bits[k] = (a[k / DIGIT_BITS] >> (k % DIGIT_BITS)) & 1 == 1;
    }
    key_at(&pack(&bits), 0)
}
