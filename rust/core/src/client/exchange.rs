//! The client's protocol steps (Figure 1 of the paper), with no notion of time.
//!
//! A position's nonce is fixed by N, so the client must never seal two bodies for one position.
//! That holds here because each part of a body is written once: the short-term key when the
//! exchange is made, and N, a block cookie or a piece by the first reply for its position. C0
//! changes, but travels outside the box.

use super::hybrid::{Hybrid, HybridOpening};
use super::interface::{Accepted, Opening, Refusal, Session, SetupError, ShortTermKey};
use super::matrix::{cut_block, join_pieces};
use crate::nonce::{Direction, Prefix};
use crate::packet::{Packet, Position, classify};
use crate::puzzle::{Challenge, SUBJECT_BYTES, Solution};
use alloc::{boxed::Box, collections::BTreeMap, vec, vec::Vec};
use core::cell::Cell;
use mctiny_kernels::{Backend, Boxes, Open, Seal};
use mctiny_params::{COOKIE0_BYTES, Kind, Params, SOLUTION_BYTES, Suite, TAG_BYTES};
use zeroize::Zeroizing;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    /// `renewals` is the count of that name when the position's first query was made.
    Asked {
        renewals: usize,
    },
    Answered,
}

/// One run of the protocol, from query 0 to the session key.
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
    /// Of each position that has been asked for.
    status: BTreeMap<Position, Status>,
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
            status: BTreeMap::new(),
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
    pub(super) fn is_ready(&self, position: Position) -> bool {
        self.suite.has(position.kind)
            && self.live.as_ref().is_some_and(|live| live.is_ready(position))
    }

    /// Whether a query for this position has been made.
    pub(super) fn was_asked(&self, position: Position) -> bool {
        self.live.as_ref().is_some_and(|live| live.status.contains_key(&position))
    }

    /// The query for a position. It may be made again, to resend it. There is none if there is no such
    /// position, if a reply that the query needs is missing, or if the exchange is over.
    pub fn query(&mut self, position: Position) -> Option<Vec<u8>> {
        self.query_with(position, None)
    }

    /// Whether a query for this position has been made, and has had no reply.
    pub(super) fn awaits(&self, position: Position) -> bool {
        let status = self.live.as_ref().and_then(|live| live.status.get(&position));
        matches!(status, Some(Status::Asked { .. }))
    }

    /// Whether a challenge is for a query that awaits its reply. A solution changes the end of R.
    pub(super) fn is_challenged_by(&self, Challenge { kind, prefix, .. }: &Challenge) -> bool {
        let compared = if *kind == Kind::Open { &prefix[..SUBJECT_BYTES] } else { prefix };
        self.awaits(Position::of(*kind))
            && self.live.as_ref().is_some_and(|live| live.prefix_of(*kind).starts_with(compared))
    }

    /// The same query, with a puzzle's solution if there is one.
    pub(super) fn query_with(
        &mut self,
        position: Position,
        solution: Option<&Solution>,
    ) -> Option<Vec<u8>> {
        let live = self.is_ready(position).then_some(self.live.as_deref_mut()?)?;
        let (params, row) = (&self.params, usize::from(position.row));
        let body = Zeroizing::new(match position.kind {
            // Query 1: the block K[row, column] of the short-term public key.
            Kind::Block => {
                cut_block(params, live.short_term_key.public_key(), row, position.column.into())
            }
            // Query 2: the block cookies of one piece.
            Kind::Piece => {
                let length = params.query_body_bytes(Kind::Piece);
                live.block_cookies[row * length..][..length].to_vec()
            }
            // Query 3: the syndrome c.
            Kind::Finish | Kind::Combine => join_pieces(params, &live.pieces),
            // Query 0 and the hybrid steps hold only what that suite adds.
            _ => Vec::new(),
        });
        Some(live.seal_query(position, &body, solution))
    }

    /// Accepts the first authentic reply for a position. The server draws another N for each copy of
    /// query 0, and all but the first to arrive are duplicates.
    ///
    /// If the last reply is authentic, the exchange ends and its secrets are erased, whatever the
    /// verdict: so k decapsulates at most once, and a failure tells the server nothing about a key
    /// that is still in use.
    pub fn accept(&mut self, datagram: &[u8]) -> Result<Accepted, Refusal> {
        self.take(classify(&self.params, Direction::Reply, datagram).ok())
    }

    /// [`Exchange::accept`], for a datagram that has been classified.
    pub(super) fn take(&mut self, packet: Option<Packet>) -> Result<Accepted, Refusal> {
        let packet =
            packet.filter(|it| it.position.kind.is_of_exchange()).ok_or(Refusal::Malformed)?;
        let live = self.live.as_deref_mut().ok_or(Refusal::Unasked)?;
        let (body, renewals) = live.open_reply(&packet)?;
        let (position, row) = (packet.position, usize::from(packet.position.row));
        match (position.kind, live.hybrid.as_deref_mut()) {
            // In the hybrid suite, reply 0 brings A and CA.
            (Kind::Open, Some(hybrid)) => {
                hybrid.opening_prefix = *packet.prefix;
                hybrid.opening_cookie.copy_from_slice(&body);
            }
            // Otherwise it fixes N, and brings the first C0.
            (Kind::Open | Kind::Reopen, _) => {
                live.prefix = *packet.prefix;
                live.cookie0.copy_from_slice(&body);
            }
            // Reply 1 brings C0 and a block cookie.
            (Kind::Block, _) => {
                let cookie = live.renew_cookie0(&body, renewals);
                let index = row * self.params.block_columns() + usize::from(position.column);
                live.block_cookies[index * cookie.len()..][..cookie.len()].copy_from_slice(cookie);
            }
            // Reply 2 brings C0 and a piece of the syndrome.
            (Kind::Piece, _) => {
                let piece = live.renew_cookie0(&body, renewals);
                live.pieces[row * piece.len()..][..piece.len()].copy_from_slice(piece);
            }
            // This brings the short-term ML-KEM key.
            (Kind::Offer, Some(hybrid)) => {
                hybrid
                    .accept_key(&body)
                    .ok_or(Refusal::BadKey)
                    .inspect_err(|_| self.live = None)?;
            }
            // This brings C0 and CW.
            (Kind::Deposit, Some(hybrid)) => {
                hybrid.deposit_cookie.copy_from_slice(&body[COOKIE0_BYTES..]);
                live.renew_cookie0(&body, renewals);
            }
            _ => {
                let live = self.live.take().ok_or(Refusal::Unasked)?;
                return live.finish(&body, packet.prefix).map(Accepted::Session);
            }
        }
        Ok(Accepted::Step(position))
    }
}

