//! A group of queries of one kind, and the steps that all kinds have in common.

use super::datagrams::BATCH;
use super::gate::Gate;
use super::host::{Host, Nature, Reply};
use super::keys::Keys;
use super::random::BatchRandom;
use super::reason::DropReason;
use super::scratch::Scratch;
use crate::client_keys::{mask, psk_packet_key};
use crate::cookie_keys::{Access, LiveKey};
use crate::labels;
use crate::nonce::{self, Direction, Prefix};
use crate::packet::{Packet, Position};
use arrayvec::ArrayVec;
use core::cell::Cell;
use mctiny_kernels::secrecy::{declassify, mark_secret};
use mctiny_kernels::{Hash, Kernels, Open, Seal};
use mctiny_params::{
    KeySource, Kind, NONCE_BYTES, NONCE_PREFIX_BYTES, Params, SESSION_COOKIE_BYTES, Suite,
    TAG_BYTES, TICKET_POSITION,
};

/// One query on its way through the steps.
pub(super) struct Lane<'a> {
    pub place: usize,
    pub packet: Packet<'a>,
    /// The query's box.
    pub sealed: &'a [u8],
    /// What follows that box, and yields its key.
    pub key_source: &'a [u8],
    /// Equal for the queries of a batch that carry the same N and C0, and so the same S and E.
    pub exchange: usize,
    /// That of the identity, or of the key that opened the cookie.
    pub suite: Suite,
    /// That key.
    pub cookie_key: Option<&'a LiveKey>,
    /// If it names a pre-shared key, the place of the one that it is tried under.
    pub client: Option<usize>,
    /// N in the reply that brings the first C0, and M in others.
    pub reply_prefix: Prefix,
    forged: Cell<bool>,
    pub scratch: &'a mut Scratch,
    /// The room for the reply, and its length.
    pub reply: (&'a mut [u8], &'a mut usize),
}

impl<'a> Lane<'a> {
    pub fn new(
        params: &Params,
        place: usize,
        packet: Packet<'a>,
        scratch: &'a mut Scratch,
        reply: (&'a mut [u8], &'a mut usize),
    ) -> Lane<'a> {
        let (sealed, key_source) = packet.parts(params);
        Lane {
            place,
            packet,
            sealed,
            key_source,
            exchange: place,
            suite: Suite::Plain,
            cookie_key: None,
            client: None,
            reply_prefix: Prefix::default(),
            forged: Cell::new(false),
            scratch,
            reply,
        }
    }

    /// The cookie that yields the query's key.
    fn cookie(&self, source: KeySource) -> &'a [u8] {
        match source {
            KeySource::FirstTicket(_) => &self.key_source[..SESSION_COOKIE_BYTES],
            KeySource::Ticket => &self.key_source[NONCE_PREFIX_BYTES..],
            _ => self.key_source,
        }
    }

    /// The job that opens that cookie under `cookie_key`.
    fn open_cookie(&mut self, source: KeySource) -> Open<'_> {
        let prefix = |at: usize| self.key_source[at..].first_chunk().expect("a ticket has one");
        let nonce = match source {
            KeySource::FirstTicket(last) => {
                Position::of(last).nonce(prefix(SESSION_COOKIE_BYTES), Direction::Reply)
            }
            KeySource::Ticket => nonce::join(prefix(0), TICKET_POSITION),
            _ => Position::of(Kind::Open).nonce(self.packet.prefix, Direction::Reply),
        };
        let key = self.cookie_key.expect("a key was chosen");
        let key =
            if source == KeySource::OpeningCookie { &key.opening } else { key.hashed(self.suite) };
        let sealed = split_cookie(self.cookie(source)).0;
        let plaintext = &mut self.scratch.cookie.as_mut()[..sealed.len() - TAG_BYTES];
        self.forged.set(false);
        Open { key: key.expose(), nonce, sealed, plaintext, forged: &self.forged }
    }

    /// The job that hashes S and E, as C0 holds them.
    pub fn hash_secrets(&mut self) -> Hash<'_, 2> {
        let Scratch { cookie, prefix_hash, .. } = &mut *self.scratch;
        Hash { parts: [labels::HYBRID_PREFIX, cookie.as_ref()], digest: prefix_hash.expose_mut() }
    }

    /// The hybrid suite's N, from that hash.
    pub fn hashed_prefix(&mut self) -> Prefix {
        let prefix = self.scratch.prefix_hash.expose_mut().first_chunk_mut().expect("it has room");
        // N is sent in the clear, and whoever forges a C0 knows what it holds.
        declassify(prefix);
        *prefix
    }

    /// The job that opens the query's box under the packet key.
    fn open_query(&mut self) -> Open<'_> {
        self.forged.set(false);
        Open {
            key: self.scratch.packet_key.expose(),
            nonce: self.packet.position.nonce(self.packet.prefix, Direction::Query),
            sealed: self.sealed,
            plaintext: &mut self.scratch.query_body[..self.sealed.len() - TAG_BYTES],
            forged: &self.forged,
        }
    }
}

