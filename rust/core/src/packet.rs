//! The one look-up of a datagram in the packet table.

use crate::nonce::{self, Direction, Prefix};
use crate::puzzle::Solution;
use mctiny_params::{
    KeySource, Kind, Lengths, MAX_BLOCK_COLUMNS, MAX_DATAGRAM_BYTES, NONCE_BYTES, Params,
};

/// What the last two bytes of a query name, and those of its reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The row of the table.
    pub kind: Kind,
    /// A block's row i, or a piece's index. For other kinds it is 0.
    pub row: u8,
    /// A block's column j. For other kinds it is 0.
    pub column: u8,
}

impl Position {
    /// The first position of a kind, which for most is the only one.
    pub const fn of(kind: Kind) -> Position {
        Position { kind, row: 0, column: 0 }
    }

    /// That of block K\[row, column\].
    pub const fn block(row: u8, column: u8) -> Position {
        Position { kind: Kind::Block, row, column }
    }

    /// That of a piece.
    pub const fn piece(index: u8) -> Position {
        Position { kind: Kind::Piece, row: index, column: 0 }
    }

    /// Whether a set has this position.
    pub fn exists(self, params: &Params) -> bool {
        let [rows, columns] = params.grid(self.kind);
        usize::from(self.row) < rows && usize::from(self.column) < columns
    }

    /// The nonce of this position: `prefix`, then the two position bytes.
    pub fn nonce(self, prefix: &Prefix, direction: Direction) -> [u8; NONCE_BYTES] {
        let [first, second] = self.kind.row().position[direction as usize];
        nonce::join(prefix, [first + 2 * self.row, second + self.column])
    }

    #[inline]
    fn parse(params: &Params, direction: Direction, bytes: [u8; 2]) -> Option<Position> {
        let kind = KINDS[direction as usize][usize::from(bytes[1])]?;
        let [first, second] = kind.row().position[direction as usize];
        let rows = bytes[0].checked_sub(first)?;
        let position = Position { kind, row: rows / 2, column: bytes[1] - second };
        (rows % 2 == 0 && position.exists(params)).then_some(position)
    }
}

/// For each direction, the one kind that a last byte can be of. All requests have the first one's reply.
static KINDS: [[Option<Kind>; 256]; 2] = [kinds(Direction::Query), kinds(Direction::Reply)];

const fn kinds(direction: Direction) -> [Option<Kind>; 256] {
    let (mut kinds, mut left) = ([None; _], Kind::ALL.len());
    while left > 0 {
        left -= 1;
        let kind = Kind::ALL[left];
        let [_, first] = kind.row().position[direction as usize];
        let mut columns = if matches!(kind, Kind::Block) { MAX_BLOCK_COLUMNS } else { 1 };
        while columns > 0 {
            columns -= 1;
            kinds[first as usize + columns] = Some(kind);
        }
    }
    kinds
}

/// A datagram whose position bytes and length are legal. Nothing in it is authenticated yet.
///
/// A tunnel's packet carries only a part of its nonce, so its `payload` and `prefix` mean nothing.
#[derive(Clone, Copy, Debug)]
pub struct Packet<'a> {
    /// What the last two bytes say.
    pub position: Position,
    /// The rest of the nonce.
    pub prefix: &'a Prefix,
    /// All that comes before the nonce, but for a solution.
    pub payload: &'a [u8],
    /// In a costly query, what may be the solution of a puzzle.
    pub solution: Option<&'a Solution>,
}

impl<'a> Packet<'a> {
    /// A query's box, and what follows that to yield its key.
    pub fn parts(&self, params: &Params) -> (&'a [u8], &'a [u8]) {
        self.payload.split_at(self.payload.len() - params.key_source_bytes(self.position.kind))
    }
}

/// The packet that a datagram is, by its position bytes and its length. If it is none, the error
/// has any kind that its position bytes name.
#[inline]
pub fn classify<'a>(
    params: &Params,
    direction: Direction,
    datagram: &'a [u8],
) -> Result<Packet<'a>, Option<Kind>> {
    let (rest, bytes) = datagram.split_last_chunk().ok_or(None)?;
    let position = Position::parse(params, direction, *bytes).ok_or(None)?;
    let kind = position.kind;
    let is_solved = |(_, query): &(_, &[u8])| {
        let is_costly = direction == Direction::Query && kind.takes_leading_solution();
        is_costly && query.len() + bytes.len() == params.query_bytes(kind)
    };
    let solved = rest.split_first_chunk().filter(is_solved);
    let rest = solved.map_or(rest, |(_, query)| query);
    let length = rest.len() + bytes.len();
    let fits = match (kind.row().lengths, direction) {
        (Lengths::Bodies(_), Direction::Query) => length == params.query_bytes(kind),
        (Lengths::Bodies(_), Direction::Reply) => length == params.reply_bytes(kind),
        (Lengths::AtLeast(least), _) => {
            (least[direction as usize]..=MAX_DATAGRAM_BYTES).contains(&length)
        }
    };
    let (payload, prefix) = rest.split_last_chunk().filter(|_| fits).ok_or(Some(kind))?;
    let solution = match kind.row().key {
        KeySource::Identity => prefix.last_chunk(),
        _ => solved.map(|(solution, _)| solution),
    };
    Ok(Packet { position, prefix, payload, solution })
}

/// Tells the datagrams that [`classify`] takes for a query 1. Nearly all of a server's are, so it works
/// out their form once.
#[inline]
pub(crate) fn block_test(params: &Params) -> impl Fn(&[u8]) -> bool + use<> {
    let (length, [rows, columns]) = (params.query_bytes(Kind::Block), params.grid(Kind::Block));
    let origin = Kind::Block.row().position[Direction::Query as usize];
    move |datagram| {
        let Some(&[first, second]) = datagram.last_chunk() else { return false };
        // An odd offset becomes a row that no set has.
        let row = usize::from(first).wrapping_sub(origin[0].into()).rotate_right(1);
        let column = usize::from(second).wrapping_sub(origin[1].into());
        datagram.len() == length && row < rows && column < columns
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloc::vec;
    use mctiny_params::DEFAULT;

    #[test]
    fn the_test_for_blocks_agrees_with_the_table() {
        for set in mctiny_params::SETS {
            let (is_block, length) = (block_test(set), set.query_bytes(Kind::Block));
            let mut datagram = vec![0; length + 1];
            for bytes in 0..=u16::MAX {
                *datagram.last_chunk_mut().unwrap() = bytes.to_le_bytes();
                for datagram in [0, 1, 2, length].map(|start| &datagram[start..]) {
                    let kind = classify(set, Direction::Query, datagram).map(|it| it.position.kind);
                    assert_eq!(is_block(datagram), kind == Ok(Kind::Block), "{bytes}");
                }
            }
        }
    }

    #[test]
    fn of_all_position_bytes_only_those_of_the_tables_queries_are_classified() {
        for kind in Kind::ALL {
            let length = kind.is_of_exchange().then(|| DEFAULT.query_bytes(kind));
            let mut datagram = vec![0; length.unwrap_or(MAX_DATAGRAM_BYTES)];
            let positions = (0..=u16::MAX).filter_map(|bytes| {
                *datagram.last_chunk_mut().unwrap() = bytes.to_le_bytes();
                let position = classify(DEFAULT, Direction::Query, &datagram).ok()?.position;
                assert!(datagram.ends_with(&position.nonce(&[0; _], Direction::Query)));
                (position.kind == kind).then_some(position)
            });
            assert_eq!(positions.count(), DEFAULT.packets(kind), "{kind:?}");
        }
    }
}