impl<K: ShortTermKey> Live<K> {
    fn is_ready(&self, position: Position) -> bool {
        let params = &self.params;
        let has = |position| self.status.get(&position) == Some(&Status::Answered);
        let has_pieces = || (0..params.pieces() as u8).rev().map(Position::piece).all(has);
        match position.kind {
            _ if !position.exists(params) => false,
            Kind::Open => true,
            Kind::Block if self.hybrid.is_none() => has(Position::of(Kind::Open)),
            Kind::Reopen => has(Position::of(Kind::Open)),
            Kind::Block | Kind::Offer => has(Position::of(Kind::Reopen)),
            Kind::Deposit => has(Position::of(Kind::Offer)),
            Kind::Piece => {
                let first = usize::from(position.row) * params.v;
                let mut rows = (first..params.block_rows().min(first + params.v)).rev();
                let columns = params.block_columns() as u8;
                rows.all(|row| (0..columns).rev().all(|it| has(Position::block(row as u8, it))))
            }
            Kind::Finish => has_pieces(),
            Kind::Combine => has_pieces() && has(Position::of(Kind::Deposit)),
            _ => false,
        }
    }

    /// The body of the first authentic reply for a position, which then counts as answered, and how
    /// often C0 had changed when the position's first query was made.
    fn open_reply(&mut self, packet: &Packet) -> Result<(Zeroizing<Vec<u8>>, usize), Refusal> {
        let position = packet.position;
        let status = self.status.get_mut(&position).ok_or(Refusal::Unasked)?;
        let mut body = Zeroizing::new(vec![0; self.params.reply_body_bytes(position.kind)]);
        let forged = Cell::new(false);
        let early = self.hybrid.as_ref().and_then(|it| it.early_key(position, Direction::Reply));
        self.boxes.open([Open {
            key: early.unwrap_or(&self.opening.packet_key).expose(),
            nonce: position.nonce(packet.prefix, Direction::Reply),
            sealed: packet.payload,
            plaintext: &mut body,
            forged: &forged,
        }]);
        if forged.get() {
            return Err(Refusal::Forged);
        }
        match core::mem::replace(status, Status::Answered) {
            Status::Asked { renewals } => Ok((body, renewals)),
            Status::Answered => Err(Refusal::Duplicate(position)),
        }
    }

