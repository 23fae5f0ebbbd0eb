//! The hybrid suite's nonce domains.

use crate::nonce::{Direction, NONCE_BYTES, Nonce, PREFIX_BYTES, Position, Prefix, parse_position};
use crate::params::Params;

const REOPEN_DOMAIN: u8 = 1;
const OFFER_DOMAIN: u8 = 2;
const DEPOSIT_DOMAIN: u8 = 3;
const COMBINE_DOMAIN: u8 = 254;

/// Where in a hybrid exchange a query and its reply stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The first opening, which has the form and the position bytes of phase 0.
    Open,
    /// The second opening.
    Reopen,
    /// Phase 1, for block row i and block column j.
    Block(usize, usize),
    /// Phase 2, for piece p.
    Piece(usize),
    /// The client asks for the server's short-term ML-KEM key.
    Offer,
    /// The client sends a ciphertext for that key.
    Deposit,
    /// The end, in place of phase 3.
    Combine,
}

/// The last two bytes of a nonce. The first is even in a query and odd in a reply.
pub fn position_bytes(step: Step, direction: Direction) -> [u8; 2] {
    let parity = match direction {
        Direction::Query => 0,
        Direction::Reply => 1,
    };
    match step {
        Step::Open => crate::nonce::position_bytes(Position::Open, direction),
        Step::Reopen => [parity, REOPEN_DOMAIN],
        Step::Block(i, j) => crate::nonce::position_bytes(Position::Block(i, j), direction),
        Step::Piece(p) => crate::nonce::position_bytes(Position::Piece(p), direction),
        Step::Offer => [parity, OFFER_DOMAIN],
        Step::Deposit => [parity, DEPOSIT_DOMAIN],
        Step::Combine => [254 + parity, COMBINE_DOMAIN],
    }
}

/// The step that has these bytes in this direction, if there is one.
pub fn parse_step(params: &Params, bytes: [u8; 2], direction: Direction) -> Option<Step> {
    let step = if bytes[1] == REOPEN_DOMAIN {
        Step::Reopen
    } else if bytes[1] == OFFER_DOMAIN {
        Step::Offer
    } else if bytes[1] == DEPOSIT_DOMAIN {
        Step::Deposit
    } else {
        match parse_position(params, bytes, direction) {
            Some(position) => match position {
                Position::Open => Step::Open,
                Position::Block(i, j) => Step::Block(i, j),
                Position::Piece(p) => Step::Piece(p),
                Position::Finish => Step::Combine,
            },
            None => Step::Combine,
        }
    };
    if position_bytes(step, direction) == bytes { Some(step) } else { None }
}

/// `prefix | position bytes`.
pub fn nonce(prefix: &Prefix, step: Step, direction: Direction) -> Nonce {
    let suffix = position_bytes(step, direction);
    let mut nonce = crate::nonce::nonce(prefix, Position::Open, direction);
    nonce[PREFIX_BYTES] = suffix[0];
    nonce[PREFIX_BYTES + 1] = suffix[1];
    nonce
}

/// The prefix that starts at byte `start`.
pub fn prefix_at(bytes: &[u8], start: usize) -> Prefix {
    let mut prefix = [0; PREFIX_BYTES];
    for i in 0..PREFIX_BYTES {
        prefix[i] = bytes[start + i];
    }
    prefix
}

/// The prefix and step of the nonce that ends a datagram, if a legal one does.
pub fn parse_nonce(
    params: &Params,
    datagram: &[u8],
    direction: Direction,
) -> Option<(Prefix, Step)> {
    let len = datagram.len();
    if len < NONCE_BYTES {
        return None;
    }
    let step = parse_step(params, [datagram[len - 2], datagram[len - 1]], direction)?;
    Some((prefix_at(datagram, len - NONCE_BYTES), step))
}
