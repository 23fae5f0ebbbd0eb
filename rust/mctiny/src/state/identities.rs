//! The long-term keys in memory.

use super::public_file::PublicFile;
use crate::identity::keys::PreparedIdentity;
use crate::mlkem::MlKem768;
use crate::params::HASH_BYTES;
use crate::{Params, Suite};
use mctiny_core::hybrid::{AddedSecrets, MlKem};
use mctiny_core::kernels::Decapsulator;
use mctiny_core::server::Identities;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// An identity that a server has. It displays as its hash in hex, and its suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServedIdentity {
    /// The hash of its public key.
    pub hash: [u8; HASH_BYTES],
    /// The suite that it speaks.
    pub suite: Suite,
}

impl fmt::Display for ServedIdentity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", hex::encode(self.hash), self.suite.name())
    }
}

/// A server's identities, in memory: a query's key hash costs no file access.
#[derive(Clone, Debug)]
pub struct LongTermKeys {
    params: &'static Params,
    keys: BTreeMap<[u8; HASH_BYTES], Arc<PreparedIdentity>>,
    /// The public keys that clients can download.
    pub(super) public: BTreeMap<[u8; HASH_BYTES], Arc<PublicFile>>,
    /// For each suite, whether a key is of it.
    suites: [bool; Suite::ALL.len()],
}

impl LongTermKeys {
    /// These identities of the set `params`, each under the hash of its public key.
    pub fn new(
        params: &'static Params,
        keys: BTreeMap<[u8; HASH_BYTES], Arc<PreparedIdentity>>,
    ) -> LongTermKeys {
        let suites = Suite::ALL
            .map(|suite| keys.values().any(|key| key.added.is_some() == (suite == Suite::Hybrid)));
        LongTermKeys { params, keys, public: BTreeMap::new(), suites }
    }

    /// The set of all the keys.
    pub fn params(&self) -> &'static Params {
        self.params
    }

    /// Each identity, in the order of their hashes.
    pub fn list(&self) -> Vec<ServedIdentity> {
        let served = |&hash| Some(ServedIdentity { hash, suite: self.suite_of(&hash)? });
        self.keys.keys().filter_map(served).collect()
    }

    /// Copies a part of a public key into `room`, and returns the key's length.
    pub(crate) fn read_public_key(
        &self,
        hash: &[u8; HASH_BYTES],
        offset: u32,
        room: &mut [u8],
    ) -> Option<u32> {
        self.public.get(hash)?.read(offset, room)
    }

    /// Whether both hold the very same keys, and not only equal ones.
    pub(crate) fn is_same_as(&self, other: &LongTermKeys) -> bool {
        self.keys.values().map(Arc::as_ptr).eq(other.keys.values().map(Arc::as_ptr))
    }

    /// The least of a few times. Any ciphertext takes as long as any other.
    pub(crate) fn time_decapsulation(&self) -> Duration {
        let ciphertext = vec![0; self.params.kem.ciphertext_bytes()];
        let time = |key: &Arc<PreparedIdentity>| {
            let start = Instant::now();
            drop(std::hint::black_box(key.mceliece.decapsulate(&ciphertext)));
            start.elapsed()
        };
        self.keys.values().cycle().take(8).map(time).min().unwrap_or_default()
    }
}

impl Identities for LongTermKeys {
    fn mceliece_key(&self, hash: &[u8; HASH_BYTES]) -> Option<&Decapsulator> {
        Some(self.keys.get(hash)?.mceliece.decapsulator())
    }

    fn serves(&self, suite: Suite) -> bool {
        self.suites[suite as usize]
    }

    fn suite_of(&self, hash: &[u8; HASH_BYTES]) -> Option<Suite> {
        Some(if self.keys.get(hash)?.added.is_some() { Suite::Hybrid } else { Suite::Plain })
    }

    fn mlkem(&self) -> &dyn MlKem {
        &MlKem768
    }

    fn added_secrets(&self, hash: &[u8; HASH_BYTES]) -> Option<&AddedSecrets> {
        self.keys.get(hash)?.added.as_deref()
    }
}
