//! The server: one function from a datagram to a reply or to silence. It remembers nothing.
//!
//! A query is classified by its nonce and length. Its key S comes from the KEM in phase 0 and from
//! the cookie C0 afterwards. Then the query is opened and answered, and the answer is sealed.

use crate::bytes::{KEY_BYTES, Key, concat, key_at, padding_is_zero};
use crate::cookie::{
    CookieError, Secrets, open_block_cookie, open_cookie0, seal_block_cookie, seal_cookie0,
    seal_session_cookie,
};
use crate::kem::{KemError, decapsulate};
use crate::nonce::{Direction, NONCE_BYTES, Position, Prefix, nonce};
use crate::params::Params;
use crate::parse::parse_nonce;
use crate::partial::{assemble_piece, finalise, partial_syndrome};
use crate::poly1305::TAG_BYTES;
use crate::rotation::CookieKeys;
use crate::secretbox;
use crate::seed::error_vector;
use alloc::{vec, vec::Vec};

/// One of the server's long-term keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// H(pk), by which query 0 names the key.
    pub public_key_hash: Key,
    /// The KEM's secret key sk.
    pub secret_key: Vec<u8>,
}

/// Everything that a server holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Keys {
    /// The long-term keys.
    pub identities: Vec<Identity>,
    /// The short-lived keys.
    pub cookie_keys: CookieKeys,
}

/// What the server draws afresh for one query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Randomness {
    /// E, from [`first_valid_seed`](crate::seed::first_valid_seed). Only phase 0 reads it.
    pub seed: Key,
    /// The prefix of the reply's nonce: N in phase 0, and M afterwards.
    pub prefix: Prefix,
}

/// Why a datagram gets no reply, in the order of checking. The sender never learns the reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DropReason {
    /// It is shorter than a nonce, its position bytes are illegal, or its length is not its
    /// phase's.
    Malformed,
    /// Query 0 names a long-term key that the server does not hold.
    UnknownIdentity,
    /// Query 0's KEM ciphertext has a padding bit set.
    BadCiphertext,
    /// No cookie key has the index byte of one of its cookies.
    UnknownCookieKey,
    /// The tag of C0, or of what stands in its place, is wrong.
    BadCookie,
    /// The query's tag is wrong.
    BadQuery,
    /// A block cookie's tag is wrong.
    BadBlockCookie,
    /// Query 3's syndrome has a padding bit set.
    BadSyndrome,
    /// Beyond the paper: the server holds no pre-shared key with the id in a request's ticket.
    UnknownClient,
    /// Beyond the paper: a request's tag or its header is wrong.
    BadRequest,
    /// Beyond the paper: the application is still at work on the request's first copy.
    Replay,
    /// Beyond the paper: no public key has a chunk query's hash and a byte at its offset.
    NoChunk,
    /// Beyond the paper: it has the form of a tunnel's packet, which takes that tunnel's state.
    NoTunnel,
}

/// The parts of `box | key source | nonce`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    /// The body, sealed under S.
    pub sealed: Vec<u8>,
    /// What yields S: `H(pk) | KEM ciphertext` in phase 0, and C0 afterwards.
    pub key_source: Vec<u8>,
    /// The nonce's prefix: R in phase 0, and N afterwards.
    pub prefix: Prefix,
    /// What the nonce's last two bytes name.
    pub position: Position,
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
    let cookie_keys = &keys.cookie_keys;
    let query = classify(params, datagram)?;
    let secrets = match query.position {
        Position::Open => match decapsulate_query(params, &keys.identities, &query.key_source) {
            Ok(packet_key) => Ok(Secrets { packet_key, seed: randomness.seed }),
            Err(reason) => Err(reason),
        },
        _ => open_cookie(cookie_keys, &query.prefix, &query.key_source),
    }?;
    let body = open_query(&query, &secrets.packet_key)?;
    let (prefix, fresh) = (&query.prefix, &randomness.prefix);
    let answer = match query.position {
        Position::Open => Ok(answer_query0(cookie_keys, &secrets, fresh)),
        Position::Block(i, j) => {
            Ok(answer_query1(params, cookie_keys, &secrets, prefix, i, j, &body))
        }
        Position::Piece(p) => answer_query2(params, cookie_keys, &secrets, prefix, p, &body),
        Position::Finish => answer_query3(params, cookie_keys, &secrets, fresh, &body),
    }?;
    Ok(seal_reply(&answer, fresh, query.position, &secrets.packet_key))
}

/// Splits a datagram that has a query's nonce and exactly that query's length.
pub fn classify(params: &Params, datagram: &[u8]) -> Result<Query, DropReason> {
    let (prefix, position) =
        parse_nonce(params, datagram, Direction::Query).ok_or(DropReason::Malformed)?;
    if datagram.len() != params.query_bytes(position) {
        return Err(DropReason::Malformed);
    }
    let sealed_bytes = TAG_BYTES + params.query_body_bytes(position);
    let sealed = datagram[0..sealed_bytes].to_vec();
    let key_source = datagram[sealed_bytes..datagram.len() - NONCE_BYTES].to_vec();
    Ok(Query { sealed, key_source, prefix, position })
}

