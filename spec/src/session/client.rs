//! The client's side of a session.
//!
//! When to send is an implementation's choice, within two rules. It sends at most one message under
//! a ticket, and so takes a ticket only from the first reply to a request. And it seals a message
//! under at most one ticket of each process, so a retry is the same datagram again.

use super::{
    Answer, ECHO_BYTES, GRANT_BYTES, HEADER_BYTES, MAX_DATAGRAM_BYTES, MESSAGE_ID_BYTES, Message,
    OVERHEAD_BYTES, PROCESS_BYTES, TICKET_BYTES, TicketKind, header, name_key, next_key, reply_key,
    request_key,
};
use crate::bytes::{Key, concat, integer_at};
use crate::client::Session;
use crate::nonce::{Direction, NONCE_BYTES, Prefix, join_nonce, prefix_at};
use crate::packet::{COOKIE_POSITION, Kind, nonce};
use crate::poly1305::TAG_BYTES;
use crate::psk::psk_id;
use crate::secretbox;
use alloc::vec::Vec;

/// A ticket, with all that a client needs to use it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Channel {
    /// The request key. The client does not keep K.
    pub key: Key,
    /// The pre-shared key.
    pub psk: Key,
    /// What `ticket` is.
    pub kind: TicketKind,
    /// The bytes from which the server recovers K.
    pub ticket: Vec<u8>,
    /// The only process that delivers a message under it. A first ticket has none.
    pub process: Option<Vec<u8>>,
    /// The seconds for which that process has promised to remember it.
    pub life: u8,
}

/// The state after an exchange of the suite `kind`. The client then erases Z.
pub fn start(session: &Session, kind: TicketKind, psk: &Key) -> Channel {
    let nonce = join_nonce(&session.prefix, COOKIE_POSITION);
    let name = secretbox::seal(&psk_id(psk), &nonce, &name_key(&session.key));
    let ticket = concat(&concat(&session.cookie, &session.prefix), &name);
    let key = request_key(&session.key, psk, &ticket);
    Channel { key, psk: *psk, kind, ticket, process: None, life: 0 }
}

/// The request with the fresh prefix R, or without a message, a keep-alive. It is padded so that a
/// reply of `room` bytes is no longer. `None` if the message or the room is over the limit, or the
/// message's id has another length.
pub fn request(
    channel: &Channel,
    prefix: &Prefix,
    message: Option<&Message>,
    room: usize,
) -> Option<Vec<u8>> {
    let (mut body, length) = match message {
        Some(sent) => {
            let head = concat(&header(0, sent.bytes.len()), &sent.id);
            (concat(&head, &sent.bytes), sent.bytes.len())
        }
        None => (concat(&header(1, 0), &[0; MESSAGE_ID_BYTES]), 0),
    };
    let longer = room.max(length);
    let has_id = body.len() == HEADER_BYTES + MESSAGE_ID_BYTES + length;
    if !has_id || longer > MAX_DATAGRAM_BYTES - OVERHEAD_BYTES {
        return None;
    }
    body.resize(OVERHEAD_BYTES + longer - TAG_BYTES - TICKET_BYTES - NONCE_BYTES, 0);
    let nonce = nonce(prefix, Kind::Request(channel.kind), Direction::Query);
    Some(concat(&concat(&secretbox::seal(&body, &nonce, &channel.key), &channel.ticket), &nonce))
}

/// The new ticket and the answer, if `datagram` is a reply to the request with prefix R.
pub fn accept(channel: &Channel, prefix: &Prefix, datagram: &[u8]) -> Option<(Channel, Answer)> {
    if datagram.len() < OVERHEAD_BYTES || datagram.len() > MAX_DATAGRAM_BYTES {
        return None;
    }
    let end = datagram.len() - ECHO_BYTES - NONCE_BYTES;
    let fresh = prefix_at(datagram, end + ECHO_BYTES);
    let nonce = nonce(&fresh, Kind::Request(channel.kind), Direction::Reply);
    if datagram[end..datagram.len()] != concat(&prefix[0..ECHO_BYTES], &nonce) {
        return None;
    }
    let key = reply_key(&channel.key, prefix);
    let body = secretbox::open(&datagram[0..end], &nonce, &key)?;
    let answer = decode(&body[GRANT_BYTES..body.len()])?;
    let ticket = body[0..TICKET_BYTES].to_vec();
    let next = Channel {
        key: request_key(&next_key(&key, &prefix_at(&ticket, 0)), &channel.psk, &ticket),
        psk: channel.psk,
        kind: TicketKind::Cookie,
        ticket,
        process: Some(body[TICKET_BYTES..TICKET_BYTES + PROCESS_BYTES].to_vec()),
        life: body[GRANT_BYTES - 1],
    };
    Some((next, answer))
}

/// The answer in `kind | length | message`.
fn decode(bytes: &[u8]) -> Option<Answer> {
    let (kind, length) = (bytes[0], integer_at(bytes, 1, 2) as usize);
    let message = bytes[HEADER_BYTES..bytes.len()].to_vec();
    if kind == 0 && length == message.len() {
        Some(Answer::Message(message))
    } else if kind == 3 && message.is_empty() {
        Some(Answer::TooLong(length))
    } else if length != 0 || !message.is_empty() {
        None
    } else if kind == 1 {
        Some(Answer::Empty)
    } else if kind == 2 {
        Some(Answer::Elsewhere)
    } else if kind == 4 {
        Some(Answer::Lost)
    } else if kind == 5 {
        Some(Answer::Forgotten)
    } else {
        None
    }
}
