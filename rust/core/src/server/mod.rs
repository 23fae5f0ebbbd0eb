//! The server: an [`Endpoint`] has the meaning of the spec's `respond`, for a batch of datagrams.
//!
//! A query takes one way through it: [`classify`](crate::packet::classify), admission, and the
//! [`Handler`](mctiny_kernels::Handler), which opens it, computes and seals the reply. A costly one
//! passes the gate just before its public-key operation. Queries of one kind go to the handler
//! together, so that it can fill its vector lanes. No secret of a batch is left when it has been
//! answered.

mod batch;
mod budget;
mod costly;
mod datagrams;
mod endpoint;
mod gate;
mod host;
mod kept;
mod keys;
mod pending;
mod puzzles;
mod random;
mod reason;
mod replay;
mod request;

pub use datagrams::{BATCH, Datagrams};
pub use endpoint::{Endpoint, Unfinished};
pub use host::{Host, Nature, Outcome, Reply};
pub use keys::Keys;
pub use mctiny_kernels::handler::Identities;
pub use pending::Request;
#[cfg(any(test, feature = "testing"))]
pub use random::Dictated;
pub use reason::DropReason;
pub use replay::{Admission, Filter, Grant, Process, ReplayFilter};
