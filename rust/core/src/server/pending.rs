//! A message for the application, and the reply that is owed for it.

use super::replay::Filter;
use crate::nonce::{Direction, Prefix};
use crate::packet::Position;
use crate::session::{
    Answer, ELSEWHERE, EMPTY, FORGOTTEN, LOST, MESSAGE, MessageId, TOO_LONG, header,
};
use crate::{Key, Secret};
use mctiny_kernels::{Boxes, Seal};
use mctiny_params::{
    ECHO_BYTES, GRANT_BYTES, Kind, MAX_DATAGRAM_BYTES, MESSAGE_HEADER_BYTES, NONCE_BYTES, TAG_BYTES,
};

/// A message for the application.
pub struct Request<'a> {
    /// What the client sent.
    pub message: &'a [u8],
    /// The client's own name for it. A process gets each message once, but two may get the same one.
    pub id: &'a MessageId,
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
    Declined,
}

impl Request<'_> {
    /// Answers it within its batch.
    pub fn reply(self, answer: Answer) {
        *self.answered = Answered::Now(self.pending.write_body(answer, self.reply_body));
    }

    /// Drops it unread and unanswered, so that its client sends it again.
    pub fn decline(self) {
        *self.answered = Answered::Declined;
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
    /// The reply key.
    pub(super) key: Key,
    /// The new ticket, its process and its life.
    pub(super) grant: Secret<GRANT_BYTES>,
    /// The serial numbers of the request's ticket and of the new one.
    pub(super) serials: [u64; 2],
    pub(super) request_prefix: Prefix,
    pub(super) reply_prefix: Prefix,
    pub(super) room: usize,
}

impl Pending {
    /// Writes the reply at the start of `datagram`, has `filter` keep it, and returns its length. It
    /// leaves secrets on the stack.
    pub fn reply(
        self,
        boxes: &mut Boxes,
        filter: &mut dyn Filter,
        answer: Answer,
        datagram: &mut [u8; MAX_DATAGRAM_BYTES],
    ) -> usize {
        let mut body = Secret::<MAX_DATAGRAM_BYTES>::default();
        let length = self.write_body(answer, body.expose_mut());
        boxes.seal([self.seal(&body.expose()[..length], datagram)]);
        boxes.wipe();
        self.finish(filter, &datagram[..reply_bytes(length)]);
        reply_bytes(length)
    }

    /// Tells the filter that the message has had this reply.
    pub(super) fn finish(&self, filter: &mut dyn Filter, reply: &[u8]) {
        filter.finish(self.serials[0], self.serials[1], reply);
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
            Answer::Elsewhere => (ELSEWHERE, 0, &[]),
            Answer::Lost => (LOST, 0, &[]),
            Answer::Forgotten => (FORGOTTEN, 0, &[]),
            Answer::TooLong(length) => (TOO_LONG, length, &[]),
        };
        let (grant, rest) = body.split_at_mut(GRANT_BYTES);
        grant.copy_from_slice(self.grant.expose());
        rest[..MESSAGE_HEADER_BYTES].copy_from_slice(&header(kind, length));
        rest[MESSAGE_HEADER_BYTES..][..message.len()].copy_from_slice(message);
        GRANT_BYTES + MESSAGE_HEADER_BYTES + message.len()
    }

    /// Writes what follows the reply's box, and returns the job that writes the box.
    pub(super) fn seal<'a>(&'a self, body: &'a [u8], datagram: &'a mut [u8]) -> Seal<'a> {
        let nonce = Position::of(Kind::Request).nonce(&self.reply_prefix, Direction::Reply);
        let (sealed, tail) = datagram.split_at_mut(TAG_BYTES + body.len());
        tail[..ECHO_BYTES].copy_from_slice(&self.request_prefix[..ECHO_BYTES]);
        tail[ECHO_BYTES..][..NONCE_BYTES].copy_from_slice(&nonce);
        Seal { key: self.key.expose(), nonce, plaintext: body, sealed }
    }
}

pub(super) fn reply_bytes(body_bytes: usize) -> usize {
    TAG_BYTES + body_bytes + ECHO_BYTES + NONCE_BYTES
}
