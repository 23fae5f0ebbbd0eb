//! A server's identity: a McEliece key pair and, in the hybrid suite, an ML-KEM and an X25519 pair.
//! Each side is stored as its keys end to end, so its length tells the suite.

pub(crate) mod keys;

pub use crate::kem::{KemError, PublicKey};
pub use keys::{AddedKeys, PublicIdentity};
#[cfg(feature = "testing")]
pub use keys::{PreparedIdentity, SecretIdentity};
