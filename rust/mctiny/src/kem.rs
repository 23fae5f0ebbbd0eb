//! Classic McEliece, from the `pq-mceliece` crate, which no other file names.
//!
//! Randomness comes in as a seed, which callers draw with [`crate::random::secret`].

use crate::params::{HASH_BYTES, KEY_BYTES, KemParams};
use crate::{Error, ErrorKind, Key, authors};
use mctiny_core::kernels::{hash_public, secrecy::mark_secret};
use mctiny_mceliece::Refusal;
use pq_mceliece::{Algorithm, DecapsulationKey, McElieceResult, SharedSecret};
use shake::{ExtendableOutput, Shake256, Shake256Reader, Update, XofReader};
use std::fmt;
use zeroize::Zeroizing;

/// What round 4 puts at the start of a secret key: the seed and the pivots.
const HEADER_BYTES: usize = KEY_BYTES + 8;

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
            KemError::Rejected => f.write_str("the KEM ciphertext was not made for this key"),
        }
    }
}

impl std::error::Error for KemError {}

impl From<Refusal> for KemError {
    fn from(refusal: Refusal) -> KemError {
        match refusal {
            Refusal::Unsupported(kem) => KemError::Unsupported(kem),
            Refusal::Length => KemError::Length,
            Refusal::Padding => KemError::Padding,
        }
    }
}

impl From<KemError> for Error {
    fn from(cause: KemError) -> Error {
        Error::of(ErrorKind::BadKey, cause)
    }
}

/// The key pair that `seed` gives.
pub fn generate(kem: &KemParams, seed: &Key) -> Result<(PublicKey, SecretKey), KemError> {
    let (public, secret) = mctiny_mceliece::generate(kem, seed.expose())?;
    Ok((PublicKey(public), SecretKey::from_bytes(kem, &secret)?))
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
pub struct SecretKey(DecapsulationKey);

impl SecretKey {
    /// Reads the round-4 layout or that of 2019, which their lengths tell apart.
    pub fn from_bytes(kem: &KemParams, bytes: &[u8]) -> Result<SecretKey, KemError> {
        let converted = authors::converted_secret_key(kem, bytes);
        let bytes = converted.as_deref().map_or(bytes, Vec::as_slice);
        let key = algorithm(kem)?.decapsulation_key_from_bytes(bytes).map_err(refusal)?;
        // Each coefficient of the Goppa polynomial has m bits, in two bytes. Other bytes of the
        // right length almost never pass for that.
        let (coefficients, _) = bytes[HEADER_BYTES..][..2 * kem.t].as_chunks();
        let used_bits = coefficients.iter().fold(0, |sum, &pair| sum | u16::from_le_bytes(pair));
        if used_bits >> kem.m == 0 { Ok(SecretKey(key)) } else { Err(KemError::Padding) }
    }

    /// The round-4 encoding. Whoever copies it must wipe the copy.
    pub fn expose(&self) -> &[u8] {
        self.0.value()
    }

    /// The seed from which [`generate`] makes this key again, unless the key is from 2019.
    pub fn seed(&self) -> Option<Key> {
        Key::from_slice(self.0.seed()).filter(|seed| !seed.equals(&Key::default()))
    }

    /// The key inside `ciphertext`, or [`KemError::Rejected`] in place of implicit rejection's
    /// substitute key.
    ///
    /// This is for a key that decapsulates once, as the client's does. A long-term key must not
    /// let strangers learn which ciphertexts it rejects: see [`PreparedKey`].
    pub fn decapsulate_once(self, ciphertext: &[u8]) -> Result<Key, KemError> {
        let algorithm = self.0.algorithm();
        let parsed = algorithm.ciphertext_from_bytes(ciphertext).map_err(refusal)?;
        let key = into_key(self.0.decapsulate(&parsed))?;

        let rejection_start = self.expose().len() - algorithm.params().n.div_ceil(8);
        let mut substitute = Key::default();
        shake(&[&[0], &self.expose()[rejection_start..], ciphertext]).read(substitute.expose_mut());
        if key.equals(&substitute) { Err(KemError::Rejected) } else { Ok(key) }
    }

    /// Does beforehand the part of decapsulation that depends on the key alone.
    pub fn prepare(&self) -> PreparedKey {
        // The crate lends no mutable view of a key, so valgrind's mark goes on a copy.
        let mut marked = Zeroizing::new(self.expose().to_vec());
        mark_secret(&mut marked);
        let key = self.0.algorithm().decapsulation_key_from_bytes(&marked);
        PreparedKey(key.expect("a key's own encoding has the right length").prepare())
    }
}

/// A secret key that is ready to decapsulate many ciphertexts.
#[derive(Debug)]
pub struct PreparedKey(pq_mceliece::PreparedDecapsulationKey);

impl PreparedKey {
    /// The key inside `ciphertext`. One that was not made for this key gives, in the same time,
    /// a key that nobody else can compute. Only faults that anyone can see are errors.
    // The benchmark finds its instructions by this symbol.
    #[inline(never)]
    pub fn decapsulate(&self, ciphertext: &[u8]) -> Result<Key, KemError> {
        let parsed = self.0.algorithm().ciphertext_from_bytes(ciphertext).map_err(refusal)?;
        into_key(self.0.decapsulate(&parsed))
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
    use pq_mceliece::Error::{CiphertextPadding, EncapsulationKeyPadding};
    match cause {
        CiphertextPadding | EncapsulationKeyPadding => KemError::Padding,
        _ => KemError::Length,
    }
}

fn into_key(shared: McElieceResult<SharedSecret>) -> Result<Key, KemError> {
    Key::from_slice(shared.map_err(refusal)?.value()).ok_or(KemError::Length)
}

fn shake(parts: &[&[u8]]) -> Shake256Reader {
    let mut state = Shake256::default();
    parts.iter().for_each(|part| state.update(part));
    state.finalize_xof()
}
