//! What a server tells its owner.

use crate::params::HASH_BYTES;
use crate::record::SignedRecord;
use crate::state::identities::ServedIdentity;
use crate::{Error, Key};
use std::time::Duration;

/// What a thread of the server does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Answers queries, and opens no file.
    Worker,
    /// Reads and rotates the cookie keys. This is the thread that called `Server::run`.
    CookieKeys,
    /// Does what may be slow, and so must not hold up erasure: loads identities, writes metrics.
    /// A server that exports keys has a second such thread, which stores them.
    Monitor,
    /// Opens the tunnels' packets, and carries their streams to the services and back.
    Forwarder,
}

/// What a running server tells its owner, on the thread where it happens.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// This thread is about to start its work, and can be [confined](crate::confine).
    Started(Role),
    /// An exchange has reached its session key Z, and the last reply is about to leave. The
    /// server remembers nothing, so a repeated last query brings the same key again. With
    /// `Options::psk_dir`, this does not show that the client's key is still there: only a
    /// [`Request`](super::Request) does.
    SessionKey(&'a Key),
    /// A named client has exported a key, which replaces its last one. A client's keys come in their
    /// order and on one thread, but one that is replaced before its turn is left out.
    ExportedKey {
        /// The name of its pre-shared key's file.
        client: &'a str,
        /// What [`Connection::export`](crate::client::Connection::export) gives it.
        key: &'a Key,
        /// For how long it asks that the key be used.
        life: Duration,
    },
    /// New cookies are now made with another key.
    CurrentKey {
        /// That key's place in the window.
        slot: usize,
    },
    /// The current key was overdue, so this server rotates the keys until something else does again.
    RotationTakenOver,
    /// All earlier cookie keys are retired, as after `mctiny rotate --all` or the removal of an identity.
    /// Every session has ended, and each tunnel rests until its client renews it.
    SessionsEnded,
    /// The state directory has got its first enrolled device, so this server no longer serves anyone else.
    OnlyEnrolled,
    /// The key of the client with this name, in `Options::psk_dir`, is now served.
    ClientAdded(&'a str),
    /// The key that this client had is no longer served.
    ClientRemoved(&'a str),
    /// This identity is now served.
    IdentityAdded(ServedIdentity),
    /// The identity with this hash is no longer served.
    IdentityRemoved(&'a [u8; HASH_BYTES]),
    /// This record is now handed out, in place of any earlier one of its service.
    RecordAdded(&'a SignedRecord),
    /// This record is no longer handed out, and no other of its service is.
    RecordRemoved(&'a SignedRecord),
    /// Something is wrong. The server keeps running.
    Warning(&'a Error),
}
