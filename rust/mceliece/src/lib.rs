//! Classic McEliece's key generation and encapsulation, on the `pq-mceliece` crate, which nothing
//! else that ships names. Decapsulation is in `mctiny-kernels`.
//!
//! That crate's code is generic, and no function here is, so its machine code is made here and
//! not in a caller. `make test-system` checks that code for branches and addresses that depend on
//! a secret, at each level of optimisation.

mod field;

use field::WithOurField;
use mctiny_params::{KEY_BYTES, KemParams};
use pq_mceliece::hazmat::{self, Kem, Params};
use pq_mceliece::{Algorithm, EncapsulationKey};
use shake::{ExtendableOutput, Shake256, Shake256Reader, Update, XofReader};
use std::convert::Infallible;
use zeroize::Zeroizing;

/// Bytes that are wiped when dropped.
pub type SecretBytes = Zeroizing<Vec<u8>>;

/// Why there is no key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// No standard defines a KEM with these parameters.
    Unsupported(KemParams),
    /// A public key has the wrong length.
    Length,
    /// A public key has a padding bit set.
    Padding,
}

/// The key pair that `seed` gives in the KEM's `f` variant, with the secret key in its round-4
/// encoding.
#[inline(never)]
pub fn generate(
    kem: &KemParams,
    seed: &[u8; KEY_BYTES],
) -> Result<(PublicKey, SecretBytes), Refusal> {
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
    let (public, secret) = generate(seed);
    let public = algorithm.encapsulation_key_from_bytes(&public).expect("a key of this size");
    Ok((PublicKey(public), secret))
}

fn generate_for<P: Params>(seed: &[u8; KEY_BYTES]) -> (Vec<u8>, SecretBytes) {
    let (public, secret) =
        WithOurField::<P>::generate_keypair_from_seed(seed).expect("a seed has 32 bytes");
    (public.into_vec(), Zeroizing::new(secret.into_vec()))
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
    pub fn encapsulate(&self, seed: &[u8; KEY_BYTES]) -> (Vec<u8>, SecretBytes) {
        let mut state = Shake256::default();
        state.update(b"mctiny encapsulation");
        state.update(seed);
        let sent = self.0.encapsulate(SeedStream(state.finalize_xof()));
        let (ciphertext, key) = sent.expect("the key's length and padding have been checked");
        (ciphertext.value().to_vec(), Zeroizing::new(key.value().to_vec()))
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
