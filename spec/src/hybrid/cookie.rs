//! The hybrid suite's own cookies. C0 and the block cookies are those of [`crate::cookie`], and
//! every cookie is under [`cookie_keys`].
//!
//! | cookie | content | nonce | key |
//! |---|---|---|---|
//! | CA | S1, id | the Open reply's | H(s, a label) |
//! | CW | W | the Deposit reply's, whose prefix M stands before the box | H(s, S, N) |
//! | CZ | Z | the Combine reply's | H(s) |

use crate::bytes::{KEY_BYTES, Key, concat, key_at};
use crate::cookie::{CookieError, open, seal};
use crate::labels::{HYBRID_COOKIE_KEY, HYBRID_OPENING_COOKIE, label, labelled_keys};
use crate::nonce::{Direction, PREFIX_BYTES, Prefix, prefix_at};
use crate::packet::{DEPOSIT_COOKIE_BYTES, Kind, OPENING_COOKIE_BYTES, nonce};
use crate::params::SESSION_COOKIE_BYTES;
use crate::rotation::CookieKeys;
use alloc::vec::Vec;

/// The suite's cookie keys, from those of the plain suite. No cookie opens under both.
pub fn cookie_keys(plain: &CookieKeys) -> CookieKeys {
    labelled_keys(HYBRID_COOKIE_KEY, &[], plain)
}

/// CA, for the Open reply with prefix A. Only Open seals one, so knowing S1 does not keep it alive.
pub fn seal_opening_cookie(
    keys: &CookieKeys,
    prefix: &Prefix,
    opening_key: &Key,
    id: &Key,
) -> Vec<u8> {
    let nonce = nonce(prefix, Kind::Open, Direction::Reply);
    seal(&keys.current, &label(HYBRID_OPENING_COOKIE), &nonce, &concat(opening_key, id))
}

/// S1 and id, from CA and A.
pub fn open_opening_cookie(
    keys: &CookieKeys,
    prefix: &Prefix,
    cookie: &[u8],
) -> Result<(Key, Key), CookieError> {
    if cookie.len() != OPENING_COOKIE_BYTES {
        return Err(CookieError::Forged);
    }
    let nonce = nonce(prefix, Kind::Open, Direction::Reply);
    let content = open(keys, &label(HYBRID_OPENING_COOKIE), &nonce, cookie)?;
    Ok((key_at(&content, 0), key_at(&content, KEY_BYTES)))
}

/// CW, for the exchange with S and N, and the Deposit reply with the fresh prefix M. Under a nonce
/// that repeats, whoever knows S could deposit a W of their own and XOR the two cookies.
pub fn seal_deposit_cookie(
    keys: &CookieKeys,
    prefix: &Prefix,
    packet_key: &Key,
    fresh: &Prefix,
    deposit_key: &Key,
) -> Vec<u8> {
    let nonce = nonce(fresh, Kind::Deposit, Direction::Reply);
    concat(fresh, &seal(&keys.current, &concat(packet_key, prefix), &nonce, deposit_key))
}

/// W, from a CW of the exchange with S and N.
pub fn open_deposit_cookie(
    keys: &CookieKeys,
    prefix: &Prefix,
    packet_key: &Key,
    cookie: &[u8],
) -> Result<Key, CookieError> {
    if cookie.len() != DEPOSIT_COOKIE_BYTES {
        return Err(CookieError::Forged);
    }
    let nonce = nonce(&prefix_at(cookie, 0), Kind::Deposit, Direction::Reply);
    let sealed = &cookie[PREFIX_BYTES..DEPOSIT_COOKIE_BYTES];
    let content = open(keys, &concat(packet_key, prefix), &nonce, sealed)?;
    Ok(key_at(&content, 0))
}

/// CZ, for the Combine reply with prefix M.
pub fn seal_session_cookie(keys: &CookieKeys, prefix: &Prefix, session_key: &Key) -> Vec<u8> {
    seal(&keys.current, &[], &nonce(prefix, Kind::Combine, Direction::Reply), session_key)
}

/// Z, from CZ and M.
pub fn open_session_cookie(
    keys: &CookieKeys,
    prefix: &Prefix,
    cookie: &[u8],
) -> Result<Key, CookieError> {
    if cookie.len() != SESSION_COOKIE_BYTES {
        return Err(CookieError::Forged);
    }
    let content = open(keys, &[], &nonce(prefix, Kind::Combine, Direction::Reply), cookie)?;
    Ok(key_at(&content, 0))
}
