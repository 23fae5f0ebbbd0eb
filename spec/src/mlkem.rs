//! ML-KEM-768, from FIPS 203, whose names and algorithm numbers these modules use.
//!
//! The standard's H, G and J are SHA3-256, SHA3-512 and the first 32 bytes of SHAKE256.

pub mod encoding;
pub mod k_pke;
pub mod ring;
pub mod sampling;

use crate::bytes::{KEY_BYTES, Key, concat, key_at};
use crate::kem::KemError;
use crate::partial::Encapsulation;
use crate::sha3::{sha3_256, sha3_512};
use crate::shake::hash;
use alloc::vec::Vec;
use encoding::{decode_vector, encode_vector};

/// k, the polynomials in a vector.
pub const K: usize = 3;
/// η₁ and η₂, which are equal in this set: the bound on a small coefficient.
pub const ETA: usize = 2;
/// The bits that a ciphertext keeps of each coefficient of u.
pub const D_U: usize = 10;
/// The bits that a ciphertext keeps of each coefficient of v.
pub const D_V: usize = 4;

/// Bytes in a vector with all 12 bits of each coefficient.
pub const VECTOR_BYTES: usize = 384 * K;
/// Bytes in an encapsulation key ek.
pub const ENCAPSULATION_KEY_BYTES: usize = VECTOR_BYTES + KEY_BYTES;
/// Bytes in a decapsulation key dk.
pub const DECAPSULATION_KEY_BYTES: usize = VECTOR_BYTES + ENCAPSULATION_KEY_BYTES + 2 * KEY_BYTES;
/// Bytes in a ciphertext.
pub const CIPHERTEXT_BYTES: usize = 32 * (D_U * K + D_V);
/// Bytes in a seed.
pub const SEED_BYTES: usize = 2 * KEY_BYTES;

/// `d | z`, from which a key pair follows.
pub type Seed = [u8; SEED_BYTES];

/// The two keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyPair {
    /// ek.
    pub encapsulation_key: Vec<u8>,
    /// `dk_PKE | ek | H(ek) | z`.
    pub decapsulation_key: Vec<u8>,
}

/// The seed that starts at byte `start`.
pub fn seed_at(bytes: &[u8], start: usize) -> Seed {
    let mut seed = [0; SEED_BYTES];
    for i in 0..SEED_BYTES {
        seed[i] = bytes[start + i];
    }
    seed
}

/// ML-KEM.KeyGen_internal (Algorithm 16).
pub fn key_gen(seed: &Seed) -> KeyPair {
    let (d, z) = (key_at(seed, 0), key_at(seed, KEY_BYTES));
    let (ek, dk_pke) = k_pke::key_gen(&d);
    let dk = concat(&concat(&dk_pke, &ek), &concat(&sha3_256(&ek), &z));
    KeyPair { encapsulation_key: ek, decapsulation_key: dk }
}

/// The encapsulation key check (section 7.2): the length, and that each coefficient is below q.
pub fn is_encapsulation_key(ek: &[u8]) -> bool {
    ek.len() == ENCAPSULATION_KEY_BYTES
        && encode_vector(12, &decode_vector(12, &ek[0..VECTOR_BYTES])) == ek[0..VECTOR_BYTES]
}

/// ML-KEM.Encaps_internal (Algorithm 17) on the random bytes m, after the key check.
pub fn encaps(ek: &[u8], m: &Key) -> Result<Encapsulation, KemError> {
    if !is_encapsulation_key(ek) {
        return Err(KemError::BadPublicKey);
    }
    let (key, r) = sha3_512(&concat(m, &sha3_256(ek)));
    Ok(Encapsulation { ciphertext: k_pke::encrypt(ek, m, &r), key })
}

/// ML-KEM.Decaps_internal (Algorithm 18), for a key from [`key_gen`] and a ciphertext of the right
/// length. One that holds no key gives J(z | c), so that its sender learns nothing.
pub fn decaps_internal(dk: &[u8], c: &[u8]) -> Key {
    let (dk_pke, ek, h, z) = split(dk);
    let m = k_pke::decrypt(&dk_pke, c);
    let (key, r) = sha3_512(&concat(&m, &h));
    if k_pke::encrypt(&ek, &m, &r) == c { key } else { hash(&concat(&z, c)) }
}

/// ML-KEM.Decaps (Algorithm 21), after the input checks of section 7.3.
pub fn decaps(dk: &[u8], c: &[u8]) -> Result<Key, KemError> {
    if c.len() != CIPHERTEXT_BYTES {
        return Err(KemError::BadCiphertext);
    }
    if dk.len() != DECAPSULATION_KEY_BYTES {
        return Err(KemError::BadSecretKey);
    }
    let (_, ek, h, _) = split(dk);
    if sha3_256(&ek) == h { Ok(decaps_internal(dk, c)) } else { Err(KemError::BadSecretKey) }
}

/// The four parts of a decapsulation key.
fn split(dk: &[u8]) -> (Vec<u8>, Vec<u8>, Key, Key) {
    let end = VECTOR_BYTES + ENCAPSULATION_KEY_BYTES;
    let (dk_pke, ek) = (dk[0..VECTOR_BYTES].to_vec(), dk[VECTOR_BYTES..end].to_vec());
    (dk_pke, ek, key_at(dk, end), key_at(dk, end + KEY_BYTES))
}
