//! The server's random draws.

use crate::nonce::Prefix;
use crate::{Key, Secret};
use mctiny_kernels::handler::{MAX_STREAM_BYTES, Steps};
use mctiny_kernels::secrecy::{declassify, mark_secret, wipe};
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
const POOL_BYTES: usize = MAX_STREAM_BYTES;

/// Stretches one batch's entropy with XSalsa20, since the number of seeds that a batch needs is
/// not known beforehand. It borrows the endpoint's handler, which is wiped with the batch.
#[derive(Default)]
pub(super) struct BatchRandom {
    key: Key,
    refills: u64,
    pool: Secret<POOL_BYTES>,
    /// Unused bytes, at the start of the pool.
    left: usize,
    #[cfg(any(test, feature = "testing"))]
    pub dictated: alloc::vec::Vec<Dictated>,
}

impl BatchRandom {
    pub fn start(&mut self, entropy: &Key) {
        *self.key.expose_mut() = *entropy.expose();
        mark_secret(self.key.expose_mut());
        (self.refills, self.left) = (0, 0);
    }

    pub fn wipe(&mut self) {
        self.key.wipe();
        wipe(self.pool.expose_mut());
        #[cfg(any(test, feature = "testing"))]
        self.dictated.clear();
    }

    #[inline]
    fn fill(&mut self, handler: &mut dyn Steps, bytes: &mut [u8]) {
        if self.left < bytes.len() {
            let mut nonce = [0; NONCE_BYTES];
            nonce[..size_of::<u64>()].copy_from_slice(&self.refills.to_le_bytes());
            handler.stream(&self.key, &nonce, self.pool.expose_mut());
            (self.refills, self.left) = (self.refills + 1, POOL_BYTES);
        }
        self.left -= bytes.len();
        bytes.copy_from_slice(&self.pool.expose()[self.left..][..bytes.len()]);
    }

    fn prefix(&mut self, handler: &mut dyn Steps) -> Prefix {
        let mut prefix = Prefix::default();
        self.fill(handler, &mut prefix);
        // Nonces are sent in the clear.
        declassify(&mut prefix);
        prefix
    }

    /// The random part of the nonce of the reply in this place.
    pub fn reply_prefix(&mut self, handler: &mut dyn Steps, _place: usize) -> Prefix {
        #[cfg(any(test, feature = "testing"))]
        if let Some(dictated) = self.dictated.get(_place) {
            return dictated.reply_prefix;
        }
        self.prefix(handler)
    }

    /// That of the ticket in it. It is another, so that a ticket shows nothing of its packet.
    pub fn ticket_prefix(&mut self, handler: &mut dyn Steps, _place: usize) -> Prefix {
        #[cfg(any(test, feature = "testing"))]
        if let Some(dictated) = self.dictated.get(_place) {
            return dictated.ticket_prefix;
        }
        self.prefix(handler)
    }

    /// Draws candidates for its seed E until one is valid.
    pub fn valid_seed(&mut self, handler: &mut dyn Steps, place: usize, seed: &mut Key) {
        self.seed(handler, place, seed);
        while !handler.seed_is_valid(seed) {
            self.seed(handler, place, seed);
        }
    }

    fn seed(&mut self, handler: &mut dyn Steps, _place: usize, seed: &mut Key) {
        #[cfg(any(test, feature = "testing"))]
        if let Some(dictated) = self.dictated.get_mut(_place) {
            return *seed = dictated.seeds.remove(0);
        }
        self.fill(handler, seed.expose_mut());
    }
}

#[cfg(test)]
mod tests;
