//! The keys that a batch is answered with.

use super::reason::DropReason;
use crate::Key;
use crate::cookie_keys::KeyRing;
use crate::hybrid::{AddedSecrets, MlKem};
use mctiny_params::{HASH_BYTES, Suite};

/// The server's long-term secret keys, each named by the hash of its public key.
pub trait Identities {
    /// Whether any identity is of this suite.
    fn serves(&self, suite: Suite) -> bool;

    /// The suite of the identity with this hash, if there is one.
    fn suite_of(&self, hash: &[u8; HASH_BYTES]) -> Option<Suite>;

    /// Decapsulates `ciphertext` with that identity's McEliece key. Fails with
    /// [`DropReason::UnknownIdentity`] or [`DropReason::BadCiphertext`].
    fn decapsulate(&self, hash: &[u8; HASH_BYTES], ciphertext: &[u8]) -> Result<Key, DropReason>;

    /// That identity's further secrets, if it is a hybrid one.
    fn added_secrets(&self, hash: &[u8; HASH_BYTES]) -> Option<&AddedSecrets>;

    /// The ML-KEM of the hybrid suite.
    fn mlkem(&self) -> &dyn MlKem;
}

/// All the secrets that a server has beyond the query in hand.
#[derive(Clone, Copy)]
pub struct Keys<'a> {
    /// The long-term keys.
    pub identities: &'a dyn Identities,
    /// The cookie keys, and the pre-shared keys of the clients that are served.
    pub ring: &'a KeyRing,
}
