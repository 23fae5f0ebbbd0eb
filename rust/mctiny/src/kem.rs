//! Classic McEliece. Key generation and encapsulation come from `mctiny-mceliece`, and
//! decapsulation from our kernels.
//!
//! Randomness comes in as a seed, which callers draw with [`crate::random::secret`].

use crate::params::{HASH_BYTES, KemParams};
use crate::{Error, ErrorKind, Key, authors};
use mctiny_core::kernels::{Backend, BadCiphertext, BadSecretKey, Decapsulator, hash_public};
use mctiny_mceliece::Refusal;
use std::fmt;

/// Why the KEM gave no key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KemError {
    /// No standard defines a KEM with these parameters.
    Unsupported(KemParams),
    /// A key or ciphertext has the wrong length.
    Length,
    /// A key or ciphertext has a padding bit set.
    Padding,
    /// An ML-KEM public key has a coefficient that is not reduced.
    Unreduced,
    /// A secret key's Goppa polynomial has a root in the support, or a repeated factor.
    Polynomial,
    /// The ciphertext was not made for this key.
    Rejected,
}

impl fmt::Display for KemError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            KemError::Unsupported(kem) => write!(f, "{kem} is not a standard KEM"),
            KemError::Length => f.write_str("a KEM key or ciphertext has the wrong length"),
            KemError::Padding => f.write_str("a KEM key or ciphertext has a padding bit set"),
            KemError::Unreduced => f.write_str("its ML-KEM key is malformed"),
            KemError::Polynomial => f.write_str("a KEM key's Goppa polynomial is not irreducible"),
            KemError::Rejected => f.write_str("the KEM ciphertext was not made for this key"),
        }
    }
}

impl std::error::Error for KemError {}

impl From<KemError> for Error {
    fn from(cause: KemError) -> Error {
        Error::of(ErrorKind::BadKey, cause)
    }
}

impl From<Refusal> for KemError {
    fn from(refusal: Refusal) -> KemError {
        match refusal {
            Refusal::Unsupported(kem) => KemError::Unsupported(kem),
            Refusal::Length => KemError::Length,
            Refusal::Padding => KemError::Padding,
        }
    }
}

impl From<BadCiphertext> for KemError {
    fn from(fault: BadCiphertext) -> KemError {
        match fault {
            BadCiphertext::Length => KemError::Length,
            BadCiphertext::Padding => KemError::Padding,
        }
    }
}

/// The key pair that `seed` gives.
pub fn generate(kem: &KemParams, seed: &Key) -> Result<(PublicKey, SecretKey), KemError> {
    let (public, secret) = mctiny_mceliece::generate(kem, seed.expose())?;
    Ok((PublicKey(public), SecretKey { kem: *kem, key: secret }))
}

/// A public key whose padding bits are zero.
#[derive(Clone)]
pub struct PublicKey(mctiny_mceliece::PublicKey);

impl PublicKey {
    /// Reads the standard encoding.
    pub fn from_bytes(kem: &KemParams, bytes: &[u8]) -> Result<PublicKey, KemError> {
        Ok(PublicKey(mctiny_mceliece::PublicKey::from_bytes(kem, bytes)?))
    }

    /// The standard encoding.
    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    /// H(pk), by which query 0 and the state directory name this key.
    pub fn hash(&self) -> [u8; HASH_BYTES] {
        hash_public(self.as_bytes())
    }

    /// A ciphertext, and the key inside it. Whoever knows `seed` knows that key.
    pub fn encapsulate(&self, seed: &Key) -> Result<(Vec<u8>, Key), KemError> {
        let (ciphertext, key) = self.0.encapsulate(seed.expose());
        Ok((ciphertext, Key::from_slice(&key).ok_or(KemError::Length)?))
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PublicKey({})", hex::encode(self.hash()))
    }
}

/// A secret key. It is wiped when dropped, never printed, and compared in constant time.
#[derive(Debug, PartialEq, Eq)]
pub struct SecretKey {
    kem: KemParams,
    /// It passes the checks of [`Decapsulator::new`].
    key: mctiny_mceliece::SecretKey,
}

impl SecretKey {
    /// Reads the round-4 layout or that of 2019, which their lengths tell apart. It refuses a key
    /// with which decapsulation could go wrong.
    pub fn from_bytes(kem: &KemParams, bytes: &[u8]) -> Result<SecretKey, KemError> {
        let converted = authors::converted_secret_key(kem, bytes);
        let bytes = converted.as_deref().map_or(bytes, Vec::as_slice);
        let key = mctiny_mceliece::SecretKey::from_bytes(kem, bytes)?;
        match Decapsulator::new(kem, Backend::best(), bytes) {
            Ok(_) => Ok(SecretKey { kem: *kem, key }),
            Err(BadSecretKey::Size) => Err(KemError::Unsupported(*kem)),
            Err(BadSecretKey::Length) => Err(KemError::Length),
            Err(BadSecretKey::Padding) => Err(KemError::Padding),
            Err(BadSecretKey::Polynomial) => Err(KemError::Polynomial),
        }
    }

    /// The round-4 encoding. Whoever copies it must wipe the copy.
    pub fn expose(&self) -> &[u8] {
        self.key.expose()
    }

    /// The seed from which [`generate`] makes this key again, unless the key is from 2019.
    pub fn seed(&self) -> Option<Key> {
        Key::from_slice(self.key.seed()).filter(|seed| !seed.equals(&Key::default()))
    }

    /// The key inside `ciphertext`, or [`KemError::Rejected`] in place of implicit rejection's
    /// substitute key.
    ///
    /// This is for a key that decapsulates once, as the client's does. A long-term key must not
    /// let strangers learn which ciphertexts it rejects: see [`PreparedKey`].
    pub fn decapsulate_once(self, backend: Backend, ciphertext: &[u8]) -> Result<Key, KemError> {
        self.prepare_for(backend).0.decapsulate_once(ciphertext)?.ok_or(KemError::Rejected)
    }

    /// Does beforehand the part of decapsulation that depends on the key alone.
    pub fn prepare(&self) -> PreparedKey {
        self.prepare_for(Backend::best())
    }

    /// The same for one back end. All but AVX2 decapsulate with the portable code.
    pub fn prepare_for(&self, backend: Backend) -> PreparedKey {
        let key = Decapsulator::new(&self.kem, backend, self.expose());
        PreparedKey(key.expect("a key is generated sound, or checked when it is read"))
    }
}

/// A secret key that is ready to decapsulate many ciphertexts.
#[derive(Debug)]
pub struct PreparedKey(Decapsulator);

impl PreparedKey {
    /// The key inside `ciphertext`. One that was not made for this key gives, in the same time,
    /// a key that nobody else can compute. Only faults that anyone can see are errors.
    pub fn decapsulate(&self, ciphertext: &[u8]) -> Result<Key, KemError> {
        Ok(self.0.decapsulate(ciphertext)?)
    }

    /// The key as the packet handler takes it.
    pub fn decapsulator(&self) -> &Decapsulator {
        &self.0
    }

    /// The back end that decapsulates.
    #[cfg(test)]
    pub fn backend(&self) -> Backend {
        self.0.backend()
    }
}