    /// Reply 3 brings CZ and the ciphertext (c, C), under the nonce of M.
    #[allow(clippy::boxed_local, reason = "the secrets are wiped where they lie")]
    fn finish(mut self: Box<Self>, body: &[u8], prefix: &Prefix) -> Result<Session, Refusal> {
        let (&cookie, rest) = body.split_first_chunk().ok_or(Refusal::Malformed)?;
        let (ciphertext, server_key) = rest.split_at(self.params.kem.ciphertext_bytes());
        if !ciphertext.starts_with(&join_pieces(&self.params, &self.pieces)) {
            return Err(Refusal::WrongSyndrome);
        }
        let mut key = self.short_term_key.decapsulate(ciphertext).ok_or(Refusal::BadCiphertext)?;
        if let Some(hybrid) = &mut self.hybrid {
            let server_key = server_key.try_into().map_err(|_| Refusal::Malformed)?;
            let packet_key = &self.opening.packet_key;
            key = hybrid.session_key(packet_key, &self.prefix, (ciphertext, &key), server_key);
        }
        Ok(Session { key, cookie, prefix: *prefix })
    }

    /// The prefix of a query's nonce.
    fn prefix_of(&self, kind: Kind) -> &Prefix {
        match (kind, &self.hybrid) {
            (Kind::Open, _) => &self.opening.prefix,
            (Kind::Reopen, Some(hybrid)) => &hybrid.opening_prefix,
            _ => &self.prefix,
        }
    }

    /// `AE(body : nonce : S)`, then what lets the server find S, then the nonce. The body is
    /// `start`, what the hybrid suite adds, and zeros.
    fn seal_query(
        &mut self,
        position: Position,
        start: &[u8],
        solution: Option<&Solution>,
    ) -> Vec<u8> {
        self.status.entry(position).or_insert(Status::Asked { renewals: self.renewals });
        let (opening, hybrid) = (&self.opening, self.hybrid.as_deref());
        let key_source: [&[u8]; 2] = match (position.kind, hybrid) {
            (Kind::Open, _) => [&opening.server_key_hash, &opening.ciphertext],
            (Kind::Reopen, Some(hybrid)) => [&*hybrid.opening_cookie, &[]],
            _ => [&*self.cookie0, &[]],
        };
        let added = Zeroizing::new(hybrid.map(|hybrid| hybrid.body(position)).unwrap_or_default());
        let mut body = Zeroizing::new(vec![0; self.params.query_body_bytes(position.kind)]);
        body[..start.len()].copy_from_slice(start);
        body[start.len()..][..added.len()].copy_from_slice(&added);

        let mut prefix = *self.prefix_of(position.kind);
        let mut query = Vec::with_capacity(SOLUTION_BYTES + self.params.query_bytes(position.kind));
        match solution {
            Some(solution) if position.kind.takes_leading_solution() => query.extend(solution),
            Some(solution) => prefix[SUBJECT_BYTES..].copy_from_slice(solution),
            None => {}
        }
        let (nonce, box_start) = (position.nonce(&prefix, Direction::Query), query.len());
        query.resize(box_start + TAG_BYTES + body.len(), 0);
        let early = hybrid.and_then(|hybrid| hybrid.early_key(position, Direction::Query));
        let key = early.unwrap_or(&opening.packet_key).expose();
        self.boxes.seal([Seal { key, nonce, plaintext: &body, sealed: &mut query[box_start..] }]);
        for part in [key_source[0], key_source[1], &nonce] {
            query.extend_from_slice(part);
        }
        query
    }

    /// Takes the C0 that starts a reply's body, and returns the rest.
    ///
    /// Cookies are opaque, so their age shows only in cause and effect: the server made this one
    /// after the one in hand if every query for its position carried the one in hand.
    fn renew_cookie0<'a>(&mut self, body: &'a [u8], renewals: usize) -> &'a [u8] {
        let (cookie0, rest) = body.split_at(COOKIE0_BYTES);
        if renewals == self.renewals && cookie0 != *self.cookie0 {
            self.cookie0.copy_from_slice(cookie0);
            self.renewals += 1;
        }
        rest
    }
}
