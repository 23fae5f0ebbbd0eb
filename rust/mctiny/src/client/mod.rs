//! The client over UDP. [`Fetch`] gets a server's key, [`Connection`] sends it messages, `Tunnel`
//! opens streams to it, and `Relay` carries those of another program. With a [`Follower`], each goes
//! by a service's record. [`exchange`] only agrees on a key:
//!
//! ```no_run
//! use mctiny::client::{self, Options};
//! use std::net::ToSocketAddrs;
//!
//! let (params, server_key) = mctiny::key_file::read_public_key("server.pk".as_ref(), None)?;
//! let addresses: Vec<_> = ("localhost", 12345).to_socket_addrs()?.collect();
//! let outcome = client::exchange(&server_key, &addresses, &Options::new(params), |_| ())?;
//! let session_key: &[u8; 32] = outcome.session.key.expose();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cache;
mod clock;
mod connection;
mod driver;
mod export;
mod fetch;
mod follower;
mod host;
mod options;
mod ping;
mod prepare;
mod sockets;
mod target;
#[cfg(feature = "tunnel")]
mod tunnel;

pub use connection::Connection;
pub use driver::Outcome;
pub use fetch::Fetch;
pub use follower::{Follower, RecordEvent};
pub use mctiny_core::client::{
    Count, DEFAULT_POLL_INTERVAL, DEFAULT_RENEWAL, DEFAULT_TIMEOUT, LEAST_POLL_INTERVAL,
    LEAST_RENEWAL, Pong, Session, Traffic,
};
pub use options::Options;
pub use ping::{ping, ping_service};
pub use prepare::{KeyPair, prepare};
#[cfg(feature = "tunnel")]
pub use tunnel::{Relay, RelayEvent, Tunnel};
#[cfg(feature = "cli")]
pub(crate) use {cache::default_cache, target::ServerKey};
pub(crate) use {driver::Driver, target::Host, target::Target};

use crate::Result;
use crate::identity::PublicIdentity;
use std::net::SocketAddr;

/// Agrees on a session key with the holder of `server_key`, at the first of `addresses` that
/// answers. It blocks until then, or until [`Options::timeout`] has passed without progress.
///
/// `progress` is told how many of the suite's [`total_packets`](crate::Suite::total_packets) have been
/// answered, whenever that changes.
pub fn exchange(
    server_key: &PublicIdentity,
    addresses: &[SocketAddr],
    options: &Options,
    mut progress: impl FnMut(usize),
) -> Result<Outcome> {
    let target = Target::new(server_key, Host::Fixed(addresses.into()), options);
    let mut told = 0;
    let tell = |answered, _| {
        if std::mem::replace(&mut told, answered) != answered {
            progress(answered);
        }
    };
    Driver::<()>::new(target)?.connect(tell, drop)
}
