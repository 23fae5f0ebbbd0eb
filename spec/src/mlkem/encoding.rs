//! Polynomials as bytes, and their compression (section 4.2.1).

use super::K;
use super::ring::{N, Polynomial, Q, Vector};
use crate::bytes::{bit, pack};
use alloc::{vec, vec::Vec};

/// ByteEncode (Algorithm 5): d bits for each coefficient.
pub fn byte_encode(d: usize, f: &Polynomial) -> Vec<u8> {
    let mut bits = vec![false; N * d];
    for i in 0..N {
        for j in 0..d {
            bits[i * d + j] = (f[i] >> j) & 1 == 1;
        }
    }
    pack(&bits)
}

/// ByteDecode (Algorithm 6). Only for d = 12 can a value reach q, and it is then reduced.
pub fn byte_decode(d: usize, bytes: &[u8]) -> Polynomial {
    let mut f = [0; N];
    for i in 0..N {
        for j in 0..d {
            f[i] += (bit(bytes, i * d + j) as usize) << j;
        }
        f[i] %= Q;
    }
    f
}

/// [`byte_encode`] of each polynomial, end to end.
pub fn encode_vector(d: usize, v: &Vector) -> Vec<u8> {
    let mut bytes = Vec::new();
    for i in 0..K {
        bytes.extend_from_slice(&byte_encode(d, &v[i]));
    }
    bytes
}

/// [`byte_decode`] of each 32·d bytes.
pub fn decode_vector(d: usize, bytes: &[u8]) -> Vector {
    let mut v = [[0; N]; K];
    for i in 0..K {
        v[i] = byte_decode(d, &bytes[32 * d * i..32 * d * (i + 1)]);
    }
    v
}

/// The integer nearest to a/b, with a half rounded up.
fn round(a: usize, b: usize) -> usize {
    (2 * a + b) / (2 * b)
}

/// Compress: each coefficient scaled from q to 2^d.
pub fn compress(d: usize, f: &Polynomial) -> Polynomial {
    let mut compressed = [0; N];
    for i in 0..N {
        compressed[i] = round(f[i] << d, Q) % (1 << d);
    }
    compressed
}

/// Decompress: each coefficient scaled from 2^d to q.
pub fn decompress(d: usize, f: &Polynomial) -> Polynomial {
    let mut decompressed = [0; N];
    for i in 0..N {
        decompressed[i] = round(f[i] * Q, 1 << d);
    }
    decompressed
}
