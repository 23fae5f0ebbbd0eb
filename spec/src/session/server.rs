//! The server's side of a session: [`open`] a request, ask the application, and [`reply`].

use super::{
    Answer, ECHO_BYTES, HEADER_BYTES, MESSAGE_ID_BYTES, Message, OVERHEAD_BYTES, PROCESS_BYTES,
    STAMP_BYTES, TICKET_BYTES, TicketKind, header, name_key, next_key, reply_key, request_key,
};
use crate::bytes::{KEY_BYTES, Key, concat, integer_at, key_at};
use crate::cookie;
use crate::hybrid;
use crate::nonce::{Direction, NONCE_BYTES, PREFIX_BYTES, Prefix, join_nonce, prefix_at};
use crate::packet::{COOKIE_POSITION, Kind, Packet, nonce, open_query};
use crate::params::SESSION_COOKIE_BYTES;
use crate::psk::{ID_BYTES, find_psk, psk_id};
use crate::rotation::CookieKeys;
use crate::secretbox;
use crate::server::{DropReason, cookie_drop};
use alloc::vec::Vec;

/// Everything that a server needs for sessions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Keys {
    /// The plain suite's cookie keys, after the label of the server's pre-shared keys.
    pub cookie_keys: CookieKeys,
    /// The pre-shared keys that are served. A server without any has [`NO_PSK`](super::NO_PSK).
    pub psks: Vec<Key>,
}

/// What a ticket stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holder {
    /// K.
    pub key: Key,
    /// The place of the client's pre-shared key in [`Keys::psks`].
    pub client: usize,
    /// The stamp that [`reply`] was given for this ticket. A first ticket has none.
    pub stamp: Option<Vec<u8>>,
}

/// An authentic request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// Whose it is.
    pub holder: Holder,
    /// R.
    pub prefix: Prefix,
    /// The key of its replies.
    pub reply_key: Key,
    /// `None` in a keep-alive.
    pub message: Option<Message>,
    /// The longest message whose reply is no longer than the request.
    pub room: usize,
}

/// What a server process gives a new ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grant {
    /// The process, and a serial number that it has given no other ticket.
    pub stamp: [u8; STAMP_BYTES],
    /// The seconds for which it promises to remember that number.
    pub life: u8,
}

/// What the server draws afresh for one reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Randomness {
    /// For the ticket. It is not the reply's, so that a ticket shows nothing of the packet that
    /// brought it.
    pub cookie_prefix: Prefix,
    /// For the reply. All replies to one request have the same key.
    pub reply_prefix: Prefix,
}

/// The request in a packet.
pub fn open(keys: &Keys, packet: &Packet) -> Result<Request, DropReason> {
    let holder = match packet.kind {
        Kind::Request(kind) => match kind {
            TicketKind::Cookie => open_ticket(keys, &packet.key_source),
            _ => open_first_ticket(keys, kind, &packet.key_source),
        },
        _ => Err(DropReason::Malformed),
    }?;
    let key = request_key(&holder.key, &keys.psks[holder.client], &packet.key_source);
    let body = open_query(packet, &key).ok().ok_or(DropReason::BadRequest)?;
    let (prefix, room) = (packet.prefix, packet.length - OVERHEAD_BYTES);
    let message = decode(&body, room)?;
    Ok(Request { holder, prefix, reply_key: reply_key(&key, &prefix), message, room })
}

fn decode(body: &[u8], room: usize) -> Result<Option<Message>, DropReason> {
    let (length, start) = (integer_at(body, 1, 2) as usize, HEADER_BYTES + MESSAGE_ID_BYTES);
    if body[0] == 0 && length <= room {
        let id = body[HEADER_BYTES..start].to_vec();
        Ok(Some(Message { id, bytes: body[start..start + length].to_vec() }))
    } else if body[0] == 1 && length == 0 {
        Ok(None)
    } else {
        Err(DropReason::BadRequest)
    }
}

/// Whether the request's ticket is from the process that makes this grant.
pub fn is_own(request: &Request, grant: &Grant) -> bool {
    match &request.holder.stamp {
        Some(stamp) => stamp[0..PROCESS_BYTES] == grant.stamp[0..PROCESS_BYTES],
        None => false,
    }
}

