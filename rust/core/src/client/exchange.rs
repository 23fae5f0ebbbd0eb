//! The client's protocol steps (Figure 1 of the paper), with no notion of time.
//!
//! A position's nonce is fixed by N, so the client must never seal two bodies for one position.
//! That holds here because each part of a body is written once: the short-term key when the
//! exchange is made, and N, a block cookie or a piece by the first reply for its position. C0
//! changes, but travels outside the box.

use super::matrix::{cut_block, join_pieces};
use crate::Key;
use crate::nonce::{Direction, Packet, Position, Prefix, classify};
use alloc::{boxed::Box, vec, vec::Vec};
use core::cell::Cell;
use core::fmt;
use core::ops::Range;
use mctiny_kernels::{Backend, Boxes, Open, Seal, Unavailable};
use mctiny_params::{
    COOKIE0_BYTES, EXTENSION_BYTES, HASH_BYTES, Params, Phase, SESSION_COOKIE_BYTES, TAG_BYTES,
};
use zeroize::Zeroizing;

/// The client's short-term key pair (k, K). It serves one exchange, which then drops it, and it
/// should wipe itself when dropped.
pub trait ShortTermKey {
    /// K, the same bytes on every call.
    fn public_key(&self) -> &[u8];
    /// Decapsulates with k. `None` if the KEM refuses the ciphertext or rejects it implicitly.
    fn decapsulate(self, ciphertext: &[u8]) -> Option<Key>;
}

/// The random values behind query 0. They must be fresh for each exchange.
#[derive(Debug)]
pub struct Opening {
    /// H(pk) of the server's long-term key.
    pub server_key_hash: [u8; HASH_BYTES],
    /// An encapsulation to that key.
    pub ciphertext: Vec<u8>,
    /// S, the key that was encapsulated.
    pub packet_key: Key,
    /// R.
    pub prefix: Prefix,
}

/// The result of an exchange, and all that is left of it.
#[derive(Debug)]
pub struct Session {
    /// Z.
    pub key: Key,
    /// CZ, from which the server can recover Z.
    pub cookie: [u8; SESSION_COOKIE_BYTES],
    /// M, which the server needs to open CZ.
    pub prefix: Prefix,
}

/// Why an exchange cannot be set up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetupError {
    /// The back end does not run here.
    Backend(Unavailable),
    /// The ciphertext or the short-term key has not the length of this set's.
    OtherKem(&'static str),
}

impl fmt::Display for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            SetupError::Backend(cause) => cause.fmt(f),
            SetupError::OtherKem(set) => {
                write!(f, "the ciphertext or the short-term key is not of the KEM of {set}")
            }
        }
    }
}

impl core::error::Error for SetupError {}

/// Why a datagram is not accepted. Only the last two change the exchange: they end it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// Its position bytes or its length are not those of a reply to this step.
    Malformed,
    /// It answers a query that was not made, or the exchange is over.
    Unasked,
    /// Its box does not open under S.
    Forged,
    /// It is authentic, but its position has been answered before.
    Duplicate(Position),
    /// Reply 3 is authentic, and holds another syndrome than query 3 did.
    WrongSyndrome,
    /// Reply 3 is authentic, and its ciphertext does not decapsulate.
    BadCiphertext,
}

/// What an accepted reply brought.
#[derive(Debug)]
pub enum Accepted {
    /// The first answer for this position of phase 0, 1 or 2.
    Step(Position),
    /// The end of the exchange.
    Session(Session),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Unasked,
    /// `renewals` is the count of that name when the position's first query was made.
    Asked {
        renewals: usize,
    },
    Answered,
}

/// One run of the protocol, from query 0 to the session key.
///
/// Each `query` method gives the datagram for its position, and may be called again to resend
/// it. It gives `None` if there is no such position, if a reply that the query needs is missing,
/// or if the exchange is over.
pub struct Exchange<K> {
    params: Params,
    /// `None` once reply 3 has come. Boxed, so that moving the exchange leaves no copy of S.
    live: Option<Box<Live<K>>>,
}

