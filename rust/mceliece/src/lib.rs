//! Classic McEliece's key generation and encapsulation, on the `pq-mceliece` crate, which nothing
//! else that ships names. Decapsulation is in `mctiny-kernels`.
//!
//! That crate's code is generic, and no function here is, so its machine code is made here and
//! not in a caller. `make test-system` checks that code for branches and addresses that depend on
//! a secret, at each level of optimisation.

mod field;
mod portable;

use field::{OurField, WithOurField};
use mctiny_params::{KEY_BYTES, KemParams};
use pq_mceliece::hazmat::{self, Kem, Params};
use pq_mceliece::{Algorithm, DecapsulationKey, EncapsulationKey, McElieceResult};
use shake::{ExtendableOutput, Shake256, Shake256Reader, Update, XofReader};
use std::convert::Infallible;
use zeroize::Zeroizing;

/// Why there is no key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// No standard defines a KEM with these parameters.
    Unsupported(KemParams),
    /// A key has the wrong length.
    Length,
    /// A public key has a padding bit set.
    Padding,
}

/// The key pair that `seed` gives in the KEM's `f` variant.
#[inline(never)]
pub fn generate(
    kem: &KemParams,
    seed: &[u8; KEY_BYTES],
) -> Result<(PublicKey, SecretKey), Refusal> {
    let algorithm = algorithm(kem)?;
    // Confirmation has no bearing on the keys.
    let generate = match kem.n {
        hazmat::McEliece348864f::N => generate_for::<hazmat::McEliece348864f>,
        hazmat::McEliece460896f::N => generate_for::<hazmat::McEliece460896f>,
        hazmat::McEliece6688128f::N => generate_for::<hazmat::McEliece6688128f>,
        hazmat::McEliece6960119f::N => generate_for::<hazmat::McEliece6960119f>,
        hazmat::McEliece8192128f::N => generate_for::<hazmat::McEliece8192128f>,
        _ => return Err(Refusal::Unsupported(*kem)),
    };
    generate(kem, algorithm, seed).or(Err(Refusal::Length))
}

fn generate_for<P: Params>(
    kem: &KemParams,
    algorithm: Algorithm,
    seed: &[u8; KEY_BYTES],
) -> McElieceResult<(PublicKey, SecretKey)> {
    let (public, secret) = if has_vector_code() {
        let (public, secret) = WithOurField::<P>::generate_keypair_from_seed(seed)?;
        (public.into_vec(), Zeroizing::new(secret.into_vec()))
    } else {
        portable::generate::<OurField<P::Field>>(kem, P::POLY_TAPS, seed)
    };
    Ok((
        PublicKey(algorithm.encapsulation_key_from_bytes(&public)?),
        SecretKey(algorithm.decapsulation_key_from_bytes(&secret)?),
    ))
}

/// Whether `pq-mceliece` will add rows with its vector code, and not with its plain loops.
fn has_vector_code() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2")
        && std::env::var_os("PQ_MCELIECE_DISABLE_SIMD").is_none_or(|value| value.is_empty());
    #[cfg(not(target_arch = "x86_64"))]
    cfg!(target_arch = "aarch64")
}

/// A public key whose padding bits are zero.
#[derive(Clone)]
pub struct PublicKey(EncapsulationKey);

impl PublicKey {
    /// Reads the standard encoding.
    pub fn from_bytes(kem: &KemParams, bytes: &[u8]) -> Result<PublicKey, Refusal> {
        let key = algorithm(kem)?.encapsulation_key_from_bytes(bytes).or(Err(Refusal::Length))?;
        if key.padding_is_zero() { Ok(PublicKey(key)) } else { Err(Refusal::Padding) }
    }

    /// The standard encoding.
    pub fn as_bytes(&self) -> &[u8] {
        self.0.value()
    }

    /// A ciphertext, and the key inside it. Whoever knows `seed` knows that key.
    #[inline(never)]
    pub fn encapsulate(&self, seed: &[u8; KEY_BYTES]) -> (Vec<u8>, Zeroizing<Vec<u8>>) {
        let mut state = Shake256::default();
        state.update(b"mctiny encapsulation");
        state.update(seed);
        let sent = self.0.encapsulate(SeedStream(state.finalize_xof()));
        let (ciphertext, key) = sent.expect("the key's length and padding have been checked");
        (ciphertext.value().to_vec(), Zeroizing::new(key.value().to_vec()))
    }
}

/// A secret key's bytes. They are wiped when dropped, never printed, and compared in constant time.
#[derive(Debug, PartialEq, Eq)]
pub struct SecretKey(DecapsulationKey);

impl SecretKey {
    /// Reads the round-4 encoding, and checks only its length.
    pub fn from_bytes(kem: &KemParams, bytes: &[u8]) -> Result<SecretKey, Refusal> {
        algorithm(kem)?.decapsulation_key_from_bytes(bytes).map(SecretKey).or(Err(Refusal::Length))
    }

    /// The round-4 encoding.
    pub fn expose(&self) -> &[u8] {
        self.0.value()
    }

    /// The part of it that holds the seed.
    pub fn seed(&self) -> &[u8] {
        self.0.seed()
    }
}

fn algorithm(kem: &KemParams) -> Result<Algorithm, Refusal> {
    let fits = |algorithm: &Algorithm| {
        let params = algorithm.params();
        let (m, n, t, confirmation) = (params.m, params.n, params.t, params.plaintext_confirmation);
        *kem == KemParams { m, n, t, confirmation }
    };
    Algorithm::enabled_algorithms().iter().copied().find(fits).ok_or(Refusal::Unsupported(*kem))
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
