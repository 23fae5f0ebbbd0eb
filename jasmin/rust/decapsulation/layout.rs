//! The places in a prepared key and in the kernel's work area. The build script reads this file
//! too, and refuses assembly that was compiled for others.

use mctiny_params::KemParams;

pub const VECTOR_BYTES: usize = 32;

/// The work area starts with the ciphertext, the session key and the verdict. Scratch follows.
#[allow(dead_code, reason = "a target without the kernel has no work area")]
pub mod work {
    pub const CIPHERTEXT_AT: usize = 0;
    pub const SESSION_KEY_AT: usize = 256;
    pub const VERDICT_AT: usize = 288;
    pub const BYTES: usize = 22_272;
}

/// A prepared key is m words of scales, then a word for each of the network's 2m − 1 layers, and
/// then a word that starts with s. A word has one bit for each element of the field.
#[derive(Clone, Copy)]
pub struct Layout {
    /// Vectors in a word.
    pub word: usize,
    /// The vector at which the layers start.
    pub network: usize,
    /// The vector at which s starts.
    pub rejection: usize,
}

impl Layout {
    pub fn of(kem: &KemParams) -> Layout {
        let word = 1 << (kem.m - 8);
        Layout { word, network: kem.m * word, rejection: (3 * kem.m - 1) * word }
    }

    pub fn key_vectors(&self) -> usize {
        self.rejection + self.word
    }
}