/// All that is secret here wipes itself. That includes the cookies, which stand for e to whoever
/// also steals a cookie key.
struct Live<K> {
    params: Params,
    boxes: Boxes,
    opening: Opening,
    short_term_key: K,
    /// N, once reply 0 has come.
    prefix: Prefix,
    cookie0: Zeroizing<[u8; COOKIE0_BYTES]>,
    /// How often `cookie0` has changed.
    renewals: usize,
    /// By [`slot`].
    status: Vec<Status>,
    /// Row by row, and then zeros as filler up to a whole number of pieces.
    block_cookies: Zeroizing<Vec<u8>>,
    pieces: Zeroizing<Vec<u8>>,
}

impl<K: ShortTermKey> Exchange<K> {
    /// Takes over the secrets of one exchange.
    pub fn new(
        params: &Params,
        backend: Backend,
        opening: Opening,
        short_term_key: K,
    ) -> Result<Self, SetupError> {
        if opening.ciphertext.len() != params.kem.ciphertext_bytes()
            || short_term_key.public_key().len() != params.kem.public_key_bytes()
        {
            return Err(SetupError::OtherKem(params.name));
        }
        let live = Live {
            params: *params,
            boxes: Boxes::new(backend).map_err(SetupError::Backend)?,
            opening,
            short_term_key,
            prefix: Prefix::default(),
            cookie0: [0; COOKIE0_BYTES].into(),
            renewals: 0,
            status: vec![Status::Unasked; params.total_packets()],
            block_cookies: vec![0; params.pieces() * params.query_body_bytes(Phase::Piece)].into(),
            pieces: vec![0; params.pieces() * params.piece_bytes()].into(),
        };
        Ok(Exchange { params: *params, live: Some(Box::new(live)) })
    }

    /// The parameter set.
    pub fn params(&self) -> &Params {
        &self.params
    }

    /// Whether the replies that this position's query needs have all come.
    pub fn is_ready(&self, position: Position) -> bool {
        self.live.as_ref().is_some_and(|live| live.is_ready(position))
    }

    /// Whether a query for this position, which must exist, has been made.
    pub(super) fn was_asked(&self, position: Position) -> bool {
        let slot = slot(&self.params, position);
        self.live.as_ref().is_some_and(|live| live.status[slot] != Status::Unasked)
    }

    /// Ends the exchange, and erases its secrets.
    pub fn erase(&mut self) {
        self.live = None;
    }

    /// The query for any position.
    pub fn query(&mut self, position: Position) -> Option<Vec<u8>> {
        match position {
            Position::Open => self.query0(),
            Position::Block { row, column } => self.query1(row, column),
            Position::Piece(index) => self.query2(index),
            Position::Finish => self.query3(),
        }
    }

    /// Query 0: the encapsulation of S, and an empty extension field.
    pub fn query0(&mut self) -> Option<Vec<u8>> {
        Some(self.ready(Position::Open)?.seal_query(Position::Open, &[0; EXTENSION_BYTES]))
    }

    /// Query 1: the block K\[row, column\] of the short-term public key.
    pub fn query1(&mut self, row: u8, column: u8) -> Option<Vec<u8>> {
        let position = Position::Block { row, column };
        let live = self.ready(position)?;
        let key = live.short_term_key.public_key();
        let block = cut_block(&live.params, key, row.into(), column.into());
        Some(live.seal_query(position, &block))
    }

    /// Query 2: the block cookies of one piece.
    pub fn query2(&mut self, index: u8) -> Option<Vec<u8>> {
        let position = Position::Piece(index);
        let live = self.ready(position)?;
        let len = live.params.query_body_bytes(Phase::Piece);
        let cookies = live.block_cookies[usize::from(index) * len..][..len].to_vec();
        Some(live.seal_query(position, &Zeroizing::new(cookies)))
    }

    /// Query 3: the syndrome c.
    pub fn query3(&mut self) -> Option<Vec<u8>> {
        let live = self.ready(Position::Finish)?;
        let syndrome = join_pieces(&live.params, &live.pieces);
        Some(live.seal_query(Position::Finish, &syndrome))
    }

