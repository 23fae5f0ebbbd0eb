//! Solving puzzles by the spec's check.

use mctiny_spec::bytes::{Key, concat, integer_bytes};
use mctiny_spec::nonce::{Position, Prefix};
use mctiny_spec::packet::{Kind, SOLUTION_BYTES, classify, open_query};
use mctiny_spec::puzzle::{Challenge, solved_prefix, solved_query, solves};
use mctiny_spec::{Params, client::seal_query};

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

/// A costly query, whose box is under `key`, as it is sent again with these bytes for a solution.
pub fn with_solution(params: &Params, solution: &[u8], query: &[u8], key: &Key) -> Vec<u8> {
    let packet = classify(params, query).expect("a query");
    if packet.kind != Kind::Open {
        return solved_query(query, solution);
    }
    let (body, prefix) = (open_query(&packet, key), solved_prefix(&packet.prefix, solution));
    seal_query(&body.expect("its key"), &packet.key_source, &prefix, Position::Open, key)
}

/// The same with its first solution.
pub fn solved(params: &Params, challenge: &Challenge, query: &[u8], key: &Key) -> Vec<u8> {
    let packet = classify(params, query).expect("a query");
    with_solution(params, &solve(challenge, packet.kind, &packet.prefix), query, key)
}
