//! The hybrid suite's keys. Each hashes the secrets that it joins with the public keys and
//! ciphertexts that they came from, so no component has to bind those by itself.

use crate::bytes::{KEY_BYTES, Key, key_at};
use crate::cookie::Secrets;
use crate::labels::{
    HYBRID_DEPOSIT, HYBRID_OPENING_KEY, HYBRID_PACKET_KEY, HYBRID_PREFIX, HYBRID_SESSION_KEY,
    labelled_hash,
};
use crate::mlkem;
use crate::nonce::{NONCE_BYTES, Prefix, prefix_at};
use crate::partial::Encapsulation;
use crate::salsa20::xsalsa20;
use crate::shake::hash;

/// S1, from the identity, the long-term McEliece ciphertext with its key S0, the client's X1, and
/// the secret that X1 shares with the long-term X25519 key.
pub fn opening_key(id: &Key, mceliece: &Encapsulation, client_key: &Key, shared: &Key) -> Key {
    labelled_hash(
        HYBRID_OPENING_KEY,
        &[id, &mceliece.ciphertext, client_key, &mceliece.key, shared],
    )
}

/// S, from S1 and the encapsulation to the long-term ML-KEM key.
pub fn packet_key(opening_key: &Key, long_term: &Encapsulation) -> Key {
    labelled_hash(HYBRID_PACKET_KEY, &[opening_key, &long_term.ciphertext, &long_term.key])
}

/// N, from S and E. No two contents of C0 then share a nonce, even if one of them is forged.
pub fn exchange_prefix(secrets: &Secrets) -> Prefix {
    prefix_at(&labelled_hash(HYBRID_PREFIX, &[&secrets.packet_key, &secrets.seed]), 0)
}

/// The server's short-term ML-KEM seed and X25519 scalar y. They come from E, as e does, but under
/// another nonce: a client can learn e.
pub fn short_term_secrets(seed: &Key) -> (mlkem::Seed, Key) {
    let mut nonce = [0; NONCE_BYTES];
    nonce[0] = 1;
    let stream = xsalsa20(seed, &nonce, mlkem::SEED_BYTES + KEY_BYTES);
    (mlkem::seed_at(&stream, 0), key_at(&stream, mlkem::SEED_BYTES))
}

/// W, from the short-term ML-KEM key ek and the encapsulation to it.
pub fn deposit_key(encapsulation_key: &[u8], short_term: &Encapsulation) -> Key {
    labelled_hash(
        HYBRID_DEPOSIT,
        &[&hash(encapsulation_key), &hash(&short_term.ciphertext), &short_term.key],
    )
}

/// All that Z depends on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transcript {
    /// S, which stands for the identity and the three long-term secrets.
    pub packet_key: Key,
    /// N.
    pub prefix: Prefix,
    /// H(K), as the client gives it. The server never sees K whole, and cannot check it.
    pub mceliece_key_hash: Key,
    /// `c | C`, and the key that a plain exchange would end with.
    pub mceliece: Encapsulation,
    /// W.
    pub deposit_key: Key,
    /// X2.
    pub client_key: Key,
    /// Y.
    pub server_key: Key,
    /// The secret that X2 and Y share.
    pub shared: Key,
}

/// Z.
pub fn session_key(transcript: &Transcript) -> Key {
    labelled_hash(
        HYBRID_SESSION_KEY,
        &[
            &transcript.packet_key,
            &transcript.prefix,
            &transcript.mceliece_key_hash,
            &transcript.mceliece.ciphertext,
            &transcript.mceliece.key,
            &transcript.deposit_key,
            &transcript.client_key,
            &transcript.server_key,
            &transcript.shared,
        ],
    )
}
