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
mod metrics;
mod process;
pub mod relay;
mod spec_client;
mod state;
mod talker;
mod udp;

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
pub use metrics::Metered;
pub use process::*;
pub use spec_client::Client;
pub use state::State;
pub use talker::Talker;
pub use udp::*;
