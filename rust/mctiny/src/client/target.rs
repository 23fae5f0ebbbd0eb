//! The server that a client is for: its key, and where it is.

use super::cache;
use super::options::Options;
use crate::identity::PublicIdentity;
use crate::{Address, Backend, Error, Params, PresharedKey, Result, key_file, udp};
use mctiny_core::client::WantedKey;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

/// Addresses past these are not tried: the default timeout ends before their turn.
const MAX_ADDRESSES: usize = 16;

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
}

pub(crate) enum ServerKey {
    Known(&'static Params, Arc<PublicIdentity>),
    /// With the folder to keep it in, if any.
    Wanted(WantedKey, Option<PathBuf>),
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
            ServerKey::Wanted(..) => Err(Error::new("the server's key is not known")),
        }
    }

    fn parse(wanted: &WantedKey, bytes: &[u8]) -> Result<ServerKey> {
        let name = hex::encode(wanted.hash);
        let (params, key) = key_file::parse_public_key(Path::new(&name), bytes, wanted.params)?;
        Ok(ServerKey::Known(params, Arc::new(key)))
    }
}

#[derive(Clone)]
pub(crate) enum Host {
    Fixed(Vec<SocketAddr>),
    /// Wherever the name leads at each exchange, and where it last led.
    Named(Address, Arc<Mutex<Vec<SocketAddr>>>),
}

impl Host {
    pub fn named(name: Address) -> Host {
        Host::Named(name, Arc::default())
    }

    /// The addresses that there is a route to, each once. It fails if there is a route to none.
    pub fn look_up(self) -> Result<Vec<SocketAddr>> {
        match self {
            Host::Fixed(addresses) => routable(&addresses),
            Host::Named(name, last) => {
                let found = name.resolve();
                routable_or_last(found, &mut last.lock().unwrap_or_else(PoisonError::into_inner))
            }
        }
    }
}

/// All of a name's addresses are kept for when its resolver fails, since by then the routes may be others.
fn routable_or_last(
    found: Result<Vec<SocketAddr>>,
    last: &mut Vec<SocketAddr>,
) -> Result<Vec<SocketAddr>> {
    match found {
        Ok(found) => *last = found,
        Err(fault) if last.is_empty() => return Err(fault),
        Err(_) => {}
    }
    routable(last)
}

fn routable(addresses: &[SocketAddr]) -> Result<Vec<SocketAddr>> {
    let (mut usable, mut failure) = (Vec::new(), None);
    for &address in addresses {
        if usable.len() < MAX_ADDRESSES && !usable.contains(&address) {
            match udp::connect(address) {
                Ok(_) => usable.push(address),
                Err(cause) => failure = Some(Error::io(format_args!("send to {address}"), cause)),
            }
        }
    }
    failure.filter(|_| usable.is_empty()).map_or(Ok(usable), |it| Err(it.of_network()))
}

#[test]
fn an_address_without_a_route_is_passed_over_and_kept_for_when_the_resolver_fails() {
    // No socket can be connected to a link-local address without its zone.
    let [routed, other] = ["127.0.0.1:7", "[fe80::1]:7"].map(|it| it.parse().unwrap());
    let (last, failed) = (&mut Vec::new(), Err(Error::new("no resolver")));
    assert_eq!(routable_or_last(failed.clone(), last), failed);
    for found in [Ok(vec![other, routed]), failed] {
        assert_eq!(
            (routable_or_last(found, last), &last[..]),
            (Ok(vec![routed]), &[other, routed][..])
        );
    }
}
