//! The sizes of blocks, cookies and packets.

use crate::Params;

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

/// One of the protocol's four phases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Phase 0: agree on S under the server's long-term key.
    Open,
    /// Phase 1: encrypt to one block of the client's key.
    Block,
    /// Phase 2: combine block cookies into one piece of the syndrome.
    Piece,
    /// Phase 3: turn the syndrome into the session key.
    Finish,
}

impl Phase {
    /// The phases in order, so that `ALL[phase as usize] == phase`.
    pub const ALL: [Phase; 4] = [Phase::Open, Phase::Block, Phase::Piece, Phase::Finish];
}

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
        }
    }

    /// Bytes of plaintext in a reply's box.
    pub const fn reply_body_bytes(&self, phase: Phase) -> usize {
        match phase {
            Phase::Open => COOKIE0_BYTES,
            Phase::Block => COOKIE0_BYTES + self.block_cookie_bytes(),
            Phase::Piece => COOKIE0_BYTES + self.piece_bytes(),
            Phase::Finish => SESSION_COOKIE_BYTES + self.kem.ciphertext_bytes(),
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

    /// Bytes in the longest query. No reply of a valid set is longer.
    pub fn max_query_bytes(&self) -> usize {
        Phase::ALL.iter().fold(0, |max, &phase| max.max(self.query_bytes(phase)))
    }

    /// Queries of one phase in an exchange without loss.
    pub const fn packets(&self, phase: Phase) -> usize {
        match phase {
            Phase::Open | Phase::Finish => 1,
            Phase::Block => self.block_rows() * self.block_columns(),
            Phase::Piece => self.pieces(),
        }
    }

    /// Queries in an exchange without loss.
    pub fn total_packets(&self) -> usize {
        Phase::ALL.iter().map(|&phase| self.packets(phase)).sum()
    }
}
