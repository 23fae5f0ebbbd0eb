//! McTiny as state machines. Time, randomness, keys and the KEM come in as arguments, and
//! datagrams go out as return values: there are no sockets, files or clocks here.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod client;
pub mod client_keys;
pub mod cookie_keys;
pub mod download;
pub mod hybrid;
mod labels;
pub mod nonce;
pub mod packet;
pub mod puzzle;
mod secret;
pub mod server;
pub mod session;

#[cfg(test)]
fn ms(milliseconds: u64) -> core::time::Duration {
    core::time::Duration::from_millis(milliseconds)
}

pub use mctiny_kernels::{self as kernels, Backend};
pub use mctiny_params::{self as params, Kind, Params, Suite};
pub use secret::{Key, Secret};
