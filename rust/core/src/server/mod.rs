//! The server: a function from keys, randomness and queries to replies.
//!
//! A query takes one way through it: [`classify`], `open_cookie`, `open_query`, one of
//! `answer_query0` to `answer_query3`, and `seal_reply`. Queries of one phase take each step
//! together, so that the kernels can fill their vector lanes, and those that carry the same C0
//! share the work that depends on it alone. Nothing of a batch is left when it has been answered.

mod answer;
mod group;
mod random;
mod scratch;

pub use random::Randomness;

use crate::Key;
use crate::cookie_keys::KeyRing;
use crate::nonce::{Direction, Packet, classify};
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use core::fmt;
use group::{GROUP, Group, Lane};
use mctiny_kernels::{Backend, Kernels, Unavailable};
use mctiny_params::{EXTENSION_BYTES, HASH_BYTES, Params, Phase, TAG_BYTES};
use random::BatchRandom;
use scratch::{PieceScratch, Scratch};

/// Why a datagram gets no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DropReason {
    /// Its position bytes or its length are not those of any query.
    Malformed,
    /// Query 0 names a public key that is not ours.
    UnknownIdentity,
    /// The KEM refused query 0's ciphertext.
    BadCiphertext,
    /// A cookie names a key that is not in the window.
    UnknownCookieKey,
    /// C0 is not authentic.
    BadCookie,
    /// The query's box is not authentic.
    BadQuery,
    /// A block cookie is not authentic, or not for its position.
    BadBlockCookie,
    /// Query 3's syndrome has a padding bit set.
    BadSyndrome,
    /// The server has no current cookie key.
    NoCurrentKey,
    /// The randomness passed to [`Server::replay`] ran out.
    NoRandomness,
}

impl DropReason {
    /// Every reason, so that `ALL[reason as usize] == reason`.
    pub const ALL: [DropReason; 10] = [
        DropReason::Malformed,
        DropReason::UnknownIdentity,
        DropReason::BadCiphertext,
        DropReason::UnknownCookieKey,
        DropReason::BadCookie,
        DropReason::BadQuery,
        DropReason::BadBlockCookie,
        DropReason::BadSyndrome,
        DropReason::NoCurrentKey,
        DropReason::NoRandomness,
    ];

    /// The name that the vectors use.
    pub fn name(self) -> &'static str {
        match self {
            DropReason::Malformed => "malformed",
            DropReason::UnknownIdentity => "unknown_identity",
            DropReason::BadCiphertext => "bad_ciphertext",
            DropReason::UnknownCookieKey => "unknown_cookie_key",
            DropReason::BadCookie => "bad_cookie",
            DropReason::BadQuery => "bad_query",
            DropReason::BadBlockCookie => "bad_block_cookie",
            DropReason::BadSyndrome => "bad_syndrome",
            DropReason::NoCurrentKey => "no_current_key",
            DropReason::NoRandomness => "no_randomness",
        }
    }
}

impl fmt::Display for DropReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The server's long-term secret keys.
pub trait Identities {
    /// Decapsulates `ciphertext` with the secret key whose public key hashes to `key_hash`,
    /// giving S. Fails with [`DropReason::UnknownIdentity`] or [`DropReason::BadCiphertext`].
    fn decapsulate(
        &self,
        key_hash: &[u8; HASH_BYTES],
        ciphertext: &[u8],
    ) -> Result<Key, DropReason>;
}

/// The key hash in a datagram that has the form of query 0, which costs a decapsulation if the
/// server has that key.
pub fn identity_named_by<'a>(params: &Params, datagram: &'a [u8]) -> Option<&'a [u8; HASH_BYTES]> {
    let packet = classify(params, Direction::Query, datagram)?;
    let is_opening = packet.position.phase() == Phase::Open;
    is_opening.then(|| packet.payload[TAG_BYTES + EXTENSION_BYTES..].first_chunk())?
}

/// All that a server knows beyond the query in hand.
#[derive(Clone, Copy)]
pub struct Keys<'a> {
    /// The long-term keys.
    pub identities: &'a dyn Identities,
    /// The cookie keys.
    pub ring: &'a KeyRing,
}

/// The answer to a query.
#[derive(Clone, Copy, Debug)]
pub struct Reply<'a> {
    /// The phase of query and reply.
    pub phase: Phase,
    /// The datagram to send back.
    pub datagram: &'a [u8],
    /// In phase 3, the session key Z. The client is anonymous, and a replayed query 3 gives
    /// the same Z again.
    pub session_key: Option<&'a Key>,
}

