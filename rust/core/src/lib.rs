//! McTiny as state machines. Time, randomness, keys and the KEM come in as arguments, and
//! datagrams go out as return values: there are no sockets, files or clocks here.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod client;
pub mod client_keys;
pub mod cookie_keys;
pub mod download;
pub mod export;
pub mod hybrid;
pub mod nonce;
pub mod packet;
pub mod puzzle;
pub mod record;
pub mod server;
pub mod session;
pub mod slh_dsa;

#[cfg(test)]
fn ms(milliseconds: u64) -> core::time::Duration {
    core::time::Duration::from_millis(milliseconds)
}

use mctiny_kernels::labels;
pub use mctiny_kernels::{self as kernels, Backend, Key, Secret};
pub use mctiny_params::{self as params, Kind, Params, Suite};
