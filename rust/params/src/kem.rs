//! Classic McEliece parameters and sizes.

use crate::bytes::HASH_BYTES;
use core::fmt;

/// A Classic McEliece parameter set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KemParams {
    /// The field has 2^m elements.
    pub m: usize,
    /// The code's length: bits in an error vector.
    pub n: usize,
    /// The weight of an error vector.
    pub t: usize,
    /// Whether a ciphertext ends with the plaintext confirmation H(2, e).
    pub confirmation: bool,
}

impl KemParams {
    /// Rows of the public key T, and bits in a syndrome.
    pub const fn rows(&self) -> usize {
        self.m * self.t
    }

    /// Columns of T.
    pub const fn columns(&self) -> usize {
        self.n - self.rows()
    }

    /// Bytes in a row of T.
    pub const fn row_bytes(&self) -> usize {
        self.columns().div_ceil(8)
    }

    /// Bytes in an error vector e.
    pub const fn error_bytes(&self) -> usize {
        self.n.div_ceil(8)
    }

    /// Bytes in a syndrome c.
    pub const fn syndrome_bytes(&self) -> usize {
        self.rows().div_ceil(8)
    }

    /// Bytes in the confirmation C, or 0 for a KEM without one.
    pub const fn confirmation_bytes(&self) -> usize {
        if self.confirmation { HASH_BYTES } else { 0 }
    }

    /// Bytes in a ciphertext (c, C).
    pub const fn ciphertext_bytes(&self) -> usize {
        self.syndrome_bytes() + self.confirmation_bytes()
    }

    /// Bytes in a public key.
    pub const fn public_key_bytes(&self) -> usize {
        self.rows() * self.row_bytes()
    }

    /// Bytes in a round-4 secret key: seed, pivots, Goppa polynomial, control bits and
    /// rejection string.
    pub const fn secret_key_bytes(&self) -> usize {
        32 + 8 + 2 * self.t + ((2 * self.m - 1) << (self.m - 1)).div_ceil(8) + self.error_bytes()
    }

    /// Bytes of keystream that a seed E expands to: 2t words of 16 bits.
    pub const fn seed_stream_bytes(&self) -> usize {
        4 * self.t
    }
}

/// The standard's name, such as `mceliece6960119pc`.
impl fmt::Display for KemParams {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = if self.confirmation { "pc" } else { "" };
        write!(f, "mceliece{}{}{suffix}", self.n, self.t)
    }
}
