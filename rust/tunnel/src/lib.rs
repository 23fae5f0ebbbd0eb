//! Tunnels: reliable, multiplexed, flow-controlled streams under one key and one congestion
//! controller, after MinimaLT. There are no sockets, files or clocks here.
//!
//! A client asks for a tunnel by an [order], which is a message of its session. Both ends
//! derive [keys] from that. The transport is QUIC without its cryptography, and each of its
//! datagrams is sealed whole, so QUIC parses only bytes that are authentic and new.
//!
//! | type | is |
//! |---|---|
//! | [`Tunnel`] | one end of one tunnel, with its streams |
//! | [`Keeper`] | a client's tunnel, and the orders that open, renew and replace it |
//! | [`Hub`] | all of a server's tunnels |
//!
//! Every method that takes a [`Workspace`] leaves secrets in it, and on the stack.

#![forbid(unsafe_code)]

mod addresses;
mod frames;
mod hub;
mod keeper;
pub mod keys;
pub mod order;
pub mod packet;
pub mod parts;
mod queue;
mod quic;
mod quota;
mod schedule;
mod seen;
mod stack;
mod stream;
mod tunnel;
mod window;

pub use frames::{MAX_FLOW_DATAGRAM_BYTES, MAX_NAME_BYTES, Protocol, Reset};
pub use hub::{Hub, Owner, Refusal, Slot};
pub use keeper::{Keeper, Trouble};
pub use packet::{Outgoing, Workspace};
pub use quota::{Limits, Loan, Quota, Resource, Shortage};
pub use stream::{Incoming, MAX_WRITE_BYTES};
pub use tunnel::{Ending, Event, IDLE_TIMEOUT, StreamId, Tunnel};

/// One end of a tunnel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// It opens the tunnel, and each stream.
    Client,
    /// It accepts them.
    Server,
}

impl Side {
    /// The other end.
    pub fn peer(self) -> Side {
        match self {
            Side::Client => Side::Server,
            Side::Server => Side::Client,
        }
    }
}
