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
    /// What sort of reply it is.
    pub nature: Nature,
}

/// The sorts of reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// What the query asked for. For a request, the application has been given its message.
    Answer,
    /// A puzzle in its place.
    Challenge {
        /// Why the query was not served.
        reason: DropReason,
        /// The puzzle's difficulty.
        bits: u8,
    },
    /// The reply to a request without a message.
    KeepAlive,
    /// The kept reply to an earlier copy of the request.
    Resent,
    /// It says that the ticket is not this process's.
    Elsewhere,
    /// It says that the reply to an earlier copy is no longer kept.
    Lost,
    /// It says that the ticket is too old for the replay filter.
    Forgotten,
}

/// What becomes of a datagram.
pub type Outcome<'a> = Result<Reply<'a>, DropReason>;

/// The surroundings of one batch, in which each datagram is known by its place. The defaults are
/// those of a server that only makes exchanges, and a closure is such a host.
pub trait Host {
    /// Hears once of each datagram, in no particular order. `kind` is what its position bytes name.
    fn report(&mut self, place: usize, kind: Option<Kind>, outcome: Outcome);

    /// The time, which never goes back, and the source of a datagram that is charged to a budget.
    fn arrival(&mut self, _place: usize) -> (Duration, IpAddr) {
        (Duration::ZERO, Ipv4Addr::UNSPECIFIED.into())
    }

    /// Hears that [`Host::serves`] is about to be asked for this client, among others. What it reads now
    /// arrives from memory side by side with theirs.
    fn prefetch(&self, _client: usize) {}

    /// Whether the pre-shared key in this place is still served. It is asked for each request that
    /// is about to be answered, when no cookie key is held.
    fn serves(&self, _client: usize) -> bool {
        true
    }

    /// Lends the replay filter, which all endpoints of a server share. Without one, no request
    /// gets a reply.
    fn with_filter(&mut self, _work: &mut dyn FnMut(&mut dyn Filter)) {}

    /// Takes a message. If it does nothing with it, the reply is that of a keep-alive.
    fn answer(&mut self, _place: usize, _request: Request) {}

    /// Copies the public key with this hash, or the [record](crate::record) with this name, into `room`,
    /// from `offset` up to the end of either, and returns its whole length.
    fn read_chunk(&self, _hash: &[u8; HASH_BYTES], _offset: u32, _room: &mut [u8]) -> Option<u32> {
        None
    }
}

impl<F: FnMut(usize, Outcome)> Host for F {
    fn report(&mut self, place: usize, _kind: Option<Kind>, outcome: Outcome) {
        self(place, outcome)
    }
}
