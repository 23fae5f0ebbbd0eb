//! The sizes of blocks, cookies and packets.

use crate::{Params, Phase, Suite};

/// Bytes in a symmetric key or a seed.
pub const KEY_BYTES: usize = 32;
/// Bytes in a hash.
pub const HASH_BYTES: usize = 32;
/// Bytes in a box's authenticator.
pub const TAG_BYTES: usize = 16;
/// Bytes in the random part of a nonce (R, N or M).
pub const NONCE_PREFIX_BYTES: usize = 22;
/// Bytes in a nonce: the random part and two position bytes.
pub const NONCE_BYTES: usize = NONCE_PREFIX_BYTES + 2;
/// Bytes in query 0's extension field.
pub const EXTENSION_BYTES: usize = 512;
/// Bytes that a cookie adds to its content: the authenticator and the key's index byte.
pub const COOKIE_OVERHEAD: usize = TAG_BYTES + 1;
/// Bytes in the cookie C0, which holds S and E.
pub const COOKIE0_BYTES: usize = COOKIE_OVERHEAD + 2 * KEY_BYTES;
/// Bytes in the cookie CZ, which holds Z.
pub const SESSION_COOKIE_BYTES: usize = COOKIE_OVERHEAD + KEY_BYTES;
/// Cookie keys that a server holds at a time.
pub const COOKIE_KEY_WINDOW: usize = 8;

/// Bytes in an X25519 scalar or public key.
pub const X25519_BYTES: usize = 32;
/// Bytes in the seed of an ML-KEM key pair.
pub const MLKEM_SEED_BYTES: usize = 64;
/// Bytes in an ML-KEM-768 public key.
pub const MLKEM_KEY_BYTES: usize = 1184;
/// Bytes in an ML-KEM-768 ciphertext.
pub const MLKEM_CIPHERTEXT_BYTES: usize = 1088;
/// Bytes in the cookie CW: the random part of its nonce, and W as a cookie.
pub const DEPOSIT_COOKIE_BYTES: usize = NONCE_PREFIX_BYTES + COOKIE_OVERHEAD + KEY_BYTES;

impl Params {
    /// Block rows (r).
    pub const fn block_rows(&self) -> usize {
        self.kem.rows().div_ceil(self.y)
    }

    /// Block columns (ℓ).
    pub const fn block_columns(&self) -> usize {
        self.kem.columns().div_ceil(self.x)
    }

    /// Pieces of the syndrome (P).
    pub const fn pieces(&self) -> usize {
        self.block_rows().div_ceil(self.v)
    }

    /// Bytes in a block K\[i,j\].
    pub const fn block_bytes(&self) -> usize {
        self.x / 8 * self.y
    }

    /// Bytes in a partial syndrome c\[i,j\].
    pub const fn partial_bytes(&self) -> usize {
        self.y.div_ceil(8)
    }

    /// Bits in a piece.
    pub const fn piece_bits(&self) -> usize {
        self.v * self.y
    }

    /// Bytes in a piece.
    pub const fn piece_bytes(&self) -> usize {
        self.piece_bits().div_ceil(8)
    }

    /// Bytes in a block cookie C\[i,j\].
    pub const fn block_cookie_bytes(&self) -> usize {
        COOKIE_OVERHEAD + self.partial_bytes()
    }

    /// Bytes of plaintext in a query's box.
    pub const fn query_body_bytes(&self, phase: Phase) -> usize {
        match phase {
            Phase::Open => EXTENSION_BYTES,
            Phase::Block => self.block_bytes(),
            Phase::Piece => self.v * self.block_columns() * self.block_cookie_bytes(),
            Phase::Finish => self.kem.syndrome_bytes(),
            Phase::Reopen | Phase::Deposit => MLKEM_CIPHERTEXT_BYTES,
            // Padding, so that the reply is no longer.
            Phase::Offer => MLKEM_KEY_BYTES - COOKIE0_BYTES,
            Phase::Combine => {
                self.kem.syndrome_bytes() + HASH_BYTES + X25519_BYTES + DEPOSIT_COOKIE_BYTES
            }
        }
    }

    /// Bytes of plaintext in a reply's box.
    pub const fn reply_body_bytes(&self, phase: Phase) -> usize {
        match phase {
            Phase::Open | Phase::Reopen => COOKIE0_BYTES,
            Phase::Block => COOKIE0_BYTES + self.block_cookie_bytes(),
            Phase::Piece => COOKIE0_BYTES + self.piece_bytes(),
            Phase::Finish => SESSION_COOKIE_BYTES + self.kem.ciphertext_bytes(),
            Phase::Offer => MLKEM_KEY_BYTES,
            Phase::Deposit => COOKIE0_BYTES + DEPOSIT_COOKIE_BYTES,
            Phase::Combine => self.reply_body_bytes(Phase::Finish) + X25519_BYTES,
        }
    }

    /// Bytes in a query: its box, what lets the server find the box's key, and the nonce.
    pub const fn query_bytes(&self, phase: Phase) -> usize {
        let key_source = match phase {
            Phase::Open => HASH_BYTES + self.kem.ciphertext_bytes(),
            _ => COOKIE0_BYTES,
        };
        TAG_BYTES + self.query_body_bytes(phase) + key_source + NONCE_BYTES
    }

    /// Bytes in a reply: its box and the nonce.
    pub const fn reply_bytes(&self, phase: Phase) -> usize {
        TAG_BYTES + self.reply_body_bytes(phase) + NONCE_BYTES
    }

    /// Bytes in the plain suite's longest query. No reply of a valid set is longer.
    pub fn max_query_bytes(&self) -> usize {
        Suite::Plain.max_query_bytes(self)
    }

    /// Queries of one phase in an exchange without loss.
    pub const fn packets(&self, phase: Phase) -> usize {
        match phase {
            Phase::Block => self.block_rows() * self.block_columns(),
            Phase::Piece => self.pieces(),
            _ => 1,
        }
    }

    /// Queries in a plain exchange without loss.
    pub fn total_packets(&self) -> usize {
        Suite::Plain.total_packets(self)
    }
}
