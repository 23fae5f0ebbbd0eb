//! The server: a function from keys, randomness and queries to replies.
//!
//! A query takes one way through it: [`classify`], `open_cookie`, `open_query`, one of
//! `answer_query0` to `answer_query3` or of the hybrid suite's answers, and `seal_reply`.
//! Queries of one phase take each step
//! together, so that the kernels can fill their vector lanes, and those that carry the same C0
//! share the work that depends on it alone. Nothing of a batch is left when it has been answered.

mod answer;
mod group;
mod hybrid;
mod pipeline;
mod random;
mod scratch;

pub use random::Randomness;

use crate::Key;
use crate::cookie_keys::KeyRing;
use crate::hybrid::{AddedSecrets, MlKem};
use crate::nonce::Direction;
use crate::packet::classify;
use core::fmt;
use mctiny_kernels::{Backend, Unavailable};
use mctiny_params::{EXTENSION_BYTES, HASH_BYTES, Kind, Params, TAG_BYTES};
use pipeline::Pipeline;
use random::BatchRandom;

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
    /// C0 or CA is not authentic.
    BadCookie,
    /// The query's box is not authentic.
    BadQuery,
    /// A block cookie or CW is not authentic, or not for its position.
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
    /// Decapsulates `ciphertext` with the McEliece key of the identity that `key_hash` names. Fails
    /// with [`DropReason::UnknownIdentity`] or [`DropReason::BadCiphertext`].
    fn decapsulate(
        &self,
        key_hash: &[u8; HASH_BYTES],
        ciphertext: &[u8],
    ) -> Result<Key, DropReason>;

    /// Whether any identity is a plain one.
    fn has_plain(&self) -> bool {
        true
    }

    /// The ML-KEM to use, if any identity is a hybrid one.
    fn mlkem(&self) -> Option<&dyn MlKem> {
        None
    }

    /// The further secrets of the identity that `key_hash` names, if it is a hybrid one.
    fn added_secrets(&self, _key_hash: &[u8; HASH_BYTES]) -> Option<&AddedSecrets> {
        None
    }
}

/// A kind of query that costs a public-key operation, and so many times what the others do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Costly<'a> {
    /// Query 0, if the server has the identity with this hash.
    Opening(&'a [u8; HASH_BYTES]),
    /// One of the hybrid suite's own steps, if the server has a hybrid identity.
    Hybrid,
}

impl<'a> Costly<'a> {
    /// The kind whose form `datagram` has.
    pub fn of(params: &Params, datagram: &'a [u8]) -> Option<Costly<'a>> {
        let packet = classify(params, Direction::Query, datagram).ok()?;
        match packet.position.kind {
            Kind::Open => {
                packet.payload[TAG_BYTES + EXTENSION_BYTES..].first_chunk().map(Costly::Opening)
            }
            kind => kind.row().cost.map(|_| Costly::Hybrid),
        }
    }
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
    pub phase: Kind,
    /// The datagram to send back.
    pub datagram: &'a [u8],
    /// In the last phase, the session key Z. The client is anonymous, and a replayed query gives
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
        let pipeline = Pipeline::new(params, backend)?;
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
