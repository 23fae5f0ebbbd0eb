//! What goes into an exchange, and what comes out.

use crate::Key;
use crate::nonce::Prefix;
use crate::packet::Position;
use alloc::vec::Vec;
use core::fmt;
use mctiny_kernels::Unavailable;
use mctiny_params::{HASH_BYTES, SESSION_COOKIE_BYTES};

/// The client's short-term key pair (k, K). It serves one exchange, which then drops it, and it
/// should wipe itself when dropped.
pub trait ShortTermKey {
    /// K, the same bytes on every call.
    fn public_key(&self) -> &[u8];
    /// Decapsulates with k. `None` if the KEM refuses the ciphertext or rejects it implicitly.
    fn decapsulate(self, ciphertext: &[u8]) -> Option<Key>;
}

/// The random values behind query 0. They must be fresh for each exchange.
#[derive(Debug)]
pub struct Opening {
    /// H(pk) of the server's long-term key.
    pub server_key_hash: [u8; HASH_BYTES],
    /// An encapsulation to that key.
    pub ciphertext: Vec<u8>,
    /// The key that was encapsulated, after [`psk_packet_key`](crate::labels::psk_packet_key) if
    /// there is a pre-shared key. In the plain suite this is S.
    pub packet_key: Key,
    /// R.
    pub prefix: Prefix,
}

/// The result of an exchange, and all that is left of it.
#[derive(Debug)]
pub struct Session {
    /// Z.
    pub key: Key,
    /// CZ, from which the server can recover Z.
    pub cookie: [u8; SESSION_COOKIE_BYTES],
    /// M, which the server needs to open CZ.
    pub prefix: Prefix,
}

/// Why an exchange cannot be set up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetupError {
    /// The back end does not run here.
    Backend(Unavailable),
    /// The ciphertext or the short-term key has not the length of this set's.
    OtherKem(&'static str),
    /// The server's ML-KEM key fails the standard's check.
    BadKey,
}

impl fmt::Display for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            SetupError::Backend(cause) => cause.fmt(f),
            SetupError::BadKey => f.write_str("the server's ML-KEM key is malformed"),
            SetupError::OtherKem(set) => {
                write!(f, "the ciphertext or the short-term key is not of the KEM of {set}")
            }
        }
    }
}

impl core::error::Error for SetupError {}

/// Why a datagram is not accepted. Only the last three change the exchange: they end it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Its position bytes or its length are not those of a reply in an exchange.
    Malformed,
    /// It answers a query that was not made, or the exchange is over.
    Unasked,
    /// Its box does not open under S.
    Forged,
    /// It is authentic, but its position has been answered before.
    Duplicate(Position),
    /// Reply 3 is authentic, and holds another syndrome than query 3 did.
    WrongSyndrome,
    /// Reply 3 is authentic, and its ciphertext does not decapsulate.
    BadCiphertext,
    /// The reply to Offer is authentic, and its ML-KEM key fails the standard's check.
    BadKey,
}

/// What an accepted reply brought.
#[derive(Debug)]
pub enum Accepted {
    /// The first answer for this position, which is not the last.
    Step(Position),
    /// The end of the exchange.
    Session(Session),
}
