//! Puzzles, by which a client goes first at a server that is short of time.
//!
//! | packet | bytes |
//! |---|---|
//! | challenge | salt, epoch, bits, the query's position bytes, its prefix, and [`CHALLENGE_POSITION`] |
//! | query 0 with a solution | the last [`SOLUTION_BYTES`] of R are the solution |
//! | a hybrid step with one | the solution, then the query |
//!
//! When to send a challenge, and whom to let go first, takes a memory and a clock. So the challenge
//! is one of the server's [inputs](crate::endpoint::Inputs), and a solution changes no reply.

use crate::bytes::{bit_slice, concat, padding_is_zero};
use crate::labels::{PUZZLE, labelled_hash};
use crate::nonce::{Direction, PREFIX_BYTES, Prefix, join_nonce, prefix_at};
use crate::packet::{
    CHALLENGE_POSITION, Kind, Packet, SOLUTION_BYTES, position_bytes, takes_leading_solution,
};
use alloc::vec::Vec;

/// Bytes in a salt.
pub const SALT_BYTES: usize = 16;
/// Bytes in a challenge.
pub const CHALLENGE_BYTES: usize = SALT_BYTES + 4 + PREFIX_BYTES + 2;
/// The most zero bits that a challenge asks for.
pub const MAX_BITS: u8 = 24;
/// The bytes of a prefix that a solution leaves as they are.
pub const SUBJECT_BYTES: usize = PREFIX_BYTES - SOLUTION_BYTES;

/// What a server asks of one source address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Challenge {
    /// A keyed hash of that address.
    pub salt: [u8; SALT_BYTES],
    /// It names the hash's key, and is the first byte of each solution.
    pub epoch: u8,
    /// The zero bits that a solution's hash starts with.
    pub bits: u8,
}

/// Whether a query costs a public-key operation, and so can get a challenge.
pub fn is_costly(kind: Kind) -> bool {
    match kind {
        Kind::Open => true,
        _ => takes_leading_solution(kind),
    }
}

/// The datagram that a costly query gets in place of its reply.
pub fn challenge_reply(challenge: &Challenge, packet: &Packet) -> Vec<u8> {
    // All of the salt. The range bounds the reply's length.
    let terms = concat(&challenge.salt[0..SALT_BYTES], &[challenge.epoch, challenge.bits]);
    let head = concat(&terms, &position_bytes(packet.kind, Direction::Query));
    concat(&head, &join_nonce(&packet.prefix, CHALLENGE_POSITION))
}

/// The challenge in a datagram, if it is one for the query of this kind and prefix.
pub fn accept_challenge(kind: Kind, prefix: &Prefix, datagram: &[u8]) -> Option<Challenge> {
    let asked = position_bytes(kind, Direction::Query);
    let tail = concat(&asked, &join_nonce(prefix, CHALLENGE_POSITION));
    if datagram.len() != CHALLENGE_BYTES || datagram[SALT_BYTES + 2..CHALLENGE_BYTES] != tail {
        return None;
    }
    let mut salt = [0; SALT_BYTES];
    for i in 0..SALT_BYTES {
        salt[i] = datagram[i];
    }
    let (epoch, bits) = (datagram[SALT_BYTES], datagram[SALT_BYTES + 1]);
    if bits > MAX_BITS { None } else { Some(Challenge { salt, epoch, bits }) }
}

/// Whether these bytes solve a challenge for the query of this kind and prefix.
pub fn solves(challenge: &Challenge, kind: Kind, prefix: &Prefix, solution: &[u8]) -> bool {
    let (subject, asked) = (&prefix[0..SUBJECT_BYTES], position_bytes(kind, Direction::Query));
    let digest = labelled_hash(PUZZLE, &[&challenge.salt, subject, &asked, solution]);
    let start = bit_slice(&digest, 0, challenge.bits as usize);
    solution.len() == SOLUTION_BYTES && solution[0] == challenge.epoch && padding_is_zero(&start, 0)
}

/// R with a solution. The client seals the same body again under it.
pub fn solved_prefix(prefix: &Prefix, solution: &[u8]) -> Prefix {
    prefix_at(&concat(&prefix[0..SUBJECT_BYTES], solution), 0)
}

/// A hybrid step's query with a solution.
pub fn solved_query(query: &[u8], solution: &[u8]) -> Vec<u8> {
    concat(solution, query)
}
