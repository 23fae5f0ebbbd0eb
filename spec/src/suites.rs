//! A whole server: plain and hybrid identities on one ring of cookie keys, and perhaps a pre-shared
//! key. With plain identities alone and no such key, it is [`server::respond`].
//!
//! No packet names its suite. The server tries the plain one, and then the hybrid one.

use crate::bytes::Key;
use crate::cookie::Secrets;
use crate::hybrid;
use crate::nonce::Position;
use crate::params::Params;
use crate::psk;
use crate::rotation::CookieKeys;
use crate::server;
use crate::server::{DropReason, Randomness};
use alloc::vec::Vec;

/// Everything that a server holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Keys {
    /// The long-term keys of the plain suite, which is served only if there is one.
    pub plain: Vec<server::Identity>,
    /// The same for the hybrid suite.
    pub hybrid: Vec<hybrid::identity::Identity>,
    /// P, which every client must then hold.
    pub psk: Option<Key>,
    /// The short-lived keys, before any label.
    pub cookie_keys: CookieKeys,
}

/// The server. It sends nothing but what this returns.
pub fn respond(
    params: &Params,
    keys: &Keys,
    randomness: &Randomness,
    datagram: &[u8],
) -> Option<Vec<u8>> {
    respond_or_drop(params, keys, randomness, datagram).ok()
}

/// [`respond`], with the reason for a silence.
pub fn respond_or_drop(
    params: &Params,
    keys: &Keys,
    randomness: &Randomness,
    datagram: &[u8],
) -> Result<Vec<u8>, DropReason> {
    if keys.plain.is_empty() && keys.hybrid.is_empty() {
        return Err(DropReason::UnknownIdentity);
    }
    if keys.plain.is_empty() {
        return respond_hybrid(params, keys, randomness, datagram);
    }
    match respond_plain(params, keys, randomness, datagram) {
        Ok(reply) => Ok(reply),
        Err(first) => {
            if keys.hybrid.is_empty() || !may_be_hybrid(first) {
                return Err(first);
            }
            match respond_hybrid(params, keys, randomness, datagram) {
                Ok(reply) => Ok(reply),
                Err(second) => Err(if second == DropReason::Malformed { first } else { second }),
            }
        }
    }
}

/// Whether the plain suite gives this reason for some honest hybrid query.
fn may_be_hybrid(reason: DropReason) -> bool {
    reason == DropReason::Malformed
        || reason == DropReason::UnknownIdentity
        || reason == DropReason::BadCookie
}

/// The cookie keys that the plain suite uses.
pub fn plain_cookie_keys(keys: &Keys) -> CookieKeys {
    psk::cookie_keys(keys.psk, &keys.cookie_keys)
}

/// The cookie keys that the hybrid suite uses.
pub fn hybrid_cookie_keys(keys: &Keys) -> CookieKeys {
    hybrid::cookie::cookie_keys(&plain_cookie_keys(keys))
}

/// The paper's server, but for the pre-shared key's step in phase 0.
fn respond_plain(
    params: &Params,
    keys: &Keys,
    randomness: &Randomness,
    datagram: &[u8],
) -> Result<Vec<u8>, DropReason> {
    let cookie_keys = plain_cookie_keys(keys);
    let query = server::classify(params, datagram)?;
    if query.position != Position::Open {
        return server::respond_or_drop(
            params,
            &server::Keys { identities: Vec::new(), cookie_keys },
            randomness,
            datagram,
        );
    }
    let kem_key = server::decapsulate_query(params, &keys.plain, &query)?;
    let packet_key = psk::packet_key(keys.psk, &kem_key);
    server::open_query(&query, &packet_key)?;
    let secrets = Secrets { packet_key, seed: randomness.seed };
    let answer = server::answer_query0(&cookie_keys, &secrets, &randomness.prefix);
    Ok(server::seal_reply(&answer, &randomness.prefix, Position::Open, &packet_key))
}

fn respond_hybrid(
    params: &Params,
    keys: &Keys,
    randomness: &Randomness,
    datagram: &[u8],
) -> Result<Vec<u8>, DropReason> {
    let ring = hybrid_cookie_keys(keys);
    hybrid::server::respond_or_drop(params, &keys.hybrid, keys.psk, &ring, randomness, datagram)
}
