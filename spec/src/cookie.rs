//! The three cookies: boxes that the server seals for itself and the client stores.
//!
//! | cookie | content | nonce | key |
//! |---|---|---|---|
//! | C0 | S, E | reply 0's | H(s) |
//! | `C[i,j]` | `c[i,j]` | N, with the position bytes of the block's reply | H(s, S) |
//! | CZ | Z | reply 3's | H(s) |
//!
//! Each ends with the index byte of the cookie key s.

use crate::bytes::{KEY_BYTES, Key, concat, key_at};
use crate::nonce::{Direction, Nonce, Position, Prefix, nonce};
use crate::params::{COOKIE0_BYTES, SESSION_COOKIE_BYTES};
use crate::rotation::{CookieKey, CookieKeys, find, find_next};
use crate::secretbox;
use crate::shake::hash;
use alloc::vec::Vec;

/// All that the server needs to know about an exchange, and what C0 holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Secrets {
    /// S, which seals the exchange's packets.
    pub packet_key: Key,
    /// E, which stands for the error vector.
    pub seed: Key,
}

/// Why a cookie does not open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CookieError {
    /// The server has no key with the cookie's index byte.
    UnknownKey,
    /// The server did not seal this cookie for this use, or has since replaced the key by one with
    /// the same index byte.
    Forged,
}

/// `AE(content : nonce : H(s | context)) | b`.
pub(crate) fn seal(key: &CookieKey, context: &[u8], nonce: &Nonce, content: &[u8]) -> Vec<u8> {
    concat(&secretbox::seal(content, nonce, &hash(&concat(&key.secret, context))), &[key.index])
}

/// The inverse of [`seal`], under the key that the cookie names. That is the one in its slot or the
/// chain's next, and both are tried if they have one index byte.
pub(crate) fn open(
    keys: &CookieKeys,
    context: &[u8],
    nonce: &Nonce,
    cookie: &[u8],
) -> Result<Vec<u8>, CookieError> {
    if cookie.is_empty() {
        return Err(CookieError::Forged);
    }
    let last = cookie.len() - 1;
    let (held, next) = (find(keys, cookie[last]), find_next(keys, cookie[last]));
    if held.is_none() && next.is_none() {
        return Err(CookieError::UnknownKey);
    }
    let sealed = &cookie[0..last];
    let content = open_under(held, context, nonce, sealed);
    content.or(open_under(next, context, nonce, sealed)).ok_or(CookieError::Forged)
}

fn open_under(
    found: Option<CookieKey>,
    context: &[u8],
    nonce: &Nonce,
    sealed: &[u8],
) -> Option<Vec<u8>> {
    let key = found?;
    secretbox::open(sealed, nonce, &hash(&concat(&key.secret, context)))
}

/// C0 for the exchange with prefix N. It has no randomness of its own, so sealing it again under
/// the same key repeats the bytes.
pub fn seal_cookie0(keys: &CookieKeys, prefix: &Prefix, secrets: &Secrets) -> Vec<u8> {
    let nonce = nonce(prefix, Position::Open, Direction::Reply);
    seal(&keys.current, &[], &nonce, &concat(&secrets.packet_key, &secrets.seed))
}

/// S and E, from the C0 of the exchange with prefix N.
pub fn open_cookie0(
    keys: &CookieKeys,
    prefix: &Prefix,
    cookie: &[u8],
) -> Result<Secrets, CookieError> {
    if cookie.len() != COOKIE0_BYTES {
        return Err(CookieError::Forged);
    }
    let content = open(keys, &[], &nonce(prefix, Position::Open, Direction::Reply), cookie)?;
    Ok(Secrets { packet_key: key_at(&content, 0), seed: key_at(&content, KEY_BYTES) })
}

/// `C[i,j]`. A client can make this nonce repeat by sending two blocks for one position, so the
/// key depends on S, and the damage stays within that client's exchange.
pub fn seal_block_cookie(
    keys: &CookieKeys,
    prefix: &Prefix,
    packet_key: &Key,
    block: Position,
    partial: &[u8],
) -> Vec<u8> {
    seal(&keys.current, packet_key, &nonce(prefix, block, Direction::Reply), partial)
}

/// `c[i,j]`, from `C[i,j]`.
pub fn open_block_cookie(
    keys: &CookieKeys,
    prefix: &Prefix,
    packet_key: &Key,
    block: Position,
    cookie: &[u8],
) -> Result<Vec<u8>, CookieError> {
    open(keys, packet_key, &nonce(prefix, block, Direction::Reply), cookie)
}

/// CZ, for the reply 3 with prefix M.
pub fn seal_session_cookie(keys: &CookieKeys, prefix: &Prefix, session_key: &Key) -> Vec<u8> {
    seal(&keys.current, &[], &nonce(prefix, Position::Finish, Direction::Reply), session_key)
}

/// Z, from CZ and M. The key exchange never needs this; a protocol that follows it does.
pub fn open_session_cookie(
    keys: &CookieKeys,
    prefix: &Prefix,
    cookie: &[u8],
) -> Result<Key, CookieError> {
    if cookie.len() != SESSION_COOKIE_BYTES {
        return Err(CookieError::Forged);
    }
    let content = open(keys, &[], &nonce(prefix, Position::Finish, Direction::Reply), cookie)?;
    Ok(key_at(&content, 0))
}
