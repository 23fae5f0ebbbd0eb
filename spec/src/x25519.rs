//! X25519, from section 5 of RFC 7748, whose names the ladder uses.

pub mod field;

use crate::bytes::{KEY_BYTES, Key, bit};
use field::{BITS, add, decode, encode, invert, multiply, small, square, subtract};

/// (A − 2)/4, for the curve's A = 486662.
const A24: u32 = 121665;

/// decodeScalar25519: a multiple of 8, whose highest bit is bit 254.
fn decode_scalar(scalar: &Key) -> Key {
    let mut k = *scalar;
    k[0] &= 248;
    k[KEY_BYTES - 1] = (k[KEY_BYTES - 1] & 127) | 64;
    k
}

/// The u-coordinate of a scalar times a point. All inputs are accepted, and a point of small order
/// gives zero.
pub fn x25519(scalar: &Key, u: &Key) -> Key {
    let (k, x_1) = (decode_scalar(scalar), decode(u));
    // For the bits of k read so far, these are that multiple of the point and the next.
    let (mut lower, mut upper) = ((small(1), small(0)), (x_1, small(1)));
    for done in 0..BITS {
        let k_t = bit(&k, BITS - 1 - done);
        let ((x_2, z_2), (x_3, z_3)) = if k_t { (upper, lower) } else { (lower, upper) };
        let (a, b) = (add(x_2, z_2), subtract(x_2, z_2));
        let (c, d) = (add(x_3, z_3), subtract(x_3, z_3));
        let (aa, bb, da, cb) = (square(a), square(b), multiply(d, a), multiply(c, b));
        let e = subtract(aa, bb);
        let sum = (square(add(da, cb)), multiply(x_1, square(subtract(da, cb))));
        let double = (multiply(aa, bb), multiply(e, add(aa, multiply(small(A24), e))));
        (lower, upper) = if k_t { (sum, double) } else { (double, sum) };
    }
    let (x_2, z_2) = lower;
    encode(multiply(x_2, invert(z_2)))
}

/// A scalar times the base point, whose u is 9.
pub fn public_key(scalar: &Key) -> Key {
    let mut base = [0; KEY_BYTES];
    base[0] = 9;
    x25519(scalar, &base)
}
