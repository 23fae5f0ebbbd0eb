//! What the hybrid suite adds to a client's exchange.

use super::interface::Opening;
use crate::Key;
use crate::hybrid::{self, MlKem, MlKemCiphertext, MlKemKey, Transcript};
use crate::nonce::{Direction, Prefix};
use crate::packet::Position;
use alloc::{vec, vec::Vec};
use mctiny_kernels::{Backend, Curve, Hasher, Unavailable, hash_public};
use mctiny_params::Kind;
use mctiny_params::{COOKIE0_BYTES, DEPOSIT_COOKIE_BYTES, HASH_BYTES, X25519_BYTES};
use zeroize::Zeroizing;

/// The server's further public keys, and the further random values, which must be fresh for each
/// exchange.
pub struct HybridOpening<'a> {
    /// The KEM.
    pub mlkem: &'static dyn MlKem,
    /// The server's long-term key for it.
    pub mlkem_key: &'a MlKemKey,
    /// The server's long-term X25519 key.
    pub x25519_key: &'a [u8; X25519_BYTES],
    /// The scalar of X1.
    pub opening_scalar: Key,
    /// For the encapsulation to the long-term ML-KEM key.
    pub reopening_random: Key,
    /// For the encapsulation to the short-term one.
    pub deposit_random: Key,
    /// The scalar of X2.
    pub combining_scalar: Key,
}

pub(super) struct Hybrid {
    mlkem: &'static dyn MlKem,
    curve: Curve,
    hasher: Hasher,
    /// S0 and S1.
    early_keys: [Key; 2],
    /// X1 and X2.
    client_keys: [[u8; X25519_BYTES]; 2],
    /// The ciphertexts of Reopen and of Deposit.
    ciphertexts: [MlKemCiphertext; 2],
    deposit_random: Key,
    combining_scalar: Key,
    /// H(K).
    mceliece_key_hash: [u8; HASH_BYTES],
    /// W, once the short-term ML-KEM key has come.
    deposit_key: Key,
    /// A and CA, once the reply to Open has come.
    pub opening_prefix: Prefix,
    pub opening_cookie: Zeroizing<[u8; COOKIE0_BYTES]>,
    /// CW, once the reply to Deposit has come.
    pub deposit_cookie: Zeroizing<[u8; DEPOSIT_COOKIE_BYTES]>,
}

impl Hybrid {
    /// Replaces S0 in `opening` by S. `None` if the server's ML-KEM key is malformed.
    pub fn new(
        backend: Backend,
        opening: &mut Opening,
        added: HybridOpening,
        short_term_key: &[u8],
    ) -> Result<Option<Hybrid>, Unavailable> {
        let (curve, mut hasher) = (Curve::new(backend)?, Hasher::new(backend)?);
        let scalars = [&added.opening_scalar, &added.combining_scalar];
        let client_keys = scalars.map(|scalar| curve.public_key(scalar.expose()));
        let mut shared = Key::default();
        curve.agree(added.opening_scalar.expose(), added.x25519_key, shared.expose_mut());
        let (source, kem_key) =
            ([&opening.server_key_hash, &opening.ciphertext[..]], opening.packet_key.clone());
        let opening_key =
            hybrid::opening_key(&mut hasher, source, &client_keys[0], kem_key.expose(), &shared);

        let mut ciphertext = [0; _];
        let Some(secret) =
            added.mlkem.encapsulate(added.mlkem_key, &added.reopening_random, &mut ciphertext)
        else {
            return Ok(None);
        };
        opening.packet_key =
            hybrid::packet_key(&mut hasher, opening_key.expose(), &ciphertext, &secret);
        Ok(Some(Hybrid {
            mlkem: added.mlkem,
            curve,
            hasher,
            early_keys: [kem_key, opening_key],
            client_keys,
            ciphertexts: [ciphertext, [0; _]],
            deposit_random: added.deposit_random,
            combining_scalar: added.combining_scalar,
            mceliece_key_hash: hash_public(short_term_key),
            deposit_key: Key::default(),
            opening_prefix: Prefix::default(),
            opening_cookie: [0; _].into(),
            deposit_cookie: [0; _].into(),
        }))
    }

    /// The key of a packet that is not under S.
    pub fn early_key(&self, position: Position, direction: Direction) -> Option<&Key> {
        match (position.kind, direction) {
            (Kind::Open, Direction::Query) => Some(&self.early_keys[0]),
            (Kind::Open, Direction::Reply) | (Kind::Reopen, Direction::Query) => {
                Some(&self.early_keys[1])
            }
            _ => None,
        }
    }

    /// What this suite puts in a query's body: after the syndrome in Combine, and else at the start.
    pub fn body(&self, position: Position) -> Vec<u8> {
        match position.kind {
            Kind::Open => self.client_keys[0].to_vec(),
            Kind::Reopen => self.ciphertexts[0].to_vec(),
            Kind::Deposit => self.ciphertexts[1].to_vec(),
            Kind::Combine => {
                [&self.mceliece_key_hash[..], &self.client_keys[1], &*self.deposit_cookie].concat()
            }
            _ => vec![],
        }
    }

    /// Encapsulates to the server's short-term key. `None` if that is malformed.
    pub fn accept_key(&mut self, key: &[u8]) -> Option<()> {
        let (key, ciphertext) = (key.try_into().ok()?, &mut self.ciphertexts[1]);
        let secret = self.mlkem.encapsulate(key, &self.deposit_random, ciphertext)?;
        self.deposit_key = hybrid::deposit_key(&mut self.hasher, key, ciphertext, &secret);
        Some(())
    }

    /// Z, from S, N, the McEliece ciphertext with its key, and Y.
    pub fn session_key(
        &mut self,
        packet_key: &Key,
        prefix: &Prefix,
        mceliece: (&[u8], &Key),
        server_key: &[u8; X25519_BYTES],
    ) -> Key {
        let mut shared = Key::default();
        self.curve.agree(self.combining_scalar.expose(), server_key, shared.expose_mut());
        let transcript = Transcript {
            packet_key: packet_key.expose(),
            prefix,
            mceliece_key_hash: &self.mceliece_key_hash,
            mceliece_ciphertext: mceliece.0,
            mceliece_secret: mceliece.1,
            deposit_key: &self.deposit_key,
            client_key: &self.client_keys[1],
            server_key,
            shared: &shared,
        };
        transcript.session_key(&mut self.hasher)
    }
}
