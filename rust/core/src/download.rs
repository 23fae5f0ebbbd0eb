//! The packets by which a client gets a server's public key from its hash.
//! [`Connection`](crate::client::Connection) decides when to send them.

use crate::nonce::{Direction, Prefix};
use crate::packet::{Packet, Position};
use alloc::{vec, vec::Vec};
use mctiny_params::{CHUNK_QUERY_OVERHEAD, CHUNK_REPLY_OVERHEAD, HASH_BYTES, Kind, NONCE_BYTES};

const CHUNK: Position = Position::of(Kind::Chunk);

/// A query for one chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Query<'a> {
    /// The hash of the key.
    pub key_hash: &'a [u8; HASH_BYTES],
    /// Where the chunk starts.
    pub offset: u32,
    /// R, which the reply repeats.
    pub prefix: &'a Prefix,
    /// The datagram's length, from [`CHUNK_QUERY_OVERHEAD`] to `MAX_DATAGRAM_BYTES`.
    pub length: usize,
}

impl<'a> Query<'a> {
    /// The datagram.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (padding, nonce) = (
            vec![0; self.length - CHUNK_QUERY_OVERHEAD],
            CHUNK.nonce(self.prefix, Direction::Query),
        );
        [&padding[..], self.key_hash, &self.offset.to_le_bytes(), &nonce].concat()
    }
}

/// Writes the reply to a query at the start of `reply`, and returns its length. `read` is
/// [`Host::read_chunk`](crate::server::Host::read_chunk).
pub(crate) fn answer(
    query: &[u8],
    reply: &mut [u8],
    read: impl FnOnce(&[u8; HASH_BYTES], u32, &mut [u8]) -> Option<u32>,
) -> Option<usize> {
    let (payload, nonce) = query.split_last_chunk::<NONCE_BYTES>()?;
    let prefix = nonce.first_chunk()?;
    let (rest, offset) = payload.split_last_chunk()?;
    let (offset, query_bytes) = (u32::from_le_bytes(*offset), query.len());
    let total = read(rest.last_chunk()?, offset, &mut reply[..query_bytes - CHUNK_REPLY_OVERHEAD])?;
    let length = chunk_bytes(total, offset, query_bytes)?;
    let (numbers, nonce) =
        reply[length..][..CHUNK_REPLY_OVERHEAD].split_at_mut(2 * size_of::<u32>());
    numbers.copy_from_slice([total, offset].map(u32::to_le_bytes).as_flattened());
    nonce.copy_from_slice(&CHUNK.nonce(prefix, Direction::Reply));
    Some(length + CHUNK_REPLY_OVERHEAD)
}

/// A part of a public key, as someone claims it to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunk<'a> {
    /// The length of the whole key.
    pub total: u32,
    /// Where the part starts.
    pub offset: u32,
    /// The part.
    pub bytes: &'a [u8],
}

impl<'a> Chunk<'a> {
    /// The chunk in a reply to a query of `length` bytes with this prefix.
    pub fn parse(prefix: &Prefix, length: usize, reply: Packet<'a>) -> Option<Chunk<'a>> {
        let (rest, offset) = reply.payload.split_last_chunk()?;
        let (bytes, total) = rest.split_last_chunk()?;
        let (total, offset) = (u32::from_le_bytes(*total), u32::from_le_bytes(*offset));
        let is_asked = reply.position == CHUNK && reply.prefix == prefix;
        let fits = is_asked && chunk_bytes(total, offset, length)? == bytes.len();
        fits.then_some(Chunk { total, offset, bytes })
    }
}

fn chunk_bytes(total: u32, offset: u32, query_bytes: usize) -> Option<usize> {
    (offset < total).then(|| ((total - offset) as usize).min(query_bytes - CHUNK_REPLY_OVERHEAD))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chunk_needs_both_the_querys_prefix_and_the_length_that_it_calls_for() {
        let query = Query { key_hash: &[0; _], offset: 0, prefix: &[7; _], length: 100 };
        let mut reply = [0; 100];
        assert_eq!(answer(&query.to_bytes(), &mut reply, |_, _, _| Some(1000)), Some(100));
        let reply =
            crate::packet::classify(mctiny_params::DEFAULT, Direction::Reply, &reply).unwrap();
        assert!(Chunk::parse(&[7; _], 100, reply).is_some());
        assert_eq!(Chunk::parse(&[8; _], 100, reply), None);
        assert_eq!(Chunk::parse(&[7; _], 101, reply), None);
    }
}
