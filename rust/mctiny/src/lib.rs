//! McTiny where it meets the operating system: sockets, key files and the state directory.
//! To send messages, see [`client::Connection`] and [`server::Server::serve`].
//! The protocol itself is in [`mctiny_core`].

mod address;
pub mod client;
pub mod confine;
#[doc(hidden)]
pub mod console;
mod descriptors;
mod error;
pub mod identity;
pub mod kem;
pub mod key_file;
pub mod memory;
pub mod mlkem;
mod psk;
pub mod random;
pub mod server;
#[doc(hidden)]
pub mod signals;
mod small_file;
pub mod state;
pub mod text;
mod udp;

pub use address::Address;
pub use error::{Error, ErrorKind, Result};
pub use mctiny_core::{Backend, Key, Kind, Params, Secret, Suite, params};
pub use psk::PresharedKey;
