//! Solving puzzles by the spec's check.

use mctiny_spec::bytes::{concat, integer_bytes};
use mctiny_spec::nonce::Prefix;
use mctiny_spec::packet::{Kind, SOLUTION_BYTES};
use mctiny_spec::puzzle::{Challenge, solves};

/// The queries that can get a challenge.
pub const COSTLY: [Kind; 5] = [Kind::Open, Kind::Reopen, Kind::Offer, Kind::Deposit, Kind::Combine];

/// The epoch, and then the number in little-endian order.
pub fn candidate(epoch: u8, number: u64) -> Vec<u8> {
    concat(&[epoch], &integer_bytes(number, SOLUTION_BYTES - 1))
}

/// The solutions among the [`candidate`]s, in order.
pub fn solutions(
    challenge: &Challenge,
    kind: Kind,
    prefix: &Prefix,
) -> impl Iterator<Item = Vec<u8>> {
    let candidates = (0..).map(|number| candidate(challenge.epoch, number));
    candidates.filter(move |solution| solves(challenge, kind, prefix, solution))
}

/// The first of the [`solutions`].
pub fn solve(challenge: &Challenge, kind: Kind, prefix: &Prefix) -> Vec<u8> {
    solutions(challenge, kind, prefix).next().expect("the search has no end")
}
