//! Classic McEliece, from its round-4 specification, whose algorithm names the comments use.
//!
//! Plaintext confirmation, which round 4 moved to its `pc` variants, follows
//! [`Params::confirmation`]. The `f` variants differ only in key generation: see [`Form`].

pub mod benes;
pub mod field;
pub mod goppa;
pub mod keygen;
pub mod matrix;
pub mod polynomial;
pub mod secret_key;

pub use keygen::{Form, KeyPair, generate_key_pair};

use crate::bytes::{Key, bit, concat, pack, padding_is_zero};
use crate::params::Params;
use crate::partial::{Encapsulation, finalise, key_bit};
use crate::seed::{keystream_error_vector, keystream_is_valid};
use crate::shake::hash;
use alloc::{vec, vec::Vec};

/// Why the KEM refuses its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KemError {
    /// The public key has the wrong length, or a padding bit set.
    BadPublicKey,
    /// The secret key has the wrong length.
    BadSecretKey,
    /// The ciphertext has the wrong length, or a padding bit set.
    BadCiphertext,
    /// The random bytes have the wrong length, or give no vector of weight t: draw again.
    BadRandomness,
    /// The matrix is too small for the semi-systematic form.
    NoSuchForm,
}

/// Random bytes in one attempt at [`fixed_weight`]: τ words of 16 bits, where τ is t for n = 2^m,
/// and doubles each time that n falls below another power of two.
pub fn fixed_weight_bytes(params: &Params) -> usize {
    let mut words = params.t;
    for k in 1..params.m + 1 {
        if params.n < 1 << k {
            words += words;
        }
    }
    2 * words
}

/// One attempt at FixedWeight. McTiny's seeds use the same sampling, on a fixed 2t words.
pub fn fixed_weight(params: &Params, random: &[u8]) -> Option<Vec<u8>> {
    if random.len() == fixed_weight_bytes(params) && keystream_is_valid(params, random) {
        Some(keystream_error_vector(params, random))
    } else {
        None
    }
}

/// Encode: the syndrome (I | T)·e.
pub fn encode(params: &Params, public_key: &[u8], error: &[u8]) -> Vec<u8> {
    let mut syndrome = vec![false; params.rows()];
    for row in 0..params.rows() {
        syndrome[row] = bit(error, row);
    }
    for column in 0..params.columns() {
        if bit(error, params.rows() + column) {
            for row in 0..params.rows() {
                syndrome[row] ^= key_bit(params, public_key, row, column);
            }
        }
    }
    pack(&syndrome)
}

fn is_public_key(params: &Params, bytes: &[u8]) -> bool {
    let len = params.row_bytes();
    let mut valid = bytes.len() == params.public_key_bytes();
    for row in 0..params.rows() {
        valid = valid && padding_is_zero(&bytes[row * len..(row + 1) * len], params.columns());
    }
    valid
}

/// Encap, with the random bytes of one attempt at [`fixed_weight`].
pub fn encapsulate(
    params: &Params,
    public_key: &[u8],
    random: &[u8],
) -> Result<Encapsulation, KemError> {
    if !is_public_key(params, public_key) {
        return Err(KemError::BadPublicKey);
    }
    let error = fixed_weight(params, random).ok_or(KemError::BadRandomness)?;
    Ok(finalise(params, &error, &encode(params, public_key, &error)))
}

/// The key in a ciphertext, or `None` where Decap rejects implicitly: c is not the syndrome of a
/// vector of weight t, or C is not that vector's confirmation.
pub fn decapsulate_explicitly(
    params: &Params,
    secret_key: &[u8],
    ciphertext: &[u8],
) -> Result<Option<Key>, KemError> {
    let secret_key = secret_key::parse(params, secret_key)?;
    if ciphertext.len() != params.ciphertext_bytes() {
        return Err(KemError::BadCiphertext);
    }
    let syndrome = &ciphertext[0..params.syndrome_bytes()];
    if !padding_is_zero(syndrome, params.rows()) {
        return Err(KemError::BadCiphertext);
    }
    let code = goppa::code(params, &secret_key.goppa_polynomial, &secret_key.ordering);
    match goppa::decode(params, &code, syndrome) {
        Some(error) => {
            let expected = finalise(params, &error, syndrome);
            Ok(if expected.ciphertext == ciphertext { Some(expected.key) } else { None })
        }
        None => Ok(None),
    }
}

/// Decap. A well-formed ciphertext that holds no key gives H(0 | s | ciphertext), so that its
/// sender learns nothing from the failure.
pub fn decapsulate(params: &Params, secret_key: &[u8], ciphertext: &[u8]) -> Result<Key, KemError> {
    let found = decapsulate_explicitly(params, secret_key, ciphertext)?;
    match found {
        Some(key) => Ok(key),
        None => {
            let parsed = secret_key::parse(params, secret_key)?;
            Ok(hash(&concat(&concat(&[0], &parsed.rejection_string), ciphertext)))
        }
    }
}
