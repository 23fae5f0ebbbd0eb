//! The Poly1305 one-time authenticator, from RFC 8439, section 2.5.

use crate::bytes::Key;

/// Bytes in a tag.
pub const TAG_BYTES: usize = 16;

/// The integer high · 2^128 + low.
#[derive(Clone, Copy)]
struct Wide {
    high: u8,
    low: u128,
}

const ZERO: Wide = Wide { high: 0, low: 0 };

/// The bits of r that clamping keeps.
const CLAMP: u128 = 0x0ffffffc_0ffffffc_0ffffffc_0fffffff;

fn add(a: Wide, b: Wide) -> Wide {
    let low = a.low.wrapping_add(b.low);
    Wide { high: a.high + b.high + (low < a.low) as u8, low }
}

/// a + b modulo the prime 2^130 − 5, for a and b below it.
fn add_mod(a: Wide, b: Wide) -> Wide {
    let sum = add(a, b);
    // The sum reaches the prime exactly when 5 more reach 2^130.
    let raised = add(sum, Wide { high: 0, low: 5 });
    if raised.high >= 4 { Wide { high: raised.high - 4, low: raised.low } } else { sum }
}

/// a · r modulo the prime, by doubling and adding.
fn multiply_mod(a: Wide, r: u128) -> Wide {
    let mut product = ZERO;
    for i in 0..128usize {
        product = add_mod(product, product);
        if (r >> (127 - i)) & 1 == 1 {
            product = add_mod(product, a);
        }
    }
    product
}

/// The little-endian integer in at most 16 bytes.
fn integer(bytes: &[u8]) -> u128 {
    let mut integer = 0;
    for i in 0..bytes.len() {
        integer |= (bytes[i] as u128) << (8 * i);
    }
    integer
}

/// The integer in `chunk | 1`.
fn coefficient(chunk: &[u8]) -> Wide {
    if chunk.len() == 16 {
        Wide { high: 1, low: integer(chunk) }
    } else {
        Wide { high: 0, low: integer(chunk) + (1 << (8 * chunk.len())) }
    }
}

/// The tag of a message under the one-time key `r | s`.
pub fn poly1305(key: &Key, message: &[u8]) -> [u8; TAG_BYTES] {
    let r = integer(&key[0..16]) & CLAMP;
    let s = integer(&key[16..32]);
    let mut accumulator = ZERO;
    for i in 0..message.len().div_ceil(16) {
        let end = if 16 * i + 16 < message.len() { 16 * i + 16 } else { message.len() };
        accumulator = multiply_mod(add_mod(accumulator, coefficient(&message[16 * i..end])), r);
    }
    accumulator.low.wrapping_add(s).to_le_bytes()
}
