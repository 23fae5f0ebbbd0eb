//! What an endpoint asks of the program around it, and what it tells that program.

use super::pending::Request;
use super::reason::DropReason;
use super::replay::Filter;
use crate::Key;
use core::net::{IpAddr, Ipv4Addr};
use core::time::Duration;
use mctiny_params::{HASH_BYTES, Kind};

/// The reply to a query.
#[derive(Clone, Copy, Debug)]
pub struct Reply<'a> {
    /// The query's kind.
    pub kind: Kind,
    /// The datagram to send back.
    pub datagram: &'a [u8],
    /// At the end of an exchange, the session key Z. The client is anonymous, and a replayed query
    /// gives the same Z again.
    pub session_key: Option<&'a Key>,
    /// Whether it refuses a request whose ticket is too old for the replay filter.
    pub is_stale: bool,
}

/// What becomes of a datagram.
pub type Outcome<'a> = Result<Reply<'a>, DropReason>;

/// The surroundings of one batch, in which each datagram is known by its place. The defaults are
/// those of a server that only makes exchanges, and a closure is such a host.
pub trait Host {
    /// Hears once of each datagram, in no particular order, unless it is a request that the host
    /// has [deferred](Request::defer). `kind` is what its position bytes name.
    fn report(&mut self, place: usize, kind: Option<Kind>, outcome: Outcome);

    /// The time, which never goes back, and the source of a datagram that is charged to a budget.
    fn arrival(&mut self, _place: usize) -> (Duration, IpAddr) {
        (Duration::ZERO, Ipv4Addr::UNSPECIFIED.into())
    }

    /// Whether the pre-shared key in this place is still served. It is asked for each request that
    /// is about to be answered, when no cookie key is held.
    fn serves(&self, _client: usize) -> bool {
        true
    }

    /// Lends the replay filter, which all endpoints of a server share. Without one, every request
    /// counts as a replay.
    fn with_filter(&mut self, _work: &mut dyn FnMut(&mut dyn Filter)) {}

    /// Takes a message. If it does nothing with it, the reply is that of a keep-alive.
    fn answer(&mut self, _place: usize, _request: Request) {}

    /// Copies the public key with this hash into `room`, from `offset` up to the end of either, and
    /// returns the key's length.
    fn read_public_key(
        &self,
        _hash: &[u8; HASH_BYTES],
        _offset: u32,
        _room: &mut [u8],
    ) -> Option<u32> {
        None
    }
}

impl<F: FnMut(usize, Outcome)> Host for F {
    fn report(&mut self, place: usize, _kind: Option<Kind>, outcome: Outcome) {
        self(place, outcome)
    }
}
