//! Downloading a server's public key, for a client that knows only its hash.
//!
//! | packet | bytes |
//! |---|---|
//! | query | padding, the hash, an offset, and the nonce R, 0, 8 |
//! | reply | the chunk at that offset, the key's length, the offset, and the nonce R, 1, 8 |
//!
//! Nothing is sealed. R keeps out forgers who cannot see the query, and the hash keeps out the rest.

use crate::bytes::{KEY_BYTES, Key, concat, integer_at, integer_bytes, key_at};
use crate::nonce::{Direction, Prefix};
use crate::packet::{CHUNK_QUERY_BYTES, CHUNK_REPLY_BYTES, Kind, NUMBER_BYTES, Packet, nonce};
use crate::server::DropReason;
use crate::shake::hash;
use alloc::{vec, vec::Vec};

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

/// A query of `length` bytes, from [`CHUNK_QUERY_BYTES`] to
/// [`MAX_DATAGRAM_BYTES`](crate::session::MAX_DATAGRAM_BYTES).
pub fn query(key_hash: &Key, offset: usize, prefix: &Prefix, length: usize) -> Vec<u8> {
    let named = concat(&vec![0; length - CHUNK_QUERY_BYTES], key_hash);
    concat(&concat(&named, &number(offset)), &nonce(prefix, Kind::Chunk, Direction::Query))
}

/// The server's reply: as much of the key as fits in a datagram of the query's length.
pub fn reply(public_keys: &[Vec<u8>], packet: &Packet) -> Result<Vec<u8>, DropReason> {
    let index = find_key(public_keys, &key_at(&packet.key_source, 0))?;
    let key = &public_keys[index];
    let offset = integer_at(&packet.key_source, KEY_BYTES, NUMBER_BYTES) as usize;
    if offset >= key.len() {
        return Err(DropReason::NoChunk);
    }
    let chunk = &key[offset..key.len().min(offset + packet.length - CHUNK_REPLY_BYTES)];
    let numbers = concat(&number(key.len()), &number(offset));
    Ok(concat(&concat(chunk, &numbers), &nonce(&packet.prefix, Kind::Chunk, Direction::Reply)))
}

fn find_key(public_keys: &[Vec<u8>], key_hash: &Key) -> Result<usize, DropReason> {
    let mut found = None;
    for i in 0..public_keys.len() {
        if hash(&public_keys[i]) == *key_hash {
            found = Some(i);
        }
    }
    found.ok_or(DropReason::NoChunk)
}

/// The chunk in a reply to a query of `length` bytes with prefix R.
pub fn accept(prefix: &Prefix, length: usize, datagram: &[u8]) -> Option<Chunk> {
    if datagram.len() <= CHUNK_REPLY_BYTES {
        return None;
    }
    let end = datagram.len() - CHUNK_REPLY_BYTES;
    let total = integer_at(datagram, end, NUMBER_BYTES) as usize;
    let offset = integer_at(datagram, end + NUMBER_BYTES, NUMBER_BYTES) as usize;
    let nonce = nonce(prefix, Kind::Chunk, Direction::Reply);
    if datagram[end + 2 * NUMBER_BYTES..datagram.len()] == nonce
        && offset + end == total.min(offset + length - CHUNK_REPLY_BYTES)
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