    /// Accepts a reply of any phase.
    pub fn accept(&mut self, datagram: &[u8]) -> Result<Accepted, Refusal> {
        let packet = classify(&self.params, Direction::Reply, datagram);
        match packet.ok_or(Refusal::Malformed)?.position.phase() {
            Phase::Open => self.accept_reply0(datagram).map(Accepted::Step),
            Phase::Block => self.accept_reply1(datagram).map(Accepted::Step),
            Phase::Piece => self.accept_reply2(datagram).map(Accepted::Step),
            Phase::Finish => self.accept_reply3(datagram).map(Accepted::Session),
        }
    }

    /// Reply 0 fixes N, and brings the first C0. The server draws another N for each copy of
    /// query 0, and all but the first to arrive are duplicates.
    pub fn accept_reply0(&mut self, datagram: &[u8]) -> Result<Position, Refusal> {
        let (live, reply) = self.open_reply(Phase::Open, datagram)?;
        live.prefix = *reply.packet.prefix;
        live.cookie0.copy_from_slice(&reply.body);
        Ok(reply.packet.position)
    }

    /// Reply 1 brings C0 and a block cookie.
    pub fn accept_reply1(&mut self, datagram: &[u8]) -> Result<Position, Refusal> {
        let (live, reply) = self.open_reply(Phase::Block, datagram)?;
        let cookie = live.renew_cookie0(&reply);
        let index = reply.slot - slots(&live.params, Phase::Block).start;
        live.block_cookies[index * cookie.len()..][..cookie.len()].copy_from_slice(cookie);
        Ok(reply.packet.position)
    }

    /// Reply 2 brings C0 and a piece of the syndrome.
    pub fn accept_reply2(&mut self, datagram: &[u8]) -> Result<Position, Refusal> {
        let (live, reply) = self.open_reply(Phase::Piece, datagram)?;
        let piece = live.renew_cookie0(&reply);
        let index = reply.slot - slots(&live.params, Phase::Piece).start;
        live.pieces[index * piece.len()..][..piece.len()].copy_from_slice(piece);
        Ok(reply.packet.position)
    }

    /// Reply 3 brings CZ and the ciphertext (c, C). If it is authentic, the exchange ends and
    /// its secrets are erased, whatever the verdict: so k decapsulates at most once, and a
    /// failure tells the server nothing about a key that is still in use.
    pub fn accept_reply3(&mut self, datagram: &[u8]) -> Result<Session, Refusal> {
        let (_, reply) = self.open_reply(Phase::Finish, datagram)?;
        let live = self.live.take().ok_or(Refusal::Unasked)?;
        let (&cookie, ciphertext) = reply.body.split_first_chunk().ok_or(Refusal::Malformed)?;
        if !ciphertext.starts_with(&join_pieces(&live.params, &live.pieces)) {
            return Err(Refusal::WrongSyndrome);
        }
        let key = live.short_term_key.decapsulate(ciphertext).ok_or(Refusal::BadCiphertext)?;
        Ok(Session { key, cookie, prefix: *reply.packet.prefix })
    }

    fn ready(&mut self, position: Position) -> Option<&mut Live<K>> {
        self.live.as_deref_mut().filter(|live| live.is_ready(position))
    }

    /// Opens the first authentic reply for a position of `phase`, and marks that position as
    /// answered.
    fn open_reply<'a>(
        &mut self,
        phase: Phase,
        datagram: &'a [u8],
    ) -> Result<(&mut Live<K>, OpenedReply<'a>), Refusal> {
        let packet = classify(&self.params, Direction::Reply, datagram)
            .filter(|packet| packet.position.phase() == phase)
            .ok_or(Refusal::Malformed)?;
        let slot = slot(&self.params, packet.position);
        let live = self.live.as_deref_mut().filter(|live| live.status[slot] != Status::Unasked);
        let live = live.ok_or(Refusal::Unasked)?;
        let mut body = Zeroizing::new(vec![0; self.params.reply_body_bytes(phase)]);
        let forged = Cell::new(false);
        live.boxes.open([Open {
            key: live.opening.packet_key.expose(),
            nonce: packet.position.nonce(packet.prefix, Direction::Reply),
            sealed: packet.payload,
            plaintext: &mut body,
            forged: &forged,
        }]);
        if forged.get() {
            return Err(Refusal::Forged);
        }
        let Status::Asked { renewals } = live.status[slot] else {
            return Err(Refusal::Duplicate(packet.position));
        };
        live.status[slot] = Status::Answered;
        Ok((live, OpenedReply { packet, slot, renewals, body }))
    }
}

