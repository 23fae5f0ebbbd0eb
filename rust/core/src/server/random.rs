//! The server's random draws.

use crate::Key;
use crate::nonce::Prefix;
use mctiny_kernels::handler::{Places, Streams};
use mctiny_kernels::secrecy::{declassify, mark_secret};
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

/// Stretches one batch's entropy with XSalsa20, since the number of seeds that a batch needs is
/// not known beforehand. Each draw is the keystream of a nonce of its own. It borrows the endpoint's
/// handler, which is wiped with the batch.
#[derive(Default)]
pub(super) struct BatchRandom {
    key: Key,
    draws: u64,
    #[cfg(any(test, feature = "testing"))]
    pub dictated: alloc::vec::Vec<Dictated>,
}

impl BatchRandom {
    pub fn start(&mut self, entropy: &Key) {
        *self.key.expose_mut() = *entropy.expose();
        mark_secret(self.key.expose_mut());
        self.draws = 0;
    }

    pub fn wipe(&mut self) {
        self.key.wipe();
        #[cfg(any(test, feature = "testing"))]
        self.dictated.clear();
    }

    fn fill(&mut self, handler: &mut dyn Streams, bytes: &mut [u8]) {
        let mut nonce = [0; NONCE_BYTES];
        nonce[..size_of::<u64>()].copy_from_slice(&self.draws.to_le_bytes());
        self.draws += 1;
        handler.stream(&self.key, &nonce, bytes);
    }

    /// Starts `room` with the random parts of the nonces for each of `places` in turn. The first is
    /// the reply's. A second is its ticket's, so that a ticket shows nothing of its packet.
    pub fn prefixes<const N: usize>(
        &mut self,
        handler: &mut dyn Streams,
        places: Places,
        room: &mut [[Prefix; N]],
    ) {
        let bytes = room[..places.len()].as_flattened_mut().as_flattened_mut();
        self.fill(handler, bytes);
        // Nonces are sent in the clear.
        declassify(bytes);
        #[cfg(any(test, feature = "testing"))]
        for (dictated, drawn) in places.map_while(|place| self.dictated.get(place)).zip(room) {
            drawn.copy_from_slice(&[dictated.reply_prefix, dictated.ticket_prefix][..N]);
        }
    }

    /// Draws candidates for its seed E until one is valid.
    pub fn valid_seed(&mut self, handler: &mut dyn Streams, place: usize, seed: &mut Key) {
        self.seed(handler, place, seed);
        while !handler.seed_is_valid(seed) {
            self.seed(handler, place, seed);
        }
    }

    fn seed(&mut self, handler: &mut dyn Streams, _place: usize, seed: &mut Key) {
        #[cfg(any(test, feature = "testing"))]
        if let Some(dictated) = self.dictated.get_mut(_place) {
            return *seed = dictated.seeds.remove(0);
        }
        self.fill(handler, seed.expose_mut());
    }
}

#[cfg(test)]
mod tests;
