//! Nonces: a random prefix, and two bytes that keep each use of a key apart from every other.

use mctiny_params::{NONCE_BYTES, NONCE_PREFIX_BYTES};

/// The random part of a nonce: R, N or M.
pub type Prefix = [u8; NONCE_PREFIX_BYTES];

/// The nonce under which a seed E is expanded to e.
pub const SEED_NONCE: [u8; NONCE_BYTES] = [0; NONCE_BYTES];

/// The nonce under which E gives the hybrid suite's short-term secrets, which e must not reveal.
pub const SHORT_TERM_NONCE: [u8; NONCE_BYTES] = {
    let mut nonce = SEED_NONCE;
    nonce[0] = 1;
    nonce
};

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
