//! What makes a parameter set valid, and the numbers by which one is not.
//!
//! The size formulas assume a valid set. The checks here take any numbers at all, and bound each
//! before a formula sees it.

use crate::layout::STREAM_BLOCKS;
use crate::seeds::MAX_SEED_DRAWS;
use crate::{KemParams, Kind, Params};
use core::fmt;

/// The first position byte of a nonce is 2i or 2i + 1, for block row i.
pub const MAX_BLOCK_ROWS: usize = 128;
/// The second position byte is 64 + j for block column j, and 64 + 32 in phase 2.
pub const MAX_BLOCK_COLUMNS: usize = 32;
/// What IPv6 and UDP take of a link's MTU.
pub const HEADER_BYTES: usize = 40 + 8;
/// The MTU that every IPv6 link has. The built-in sets are the best for it.
pub const IPV6_MTU: usize = 1280;
/// The most that a UDP datagram can carry over both IPv4 and IPv6.
pub const MAX_UDP_BYTES: usize = 65535 - 20 - 8;
/// The longest plaintext that the kernels can seal: their keystream, less the Poly1305 key.
pub const MAX_BOX_BYTES: usize = STREAM_BLOCKS * 64 - 32;
/// A seed's keystream gives positions as 16-bit words.
const FIELD_BITS: core::ops::RangeInclusive<usize> = 2..=16;

/// A broken rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)] // The message of each rule explains its fields.
pub enum Violation {
    FieldSize { m: usize },
    Weight { t: usize },
    CodeTooLong { m: usize, n: usize },
    NoColumns { m: usize, n: usize, t: usize },
    RareSeeds { kem: KemParams },
    BlockWidth { x: usize },
    Zero { key: &'static str },
    Huge { key: &'static str, value: usize },
    BlockRows { rows: usize, y: usize },
    BlockColumns { columns: usize, x: usize },
    OverDatagram { phase: Kind, bytes: usize },
    Amplifies { phase: Kind, query: usize, reply: usize },
    OverMtu { phase: Kind, bytes: usize, mtu: usize },
    NoSetFits { kem: KemParams, mtu: usize, smallest_mtu: usize },
    OverBox { phase: Kind, bytes: usize },
    NotStandard { kem: KemParams },
}

fn require(holds: bool, otherwise: Violation) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(otherwise) }
}

impl KemParams {
    /// Checks that there is such a Goppa code.
    pub fn check(&self) -> Result<(), Violation> {
        let KemParams { m, n, t, .. } = *self;
        require(FIELD_BITS.contains(&m), Violation::FieldSize { m })?;
        require(t >= 2, Violation::Weight { t })?;
        require(n <= 1 << m, Violation::CodeTooLong { m, n })?;
        require(m.saturating_mul(t) < n, Violation::NoColumns { m, n, t })
    }

    /// Checks that there is such a code, and that a server would soon find a valid seed for it.
    pub fn check_usable(&self) -> Result<(), Violation> {
        self.check()?;
        let common = self.valid_seed_chance() * MAX_SEED_DRAWS as f64 >= 1.0;
        require(common, Violation::RareSeeds { kem: *self })
    }
}

impl Params {
    /// Checks the protocol's own rules, which no link or implementation changes.
    pub fn check(&self) -> Result<(), Violation> {
        let Params { kem, x, y, v, cookie_interval, .. } = *self;
        kem.check()?;
        require(x > 0 && x % 8 == 0, Violation::BlockWidth { x })?;
        for (key, value) in [("y", y), ("v", v), ("cookie_interval", cookie_interval as usize)] {
            require(value > 0, Violation::Zero { key })?;
        }
        for (key, value, bytes) in [("x", x, x / 8), ("y", y, y), ("v", v, v)] {
            require(bytes <= MAX_UDP_BYTES, Violation::Huge { key, value })?;
        }
        let (rows, columns) = (kem.rows(), kem.columns());
        require(self.block_rows() <= MAX_BLOCK_ROWS, Violation::BlockRows { rows, y })?;
        require(self.block_columns() <= MAX_BLOCK_COLUMNS, Violation::BlockColumns { columns, x })?;
        Kind::PLAIN.into_iter().try_for_each(|phase| {
            let (query, reply) = (self.query_bytes(phase), self.reply_bytes(phase));
            require(query <= MAX_UDP_BYTES, Violation::OverDatagram { phase, bytes: query })?;
            require(reply <= query, Violation::Amplifies { phase, query, reply })
        })
    }

    /// Checks the protocol's rules, and that every packet fits a link of this MTU.
    pub fn check_mtu(&self, mtu: usize) -> Result<(), Violation> {
        self.check()?;
        let phase = self.longest(Params::query_bytes);
        let bytes = self.query_bytes(phase);
        require(self.min_mtu() <= mtu, Violation::OverMtu { phase, bytes, mtu })
    }

