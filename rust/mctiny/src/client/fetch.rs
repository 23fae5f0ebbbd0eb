//! Getting a server's public key by its hash.

use super::explain::{self, Downloaded};
use super::sockets::Sockets;
use super::target::Target;
use super::{DEFAULT_TIMEOUT, cache, cancelled, default_cache};
use crate::identity::PublicIdentity;
use crate::params::HASH_BYTES;
use crate::{Address, Error, Params, Result, key_file, random};
use mctiny_core::client::{Download, Progress};
use mctiny_core::download::{Chunk, QUERY_TAIL_BYTES, Query};
use mctiny_core::nonce::Prefix;
use mctiny_core::session::MAX_DATAGRAM_BYTES;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The hash does not tell which chunk was wrong, so each attempt gets them all.
const ATTEMPTS: usize = 3;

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
        self.get(hash, &Target::fixed(addresses), &AtomicBool::new(false), warn)
    }

    /// [`Fetch::key`] from a host, which is looked up only if the key is not in the cache. It gives up
    /// as soon as `stop` is set.
    pub fn key_from(
        &self,
        hash: &[u8; HASH_BYTES],
        server: &Address,
        stop: &AtomicBool,
        warn: impl FnOnce(Error),
    ) -> Result<(&'static Params, PublicIdentity)> {
        self.get(hash, &Target::named(server), stop, warn)
    }

    fn get(
        &self,
        hash: &[u8; HASH_BYTES],
        target: &Target,
        stop: &AtomicBool,
        warn: impl FnOnce(Error),
    ) -> Result<(&'static Params, PublicIdentity)> {
        let bytes = match self.cache.as_deref().and_then(|folder| cache::read(folder, hash)) {
            Some(bytes) => bytes,
            None => {
                let bytes = self.download(hash, &target.addresses(stop)?, stop)?;
                let kept = self.cache.as_deref().map(|folder| cache::write(folder, hash, &bytes));
                kept.unwrap_or(Ok(())).unwrap_or_else(warn);
                bytes
            }
        };
        key_file::parse_public_key(Path::new(&hex::encode(hash)), &bytes, self.params)
    }

    fn download(
        &self,
        hash: &[u8; HASH_BYTES],
        addresses: &[SocketAddr],
        stop: &AtomicBool,
    ) -> Result<Vec<u8>> {
        for _ in 0..ATTEMPTS {
            if let Some(key) = self.attempt(hash, addresses, stop)? {
                return Ok(key);
            }
        }
        Err(Error::new(format_args!("each of {ATTEMPTS} downloads of the key had another hash"))
            .advise("someone on the path forges packets, or the server's copy is damaged")
            .of_network())
    }

    /// `None` if the chunks have another hash.
    fn attempt(
        &self,
        hash: &[u8; HASH_BYTES],
        addresses: &[SocketAddr],
        stop: &AtomicBool,
    ) -> Result<Option<Vec<u8>>> {
        let mut sockets = Sockets::connect(addresses, MAX_DATAGRAM_BYTES)?;
        let (mut prefix, start) = (Prefix::default(), Instant::now());
        random::fill(&mut prefix)?;
        let mut download = Download::new(Duration::ZERO, *hash, prefix, self.params, self.timeout);
        // If only this is answered, the server is there and the path drops long datagrams.
        let short = Query { key_hash: hash, offset: 0, prefix: &prefix, length: QUERY_TAIL_BYTES };
        let (mut sent, mut query_bytes, mut is_short_answered) = (0, 0, false);
        while !stop.load(Relaxed) {
            let wait = match download.poll(start.elapsed()) {
                Progress::Send(query) => {
                    (sent, query_bytes) = (sent + 1, query.len());
                    sockets.send(query);
                    if sent > 1 && !download.has_begun() {
                        sockets.send_beside(&short.to_bytes());
                    }
                    Duration::ZERO
                }
                Progress::WaitUntil(time) => time.saturating_sub(start.elapsed()),
                Progress::Done(key) => return Ok(Some(key)),
                Progress::WrongHash => return Ok(None),
                Progress::TimedOut => {
                    let downloaded = match (download.has_begun(), is_short_answered) {
                        (true, _) => Downloaded::Part,
                        (false, true) => Downloaded::OnlyShorterThan(query_bytes),
                        (false, false) => Downloaded::Nothing,
                    };
                    return Err(explain::download(&sockets, self.timeout, downloaded));
                }
            };
            sockets.receive(wait, |datagram| {
                is_short_answered |= Chunk::parse(&prefix, short.length, datagram).is_some();
                download.receive(start.elapsed(), datagram)
            })?;
        }
        Err(cancelled())
    }
}
