//! The hybrid suite's server, which remembers nothing. Each `answer` function takes one step's
//! query to its sealed reply. Every `keys` here is from [`super::cookie::cookie_keys`].

use super::cookie::{
    open_deposit_cookie, open_opening_cookie, seal_deposit_cookie, seal_opening_cookie,
    seal_session_cookie,
};
use super::identity::Identity;
use super::schedule;
use super::sizes::{query_body_bytes, query_bytes};
use super::step::{Step, nonce, parse_nonce};
use crate::bytes::{KEY_BYTES, Key, concat, key_at, padding_is_zero};
use crate::cookie::{CookieError, Secrets, open_cookie0, seal_cookie0};
use crate::kem::{KemError, decapsulate};
use crate::mlkem;
use crate::nonce::{Direction, NONCE_BYTES, Prefix};
use crate::params::Params;
use crate::partial::{Encapsulation, finalise};
use crate::poly1305::TAG_BYTES;
use crate::psk;
use crate::rotation::CookieKeys;
use crate::secretbox;
use crate::seed::error_vector;
use crate::server::{DropReason, Keys, Randomness};
use crate::x25519::{public_key, x25519};
use alloc::vec::Vec;

/// The parts of `box | key source | nonce`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    /// The body, sealed under S0 in Open, S1 in Reopen, and S afterwards.
    pub sealed: Vec<u8>,
    /// What yields that key: `id | McEliece ciphertext`, CA, or C0.
    pub key_source: Vec<u8>,
    /// The nonce's prefix: R, A, or N.
    pub prefix: Prefix,
    /// What the nonce's last two bytes name.
    pub step: Step,
}

/// The suite's reply to a datagram, or the reason for its silence. Only Reopen reads the seed.
pub fn respond_or_drop(
    params: &Params,
    identities: &[Identity],
    psk: Option<Key>,
    keys: &CookieKeys,
    randomness: &Randomness,
    datagram: &[u8],
) -> Result<Vec<u8>, DropReason> {
    let query = classify(params, datagram)?;
    let fresh = &randomness.prefix;
    let plain = Keys { identities: Vec::new(), cookie_keys: *keys };
    match query.step {
        Step::Open => answer_open(params, identities, psk, keys, fresh, &query),
        Step::Reopen => answer_reopen(identities, keys, randomness, &query),
        Step::Block(_, _) => crate::server::respond_or_drop(params, &plain, randomness, datagram),
        Step::Piece(_) => crate::server::respond_or_drop(params, &plain, randomness, datagram),
        Step::Offer => answer_offer(keys, fresh, &query),
        Step::Deposit => answer_deposit(keys, fresh, &query),
        Step::Combine => answer_combine(params, keys, fresh, &query),
    }
}

/// Splits a datagram that has a query's nonce and exactly that query's length.
pub fn classify(params: &Params, datagram: &[u8]) -> Result<Query, DropReason> {
    let (prefix, step) =
        parse_nonce(params, datagram, Direction::Query).ok_or(DropReason::Malformed)?;
    if datagram.len() != query_bytes(params, step) {
        return Err(DropReason::Malformed);
    }
    let sealed_bytes = TAG_BYTES + query_body_bytes(params, step);
    let sealed = datagram[0..sealed_bytes].to_vec();
    let key_source = datagram[sealed_bytes..datagram.len() - NONCE_BYTES].to_vec();
    Ok(Query { sealed, key_source, prefix, step })
}

/// Open is answered with CA, under S1 and the fresh prefix A. The body after X1 is ignored.
pub fn answer_open(
    params: &Params,
    identities: &[Identity],
    psk: Option<Key>,
    keys: &CookieKeys,
    fresh: &Prefix,
    query: &Query,
) -> Result<Vec<u8>, DropReason> {
    let id = key_at(&query.key_source, 0);
    let ciphertext = query.key_source[KEY_BYTES..query.key_source.len()].to_vec();
    let index = find_identity(identities, &id)?;
    let key = match decapsulate(params, &identities[index].mceliece, &ciphertext) {
        Ok(key) => Ok(psk::packet_key(psk, &key)),
        Err(error) => match error {
            KemError::BadSecretKey => Err(DropReason::UnknownIdentity),
            _ => Err(DropReason::BadCiphertext),
        },
    }?;
    let body = open_query(query, &key)?;
    let client_key = key_at(&body, 0);
    let shared = x25519(&identities[index].x25519, &client_key);
    let opening_key =
        schedule::opening_key(&id, &Encapsulation { ciphertext, key }, &client_key, &shared);
    let cookie = seal_opening_cookie(keys, fresh, &opening_key, &id);
    Ok(seal_reply(&cookie, fresh, Step::Open, &opening_key))
}

/// Reopen is answered with C0, under S and the fresh prefix N, for a fresh seed E.
pub fn answer_reopen(
    identities: &[Identity],
    keys: &CookieKeys,
    randomness: &Randomness,
    query: &Query,
) -> Result<Vec<u8>, DropReason> {
    let (opening_key, id) = match open_opening_cookie(keys, &query.prefix, &query.key_source) {
        Ok(content) => Ok(content),
        Err(error) => Err(drop_reason(error, DropReason::BadCookie)),
    }?;
    let ciphertext = open_query(query, &opening_key)?;
    let index = find_identity(identities, &id)?;
    let pair = mlkem::key_gen(&identities[index].mlkem);
    let key = mlkem::decaps_internal(&pair.decapsulation_key, &ciphertext);
    let packet_key = schedule::packet_key(&opening_key, &Encapsulation { ciphertext, key });
    let secrets = Secrets { packet_key, seed: randomness.seed };
    let cookie = seal_cookie0(keys, &randomness.prefix, &secrets);
    Ok(seal_reply(&cookie, &randomness.prefix, Step::Reopen, &packet_key))
}

