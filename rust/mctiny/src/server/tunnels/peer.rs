//! What a server knows of the client at the other end of a tunnel.

use crate::server::clients::Version;
use crate::server::contacts::{LastingContact, Moment};
use crate::server::shared::Shared;
use crate::server::socket::Route;
use mctiny_core::client_keys::Id;
use mctiny_tunnel::{Owner, StreamId};
use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;

/// A client's present address, the one that it is trying, and some that others have sent its packets from.
const MAX_PATHS: usize = 4;
/// A key's file that has only been touched is read again within so many looks, which are a tick apart.
const MAX_DOUBTS: u8 = 3;

/// The place of the server's address that a packet has come to, and its way there.
#[derive(Clone, Copy, PartialEq)]
pub struct Path {
    pub listener: usize,
    pub route: Route,
}

pub struct Peer {
    /// The id of its named key.
    key: Option<Id>,
    contact: Option<LastingContact>,
    /// The version of that key's file when it was last read, and the looks since at which it was another.
    doubts: (Option<Version>, u8),
    /// The most recent first.
    paths: VecDeque<Path>,
    /// The client's address and the server's at the handshake, which has shown that the first is its own.
    pub addresses: Option<[SocketAddr; 2]>,
    /// The token of each stream's socket.
    pub tokens: HashMap<StreamId, usize>,
}

impl Peer {
    pub fn new(key: Option<Id>, contact: Option<LastingContact>) -> Peer {
        let (doubts, paths, addresses, tokens) = Default::default();
        Peer { key, contact, doubts, paths, addresses, tokens }
    }

    /// A packet that is authentic and new has come this way.
    pub fn note(&mut self, path: &Path, now: Moment) {
        self.contact.iter().for_each(|contact| contact.note(now, path.route.sender()));
        if self.paths.front() != Some(path) {
            self.paths.retain(|known| known.route.sender() != path.route.sender());
            self.paths.truncate(MAX_PATHS - 1);
            self.paths.push_front(*path);
        }
    }

    pub fn path_to(&self, address: SocketAddr) -> Option<&Path> {
        self.paths.iter().find(|path| path.route.sender() == address)
    }

    /// Looks whether its key is still served.
    pub fn is_revoked(&mut self, owner: &Owner, shared: &Shared) -> bool {
        let (Some(id), Some(name)) = (&self.key, owner.name()) else {
            // A server that has come to have named keys serves no client without one.
            return shared.clients.get().is_some();
        };
        let found = shared.clients.get().as_ref().and_then(|clients| {
            let place = clients.files.names.find(name)?;
            clients.keys.get(place).id().equals(id).then(|| (clients.files.clone(), place))
        });
        // The disk may be slow, so the keys are no longer held.
        let Some((files, place)) = found else { return true };
        // A new reading has found the same key, however often the file has been touched since.
        let version = files.version_read(place);
        let earlier = if version == self.doubts.0 { self.doubts.1 } else { 0 };
        self.doubts = (version, if files.serves(place) { 0 } else { earlier.saturating_add(1) });
        self.doubts.1 > MAX_DOUBTS
    }
}

/// What the log calls a client. It shows no address.
pub fn title(owner: &Owner) -> String {
    owner.name().map_or("a client".into(), |name| format!("client {name}"))
}
