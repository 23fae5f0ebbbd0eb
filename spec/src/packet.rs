//! The packet table, and the one function that reads a datagram by it.
//!
//! A query is `box | key source | nonce`, and the nonce's last two bytes name its [`Kind`]. A
//! [tunnel]'s packet ends with those two bytes too, but carries only a part of its nonce. The rows
//! of the paper's four kinds take their bytes from [`crate::nonce`] and their lengths from [`Params`].

use crate::bytes::{KEY_BYTES, Key, concat};
use crate::mlkem::{CIPHERTEXT_BYTES, ENCAPSULATION_KEY_BYTES};
use crate::nonce::{Direction, NONCE_BYTES, Nonce, PREFIX_BYTES, Position, Prefix, join_nonce};
use crate::params::{COOKIE_OVERHEAD, COOKIE0_BYTES, Params};
use crate::parse::{parse_position, split_nonce};
use crate::poly1305::TAG_BYTES;
use crate::secretbox;
use crate::server::DropReason;
use crate::session::{MAX_DATAGRAM_BYTES, OVERHEAD_BYTES, TICKET_BYTES, TicketKind};
use crate::tunnel;
use alloc::vec::Vec;

/// Bytes in the cookie CA, which stands where C0 does in a plain exchange.
pub const OPENING_COOKIE_BYTES: usize = COOKIE_OVERHEAD + 2 * KEY_BYTES;
/// Bytes in the cookie CW.
pub const DEPOSIT_COOKIE_BYTES: usize = PREFIX_BYTES + COOKIE_OVERHEAD + KEY_BYTES;
/// Bytes that make an Offer query as long as its reply.
pub const OFFER_PADDING_BYTES: usize = ENCAPSULATION_KEY_BYTES - COOKIE0_BYTES;
/// Bytes in a chunk's offset, or in the length of its key.
pub const NUMBER_BYTES: usize = 4;
/// Bytes in a chunk query beside its padding.
pub const CHUNK_QUERY_BYTES: usize = KEY_BYTES + NUMBER_BYTES + NONCE_BYTES;
/// Bytes in its reply beside the chunk.
pub const CHUNK_REPLY_BYTES: usize = 2 * NUMBER_BYTES + NONCE_BYTES;
/// Bytes in the solution of a [puzzle](crate::puzzle).
pub const SOLUTION_BYTES: usize = 6;

/// The position bytes under which a session's ticket is sealed. No packet has them.
pub const COOKIE_POSITION: [u8; 2] = [1, 7];
/// The last two bytes of a challenge, which no other reply has.
pub const CHALLENGE_POSITION: [u8; 2] = [1, 9];

/// What a query and its reply are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Phase 0, and the hybrid suite's first opening.
    Open,
    /// Phase 1, for block row i and block column j.
    Block(usize, usize),
    /// Phase 2, for piece p.
    Piece(usize),
    /// Phase 3.
    Finish,
    /// The hybrid suite's second opening.
    Reopen,
    /// The client asks for the server's short-term ML-KEM key.
    Offer,
    /// The client sends a ciphertext for that key.
    Deposit,
    /// The hybrid suite's end, in place of phase 3.
    Combine,
    /// A request in a session, with such a ticket.
    Request(TicketKind),
    /// The client asks for a part of a public key.
    Chunk,
    /// A packet of a tunnel. The client's counts as the query, and the server's as the reply.
    Tunnel,
}

/// The kinds that the paper does not have.
pub const ADDED_KINDS: [Kind; 9] = [
    Kind::Reopen,
    Kind::Offer,
    Kind::Deposit,
    Kind::Combine,
    Kind::Request(TicketKind::Cookie),
    Kind::Request(TicketKind::Plain),
    Kind::Request(TicketKind::Hybrid),
    Kind::Chunk,
    Kind::Tunnel,
];

/// What stands between a query's box and its nonce, and gives the server the box's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeySource {
    /// The hash of a long-term key, and a McEliece ciphertext for it.
    Identity,
    /// CA.
    OpeningCookie,
    /// C0.
    Cookie0,
    /// A session's ticket.
    Ticket(TicketKind),
    /// There is no key and no box. The hash of a public key and an offset follow the padding.
    Unsealed,
    /// Nothing: the key is in a tunnel's chain, and only [`tunnel::open`] can cut the packet.
    Chain,
}

/// The suites whose exchanges have a kind of packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suites {
    /// The paper's alone.
    Plain,
    /// The hybrid suite alone.
    Hybrid,
    /// Both, with the same bytes.
    Both,
    /// It is no part of an exchange.
    Neither,
}

