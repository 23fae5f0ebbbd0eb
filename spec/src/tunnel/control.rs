//! Opening, renewing and probing a tunnel, by messages of a [session](crate::session).
//!
//! | message | bytes |
//! |---|---|
//! | order, from the client | kind, name, c, limit |
//! | verdict, in the reply | status, s |
//!
//! A field that a kind or a status does not use is written as zeros, and read whatever it holds.

use super::NAME_BYTES;
use super::parts::MIN_LIMIT;
use crate::bytes::{KEY_BYTES, Key, concat, integer_at, integer_bytes, key_at};
use crate::labels::{TUNNEL, label};
use crate::session::{MAX_DATAGRAM_BYTES, MESSAGE_ID_BYTES};
use alloc::vec::Vec;

/// Bytes in an order's limit.
pub const LIMIT_BYTES: usize = 2;
/// Bytes in an order.
pub const ORDER_BYTES: usize = 1 + NAME_BYTES + KEY_BYTES + LIMIT_BYTES;
/// Bytes in a verdict.
pub const VERDICT_BYTES: usize = 1 + KEY_BYTES;

/// What an order asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OrderKind {
    /// Kind 0: a new tunnel.
    Open,
    /// Kind 1: a new root for the named tunnel.
    Renew,
    /// Kind 2: only to hear whether this process holds the named tunnel.
    Probe,
}

/// The client's message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Order {
    /// What it asks for.
    pub kind: OrderKind,
    /// The name of the tunnel's present root, or zeros in an opening.
    pub name: Vec<u8>,
    /// c, which is fresh, or zeros in a probe.
    pub secret: Key,
    /// The longest datagram that either end may send. Only an opening's takes effect.
    pub limit: usize,
}

/// What a verdict says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Status 0: the order is carried out.
    Granted,
    /// Status 1: this client has no tunnel of that name here.
    Unknown,
    /// Status 2: the server is at one of its limits.
    Full,
}

/// The server's reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// What it says.
    pub status: Status,
    /// s, which is fresh if an opening or a renewal is granted, and otherwise zeros.
    pub secret: Key,
}

/// The message id of every order: the start of L(tunnel). No message with it is an application's.
pub fn message_id() -> Vec<u8> {
    label(TUNNEL)[0..MESSAGE_ID_BYTES].to_vec()
}

/// `kind | name | c | limit`.
pub fn write_order(order: &Order) -> Vec<u8> {
    let kind = match order.kind {
        OrderKind::Open => 0,
        OrderKind::Renew => 1,
        OrderKind::Probe => 2,
    };
    let limit = integer_bytes(order.limit as u64, LIMIT_BYTES);
    concat(&concat(&[kind], &order.name), &concat(&order.secret, &limit))
}

/// The order in a message, if it has an order's length, a known kind, and a limit from
/// [`MIN_LIMIT`] to [`MAX_DATAGRAM_BYTES`].
pub fn parse_order(message: &[u8]) -> Option<Order> {
    if message.len() != ORDER_BYTES {
        return None;
    }
    let kind = match message[0] {
        0 => Some(OrderKind::Open),
        1 => Some(OrderKind::Renew),
        2 => Some(OrderKind::Probe),
        _ => None,
    }?;
    let limit = integer_at(message, ORDER_BYTES - LIMIT_BYTES, LIMIT_BYTES) as usize;
    if limit < MIN_LIMIT || limit > MAX_DATAGRAM_BYTES {
        return None;
    }
    let (name, secret) = (message[1..1 + NAME_BYTES].to_vec(), key_at(message, 1 + NAME_BYTES));
    Some(Order { kind, name, secret, limit })
}

/// `status | s`.
pub fn write_verdict(verdict: &Verdict) -> Vec<u8> {
    let status = match verdict.status {
        Status::Granted => 0,
        Status::Unknown => 1,
        Status::Full => 2,
    };
    concat(&[status], &verdict.secret)
}

/// The verdict in a reply's message, if it has a verdict's length and a known status.
pub fn parse_verdict(message: &[u8]) -> Option<Verdict> {
    if message.len() != VERDICT_BYTES {
        return None;
    }
    let status = match message[0] {
        0 => Some(Status::Granted),
        1 => Some(Status::Unknown),
        2 => Some(Status::Full),
        _ => None,
    }?;
    Some(Verdict { status, secret: key_at(message, 1) })
}
