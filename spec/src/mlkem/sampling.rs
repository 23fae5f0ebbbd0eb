//! Polynomials from seeds (section 4.2.2).

use super::ETA;
use super::ring::{N, Polynomial, Q};
use crate::bytes::{Key, bit, concat, integer_at};
use crate::sha3::shake128;
use crate::shake::shake256;
use alloc::vec::Vec;

/// SampleNTT (Algorithm 7) of `ρ | j | i`, which is entry (i, j) of the matrix Â: the first n of
/// the stream's 12-bit words that are below q.
pub fn sample_ntt(rho: &Key, i: usize, j: usize) -> Polynomial {
    let seed = concat(rho, &[j as u8, i as u8]);
    let mut a = [0; N];
    let mut stream = Vec::new();
    let (mut read, mut found) = (0, 0);
    while found < N {
        if read == stream.len() {
            // No length is sure to be enough. This one holds n more words.
            stream = shake128(&seed, read + 3 * N / 2);
        }
        let pair = integer_at(&stream, read, 3) as usize;
        read += 3;
        for half in 0..2 {
            let word = (pair >> (12 * half)) % (1 << 12);
            if word < Q && found < N {
                a[found] = word;
                found += 1;
            }
        }
    }
    a
}

/// SamplePolyCBD (Algorithm 8) of PRF(seed, counter): each coefficient is the sum of η bits, less
/// the sum of the next η.
pub fn sample_poly_cbd(seed: &Key, counter: usize) -> Polynomial {
    let bytes = shake256(&concat(seed, &[counter as u8]), 64 * ETA);
    let mut f = [0; N];
    for i in 0..N {
        let (mut x, mut y) = (0, 0);
        for j in 0..ETA {
            x += bit(&bytes, 2 * i * ETA + j) as usize;
            y += bit(&bytes, 2 * i * ETA + ETA + j) as usize;
        }
        f[i] = (x + Q - y) % Q;
    }
    f
}
