//! What the three steps of a session's request take and give.

use super::Prefix;
use crate::Key;
use mctiny_params::{ECHO_BYTES, KEY_BYTES, NONCE_BYTES, STAMP_BYTES, TAG_BYTES, TICKET_BYTES};

/// Where a request's ticket is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ticket {
    /// The end of a plain exchange.
    Plain,
    /// The end of a hybrid exchange.
    Hybrid,
    /// The reply to an earlier request.
    Later,
}

/// An authentic request.
pub struct Opened<'a> {
    /// The place of its pre-shared key.
    pub client: usize,
    /// What its ticket was stamped with. A first ticket has no stamp.
    pub stamp: Option<&'a [u8; STAMP_BYTES]>,
    /// The key of its replies.
    pub reply_key: &'a [u8; KEY_BYTES],
    /// It starts with the header of a keep-alive, or of a message that a reply has room for.
    pub body: &'a [u8],
}

/// A ticket to seal.
pub struct NextTicket<'a> {
    /// That of the request.
    pub client: usize,
    /// That of the request.
    pub reply_key: &'a Key,
    /// The process, and a serial number that it has given no other ticket.
    pub stamp: &'a [u8; STAMP_BYTES],
    /// The fresh prefix of the ticket's nonce.
    pub fresh: Prefix,
    /// Receives the ticket.
    pub ticket: &'a mut [u8; TICKET_BYTES],
}

/// A reply to seal in place.
pub struct Answer<'a> {
    /// That of the request.
    pub reply_key: &'a Key,
    /// The start of the request's R.
    pub echo: &'a [u8; ECHO_BYTES],
    /// The fresh prefix of the reply's nonce.
    pub fresh: &'a Prefix,
    /// As long as the reply, which is at most `MAX_DATAGRAM_BYTES`. All but its last
    /// [`Answer::OVERHEAD`] bytes are the reply's body at first.
    pub datagram: &'a mut [u8],
}

impl Answer<'_> {
    /// Bytes in a reply beside its body.
    pub const OVERHEAD: usize = TAG_BYTES + ECHO_BYTES + NONCE_BYTES;
}
