//! The server's random draws.

use crate::nonce::Prefix;
use crate::{Key, Secret};
use mctiny_kernels::secrecy::{declassify, mark_secret, wipe};
use mctiny_kernels::{Backend, Boxes, Stream, Unavailable};
use mctiny_params::NONCE_BYTES;

/// The two things that a server draws. `None` means that there are no more.
pub trait Randomness {
    /// The random part of a reply's nonce: N in phase 0, and M later.
    fn nonce_prefix(&mut self) -> Option<Prefix>;
    /// A candidate for the seed E. Candidates are drawn until one is valid.
    fn seed(&mut self) -> Option<Key>;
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
}

impl BatchRandom {
    pub fn new(backend: Backend) -> Result<BatchRandom, Unavailable> {
        let boxes = Boxes::new(backend)?;
        Ok(BatchRandom { boxes, key: Key::default(), refills: 0, pool: Secret::default(), left: 0 })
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
}

impl Randomness for BatchRandom {
    fn nonce_prefix(&mut self) -> Option<Prefix> {
        let mut prefix = Prefix::default();
        self.fill(&mut prefix);
        // Nonces are sent in the clear.
        declassify(&mut prefix);
        Some(prefix)
    }

    fn seed(&mut self) -> Option<Key> {
        let mut seed = Key::default();
        self.fill(seed.expose_mut());
        Some(seed)
    }
}

#[cfg(test)]
mod tests;
