//! The client's steps. When to send, and when to send again, is an implementation's choice.
//!
//! One rule binds that choice: a position's nonce is fixed, so the client must never seal two
//! bodies for one position. It keeps the first reply that it accepts for each position, and ignores
//! the rest. C0 travels outside the box and may change between sendings.

use crate::bytes::{Key, concat};
use crate::kem::decapsulate_explicitly;
use crate::nonce::{Direction, NONCE_BYTES, Position, Prefix, nonce};
use crate::params::{COOKIE0_BYTES, EXTENSION_BYTES, Params, SESSION_COOKIE_BYTES};
use crate::parse::parse_nonce;
use crate::partial::{Encapsulation, block};
use crate::secretbox;
use crate::shake::hash;
use alloc::{vec, vec::Vec};

/// What the client holds from reply 0 on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Connection {
    /// S.
    pub packet_key: Key,
    /// N, the prefix of reply 0's nonce and of every later query's.
    pub prefix: Prefix,
    /// The latest C0.
    pub cookie: Vec<u8>,
}

/// The result of an exchange. The client erases everything else.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    /// Z.
    pub key: Key,
    /// CZ, from which the server can recover Z.
    pub cookie: Vec<u8>,
    /// M, which the server needs to open CZ.
    pub prefix: Prefix,
}

/// Why reply 3 gives no session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The datagram is not a reply 3 under S. Anyone can send such a thing, so the client waits on.
    NotAReply,
    /// The server returned another syndrome than the client sent. The exchange has failed.
    WrongSyndrome,
    /// The ciphertext does not decapsulate. The exchange has failed.
    BadCiphertext,
}

/// `AE(body : nonce : S) | key source | nonce`.
pub fn seal_query(
    body: &[u8],
    key_source: &[u8],
    prefix: &Prefix,
    position: Position,
    packet_key: &Key,
) -> Vec<u8> {
    let nonce = nonce(prefix, position, Direction::Query);
    concat(&concat(&secretbox::seal(body, &nonce, packet_key), key_source), &nonce)
}

/// A query of phase 1, 2 or 3.
pub fn query_with_cookie(connection: &Connection, position: Position, body: &[u8]) -> Vec<u8> {
    seal_query(body, &connection.cookie, &connection.prefix, position, &connection.packet_key)
}

/// The prefix and body of a datagram, if it is the reply for this position under S.
pub fn open_reply(
    params: &Params,
    packet_key: &Key,
    position: Position,
    datagram: &[u8],
) -> Option<(Prefix, Vec<u8>)> {
    let (prefix, named) = parse_nonce(params, datagram, Direction::Reply)?;
    if named != position || datagram.len() != params.reply_bytes(position) {
        return None;
    }
    let nonce = nonce(&prefix, position, Direction::Reply);
    let body = secretbox::open(&datagram[0..datagram.len() - NONCE_BYTES], &nonce, packet_key)?;
    Some((prefix, body))
}

/// Opens a reply of phase 1 or 2: the connection with its new C0, and the rest of the body.
fn accept_with_cookie(
    params: &Params,
    connection: &Connection,
    position: Position,
    datagram: &[u8],
) -> Option<(Connection, Vec<u8>)> {
    let (packet_key, prefix) = (connection.packet_key, connection.prefix);
    let (_, body) = open_reply(params, &packet_key, position, datagram)?;
    let cookie = body[0..COOKIE0_BYTES].to_vec();
    Some((Connection { packet_key, prefix, cookie }, body[COOKIE0_BYTES..body.len()].to_vec()))
}

/// Query 0, from a fresh encapsulation of S to the server's long-term key and a fresh prefix R.
pub fn query0(server_public_key: &[u8], opening: &Encapsulation, prefix: &Prefix) -> Vec<u8> {
    let key_source = concat(&hash(server_public_key), &opening.ciphertext);
    seal_query(&[0; EXTENSION_BYTES], &key_source, prefix, Position::Open, &opening.key)
}

/// The connection that reply 0 opens.
pub fn accept_reply0(params: &Params, packet_key: &Key, datagram: &[u8]) -> Option<Connection> {
    let (prefix, cookie) = open_reply(params, packet_key, Position::Open, datagram)?;
    Some(Connection { packet_key: *packet_key, prefix, cookie })
}

/// Query 1: block (i, j) of the client's short-term public key K.
pub fn query1(
    params: &Params,
    connection: &Connection,
    public_key: &[u8],
    i: usize,
    j: usize,
) -> Vec<u8> {
    query_with_cookie(connection, Position::Block(i, j), &block(params, public_key, i, j))
}

/// The renewed connection and the block cookie `C[i,j]`.
pub fn accept_reply1(
    params: &Params,
    connection: &Connection,
    i: usize,
    j: usize,
    datagram: &[u8],
) -> Option<(Connection, Vec<u8>)> {
    accept_with_cookie(params, connection, Position::Block(i, j), datagram)
}

/// Query 2: the block cookies of piece p, with zeros for block rows past the last. `C[i,j]` is
/// entry i·ℓ + j of `block_cookies`, and only this piece's entries are read.
pub fn query2(
    params: &Params,
    connection: &Connection,
    block_cookies: &[Vec<u8>],
    p: usize,
) -> Vec<u8> {
    let filler = vec![0; params.block_cookie_bytes()];
    let mut body = Vec::new();
    for i in p * params.v..(p + 1) * params.v {
        for j in 0..params.block_columns() {
            if i < params.block_rows() {
                body.extend_from_slice(&block_cookies[i * params.block_columns() + j]);
            } else {
                body.extend_from_slice(&filler);
            }
        }
    }
    query_with_cookie(connection, Position::Piece(p), &body)
}

/// The renewed connection and piece p.
pub fn accept_reply2(
    params: &Params,
    connection: &Connection,
    p: usize,
    datagram: &[u8],
) -> Option<(Connection, Vec<u8>)> {
    accept_with_cookie(params, connection, Position::Piece(p), datagram)
}

/// Query 3: the syndrome, from [`join_pieces`](crate::partial::join_pieces).
pub fn query3(connection: &Connection, syndrome: &[u8]) -> Vec<u8> {
    query_with_cookie(connection, Position::Finish, syndrome)
}

/// The session, if reply 3 holds the syndrome that was sent and decapsulates under the short-term
/// secret key k.
///
/// Implicit rejection would leave the client with a key that the server lacks, and no sign of it.
/// Rejecting openly answers one question about k, which is then erased.
pub fn accept_reply3(
    params: &Params,
    connection: &Connection,
    secret_key: &[u8],
    syndrome: &[u8],
    datagram: &[u8],
) -> Result<Session, Refusal> {
    let (prefix, body) = open_reply(params, &connection.packet_key, Position::Finish, datagram)
        .ok_or(Refusal::NotAReply)?;
    let ciphertext = &body[SESSION_COOKIE_BYTES..body.len()];
    if ciphertext[0..params.syndrome_bytes()] != *syndrome {
        return Err(Refusal::WrongSyndrome);
    }
    let key = match decapsulate_explicitly(params, secret_key, ciphertext) {
        Ok(found) => found.ok_or(Refusal::BadCiphertext),
        Err(_) => Err(Refusal::BadCiphertext),
    }?;
    Ok(Session { key, cookie: body[0..SESSION_COOKIE_BYTES].to_vec(), prefix })
}
