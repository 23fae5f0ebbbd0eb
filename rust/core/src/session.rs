//! What both sides know of the bytes of sessions: requests and replies after an exchange.

use mctiny_params::{MAX_DATAGRAM_BYTES, MESSAGE_HEADER_BYTES, Params, Suite};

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

pub(crate) fn header(kind: u8, length: usize) -> [u8; MESSAGE_HEADER_BYTES] {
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
