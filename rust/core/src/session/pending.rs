//! A reply that is owed.

use super::{
    Answer, COOKIE_BYTES, EMPTY, HEADER_BYTES, MAX_DATAGRAM_BYTES, MESSAGE, REPLY_TAIL_BYTES,
    STALE, TOO_LONG, header,
};
use crate::nonce::{self, Prefix, SESSION_REPLY};
use crate::{Key, Secret};
use mctiny_kernels::{Boxes, Seal};
use mctiny_params::{NONCE_PREFIX_BYTES, TAG_BYTES};

/// All that it takes to answer one request. It holds no cookie key, so it can wait for an
/// application without holding up their erasure. Its nonce serves one reply, so it is not `Clone`.
/// The default is all zeros, which makes [`core::mem::take`] a move that leaves nothing behind.
#[derive(Default)]
pub struct Pending {
    /// K′.
    pub(super) key: Key,
    pub(super) cookie: Secret<COOKIE_BYTES>,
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
        boxes.seal([self.job(&body.expose()[..length], datagram)]);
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
        let (cookie, rest) = body.split_at_mut(COOKIE_BYTES);
        cookie.copy_from_slice(self.cookie.expose());
        rest[..HEADER_BYTES].copy_from_slice(&header(kind, length));
        rest[HEADER_BYTES..][..message.len()].copy_from_slice(message);
        COOKIE_BYTES + HEADER_BYTES + message.len()
    }

    /// Writes what follows the reply's box, and returns the job that writes the box.
    pub(super) fn job<'a>(&'a self, body: &'a [u8], datagram: &'a mut [u8]) -> Seal<'a> {
        let nonce = nonce::join(&self.reply_prefix, SESSION_REPLY);
        let (sealed, tail) = datagram.split_at_mut(TAG_BYTES + body.len());
        tail[..NONCE_PREFIX_BYTES].copy_from_slice(&self.request_prefix);
        tail[NONCE_PREFIX_BYTES..REPLY_TAIL_BYTES].copy_from_slice(&nonce);
        Seal { key: self.key.expose(), nonce, plaintext: body, sealed }
    }
}

pub(super) fn reply_bytes(body_bytes: usize) -> usize {
    TAG_BYTES + body_bytes + REPLY_TAIL_BYTES
}
