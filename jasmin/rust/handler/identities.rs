//! A server's long-term keys and its KEMs, which the costly steps call.

use crate::{Decapsulator, Key, Secret};
use mctiny_params::{HASH_BYTES, MLKEM_CIPHERTEXT_BYTES, MLKEM_KEY_BYTES, MLKEM_SEED_BYTES, Suite};

/// The server's long-term secret keys, each named by the hash of its public key.
pub trait Identities {
    /// Whether any identity is of this suite.
    fn serves(&self, suite: Suite) -> bool;

    /// The suite of the identity with this hash, if there is one.
    fn suite_of(&self, hash: &[u8; HASH_BYTES]) -> Option<Suite>;

    /// That identity's McEliece key. One of another KEM than the handler's counts as none.
    fn mceliece_key(&self, hash: &[u8; HASH_BYTES]) -> Option<&Decapsulator>;

    /// That identity's further secrets, if it is a hybrid one.
    fn added_secrets(&self, hash: &[u8; HASH_BYTES]) -> Option<&AddedSecrets>;

    /// The ML-KEM of the hybrid suite.
    fn mlkem(&self) -> &dyn MlKem;
}

/// The seed of an ML-KEM key pair: `d | z`.
pub type MlKemSeed = Secret<MLKEM_SEED_BYTES>;
/// An ML-KEM public key.
pub type MlKemKey = [u8; MLKEM_KEY_BYTES];
/// An ML-KEM ciphertext.
pub type MlKemCiphertext = [u8; MLKEM_CIPHERTEXT_BYTES];

/// ML-KEM-768 (FIPS 203). Large results are written in place, to keep the stack small.
pub trait MlKem: Sync {
    /// The public key of `seed`.
    fn public_key(&self, seed: &MlKemSeed, key: &mut MlKemKey);
    /// The secret inside `ciphertext`, with implicit rejection. It gives the public key too.
    fn decapsulate(
        &self,
        seed: &MlKemSeed,
        ciphertext: &MlKemCiphertext,
        key: &mut MlKemKey,
    ) -> Key;
    /// The secret of a new ciphertext, or `None` if `key` fails the standard's check.
    fn encapsulate(
        &self,
        key: &MlKemKey,
        random: &Key,
        ciphertext: &mut MlKemCiphertext,
    ) -> Option<Key>;
}

/// A key pair's secrets beyond McEliece's: an identity's, or a server's for one exchange.
#[derive(Debug, Default)]
pub struct AddedSecrets {
    /// For ML-KEM.
    pub seed: MlKemSeed,
    /// For X25519.
    pub scalar: Key,
}
