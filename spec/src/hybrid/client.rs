//! The hybrid suite's client. For blocks and pieces it is [`crate::client`], whose rule holds here
//! too: one body for each step, so the first reply that is accepted for a step is the one to keep.

use super::identity::PublicIdentity;
use super::schedule;
use crate::bytes::{KEY_BYTES, Key, concat, key_at};
use crate::client::{Connection, Session, seal_query};
use crate::kem::decapsulate_explicitly;
use crate::kem::keygen::KeyPair;
use crate::mlkem;
use crate::nonce::{Direction, NONCE_BYTES, Position, Prefix};
use crate::packet::{Kind, OFFER_PADDING_BYTES, nonce, position_bytes, reply_bytes};
use crate::params::{COOKIE0_BYTES, EXTENSION_BYTES, Params, SESSION_COOKIE_BYTES};
use crate::parse::split_nonce;
use crate::partial::Encapsulation;
use crate::secretbox;
use crate::shake::hash;
use crate::x25519::{public_key, x25519};
use alloc::vec::Vec;

/// Why a reply to Offer or Combine is of no use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The datagram is not that reply under S. Anyone can send one, so the client waits on.
    NotAReply,
    /// The server's short-term ML-KEM key fails the key check. The exchange has failed.
    BadKey,
    /// The server returned another syndrome than the client sent. The exchange has failed.
    WrongSyndrome,
    /// The McEliece ciphertext does not decapsulate. The exchange has failed.
    BadCiphertext,
}

/// The client's share of the short-term ML-KEM exchange.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deposit {
    /// The ciphertext for ek.
    pub ciphertext: Vec<u8>,
    /// W.
    pub key: Key,
}

/// `AE(body : nonce : key) | cookie | nonce`, for any step after Open.
pub fn query_with_cookie(connection: &Connection, kind: Kind, body: &[u8]) -> Vec<u8> {
    let nonce = nonce(&connection.prefix, kind, Direction::Query);
    let sealed = secretbox::seal(body, &nonce, &connection.packet_key);
    concat(&concat(&sealed, &connection.cookie), &nonce)
}

/// The prefix and body of a datagram, if it is the reply for this step under this key.
pub fn open_reply(
    params: &Params,
    key: &Key,
    kind: Kind,
    datagram: &[u8],
) -> Option<(Prefix, Vec<u8>)> {
    let (prefix, bytes) = split_nonce(datagram)?;
    let named = bytes == position_bytes(kind, Direction::Reply);
    if !named || datagram.len() != reply_bytes(params, kind) {
        return None;
    }
    let nonce = nonce(&prefix, kind, Direction::Reply);
    let body = secretbox::open(&datagram[0..datagram.len() - NONCE_BYTES], &nonce, key)?;
    Some((prefix, body))
}

/// Open, from the [prefix R](crate::psk::opening_prefix), a fresh scalar for X1, and a fresh
/// encapsulation to the server's McEliece key that has been through
/// [`psk::opening`](crate::psk::opening).
pub fn query_open(
    server: &PublicIdentity,
    opening: &Encapsulation,
    scalar: &Key,
    prefix: &Prefix,
) -> Vec<u8> {
    let mut body = public_key(scalar).to_vec();
    body.resize(EXTENSION_BYTES, 0);
    let key_source = concat(&server.public_key_hash, &opening.ciphertext);
    seal_query(&body, &key_source, prefix, Position::Open, &opening.key)
}

/// S1, A and CA, as a connection that serves for Reopen alone.
pub fn accept_open(
    params: &Params,
    server: &PublicIdentity,
    opening: &Encapsulation,
    scalar: &Key,
    datagram: &[u8],
) -> Option<Connection> {
    let (id, shared) = (&server.public_key_hash, x25519(scalar, &server.x25519));
    let packet_key = schedule::opening_key(id, opening, &public_key(scalar), &shared);
    let (prefix, cookie) = open_reply(params, &packet_key, Kind::Open, datagram)?;
    Some(Connection { packet_key, prefix, cookie })
}

/// Reopen, from a fresh encapsulation to the server's long-term ML-KEM key.
pub fn query_reopen(opened: &Connection, long_term: &Encapsulation) -> Vec<u8> {
    query_with_cookie(opened, Kind::Reopen, &long_term.ciphertext)
}

