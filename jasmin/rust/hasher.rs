//! The protocol's hash H: the first 32 bytes of SHAKE256.

use crate::arrays::HashArrays;
use crate::backend::{Backend, Unavailable};
use crate::groups::in_groups;
use crate::{code, portable};
use alloc::boxed::Box;
use mctiny_params::HASH_BYTES;
use mctiny_params::layout::{HASH_LANES, HASH_STRIDE};

/// A message to hash.
pub struct Hash<'a, const PARTS: usize> {
    /// The message, in parts that are joined end to end.
    pub parts: [&'a [u8]; PARTS],
    /// Receives the hash.
    pub digest: &'a mut [u8; HASH_BYTES],
}

/// Hashes secrets, several at a time.
pub struct Hasher {
    code: &'static dyn code::Symmetric,
    arrays: Box<HashArrays>,
    /// The longest message since the last wipe.
    used: usize,
}

impl Hasher {
    /// Fails if this machine lacks `backend`.
    pub fn new(backend: Backend) -> Result<Hasher, Unavailable> {
        Ok(Hasher { code: backend.symmetric()?, arrays: HashArrays::new(), used: 0 })
    }

    /// Hashes every message. Neighbours of equal length share the work. Each must be shorter
    /// than [`HASH_STRIDE`], as all of the protocol's secret messages are.
    pub fn hash<'a, const PARTS: usize>(
        &mut self,
        jobs: impl IntoIterator<Item = Hash<'a, PARTS>>,
    ) {
        let length = |job: &Hash<PARTS>| job.parts.iter().map(|part| part.len()).sum();
        let run = |len: usize, group: &mut [Hash<PARTS>]| {
            assert!(len < HASH_STRIDE, "message too long for the SHAKE256 kernel");
            self.used = self.used.max(len);
            for (job, message) in group.iter().zip(&mut self.arrays.messages) {
                let mut end = 0;
                for part in job.parts {
                    message[end..][..part.len()].copy_from_slice(part);
                    end += part.len();
                }
            }
            self.code.shake256(&mut self.arrays, group.len(), len);
            for (job, digest) in group.iter_mut().zip(&self.arrays.digests) {
                *job.digest = *digest;
            }
        };
        in_groups::<_, HASH_LANES>(jobs, length, |_| HASH_LANES, run);
    }

    /// Erases all messages and hashes of earlier calls.
    pub fn wipe(&mut self) {
        self.arrays.wipe(self.used);
        self.used = 0;
    }
}

impl Drop for Hasher {
    fn drop(&mut self) {
        self.wipe();
    }
}

/// Hashes public data of any length, such as a public key, with the portable code.
pub fn hash_public(message: &[u8]) -> [u8; HASH_BYTES] {
    let mut digest = [0; HASH_BYTES];
    portable::hash(&[message], &mut digest);
    digest
}

/// Fills `output` with SHAKE256 of public parts, end to end. It takes no heap, and little stack.
pub fn shake_public(parts: &[&[u8]], output: &mut [u8]) {
    portable::hash(parts, output);
}
