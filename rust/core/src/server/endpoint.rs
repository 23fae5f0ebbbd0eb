//! A batch's way through the server.

use super::datagrams::{BATCH, Datagrams};
use super::gate::Gate;
use super::group::{Group, Lane};
use super::host::{Host, Nature, Reply};
use super::keys::Keys;
use super::pending::reply_bytes;
use super::random::BatchRandom;
use super::reason::DropReason;
use super::request::Rest;
use super::scratch::{Admitted, PieceScratch, Scratch};
use crate::nonce::Direction;
use crate::packet::{Packet, classify};
use crate::{Key, download};
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use core::num::NonZeroU32;
use mctiny_kernels::{Backend, Kernels, Unavailable};
use mctiny_params::{KeySource, Kind, Params, Suite};

/// A server's working memory, whose size is fixed when it is made. Each thread has its own.
pub struct Endpoint {
    params: Params,
    kernels: Kernels,
    random: BatchRandom,
    gate: Option<Gate>,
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
            random: BatchRandom::default(),
            gate: None,
            scratch: (0..BATCH).map(|_| Scratch::new(params)).collect(),
            piece_scratch: PieceScratch::new(params),
            replies: Datagrams::new(params.max_datagram_bytes()),
        })
    }

    /// From now on it takes `rate` queries a second of each [`Cost`](mctiny_params::Cost), and
    /// challenges the rest. `random` must be secret.
    pub fn limit(&mut self, rate: NonZeroU32, random: &[u8; 32]) {
        self.gate = Some(Gate::new(rate, random));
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
                Ok(packet) => match self.admit(keys, served, packet) {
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
        let Endpoint { params, kernels, random, gate, scratch, piece_scratch, replies } = self;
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
        // The gate stands just before the public-key operation. Only query 0 needs one to be opened, so
        // no other takes from a budget unless it is authentic.
        let gate = match kind.row().key {
            KeySource::Identity => {
                group.pass_gate(gate.as_mut());
                group.decapsulate();
                None
            }
            _ => {
                group.open_cookie(suites);
                gate.as_mut()
            }
        };
        if kind.is_request() {
            group.find_client();
        }
        group.open_query();
        group.pass_gate(gate);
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
        &self,
        keys: Keys,
        served: [bool; Suite::ALL.len()],
        packet: Packet,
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
        keys.ring.current().map(drop).ok_or(DropReason::NoCurrentKey)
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
                nature: Nature::Answer,
            };
            let outcome = if *length > 0 { Ok(reply) } else { Err(DropReason::NoChunk) };
            host.report(place, Some(Kind::Chunk), outcome);
        }

        if !rest.has_requests {
            return;
        }
        scratch.iter().filter_map(|it| it.admitted).for_each(|it| host.prefetch(it.client));
        let mut rests = [Rest::Nothing; BATCH];
        for (place, scratch) in scratch.iter_mut().enumerate() {
            rests[place] = scratch.ask(place, host);
        }
        let places = rests.iter().zip(&*scratch).zip(replies.rooms());
        kernels.boxes.seal(places.filter_map(|((rest, scratch), (room, length))| {
            let &Rest::Seal(body_bytes) = rest else { return None };
            *length = reply_bytes(body_bytes);
            Some(scratch.pending.seal(&scratch.reply_body[..body_bytes], room))
        }));
        kernels.boxes.wipe();
        host.with_filter(&mut |filter| {
            for (place, Scratch { admitted, pending, .. }) in scratch.iter().enumerate() {
                match (admitted.map(|admitted| admitted.nature), rests[place]) {
                    (Some(Nature::Answer), Rest::Seal(_)) => {
                        pending.finish(filter, replies.get(place))
                    }
                    (Some(Nature::Answer), Rest::Refuse(_)) => filter.release(pending.serials[0]),
                    _ => {}
                }
            }
        });
        for (place, scratch) in scratch.iter_mut().enumerate() {
            let Some(Admitted { kind, nature, .. }) = scratch.end_request() else { continue };
            match rests[place] {
                Rest::Nothing => {}
                Rest::Refuse(reason) => {
                    replies.discard(place);
                    host.report(place, Some(kind), Err(reason));
                }
                Rest::Send | Rest::Seal(_) => {
                    let reply =
                        Reply { kind, datagram: replies.get(place), session_key: None, nature };
                    host.report(place, Some(kind), Ok(reply));
                }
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