/// What no parameter set changes about a kind of packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    /// The query's position bytes. The first is even.
    pub query: [u8; 2],
    /// The reply's. The first is odd.
    pub reply: [u8; 2],
    /// Where the query's key comes from.
    pub source: KeySource,
    /// Whose it is.
    pub suites: Suites,
}

/// The table.
pub fn row(kind: Kind) -> Row {
    match kind {
        Kind::Open => papers_row(Position::Open, KeySource::Identity, Suites::Both),
        Kind::Block(i, j) => papers_row(Position::Block(i, j), KeySource::Cookie0, Suites::Both),
        Kind::Piece(p) => papers_row(Position::Piece(p), KeySource::Cookie0, Suites::Both),
        Kind::Finish => papers_row(Position::Finish, KeySource::Cookie0, Suites::Plain),
        Kind::Reopen => added_row([0, 1], [1, 1], KeySource::OpeningCookie, Suites::Hybrid),
        Kind::Offer => added_row([0, 2], [1, 2], KeySource::Cookie0, Suites::Hybrid),
        Kind::Deposit => added_row([0, 3], [1, 3], KeySource::Cookie0, Suites::Hybrid),
        Kind::Combine => added_row([254, 254], [255, 254], KeySource::Cookie0, Suites::Hybrid),
        Kind::Request(ticket) => {
            let query = match ticket {
                TicketKind::Plain => [0, 4],
                TicketKind::Hybrid => [0, 5],
                TicketKind::Cookie => [0, 6],
            };
            added_row(query, [1, 6], KeySource::Ticket(ticket), Suites::Neither)
        }
        Kind::Chunk => added_row([0, 8], [1, 8], KeySource::Unsealed, Suites::Neither),
        Kind::Tunnel => added_row([0, 10], [1, 10], KeySource::Chain, Suites::Neither),
    }
}

fn papers_row(position: Position, source: KeySource, suites: Suites) -> Row {
    let query = crate::nonce::position_bytes(position, Direction::Query);
    let reply = crate::nonce::position_bytes(position, Direction::Reply);
    Row { query, reply, source, suites }
}

fn added_row(query: [u8; 2], reply: [u8; 2], source: KeySource, suites: Suites) -> Row {
    Row { query, reply, source, suites }
}

/// Bytes in a key source.
pub fn source_bytes(params: &Params, source: KeySource) -> usize {
    match source {
        KeySource::Identity => KEY_BYTES + params.ciphertext_bytes(),
        KeySource::OpeningCookie => OPENING_COOKIE_BYTES,
        KeySource::Cookie0 => COOKIE0_BYTES,
        KeySource::Ticket(_) => TICKET_BYTES,
        KeySource::Unsealed => KEY_BYTES + NUMBER_BYTES,
        KeySource::Chain => 0,
    }
}

/// Bytes in the shortest query of a kind. In an exchange, that is its only length without a solution.
pub fn query_bytes(params: &Params, kind: Kind) -> usize {
    let around = TAG_BYTES + source_bytes(params, row(kind).source) + NONCE_BYTES;
    match kind {
        Kind::Open => params.query_bytes(Position::Open),
        Kind::Block(i, j) => params.query_bytes(Position::Block(i, j)),
        Kind::Piece(p) => params.query_bytes(Position::Piece(p)),
        Kind::Finish => params.query_bytes(Position::Finish),
        Kind::Reopen => around + CIPHERTEXT_BYTES,
        Kind::Offer => around + OFFER_PADDING_BYTES,
        Kind::Deposit => around + CIPHERTEXT_BYTES,
        Kind::Combine => around + params.syndrome_bytes() + 2 * KEY_BYTES + DEPOSIT_COOKIE_BYTES,
        Kind::Request(_) => OVERHEAD_BYTES,
        Kind::Chunk => CHUNK_QUERY_BYTES,
        Kind::Tunnel => tunnel::OVERHEAD_BYTES + 1,
    }
}

/// Bytes in the longest. Outside an exchange, the client chooses the length.
pub fn longest_query_bytes(params: &Params, kind: Kind) -> usize {
    match row(kind).suites {
        Suites::Neither => MAX_DATAGRAM_BYTES,
        _ => query_bytes(params, kind),
    }
}

/// Whether a solution can stand before the query. These are the costly queries that have no R.
pub fn takes_leading_solution(kind: Kind) -> bool {
    row(kind).suites == Suites::Hybrid
}

/// Bytes of plaintext in the shortest query, for a step of an exchange or a request.
pub fn query_body_bytes(params: &Params, kind: Kind) -> usize {
    query_bytes(params, kind) - TAG_BYTES - source_bytes(params, row(kind).source) - NONCE_BYTES
}

