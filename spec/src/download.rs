//! Downloading a server's public key by its hash, or a service record by its name.
//!
//! | packet | bytes |
//! |---|---|
//! | query | padding, the hash or name, an offset, and the nonce R, 0, 8 |
//! | reply | the chunk at that offset, the length of the whole, the offset, and the nonce R, 1, 8 |
//!
//! Nothing is sealed. R keeps out forgers who cannot see the query, and the key's hash or the
//! record's signature keeps out the rest.

use crate::bytes::{KEY_BYTES, Key, concat, integer_at, integer_bytes, key_at};
use crate::nonce::{Direction, Prefix};
use crate::packet::{CHUNK_QUERY_BYTES, CHUNK_REPLY_BYTES, Kind, NUMBER_BYTES, Packet, nonce};
use crate::server::DropReason;
use crate::shake::hash;
use alloc::{vec, vec::Vec};

/// A service record as a server holds it. Serving it depends on neither its form nor its signature,
/// so the theorems about the server hold for any name and any bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Named {
    /// What a query asks for in place of a hash.
    pub name: Key,
    /// The whole record.
    pub bytes: Vec<u8>,
}

/// A part of a public key or a record, as someone claims it to be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk {
    /// The length of the whole.
    pub total: usize,
    /// Where the part starts.
    pub offset: usize,
    /// The part.
    pub bytes: Vec<u8>,
}

/// A query of `length` bytes, from [`CHUNK_QUERY_BYTES`] to
/// [`MAX_DATAGRAM_BYTES`](crate::session::MAX_DATAGRAM_BYTES).
pub fn query(name: &Key, offset: usize, prefix: &Prefix, length: usize) -> Vec<u8> {
    let named = concat(&vec![0; length - CHUNK_QUERY_BYTES], name);
    concat(&concat(&named, &number(offset)), &nonce(prefix, Kind::Chunk, Direction::Query))
}

/// The server's reply: as much of the key or record as fits in a datagram of the query's length.
pub fn reply(
    public_keys: &[Vec<u8>],
    records: &[Named],
    packet: &Packet,
) -> Result<Vec<u8>, DropReason> {
    let whole = find(public_keys, records, &key_at(&packet.key_source, 0))?;
    let offset = integer_at(&packet.key_source, KEY_BYTES, NUMBER_BYTES) as usize;
    if offset >= whole.len() {
        return Err(DropReason::NoChunk);
    }
    let chunk = &whole[offset..whole.len().min(offset + packet.length - CHUNK_REPLY_BYTES)];
    let numbers = concat(&number(whole.len()), &number(offset));
    Ok(concat(&concat(chunk, &numbers), &nonce(&packet.prefix, Kind::Chunk, Direction::Reply)))
}

/// The key with this hash, or else the record of this name.
fn find(public_keys: &[Vec<u8>], records: &[Named], name: &Key) -> Result<Vec<u8>, DropReason> {
    let mut found = None;
    for i in 0..records.len() {
        if records[i].name == *name {
            found = Some(records[i].bytes.to_vec());
        }
    }
    for i in 0..public_keys.len() {
        if hash(&public_keys[i]) == *name {
            found = Some(public_keys[i].to_vec());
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
