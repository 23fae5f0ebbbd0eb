//! K-PKE, the encryption scheme inside ML-KEM (section 5). A name with `_hat` is a transform.

use super::encoding::{
    byte_decode, byte_encode, compress, decode_vector, decompress, encode_vector,
};
use super::ring::{N, Vector, add, inner_product, ntt, ntt_inverse, subtract};
use super::sampling::{sample_ntt, sample_poly_cbd};
use super::{CIPHERTEXT_BYTES, D_U, D_V, K, VECTOR_BYTES};
use crate::bytes::{Key, concat, key_at};
use crate::sha3::sha3_512;
use alloc::vec::Vec;

/// The transforms of the k small polynomials that a seed gives for the counters from `first`.
fn small_vector_hat(seed: &Key, first: usize) -> Vector {
    let mut v_hat = [[0; N]; K];
    for i in 0..K {
        v_hat[i] = ntt(&sample_poly_cbd(seed, first + i));
    }
    v_hat
}

/// K-PKE.KeyGen (Algorithm 13): the encryption key and the decryption key.
pub fn key_gen(d: &Key) -> (Vec<u8>, Vec<u8>) {
    let (rho, sigma) = sha3_512(&concat(d, &[K as u8]));
    let (s_hat, e_hat) = (small_vector_hat(&sigma, 0), small_vector_hat(&sigma, K));
    let mut t_hat = [[0; N]; K];
    for i in 0..K {
        let mut row = [[0; N]; K];
        for j in 0..K {
            row[j] = sample_ntt(&rho, i, j);
        }
        t_hat[i] = add(&inner_product(&row, &s_hat), &e_hat[i]);
    }
    (concat(&encode_vector(12, &t_hat), &rho), encode_vector(12, &s_hat))
}

/// K-PKE.Encrypt (Algorithm 14) of the message m, with the randomness r.
pub fn encrypt(ek: &[u8], m: &Key, r: &Key) -> Vec<u8> {
    let (t_hat, rho) = (decode_vector(12, &ek[0..VECTOR_BYTES]), key_at(ek, VECTOR_BYTES));
    let y_hat = small_vector_hat(r, 0);
    let mut compressed_u = [[0; N]; K];
    for j in 0..K {
        let mut column = [[0; N]; K];
        for i in 0..K {
            column[i] = sample_ntt(&rho, i, j);
        }
        let e1 = sample_poly_cbd(r, K + j);
        compressed_u[j] = compress(D_U, &add(&ntt_inverse(&inner_product(&column, &y_hat)), &e1));
    }
    let (e2, mu) = (sample_poly_cbd(r, 2 * K), decompress(1, &byte_decode(1, m)));
    let v = add(&add(&ntt_inverse(&inner_product(&t_hat, &y_hat)), &e2), &mu);
    concat(&encode_vector(D_U, &compressed_u), &byte_encode(D_V, &compress(D_V, &v)))
}

/// K-PKE.Decrypt (Algorithm 15).
pub fn decrypt(dk: &[u8], c: &[u8]) -> Key {
    let (c1, c2) = (&c[0..32 * D_U * K], &c[32 * D_U * K..CIPHERTEXT_BYTES]);
    let compressed_u = decode_vector(D_U, c1);
    let mut u_hat = [[0; N]; K];
    for i in 0..K {
        u_hat[i] = ntt(&decompress(D_U, &compressed_u[i]));
    }
    let (v, s_hat) = (decompress(D_V, &byte_decode(D_V, c2)), decode_vector(12, dk));
    let w = subtract(&v, &ntt_inverse(&inner_product(&s_hat, &u_hat)));
    key_at(&byte_encode(1, &compress(1, &w)), 0)
}
