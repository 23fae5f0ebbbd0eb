//! What both sides know of the bytes of sessions: requests and replies after an exchange.

use mctiny_params::{MAX_DATAGRAM_BYTES, MESSAGE_HEADER_BYTES, MESSAGE_ID_BYTES, Params, Suite};

pub(crate) const MESSAGE: u8 = 0;
pub(crate) const EMPTY: u8 = 1;
pub(crate) const ELSEWHERE: u8 = 2;
pub(crate) const TOO_LONG: u8 = 3;
pub(crate) const LOST: u8 = 4;
pub(crate) const FORGOTTEN: u8 = 5;

/// Where the message starts in a request's body: after the header and its id.
pub(crate) const MESSAGE_START: usize = MESSAGE_HEADER_BYTES + MESSAGE_ID_BYTES;

/// What a client draws for each message. It stays the same if the message is repeated.
pub type MessageId = [u8; MESSAGE_ID_BYTES];

/// The id of each message that opens or renews a tunnel. No application gets such a message.
pub const ORDER_ID: MessageId = *crate::labels::TUNNEL.first_chunk().unwrap();

/// The id of each message that exports a key. No application gets such a message.
pub const EXPORT_ID: MessageId = *crate::labels::EXPORT.first_chunk().unwrap();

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
    /// This process did not make the ticket, and has not delivered the message.
    Elsewhere,
    /// The application's reply has at least this length, and the request left less room.
    TooLong(usize),
    /// The message was delivered before, and its reply is no longer held.
    Lost,
    /// The ticket is too old to tell whether the message was delivered.
    Forgotten,
}

pub(crate) fn header(kind: u8, length: usize) -> [u8; MESSAGE_HEADER_BYTES] {
    let [low, high] = u16::try_from(length).unwrap_or(u16::MAX).to_le_bytes();
    [kind, low, high]
}

/// The kind and the length at the start of `body`.
pub(crate) fn parse_header(body: &[u8]) -> (u8, usize) {
    (body[0], u16::from_le_bytes([body[1], body[2]]).into())
}