/// Bytes in a reply, beside a session's message, a chunk or a tunnel's payload.
pub fn reply_bytes(params: &Params, kind: Kind) -> usize {
    let around = TAG_BYTES + NONCE_BYTES;
    match kind {
        Kind::Open => params.reply_bytes(Position::Open),
        Kind::Block(i, j) => params.reply_bytes(Position::Block(i, j)),
        Kind::Piece(p) => params.reply_bytes(Position::Piece(p)),
        Kind::Finish => params.reply_bytes(Position::Finish),
        Kind::Reopen => around + COOKIE0_BYTES,
        Kind::Offer => around + ENCAPSULATION_KEY_BYTES,
        Kind::Deposit => around + COOKIE0_BYTES + DEPOSIT_COOKIE_BYTES,
        Kind::Combine => params.reply_bytes(Position::Finish) + KEY_BYTES,
        Kind::Request(_) => OVERHEAD_BYTES,
        Kind::Chunk => CHUNK_REPLY_BYTES,
        Kind::Tunnel => tunnel::OVERHEAD_BYTES,
    }
}

/// The last two bytes of a nonce.
pub fn position_bytes(kind: Kind, direction: Direction) -> [u8; 2] {
    match direction {
        Direction::Query => row(kind).query,
        Direction::Reply => row(kind).reply,
    }
}

/// `prefix | position bytes`.
pub fn nonce(prefix: &Prefix, kind: Kind, direction: Direction) -> Nonce {
    join_nonce(prefix, position_bytes(kind, direction))
}

/// The kind of one of the paper's positions.
pub fn papers_kind(position: Position) -> Kind {
    match position {
        Position::Open => Kind::Open,
        Position::Block(i, j) => Kind::Block(i, j),
        Position::Piece(p) => Kind::Piece(p),
        Position::Finish => Kind::Finish,
    }
}

/// The kind that has these bytes in this direction, if there is one. The three requests share their
/// reply's bytes, which read as the first of them.
pub fn parse_kind(params: &Params, bytes: [u8; 2], direction: Direction) -> Option<Kind> {
    match parse_position(params, bytes, direction) {
        Some(position) => Some(papers_kind(position)),
        None => added_kind(bytes, direction),
    }
}

fn added_kind(bytes: [u8; 2], direction: Direction) -> Option<Kind> {
    let mut found = None;
    for i in 0..ADDED_KINDS.len() {
        if found.is_none() && position_bytes(ADDED_KINDS[i], direction) == bytes {
            found = Some(ADDED_KINDS[i]);
        }
    }
    found
}

/// A query, cut into its parts. Of a tunnel's packet, only the kind and the length mean anything.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    /// What the nonce's last two bytes name.
    pub kind: Kind,
    /// Bytes in the datagram, beside a solution that stands before it.
    pub length: usize,
    /// The box, or a chunk query's padding.
    pub sealed: Vec<u8>,
    /// What the row's [`KeySource`] says.
    pub key_source: Vec<u8>,
    /// The nonce's prefix.
    pub prefix: Prefix,
}

/// Cuts a datagram that has a query's position bytes, and a length that such a query may have.
pub fn classify(params: &Params, datagram: &[u8]) -> Result<Packet, DropReason> {
    let (prefix, bytes) = split_nonce(datagram).ok_or(DropReason::Malformed)?;
    let kind = parse_kind(params, bytes, Direction::Query).ok_or(DropReason::Malformed)?;
    let is_solved = takes_leading_solution(kind)
        && datagram.len() == SOLUTION_BYTES + query_bytes(params, kind);
    let first = if is_solved { SOLUTION_BYTES } else { 0 };
    let length = datagram.len() - first;
    if length < query_bytes(params, kind) || length > longest_query_bytes(params, kind) {
        return Err(DropReason::Malformed);
    }
    let end = datagram.len() - NONCE_BYTES;
    let start = end - source_bytes(params, row(kind).source);
    let (sealed, key_source) = (datagram[first..start].to_vec(), datagram[start..end].to_vec());
    Ok(Packet { kind, length, sealed, key_source, prefix })
}

/// The body of a query.
pub fn open_query(packet: &Packet, key: &Key) -> Result<Vec<u8>, DropReason> {
    let nonce = nonce(&packet.prefix, packet.kind, Direction::Query);
    secretbox::open(&packet.sealed, &nonce, key).ok_or(DropReason::BadQuery)
}

/// `AE(answer : nonce : key) | nonce`, which is the reply to a query of an exchange.
pub fn seal_reply(answer: &[u8], prefix: &Prefix, kind: Kind, key: &Key) -> Vec<u8> {
    let nonce = nonce(prefix, kind, Direction::Reply);
    concat(&secretbox::seal(answer, &nonce, key), &nonce)
}