/// Counts a hybrid C0 as forged unless it gives its own N. Otherwise the thief of an old cookie key
/// could have the current one seal its own secrets under another exchange's nonce.
fn check_prefixes(kernels: &mut Kernels, lanes: &mut [&mut Lane]) {
    let is_due = |lane: &&mut &mut Lane| lane.suite == Suite::Hybrid && !lane.forged.get();
    kernels.hasher.hash(lanes.iter_mut().filter(is_due).map(|lane| lane.hash_secrets()));
    for lane in lanes.iter_mut().filter(is_due) {
        let is_forged = lane.hashed_prefix() != *lane.packet.prefix;
        lane.forged.set(is_forged);
    }
}

/// Splits a cookie into its box and its index byte.
pub(super) fn split_cookie(cookie: &[u8]) -> (&[u8], u8) {
    let (sealed, index_byte) = cookie.split_at(cookie.len() - 1);
    (sealed, index_byte[0])
}

/// Ends `cookie` with the index byte of `key`, and returns the room for its box.
pub(super) fn start_cookie<'a>(cookie: &'a mut [u8], key: &LiveKey) -> &'a mut [u8] {
    let (sealed, index_byte) = cookie.split_at_mut(cookie.len() - 1);
    index_byte[0] = key.index_byte;
    sealed
}

pub(super) struct Group<'a> {
    pub params: &'a Params,
    pub kernels: &'a mut Kernels,
    pub random: &'a mut BatchRandom,
    pub keys: Keys<'a>,
    /// The key of every new cookie.
    pub current: &'a LiveKey,
    pub kind: Kind,
    /// The queries that have not been dropped so far.
    pub lanes: ArrayVec<Lane<'a>, BATCH>,
    pub host: &'a mut dyn Host,
}

