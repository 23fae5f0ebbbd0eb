//! A batch's way through the server.

use super::budget::Budget;
use super::datagrams::{BATCH, Datagrams};
use super::group::{Group, Lane};
use super::host::{Host, Reply};
use super::keys::Keys;
use super::pending::reply_bytes;
use super::random::BatchRandom;
use super::reason::DropReason;
use super::scratch::{Admitted, PieceScratch, Scratch};
use crate::nonce::Direction;
use crate::packet::{Packet, classify};
use crate::{Key, download};
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use core::num::NonZeroU32;
use mctiny_kernels::{Backend, Kernels, Unavailable};
use mctiny_params::{Cost, KeySource, Kind, Params, Suite};

/// A server's working memory, whose size is fixed when it is made. Each thread has its own.
pub struct Endpoint {
    params: Params,
    kernels: Kernels,
    random: BatchRandom,
    /// One for each [`Cost`].
    budgets: Option<[Budget; 2]>,
    /// One for each place in a batch.
    scratch: Vec<Scratch>,
    piece_scratch: PieceScratch,
    replies: Datagrams,
}

/// The part of a batch that may be slow, and needs no cookie key: requests and chunks.
#[must_use = "it holds messages and keys until the endpoint finishes it"]
pub struct Unfinished<'a> {
    queries: &'a [&'a [u8]],
    is_chunk: [bool; BATCH],
    has_requests: bool,
}

impl Unfinished<'_> {
    /// Whether it has requests. Without them, finishing it touches no secret.
    pub fn has_requests(&self) -> bool {
        self.has_requests
    }
}

impl Endpoint {
    /// Fails if `backend` cannot be used for `params` on this machine.
    pub fn new(params: &Params, backend: Backend) -> Result<Endpoint, Unavailable> {
        Ok(Endpoint {
            params: *params,
            kernels: Kernels::new(params, backend)?,
            random: BatchRandom::new(backend)?,
            budgets: None,
            scratch: (0..BATCH).map(|_| Scratch::new(params)).collect(),
            piece_scratch: PieceScratch::new(params),
            replies: Datagrams::new(params.max_datagram_bytes()),
        })
    }

    /// From now on it takes `rate` queries a second of each [`Cost`]. `random` keeps a sender from
    /// aiming at another's share.
    pub fn limit(&mut self, rate: NonZeroU32, random: &[u8; 16]) {
        self.budgets = Some([(); 2].map(|()| Budget::new(rate, random)));
    }

    /// Has the next batch take each place's nonces and seeds from `draws`.
    #[cfg(any(test, feature = "testing"))]
    pub fn dictate(&mut self, draws: Vec<super::random::Dictated>) {
        self.random.dictated = draws;
    }

    /// [`Endpoint::handle`] and [`Endpoint::finish`], for a host that does nothing between them.
    pub fn respond(&mut self, keys: Keys, entropy: Key, queries: &[&[u8]], host: &mut dyn Host) {
        let rest = self.handle(keys, entropy, queries, host);
        self.finish(rest, host);
    }