/// Offer is answered with ek, which leaves no room for a renewed C0. The query's body is ignored.
pub fn answer_offer(
    keys: &CookieKeys,
    fresh: &Prefix,
    query: &Query,
) -> Result<Vec<u8>, DropReason> {
    let secrets = open_cookie(keys, query)?;
    open_query(query, &secrets.packet_key)?;
    let (seed, _) = schedule::short_term_secrets(&secrets.seed);
    let pair = mlkem::key_gen(&seed);
    // All of it. The range bounds the reply's length without a look inside ML-KEM.
    let answer = &pair.encapsulation_key[0..mlkem::ENCAPSULATION_KEY_BYTES];
    Ok(seal_reply(answer, fresh, Step::Offer, &secrets.packet_key))
}

/// Deposit is answered with `C0 | CW`, both under the current key.
pub fn answer_deposit(
    keys: &CookieKeys,
    fresh: &Prefix,
    query: &Query,
) -> Result<Vec<u8>, DropReason> {
    let secrets = open_cookie(keys, query)?;
    let ciphertext = open_query(query, &secrets.packet_key)?;
    let (seed, _) = schedule::short_term_secrets(&secrets.seed);
    let pair = mlkem::key_gen(&seed);
    let key = mlkem::decaps_internal(&pair.decapsulation_key, &ciphertext);
    let deposit_key =
        schedule::deposit_key(&pair.encapsulation_key, &Encapsulation { ciphertext, key });
    let cookie = seal_deposit_cookie(keys, &query.prefix, &secrets.packet_key, fresh, &deposit_key);
    let answer = concat(&seal_cookie0(keys, &query.prefix, &secrets), &cookie);
    Ok(seal_reply(&answer, fresh, Step::Deposit, &secrets.packet_key))
}

/// Combine, whose body is `c | H(K) | X2 | CW`, is answered with `CZ | c | C | Y`.
pub fn answer_combine(
    params: &Params,
    keys: &CookieKeys,
    fresh: &Prefix,
    query: &Query,
) -> Result<Vec<u8>, DropReason> {
    let secrets = open_cookie(keys, query)?;
    let (packet_key, prefix, end) = (secrets.packet_key, query.prefix, params.syndrome_bytes());
    let body = open_query(query, &packet_key)?;
    let (syndrome, cookie) = (&body[0..end], &body[end + 2 * KEY_BYTES..body.len()]);
    if !padding_is_zero(syndrome, params.rows()) {
        return Err(DropReason::BadSyndrome);
    }
    let deposit_key = match open_deposit_cookie(keys, &prefix, &packet_key, cookie) {
        Ok(content) => Ok(content),
        Err(error) => Err(drop_reason(error, DropReason::BadBlockCookie)),
    }?;
    let (_, scalar) = schedule::short_term_secrets(&secrets.seed);
    let client_key = key_at(&body, end + KEY_BYTES);
    let transcript = schedule::Transcript {
        packet_key,
        prefix,
        mceliece_key_hash: key_at(&body, end),
        mceliece: finalise(params, &error_vector(params, &secrets.seed), syndrome),
        deposit_key,
        client_key,
        server_key: public_key(&scalar),
        shared: x25519(&scalar, &client_key),
    };
    let session_cookie = seal_session_cookie(keys, fresh, &schedule::session_key(&transcript));
    // All of Y, with a range for the same reason as in Offer.
    let rest = concat(&transcript.mceliece.ciphertext, &transcript.server_key[0..KEY_BYTES]);
    Ok(seal_reply(&concat(&session_cookie, &rest), fresh, Step::Combine, &packet_key))
}

/// The index of the first identity with this id.
fn find_identity(identities: &[Identity], id: &Key) -> Result<usize, DropReason> {
    let mut found = None;
    for i in 0..identities.len() {
        if found.is_none() && identities[i].public_key_hash == *id {
            found = Some(i);
        }
    }
    found.ok_or(DropReason::UnknownIdentity)
}

fn drop_reason(error: CookieError, if_forged: DropReason) -> DropReason {
    match error {
        CookieError::UnknownKey => DropReason::UnknownCookieKey,
        CookieError::Forged => if_forged,
    }
}

/// S and E, from the C0 of a query after Reopen.
pub fn open_cookie(keys: &CookieKeys, query: &Query) -> Result<Secrets, DropReason> {
    match open_cookie0(keys, &query.prefix, &query.key_source) {
        Ok(secrets) => Ok(secrets),
        Err(error) => Err(drop_reason(error, DropReason::BadCookie)),
    }
}

/// The body of a query.
pub fn open_query(query: &Query, key: &Key) -> Result<Vec<u8>, DropReason> {
    let nonce = nonce(&query.prefix, query.step, Direction::Query);
    secretbox::open(&query.sealed, &nonce, key).ok_or(DropReason::BadQuery)
}

/// `AE(answer : nonce : key) | nonce`.
pub fn seal_reply(answer: &[u8], prefix: &Prefix, step: Step, key: &Key) -> Vec<u8> {
    let nonce = nonce(prefix, step, Direction::Reply);
    concat(&secretbox::seal(answer, &nonce, key), &nonce)
}
