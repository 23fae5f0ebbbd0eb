//! Sessions: requests and replies after an exchange, with a server that keeps no key for them.
//!
//! | packet | bytes |
//! |---|---|
//! | request | AE(kind, length, message id, message, padding), then the ticket and the nonce |
//! | reply | AE(new ticket, process, life, kind, length, message), then the start of R and the nonce |
//!
//! The ticket gives the server a key K. From that come, each by a hash of the one before, the
//! request's key, the reply's key, and the K of the new ticket.
//!
//! A ticket carries one message, to the process that stamped it. Whether it has done so already is
//! not decided here. That takes a memory, so the verdict is one of the server's
//! [inputs](crate::endpoint::Inputs).

pub mod client;
pub mod server;

use crate::bytes::{KEY_BYTES, Key, concat, integer_bytes};
use crate::labels::{SESSION_NAME, SESSION_REPLY, SESSION_REQUEST, SESSION_STEP, labelled_hash};
use crate::nonce::{NONCE_BYTES, PREFIX_BYTES, Prefix};
use crate::poly1305::TAG_BYTES;
use crate::psk::ID_BYTES;
use alloc::vec::Vec;

/// The longest request: what an MTU of 1280 leaves over IPv6.
pub const MAX_DATAGRAM_BYTES: usize = 1232;
/// Bytes that tell one server process from all others.
pub const PROCESS_BYTES: usize = 8;
/// Bytes in a ticket's stamp: its process, and a serial number for the replay filter.
pub const STAMP_BYTES: usize = PROCESS_BYTES + 8;
/// `C | AE(K | id | stamp) | b`. A first ticket, `CZ | M | AE(id)`, is as long.
pub const TICKET_BYTES: usize = PREFIX_BYTES + TAG_BYTES + KEY_BYTES + ID_BYTES + STAMP_BYTES + 1;
/// What a reply says of its new ticket: `ticket | process | life`.
pub const GRANT_BYTES: usize = TICKET_BYTES + PROCESS_BYTES + 1;
/// A kind, and a length of two bytes.
pub const HEADER_BYTES: usize = 3;
/// Bytes in the id that a client draws for a message.
pub const MESSAGE_ID_BYTES: usize = 16;
/// The bytes of R that a reply repeats, by which the client finds the reply's key.
pub const ECHO_BYTES: usize = 13;
/// Bytes in a reply beside its message. No request is shorter.
pub const OVERHEAD_BYTES: usize = TAG_BYTES + GRANT_BYTES + HEADER_BYTES + ECHO_BYTES + NONCE_BYTES;

/// What stands for the pre-shared key where there is none.
pub const NO_PSK: Key = [0; KEY_BYTES];

/// What a ticket is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TicketKind {
    /// The first, after a plain exchange.
    Plain,
    /// The first, after a hybrid exchange.
    Hybrid,
    /// One that a reply has brought.
    Cookie,
}

/// What a client has for the application.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// It stays the same if the client repeats the message at another process.
    pub id: Vec<u8>,
    /// The content.
    pub bytes: Vec<u8>,
}

/// What a reply says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// Kind 0: the application's reply.
    Message(Vec<u8>),
    /// Kind 1: there is none, as for a keep-alive.
    Empty,
    /// Kind 2: this process did not stamp the ticket, and has not delivered the message.
    Elsewhere,
    /// Kind 3: the application's reply has at least this length, and the request left less room.
    TooLong(usize),
    /// Kind 4: the message was delivered before, and its reply is no longer held.
    Lost,
    /// Kind 5: the ticket is too old to tell whether the message was delivered.
    Forgotten,
}

/// `kind | length`.
pub fn header(kind: u8, length: usize) -> Vec<u8> {
    concat(&[kind], &integer_bytes(length as u64, 2))
}

/// The key under which a first ticket holds the id of the pre-shared key.
pub fn name_key(session_key: &Key) -> Key {
    labelled_hash(SESSION_NAME, &[session_key])
}

/// The key of every request with this ticket. It needs the pre-shared key, which the thief of a
/// cookie key lacks, and it binds the ticket, so that a request opens with no other.
pub fn request_key(ticket_key: &Key, psk: &Key, ticket: &[u8]) -> Key {
    labelled_hash(SESSION_REQUEST, &[ticket_key, psk, ticket])
}

/// The key of the replies to the request with the prefix R.
pub fn reply_key(request_key: &Key, prefix: &Prefix) -> Key {
    labelled_hash(SESSION_REPLY, &[request_key, prefix])
}

/// The K of a new ticket with the fresh prefix C. A replay therefore renews no key.
pub fn next_key(reply_key: &Key, ticket_prefix: &Prefix) -> Key {
    labelled_hash(SESSION_STEP, &[reply_key, ticket_prefix])
}
