//! The steps that need a public-key operation, which the handler leaves to its caller.

use crate::secrecy::{declassify, wipe};
use crate::{Key, Secret};
use mctiny_params::{
    HASH_BYTES, KEY_BYTES, MLKEM_CIPHERTEXT_BYTES, MLKEM_KEY_BYTES, MLKEM_SEED_BYTES, Params,
    Suite, X25519_BYTES,
};

/// A step of an exchange that needs a public-key operation.
#[derive(Clone, Copy, Debug)]
pub enum Costly<'a> {
    /// Phase 0, for an identity of this suite that has decapsulated this key from the query.
    Open(Suite, &'a Key),
    /// The hybrid suite's step of that name, as are the rest.
    Reopen,
    /// It fetches the short-term ML-KEM key.
    Offer,
    /// It brings a ciphertext for that key.
    Deposit,
    /// It ends the exchange.
    Combine,
}

/// What an authentic query needs. Each case names the [`Results`] that it is answered with.
#[allow(missing_docs)]
pub enum Question<'a> {
    /// `seed`.
    PlainOpen,
    /// `shared`, between the identity that the query names and this key.
    HybridOpen { client_key: &'a [u8; X25519_BYTES] },
    /// `seed`, and the `kem_key` that this identity decapsulates.
    Reopen { identity: &'a [u8; HASH_BYTES], ciphertext: &'a [u8; MLKEM_CIPHERTEXT_BYTES] },
    /// The `mlkem_key` of this seed.
    Offer { seed: Secret<MLKEM_SEED_BYTES> },
    /// The same, and the `kem_key` that this seed decapsulates.
    Deposit { seed: Secret<MLKEM_SEED_BYTES>, ciphertext: &'a [u8; MLKEM_CIPHERTEXT_BYTES] },
    /// The `server_key` of this scalar, and what that has `shared` with this key.
    Combine { scalar: Key, client_key: &'a [u8; X25519_BYTES] },
}

fn at<const N: usize>(bytes: &mut [u8], start: usize) -> &mut [u8; N] {
    bytes[start..].first_chunk_mut().expect("each step leaves its operands whole")
}

fn public<const N: usize>(bytes: &mut [u8], start: usize) -> &[u8; N] {
    let operand = at(bytes, start);
    // The client chose a ciphertext, and the KEM's security does not rest on hiding it. The query
    // that CA answered named the identity in the clear.
    declassify(operand);
    operand
}

impl<'a> Question<'a> {
    /// `subject` starts with CA's content in Reopen, and with the short-term secrets after that.
    /// `body` starts with the query's.
    pub(super) fn new(
        params: &Params,
        step: Costly,
        subject: &'a mut [u8],
        body: &'a mut [u8],
    ) -> Question<'a> {
        match step {
            Costly::Open(Suite::Plain, _) => Question::PlainOpen,
            Costly::Open(Suite::Hybrid, _) => Question::HybridOpen { client_key: at(body, 0) },
            Costly::Reopen => Question::Reopen {
                identity: public(subject, KEY_BYTES),
                ciphertext: public(body, 0),
            },
            Costly::Offer => Question::Offer { seed: Secret::from(&*at(subject, 0)) },
            Costly::Deposit => Question::Deposit {
                seed: Secret::from(&*at(subject, 0)),
                ciphertext: public(body, 0),
            },
            Costly::Combine => Question::Combine {
                scalar: Key::from(&*at(subject, MLKEM_SEED_BYTES)),
                client_key: at(body, params.kem.syndrome_bytes() + HASH_BYTES),
            },
        }
    }
}

/// The caller's answer to a [`Question`].
#[derive(Default)]
pub struct Results {
    /// E, for which [`seed_is_valid`](super::Steps::seed_is_valid) holds.
    pub seed: Key,
    /// What ML-KEM has decapsulated.
    pub kem_key: Key,
    /// What X25519 has agreed on.
    pub shared: Key,
    /// The short-term X25519 key Y.
    pub server_key: [u8; X25519_BYTES],
    /// The short-term ML-KEM key.
    pub mlkem_key: Secret<MLKEM_KEY_BYTES>,
}

impl Results {
    /// Overwrites them with zeros.
    pub fn wipe(&mut self) {
        let Results { seed, kem_key, shared, server_key, mlkem_key } = self;
        [seed, kem_key, shared].into_iter().for_each(Key::wipe);
        wipe(server_key);
        mlkem_key.wipe();
    }
}
