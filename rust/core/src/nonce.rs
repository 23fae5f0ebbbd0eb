//! Nonces: a random prefix, and two bytes that keep each use of a key apart from every other.

use mctiny_params::{NONCE_BYTES, NONCE_PREFIX_BYTES};

/// The random part of a nonce: R, N or M.
pub type Prefix = [u8; NONCE_PREFIX_BYTES];

/// `prefix | position`.
pub(crate) fn join(prefix: &Prefix, position: [u8; 2]) -> [u8; NONCE_BYTES] {
    let mut nonce = [0; NONCE_BYTES];
    nonce[..NONCE_PREFIX_BYTES].copy_from_slice(prefix);
    nonce[NONCE_PREFIX_BYTES..].copy_from_slice(&position);
    nonce
}

/// Who sends a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From client to server.
    Query = 0,
    /// From server to client. Cookies take this direction too.
    Reply = 1,
}
