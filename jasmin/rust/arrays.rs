//! The padded arrays that the kernels work in.

use crate::secrecy::wipe;
use alloc::{boxed::Box, vec::Vec};
use mctiny_params::layout::{BOX_LANES, HASH_LANES, HASH_STRIDE, STREAM_BLOCKS};
use mctiny_params::{HASH_BYTES, KEY_BYTES, TAG_BYTES};

pub const BLOCK_BYTES: usize = 64;
pub const STREAM_BYTES: usize = STREAM_BLOCKS * BLOCK_BYTES;

/// A box's keystream starts with the Poly1305 key.
pub const AUTH_KEY_BYTES: usize = 32;

/// The room that `len` bytes of keystream take in the staging area.
pub fn stride_for(len: usize) -> usize {
    len.max(1).next_multiple_of(BLOCK_BYTES)
}

/// The arguments of the XSalsa20 and secretbox kernels.
#[repr(C, align(64))]
pub struct BoxArrays {
    /// The input, and then the output. The lanes of a call lie end to end in each, and a box's
    /// text starts [`AUTH_KEY_BYTES`] into its lane.
    pub staging: [[u8; STREAM_BYTES]; 2],
    pub keys: [[u8; KEY_BYTES]; BOX_LANES],
    /// Padded to the size of a key, so that both are loaded in the same way.
    pub nonces: [[u8; KEY_BYTES]; BOX_LANES],
    pub tags: [[u8; TAG_BYTES]; BOX_LANES],
}

/// The arguments of the SHAKE256 kernel.
#[repr(C, align(64))]
pub struct HashArrays {
    pub messages: [[u8; HASH_STRIDE]; HASH_LANES],
    pub digests: [[u8; HASH_BYTES]; HASH_LANES],
}

impl HashArrays {
    pub fn new() -> Box<HashArrays> {
        Box::new(HashArrays { messages: [[0; _]; _], digests: [[0; _]; _] })
    }

    /// Erases the digests, and the first `len` bytes of each message.
    pub fn wipe(&mut self, len: usize) {
        for message in &mut self.messages {
            wipe(&mut message[..len]);
        }
        wipe(self.digests.as_flattened_mut());
    }
}

/// The arguments of partial encryption, in the sizes that `Layout` gives.
pub struct EncryptionArrays {
    pub stream: Vec<u8>,
    pub error: Vec<u8>,
    pub block: Vec<u8>,
    /// Zero from bit x on, which the block product relies on.
    pub slice: Vec<u8>,
    pub partial: Vec<u8>,
    pub partials: Vec<u8>,
    pub piece: Vec<u8>,
}