    /// Checks the protocol's rules, and that this implementation can be built for the set.
    pub fn check_buildable(&self) -> Result<(), Violation> {
        self.check()?;
        let kem = self.kem;
        require(kem.is_standard(), Violation::NotStandard { kem })?;
        let phase = self.longest(Params::query_body_bytes);
        let bytes = self.query_body_bytes(phase);
        require(bytes <= MAX_BOX_BYTES, Violation::OverBox { phase, bytes })
    }

    /// The smallest MTU that carries a valid set.
    pub fn min_mtu(&self) -> usize {
        self.max_query_bytes() + HEADER_BYTES
    }

    fn longest(&self, size: fn(&Params, Kind) -> usize) -> Kind {
        Kind::PLAIN.into_iter().max_by_key(|&phase| size(self, phase)).unwrap_or(Kind::Block)
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shorten = |phase| match phase {
            Kind::Block => "lower x or y",
            Kind::Piece => "lower v",
            _ => "only a smaller KEM shortens it",
        };
        match *self {
            Violation::FieldSize { m } => {
                write!(f, "m is {m}, but must be {} to {}", FIELD_BITS.start(), FIELD_BITS.end())
            }
            Violation::Weight { t } => write!(f, "t is {t}, but must be at least 2"),
            Violation::CodeTooLong { m, n } => {
                write!(f, "n is {n}, but with m = {m} the field has only {} elements", 1u32 << m)
            }
            Violation::NoColumns { m, n, t } => {
                write!(f, "n is {n}, but must exceed m·t = {}", m as u128 * t as u128)
            }
            Violation::RareSeeds { kem } => write!(
                f,
                "a seed gives t = {} different positions below n = {} with a chance of {:.1e}, but \
                 phase 0 needs at least 1 in {MAX_SEED_DRAWS}; lower m or t, or raise n",
                kem.t,
                kem.n,
                kem.valid_seed_chance()
            ),
            Violation::BlockWidth { x } => {
                write!(f, "x is {x}, but must be a positive multiple of 8")
            }
            Violation::Zero { key } => write!(f, "{key} is 0, but must be at least 1"),
            Violation::Huge { key, value } => write!(
                f,
                "{key} is {value}, which makes a query longer than the {MAX_UDP_BYTES} bytes \
                 of a UDP datagram"
            ),
            Violation::BlockRows { rows, y } => write!(
                f,
                "y = {y} cuts {rows} rows into {} block rows, and with more than {MAX_BLOCK_ROWS} \
                 the nonce domains collide; y must be at least {}",
                rows.div_ceil(y),
                rows.div_ceil(MAX_BLOCK_ROWS)
            ),
            Violation::BlockColumns { columns, x } => write!(
                f,
                "x = {x} cuts {columns} columns into {} block columns, and with more than \
                 {MAX_BLOCK_COLUMNS} the nonce domains collide; x must be at least {}",
                columns.div_ceil(x),
                columns.div_ceil(MAX_BLOCK_COLUMNS).next_multiple_of(8)
            ),
            Violation::OverDatagram { phase, bytes } => write!(
                f,
                "query {} has {bytes} bytes, but a UDP datagram holds {MAX_UDP_BYTES}; {}",
                phase.name(),
                shorten(phase)
            ),
            Violation::Amplifies { phase, query, reply } => write!(
                f,
                "reply {0} has {reply} bytes, more than the {query} of query {0}, so the server \
                 would amplify forged traffic; raise x or y",
                phase.name()
            ),
            Violation::OverMtu { phase, bytes, mtu } => write!(
                f,
                "query {} has {bytes} bytes, {} with IPv6 and UDP, which is over the MTU of \
                 {mtu}; {}",
                phase.name(),
                bytes + HEADER_BYTES,
                shorten(phase)
            ),
            Violation::NoSetFits { kem, mtu, smallest_mtu } => write!(
                f,
                "no set of {kem} fits an MTU of {mtu}; the smallest MTU that works is \
                 {smallest_mtu}, for a query of {} bytes and {HEADER_BYTES} of IPv6 and UDP",
                smallest_mtu - HEADER_BYTES
            ),
            Violation::OverBox { phase, bytes } => write!(
                f,
                "the box of query {} holds {bytes} bytes, but the kernels seal at most \
                 {MAX_BOX_BYTES}; {}",
                phase.name(),
                shorten(phase)
            ),
            Violation::NotStandard { kem } => {
                write!(f, "{kem} with m = {} is not a standard KEM", kem.m)
            }
        }
    }
}

impl core::error::Error for Violation {}