/// S, N and C0: the connection for all later steps.
pub fn accept_reopen(
    params: &Params,
    opened: &Connection,
    long_term: &Encapsulation,
    datagram: &[u8],
) -> Option<Connection> {
    let packet_key = schedule::packet_key(&opened.packet_key, long_term);
    let (prefix, cookie) = open_reply(params, &packet_key, Kind::Reopen, datagram)?;
    Some(Connection { packet_key, prefix, cookie })
}

/// Offer.
pub fn query_offer(connection: &Connection) -> Vec<u8> {
    query_with_cookie(connection, Kind::Offer, &[0; OFFER_PADDING_BYTES])
}

/// Encapsulates to the ek in the reply, with fresh random bytes.
pub fn accept_offer(
    params: &Params,
    connection: &Connection,
    random: &Key,
    datagram: &[u8],
) -> Result<Deposit, Refusal> {
    let (_, encapsulation_key) = open_reply(params, &connection.packet_key, Kind::Offer, datagram)
        .ok_or(Refusal::NotAReply)?;
    let short_term = mlkem::encaps(&encapsulation_key, random).ok().ok_or(Refusal::BadKey)?;
    let key = schedule::deposit_key(&encapsulation_key, &short_term);
    Ok(Deposit { ciphertext: short_term.ciphertext, key })
}

/// Deposit.
pub fn query_deposit(connection: &Connection, deposit: &Deposit) -> Vec<u8> {
    query_with_cookie(connection, Kind::Deposit, &deposit.ciphertext)
}

/// The renewed connection and CW.
pub fn accept_deposit(
    params: &Params,
    connection: &Connection,
    datagram: &[u8],
) -> Option<(Connection, Vec<u8>)> {
    let (packet_key, prefix) = (connection.packet_key, connection.prefix);
    let (_, body) = open_reply(params, &packet_key, Kind::Deposit, datagram)?;
    let cookie = body[0..COOKIE0_BYTES].to_vec();
    Some((Connection { packet_key, prefix, cookie }, body[COOKIE0_BYTES..body.len()].to_vec()))
}

/// Combine, from the joined pieces, the short-term McEliece key K, a fresh scalar for X2, and CW.
pub fn query_combine(
    connection: &Connection,
    syndrome: &[u8],
    mceliece_key: &[u8],
    scalar: &Key,
    deposit_cookie: &[u8],
) -> Vec<u8> {
    let keys = concat(&hash(mceliece_key), &public_key(scalar));
    query_with_cookie(connection, Kind::Combine, &concat(&concat(syndrome, &keys), deposit_cookie))
}

/// The session, if the reply holds the syndrome that was sent and decapsulates, as in
/// [`accept_reply3`](crate::client::accept_reply3).
pub fn accept_combine(
    params: &Params,
    connection: &Connection,
    syndrome: &[u8],
    key_pair: &KeyPair,
    scalar: &Key,
    deposit: &Deposit,
    datagram: &[u8],
) -> Result<Session, Refusal> {
    let (prefix, body) = open_reply(params, &connection.packet_key, Kind::Combine, datagram)
        .ok_or(Refusal::NotAReply)?;
    let end = body.len() - KEY_BYTES;
    let (ciphertext, server_key) = (body[SESSION_COOKIE_BYTES..end].to_vec(), key_at(&body, end));
    if ciphertext[0..params.syndrome_bytes()] != *syndrome {
        return Err(Refusal::WrongSyndrome);
    }
    let key = match decapsulate_explicitly(params, &key_pair.secret_key, &ciphertext) {
        Ok(found) => found.ok_or(Refusal::BadCiphertext),
        Err(_) => Err(Refusal::BadCiphertext),
    }?;
    let session_key = schedule::session_key(&schedule::Transcript {
        packet_key: connection.packet_key,
        prefix: connection.prefix,
        mceliece_key_hash: hash(&key_pair.public_key),
        mceliece: Encapsulation { ciphertext, key },
        deposit_key: deposit.key,
        client_key: public_key(scalar),
        server_key,
        shared: x25519(scalar, &server_key),
    });
    Ok(Session { key: session_key, cookie: body[0..SESSION_COOKIE_BYTES].to_vec(), prefix })
}
