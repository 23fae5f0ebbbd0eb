//! Why a download, an exchange or a message fails.

use alloc::string::{String, ToString};
use core::fmt;

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failure {
    /// The server has no address.
    NoAddress,
    /// The server never answered. It is silent, too, for another key or KEM than its own.
    Silent,
    /// The server answered query 0, and never a block.
    OnlyQuery0Answered,
    /// The server stopped answering.
    Stalled,
    /// The cookies expired in exchange after exchange.
    CookiesKeepExpiring,
    /// An authentic reply held what no good server sends.
    FaultyServer,
    /// Each download of the key had another hash.
    WrongHash,
    /// There is no ticket for a request.
    NoSession,
    /// A message, or the room for its reply, is over the limit.
    MessageTooLong {
        /// The most bytes that fit.
        limit: usize,
    },
    /// Too many messages are under way, so this one was not sent.
    TooManyMessages,
    /// The reply did not fit the room that its request left.
    ReplyTooLong {
        /// The reply's bytes.
        length: usize,
    },
    /// The server's application got the message, and gave no reply.
    NoAnswer,
    /// The message was delivered, and its reply is gone.
    ReplyLost,
    /// The message may have been delivered, and it cannot be repeated without a risk of doubling it.
    Unconfirmed,
}

/// A failure, with a text that names its likely causes and the way out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// Its kind.
    pub failure: Failure,
    text: String,
}

impl Failure {
    pub(super) fn says(self, text: impl fmt::Display) -> Error {
        Error { failure: self, text: text.to_string() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl core::error::Error for Error {}
