//! The client's side of a session.

use super::{
    Answer, COOKIE_BYTES, HEADER_BYTES, MAX_DATAGRAM_BYTES, OVERHEAD_BYTES, TicketKind, first_key,
    header, mask, next_key, psk_id,
};
use crate::bytes::{Key, concat, integer_at};
use crate::client::Session;
use crate::nonce::{Direction, NONCE_BYTES, PREFIX_BYTES, Prefix, prefix_at};
use crate::packet::{Kind, nonce};
use crate::poly1305::TAG_BYTES;
use crate::secretbox;
use alloc::vec::Vec;

/// All that a client keeps between requests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Channel {
    /// K.
    pub key: Key,
    /// The pre-shared key.
    pub psk: Key,
    /// What `ticket` is.
    pub kind: TicketKind,
    /// The bytes from which the server recovers K.
    pub ticket: Vec<u8>,
}

/// The state after an exchange of the suite `kind`. The client then erases Z.
pub fn start(session: &Session, kind: TicketKind, psk: &Key) -> Channel {
    let cookie = concat(&session.cookie, &session.prefix);
    let ticket = concat(&cookie, &mask(&session.key, &psk_id(psk)));
    Channel { key: first_key(&session.key, psk), psk: *psk, kind, ticket }
}

/// The request with the fresh prefix R, or without a message, a keep-alive. It is padded so that a
/// reply of `room` bytes is no longer. `None` if the message or the room is over the limit.
pub fn request(
    channel: &Channel,
    prefix: &Prefix,
    message: Option<&[u8]>,
    room: usize,
) -> Option<Vec<u8>> {
    let mut body = match message {
        Some(bytes) => concat(&header(0, bytes.len()), bytes),
        None => header(1, 0),
    };
    let longer = room.max(body.len() - HEADER_BYTES);
    if longer > MAX_DATAGRAM_BYTES - OVERHEAD_BYTES {
        return None;
    }
    body.resize(OVERHEAD_BYTES + longer - TAG_BYTES - channel.ticket.len() - NONCE_BYTES, 0);
    let nonce = nonce(prefix, Kind::Request(channel.kind), Direction::Query);
    Some(concat(&concat(&secretbox::seal(&body, &nonce, &channel.key), &channel.ticket), &nonce))
}

/// The next state and the answer, if `datagram` is the reply to the request with prefix R.
pub fn accept(channel: &Channel, prefix: &Prefix, datagram: &[u8]) -> Option<(Channel, Answer)> {
    if datagram.len() < OVERHEAD_BYTES || datagram.len() > MAX_DATAGRAM_BYTES {
        return None;
    }
    let end = datagram.len() - PREFIX_BYTES - NONCE_BYTES;
    let fresh = prefix_at(datagram, end + PREFIX_BYTES);
    let nonce = nonce(&fresh, Kind::Request(channel.kind), Direction::Reply);
    if datagram[end..datagram.len()] != concat(prefix, &nonce) {
        return None;
    }
    let key = next_key(&channel.key, &channel.psk, prefix);
    let body = secretbox::open(&datagram[0..end], &nonce, &key)?;
    let (kind, length) = (body[COOKIE_BYTES], integer_at(&body, COOKIE_BYTES + 1, 2) as usize);
    let message = body[COOKIE_BYTES + HEADER_BYTES..body.len()].to_vec();
    let answer = if kind == 0 && length == message.len() {
        Answer::Message(message)
    } else if kind == 1 && length == 0 && message.is_empty() {
        Answer::Empty
    } else if kind == 2 && length == 0 && message.is_empty() {
        Answer::Stale
    } else if kind == 3 && message.is_empty() {
        Answer::TooLong(length)
    } else {
        return None;
    };
    let ticket = body[0..COOKIE_BYTES].to_vec();
    Some((Channel { key, psk: channel.psk, kind: TicketKind::Cookie, ticket }, answer))
}
