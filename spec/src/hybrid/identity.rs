//! A hybrid identity: three long-term key pairs, stored as one public key and one secret key.
//!
//! | key | McEliece | ML-KEM-768 | X25519 |
//! |---|---|---|---|
//! | public | public key | encapsulation key | public key |
//! | secret | secret key | seed `d`, `z` | scalar |

use crate::bytes::{KEY_BYTES, Key, concat, key_at};
use crate::kem::keygen::KeyPair;
use crate::kem::secret_key::secret_key_bytes;
use crate::mlkem;
use crate::params::Params;
use crate::shake::hash;
use crate::x25519;
use alloc::vec::Vec;

/// What a client knows of the server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicIdentity {
    /// id, the hash of the three public keys.
    pub public_key_hash: Key,
    /// The McEliece public key.
    pub mceliece: Vec<u8>,
    /// The ML-KEM encapsulation key.
    pub mlkem: Vec<u8>,
    /// The X25519 public key.
    pub x25519: Key,
}

/// What the server holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// id, by which Open names the identity.
    pub public_key_hash: Key,
    /// The McEliece secret key.
    pub mceliece: Vec<u8>,
    /// The seed of the ML-KEM key pair.
    pub mlkem: mlkem::Seed,
    /// The X25519 scalar.
    pub x25519: Key,
}

/// The stored keys of a new identity, from a McEliece key pair and two random strings.
pub fn key_pair(mceliece: &KeyPair, seed: &mlkem::Seed, scalar: &Key) -> KeyPair {
    let added = concat(&mlkem::key_gen(seed).encapsulation_key, &x25519::public_key(scalar));
    KeyPair {
        public_key: concat(&mceliece.public_key, &added),
        secret_key: concat(&mceliece.secret_key, &concat(seed, scalar)),
    }
}

/// The parts of a public key, if it has the right length and passes ML-KEM's key check.
pub fn parse_public_key(params: &Params, bytes: &[u8]) -> Option<PublicIdentity> {
    let start = params.public_key_bytes();
    let end = start + mlkem::ENCAPSULATION_KEY_BYTES;
    if bytes.len() != end + KEY_BYTES || !mlkem::is_encapsulation_key(&bytes[start..end]) {
        return None;
    }
    Some(PublicIdentity {
        public_key_hash: hash(bytes),
        mceliece: bytes[0..start].to_vec(),
        mlkem: bytes[start..end].to_vec(),
        x25519: key_at(bytes, end),
    })
}

/// The parts of the secret key of the identity `id`, if it has the right length.
pub fn parse_secret_key(params: &Params, id: &Key, bytes: &[u8]) -> Option<Identity> {
    let start = secret_key_bytes(params);
    if bytes.len() != start + mlkem::SEED_BYTES + KEY_BYTES {
        return None;
    }
    Some(Identity {
        public_key_hash: *id,
        mceliece: bytes[0..start].to_vec(),
        mlkem: mlkem::seed_at(bytes, start),
        x25519: key_at(bytes, start + mlkem::SEED_BYTES),
    })
}
