//! What the tests of the driver share. Nothing that ships depends on this crate.

#![allow(missing_docs, reason = "only tests use this crate")]

pub mod comparison;
pub mod crowd;
pub mod directory;
pub mod driver;
mod expect;
mod files;
mod fixture;
pub mod gateway;
pub mod installed;
mod isolation;
pub mod link;
mod live_server;
mod metrics;
pub mod pair;
mod process;
pub mod records;
pub mod relay;
pub mod runs;
mod spec_client;
pub mod sshd;
mod state;
mod talker;
pub mod targets;
pub mod tunnels;
mod udp;

pub use expect::*;
pub use files::*;
pub use fixture::*;
pub use isolation::*;
pub use live_server::LiveServer;
pub use mctiny_reference::*;
pub use metrics::{Metered, samples};
pub use process::*;
pub use spec_client::Client;
pub use state::State;
pub use talker::Talker;
pub use udp::*;
