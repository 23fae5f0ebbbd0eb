//! Exporting a key that both ends hold, by two messages of a session under
//! [`EXPORT_ID`](crate::session::EXPORT_ID).
//!
//! The client asks for a challenge, and confirms it with a share of its own. The server keeps one
//! challenge for each named client and takes it once, so a message that was held back cannot bring an
//! old key back.

mod attempt;
mod challenges;
mod schedule;

pub use attempt::{Attempt, Refusal, Step};
pub use challenges::{CHALLENGE_LIFE, Challenges};
pub use schedule::Schedule;

use crate::labels::{self, derive};
use crate::{Key, Secret};
use alloc::vec::Vec;
use mctiny_kernels::Hasher;
use mctiny_params::KEY_BYTES;
use zeroize::Zeroizing;

const ASK: u8 = 0;
const CONFIRM: u8 = 1;

/// The length of every reply, and so the room that each request must leave.
pub const REPLY_BYTES: usize = 1 + KEY_BYTES;

/// What a client sends.
#[derive(Debug)]
pub enum Message {
    /// Asks for a challenge.
    Ask,
    /// Has the server hand out the key.
    Confirm {
        /// The server's challenge, s.
        challenge: Key,
        /// The client's fresh share, c.
        share: Key,
        /// For how many seconds the key is to be used.
        life: u32,
    },
}

impl Message {
    /// `None` for any other bytes than those of a message.
    pub fn parse(bytes: &[u8]) -> Option<Message> {
        match bytes {
            [ASK] => Some(Message::Ask),
            [CONFIRM, rest @ ..] => {
                let (challenge, rest) = rest.split_first_chunk()?;
                let (share, life) = rest.split_first_chunk()?;
                let life = u32::from_le_bytes(life.try_into().ok()?);
                Some(Message::Confirm { challenge: challenge.into(), share: share.into(), life })
            }
            _ => None,
        }
    }

    /// Its bytes.
    pub fn write(&self) -> Zeroizing<Vec<u8>> {
        Zeroizing::new(match self {
            Message::Ask => [ASK].into(),
            Message::Confirm { challenge, share, life } => {
                [&[CONFIRM][..], challenge.expose(), share.expose(), &life.to_le_bytes()].concat()
            }
        })
    }
}

/// The first byte of a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Here is the challenge, or the key is handed out.
    Done = 0,
    /// That is not this client's open challenge.
    Unknown = 1,
    /// This server exports no keys.
    NotOffered = 2,
    /// It cannot store this client's key, or has no room just now.
    Unable = 3,
}

/// What a server answers.
#[derive(Debug)]
pub struct Reply {
    /// What became of the message.
    pub status: Status,
    /// Zeros, unless this grants an ask.
    pub challenge: Key,
}

impl Reply {
    /// `None` for any other bytes than those of a reply.
    pub fn parse(bytes: &[u8]) -> Option<Reply> {
        let (&first, challenge) = bytes.split_first()?;
        let all = [Status::Done, Status::Unknown, Status::NotOffered, Status::Unable];
        let status = all.into_iter().find(|&status| status as u8 == first)?;
        Some(Reply { status, challenge: Key::from_slice(challenge)? })
    }

    /// Its bytes.
    pub fn write(&self) -> Secret<REPLY_BYTES> {
        let mut bytes = Secret::<REPLY_BYTES>::default();
        bytes.expose_mut()[0] = self.status as u8;
        bytes.expose_mut()[1..].copy_from_slice(self.challenge.expose());
        bytes
    }
}

impl From<Status> for Reply {
    fn from(status: Status) -> Reply {
        Reply { status, challenge: Key::default() }
    }
}

/// The key of a confirmation. It leaves secrets on the stack.
pub fn exported_key(hasher: &mut Hasher, challenge: &Key, share: &Key) -> Key {
    let key = derive(hasher, [labels::EXPORTED_KEY, challenge.expose(), share.expose()]);
    hasher.wipe();
    key
}

#[test]
fn only_a_message_of_the_exact_length_is_one() {
    for first in 0..4 {
        for length in 0..100 {
            let bytes = Vec::from_iter((first..).take(length));
            let written = Message::parse(&bytes).map(|message| message.write().to_vec());
            assert_eq!(written, [(0, 1), (1, 69)].contains(&(first, length)).then_some(bytes));
        }
    }
}
