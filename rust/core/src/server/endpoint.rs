//! A batch's way through the server.

use super::batch::Batch;
use super::datagrams::{BATCH, Datagrams};
use super::gate::Gate;
use super::host::{Host, Nature, Reply};
use super::keys::Keys;
use super::random::BatchRandom;
use super::reason::DropReason;
use super::request::Requests;
use crate::nonce::Direction;
use crate::packet::{Packet, block_test, classify};
use crate::{Key, download};
use core::num::NonZeroU32;
use mctiny_kernels::handler::{Cheap, Costly, Places, Ticket};
use mctiny_kernels::{Backend, Handler, Unavailable};
use mctiny_params::{KeySource, Kind, Params, Suite};

/// A server's working memory, whose size is fixed when it is made. Each thread has its own.
pub struct Endpoint {
    params: Params,
    handler: Handler,
    random: BatchRandom,
    gate: Option<Gate>,
    requests: Requests,
    replies: Datagrams,
}

/// The part of a batch that may be slow, and needs no cookie key: requests and chunks.
#[must_use = "it holds messages and keys until the endpoint finishes it"]
pub struct Unfinished<'a> {
    queries: &'a [&'a [u8]],
    chunks: Places,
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
            handler: Handler::new(params, backend)?,
            random: BatchRandom::default(),
            gate: None,
            requests: Requests::new(),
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
    pub fn dictate(&mut self, draws: alloc::vec::Vec<super::Dictated>) {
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
        let Endpoint { params, handler, random, gate, requests, replies } = self;
        // An application that panics leaves its batch unfinished.
        requests.abandon(replies);
        replies.wipe();
        let served = Suite::ALL.map(|suite| keys.identities.serves(suite));
        let server = keys.ring.server(keys.identities);
        let mut by_kind = [Places::default(); Kind::ALL.len()];
        if server.is_some() && served.contains(&true) {
            let is_block = block_test(params);
            let blocks = (0..queries.len()).filter(|&place| is_block(queries[place]));
            by_kind[Kind::Block as usize] = blocks.collect();
        }
        for place in Places::first(queries.len()) - by_kind[Kind::Block as usize] {
            match classify(params, Direction::Query, queries[place]) {
                Err(kind) => host.report(place, kind, Err(DropReason::Malformed)),
                Ok(packet) => match admit(params, keys, served, server.is_some(), &packet) {
                    Ok(()) => by_kind[packet.position.kind as usize].insert(place),
                    Err(reason) => host.report(place, Some(packet.position.kind), Err(reason)),
                },
            }
        }

        if let Some(server) = &server {
            random.start(&entropy);
            let gate = gate.as_mut();
            let mut batch = Batch { params, handler, server, random, gate, queries, replies, host };
            for (kind, places) in Kind::ALL.into_iter().zip(by_kind).filter(|it| !it.1.is_empty()) {
                match kind {
                    Kind::Open => batch.answer_costly(kind, Costly::Open, places),
                    Kind::Block => batch.answer(kind, Cheap::Block, places),
                    Kind::Piece => batch.answer(kind, Cheap::Piece, places),
                    Kind::Finish => batch.answer(kind, Cheap::Finish, places),
                    Kind::Reopen => batch.answer_costly(kind, Costly::Reopen, places),
                    Kind::Offer => batch.answer_costly(kind, Costly::Offer, places),
                    Kind::Deposit => batch.answer_costly(kind, Costly::Deposit, places),
                    Kind::Combine => batch.answer_costly(kind, Costly::Combine, places),
                    Kind::Request => requests.open(&mut batch, kind, Ticket::Later, places),
                    Kind::PlainRequest => requests.open(&mut batch, kind, Ticket::Plain, places),
                    Kind::HybridRequest => requests.open(&mut batch, kind, Ticket::Hybrid, places),
                    Kind::Chunk | Kind::Tunnel => {}
                }
            }
            requests.admit(&mut batch);
        }
        handler.wipe();
        random.wipe();
        let chunks = by_kind[Kind::Chunk as usize];
        Unfinished { queries, chunks, has_requests: !requests.is_empty() }
    }

    /// Asks the host for each message's answer and for each chunk, writes those replies, and erases
    /// the rest of the batch. It leaves the sessions' secrets on the stack.
    pub fn finish(&mut self, rest: Unfinished, host: &mut dyn Host) {
        let Endpoint { handler, requests, replies, .. } = self;
        for place in rest.chunks {
            let read = |hash: &_, offset, room: &mut _| host.read_chunk(hash, offset, room);
            let length = download::answer(rest.queries[place], replies.room(place), read);
            replies.lengths[place] = length.unwrap_or(0);
            let (kind, datagram) = (Kind::Chunk, replies.get(place));
            let reply = Reply { kind, datagram, session_key: None, nature: Nature::Answer };
            host.report(place, Some(kind), length.map(|_| reply).ok_or(DropReason::NoChunk));
        }
        if rest.has_requests {
            requests.finish(handler, replies, host);
        }
    }

    /// The last batch's replies, each in its query's place.
    pub fn replies(&mut self) -> &mut Datagrams {
        &mut self.replies
    }
}

/// Decides, before any work, whether a query gets some.
#[inline]
fn admit(
    params: &Params,
    keys: Keys,
    served: [bool; Suite::ALL.len()],
    has_current_key: bool,
    packet: &Packet,
) -> Result<(), DropReason> {
    let kind = packet.position.kind;
    if kind.row().key == KeySource::Chain {
        return Err(DropReason::NoTunnel);
    }
    // A session outlives the identity that it began with.
    if kind.is_of_exchange() && !kind.row().suites.iter().any(|&suite| served[suite as usize]) {
        let has_identity = served.contains(&true);
        return Err(if has_identity { DropReason::Malformed } else { DropReason::UnknownIdentity });
    }
    if kind.row().key == KeySource::Identity {
        let hash = packet.parts(params).1.first_chunk();
        hash.and_then(|hash| keys.identities.suite_of(hash)).ok_or(DropReason::UnknownIdentity)?;
    }
    (has_current_key || kind == Kind::Chunk).then_some(()).ok_or(DropReason::NoCurrentKey)
}

#[cfg(test)]
mod tests;
