//! A parameter set, the sizes that follow from it, and the rules that make it valid.

use crate::bytes::KEY_BYTES;
use crate::nonce::{MAX_BLOCK_COLUMNS, MAX_BLOCK_ROWS, NONCE_BYTES, Position};
use crate::poly1305::TAG_BYTES;

/// Bytes in query 0's extension field.
pub const EXTENSION_BYTES: usize = 512;
/// Bytes that a cookie adds to its content: the tag and the cookie key's index byte.
pub const COOKIE_OVERHEAD: usize = TAG_BYTES + 1;
/// Bytes in the cookie C0.
pub const COOKIE0_BYTES: usize = COOKIE_OVERHEAD + 2 * KEY_BYTES;
/// Bytes in the cookie CZ.
pub const SESSION_COOKIE_BYTES: usize = COOKIE_OVERHEAD + KEY_BYTES;
/// The most bytes that a UDP datagram can carry over both IPv4 and IPv6.
pub const MAX_UDP_BYTES: usize = 65535 - 20 - 8;

/// A Classic McEliece parameter set, and how McTiny cuts its public key into packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Params {
    /// The field has 2^m elements.
    pub m: usize,
    /// Bits in an error vector.
    pub n: usize,
    /// The weight of an error vector.
    pub t: usize,
    /// Whether a ciphertext ends with the plaintext confirmation C.
    pub confirmation: bool,
    /// Columns in a block.
    pub x: usize,
    /// Rows in a block.
    pub y: usize,
    /// Block rows in a piece.
    pub v: usize,
}

/// The rule that a parameter set breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamsError {
    /// A code needs 2 ≤ m ≤ 16, t ≥ 2 and m·t < n ≤ 2^m.
    NoSuchCode,
    /// x, y and v must be positive, and x a multiple of 8.
    NoSuchBlock,
    /// A query does not fit in a UDP datagram.
    QueryTooLong,
    /// Nonces of different block rows would collide.
    TooManyBlockRows,
    /// Nonces of phases 1 and 2 would collide.
    TooManyBlockColumns,
    /// A reply is longer than its query.
    Amplifies,
}

impl Params {
    /// Rows of the public key T, and bits in a syndrome.
    pub fn rows(&self) -> usize {
        self.m * self.t
    }

    /// Columns of T.
    pub fn columns(&self) -> usize {
        self.n - self.rows()
    }

    /// Bytes in a row of T.
    pub fn row_bytes(&self) -> usize {
        self.columns().div_ceil(8)
    }

    /// Bytes in a public key.
    pub fn public_key_bytes(&self) -> usize {
        self.rows() * self.row_bytes()
    }

    /// Bytes in an error vector e.
    pub fn error_bytes(&self) -> usize {
        self.n.div_ceil(8)
    }

    /// Bytes in a syndrome c.
    pub fn syndrome_bytes(&self) -> usize {
        self.rows().div_ceil(8)
    }

    /// Bytes in a KEM ciphertext: c, and C if there is one.
    pub fn ciphertext_bytes(&self) -> usize {
        if self.confirmation { self.syndrome_bytes() + KEY_BYTES } else { self.syndrome_bytes() }
    }

    /// Bytes of keystream that a seed expands to: 2t words of 16 bits.
    pub fn keystream_bytes(&self) -> usize {
        4 * self.t
    }

    /// Block rows (r).
    pub fn block_rows(&self) -> usize {
        self.rows().div_ceil(self.y)
    }

    /// Block columns (ℓ).
    pub fn block_columns(&self) -> usize {
        self.columns().div_ceil(self.x)
    }

    /// Bytes in a block `K[i,j]`.
    pub fn block_bytes(&self) -> usize {
        self.y * (self.x / 8)
    }

    /// Bytes in a partial syndrome `c[i,j]`.
    pub fn partial_bytes(&self) -> usize {
        self.y.div_ceil(8)
    }

    /// Bytes in a block cookie `C[i,j]`.
    pub fn block_cookie_bytes(&self) -> usize {
        COOKIE_OVERHEAD + self.partial_bytes()
    }

    /// Pieces in a syndrome.
    pub fn pieces(&self) -> usize {
        self.block_rows().div_ceil(self.v)
    }

    /// Bits in a piece.
    pub fn piece_bits(&self) -> usize {
        self.v * self.y
    }

    /// Bytes in a piece.
    pub fn piece_bytes(&self) -> usize {
        self.piece_bits().div_ceil(8)
    }

    /// Bytes of plaintext in a query.
    pub fn query_body_bytes(&self, position: Position) -> usize {
        match position {
            Position::Open => EXTENSION_BYTES,
            Position::Block(_, _) => self.block_bytes(),
            Position::Piece(_) => self.v * self.block_columns() * self.block_cookie_bytes(),
            Position::Finish => self.syndrome_bytes(),
        }
    }

    /// Bytes in a query: the box, what lets the server recover the box's key, and the nonce.
    pub fn query_bytes(&self, position: Position) -> usize {
        let key_source = match position {
            Position::Open => KEY_BYTES + self.ciphertext_bytes(),
            _ => COOKIE0_BYTES,
        };
        TAG_BYTES + self.query_body_bytes(position) + key_source + NONCE_BYTES
    }

    /// Bytes in a reply: the box and the nonce.
    pub fn reply_bytes(&self, position: Position) -> usize {
        let body = match position {
            Position::Open => COOKIE0_BYTES,
            Position::Block(_, _) => COOKIE0_BYTES + self.block_cookie_bytes(),
            Position::Piece(_) => COOKIE0_BYTES + self.piece_bytes(),
            Position::Finish => SESSION_COOKIE_BYTES + self.ciphertext_bytes(),
        };
        TAG_BYTES + body + NONCE_BYTES
    }

    /// Accepts a valid set, or names a rule that it breaks. A link's MTU is not the protocol's
    /// concern, so no rule mentions it.
    pub fn validate(&self) -> Result<(), ParamsError> {
        let (m, n, t, x, y, v) = (self.m, self.n, self.t, self.x, self.y, self.v);
        // Each number is bounded before it is multiplied.
        if m < 2 || m > 16 || n > (1 << m) || t < 2 || t >= n || m * t >= n {
            return Err(ParamsError::NoSuchCode);
        }
        if x == 0 || x % 8 != 0 || y == 0 || v == 0 {
            return Err(ParamsError::NoSuchBlock);
        }
        if x / 8 > MAX_UDP_BYTES || y > MAX_UDP_BYTES || v > MAX_UDP_BYTES {
            return Err(ParamsError::QueryTooLong);
        }
        if self.block_rows() > MAX_BLOCK_ROWS {
            return Err(ParamsError::TooManyBlockRows);
        }
        if self.block_columns() > MAX_BLOCK_COLUMNS {
            return Err(ParamsError::TooManyBlockColumns);
        }
        self.validate_phase(Position::Open)?;
        self.validate_phase(Position::Block(0, 0))?;
        self.validate_phase(Position::Piece(0))?;
        self.validate_phase(Position::Finish)
    }

    fn validate_phase(&self, position: Position) -> Result<(), ParamsError> {
        if self.query_bytes(position) > MAX_UDP_BYTES {
            Err(ParamsError::QueryTooLong)
        } else if self.reply_bytes(position) > self.query_bytes(position) {
            Err(ParamsError::Amplifies)
        } else {
            Ok(())
        }
    }
}