/// What becomes of a datagram.
pub type Outcome<'a> = Result<Reply<'a>, DropReason>;

/// A server's working memory, whose size is fixed when it is made.
pub struct Server {
    pipeline: Pipeline,
    random: BatchRandom,
}

impl Server {
    /// Fails if `backend` cannot be used for `params` on this machine.
    pub fn new(params: &Params, backend: Backend) -> Result<Server, Unavailable> {
        let pipeline = Pipeline {
            params: *params,
            kernels: Kernels::new(params, backend)?,
            scratch: (0..GROUP).map(|_| Scratch::new(params)).collect(),
            piece_scratch: PieceScratch::new(params),
        };
        Ok(Server { pipeline, random: BatchRandom::new(backend)? })
    }

    /// Answers a batch of datagrams, calling `deliver` once for each, with its index in
    /// `queries`, in no particular order.
    ///
    /// `entropy` must be fresh from the operating system for each batch. A generator kept in
    /// the process would be duplicated with a cloned machine, which would then repeat N under a
    /// shared cookie key.
    pub fn answer(
        &mut self,
        keys: Keys,
        entropy: Key,
        queries: &[&[u8]],
        mut deliver: impl FnMut(usize, Outcome),
    ) {
        self.random.start(&entropy);
        self.pipeline.answer(keys, &mut self.random, queries, &mut deliver);
        self.random.wipe();
    }

    /// As [`Server::answer`], with each nonce and seed dictated: for vectors and recordings.
    pub fn replay(
        &mut self,
        keys: Keys,
        random: &mut dyn Randomness,
        queries: &[&[u8]],
        mut deliver: impl FnMut(usize, Outcome),
    ) {
        self.pipeline.answer(keys, random, queries, &mut deliver);
    }
}

struct Pipeline {
    params: Params,
    kernels: Kernels,
    scratch: Vec<Scratch>,
    piece_scratch: PieceScratch,
}

/// Queries of one phase that wait for a full group, each with its index in the batch.
type Waiting<'a> = ArrayVec<(usize, Packet<'a>), GROUP>;

impl Pipeline {
    fn answer(
        &mut self,
        keys: Keys,
        random: &mut dyn Randomness,
        queries: &[&[u8]],
        deliver: &mut dyn FnMut(usize, Outcome),
    ) {
        let mut by_phase: [Waiting; Phase::ALL.len()] = Default::default();
        for (index, query) in queries.iter().enumerate() {
            let Some(packet) = classify(&self.params, Direction::Query, query) else {
                deliver(index, Err(DropReason::Malformed));
                continue;
            };
            let waiting = &mut by_phase[packet.position.phase() as usize];
            waiting.push((index, packet));
            if waiting.is_full() {
                self.answer_group(keys, random, waiting, deliver);
            }
        }
        for waiting in &mut by_phase {
            self.answer_group(keys, random, waiting, deliver);
        }
        self.kernels.wipe();
        self.piece_scratch.wipe();
        self.scratch.iter_mut().take(queries.len()).for_each(Scratch::wipe);
    }

    fn answer_group(
        &mut self,
        keys: Keys,
        random: &mut dyn Randomness,
        waiting: &mut Waiting,
        deliver: &mut dyn FnMut(usize, Outcome),
    ) {
        let Some(phase) = waiting.first().map(|(_, packet)| packet.position.phase()) else {
            return;
        };
        let Some(current) = keys.ring.current() else {
            return waiting
                .drain(..)
                .for_each(|(index, _)| deliver(index, Err(DropReason::NoCurrentKey)));
        };
        let lanes = waiting.drain(..).zip(&mut self.scratch);
        let mut group = Group {
            params: &self.params,
            kernels: &mut self.kernels,
            ring: keys.ring,
            current,
            phase,
            lanes: lanes
                .map(|((index, packet), scratch)| Lane::new(index, packet, scratch))
                .collect(),
            deliver,
        };
        match phase {
            Phase::Open => group.decapsulate(keys.identities),
            _ => group.open_cookie(),
        }
        group.open_query();
        group.draw_reply_prefix(random);
        match phase {
            Phase::Open => group.answer_query0(random),
            Phase::Block => group.answer_query1(),
            Phase::Piece => group.answer_query2(&mut self.piece_scratch),
            Phase::Finish => group.answer_query3(),
        }
        group.seal_reply();
    }
}
