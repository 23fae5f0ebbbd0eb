//! What the tests of the driver share. Nothing that ships depends on this crate.
//!
//! A fuzz target takes any bytes, panics if the driver and the spec disagree on what they stand
//! for, and returns the kinds of outcome that came up. `fuzz/` runs the targets under libFuzzer,
//! and `tests/` on seeded inputs.

#![allow(missing_docs, reason = "only tests use this crate")]

mod expect;
mod files;
mod fixture;
pub mod link;
mod live_server;
mod process;
pub mod relay;
mod state;

pub mod client;
pub mod driver;
pub mod key_files;
pub mod parties;
mod script;
pub mod server;
pub mod sessions;
mod world;

pub use expect::*;
pub use files::*;
pub use fixture::*;
pub use live_server::LiveServer;
pub use mctiny_reference::*;
pub use process::*;
pub use state::State;
