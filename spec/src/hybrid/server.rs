//! The hybrid suite's own steps at the server, which [`crate::endpoint`] calls. An `answer`
//! function gives the body of a reply. The two openings choose their reply's key, so they seal it
//! too. Every `keys` here is from [`super::cookie::cookie_keys`].

use super::cookie::{
    open_deposit_cookie, open_opening_cookie, seal_deposit_cookie, seal_opening_cookie,
    seal_session_cookie,
};
use super::identity::Identity;
use super::schedule;
use crate::bytes::{KEY_BYTES, Key, concat, key_at, padding_is_zero};
use crate::cookie::{Secrets, seal_cookie0};
use crate::mlkem;
use crate::nonce::Prefix;
use crate::packet::{Kind, Packet, open_query, seal_reply};
use crate::params::Params;
use crate::partial::{Encapsulation, finalise};
use crate::rotation::CookieKeys;
use crate::seed::error_vector;
use crate::server::{DropReason, cookie_drop};
use crate::x25519::{public_key, x25519};
use alloc::vec::Vec;

/// The index of the first identity with this id.
pub fn find_identity(identities: &[Identity], id: &Key) -> Result<usize, DropReason> {
    let mut found = None;
    for i in 0..identities.len() {
        if found.is_none() && identities[i].public_key_hash == *id {
            found = Some(i);
        }
    }
    found.ok_or(DropReason::UnknownIdentity)
}

/// The key in Open's `id | McEliece ciphertext`, as in phase 0.
pub fn decapsulate_query(
    params: &Params,
    identities: &[Identity],
    source: &[u8],
) -> Result<Key, DropReason> {
    let public_key_hash = key_at(source, 0);
    let index = find_identity(identities, &public_key_hash)?;
    let secret_key = identities[index].mceliece.to_vec();
    let identity = crate::server::Identity { public_key_hash, secret_key };
    crate::server::decapsulate_query(params, &[identity], source)
}

/// Open, whose box has opened under S0 to `body`, is answered with CA, under S1 and the fresh
/// prefix A. The body after X1 is ignored.
pub fn reply_to_open(
    identities: &[Identity],
    keys: &CookieKeys,
    fresh: &Prefix,
    source: &[u8],
    key: &Key,
    body: &[u8],
) -> Result<Vec<u8>, DropReason> {
    let (id, client_key) = (key_at(source, 0), key_at(body, 0));
    let index = find_identity(identities, &id)?;
    let shared = x25519(&identities[index].x25519, &client_key);
    let sent = Encapsulation { ciphertext: source[KEY_BYTES..source.len()].to_vec(), key: *key };
    let opening_key = schedule::opening_key(&id, &sent, &client_key, &shared);
    let cookie = seal_opening_cookie(keys, fresh, &opening_key, &id);
    Ok(seal_reply(&cookie, fresh, Kind::Open, &opening_key))
}

/// Reopen is answered with C0, under S and the prefix N, for a fresh seed E.
pub fn reply_to_reopen(
    identities: &[Identity],
    keys: &CookieKeys,
    seed: &Key,
    packet: &Packet,
) -> Result<Vec<u8>, DropReason> {
    let (opening_key, id) = match open_opening_cookie(keys, &packet.prefix, &packet.key_source) {
        Ok(content) => Ok(content),
        Err(error) => Err(cookie_drop(error, DropReason::BadCookie)),
    }?;
    let ciphertext = open_query(packet, &opening_key)?;
    let index = find_identity(identities, &id)?;
    let pair = mlkem::key_gen(&identities[index].mlkem);
    let key = mlkem::decaps_internal(&pair.decapsulation_key, &ciphertext);
    let packet_key = schedule::packet_key(&opening_key, &Encapsulation { ciphertext, key });
    let secrets = Secrets { packet_key, seed: *seed };
    let prefix = schedule::exchange_prefix(&secrets);
    Ok(seal_reply(&seal_cookie0(keys, &prefix, &secrets), &prefix, Kind::Reopen, &packet_key))
}

/// Offer is answered with ek, which leaves no room for a renewed C0. The query's body is ignored.
pub fn answer_offer(secrets: &Secrets) -> Vec<u8> {
    let (seed, _) = schedule::short_term_secrets(&secrets.seed);
    // All of it. The range bounds the reply's length without a look inside ML-KEM.
    mlkem::key_gen(&seed).encapsulation_key[0..mlkem::ENCAPSULATION_KEY_BYTES].to_vec()
}

/// Deposit is answered with `C0 | CW`, both under the current key.
pub fn answer_deposit(
    keys: &CookieKeys,
    secrets: &Secrets,
    prefix: &Prefix,
    fresh: &Prefix,
    ciphertext: &[u8],
) -> Vec<u8> {
    let (seed, _) = schedule::short_term_secrets(&secrets.seed);
    let pair = mlkem::key_gen(&seed);
    let key = mlkem::decaps_internal(&pair.decapsulation_key, ciphertext);
    let sent = Encapsulation { ciphertext: ciphertext.to_vec(), key };
    let deposit_key = schedule::deposit_key(&pair.encapsulation_key, &sent);
    let cookie = seal_deposit_cookie(keys, prefix, &secrets.packet_key, fresh, &deposit_key);
    concat(&seal_cookie0(keys, prefix, secrets), &cookie)
}

/// Combine, whose body is `c | H(K) | X2 | CW`, is answered with `CZ | c | C | Y`.
pub fn answer_combine(
    params: &Params,
    keys: &CookieKeys,
    secrets: &Secrets,
    prefix: &Prefix,
    fresh: &Prefix,
    body: &[u8],
) -> Result<Vec<u8>, DropReason> {
    let (packet_key, end) = (secrets.packet_key, params.syndrome_bytes());
    let (syndrome, cookie) = (&body[0..end], &body[end + 2 * KEY_BYTES..body.len()]);
    if !padding_is_zero(syndrome, params.rows()) {
        return Err(DropReason::BadSyndrome);
    }
    let deposit_key = match open_deposit_cookie(keys, prefix, &packet_key, cookie) {
        Ok(content) => Ok(content),
        Err(error) => Err(cookie_drop(error, DropReason::BadBlockCookie)),
    }?;
    let (_, scalar) = schedule::short_term_secrets(&secrets.seed);
    let client_key = key_at(body, end + KEY_BYTES);
    let transcript = schedule::Transcript {
        packet_key,
        prefix: *prefix,
        mceliece_key_hash: key_at(body, end),
        mceliece: finalise(params, &error_vector(params, &secrets.seed), syndrome),
        deposit_key,
        client_key,
        server_key: public_key(&scalar),
        shared: x25519(&scalar, &client_key),
    };
    let session_cookie = seal_session_cookie(keys, fresh, &schedule::session_key(&transcript));
    // All of Y, with a range for the same reason as in Offer.
    let rest = concat(&transcript.mceliece.ciphertext, &transcript.server_key[0..KEY_BYTES]);
    Ok(concat(&session_cookie, &rest))
}
