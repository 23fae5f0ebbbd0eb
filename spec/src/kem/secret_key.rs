//! The secret key and its bytes: `δ | c | g | control bits | s`.

use super::KemError;
use super::benes::{control_bit_count, control_bits, permutation};
use super::field::{ELEMENT_BYTES, Field};
use super::polynomial::Polynomial;
use crate::bytes::{KEY_BYTES, Key, integer_at, integer_bytes, key_at, pack};
use crate::params::Params;
use alloc::vec::Vec;

const PIVOT_BYTES: usize = 8;

/// A secret key. Decapsulation reads only the last three fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SecretKey {
    /// δ, the seed of the attempt at key generation that succeeded.
    pub seed: Key,
    /// c: which of the 64 columns from m·t − 32 on had the last 32 pivots, one bit each.
    pub pivots: u64,
    /// g: monic, irreducible and of degree t. Its leading 1 is not stored.
    pub goppa_polynomial: Polynomial,
    /// π, which orders the field.
    pub ordering: Vec<usize>,
    /// s, which takes the place of e in an implicit rejection.
    pub rejection_string: Vec<u8>,
}

/// Bytes in a secret key.
pub fn secret_key_bytes(params: &Params) -> usize {
    let network = control_bit_count(params.m).div_ceil(8);
    KEY_BYTES + PIVOT_BYTES + ELEMENT_BYTES * params.t + network + params.error_bytes()
}

/// A secret key's bytes.
pub fn serialise(params: &Params, key: &SecretKey) -> Vec<u8> {
    let mut bytes = key.seed.to_vec();
    bytes.extend_from_slice(&integer_bytes(key.pivots, PIVOT_BYTES));
    for i in 0..params.t {
        bytes.extend_from_slice(&integer_bytes(key.goppa_polynomial[i] as u64, ELEMENT_BYTES));
    }
    bytes.extend_from_slice(&pack(&control_bits(&key.ordering)));
    bytes.extend_from_slice(&key.rejection_string);
    bytes
}

/// The secret key in some bytes. Only their length is checked.
pub fn parse(params: &Params, bytes: &[u8]) -> Result<SecretKey, KemError> {
    if bytes.len() != secret_key_bytes(params) {
        return Err(KemError::BadSecretKey);
    }
    let polynomial_start = KEY_BYTES + PIVOT_BYTES;
    let network_start = polynomial_start + ELEMENT_BYTES * params.t;
    let string_start = bytes.len() - params.error_bytes();
    let field = Field::new(params.m);
    let mut goppa_polynomial = Vec::new();
    for i in 0..params.t {
        goppa_polynomial.push(field.element_at(&bytes[polynomial_start..network_start], i));
    }
    goppa_polynomial.push(1);
    Ok(SecretKey {
        seed: key_at(bytes, 0),
        pivots: integer_at(bytes, KEY_BYTES, PIVOT_BYTES),
        goppa_polynomial,
        ordering: permutation(params.m, &bytes[network_start..string_start]),
        rejection_string: bytes[string_start..bytes.len()].to_vec(),
    })
}