/// S, from the key source of query 0. A ciphertext that the KEM rejects implicitly gives a key like
/// any other, under which the query then fails to open.
pub fn decapsulate_query(
    params: &Params,
    identities: &[Identity],
    source: &[u8],
) -> Result<Key, DropReason> {
    let mut found = None;
    for i in 0..identities.len() {
        if found.is_none() && identities[i].public_key_hash == key_at(source, 0) {
            found = Some(i);
        }
    }
    let index = found.ok_or(DropReason::UnknownIdentity)?;
    match decapsulate(params, &identities[index].secret_key, &source[KEY_BYTES..source.len()]) {
        Ok(key) => Ok(key),
        Err(error) => match error {
            KemError::BadSecretKey => Err(DropReason::UnknownIdentity),
            _ => Err(DropReason::BadCiphertext),
        },
    }
}

/// S and E, from the C0 of a query in phase 1, 2 or 3.
pub fn open_cookie(
    keys: &CookieKeys,
    prefix: &Prefix,
    cookie: &[u8],
) -> Result<Secrets, DropReason> {
    match open_cookie0(keys, prefix, cookie) {
        Ok(secrets) => Ok(secrets),
        Err(error) => Err(cookie_drop(error, DropReason::BadCookie)),
    }
}

/// Why a query is dropped when one of its cookies does not open.
pub fn cookie_drop(error: CookieError, if_forged: DropReason) -> DropReason {
    match error {
        CookieError::UnknownKey => DropReason::UnknownCookieKey,
        CookieError::Forged => if_forged,
    }
}

/// The body of a query.
pub fn open_query(query: &Query, packet_key: &Key) -> Result<Vec<u8>, DropReason> {
    let nonce = nonce(&query.prefix, query.position, Direction::Query);
    secretbox::open(&query.sealed, &nonce, packet_key).ok_or(DropReason::BadQuery)
}

/// Phase 0 answers `C0`, for the fresh prefix N. The query's extension field is ignored.
pub fn answer_query0(keys: &CookieKeys, secrets: &Secrets, prefix: &Prefix) -> Vec<u8> {
    seal_cookie0(keys, prefix, secrets)
}

/// Phase 1 answers a block with `C0 | C[i,j]`, both under the current key.
pub fn answer_query1(
    params: &Params,
    keys: &CookieKeys,
    secrets: &Secrets,
    prefix: &Prefix,
    i: usize,
    j: usize,
    block: &[u8],
) -> Vec<u8> {
    let partial = partial_syndrome(params, &secrets.seed, block, j);
    let cookie =
        seal_block_cookie(keys, prefix, &secrets.packet_key, Position::Block(i, j), &partial);
    concat(&seal_cookie0(keys, prefix, secrets), &cookie)
}

/// Phase 2 answers v·ℓ block cookies with `C0 | piece`, C0 being under the current key.
pub fn answer_query2(
    params: &Params,
    keys: &CookieKeys,
    secrets: &Secrets,
    prefix: &Prefix,
    p: usize,
    cookies: &[u8],
) -> Result<Vec<u8>, DropReason> {
    let (columns, len) = (params.block_columns(), params.block_cookie_bytes());
    let mut partials = Vec::new();
    let mut failure = None;
    for k in 0..params.v * columns {
        let (i, j) = (p * params.v + k / columns, k % columns);
        let cookie = &cookies[k * len..(k + 1) * len];
        let opened = if i < params.block_rows() {
            open_block_cookie(keys, prefix, &secrets.packet_key, Position::Block(i, j), cookie)
        } else {
            // Filler, which keeps the last query 2 as long as the others.
            Ok(vec![0; params.partial_bytes()])
        };
        match opened {
            Ok(partial) => partials.extend_from_slice(&partial),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    match failure {
        Some(error) => Err(cookie_drop(error, DropReason::BadBlockCookie)),
        None => {
            let piece = assemble_piece(params, &error_vector(params, &secrets.seed), p, &partials);
            Ok(concat(&seal_cookie0(keys, prefix, secrets), &piece))
        }
    }
}

/// Phase 3 answers a syndrome with `CZ | c | C`, CZ being under the current key and the fresh
/// prefix M. The server cannot tell whether c is the syndrome of e; the client's decapsulation can.
pub fn answer_query3(
    params: &Params,
    keys: &CookieKeys,
    secrets: &Secrets,
    prefix: &Prefix,
    syndrome: &[u8],
) -> Result<Vec<u8>, DropReason> {
    if !padding_is_zero(syndrome, params.rows()) {
        return Err(DropReason::BadSyndrome);
    }
    let session = finalise(params, &error_vector(params, &secrets.seed), syndrome);
    Ok(concat(&seal_session_cookie(keys, prefix, &session.key), &session.ciphertext))
}

/// `AE(answer : nonce : S) | nonce`.
pub fn seal_reply(answer: &[u8], prefix: &Prefix, position: Position, packet_key: &Key) -> Vec<u8> {
    let nonce = nonce(prefix, position, Direction::Reply);
    concat(&secretbox::seal(answer, &nonce, packet_key), &nonce)
}
