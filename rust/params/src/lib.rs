//! McTiny parameter sets, and every size that follows from them.
//!
//! [`BUILT_IN`] is the one place where a built-in set is written down: the Jasmin parameters, the
//! driver and the vectors are all derived from it.

#![no_std]

mod bytes;
mod kem;
pub mod layout;
mod packets;
mod rules;
pub mod search;
mod seeds;
mod sets;
mod sizes;
mod standard;
mod suite;
pub mod workspace;

pub use bytes::*;
pub use kem::KemParams;
pub use packets::{
    CHALLENGE_POSITION, Cost, KeySource, Kind, Lengths, Part, Row, Size, TICKET_POSITION,
};
pub use rules::*;
pub use sets::{BUILT_IN, DEFAULT, SETS, by_name};
pub use standard::UnknownKem;
pub use suite::Suite;

/// A parameter set: a KEM, and how its public key is cut into packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Params {
    /// The name that commands and state directories use.
    pub name: &'static str,
    /// The KEM of both the long-term and the short-term key.
    pub kem: KemParams,
    /// Columns in a block, a multiple of 8.
    pub x: usize,
    /// Rows in a block.
    pub y: usize,
    /// Block rows in a piece.
    pub v: usize,
    /// Seconds between rotations of the cookie key.
    pub cookie_interval: u32,
}

impl Params {
    /// A set with this KEM and these x, y and v, and the paper's cookie interval. It may be
    /// invalid: see [`Params::check`].
    pub const fn unnamed(kem: KemParams, [x, y, v]: [usize; 3]) -> Params {
        Params { name: "", kem, x, y, v, cookie_interval: 60 }
    }

    /// Seconds after an exchange by which its cookie keys are erased, so that a thief of the
    /// server learns nothing of it (section 7.1 of the paper).
    pub const fn erasure_seconds(&self) -> u64 {
        COOKIE_KEY_WINDOW as u64 * self.cookie_interval as u64
    }

    /// The same against an attacker who replays the client's packets, and so has the server make
    /// fresh cookies until the last that the client sent has expired (section 7.2).
    pub const fn erasure_seconds_under_attack(&self) -> u64 {
        2 * self.erasure_seconds() - self.cookie_interval as u64
    }
}
