//! A message for the application, and the reply that is owed for it.

use crate::nonce::{Direction, Prefix};
use crate::packet::Position;
use crate::session::{Answer, EMPTY, MESSAGE, STALE, TOO_LONG, header};
use crate::{Key, Secret};
use mctiny_kernels::{Boxes, Seal};
use mctiny_params::{
    Kind, MAX_DATAGRAM_BYTES, MESSAGE_HEADER_BYTES, NONCE_BYTES, NONCE_PREFIX_BYTES, TAG_BYTES,
    TICKET_BYTES,
};

/// A message for the application.
pub struct Request<'a> {
    /// What the client sent.
    pub message: &'a [u8],
    /// The place of its pre-shared key among the [`ClientKeys`](crate::client_keys::ClientKeys).
    pub client: usize,
    /// The longest message that can be sent back.
    pub room: usize,
    pub(super) pending: &'a mut Pending,
    pub(super) reply_body: &'a mut [u8],
    pub(super) answered: &'a mut Answered,
}

pub(super) enum Answered {
    No,
    /// The reply's body has this length.
    Now(usize),
    Later,
}

impl Request<'_> {
    /// Answers it within its batch.
    pub fn reply(self, answer: Answer) {
        *self.answered = Answered::Now(self.pending.write_body(answer, self.reply_body));
    }

    /// Takes it out of its batch, to be answered later.
    pub fn defer(self) -> Pending {
        *self.answered = Answered::Later;
        core::mem::take(self.pending)
    }
}

/// All that it takes to answer one request. It holds no cookie key, so it can wait for an
/// application without holding up their erasure. Its nonce serves one reply, so it is not `Clone`.
/// The default is all zeros, which makes [`core::mem::take`] a move that leaves nothing behind.
#[derive(Default)]
pub struct Pending {
    /// K′.
    pub(super) key: Key,
    pub(super) ticket: Secret<TICKET_BYTES>,
    pub(super) request_prefix: Prefix,
    pub(super) reply_prefix: Prefix,
    pub(super) room: usize,
}

impl Pending {
    /// Writes the reply at the start of `datagram`, and returns its length. It leaves secrets on
    /// the stack.
    pub fn reply(
        self,
        boxes: &mut Boxes,
        answer: Answer,
        datagram: &mut [u8; MAX_DATAGRAM_BYTES],
    ) -> usize {
        let mut body = Secret::<MAX_DATAGRAM_BYTES>::default();
        let length = self.write_body(answer, body.expose_mut());
        boxes.seal([self.seal(&body.expose()[..length], datagram)]);
        boxes.wipe();
        reply_bytes(length)
    }

    /// Returns the body's length. A message that would make the reply longer than the request is
    /// left out.
    pub(super) fn write_body(&self, answer: Answer, body: &mut [u8]) -> usize {
        let (kind, length, message): (_, _, &[u8]) = match answer {
            Answer::Message(message) if message.len() <= self.room => {
                (MESSAGE, message.len(), message)
            }
            Answer::Message(message) => (TOO_LONG, message.len(), &[]),
            Answer::Empty => (EMPTY, 0, &[]),
            Answer::Stale => (STALE, 0, &[]),
            Answer::TooLong(length) => (TOO_LONG, length, &[]),
        };
        let (ticket, rest) = body.split_at_mut(TICKET_BYTES);
        ticket.copy_from_slice(self.ticket.expose());
        rest[..MESSAGE_HEADER_BYTES].copy_from_slice(&header(kind, length));
        rest[MESSAGE_HEADER_BYTES..][..message.len()].copy_from_slice(message);
        TICKET_BYTES + MESSAGE_HEADER_BYTES + message.len()
    }

    /// Writes what follows the reply's box, and returns the job that writes the box.
    pub(super) fn seal<'a>(&'a self, body: &'a [u8], datagram: &'a mut [u8]) -> Seal<'a> {
        let nonce = Position::of(Kind::Request).nonce(&self.reply_prefix, Direction::Reply);
        let (sealed, tail) = datagram.split_at_mut(TAG_BYTES + body.len());
        tail[..NONCE_PREFIX_BYTES].copy_from_slice(&self.request_prefix);
        tail[NONCE_PREFIX_BYTES..][..NONCE_BYTES].copy_from_slice(&nonce);
        Seal { key: self.key.expose(), nonce, plaintext: body, sealed }
    }
}

pub(super) fn reply_bytes(body_bytes: usize) -> usize {
    TAG_BYTES + body_bytes + NONCE_PREFIX_BYTES + NONCE_BYTES
}
