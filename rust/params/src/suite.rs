//! The two suites.

use crate::{HEADER_BYTES, MLKEM_KEY_BYTES, MLKEM_SEED_BYTES, Params, Phase, X25519_BYTES};

/// Which protocol an identity speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suite {
    /// The paper's, on Classic McEliece alone.
    Plain,
    /// With ML-KEM-768 and X25519 too.
    Hybrid,
}

impl Suite {
    /// Both, in the order in which a server tries them, so that `ALL[suite as usize] == suite`.
    pub const ALL: [Suite; 2] = [Suite::Plain, Suite::Hybrid];

    /// `plain` or `hybrid`.
    pub const fn name(self) -> &'static str {
        ["plain", "hybrid"][self as usize]
    }

    /// The phases of an exchange, in order.
    pub const fn phases(self) -> &'static [Phase] {
        use Phase::*;
        match self {
            Suite::Plain => &Phase::PLAIN,
            Suite::Hybrid => &[Open, Reopen, Block, Offer, Piece, Deposit, Combine],
        }
    }

    /// Round trips of an exchange. Offer goes with the blocks, and Deposit with the pieces.
    pub const fn round_trips(self) -> usize {
        Phase::PLAIN.len() + self as usize
    }

    /// Queries in an exchange without loss.
    pub fn total_packets(self, params: &Params) -> usize {
        self.phases().iter().map(|&phase| params.packets(phase)).sum()
    }

    /// Bytes in the longest query. No reply of a valid set is longer.
    pub fn max_query_bytes(self, params: &Params) -> usize {
        self.phases().iter().fold(0, |max, &phase| max.max(params.query_bytes(phase)))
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
