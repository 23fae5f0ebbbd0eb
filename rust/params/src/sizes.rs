//! The sizes of blocks, cookies and packets that follow from a set.

use crate::bytes::*;
use crate::packets::{KeySource, Kind, Lengths, Part, Size};
use crate::{HEADER_BYTES, Params, Suite};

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

    /// Bytes of plaintext in the query's box, and in the reply's. Outside an exchange there is no
    /// fixed length, and these are 0.
    const fn body_bytes(&self, kind: Kind, direction: usize) -> usize {
        let Lengths::Bodies(bodies) = &kind.row().lengths else { return 0 };
        let Size(bytes, part) = bodies[direction];
        bytes
            + match part {
                None => 0,
                Some(Part::Block) => self.block_bytes(),
                Some(Part::BlockCookie) => self.block_cookie_bytes(),
                Some(Part::PieceCookies) => {
                    self.v * self.block_columns() * self.block_cookie_bytes()
                }
                Some(Part::Piece) => self.piece_bytes(),
                Some(Part::Syndrome) => self.kem.syndrome_bytes(),
                Some(Part::Ciphertext) => self.kem.ciphertext_bytes(),
            }
    }

    /// Bytes of plaintext in the box of an exchange's query.
    pub const fn query_body_bytes(&self, kind: Kind) -> usize {
        self.body_bytes(kind, 0)
    }

    /// Bytes of plaintext in the box of an exchange's reply.
    pub const fn reply_body_bytes(&self, kind: Kind) -> usize {
        self.body_bytes(kind, 1)
    }

    /// Bytes between a query's box and its nonce, which let the server find the box's key.
    pub const fn key_source_bytes(&self, kind: Kind) -> usize {
        match kind.row().key {
            KeySource::Identity => HASH_BYTES + self.kem.ciphertext_bytes(),
            KeySource::OpeningCookie | KeySource::Cookie0 => COOKIE0_BYTES,
            KeySource::FirstTicket(_) | KeySource::Ticket => TICKET_BYTES,
            KeySource::Unsealed | KeySource::Chain => 0,
        }
    }

    /// Bytes in an exchange's query: its box, its key's source, and the nonce.
    pub const fn query_bytes(&self, kind: Kind) -> usize {
        TAG_BYTES + self.query_body_bytes(kind) + self.key_source_bytes(kind) + NONCE_BYTES
    }

    /// Bytes in an exchange's reply: its box and the nonce.
    pub const fn reply_bytes(&self, kind: Kind) -> usize {
        TAG_BYTES + self.reply_body_bytes(kind) + NONCE_BYTES
    }

    /// Bytes in the plain suite's longest query. No reply of a valid set is longer.
    pub fn max_query_bytes(&self) -> usize {
        Suite::Plain.max_query_bytes(self)
    }

    /// Bytes in the longest datagram that a server takes, of any kind.
    pub fn max_datagram_bytes(&self) -> usize {
        Suite::ALL
            .iter()
            .fold(MAX_DATAGRAM_BYTES, |max, suite| max.max(suite.max_query_bytes(self)))
    }

    /// The rows and columns of a kind's positions.
    pub const fn grid(&self, kind: Kind) -> [usize; 2] {
        match kind.row().lengths {
            Lengths::Bodies([Size(_, Some(Part::Block)), _]) => {
                [self.block_rows(), self.block_columns()]
            }
            Lengths::Bodies([Size(_, Some(Part::PieceCookies)), _]) => [self.pieces(), 1],
            _ => [1, 1],
        }
    }

    /// Queries of one kind in an exchange without loss.
    pub const fn packets(&self, kind: Kind) -> usize {
        self.grid(kind)[0] * self.grid(kind)[1]
    }

    /// Queries in a plain exchange without loss.
    pub fn total_packets(&self) -> usize {
        Suite::Plain.total_packets(self)
    }
}

impl Suite {
    /// The kinds of packet in an exchange, in order.
    pub fn kinds(self) -> impl Iterator<Item = Kind> + Clone {
        Kind::ALL.into_iter().filter(move |&kind| self.has(kind))
    }

    /// Whether an exchange has this kind of packet.
    pub fn has(self, kind: Kind) -> bool {
        kind.is_of_exchange() && kind.row().suites.contains(&self)
    }

    /// Round trips of an exchange. Offer goes with the blocks, and Deposit with the pieces.
    pub const fn round_trips(self) -> usize {
        Kind::PLAIN.len() + self as usize
    }

    /// Queries in an exchange without loss.
    pub fn total_packets(self, params: &Params) -> usize {
        self.kinds().map(|kind| params.packets(kind)).sum()
    }

    /// Bytes in the longest query. No reply of a valid set is longer.
    pub fn max_query_bytes(self, params: &Params) -> usize {
        self.kinds().fold(0, |max, kind| max.max(params.query_bytes(kind)))
    }

    /// The smallest MTU of a link that carries every packet over IPv6.
    pub fn min_mtu(self, params: &Params) -> usize {
        self.max_query_bytes(params) + HEADER_BYTES
    }

    /// Bytes in an identity's public key.
    pub const fn public_key_bytes(self, params: &Params) -> usize {
        params.kem.public_key_bytes() + self as usize * (MLKEM_KEY_BYTES + X25519_BYTES)
    }

    /// Bytes in an identity's secret key.
    pub const fn secret_key_bytes(self, params: &Params) -> usize {
        params.kem.secret_key_bytes() + self as usize * (MLKEM_SEED_BYTES + X25519_BYTES)
    }
}
