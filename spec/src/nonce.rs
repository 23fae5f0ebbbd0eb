//! Nonce domains. A nonce is a random prefix and two bytes that name a packet's position and
//! direction, and every packet ends with its nonce.

/// Bytes in the random part of a nonce.
pub const PREFIX_BYTES: usize = 22;
/// Bytes in a nonce.
pub const NONCE_BYTES: usize = PREFIX_BYTES + 2;
/// With more block rows than this, the first position byte wraps.
pub const MAX_BLOCK_ROWS: usize = 128;
/// With more block columns than this, the second position byte runs into that of phase 2.
pub const MAX_BLOCK_COLUMNS: usize = 32;

/// The second position byte of block column 0.
pub const FIRST_BLOCK_COLUMN: usize = 64;
/// That of every piece.
pub const PIECE_DOMAIN: usize = FIRST_BLOCK_COLUMN + MAX_BLOCK_COLUMNS;

/// The random part of a nonce: the client's R, or the server's N or M.
pub type Prefix = [u8; PREFIX_BYTES];
/// A whole nonce.
pub type Nonce = [u8; NONCE_BYTES];

/// Where in an exchange a query and its reply stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// Phase 0.
    Open,
    /// Phase 1, for block row i and block column j.
    Block(usize, usize),
    /// Phase 2, for piece p.
    Piece(usize),
    /// Phase 3.
    Finish,
}

/// Who seals under a nonce.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The client.
    Query,
    /// The server.
    Reply,
}

/// The last two bytes of a nonce. The first is even in a query and odd in a reply.
pub fn position_bytes(position: Position, direction: Direction) -> [u8; 2] {
    let parity = match direction {
        Direction::Query => 0,
        Direction::Reply => 1,
    };
    match position {
        Position::Open => [parity as u8, 0],
        Position::Block(i, j) => [(2 * i + parity) as u8, (FIRST_BLOCK_COLUMN + j) as u8],
        Position::Piece(p) => [(2 * p + parity) as u8, PIECE_DOMAIN as u8],
        Position::Finish => [(254 + parity) as u8, 255],
    }
}

/// `prefix | position bytes`.
pub fn nonce(prefix: &Prefix, position: Position, direction: Direction) -> Nonce {
    join_nonce(prefix, position_bytes(position, direction))
}

/// `prefix | suffix`.
pub fn join_nonce(prefix: &Prefix, suffix: [u8; 2]) -> Nonce {
    let mut nonce = [0; NONCE_BYTES];
    for i in 0..PREFIX_BYTES {
        nonce[i] = prefix[i];
    }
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
