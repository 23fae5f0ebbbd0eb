//! The server that a client is for: its key, and where it is.

use super::cache;
use super::follower::Follower;
pub(crate) use super::host::Host;
use super::options::Options;
use crate::identity::PublicIdentity;
use crate::{Backend, Error, Params, PresharedKey, Result, key_file};
use mctiny_core::client::WantedKey;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub(crate) struct Target {
    pub key: ServerKey,
    pub host: Host,
    pub backend: Backend,
    pub timeout: Duration,
    pub renewal: Duration,
    pub psk: Option<PresharedKey>,
}

impl Target {
    pub fn new(key: &PublicIdentity, host: Host, options: &Options) -> Target {
        let key = ServerKey::Known(options.params, Arc::new(key.clone()));
        Target {
            key,
            host,
            backend: options.backend,
            timeout: options.timeout,
            renewal: options.renewal,
            psk: options.psk.clone(),
        }
    }

    /// The record names the set, so that of `options` is not used.
    pub fn of_service(follower: &Follower, options: &Options) -> Target {
        let Options { backend, timeout, renewal, .. } = *options;
        let (host, psk) = (Host::Listed(follower.clone()), options.psk.clone());
        Target { key: ServerKey::Listed, host, backend, timeout, renewal, psk }
    }

    /// Whether a record has withdrawn the identity that the last session was with, so that what came from
    /// that session should be replaced at once.
    pub fn is_withdrawn(&self) -> bool {
        matches!(&self.host, Host::Listed(follower) if follower.has_withdrawn_last_identity())
    }
}

#[derive(Clone)]
pub(crate) enum ServerKey {
    Known(&'static Params, Arc<PublicIdentity>),
    /// With the folder to keep it in, if any.
    Wanted(WantedKey, Option<PathBuf>),
    /// One that a record names. Each attempt chooses it, and puts it in this place.
    Listed,
}

impl ServerKey {
    /// The key is known at once if the cache has it.
    pub fn by_hash(wanted: WantedKey, cache: Option<PathBuf>) -> Result<ServerKey> {
        match cache.as_deref().and_then(|folder| cache::read(folder, &wanted.hash)) {
            Some(bytes) => ServerKey::parse(&wanted, &bytes),
            None => Ok(ServerKey::Wanted(wanted, cache)),
        }
    }

    /// Takes the download of a wanted key. `warn` hears if it cannot be kept.
    pub fn take(&mut self, bytes: &[u8], warn: impl FnOnce(Error)) -> Result<()> {
        if let ServerKey::Wanted(wanted, cache) = self {
            let kept = cache.as_deref().map(|folder| cache::write(folder, &wanted.hash, bytes));
            kept.unwrap_or(Ok(())).unwrap_or_else(warn);
            *self = ServerKey::parse(wanted, bytes)?;
        }
        Ok(())
    }

    pub fn known(&self) -> Result<(&'static Params, Arc<PublicIdentity>)> {
        match self {
            ServerKey::Known(params, key) => Ok((params, key.clone())),
            _ => Err(Error::new("the server's key is not known")),
        }
    }

    fn parse(wanted: &WantedKey, bytes: &[u8]) -> Result<ServerKey> {
        let name = hex::encode(wanted.hash);
        let (params, key) = key_file::parse_public_key(Path::new(&name), bytes, wanted.params)?;
        Ok(ServerKey::Known(params, Arc::new(key)))
    }
}
