//! Downloading a server's public key, for a client that knows only its hash.
//!
//! | packet | bytes |
//! |---|---|
//! | query | padding, the hash, an offset, and the nonce R, 0, 8 |
//! | reply | the chunk at that offset, the key's length, the offset, and the nonce R, 1, 8 |
//!
//! Nothing is sealed. R keeps out forgers who cannot see the query, and the hash keeps out the rest.

use crate::bytes::{KEY_BYTES, Key, concat, integer_at, integer_bytes, key_at};
use crate::hybrid::step::prefix_at;
use crate::nonce::{NONCE_BYTES, Prefix};
use crate::session::{MAX_DATAGRAM_BYTES, nonce};
use crate::shake::hash;
use alloc::{vec, vec::Vec};

/// The position bytes of a query.
pub const QUERY_POSITION: [u8; 2] = [0, 8];
/// Those of a reply.
pub const REPLY_POSITION: [u8; 2] = [1, 8];
/// Bytes in an offset or a length.
pub const NUMBER_BYTES: usize = 4;
/// Bytes in a query beside its padding.
pub const QUERY_TAIL_BYTES: usize = KEY_BYTES + NUMBER_BYTES + NONCE_BYTES;
/// Bytes in a reply beside its chunk.
pub const REPLY_TAIL_BYTES: usize = 2 * NUMBER_BYTES + NONCE_BYTES;

/// A part of a public key, as someone claims it to be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk {
    /// The length of the whole key.
    pub total: usize,
    /// Where the part starts.
    pub offset: usize,
    /// The part.
    pub bytes: Vec<u8>,
}

/// A query of `length` bytes, from [`QUERY_TAIL_BYTES`] to [`MAX_DATAGRAM_BYTES`].
pub fn query(key_hash: &Key, offset: usize, prefix: &Prefix, length: usize) -> Vec<u8> {
    let named = concat(&vec![0; length - QUERY_TAIL_BYTES], key_hash);
    concat(&concat(&named, &number(offset)), &nonce(prefix, QUERY_POSITION))
}

/// The server. It sends as much of the key as fits in a reply of the query's length.
pub fn respond(public_keys: &[Vec<u8>], datagram: &[u8]) -> Option<Vec<u8>> {
    let length = datagram.len();
    if length < QUERY_TAIL_BYTES || length > MAX_DATAGRAM_BYTES {
        return None;
    }
    let key_hash = key_at(datagram, length - QUERY_TAIL_BYTES);
    let offset = integer_at(datagram, length - NONCE_BYTES - NUMBER_BYTES, NUMBER_BYTES) as usize;
    let mut reply = None;
    for i in 0..public_keys.len() {
        let key = &public_keys[i];
        if datagram[length - 2..length] == QUERY_POSITION
            && offset < key.len()
            && hash(key) == key_hash
        {
            let chunk = &key[offset..key.len().min(offset + length - REPLY_TAIL_BYTES)];
            let nonce = nonce(&prefix_at(datagram, length - NONCE_BYTES), REPLY_POSITION);
            let numbers = concat(&number(key.len()), &number(offset));
            reply = Some(concat(&concat(chunk, &numbers), &nonce));
        }
    }
    reply
}

/// The chunk in a reply to a query of `length` bytes with prefix R.
pub fn accept(prefix: &Prefix, length: usize, datagram: &[u8]) -> Option<Chunk> {
    if datagram.len() <= REPLY_TAIL_BYTES {
        return None;
    }
    let end = datagram.len() - REPLY_TAIL_BYTES;
    let total = integer_at(datagram, end, NUMBER_BYTES) as usize;
    let offset = integer_at(datagram, end + NUMBER_BYTES, NUMBER_BYTES) as usize;
    if datagram[end + 2 * NUMBER_BYTES..datagram.len()] == nonce(prefix, REPLY_POSITION)
        && offset + end == total.min(offset + length - REPLY_TAIL_BYTES)
    {
        Some(Chunk { total, offset, bytes: datagram[0..end].to_vec() })
    } else {
        None
    }
}

/// The key, from its chunks in order, if it has this hash.
pub fn assemble(key_hash: &Key, chunks: &[Chunk]) -> Option<Vec<u8>> {
    let mut key = Vec::new();
    for i in 0..chunks.len() {
        key.extend_from_slice(&chunks[i].bytes);
    }
    if hash(&key) == *key_hash { Some(key) } else { None }
}

fn number(value: usize) -> Vec<u8> {
    integer_bytes(value as u64, NUMBER_BYTES)
}
