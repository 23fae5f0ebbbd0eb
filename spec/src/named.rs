//! The exchange at a server that holds many pre-shared keys. A client does just what it does for
//! [one](crate::psk). No packet says which key it has, so the server tries each on query 0.
//!
//! C0 has no room to name the key. The client shows again which one it has when it starts a
//! [session](crate::session).

use crate::bytes::Key;
use crate::cookie::Secrets;
use crate::hybrid;
use crate::labels::{NAMED_COOKIE_KEY, labelled_keys};
use crate::nonce::{Direction, Position, parse_nonce};
use crate::params::Params;
use crate::psk;
use crate::rotation::CookieKeys;
use crate::server;
use crate::server::Randomness;
use crate::suites;
use alloc::vec::Vec;

/// The server's cookie keys. A cookie that it made while it served anyone does not open.
pub fn cookie_keys(ring: &CookieKeys) -> CookieKeys {
    labelled_keys(NAMED_COOKIE_KEY, &[], ring)
}

/// The server, with `psks` in place of `keys.psk`.
pub fn respond(
    params: &Params,
    keys: &suites::Keys,
    psks: &[Key],
    randomness: &Randomness,
    datagram: &[u8],
) -> Option<Vec<u8>> {
    let keys = suites::Keys {
        plain: keys.plain.to_vec(),
        hybrid: keys.hybrid.to_vec(),
        psk: None,
        cookie_keys: cookie_keys(&keys.cookie_keys),
    };
    match parse_nonce(params, datagram, Direction::Query) {
        Some((_, Position::Open)) => {
            let mut reply = None;
            for i in 0..psks.len() {
                reply = reply.or(open_plain(params, &keys, &psks[i], randomness, datagram));
                reply = reply.or(open_hybrid(params, &keys, &psks[i], randomness, datagram));
            }
            reply
        }
        _ => suites::respond(params, &keys, randomness, datagram),
    }
}

fn open_plain(
    params: &Params,
    keys: &suites::Keys,
    psk: &Key,
    randomness: &Randomness,
    datagram: &[u8],
) -> Option<Vec<u8>> {
    let query = server::classify(params, datagram).ok()?;
    let kem_key = server::decapsulate_query(params, &keys.plain, &query).ok()?;
    let packet_key = psk::packet_key(Some(*psk), &kem_key);
    server::open_query(&query, &packet_key).ok()?;
    let secrets = Secrets { packet_key, seed: randomness.seed };
    let answer = server::answer_query0(&keys.cookie_keys, &secrets, &randomness.prefix);
    Some(server::seal_reply(&answer, &randomness.prefix, Position::Open, &packet_key))
}

fn open_hybrid(
    params: &Params,
    keys: &suites::Keys,
    psk: &Key,
    randomness: &Randomness,
    datagram: &[u8],
) -> Option<Vec<u8>> {
    let ring = suites::hybrid_cookie_keys(keys);
    hybrid::server::respond_or_drop(params, &keys.hybrid, Some(*psk), &ring, randomness, datagram)
        .ok()
}
