//! Classic McEliece. Key generation and encapsulation come from the `pq-mceliece` crate, which no
//! other file names, and decapsulation from our kernels.
//!
//! Randomness comes in as a seed, which callers draw with [`crate::random::secret`].

use crate::params::{HASH_BYTES, KemParams};
use crate::{Error, ErrorKind, Key, authors};
use mctiny_core::kernels::{Backend, BadCiphertext, BadSecretKey, Decapsulator, hash_public};
use pq_mceliece::{Algorithm, DecapsulationKey, EncapsulationKey};
use shake::{ExtendableOutput, Shake256, Shake256Reader, Update, XofReader};
use std::convert::Infallible;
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
    let (public, secret) =
        algorithm(kem)?.generate_keypair_from_seed(seed.expose()).map_err(refusal)?;
    Ok((PublicKey(public), SecretKey { kem: *kem, key: secret }))
}

/// A public key whose padding bits are zero.
#[derive(Clone)]
pub struct PublicKey(EncapsulationKey);

impl PublicKey {
    /// Reads the standard encoding.
    pub fn from_bytes(kem: &KemParams, bytes: &[u8]) -> Result<PublicKey, KemError> {
        let key = algorithm(kem)?.encapsulation_key_from_bytes(bytes).map_err(refusal)?;
        if key.padding_is_zero() { Ok(PublicKey(key)) } else { Err(KemError::Padding) }
    }

    /// The standard encoding.
    pub fn as_bytes(&self) -> &[u8] {
        self.0.value()
    }

    /// H(pk), by which query 0 and the state directory name this key.
    pub fn hash(&self) -> [u8; HASH_BYTES] {
        hash_public(self.as_bytes())
    }

    /// A ciphertext, and the key inside it. Whoever knows `seed` knows that key.
    pub fn encapsulate(&self, seed: &Key) -> Result<(Vec<u8>, Key), KemError> {
        let random = SeedStream(shake(&[b"mctiny encapsulation", seed.expose()]));
        let (ciphertext, shared) = self.0.encapsulate(random).map_err(refusal)?;
        Ok((ciphertext.value().to_vec(), Key::from_slice(shared.value()).ok_or(KemError::Length)?))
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
    key: DecapsulationKey,
}

impl SecretKey {
    /// Reads the round-4 layout or that of 2019, which their lengths tell apart. It refuses a key
    /// with which decapsulation could go wrong.
    pub fn from_bytes(kem: &KemParams, bytes: &[u8]) -> Result<SecretKey, KemError> {
        let converted = authors::converted_secret_key(kem, bytes);
        let bytes = converted.as_deref().map_or(bytes, Vec::as_slice);
        let key = algorithm(kem)?.decapsulation_key_from_bytes(bytes).map_err(refusal)?;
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
        self.key.value()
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
    pub fn decapsulate_once(self, ciphertext: &[u8]) -> Result<Key, KemError> {
        self.prepare().0.decapsulate_once(ciphertext)?.ok_or(KemError::Rejected)
    }

    /// Does beforehand the part of decapsulation that depends on the key alone.
    pub fn prepare(&self) -> PreparedKey {
        let key = Decapsulator::new(&self.kem, Backend::best(), self.expose());
        PreparedKey(key.expect("a key is generated sound, or checked when it is read"))
    }
}

/// A secret key that is ready to decapsulate many ciphertexts.
#[derive(Debug)]
pub struct PreparedKey(Decapsulator);

impl PreparedKey {
    /// The key inside `ciphertext`. One that was not made for this key gives, in the same time,
    /// a key that nobody else can compute. Only faults that anyone can see are errors.
    // The benchmark finds its instructions by this symbol.
    #[inline(never)]
    pub fn decapsulate(&self, ciphertext: &[u8]) -> Result<Key, KemError> {
        Ok(self.0.decapsulate(ciphertext)?)
    }
}

fn algorithm(kem: &KemParams) -> Result<Algorithm, KemError> {
    let fits = |algorithm: &Algorithm| {
        let params = algorithm.params();
        let (m, n, t, confirmation) = (params.m, params.n, params.t, params.plaintext_confirmation);
        // Another crate of the build may enable the variants without `f`, and one seed gives
        // them another key.
        *kem == KemParams { m, n, t, confirmation } && params.semi_systematic != (0, 0)
    };
    Algorithm::enabled_algorithms().iter().copied().find(fits).ok_or(KemError::Unsupported(*kem))
}

fn refusal(cause: pq_mceliece::Error) -> KemError {
    match cause {
        pq_mceliece::Error::EncapsulationKeyPadding => KemError::Padding,
        _ => KemError::Length,
    }
}

fn shake(parts: &[&[u8]]) -> Shake256Reader {
    let mut state = Shake256::default();
    parts.iter().for_each(|part| state.update(part));
    state.finalize_xof()
}

/// Stretches a seed for the crate's encapsulation, which wants a generator that cannot fail.
struct SeedStream(Shake256Reader);

impl rand_core::TryRng for SeedStream {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        rand_core::utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        rand_core::utils::next_word_via_fill(self)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.0.read(bytes);
        Ok(())
    }
}

impl rand_core::TryCryptoRng for SeedStream {}