    /// Does all that needs `keys` for a batch of up to [`BATCH`] datagrams. It leaves those keys on
    /// the stack, and nowhere else.
    ///
    /// `entropy` must be fresh from the operating system for each batch. A generator kept in
    /// the process would be duplicated with a cloned machine, which would then repeat N under a
    /// shared cookie key.
    pub fn handle<'a>(
        &mut self,
        keys: Keys,
        entropy: Key,
        queries: &'a [&'a [u8]],
        host: &mut dyn Host,
    ) -> Unfinished<'a> {
        assert!(queries.len() <= BATCH, "a batch has at most {BATCH} datagrams");
        // An application that panics leaves its batch unfinished.
        self.scratch.iter_mut().for_each(|scratch| _ = scratch.end_request());
        self.replies.wipe();
        self.random.start(&entropy);
        let served = Suite::ALL.map(|suite| keys.identities.serves(suite));
        let mut rest = Unfinished { queries, is_chunk: [false; _], has_requests: false };
        let (mut packets, mut is_present) = ([None; BATCH], [false; Kind::ALL.len()]);
        for (place, query) in queries.iter().enumerate() {
            match classify(&self.params, Direction::Query, query) {
                Err(kind) => host.report(place, kind, Err(DropReason::Malformed)),
                Ok(packet) if packet.position.kind == Kind::Chunk => rest.is_chunk[place] = true,
                Ok(packet) => match self.admit(keys, served, place, packet, host) {
                    Ok(()) => {
                        (packets[place], is_present[packet.position.kind as usize]) =
                            (Some(packet), true)
                    }
                    Err(reason) => host.report(place, Some(packet.position.kind), Err(reason)),
                },
            }
        }
        let packets = &packets[..queries.len()];
        for kind in Kind::ALL.into_iter().filter(|&kind| is_present[kind as usize]) {
            self.answer(kind, &suites(kind, served), keys, packets, host);
        }

        self.kernels.wipe();
        self.random.wipe();
        for (packet, scratch) in packets.iter().zip(&mut self.scratch) {
            let Some(Packet { position, payload, .. }) = packet else { continue };
            scratch.wipe_keys(position.kind);
            match scratch.admitted {
                Some(_) => rest.has_requests = true,
                None => {
                    scratch.wipe_bodies(payload.len(), self.params.reply_body_bytes(position.kind))
                }
            }
        }
        rest
    }

    /// Takes the packets of one kind through their steps.
    fn answer(
        &mut self,
        kind: Kind,
        suites: &[Suite],
        keys: Keys,
        packets: &[Option<Packet>],
        host: &mut dyn Host,
    ) {
        let Endpoint { params, kernels, random, scratch, piece_scratch, replies, .. } = self;
        let current = keys.ring.current().expect("no query is admitted without one");
        // The lanes are filled in place, since the stack has no room for a copy.
        let mut group =
            Group { params, kernels, random, keys, current, kind, lanes: ArrayVec::new(), host };
        for (place, ((packet, scratch), reply)) in
            packets.iter().zip(scratch).zip(replies.rooms()).enumerate()
        {
            if let Some(packet) = packet.filter(|packet| packet.position.kind == kind) {
                group.lanes.push(Lane::new(params, place, packet, scratch, reply));
            }
        }
        match kind.row().key {
            KeySource::Identity => group.decapsulate(),
            _ => group.open_cookie(suites),
        }
        if kind.is_request() {
            group.find_client();
        }
        group.open_query();
        match kind {
            Kind::Open => group.answer_open(),
            Kind::Reopen => group.answer_reopen(),
            Kind::Block => group.answer_query1(),
            Kind::Offer => group.answer_offer(),
            Kind::Piece => group.answer_query2(piece_scratch),
            Kind::Deposit => group.answer_deposit(),
            Kind::Finish => group.answer_query3(),
            Kind::Combine => group.answer_combine(),
            Kind::Request | Kind::PlainRequest | Kind::HybridRequest => {
                return group.admit_request();
            }
            Kind::Chunk => unreachable!("it has no box"),
        }
        group.seal_reply();
    }

    /// Decides, before any work, whether a sealed query gets some.
    fn admit(
        &mut self,
        keys: Keys,
        served: [bool; Suite::ALL.len()],
        place: usize,
        packet: Packet,
        host: &mut dyn Host,
    ) -> Result<(), DropReason> {
        let kind = packet.position.kind;
        if suites(kind, served).is_empty() {
            let has_identity = served.contains(&true);
            return Err(if has_identity {
                DropReason::Malformed
            } else {
                DropReason::UnknownIdentity
            });
        }
        if kind.row().key == KeySource::Identity {
            let hash = packet.parts(&self.params).1.first_chunk();
            hash.and_then(|hash| keys.identities.suite_of(hash))
                .ok_or(DropReason::UnknownIdentity)?;
        }
        keys.ring.current().ok_or(DropReason::NoCurrentKey)?;
        let (Some(cost), Some(budgets)) = (kind.row().cost, &mut self.budgets) else {
            return Ok(());
        };
        let (now, source) = host.arrival(place);
        let weight = if cost == Cost::Opening { keys.ring.opening_weight() } else { 1 };
        budgets[cost as usize].admit(now, source, weight)
    }

    /// Asks the host for each message's answer and for each chunk, writes those replies, and erases
    /// the rest of the batch. It leaves the sessions' secrets on the stack.
    pub fn finish(&mut self, rest: Unfinished, host: &mut dyn Host) {
        let Endpoint { kernels, scratch, replies, .. } = self;
        for (place, (query, (room, length))) in rest.queries.iter().zip(replies.rooms()).enumerate()
        {
            if !rest.is_chunk[place] {
                continue;
            }
            let read = |hash: &_, offset, room: &mut _| host.read_public_key(hash, offset, room);
            *length = download::answer(query, room, read).unwrap_or(0);
            let reply = Reply {
                kind: Kind::Chunk,
                datagram: &room[..*length],
                session_key: None,
                is_stale: false,
            };
            let outcome = if *length > 0 { Ok(reply) } else { Err(DropReason::NoChunk) };
            host.report(place, Some(Kind::Chunk), outcome);
        }

        if !rest.has_requests {
            return;
        }
        let mut bodies = [None; BATCH];
        for (place, scratch) in scratch.iter_mut().enumerate() {
            bodies[place] = scratch.ask(place, host);
        }
        let places = bodies.iter().zip(&*scratch).zip(replies.rooms());
        kernels.boxes.seal(places.filter_map(|((body_bytes, scratch), (room, length))| {
            let body = &scratch.reply_body[..(*body_bytes)?];
            *length = reply_bytes(body.len());
            Some(scratch.pending.seal(body, room))
        }));
        kernels.boxes.wipe();
        for (place, scratch) in scratch.iter_mut().enumerate() {
            let Some(Admitted { kind, is_stale, .. }) = scratch.end_request() else { continue };
            if bodies[place].is_some() {
                let reply =
                    Reply { kind, datagram: replies.get(place), session_key: None, is_stale };
                host.report(place, Some(kind), Ok(reply));
            }
        }
    }

    /// The last batch's replies, each in its query's place.
    pub fn replies(&mut self) -> &mut Datagrams {
        &mut self.replies
    }
}

/// The suites that a kind's key may be of. A session outlives the identity that it began with.
fn suites(kind: Kind, served: [bool; Suite::ALL.len()]) -> ArrayVec<Suite, { Suite::ALL.len() }> {
    let is_served = |suite: &Suite| served[*suite as usize] || !kind.is_of_exchange();
    kind.row().suites.iter().copied().filter(is_served).collect()
}

#[cfg(test)]
mod tests;
