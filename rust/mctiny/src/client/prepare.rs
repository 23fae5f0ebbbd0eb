//! The secrets of an exchange.

use super::options::Options;
use crate::identity::PublicIdentity;
use crate::kem::{self, PublicKey, SecretKey};
use crate::mlkem::MlKem768;
use crate::{Backend, Error, ErrorKind, Key, Result, random};
use mctiny_core::client::{Exchange, HybridOpening, Opening, ShortTermKey};
use mctiny_core::client_keys::{name_psk, psk_packet_key};
use mctiny_core::kernels::Hasher;
use mctiny_core::nonce::Prefix;

/// A short-term key pair, and the back end that is to decapsulate with it.
#[derive(Debug)]
pub struct KeyPair(PublicKey, SecretKey, Backend);

#[cfg(feature = "testing")]
impl From<(PublicKey, SecretKey)> for KeyPair {
    fn from((public, secret): (PublicKey, SecretKey)) -> KeyPair {
        KeyPair(public, secret, Backend::best())
    }
}

impl ShortTermKey for KeyPair {
    fn public_key(&self) -> &[u8] {
        self.0.as_bytes()
    }

    fn decapsulate(self, ciphertext: &[u8]) -> Option<Key> {
        self.1.decapsulate_once(self.2, ciphertext).ok()
    }
}

/// Draws all that an exchange needs: S, R and the short-term key. This is most of a client's
/// computation, and the answer to the core's [`Event::Prepare`](mctiny_core::client::Event::Prepare).
pub fn prepare(server_key: &PublicIdentity, options: &Options) -> Result<Exchange<KeyPair>> {
    let (ciphertext, mut packet_key) = server_key.mceliece().encapsulate(&random::secret()?)?;
    let Options { params, backend, .. } = *options;
    let mut prefix = Prefix::default();
    random::fill(&mut prefix)?;
    if let Some(psk) = &options.psk {
        let hasher = &mut Hasher::new(backend)?;
        name_psk(hasher, psk.key(), &packet_key, &mut prefix);
        packet_key = psk_packet_key(hasher, psk.key(), &packet_key);
    }
    let opening = Opening { server_key_hash: server_key.hash(), ciphertext, packet_key, prefix };
    let (public, secret) = kem::generate(&params.kem, &random::secret()?)?;
    let pair = KeyPair(public, secret, backend);
    let bad_key = |cause| Error::of(ErrorKind::BadKey, cause);
    let Some(keys) = server_key.added() else {
        return Exchange::new(params, backend, opening, pair).map_err(bad_key);
    };
    let added = HybridOpening {
        mlkem: &MlKem768,
        mlkem_key: &keys.mlkem,
        x25519_key: &keys.x25519,
        opening_scalar: random::secret()?,
        reopening_random: random::secret()?,
        deposit_random: random::secret()?,
        combining_scalar: random::secret()?,
    };
    Exchange::hybrid(params, backend, opening, added, pair).map_err(bad_key)
}
