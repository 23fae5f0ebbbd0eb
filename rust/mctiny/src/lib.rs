//! McTiny where it meets the operating system: sockets, key files and the state directory.
//! To send messages, see [`client::Connection`] and [`server::Server::serve`]. For streams, see
//! `client::Tunnel` and `server::Server::listen`, which need the feature `tunnel`.
//! The protocol itself is in [`mctiny_core`].

// Some helpers have no caller but the command line, or the tunnels.
#![cfg_attr(not(all(feature = "cli", feature = "tunnel")), allow(dead_code))]

mod address;
mod authors;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
pub mod client;
pub mod confine;
mod console;
mod descriptors;
mod error;
mod escape;
mod fingerprint;
mod held_signals;
pub mod identity;
#[cfg(not(feature = "testing"))]
mod kem;
pub mod key_file;
pub mod memory;
#[cfg(not(feature = "testing"))]
mod mlkem;
mod new_file;
mod peers;
mod permissions;
mod psk;
#[cfg(not(feature = "testing"))]
mod random;
pub mod record;
pub mod server;
mod small_file;
pub mod state;
mod status;
mod system_clock;
pub mod text;
#[cfg(feature = "tunnel")]
mod tunnel;
#[cfg(not(feature = "testing"))]
mod udp;
#[cfg(feature = "cli")]
mod wireguard;

#[cfg(feature = "testing")]
pub mod kem;
#[cfg(feature = "testing")]
pub mod mlkem;
#[cfg(feature = "testing")]
pub mod random;
#[cfg(feature = "testing")]
#[doc(hidden)]
pub mod udp;
#[cfg(feature = "testing")]
pub use fingerprint::Fingerprint;

pub use address::Address;
pub use error::{Error, ErrorKind, Result};
pub use mctiny_core::{Backend, Key, Kind, Params, Secret, Suite, params};
pub use psk::PresharedKey;
#[cfg(feature = "tunnel")]
pub use tunnel::{Protocol, Service, Stream};

mod private {
    /// A field that no caller can write, so that each fills in the rest of its options with `..`, and a
    /// new option breaks none. `#[non_exhaustive]` would forbid that form too.
    #[derive(Clone, Copy, Debug)]
    pub struct MoreToCome;
}
