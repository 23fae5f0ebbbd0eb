//! Sessions: requests and replies after an exchange, with a server that keeps no key for them.
//!
//! | packet | bytes |
//! |---|---|
//! | request | AE(kind, length, message, padding) under K, then the ticket and the nonce |
//! | reply | AE(cookie, kind, length, message) under K′, then R and the nonce |
//!
//! The ticket gives the server K. K′ is a hash of K, the pre-shared key and the request's random
//! prefix R. The reply's cookie holds K′, and is the client's next ticket.
//!
//! Whether a request is a replay is not decided here. That takes a memory, so the verdict is one of
//! the server's [inputs](crate::endpoint::Inputs).

pub mod client;
pub mod server;

use crate::bytes::{KEY_BYTES, Key, concat, integer_bytes, xor};
use crate::labels::{PSK_ID, SESSION_MASK, SESSION_START, SESSION_STEP, labelled_hash};
use crate::nonce::{NONCE_BYTES, PREFIX_BYTES, Prefix};
use crate::params::SESSION_COOKIE_BYTES;
use crate::poly1305::TAG_BYTES;
use alloc::vec::Vec;

/// The longest request: what an MTU of 1280 leaves over IPv6.
pub const MAX_DATAGRAM_BYTES: usize = 1232;
/// Bytes in the id of a pre-shared key.
pub const ID_BYTES: usize = 16;
/// Bytes that the replay filter may store in a cookie.
pub const STAMP_BYTES: usize = 16;
/// `prefix | AE(K | id | stamp) | b`.
pub const COOKIE_BYTES: usize = PREFIX_BYTES + TAG_BYTES + KEY_BYTES + ID_BYTES + STAMP_BYTES + 1;
/// `CZ | M | masked id`.
pub const FIRST_TICKET_BYTES: usize = SESSION_COOKIE_BYTES + PREFIX_BYTES + ID_BYTES;
/// A kind, and a length of two bytes.
pub const HEADER_BYTES: usize = 3;
/// Bytes in a reply beside its message. No request is shorter.
pub const OVERHEAD_BYTES: usize =
    TAG_BYTES + COOKIE_BYTES + HEADER_BYTES + PREFIX_BYTES + NONCE_BYTES;

/// What stands for the pre-shared key where there is none.
pub const NO_PSK: Key = [0; KEY_BYTES];

/// What a ticket is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TicketKind {
    /// The first, after a plain exchange.
    Plain,
    /// The first, after a hybrid exchange.
    Hybrid,
    /// The cookie of a reply.
    Cookie,
}

/// What a reply says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// Kind 0: the application's reply.
    Message(Vec<u8>),
    /// Kind 1: there is none, as for a keep-alive.
    Empty,
    /// Kind 2: the ticket is too old for the replay filter, so this copy was not delivered.
    Stale,
    /// Kind 3: the application's reply has at least this length, and the request left less room.
    TooLong(usize),
}

/// `kind | length`.
pub fn header(kind: u8, length: usize) -> Vec<u8> {
    concat(&[kind], &integer_bytes(length as u64, 2))
}

/// The id of a pre-shared key.
pub fn psk_id(psk: &Key) -> Vec<u8> {
    labelled_hash(PSK_ID, &[psk])[0..ID_BYTES].to_vec()
}

/// Hides an id from all who lack Z, or recovers it.
pub fn mask(session_key: &Key, id: &[u8]) -> Vec<u8> {
    xor(id, &labelled_hash(SESSION_MASK, &[session_key]))
}

/// The key of the first ticket. It needs the pre-shared key, so no client can claim another's id.
pub fn first_key(session_key: &Key, psk: &Key) -> Key {
    labelled_hash(SESSION_START, &[session_key, psk])
}

/// K′. It depends on R, so a reply opens for its own request alone. It needs the pre-shared key, so
/// the thief of a cookie key cannot have a forged ticket renewed.
pub fn next_key(key: &Key, psk: &Key, prefix: &Prefix) -> Key {
    labelled_hash(SESSION_STEP, &[key, psk, prefix])
}
