//! What the hybrid suite's two sides have in common: ML-KEM as an argument, and the key schedule.

pub use mctiny_kernels::handler::{AddedSecrets, MlKem, MlKemCiphertext, MlKemKey, MlKemSeed};

use crate::Key;
use crate::labels::{self, derive};
use crate::nonce::Prefix;
use mctiny_kernels::{Hasher, hash_public};
use mctiny_params::KEY_BYTES;

/// S1. `key_source` is the identity's hash and the McEliece ciphertext, whose key is S0.
pub(crate) fn opening_key(
    hasher: &mut Hasher,
    key_source: [&[u8]; 2],
    client_key: &[u8],
    kem_key: &[u8; KEY_BYTES],
    shared: &Key,
) -> Key {
    let [identity, ciphertext] = key_source;
    derive(
        hasher,
        [labels::HYBRID_OPENING_KEY, identity, ciphertext, client_key, kem_key, shared.expose()],
    )
}

/// S, from S1 and the encapsulation to the long-term ML-KEM key.
pub(crate) fn packet_key(
    hasher: &mut Hasher,
    opening_key: &[u8; KEY_BYTES],
    ciphertext: &MlKemCiphertext,
    secret: &Key,
) -> Key {
    derive(hasher, [labels::HYBRID_PACKET_KEY, opening_key, ciphertext, secret.expose()])
}

/// W, from the short-term ML-KEM key and the encapsulation to it.
pub(crate) fn deposit_key(
    hasher: &mut Hasher,
    key: &MlKemKey,
    ciphertext: &MlKemCiphertext,
    secret: &Key,
) -> Key {
    let (key, ciphertext) = (hash_public(key), hash_public(ciphertext));
    derive(hasher, [labels::HYBRID_DEPOSIT, &key, &ciphertext, secret.expose()])
}

/// All that Z depends on.
pub(crate) struct Transcript<'a> {
    /// S.
    pub packet_key: &'a [u8; KEY_BYTES],
    /// N.
    pub prefix: &'a Prefix,
    /// H(K), as the client gives it.
    pub mceliece_key_hash: &'a [u8],
    /// `c | C`.
    pub mceliece_ciphertext: &'a [u8],
    /// The key that a plain exchange would end with.
    pub mceliece_secret: &'a Key,
    /// W.
    pub deposit_key: &'a Key,
    /// X2.
    pub client_key: &'a [u8],
    /// Y.
    pub server_key: &'a [u8],
    /// The secret that X2 and Y share.
    pub shared: &'a Key,
}

impl Transcript<'_> {
    /// Z.
    pub fn session_key(&self, hasher: &mut Hasher) -> Key {
        let parts = [
            labels::HYBRID_SESSION_KEY,
            self.packet_key,
            &self.prefix[..],
            self.mceliece_key_hash,
            self.mceliece_ciphertext,
            self.mceliece_secret.expose(),
            self.deposit_key.expose(),
            self.client_key,
            self.server_key,
            self.shared.expose(),
        ];
        derive::<10>(hasher, parts)
    }
}
