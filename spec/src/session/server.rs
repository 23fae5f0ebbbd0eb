//! The server's side of a session: [`open`] a request, ask the application, and [`reply`].

use super::{
    Answer, COOKIE_BYTES, COOKIE_POSITION, FIRST_TICKET_BYTES, HEADER_BYTES, ID_BYTES,
    MAX_DATAGRAM_BYTES, OVERHEAD_BYTES, REPLY_POSITION, STAMP_BYTES, TicketKind, first_key, header,
    mask, next_key, nonce, psk_id, request_position,
};
use crate::bytes::{KEY_BYTES, Key, concat, integer_at, key_at};
use crate::cookie;
use crate::cookie::CookieError;
use crate::hybrid;
use crate::hybrid::step::prefix_at;
use crate::nonce::{NONCE_BYTES, PREFIX_BYTES, Prefix};
use crate::params::SESSION_COOKIE_BYTES;
use crate::rotation::CookieKeys;
use crate::secretbox;
use alloc::vec::Vec;

/// Everything that a server needs for sessions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Keys {
    /// The plain suite's cookie keys, after the label of the server's pre-shared keys.
    pub cookie_keys: CookieKeys,
    /// The pre-shared keys that are served. A server without any has [`NO_PSK`](super::NO_PSK).
    pub psks: Vec<Key>,
}

/// Why a request gets no reply, in the order of checking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Its position bytes or its length are not a request's.
    Malformed,
    /// No cookie key has the ticket's index byte.
    UnknownCookieKey,
    /// The ticket's tag is wrong.
    BadCookie,
    /// The server holds no pre-shared key with the ticket's id.
    UnknownClient,
    /// The request's tag or its header is wrong.
    BadRequest,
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

/// The request in a datagram.
pub fn open(keys: &Keys, datagram: &[u8]) -> Result<Request, Refusal> {
    if datagram.len() < OVERHEAD_BYTES || datagram.len() > MAX_DATAGRAM_BYTES {
        return Err(Refusal::Malformed);
    }
    let end = datagram.len() - NONCE_BYTES;
    let position = [datagram[end + PREFIX_BYTES], datagram[end + PREFIX_BYTES + 1]];
    let kind = ticket_kind(position).ok_or(Refusal::Malformed)?;
    let start = end - if kind == TicketKind::Cookie { COOKIE_BYTES } else { FIRST_TICKET_BYTES };
    let holder = if kind == TicketKind::Cookie {
        open_cookie(keys, &datagram[start..end])?
    } else {
        open_first_ticket(keys, kind, &datagram[start..end])?
    };
    let prefix = prefix_at(datagram, end);
    let body = secretbox::open(&datagram[0..start], &nonce(&prefix, position), &holder.key)
        .ok_or(Refusal::BadRequest)?;
    let (length, room) = (integer_at(&body, 1, 2) as usize, datagram.len() - OVERHEAD_BYTES);
    let message = if body[0] == 0 && length <= room {
        Some(body[HEADER_BYTES..HEADER_BYTES + length].to_vec())
    } else if body[0] == 1 && length == 0 {
        None
    } else {
        return Err(Refusal::BadRequest);
    };
    Ok(Request { holder, prefix, message, room })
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
    let cookie_nonce = nonce(&randomness.cookie_prefix, COOKIE_POSITION);
    let sealed = cookie::seal(&keys.cookie_keys.current, &[], &cookie_nonce, &content);
    let body = concat(&concat(&randomness.cookie_prefix, &sealed), &encode(answer, request.room));
    let nonce = nonce(&randomness.reply_prefix, REPLY_POSITION);
    concat(&concat(&secretbox::seal(&body, &nonce, &key), &request.prefix), &nonce)
}

fn encode(answer: &Answer, room: usize) -> Vec<u8> {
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

fn ticket_kind(position: [u8; 2]) -> Option<TicketKind> {
    if position == request_position(TicketKind::Plain) {
        Some(TicketKind::Plain)
    } else if position == request_position(TicketKind::Hybrid) {
        Some(TicketKind::Hybrid)
    } else if position == request_position(TicketKind::Cookie) {
        Some(TicketKind::Cookie)
    } else {
        None
    }
}

fn open_first_ticket(keys: &Keys, kind: TicketKind, ticket: &[u8]) -> Result<Holder, Refusal> {
    let (sealed, prefix) =
        (&ticket[0..SESSION_COOKIE_BYTES], prefix_at(ticket, SESSION_COOKIE_BYTES));
    let opened = if kind == TicketKind::Hybrid {
        let ring = hybrid::cookie::cookie_keys(&keys.cookie_keys);
        hybrid::cookie::open_session_cookie(&ring, &prefix, sealed)
    } else {
        cookie::open_session_cookie(&keys.cookie_keys, &prefix, sealed)
    };
    let session_key = opened.map_err(cookie_refusal)?;
    let id = mask(&session_key, &ticket[FIRST_TICKET_BYTES - ID_BYTES..FIRST_TICKET_BYTES]);
    let client = find_client(keys, &id)?;
    Ok(Holder { key: first_key(&session_key, &keys.psks[client]), client, stamp: None })
}

fn open_cookie(keys: &Keys, ticket: &[u8]) -> Result<Holder, Refusal> {
    let nonce = nonce(&prefix_at(ticket, 0), COOKIE_POSITION);
    let content = cookie::open(&keys.cookie_keys, &[], &nonce, &ticket[PREFIX_BYTES..COOKIE_BYTES])
        .map_err(cookie_refusal)?;
    let client = find_client(keys, &content[KEY_BYTES..KEY_BYTES + ID_BYTES])?;
    let stamp = content[KEY_BYTES + ID_BYTES..content.len()].to_vec();
    Ok(Holder { key: key_at(&content, 0), client, stamp: Some(stamp) })
}

fn cookie_refusal(error: CookieError) -> Refusal {
    match error {
        CookieError::UnknownKey => Refusal::UnknownCookieKey,
        CookieError::Forged => Refusal::BadCookie,
    }
}

fn find_client(keys: &Keys, id: &[u8]) -> Result<usize, Refusal> {
    let mut found = None;
    for i in 0..keys.psks.len() {
        if psk_id(&keys.psks[i]) == id {
            found = Some(i);
        }
    }
    found.ok_or(Refusal::UnknownClient)
}
