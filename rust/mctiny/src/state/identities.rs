//! The long-term keys in memory.

use super::{IdentityFiles, StateDir};
use crate::kem::PreparedKey;
use crate::params::HASH_BYTES;
use crate::{Error, Key, Params, Result};
use mctiny_core::server::{DropReason, Identities};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A server's identities, in memory: a query's key hash costs no file access.
#[derive(Clone, Debug)]
pub struct LongTermKeys {
    pub(super) params: &'static Params,
    pub(super) keys: BTreeMap<[u8; HASH_BYTES], Arc<PreparedKey>>,
}

impl LongTermKeys {
    /// Loads every key of `state`, and fails if any is bad. Their set is `params`, or if that is
    /// `None`, the default for their size. `warn` hears of each key that cannot be checked.
    pub fn load(
        state: &StateDir,
        params: Option<&'static Params>,
        mut warn: impl FnMut(Error),
    ) -> Result<LongTermKeys> {
        IdentityFiles::new(state, params).load_all(&mut warn)
    }

    /// The set of all the keys.
    pub fn params(&self) -> &'static Params {
        self.params
    }

    /// The hash of each identity's public key.
    pub fn hashes(&self) -> impl Iterator<Item = &[u8; HASH_BYTES]> {
        self.keys.keys()
    }

    /// Whether an identity has this hash.
    pub fn contains(&self, hash: &[u8; HASH_BYTES]) -> bool {
        self.keys.contains_key(hash)
    }

    /// Whether both hold the very same keys, and not only equal ones.
    pub(crate) fn is_same_as(&self, other: &LongTermKeys) -> bool {
        self.keys.values().map(Arc::as_ptr).eq(other.keys.values().map(Arc::as_ptr))
    }

    /// The least of a few times. Any ciphertext takes as long as any other.
    pub(crate) fn time_decapsulation(&self) -> Duration {
        let ciphertext = vec![0; self.params.kem.ciphertext_bytes()];
        let time = |key: &Arc<PreparedKey>| {
            let start = Instant::now();
            drop(std::hint::black_box(key.decapsulate(&ciphertext)));
            start.elapsed()
        };
        self.keys.values().cycle().take(8).map(time).min().unwrap_or_default()
    }
}

impl Identities for LongTermKeys {
    fn decapsulate(&self, hash: &[u8; HASH_BYTES], ciphertext: &[u8]) -> Result<Key, DropReason> {
        let key = self.keys.get(hash).ok_or(DropReason::UnknownIdentity)?;
        key.decapsulate(ciphertext).map_err(|_| DropReason::BadCiphertext)
    }
}