struct OpenedReply<'a> {
    packet: Packet<'a>,
    slot: usize,
    /// How often C0 had changed when the position's first query was made.
    renewals: usize,
    body: Zeroizing<Vec<u8>>,
}

impl<K: ShortTermKey> Live<K> {
    fn is_ready(&self, position: Position) -> bool {
        let params = &self.params;
        let needed = match position {
            Position::Open => return true,
            Position::Block { row, column }
                if usize::from(row) < params.block_rows()
                    && usize::from(column) < params.block_columns() =>
            {
                slots(params, Phase::Open)
            }
            Position::Piece(index) if usize::from(index) < params.pieces() => {
                let (blocks, count) =
                    (slots(params, Phase::Block), params.v * params.block_columns());
                let start = blocks.start + usize::from(index) * count;
                start..blocks.end.min(start + count)
            }
            Position::Finish => slots(params, Phase::Piece),
            Position::Block { .. } | Position::Piece(_) => return false,
        };
        self.status[needed].iter().all(|&status| status == Status::Answered)
    }

    /// `AE(body : nonce : S)`, then what lets the server find S, then the nonce.
    fn seal_query(&mut self, position: Position, body: &[u8]) -> Vec<u8> {
        let status = &mut self.status[slot(&self.params, position)];
        if *status == Status::Unasked {
            *status = Status::Asked { renewals: self.renewals };
        }
        let opening = &self.opening;
        let (prefix, key_source): (_, [&[u8]; 2]) = match position {
            Position::Open => (&opening.prefix, [&opening.server_key_hash, &opening.ciphertext]),
            _ => (&self.prefix, [&*self.cookie0, &[]]),
        };
        let nonce = position.nonce(prefix, Direction::Query);
        let mut query = Vec::with_capacity(self.params.query_bytes(position.phase()));
        query.resize(TAG_BYTES + body.len(), 0);
        let key = opening.packet_key.expose();
        self.boxes.seal([Seal { key, nonce, plaintext: body, sealed: &mut query }]);
        for part in [key_source[0], key_source[1], &nonce] {
            query.extend_from_slice(part);
        }
        query
    }

    /// Takes the C0 that starts a reply's body, and returns the rest.
    ///
    /// Cookies are opaque, so their age shows only in cause and effect: the server made this one
    /// after the one in hand if every query for its position carried the one in hand.
    fn renew_cookie0<'a>(&mut self, reply: &'a OpenedReply) -> &'a [u8] {
        let (cookie0, rest) = reply.body.split_at(COOKIE0_BYTES);
        if reply.renewals == self.renewals && cookie0 != *self.cookie0 {
            self.cookie0.copy_from_slice(cookie0);
            self.renewals += 1;
        }
        rest
    }
}

/// The numbers of a phase's positions, when all are counted in the protocol's order.
fn slots(params: &Params, phase: Phase) -> Range<usize> {
    let start = Phase::ALL[..phase as usize].iter().map(|&earlier| params.packets(earlier)).sum();
    start..start + params.packets(phase)
}

/// The number of a position that exists.
pub(super) fn slot(params: &Params, position: Position) -> usize {
    let within_phase = match position {
        Position::Open | Position::Finish => 0,
        Position::Block { row, column } => {
            usize::from(row) * params.block_columns() + usize::from(column)
        }
        Position::Piece(index) => index.into(),
    };
    slots(params, position.phase()).start + within_phase
}
