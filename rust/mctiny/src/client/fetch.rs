//! Getting a server's public key by its hash, or a service's record by its name.

use super::cache::default_cache;
use super::driver::Driver;
use super::follower::{Follower, RecordEvent};
use super::target::{Host, ServerKey, Target};
use crate::identity::PublicIdentity;
use crate::params::HASH_BYTES;
use crate::record::ServiceName;
use crate::{Address, Backend, Error, Params, Result};
use mctiny_core::client::{DEFAULT_POLL_INTERVAL, DEFAULT_TIMEOUT, WantedKey};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// How to get a key or a record.
#[derive(Clone, Debug)]
pub struct Fetch {
    /// The server's parameter set. `None` is the usual one for the key's size. A record names its own.
    pub params: Option<&'static Params>,
    /// How long to wait for progress before giving up.
    pub timeout: Duration,
    /// The folder that keys and records are kept in, if any. Without one, a program that starts anew can be
    /// given an older record than it has seen.
    pub cache: Option<PathBuf>,
    /// The longest time between two looks for a newer record. It must be at least
    /// [`LEAST_POLL_INTERVAL`](super::LEAST_POLL_INTERVAL).
    pub poll_interval: Duration,
    /// Whether this machine knows the date. If not, a record's dates are ignored, and only serial numbers
    /// keep an old record from being accepted.
    pub has_clock: bool,
    #[doc(hidden)]
    pub more: crate::private::MoreToCome,
}

impl Default for Fetch {
    fn default() -> Fetch {
        Fetch {
            params: None,
            timeout: DEFAULT_TIMEOUT,
            cache: default_cache(),
            poll_interval: DEFAULT_POLL_INTERVAL,
            has_clock: true,
            more: crate::private::MoreToCome,
        }
    }
}

impl Fetch {
    /// Starts to follow a service's record, which `directory` hands out. It does not wait for that. `report`
    /// is called on the follower's own thread, and must not block.
    pub fn follow(
        &self,
        service: &ServiceName,
        directory: &Address,
        report: impl FnMut(RecordEvent) + Send + 'static,
    ) -> Result<Follower> {
        Follower::start(self, service, directory, Box::new(report))
    }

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
