//! Getting a server's public key by its hash.

use super::cache::default_cache;
use super::driver::Driver;
use super::target::{Host, ServerKey, Target};
use crate::identity::PublicIdentity;
use crate::params::HASH_BYTES;
use crate::{Backend, Error, Params, Result};
use mctiny_core::client::{DEFAULT_TIMEOUT, WantedKey};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// How to get a key.
#[derive(Clone, Debug)]
pub struct Fetch {
    /// The server's parameter set. `None` is the usual one for the key's size.
    pub params: Option<&'static Params>,
    /// How long to wait for progress before giving up.
    pub timeout: Duration,
    /// The folder that keys are kept in, if any.
    pub cache: Option<PathBuf>,
    #[doc(hidden)]
    pub more: crate::private::MoreToCome,
}

impl Default for Fetch {
    fn default() -> Fetch {
        Fetch {
            params: None,
            timeout: DEFAULT_TIMEOUT,
            cache: default_cache(),
            more: crate::private::MoreToCome,
        }
    }
}

impl Fetch {
    /// The key that has this hash, and its set: from the cache, or else from the first of
    /// `addresses` that answers. `warn` hears if the key cannot be kept.
    pub fn key(
        &self,
        hash: &[u8; HASH_BYTES],
        addresses: &[SocketAddr],
        warn: impl FnOnce(Error),
    ) -> Result<(&'static Params, PublicIdentity)> {
        let key =
            ServerKey::by_hash(WantedKey { hash: *hash, params: self.params }, self.cache.clone())?;
        let (host, timeout) = (Host::Fixed(addresses.into()), self.timeout);
        let target = Target {
            key,
            host,
            backend: Backend::best(),
            timeout,
            renewal: super::DEFAULT_RENEWAL,
            psk: None,
        };
        let ServerKey::Known(params, key) = target.key else {
            return Driver::<()>::new(target)?.download(warn);
        };
        Ok((params, Arc::unwrap_or_clone(key)))
    }
}
