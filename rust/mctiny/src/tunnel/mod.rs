//! What both ends of a tunnel need of the operating system.

pub mod inbox;
pub mod pipe;
mod service;
mod stream;

pub use mctiny_tunnel::Protocol;
pub use service::Service;
pub(crate) use service::{Title, check_name};
pub use stream::Stream;

use crate::Params;
use std::time::Duration;

/// Room for any datagram.
pub const SCRATCH_BYTES: usize = 1 << 16;
/// How long a flow is kept after its last datagram, as RFC 4787 asks of a NAT.
pub const FLOW_TIMEOUT: Duration = Duration::from_secs(120);
/// The sockets' events that are taken in one turn.
pub const EVENTS: usize = 256;
/// The runs that one tunnel sends in a turn, so that replies are read in between.
pub const RUNS: usize = 16;
/// The datagrams or connections that one socket gives in a turn.
pub const BURST: usize = 256;

/// How often a tunnel's keys move forward.
pub fn key_interval(params: &Params) -> Duration {
    Duration::from_secs(params.cookie_interval.into())
}
