//! The keys of an identity, and their stored forms.

use crate::kem::{self, KemError, PreparedKey, PublicKey, SecretKey};
use crate::mlkem::MlKem768;
use crate::params::{HASH_BYTES, MLKEM_KEY_BYTES, MLKEM_SEED_BYTES, X25519_BYTES};
use crate::{Backend, Params, Result, Suite, random};
use mctiny_core::hybrid::{AddedSecrets, MlKem, MlKemKey};
use mctiny_core::kernels::secrecy::mark_secret;
use mctiny_core::kernels::{Curve, hash_public};
use zeroize::Zeroizing;

/// The public keys that a hybrid identity adds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AddedKeys {
    /// For ML-KEM-768.
    pub mlkem: MlKemKey,
    /// For X25519.
    pub x25519: [u8; X25519_BYTES],
}

/// What a client knows of a server.
#[derive(Clone, Debug)]
pub struct PublicIdentity {
    mceliece: PublicKey,
    added: Option<Box<AddedKeys>>,
    hash: [u8; HASH_BYTES],
}

/// A plain identity.
impl From<PublicKey> for PublicIdentity {
    fn from(mceliece: PublicKey) -> PublicIdentity {
        PublicIdentity::new(mceliece, None)
    }
}

impl PublicIdentity {
    fn new(mceliece: PublicKey, added: Option<Box<AddedKeys>>) -> PublicIdentity {
        let mut identity = PublicIdentity { mceliece, added, hash: [0; _] };
        identity.hash = hash_public(&identity.to_bytes());
        identity
    }

    /// Reads the stored form of either suite.
    pub fn from_bytes(params: &Params, bytes: &[u8]) -> Result<PublicIdentity, KemError> {
        let parts = bytes.split_at_checked(params.kem.public_key_bytes());
        let (mceliece, rest) = parts.ok_or(KemError::Length)?;
        let added = match rest.split_first_chunk::<MLKEM_KEY_BYTES>() {
            None if rest.is_empty() => None,
            None => return Err(KemError::Length),
            Some((mlkem, _)) if !MlKem768::is_public_key(mlkem) => return Err(KemError::Unreduced),
            Some((&mlkem, x25519)) => {
                let x25519 = x25519.try_into().map_err(|_| KemError::Length)?;
                Some(Box::new(AddedKeys { mlkem, x25519 }))
            }
        };
        let mceliece = PublicKey::from_bytes(&params.kem, mceliece)?;
        Ok(PublicIdentity { mceliece, added, hash: hash_public(bytes) })
    }

    /// The stored form.
    pub fn to_bytes(&self) -> Vec<u8> {
        let added = self.added.iter().flat_map(|added| [&added.mlkem[..], &added.x25519]);
        [self.mceliece.as_bytes()].into_iter().chain(added).collect::<Vec<_>>().concat()
    }

    /// The hash of the stored form, by which query 0 and the state directory name the identity.
    pub fn hash(&self) -> [u8; HASH_BYTES] {
        self.hash
    }

    /// The only suite that the identity speaks.
    pub fn suite(&self) -> Suite {
        if self.added.is_some() { Suite::Hybrid } else { Suite::Plain }
    }

    /// Its McEliece key.
    pub fn mceliece(&self) -> &PublicKey {
        &self.mceliece
    }

    /// Its other keys.
    pub fn added(&self) -> Option<&AddedKeys> {
        self.added.as_deref()
    }
}

/// What a server stores.
#[derive(Debug)]
pub struct SecretIdentity {
    mceliece: SecretKey,
    added: Option<Box<AddedSecrets>>,
}

/// What a server answers queries with.
#[derive(Debug)]
pub struct PreparedIdentity {
    /// Its McEliece key.
    pub mceliece: PreparedKey,
    /// Its other secrets, in the hybrid suite.
    pub added: Option<Box<AddedSecrets>>,
}

impl SecretIdentity {
    /// A new identity, from the operating system's randomness.
    pub fn generate(params: &Params, suite: Suite) -> Result<(PublicIdentity, SecretIdentity)> {
        let (public, mceliece) = kem::generate(&params.kem, &random::secret()?)?;
        let added = match suite {
            Suite::Plain => None,
            Suite::Hybrid => {
                Some(Box::new(AddedSecrets { seed: random::secret()?, scalar: random::secret()? }))
            }
        };
        let secret = SecretIdentity { mceliece, added };
        Ok((secret.public_with(public)?, secret))
    }

    /// Reads the stored form of either suite. A plain key may have the layout of 2019.
    pub fn from_bytes(params: &Params, bytes: &[u8]) -> Result<SecretIdentity, KemError> {
        let is_hybrid = bytes.len() == Suite::Hybrid.secret_key_bytes(params);
        let end = if is_hybrid { params.kem.secret_key_bytes() } else { bytes.len() };
        let added = bytes[end..].split_at_checked(MLKEM_SEED_BYTES).map(|(seed, scalar)| {
            let mut added = Box::<AddedSecrets>::default();
            added.seed.expose_mut().copy_from_slice(seed);
            added.scalar.expose_mut().copy_from_slice(scalar);
            added
        });
        Ok(SecretIdentity { mceliece: SecretKey::from_bytes(&params.kem, &bytes[..end])?, added })
    }

    /// The stored form.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let added = self.added.iter().flat_map(|it| [&it.seed.expose()[..], it.scalar.expose()]);
        Zeroizing::new(Vec::from_iter([self.mceliece.expose()].into_iter().chain(added)).concat())
    }

    /// Its McEliece key.
    pub fn mceliece(&self) -> &SecretKey {
        &self.mceliece
    }

    /// The only suite that the identity speaks.
    pub fn suite(&self) -> Suite {
        if self.added.is_some() { Suite::Hybrid } else { Suite::Plain }
    }

    /// The public identity, given the McEliece public key, which a secret key need not hold.
    pub fn public_with(&self, mceliece: PublicKey) -> Result<PublicIdentity> {
        let Some(secrets) = &self.added else { return Ok(mceliece.into()) };
        let x25519 = Curve::new(Backend::best())?.public_key(secrets.scalar.expose());
        let mut added = Box::new(AddedKeys { mlkem: [0; _], x25519 });
        MlKem768.public_key(&secrets.seed, &mut added.mlkem);
        Ok(PublicIdentity::new(mceliece, Some(added)))
    }

    /// Does beforehand what depends on the key alone.
    pub fn prepare(mut self, backend: Backend) -> PreparedIdentity {
        self.added.iter_mut().for_each(|added| mark_secret(added.scalar.expose_mut()));
        PreparedIdentity { mceliece: self.mceliece.prepare_for(backend), added: self.added }
    }
}