impl<'a> Group<'a> {
    /// Runs `step` on each query, and drops those for which it fails.
    pub fn each(
        &mut self,
        mut step: impl FnMut(&mut Lane<'a>, &mut Kernels) -> Result<(), DropReason>,
    ) {
        self.lanes.retain(|lane| {
            let outcome = step(lane, self.kernels);
            outcome.map_err(|why| self.host.report(lane.place, Some(self.kind), Err(why))).is_ok()
        });
    }

    /// Runs a step whose result depends only on `input`, once for each distinct input: `compute`
    /// gets the first query with each, and `copy` passes the result to the others. Inputs must be
    /// public, since the time taken shows which are equal.
    pub fn once_per<I: PartialEq>(
        &mut self,
        input: impl Fn(&Lane<'a>) -> I,
        compute: impl FnOnce(&mut Kernels, ArrayVec<&mut Lane<'a>, BATCH>),
        copy: impl Fn(&Lane<'a>, &mut Lane<'a>),
    ) {
        let inputs: ArrayVec<I, BATCH> = self.lanes.iter().map(input).collect();
        let first_like = |at: usize| inputs[..at].iter().position(|other| *other == inputs[at]);
        let sources: ArrayVec<_, BATCH> = (0..inputs.len()).map(first_like).collect();
        let firsts = self.lanes.iter_mut().zip(&sources).filter(|(_, source)| source.is_none());
        compute(self.kernels, firsts.map(|(lane, _)| lane).collect());
        for (at, source) in sources.into_iter().enumerate() {
            if let Some(source) = source {
                let (earlier, rest) = self.lanes.split_at_mut(at);
                copy(&earlier[source], &mut rest[0]);
            }
        }
    }

    /// Charges each query to its budget, if its kind has one, and challenges those that find no room.
    pub fn pass_gate(&mut self, gate: Option<&mut Gate>) {
        let (Some(gate), Some(cost), kind) = (gate, self.kind.row().cost, self.kind) else {
            return;
        };
        self.lanes.retain(|Lane { place, packet, reply: (room, length), .. }| {
            let verdict =
                gate.admit(&mut self.kernels.hasher, self.host.arrival(*place), cost, packet);
            let Err((reason, challenge)) = verdict else { return true };
            let (datagram, nature) =
                (&challenge.to_bytes(), Nature::Challenge { reason, bits: challenge.bits });
            room[..datagram.len()].copy_from_slice(datagram);
            **length = datagram.len();
            self.host.report(
                *place,
                Some(kind),
                Ok(Reply { kind, datagram, session_key: None, nature }),
            );
            false
        });
    }

    /// Recovers the key of query 0 with the identity that it names, which fixes the suite.
    pub fn decapsulate(&mut self) {
        let Keys { identities, ring } = self.keys;
        self.each(|lane, kernels| {
            let (hash, ciphertext) =
                lane.key_source.split_first_chunk().ok_or(DropReason::Malformed)?;
            lane.suite = identities.suite_of(hash).ok_or(DropReason::UnknownIdentity)?;
            let mut kem_key = identities.decapsulate(hash, ciphertext)?;
            mark_secret(kem_key.expose_mut());
            if ring.access == Access::NamedKeys {
                let name = lane.packet.prefix.first_chunk().expect("an id is shorter than R");
                let id = lane.scratch.cookie.key_id();
                *id = *mask(&mut kernels.hasher, &kem_key, name).expose();
                lane.client = Some(ring.clients().nearest(id).ok_or(DropReason::BadQuery)?);
            }
            if ring.access != Access::Anyone {
                let psk = ring.clients().key(lane.client.unwrap_or(0));
                kem_key = psk_packet_key(&mut kernels.hasher, psk, &kem_key);
            }
            lane.scratch.packet_key = kem_key;
            Ok(())
        });
    }

    /// Recovers the query's key from its cookie. No packet names its suite, and two keys can have one
    /// index byte, so the cookie is tried under each key that it may be under.
    pub fn open_cookie(&mut self, suites: &[Suite]) {
        let (ring, source) = (self.keys.ring, self.kind.row().key);
        let open = |kernels: &mut Kernels, mut lanes: ArrayVec<&mut Lane<'a>, BATCH>| {
            for attempt in 0.. {
                lanes.retain(|lane| {
                    let keys = ring.named_by(split_cookie(lane.cookie(source)).1);
                    let mut keys = suites
                        .iter()
                        .flat_map(|&suite| keys.clone().map(move |key| (suite, Some(key))));
                    keys.nth(attempt).map(|key| (lane.suite, lane.cookie_key) = key).is_some()
                });
                if lanes.is_empty() {
                    break;
                }
                kernels.boxes.open(lanes.iter_mut().map(|lane| lane.open_cookie(source)));
                if source == KeySource::Cookie0 {
                    check_prefixes(kernels, &mut lanes);
                }
                lanes.retain(|lane| lane.forged.get());
            }
        };
        // Each request has a prefix of its own, so there is no work for two of them to share.
        if self.kind.is_request() {
            open(self.kernels, self.lanes.iter_mut().collect());
        } else {
            self.once_per(
                |lane| (lane.packet.prefix, lane.key_source),
                open,
                |from, to| {
                    (to.exchange, to.suite, to.cookie_key) =
                        (from.exchange, from.suite, from.cookie_key);
                    to.forged = from.forged.clone();
                    to.scratch.cookie.as_mut().copy_from_slice(from.scratch.cookie.as_ref());
                },
            );
        }
        self.each(|lane, _| lane.cookie_key.map(drop).ok_or(DropReason::UnknownCookieKey));
        self.each(|lane, _| if lane.forged.get() { Err(DropReason::BadCookie) } else { Ok(()) });
        for Lane { scratch, .. } in &mut self.lanes {
            let [first, second] = scratch.cookie.halves();
            *scratch.packet_key.expose_mut() = *first;
            if source == KeySource::Cookie0 {
                *scratch.seed.expose_mut() = *second;
            }
        }
    }

    /// Opens the query's box, and draws the prefix of the reply's nonce.
    pub fn open_query(&mut self) {
        self.kernels.boxes.open(self.lanes.iter_mut().map(Lane::open_query));
        let (clients, is_request) = (self.keys.ring.clients(), self.kind.is_request());
        // Only now may it show whether an id was known. Anyone can make a query 0 with any id, so a
        // forged one is dropped without asking. A request's id comes from an authentic ticket.
        self.each(|lane, _| {
            let (is_forged, id) = (lane.forged.get(), &*lane.scratch.cookie.key_id());
            let is_unknown = || lane.client.is_some_and(|client| !clients.has(client, id));
            match is_request {
                false if is_forged || is_unknown() => Err(DropReason::BadQuery),
                true if is_unknown() => Err(DropReason::UnknownClient),
                true if is_forged => Err(DropReason::BadRequest),
                _ => Ok(()),
            }
        });
        for lane in &mut self.lanes {
            lane.reply_prefix = self.random.reply_prefix(&mut self.kernels.boxes, lane.place);
        }
    }

    /// Seals each reply's body under the packet key, appends the nonce, and reports the reply.
    pub fn seal_reply(&mut self) {
        let (kind, len) = (self.kind, self.params.reply_body_bytes(self.kind));
        self.kernels.boxes.seal(self.lanes.iter_mut().map(|lane| {
            let nonce = lane.packet.position.nonce(&lane.reply_prefix, Direction::Reply);
            let (sealed, rest) = lane.reply.0.split_at_mut(TAG_BYTES + len);
            rest[..NONCE_BYTES].copy_from_slice(&nonce);
            *lane.reply.1 = sealed.len() + NONCE_BYTES;
            let plaintext = &lane.scratch.reply_body[..len];
            Seal { key: lane.scratch.packet_key.expose(), nonce, plaintext, sealed }
        }));
        for Lane { place, scratch, reply: (room, length), .. } in &self.lanes {
            let session_key =
                matches!(kind, Kind::Finish | Kind::Combine).then_some(&scratch.session_key);
            let reply =
                Reply { kind, datagram: &room[..**length], session_key, nature: Nature::Answer };
            self.host.report(*place, Some(kind), Ok(reply));
        }
    }
}
