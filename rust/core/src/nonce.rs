//! Nonce domains. Every nonce of the protocol is built here, from its position and direction.

use mctiny_params::{MAX_BLOCK_COLUMNS, NONCE_BYTES, NONCE_PREFIX_BYTES, Params, Phase, Suite};

/// The random part of a nonce: R, N or M.
pub type Prefix = [u8; NONCE_PREFIX_BYTES];

/// The nonce under which a seed E is expanded to e.
pub const SEED_NONCE: [u8; NONCE_BYTES] = [0; NONCE_BYTES];

/// The nonce under which E gives the hybrid suite's short-term secrets, which e must not reveal.
pub const SHORT_TERM_NONCE: [u8; NONCE_BYTES] = {
    let mut nonce = SEED_NONCE;
    nonce[0] = 1;
    nonce
};

/// The second position byte of block column 0.
const FIRST_COLUMN: u8 = 64;
/// The second position byte of a piece. It follows those of the 32 possible block columns.
const PIECE: u8 = FIRST_COLUMN + MAX_BLOCK_COLUMNS as u8;
const FINISH: [u8; 2] = [254, 255];
const REOPEN: [u8; 2] = [0, 1];
const OFFER: [u8; 2] = [0, 2];
const DEPOSIT: [u8; 2] = [0, 3];
const COMBINE: [u8; 2] = [254, 254];
/// Of a session's requests, by their ticket: a plain CZ, a hybrid CZ, and a reply's cookie.
pub(crate) const REQUESTS: [[u8; 2]; 3] = [[0, 4], [0, 5], [0, 6]];
pub(crate) const SESSION_REPLY: [u8; 2] = [1, 6];
pub(crate) const SESSION_COOKIE: [u8; 2] = [1, 7];
pub(crate) const CHUNK_QUERY: [u8; 2] = [0, 8];
pub(crate) const CHUNK_REPLY: [u8; 2] = [1, 8];

/// `prefix | position`.
pub(crate) fn join(prefix: &Prefix, position: [u8; 2]) -> [u8; NONCE_BYTES] {
    let mut nonce = [0; NONCE_BYTES];
    nonce[..NONCE_PREFIX_BYTES].copy_from_slice(prefix);
    nonce[NONCE_PREFIX_BYTES..].copy_from_slice(&position);
    nonce
}

/// What stands before a datagram's nonce, and that nonce's prefix and position bytes.
pub(crate) fn split(datagram: &[u8]) -> Option<(&[u8], &Prefix, [u8; 2])> {
    let (rest, position) = datagram.split_last_chunk()?;
    let (payload, prefix) = rest.split_last_chunk()?;
    Some((payload, prefix, *position))
}

/// Who sends a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From client to server.
    Query = 0,
    /// From server to client. Cookies take this direction too.
    Reply = 1,
}

/// A query's place in an exchange, which its reply shares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Position {
    /// Phase 0.
    Open,
    /// Phase 1, for block K\[row, column\].
    Block {
        /// The block row i, below r.
        row: u8,
        /// The block column j, below ℓ.
        column: u8,
    },
    /// Phase 2, for the piece of this index, below P.
    Piece(u8),
    /// Phase 3.
    Finish,
    /// The hybrid suite's second opening.
    Reopen,
    /// Its request for the short-term ML-KEM key.
    Offer,
    /// Its ciphertext for that key.
    Deposit,
    /// Its end.
    Combine,
}

impl Position {
    /// The phase that this position belongs to.
    pub fn phase(self) -> Phase {
        match self {
            Position::Open => Phase::Open,
            Position::Block { .. } => Phase::Block,
            Position::Piece(_) => Phase::Piece,
            Position::Finish => Phase::Finish,
            Position::Reopen => Phase::Reopen,
            Position::Offer => Phase::Offer,
            Position::Deposit => Phase::Deposit,
            Position::Combine => Phase::Combine,
        }
    }

    /// The block column, or 0 outside phase 1.
    pub(crate) fn column(self) -> usize {
        if let Position::Block { column, .. } = self { column.into() } else { 0 }
    }

    /// The nonce of this position: `prefix`, then the two position bytes.
    pub fn nonce(self, prefix: &Prefix, direction: Direction) -> [u8; NONCE_BYTES] {
        let [first, second] = match self {
            Position::Open => [0, 0],
            Position::Block { row, column } => [2 * row, FIRST_COLUMN + column],
            Position::Piece(index) => [2 * index, PIECE],
            Position::Finish => FINISH,
            Position::Reopen => REOPEN,
            Position::Offer => OFFER,
            Position::Deposit => DEPOSIT,
            Position::Combine => COMBINE,
        };
        join(prefix, [first | direction as u8, second])
    }
}

/// A datagram whose position bytes and length are legal. Nothing in it is authenticated yet.
#[derive(Clone, Copy, Debug)]
pub struct Packet<'a> {
    /// What the last two bytes say.
    pub position: Position,
    /// The rest of the nonce.
    pub prefix: &'a Prefix,
    /// All that comes before the nonce.
    pub payload: &'a [u8],
}

/// [`classify_in`] the plain suite.
pub fn classify<'a>(
    params: &Params,
    direction: Direction,
    datagram: &'a [u8],
) -> Option<Packet<'a>> {
    classify_in(Suite::Plain, params, direction, datagram)
}

/// Classifies a datagram by its nonce and length. `None` means that it must be dropped.
pub fn classify_in<'a>(
    suite: Suite,
    params: &Params,
    direction: Direction,
    datagram: &'a [u8],
) -> Option<Packet<'a>> {
    let (payload, prefix, [first, second]) = split(datagram)?;
    if first & 1 != direction as u8 {
        return None;
    }
    let index = first / 2;
    let position = match [first & !1, second] {
        [0, 0] => Position::Open,
        FINISH => Position::Finish,
        REOPEN => Position::Reopen,
        OFFER => Position::Offer,
        DEPOSIT => Position::Deposit,
        COMBINE => Position::Combine,
        [_, PIECE] if usize::from(index) < params.pieces() => Position::Piece(index),
        [_, FIRST_COLUMN..PIECE]
            if usize::from(index) < params.block_rows()
                && usize::from(second - FIRST_COLUMN) < params.block_columns() =>
        {
            Position::Block { row: index, column: second - FIRST_COLUMN }
        }
        _ => return None,
    };
    let length = match direction {
        Direction::Query => params.query_bytes(position.phase()),
        Direction::Reply => params.reply_bytes(position.phase()),
    };
    let is_legal = datagram.len() == length && suite.phases().contains(&position.phase());
    is_legal.then_some(Packet { position, prefix, payload })
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloc::vec;
    use mctiny_params::DEFAULT;

    #[test]
    fn of_all_position_bytes_only_those_of_an_exchanges_queries_are_classified() {
        for &phase in Suite::Plain.phases() {
            let mut datagram = vec![0; DEFAULT.query_bytes(phase)];
            let positions = (0..=u16::MAX).filter_map(|bytes| {
                *datagram.last_chunk_mut().unwrap() = bytes.to_le_bytes();
                let position = classify(DEFAULT, Direction::Query, &datagram)?.position;
                assert!(datagram.ends_with(&position.nonce(&[0; _], Direction::Query)));
                (position.phase() == phase).then_some(position)
            });
            assert_eq!(positions.count(), DEFAULT.packets(phase), "{phase:?}");
        }
    }
}
