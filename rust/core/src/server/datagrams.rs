//! The buffers that a batch is received into and sent from.

use alloc::{vec, vec::Vec};
use mctiny_kernels::secrecy::wipe;

/// The most datagrams in a batch.
pub const BATCH: usize = mctiny_params::workspace::LANES;

/// Room for a batch of datagrams, allocated once.
pub struct Datagrams {
    bytes: Vec<u8>,
    capacity: usize,
    /// The length of each datagram. Among replies, 0 means that there is none.
    pub lengths: [usize; BATCH],
}

impl Datagrams {
    /// Each datagram can have `capacity` bytes.
    pub fn new(capacity: usize) -> Datagrams {
        Datagrams { bytes: vec![0; BATCH * capacity], capacity, lengths: [0; BATCH] }
    }

    /// The datagram in this place.
    pub fn get(&self, index: usize) -> &[u8] {
        &self.bytes[index * self.capacity..][..self.lengths[index]]
    }

    /// Puts a datagram in this place.
    #[inline]
    pub fn set(&mut self, index: usize, datagram: &[u8]) {
        self.bytes[index * self.capacity..][..datagram.len()].copy_from_slice(datagram);
        self.lengths[index] = datagram.len();
    }

    /// The whole room of one datagram.
    pub(super) fn room(&mut self, index: usize) -> &mut [u8] {
        &mut self.bytes[index * self.capacity..][..self.capacity]
    }

    /// Erases one datagram, which leaves it empty.
    pub fn discard(&mut self, index: usize) {
        wipe(&mut self.bytes[index * self.capacity..][..core::mem::take(&mut self.lengths[index])]);
    }

    /// Erases every datagram.
    pub fn wipe(&mut self) {
        for (room, length) in self.rooms().filter(|(_, length)| **length > 0) {
            wipe(&mut room[..core::mem::take(length)]);
        }
    }

    /// The whole room of each datagram, and its length.
    pub fn rooms(&mut self) -> impl Iterator<Item = (&mut [u8], &mut usize)> {
        self.bytes.chunks_exact_mut(self.capacity).zip(&mut self.lengths)
    }
}
