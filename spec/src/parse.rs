//! Reading the nonce that ends a datagram.

use crate::nonce::{
    Direction, FIRST_BLOCK_COLUMN, NONCE_BYTES, PIECE_DOMAIN, Position, Prefix, position_bytes,
    prefix_at,
};
use crate::params::Params;

/// Whether an exchange with these parameters has such a position.
pub fn position_exists(params: &Params, position: Position) -> bool {
    match position {
        Position::Block(i, j) => i < params.block_rows() && j < params.block_columns(),
        Position::Piece(p) => p < params.pieces(),
        _ => true,
    }
}

/// The position that has these bytes in this direction, if there is one.
pub fn parse_position(params: &Params, bytes: [u8; 2], direction: Direction) -> Option<Position> {
    let (index, domain) = (bytes[0] as usize / 2, bytes[1] as usize);
    let position = if domain < FIRST_BLOCK_COLUMN {
        Position::Open
    } else if domain < PIECE_DOMAIN {
        Position::Block(index, domain - FIRST_BLOCK_COLUMN)
    } else if domain == PIECE_DOMAIN {
        Position::Piece(index)
    } else {
        Position::Finish
    };
    if position_exists(params, position) && position_bytes(position, direction) == bytes {
        Some(position)
    } else {
        None
    }
}

/// The prefix and position of the nonce that ends a datagram, if a legal one does.
pub fn parse_nonce(
    params: &Params,
    datagram: &[u8],
    direction: Direction,
) -> Option<(Prefix, Position)> {
    let (prefix, suffix) = split_nonce(datagram)?;
    let position = parse_position(params, suffix, direction)?;
    Some((prefix, position))
}

/// The two parts of the nonce that ends a datagram, if it is long enough.
pub fn split_nonce(datagram: &[u8]) -> Option<(Prefix, [u8; 2])> {
    let len = datagram.len();
    if len < NONCE_BYTES {
        return None;
    }
    Some((prefix_at(datagram, len - NONCE_BYTES), [datagram[len - 2], datagram[len - 1]]))
}
