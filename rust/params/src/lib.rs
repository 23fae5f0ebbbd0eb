//! McTiny parameter sets, and every size that follows from them.
//!
//! [`SETS`] is the one place where a built-in set is written down: the Jasmin parameters, the
//! driver and the vectors are all derived from it.

#![no_std]

mod kem;
pub mod layout;
mod sets;
mod sizes;

pub use kem::KemParams;
pub use sets::{DEFAULT, SETS, by_name};
pub use sizes::*;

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
