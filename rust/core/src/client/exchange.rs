//! The client's protocol steps (Figure 1 of the paper), with no notion of time.
//!
//! A position's nonce is fixed by N, so the client must never seal two bodies for one position.
//! That holds here because each part of a body is written once: the short-term key when the
//! exchange is made, and N, a block cookie or a piece by the first reply for its position. C0
//! changes, but travels outside the box.

use super::hybrid::{Hybrid, HybridOpening};
use super::interface::{Accepted, Opening, Refusal, Session, SetupError, ShortTermKey};
use super::matrix::{cut_block, join_pieces};
use super::slots::{self, slot, slots};
use crate::nonce::{Direction, Prefix};
use crate::packet::{Packet, Position, classify};
use alloc::{boxed::Box, vec, vec::Vec};
use core::cell::Cell;
use mctiny_kernels::{Backend, Boxes, Open, Seal};
use mctiny_params::{COOKIE0_BYTES, Kind, Params, Suite, TAG_BYTES};
use zeroize::Zeroizing;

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
    suite: Suite,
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
    hybrid: Option<Box<Hybrid>>,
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
    /// Takes over the secrets of one exchange in the plain suite.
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
            hybrid: None,
            prefix: Prefix::default(),
            cookie0: [0; COOKIE0_BYTES].into(),
            renewals: 0,
            status: vec![Status::Unasked; slots::count(params)],
            block_cookies: vec![0; params.pieces() * params.query_body_bytes(Kind::Piece)].into(),
            pieces: vec![0; params.pieces() * params.piece_bytes()].into(),
        };
        Ok(Exchange { params: *params, suite: Suite::Plain, live: Some(Box::new(live)) })
    }

    /// The same in the hybrid suite.
    pub fn hybrid(
        params: &Params,
        backend: Backend,
        mut opening: Opening,
        added: HybridOpening,
        short_term_key: K,
    ) -> Result<Self, SetupError> {
        if opening.ciphertext.len() != params.kem.ciphertext_bytes() {
            return Err(SetupError::OtherKem(params.name));
        }
        let hybrid = Hybrid::new(backend, &mut opening, added, short_term_key.public_key());
        let hybrid = Box::new(hybrid.map_err(SetupError::Backend)?.ok_or(SetupError::BadKey)?);
        let mut live = Exchange::new(params, backend, opening, short_term_key)?.live;
        if let Some(live) = &mut live {
            live.hybrid = Some(hybrid);
        }
        Ok(Exchange { params: *params, suite: Suite::Hybrid, live })
    }

    /// The suite, which no reply can change.
    pub fn suite(&self) -> Suite {
        self.suite
    }

    /// The parameter set.
    pub fn params(&self) -> &Params {
        &self.params
    }

    /// Whether the replies that this position's query needs have all come.
    pub fn is_ready(&self, position: Position) -> bool {
        self.suite.has(position.kind)
            && self.live.as_ref().is_some_and(|live| live.is_ready(position))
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
        match position.kind {
            Kind::Block => self.query1(position.row, position.column),
            Kind::Piece => self.query2(position.row),
            Kind::Finish | Kind::Combine => self.last_query(position),
            _ => Some(self.ready(position)?.seal_query(position, &[])),
        }
    }

    /// Query 0: the encapsulation of S, and an extension field that is empty or holds X1.
    pub fn query0(&mut self) -> Option<Vec<u8>> {
        Some(self.ready(Position::of(Kind::Open))?.seal_query(Position::of(Kind::Open), &[]))
    }

    /// Query 1: the block K\[row, column\] of the short-term public key.
    pub fn query1(&mut self, row: u8, column: u8) -> Option<Vec<u8>> {
        let position = Position::block(row, column);
        let live = self.ready(position)?;
        let key = live.short_term_key.public_key();
        let block = cut_block(&live.params, key, row.into(), column.into());
        Some(live.seal_query(position, &block))
    }

    /// Query 2: the block cookies of one piece.
    pub fn query2(&mut self, index: u8) -> Option<Vec<u8>> {
        let position = Position::piece(index);
        let live = self.ready(position)?;
        let len = live.params.query_body_bytes(Kind::Piece);
        let cookies = live.block_cookies[usize::from(index) * len..][..len].to_vec();
        Some(live.seal_query(position, &Zeroizing::new(cookies)))
    }

    /// Query 3: the syndrome c.
    pub fn query3(&mut self) -> Option<Vec<u8>> {
        self.last_query(Position::of(Kind::Finish))
    }

    fn last_query(&mut self, position: Position) -> Option<Vec<u8>> {
        let live = self.ready(position)?;
        let syndrome = join_pieces(&live.params, &live.pieces);
        Some(live.seal_query(position, &syndrome))
    }

    /// Accepts a reply of any phase.
    pub fn accept(&mut self, datagram: &[u8]) -> Result<Accepted, Refusal> {
        let packet = classify(&self.params, Direction::Reply, datagram).ok();
        match packet.ok_or(Refusal::Malformed)?.position.kind {
            Kind::Open => self.accept_reply0(datagram).map(Accepted::Step),
            Kind::Reopen => self.accept_opening(Kind::Reopen, datagram).map(Accepted::Step),
            Kind::Offer => self.accept_offer(datagram).map(Accepted::Step),
            Kind::Deposit => self.accept_deposit(datagram).map(Accepted::Step),
            Kind::Combine => self.accept_last(Kind::Combine, datagram).map(Accepted::Session),
            Kind::Block => self.accept_reply1(datagram).map(Accepted::Step),
            Kind::Piece => self.accept_reply2(datagram).map(Accepted::Step),
            Kind::Finish => self.accept_reply3(datagram).map(Accepted::Session),
            _ => Err(Refusal::Malformed),
        }
    }

    /// Reply 0 fixes N, and brings the first C0. The server draws another N for each copy of
    /// query 0, and all but the first to arrive are duplicates.
    pub fn accept_reply0(&mut self, datagram: &[u8]) -> Result<Position, Refusal> {
        self.accept_opening(Kind::Open, datagram)
    }

    /// In the hybrid suite, the first opening brings A and CA, and the second N and C0.
    fn accept_opening(&mut self, phase: Kind, datagram: &[u8]) -> Result<Position, Refusal> {
        let (live, reply) = self.open_reply(phase, datagram)?;
        let (prefix, cookie) = match &mut live.hybrid {
            Some(hybrid) if phase == Kind::Open => {
                (&mut hybrid.opening_prefix, &mut hybrid.opening_cookie)
            }
            _ => (&mut live.prefix, &mut live.cookie0),
        };
        *prefix = *reply.packet.prefix;
        cookie.copy_from_slice(&reply.body);
        Ok(reply.packet.position)
    }

    /// The reply to Offer brings the short-term ML-KEM key.
    fn accept_offer(&mut self, datagram: &[u8]) -> Result<Position, Refusal> {
        let (live, reply) = self.open_reply(Kind::Offer, datagram)?;
        if live.hybrid.as_mut().and_then(|hybrid| hybrid.accept_key(&reply.body)).is_none() {
            self.erase();
            return Err(Refusal::BadKey);
        }
        Ok(reply.packet.position)
    }

    /// The reply to Deposit brings C0 and CW.
    fn accept_deposit(&mut self, datagram: &[u8]) -> Result<Position, Refusal> {
        let (live, reply) = self.open_reply(Kind::Deposit, datagram)?;
        let cookie = live.renew_cookie0(&reply);
        live.hybrid.as_mut().ok_or(Refusal::Unasked)?.deposit_cookie.copy_from_slice(cookie);
        Ok(reply.packet.position)
    }

    /// Reply 1 brings C0 and a block cookie.
    pub fn accept_reply1(&mut self, datagram: &[u8]) -> Result<Position, Refusal> {
        let (live, reply) = self.open_reply(Kind::Block, datagram)?;
        let cookie = live.renew_cookie0(&reply);
        let index = reply.slot - slots(&live.params, Kind::Block).start;
        live.block_cookies[index * cookie.len()..][..cookie.len()].copy_from_slice(cookie);
        Ok(reply.packet.position)
    }

    /// Reply 2 brings C0 and a piece of the syndrome.
    pub fn accept_reply2(&mut self, datagram: &[u8]) -> Result<Position, Refusal> {
        let (live, reply) = self.open_reply(Kind::Piece, datagram)?;
        let piece = live.renew_cookie0(&reply);
        let index = reply.slot - slots(&live.params, Kind::Piece).start;
        live.pieces[index * piece.len()..][..piece.len()].copy_from_slice(piece);
        Ok(reply.packet.position)
    }

    /// Reply 3 brings CZ and the ciphertext (c, C). If it is authentic, the exchange ends and
    /// its secrets are erased, whatever the verdict: so k decapsulates at most once, and a
    /// failure tells the server nothing about a key that is still in use.
    pub fn accept_reply3(&mut self, datagram: &[u8]) -> Result<Session, Refusal> {
        self.accept_last(Kind::Finish, datagram)
    }

    fn accept_last(&mut self, phase: Kind, datagram: &[u8]) -> Result<Session, Refusal> {
        let (_, reply) = self.open_reply(phase, datagram)?;
        let mut live = self.live.take().ok_or(Refusal::Unasked)?;
        let (&cookie, rest) = reply.body.split_first_chunk().ok_or(Refusal::Malformed)?;
        let (ciphertext, server_key) = rest.split_at(live.params.kem.ciphertext_bytes());
        if !ciphertext.starts_with(&join_pieces(&live.params, &live.pieces)) {
            return Err(Refusal::WrongSyndrome);
        }
        let mut key = live.short_term_key.decapsulate(ciphertext).ok_or(Refusal::BadCiphertext)?;
        if let Some(hybrid) = &mut live.hybrid {
            let server_key = server_key.try_into().map_err(|_| Refusal::Malformed)?;
            key = hybrid.session_key(
                &live.opening.packet_key,
                &live.prefix,
                (ciphertext, &key),
                server_key,
            );
        }
        Ok(Session { key, cookie, prefix: *reply.packet.prefix })
    }

    fn ready(&mut self, position: Position) -> Option<&mut Live<K>> {
        self.is_ready(position).then_some(self.live.as_deref_mut()?)
    }

    /// Opens the first authentic reply for a position of `phase`, and marks that position as
    /// answered.
    fn open_reply<'a>(
        &mut self,
        phase: Kind,
        datagram: &'a [u8],
    ) -> Result<(&mut Live<K>, OpenedReply<'a>), Refusal> {
        let packet = classify(&self.params, Direction::Reply, datagram)
            .ok()
            .filter(|packet| packet.position.kind == phase && self.suite.has(phase))
            .ok_or(Refusal::Malformed)?;
        let slot = slot(&self.params, packet.position);
        let live = self.live.as_deref_mut().filter(|live| live.status[slot] != Status::Unasked);
        let live = live.ok_or(Refusal::Unasked)?;
        let mut body = Zeroizing::new(vec![0; self.params.reply_body_bytes(phase)]);
        let forged = Cell::new(false);
        let early =
            live.hybrid.as_ref().and_then(|it| it.early_key(packet.position, Direction::Reply));
        live.boxes.open([Open {
            key: early.unwrap_or(&live.opening.packet_key).expose(),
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
        let opening = if self.hybrid.is_some() { Kind::Reopen } else { Kind::Open };
        let needed = match position.kind {
            _ if !position.exists(params) => return false,
            Kind::Open => return true,
            Kind::Reopen => slots(params, Kind::Open),
            Kind::Offer => slots(params, Kind::Reopen),
            Kind::Deposit => slots(params, Kind::Offer),
            Kind::Combine
                if self.status[slots(params, Kind::Deposit).start] != Status::Answered =>
            {
                return false;
            }
            Kind::Block => slots(params, opening),
            Kind::Piece => {
                let (blocks, count) =
                    (slots(params, Kind::Block), params.v * params.block_columns());
                let start = blocks.start + usize::from(position.row) * count;
                start..blocks.end.min(start + count)
            }
            _ => slots(params, Kind::Piece),
        };
        self.status[needed].iter().all(|&status| status == Status::Answered)
    }

    /// `AE(body : nonce : S)`, then what lets the server find S, then the nonce. The body is
    /// `start`, what the hybrid suite adds, and zeros.
    fn seal_query(&mut self, position: Position, start: &[u8]) -> Vec<u8> {
        let status = &mut self.status[slot(&self.params, position)];
        if *status == Status::Unasked {
            *status = Status::Asked { renewals: self.renewals };
        }
        let (opening, hybrid) = (&self.opening, self.hybrid.as_deref());
        let (prefix, key_source): (_, [&[u8]; 2]) = match (position.kind, hybrid) {
            (Kind::Open, _) => (&opening.prefix, [&opening.server_key_hash, &opening.ciphertext]),
            (Kind::Reopen, Some(hybrid)) => {
                (&hybrid.opening_prefix, [&*hybrid.opening_cookie, &[]])
            }
            _ => (&self.prefix, [&*self.cookie0, &[]]),
        };
        let added = Zeroizing::new(hybrid.map(|hybrid| hybrid.body(position)).unwrap_or_default());
        let mut body = Zeroizing::new(vec![0; self.params.query_body_bytes(position.kind)]);
        body[..start.len()].copy_from_slice(start);
        body[start.len()..][..added.len()].copy_from_slice(&added);

        let nonce = position.nonce(prefix, Direction::Query);
        let mut query = Vec::with_capacity(self.params.query_bytes(position.kind));
        query.resize(TAG_BYTES + body.len(), 0);
        let early = hybrid.and_then(|hybrid| hybrid.early_key(position, Direction::Query));
        let key = early.unwrap_or(&opening.packet_key).expose();
        self.boxes.seal([Seal { key, nonce, plaintext: &body, sealed: &mut query }]);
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
