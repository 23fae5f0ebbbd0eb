//! The server's side of a session: [`open`] a request, ask the application, and [`reply`].

use super::{
    Answer, COOKIE_BYTES, FIRST_TICKET_BYTES, HEADER_BYTES, ID_BYTES, OVERHEAD_BYTES, STAMP_BYTES,
    TicketKind, first_key, header, mask, next_key, psk_id,
};
use crate::bytes::{KEY_BYTES, Key, concat, integer_at, key_at};
use crate::cookie;
use crate::hybrid;
use crate::nonce::{Direction, PREFIX_BYTES, Prefix, join_nonce, prefix_at};
use crate::packet::{COOKIE_POSITION, Kind, Packet, nonce, open_query};
use crate::params::SESSION_COOKIE_BYTES;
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
    /// What [`reply`] was given for this cookie. A first ticket has none.
    pub stamp: Option<Vec<u8>>,
}

/// An authentic request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// Whose it is.
    pub holder: Holder,
    /// R.
    pub prefix: Prefix,
    /// `None` in a keep-alive.
    pub message: Option<Vec<u8>>,
    /// The longest message whose reply is no longer than the request.
    pub room: usize,
}

/// What the server draws afresh for one reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Randomness {
    /// For the cookie. It is not the reply's, so that a ticket shows nothing of the packet that
    /// brought it.
    pub cookie_prefix: Prefix,
    /// For the reply. A replica that is sent the request again has the same K′.
    pub reply_prefix: Prefix,
}

/// The request in a packet.
pub fn open(keys: &Keys, packet: &Packet) -> Result<Request, DropReason> {
    let holder = match packet.kind {
        Kind::Request(kind) => match kind {
            TicketKind::Cookie => open_cookie(keys, &packet.key_source),
            _ => open_first_ticket(keys, kind, &packet.key_source),
        },
        _ => Err(DropReason::Malformed),
    }?;
    let body = open_query(packet, &holder.key).ok().ok_or(DropReason::BadRequest)?;
    let room = packet.length - OVERHEAD_BYTES;
    let message = decode(&body, room)?;
    Ok(Request { holder, prefix: packet.prefix, message, room })
}

fn decode(body: &[u8], room: usize) -> Result<Option<Vec<u8>>, DropReason> {
    let length = integer_at(body, 1, 2) as usize;
    if body[0] == 0 && length <= room {
        Ok(Some(body[HEADER_BYTES..HEADER_BYTES + length].to_vec()))
    } else if body[0] == 1 && length == 0 {
        Ok(None)
    } else {
        Err(DropReason::BadRequest)
    }
}

/// The reply, which is never longer than the request: a message that does not fit is not sent.
pub fn reply(
    keys: &Keys,
    request: &Request,
    stamp: &[u8; STAMP_BYTES],
    randomness: &Randomness,
    answer: &Answer,
) -> Vec<u8> {
    let psk = &keys.psks[request.holder.client];
    let key = next_key(&request.holder.key, psk, &request.prefix);
    let content = concat(&concat(&key, &psk_id(psk)), stamp);
    let cookie_nonce = join_nonce(&randomness.cookie_prefix, COOKIE_POSITION);
    let sealed = cookie::seal(&keys.cookie_keys.current, &[], &cookie_nonce, &content);
    let body = concat(&concat(&randomness.cookie_prefix, &sealed), &encode(answer, request.room));
    // Every ticket's row has the same reply.
    let kind = Kind::Request(TicketKind::Cookie);
    let nonce = nonce(&randomness.reply_prefix, kind, Direction::Reply);
    concat(&concat(&secretbox::seal(&body, &nonce, &key), &request.prefix), &nonce)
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
        Answer::Stale => header(2, 0),
        Answer::TooLong(length) => header(3, (*length).min(0xffff)),
    }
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
    let session_key = match opened {
        Ok(key) => Ok(key),
        Err(error) => Err(cookie_drop(error, DropReason::BadCookie)),
    }?;
    let id = mask(&session_key, &ticket[FIRST_TICKET_BYTES - ID_BYTES..FIRST_TICKET_BYTES]);
    let client = find_client(keys, &id)?;
    Ok(Holder { key: first_key(&session_key, &keys.psks[client]), client, stamp: None })
}

fn open_cookie(keys: &Keys, ticket: &[u8]) -> Result<Holder, DropReason> {
    let nonce = join_nonce(&prefix_at(ticket, 0), COOKIE_POSITION);
    let sealed = &ticket[PREFIX_BYTES..COOKIE_BYTES];
    let content = match cookie::open(&keys.cookie_keys, &[], &nonce, sealed) {
        Ok(content) => Ok(content),
        Err(error) => Err(cookie_drop(error, DropReason::BadCookie)),
    }?;
    let client = find_client(keys, &content[KEY_BYTES..KEY_BYTES + ID_BYTES])?;
    let stamp = content[KEY_BYTES + ID_BYTES..content.len()].to_vec();
    Ok(Holder { key: key_at(&content, 0), client, stamp: Some(stamp) })
}

fn find_client(keys: &Keys, id: &[u8]) -> Result<usize, DropReason> {
    let mut found = None;
    for i in 0..keys.psks.len() {
        if psk_id(&keys.psks[i]) == id {
            found = Some(i);
        }
    }
    found.ok_or(DropReason::UnknownClient)
}
