//! Sessions: requests and replies after an exchange. [`Responder`] is the server's side, and
//! [`Channel`](crate::client::Channel) the client's.

mod pending;
mod responder;

pub use pending::Pending;
pub use responder::{Admission, Gate, Origin, Refusal, Request, Responder};

use crate::client_keys::ID_BYTES;
use crate::nonce::{self, Prefix, REQUESTS};
use mctiny_params::{
    KEY_BYTES, NONCE_BYTES, NONCE_PREFIX_BYTES, Params, SESSION_COOKIE_BYTES, Suite, TAG_BYTES,
};

/// The longest request or reply: what an MTU of 1280 leaves over IPv6.
pub const MAX_DATAGRAM_BYTES: usize = 1232;
/// The longest message, in either direction.
pub const MAX_MESSAGE_BYTES: usize = MAX_DATAGRAM_BYTES - OVERHEAD_BYTES;
/// Bytes in a reply beside its message. No request is shorter.
pub const OVERHEAD_BYTES: usize = TAG_BYTES + COOKIE_BYTES + HEADER_BYTES + REPLY_TAIL_BYTES;

/// What a [`Gate`] has a cookie remember.
pub type Stamp = [u8; 16];

/// `K | id | stamp`.
const CONTENT_BYTES: usize = KEY_BYTES + ID_BYTES + size_of::<Stamp>();
pub(crate) const COOKIE_BYTES: usize = NONCE_PREFIX_BYTES + TAG_BYTES + CONTENT_BYTES + 1;
/// `CZ | M | masked id`.
const FIRST_TICKET_BYTES: usize = SESSION_COOKIE_BYTES + NONCE_PREFIX_BYTES + ID_BYTES;
pub(crate) const HEADER_BYTES: usize = 3;
/// R and the nonce.
const REPLY_TAIL_BYTES: usize = NONCE_PREFIX_BYTES + NONCE_BYTES;

pub(crate) const MESSAGE: u8 = 0;
pub(crate) const EMPTY: u8 = 1;
pub(crate) const STALE: u8 = 2;
pub(crate) const TOO_LONG: u8 = 3;

/// A set whose queries are all shorter than this is meant for links below an MTU of 1280.
const SMALL_SET_BYTES: usize = 1200;

/// The longest datagram that a client sends outside the exchange.
pub fn datagram_limit(params: &Params, suite: Suite) -> usize {
    match suite.max_query_bytes(params) {
        longest @ ..SMALL_SET_BYTES => longest,
        _ => MAX_DATAGRAM_BYTES,
    }
}

/// What a reply says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer<'a> {
    /// The application's reply.
    Message(&'a [u8]),
    /// There is none, as for a keep-alive.
    Empty,
    /// The ticket was too old for the replay filter, so this copy was not delivered.
    Stale,
    /// The application's reply has at least this length, and the request left less room.
    TooLong(usize),
}

/// Whether a datagram has the position bytes of a request.
pub fn is_request(datagram: &[u8]) -> bool {
    datagram.last_chunk().is_some_and(|position| REQUESTS.contains(position))
}

/// The parts of a request. Nothing in them is authenticated yet.
#[derive(Clone, Copy)]
struct Parts<'a> {
    sealed: &'a [u8],
    ticket: &'a [u8],
    /// That of the exchange, if this is a first ticket.
    suite: Option<Suite>,
    prefix: &'a Prefix,
    position: [u8; 2],
    room: usize,
}

impl Parts<'_> {
    fn of(datagram: &[u8]) -> Option<Parts<'_>> {
        let room = datagram.len().checked_sub(OVERHEAD_BYTES)?;
        let (payload, prefix, position) = nonce::split(datagram)?;
        let suite = Suite::ALL.get(REQUESTS.iter().position(|&known| known == position)?).copied();
        let ticket_bytes = if suite.is_some() { FIRST_TICKET_BYTES } else { COOKIE_BYTES };
        let (sealed, ticket) = payload.split_at(payload.len() - ticket_bytes);
        (room <= MAX_MESSAGE_BYTES).then_some(Parts {
            sealed,
            ticket,
            suite,
            prefix,
            position,
            room,
        })
    }
}

pub(crate) fn header(kind: u8, length: usize) -> [u8; HEADER_BYTES] {
    let [low, high] = u16::try_from(length).unwrap_or(u16::MAX).to_le_bytes();
    [kind, low, high]
}

/// The kind and the length at the start of `body`.
pub(crate) fn parse_header(body: &[u8]) -> (u8, usize) {
    (body[0], u16::from_le_bytes([body[1], body[2]]).into())
}

pub(crate) fn xor_into(target: &mut [u8], mask: &[u8]) {
    target.iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
}