/// Whether an earlier reply may be sent again: it repeats this request's R, and is no longer.
pub fn fits(request: &Request, kept: &[u8]) -> bool {
    if kept.len() < OVERHEAD_BYTES || kept.len() > OVERHEAD_BYTES + request.room {
        return false;
    }
    let end = kept.len() - NONCE_BYTES;
    kept[end - ECHO_BYTES..end] == request.prefix[0..ECHO_BYTES]
}

/// The reply, which is never longer than the request: a message that does not fit is not sent.
pub fn reply(
    keys: &Keys,
    request: &Request,
    grant: &Grant,
    randomness: &Randomness,
    answer: &Answer,
) -> Vec<u8> {
    let ticket = seal_ticket(keys, request, &grant.stamp, &randomness.cookie_prefix);
    let terms = concat(&grant.stamp[0..PROCESS_BYTES], &[grant.life]);
    let body = concat(&concat(&ticket, &terms), &encode(answer, request.room));
    // Every ticket's row has the same reply.
    let kind = Kind::Request(TicketKind::Cookie);
    let nonce = nonce(&randomness.reply_prefix, kind, Direction::Reply);
    let sealed = secretbox::seal(&body, &nonce, &request.reply_key);
    concat(&concat(&sealed, &request.prefix[0..ECHO_BYTES]), &nonce)
}

/// `kind | length | message`, for a request that left this room.
pub fn encode(answer: &Answer, room: usize) -> Vec<u8> {
    match answer {
        Answer::Message(message) => {
            if message.len() <= room {
                concat(&header(0, message.len()), message)
            } else {
                header(3, message.len().min(0xffff))
            }
        }
        Answer::Empty => header(1, 0),
        Answer::Elsewhere => header(2, 0),
        Answer::TooLong(length) => header(3, (*length).min(0xffff)),
        Answer::Lost => header(4, 0),
        Answer::Forgotten => header(5, 0),
    }
}

fn seal_ticket(keys: &Keys, request: &Request, stamp: &[u8], prefix: &Prefix) -> Vec<u8> {
    let id = psk_id(&keys.psks[request.holder.client]);
    let content = concat(&concat(&next_key(&request.reply_key, prefix), &id), stamp);
    let nonce = join_nonce(prefix, COOKIE_POSITION);
    concat(prefix, &cookie::seal(&keys.cookie_keys.current, &[], &nonce, &content))
}

fn open_first_ticket(keys: &Keys, kind: TicketKind, ticket: &[u8]) -> Result<Holder, DropReason> {
    let (sealed, prefix) =
        (&ticket[0..SESSION_COOKIE_BYTES], prefix_at(ticket, SESSION_COOKIE_BYTES));
    let opened = if kind == TicketKind::Hybrid {
        let ring = hybrid::cookie::cookie_keys(&keys.cookie_keys);
        hybrid::cookie::open_session_cookie(&ring, &prefix, sealed)
    } else {
        cookie::open_session_cookie(&keys.cookie_keys, &prefix, sealed)
    };
    let key = match opened {
        Ok(key) => Ok(key),
        Err(error) => Err(cookie_drop(error, DropReason::BadCookie)),
    }?;
    let name = &ticket[SESSION_COOKIE_BYTES + PREFIX_BYTES..TICKET_BYTES];
    let nonce = join_nonce(&prefix, COOKIE_POSITION);
    let id = secretbox::open(name, &nonce, &name_key(&key)).ok_or(DropReason::BadCookie)?;
    let client = find_psk(&keys.psks, &id).ok_or(DropReason::UnknownClient)?;
    Ok(Holder { key, client, stamp: None })
}

fn open_ticket(keys: &Keys, ticket: &[u8]) -> Result<Holder, DropReason> {
    let nonce = join_nonce(&prefix_at(ticket, 0), COOKIE_POSITION);
    let sealed = &ticket[PREFIX_BYTES..TICKET_BYTES];
    let content = match cookie::open(&keys.cookie_keys, &[], &nonce, sealed) {
        Ok(content) => Ok(content),
        Err(error) => Err(cookie_drop(error, DropReason::BadCookie)),
    }?;
    let id = &content[KEY_BYTES..KEY_BYTES + ID_BYTES];
    let client = find_psk(&keys.psks, id).ok_or(DropReason::UnknownClient)?;
    let stamp = content[KEY_BYTES + ID_BYTES..content.len()].to_vec();
    Ok(Holder { key: key_at(&content, 0), client, stamp: Some(stamp) })
}
