//! A message for the application, and the reply that is owed for it.

use super::replay::Filter;
use crate::nonce::Prefix;
use crate::session::{
    Answer, ELSEWHERE, EMPTY, FORGOTTEN, LOST, MESSAGE, MessageId, TOO_LONG, header,
};
use crate::{Key, Secret};
use mctiny_kernels::handler;
use mctiny_params::{ECHO_BYTES, GRANT_BYTES, MESSAGE_HEADER_BYTES, REQUEST_OVERHEAD};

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
    pub(super) pending: &'a Pending,
    pub(super) reply_body: &'a mut [u8],
    /// The length that the reply will have, once there is an answer.
    pub(super) reply_bytes: &'a mut Option<usize>,
}

impl Request<'_> {
    /// Answers it.
    pub fn reply(self, answer: Answer) {
        *self.reply_bytes = Some(self.pending.write_body(answer, self.reply_body));
    }
}

/// All that it takes to answer one request. It holds no cookie key, so it can wait for an
/// application without holding up their erasure. Its nonce serves one reply, so it is not `Clone`.
#[derive(Default)]
pub(super) struct Pending {
    /// The reply key.
    pub(super) key: Key,
    /// The new ticket, its process and its life.
    pub(super) grant: Secret<GRANT_BYTES>,
    /// The serial numbers of the request's ticket and of the new one.
    pub(super) serials: [u64; 2],
    /// The start of the request's R.
    pub(super) echo: [u8; ECHO_BYTES],
    pub(super) reply_prefix: Prefix,
    pub(super) room: usize,
}

impl Pending {
    /// Tells the filter that the message has had this reply.
    pub(super) fn finish(&self, filter: &mut dyn Filter, reply: &[u8]) {
        filter.finish(self.serials[0], self.serials[1], reply);
    }

    /// Returns the length that the reply will have. A message that would make it longer than the
    /// request is left out.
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
        REQUEST_OVERHEAD + message.len()
    }

    /// The job that makes `datagram`, which starts with the reply's body, into the reply.
    pub(super) fn seal<'a>(&'a self, datagram: &'a mut [u8]) -> handler::Answer<'a> {
        let (echo, fresh) = (&self.echo, &self.reply_prefix);
        handler::Answer { reply_key: &self.key, echo, fresh, datagram }
    }
}
