//! The steps of downloading a public key, with no notion of time.

use crate::download::{Chunk, Query};
use crate::nonce::Prefix;
use crate::packet::Packet;
use crate::session::datagram_limit;
use alloc::{vec, vec::Vec};
use mctiny_params::{
    CHUNK_QUERY_OVERHEAD, CHUNK_REPLY_OVERHEAD, HASH_BYTES, MAX_DATAGRAM_BYTES, Params, SETS, Suite,
};

/// A server's public key that is to be downloaded.
#[derive(Clone, Copy, Debug)]
pub struct WantedKey {
    /// Its hash.
    pub hash: [u8; HASH_BYTES],
    /// Its set, if that is known, which may call for shorter packets.
    pub params: Option<&'static Params>,
}

/// One attempt to get all of a key's chunks.
pub(super) struct Download {
    pub wanted: WantedKey,
    pub query_bytes: usize,
    /// R, from the first query on.
    prefix: Option<Prefix>,
    /// Empty until the first chunk has told the length.
    pub key: Vec<u8>,
    /// For each chunk that has been asked for, whether it has come.
    chunks: Vec<Option<bool>>,
    pub is_short_answered: bool,
}

impl Download {
    pub fn new(wanted: WantedKey) -> Download {
        let limit = |set| datagram_limit(set, Suite::Plain);
        let query_bytes = wanted.params.map_or(MAX_DATAGRAM_BYTES, limit);
        let (key, chunks) = (Vec::new(), vec![None]);
        Download { wanted, query_bytes, prefix: None, key, chunks, is_short_answered: false }
    }

    /// How many there are, as far as is known.
    pub fn chunks(&self) -> usize {
        self.chunks.len()
    }

    /// The query for a chunk. From the second copy of the first on, a short one goes beside it: if only
    /// that is answered, the server is there and the path drops long datagrams.
    pub fn query(&mut self, number: usize, random: &Prefix) -> (Vec<u8>, Option<Vec<u8>>) {
        let is_unheard = self.key.is_empty() && self.prefix.is_some();
        let offset = (number * (self.query_bytes - CHUNK_REPLY_OVERHEAD)) as u32;
        let (key_hash, prefix) = (&self.wanted.hash, &*self.prefix.get_or_insert(*random));
        let query = |length| Query { key_hash, offset, prefix, length }.to_bytes();
        self.chunks[number].get_or_insert(false);
        (query(self.query_bytes), is_unheard.then(|| query(CHUNK_QUERY_OVERHEAD)))
    }

    /// Takes a packet from anyone. For a chunk that was asked for, it gives the number, and whether
    /// that had come before.
    pub fn accept(&mut self, packet: Packet) -> Option<(usize, bool)> {
        let prefix = self.prefix.as_ref()?;
        self.is_short_answered |= Chunk::parse(prefix, CHUNK_QUERY_OVERHEAD, packet).is_some();
        let chunk = Chunk::parse(prefix, self.query_bytes, packet)?;
        let (total, offset) = (chunk.total as usize, chunk.offset as usize);
        let size = self.query_bytes - CHUNK_REPLY_OVERHEAD;
        let fits =
            if self.key.is_empty() { self.is_key_size(total) } else { total == self.key.len() };
        let place = self.chunks.get_mut(offset / size).filter(|_| fits && offset % size == 0)?;
        let is_duplicate = core::mem::replace(place.as_mut()?, true);
        if !is_duplicate {
            self.key.resize(total, 0);
            self.chunks.resize(total.div_ceil(size), None);
            self.key[offset..][..chunk.bytes.len()].copy_from_slice(chunk.bytes);
        }
        Some((offset / size, is_duplicate))
    }

    /// A forged length must not decide how much is allocated. Another set's key is let through, so
    /// that the user can be told of the mistake.
    fn is_key_size(&self, total: usize) -> bool {
        let fits = |set| Suite::ALL.iter().any(|suite| suite.public_key_bytes(set) == total);
        SETS.iter().chain(self.wanted.params).any(fits)
    }
}

#[cfg(test)]
mod tests;
