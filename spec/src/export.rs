//! Exporting a key to both ends, by two messages of a [session](crate::session).
//!
//! | message | bytes | its reply |
//! |---|---|---|
//! | ask | 0 | status, s |
//! | confirm | 1, s, c, life | status, zeros |
//!
//! A server process holds at most one open challenge s for each named client, and hands a key out
//! only for that one. So a confirmation that is replayed, or held back past a later ask, brings no
//! old key back. A field that a status does not use is written as zeros, and read whatever it holds.

use crate::bytes::{KEY_BYTES, Key, concat, integer_at, integer_bytes, key_at};
use crate::labels::{EXPORT, EXPORTED_KEY, label, labelled_hash};
use crate::session::MESSAGE_ID_BYTES;
use alloc::{vec, vec::Vec};

/// Bytes in a key's life.
pub const LIFE_BYTES: usize = 4;
/// Bytes in a confirmation.
pub const CONFIRM_BYTES: usize = 1 + 2 * KEY_BYTES + LIFE_BYTES;
/// Bytes in the reply to either message.
pub const REPLY_BYTES: usize = 1 + KEY_BYTES;
/// The seconds after which a challenge lapses.
pub const CHALLENGE_SECONDS: u64 = 30;

/// The client's second message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Confirmation {
    /// s, from the reply to its ask.
    pub challenge: Key,
    /// c, which is fresh.
    pub secret: Key,
    /// The seconds for which the key is to be used, unless another replaces it.
    pub life: u32,
}

/// A message of the client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message {
    /// Kind 0, which asks for a challenge.
    Ask,
    /// Kind 1, which answers it.
    Confirm(Confirmation),
}

/// What a reply says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Status 0: here is the challenge, or the key has been handed out.
    Granted,
    /// Status 1: that is not this client's open challenge.
    Unknown,
    /// Status 2: this server exports no keys.
    Off,
    /// Status 3: it could not store the key, or has no room just now.
    Failed,
}

/// The server's reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reply {
    /// What it says.
    pub status: Status,
    /// s if an ask is granted, and otherwise zeros.
    pub challenge: Key,
}

/// A client's open challenge at one process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Challenge {
    /// s.
    pub secret: Key,
    /// When it was drawn, in seconds.
    pub since: u64,
}

/// All that a server's answer depends on, beside the message and the open challenge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inputs {
    /// Whether it exports keys.
    pub exports: bool,
    /// Whether it can keep a challenge or store a key just now.
    pub has_room: bool,
    /// The s that it draws for an ask.
    pub fresh: Key,
    /// Seconds, on a clock that never goes back.
    pub now: u64,
}

/// What a message does at the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// What the client is told.
    pub reply: Reply,
    /// Its open challenge from now on.
    pub open: Option<Challenge>,
    /// The key that is handed out under its name.
    pub key: Option<Key>,
}

/// The message id of both messages: the start of L(export). No message with it is an application's.
pub fn message_id() -> Vec<u8> {
    label(EXPORT)[0..MESSAGE_ID_BYTES].to_vec()
}

/// The exported key. It does not depend on the session's keys, so it says nothing about them.
pub fn key(confirmation: &Confirmation) -> Key {
    labelled_hash(EXPORTED_KEY, &[&confirmation.challenge, &confirmation.secret])
}

/// The server, for a delivered message of the named client that has this open challenge.
pub fn answer(open: Option<Challenge>, message: &Message, inputs: &Inputs) -> Outcome {
    if !inputs.exports {
        return refuse(Status::Off, open);
    }
    match message {
        Message::Ask => answer_ask(open, inputs),
        Message::Confirm(confirmation) => answer_confirm(open, confirmation, inputs),
    }
}

fn answer_ask(open: Option<Challenge>, inputs: &Inputs) -> Outcome {
    if !inputs.has_room {
        return refuse(Status::Failed, open);
    }
    let reply = Reply { status: Status::Granted, challenge: inputs.fresh };
    Outcome { reply, open: Some(Challenge { secret: inputs.fresh, since: inputs.now }), key: None }
}

fn answer_confirm(
    open: Option<Challenge>,
    confirmation: &Confirmation,
    inputs: &Inputs,
) -> Outcome {
    let is_open = match open {
        Some(it) => {
            it.secret == confirmation.challenge && inputs.now - it.since < CHALLENGE_SECONDS
        }
        None => false,
    };
    if !is_open {
        return refuse(Status::Unknown, open);
    }
    if !inputs.has_room {
        return refuse(Status::Failed, None);
    }
    let reply = Reply { status: Status::Granted, challenge: [0; KEY_BYTES] };
    Outcome { reply, open: None, key: Some(key(confirmation)) }
}

fn refuse(status: Status, open: Option<Challenge>) -> Outcome {
    Outcome { reply: Reply { status, challenge: [0; KEY_BYTES] }, open, key: None }
}

/// The client's key, if the reply to its confirmation grants it.
pub fn take(confirmation: &Confirmation, reply: &Reply) -> Option<Key> {
    if reply.status == Status::Granted { Some(key(confirmation)) } else { None }
}

/// `0`, or `1 | s | c | life`.
pub fn write_message(message: &Message) -> Vec<u8> {
    match message {
        Message::Ask => vec![0],
        Message::Confirm(it) => {
            let life = integer_bytes(it.life as u64, LIFE_BYTES);
            concat(&concat(&[1], &it.challenge), &concat(&it.secret, &life))
        }
    }
}

/// The message in these bytes, if they have a known kind and that kind's length.
pub fn parse_message(bytes: &[u8]) -> Option<Message> {
    if bytes == [0] {
        return Some(Message::Ask);
    }
    if bytes.len() != CONFIRM_BYTES || bytes[0] != 1 {
        return None;
    }
    let (challenge, secret) = (key_at(bytes, 1), key_at(bytes, 1 + KEY_BYTES));
    let life = integer_at(bytes, CONFIRM_BYTES - LIFE_BYTES, LIFE_BYTES) as u32;
    Some(Message::Confirm(Confirmation { challenge, secret, life }))
}

/// `status | s`.
pub fn write_reply(reply: &Reply) -> Vec<u8> {
    let status = match reply.status {
        Status::Granted => 0,
        Status::Unknown => 1,
        Status::Off => 2,
        Status::Failed => 3,
    };
    concat(&[status], &reply.challenge)
}

/// The reply in these bytes, if they have a reply's length and a known status.
pub fn parse_reply(bytes: &[u8]) -> Option<Reply> {
    let statuses = [Status::Granted, Status::Unknown, Status::Off, Status::Failed];
    if bytes.len() != REPLY_BYTES || bytes[0] as usize >= statuses.len() {
        return None;
    }
    Some(Reply { status: statuses[bytes[0] as usize], challenge: key_at(bytes, 1) })
}
