//! The packet handler: from a server's keys, a datagram and its randomness to the reply.
//!
//! It makes every decision to accept a packet, and chooses every key and nonce. Its caller sorts
//! datagrams by kind, lends it the long-term keys and ML-KEM, and asks the replay filter and the
//! application. The Jasmin back ends take up to 32 datagrams at once, and the portable one takes
//! them in turn.

mod costly;
mod identities;
mod keys;
#[cfg(jasmin)]
mod lanes;
mod places;
mod portable;
mod requests;

pub use costly::{Computed, Costly, Question, Refusal};
pub use identities::{AddedSecrets, Identities, MlKem, MlKemCiphertext, MlKemKey, MlKemSeed};
pub use keys::{Access, Clients, Ring, Server};
pub use mctiny_params::workspace::Fault;
pub use places::Places;
pub use requests::{Answer, NextTicket, Opened, Ticket};

use crate::{Backend, Curve, Key, Unavailable};
use alloc::boxed::Box;
use core::ops::{Deref, DerefMut};
use costly::{Prepared, Results};
use mctiny_params::workspace::LANES;
use mctiny_params::{NONCE_BYTES, NONCE_PREFIX_BYTES, Params};

/// The random part of a nonce.
pub type Prefix = [u8; NONCE_PREFIX_BYTES];

/// The longest keystream that [`Streams::stream`] gives, which is two prefixes for each lane.
pub const MAX_STREAM_BYTES: usize = 2 * LANES * NONCE_PREFIX_BYTES;

/// A step of an exchange that needs no public-key operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cheap {
    /// Phase 1.
    Block,
    /// Phase 2.
    Piece,
    /// Phase 3.
    Finish,
}

/// A datagram of any length and content, and the fresh prefix of its reply's nonce.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    /// What has arrived.
    pub datagram: &'a [u8],
    /// N in the plain suite's phase 0, and M afterwards.
    pub fresh: &'a Prefix,
}

/// The reply to a query of an exchange.
pub struct Answered<'a> {
    /// What is to be sent.
    pub datagram: &'a [u8],
    /// Z, if the exchange ends here.
    pub session_key: Option<Key>,
}

/// What a [`Handler`] does to stretch randomness. It changes no slot of any lane, so it may run
/// between the calls of a costly step.
pub trait Streams {
    /// Fills `output`, of at most [`MAX_STREAM_BYTES`], with XSalsa20's keystream.
    fn stream(&mut self, key: &Key, nonce: &[u8; NONCE_BYTES], output: &mut [u8]);

    /// Whether this candidate for E stands for an error vector of weight t.
    fn seed_is_valid(&mut self, seed: &Key) -> bool;
}

/// What a [`Handler`] does beside the [costly steps](Handler::ask). A datagram that is not of the
/// step's kind is [`Fault::Malformed`].
///
/// Where a step takes several datagrams, `done` hears once of each, by its index, in any order.
/// Every step leaves secrets on the stack, and in the handler until [`Handler::wipe`].
pub trait Steps: Streams + Send + Sync {
    /// Answers queries that need no public-key operation.
    fn answer(
        &mut self,
        server: &Server,
        step: Cheap,
        queries: &[Query],
        done: &mut dyn FnMut(usize, Result<Answered, Fault>),
    );

    /// Opens requests that have this kind of ticket.
    fn open_requests(
        &mut self,
        server: &Server,
        ticket: Ticket,
        datagrams: &[&[u8]],
        done: &mut dyn FnMut(usize, Result<Opened, Fault>),
    );

    /// Seals the tickets that the replies to requests will bring.
    fn seal_tickets(&mut self, server: &Server, jobs: &mut [NextTicket]);

    /// Seals those replies. It needs no cookie key, so it can wait for an application.
    fn seal_answers(&mut self, jobs: &mut [Answer]);
}

/// All that a back end does. The costly steps have premises, which [`costly`] meets.
trait AllSteps: Steps {
    /// Authenticates a costly query. It decapsulates a query 0, and keeps the key for the answer.
    fn ask(&mut self, query: Prepared) -> Result<(), Refusal>;

    /// What that has left for ML-KEM and X25519: a subject, and the query's body. The subject starts
    /// with CA's content in Reopen, and with the short-term secrets after that.
    fn arguments(&mut self) -> (&mut [u8], &mut [u8]);

    fn answer_costly(
        &mut self,
        query: Prepared,
        fresh: &Prefix,
        results: &Results,
    ) -> Result<Answered<'_>, Fault>;

    fn wipe(&mut self);
}

/// One back end's [`Steps`] for one parameter set, with their working memory. It allocates only
/// when it is made, and is wiped when dropped.
pub struct Handler {
    params: Params,
    curve: Curve,
    results: Box<Results>,
    steps: Box<dyn AllSteps>,
}

impl Handler {
    /// Fails if this machine lacks `backend`, or if it was not compiled for `params`.
    pub fn new(params: &Params, backend: Backend) -> Result<Handler, Unavailable> {
        let (curve, results) = (Curve::new(backend)?, Box::default());
        let steps: Box<dyn AllSteps> = match backend {
            #[cfg(jasmin)]
            Backend::Scalar | Backend::Avx2 => Box::new(lanes::Lanes::new(params, backend)?),
            _ => Box::new(portable::InTurn::new(params, backend)?),
        };
        Ok(Handler { params: *params, curve, results, steps })
    }

    /// Erases all that earlier steps have left in the handler.
    pub fn wipe(&mut self) {
        self.results.wipe();
        self.steps.wipe();
    }
}

impl Deref for Handler {
    type Target = dyn Steps;

    fn deref(&self) -> &Self::Target {
        &*self.steps
    }
}

impl DerefMut for Handler {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut *self.steps
    }
}

impl Drop for Handler {
    fn drop(&mut self) {
        self.wipe();
    }
}
