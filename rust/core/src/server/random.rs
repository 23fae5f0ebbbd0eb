//! The server's random draws.

use crate::nonce::Prefix;
use crate::{Key, Secret};
use mctiny_kernels::secrecy::{declassify, mark_secret, wipe};
use mctiny_kernels::{Backend, Boxes, Stream, Unavailable};
use mctiny_params::NONCE_BYTES;

/// What a test has a server draw for one datagram.
#[cfg(any(test, feature = "testing"))]
#[derive(Clone, Default)]
pub struct Dictated {
    /// The random part of the reply's nonce.
    pub reply_prefix: Prefix,
    /// That of a new ticket's.
    pub ticket_prefix: Prefix,
    /// The candidates for E. They are taken in turn until one is valid, and the last one must be.
    pub seeds: alloc::vec::Vec<Key>,
}

/// Sixteen Salsa20 blocks: the nonces of a batch of 32, and some seeds.
const POOL_BYTES: usize = 1024;

/// Stretches one batch's entropy with XSalsa20, since the number of seeds that a batch needs is
/// not known beforehand.
pub(super) struct BatchRandom {
    boxes: Boxes,
    key: Key,
    refills: u64,
    pool: Secret<POOL_BYTES>,
    /// Unused bytes, at the start of the pool.
    left: usize,
    #[cfg(any(test, feature = "testing"))]
    pub dictated: alloc::vec::Vec<Dictated>,
}

impl BatchRandom {
    pub fn new(backend: Backend) -> Result<BatchRandom, Unavailable> {
        let boxes = Boxes::new(backend)?;
        Ok(BatchRandom {
            boxes,
            key: Key::default(),
            refills: 0,
            pool: Secret::default(),
            left: 0,
            #[cfg(any(test, feature = "testing"))]
            dictated: Default::default(),
        })
    }

    pub fn start(&mut self, entropy: &Key) {
        *self.key.expose_mut() = *entropy.expose();
        mark_secret(self.key.expose_mut());
        (self.refills, self.left) = (0, 0);
    }

    pub fn wipe(&mut self) {
        self.boxes.wipe();
        self.key.wipe();
        wipe(self.pool.expose_mut());
        #[cfg(any(test, feature = "testing"))]
        self.dictated.clear();
    }

    fn fill(&mut self, bytes: &mut [u8]) {
        if self.left < bytes.len() {
            let mut nonce = [0; NONCE_BYTES];
            nonce[..size_of::<u64>()].copy_from_slice(&self.refills.to_le_bytes());
            let output = self.pool.expose_mut();
            self.boxes.stream([Stream { key: self.key.expose(), nonce, output }]);
            (self.refills, self.left) = (self.refills + 1, POOL_BYTES);
        }
        self.left -= bytes.len();
        bytes.copy_from_slice(&self.pool.expose()[self.left..][..bytes.len()]);
    }

    fn prefix(&mut self) -> Prefix {
        let mut prefix = Prefix::default();
        self.fill(&mut prefix);
        // Nonces are sent in the clear.
        declassify(&mut prefix);
        prefix
    }

    /// The random part of the nonce of the reply in this place.
    pub fn reply_prefix(&mut self, _place: usize) -> Prefix {
        #[cfg(any(test, feature = "testing"))]
        if let Some(dictated) = self.dictated.get(_place) {
            return dictated.reply_prefix;
        }
        self.prefix()
    }

    /// That of the ticket in it. It is another, so that a ticket shows nothing of its packet.
    pub fn ticket_prefix(&mut self, _place: usize) -> Prefix {
        #[cfg(any(test, feature = "testing"))]
        if let Some(dictated) = self.dictated.get(_place) {
            return dictated.ticket_prefix;
        }
        self.prefix()
    }

    /// The next candidate for its seed E.
    pub fn seed(&mut self, _place: usize, seed: &mut Key) {
        #[cfg(any(test, feature = "testing"))]
        if let Some(dictated) = self.dictated.get_mut(_place) {
            return *seed = dictated.seeds.remove(0);
        }
        self.fill(seed.expose_mut());
    }
}

#[cfg(test)]
mod tests;
