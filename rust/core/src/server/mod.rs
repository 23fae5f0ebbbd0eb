//! The server: an [`Endpoint`] has the meaning of the spec's `respond`, for a batch of datagrams.
//!
//! A query takes one way through it: [`classify`](crate::packet::classify), finding its key,
//! `open_query`, the `answer` function of its kind, and sealing. A costly one passes the gate just
//! before its public-key operation. Queries of one kind take each step together,
//! so that the kernels can fill their vector lanes, and those that carry the same C0 share the work
//! that depends on it alone. No secret of a batch is left when it has been answered.

mod answer;
mod budget;
mod datagrams;
mod endpoint;
mod gate;
mod group;
mod host;
mod hybrid;
mod kept;
mod keys;
mod pending;
mod puzzles;
mod random;
mod reason;
mod replay;
mod request;
mod scratch;

pub use datagrams::{BATCH, Datagrams};
pub use endpoint::{Endpoint, Unfinished};
pub use host::{Host, Nature, Outcome, Reply};
pub use keys::{Identities, Keys};
pub use pending::{Pending, Request};
#[cfg(any(test, feature = "testing"))]
pub use random::Dictated;
pub use reason::DropReason;
pub use replay::{Admission, Filter, Grant, Process, ReplayFilter};
