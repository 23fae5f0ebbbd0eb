//! What the tests of the driver share. Nothing that ships depends on this crate.
//!
//! A fuzz target takes any bytes, panics if the driver and the spec disagree on what they stand
//! for, and returns the kinds of outcome that came up. `fuzz/` runs the targets under libFuzzer,
//! and `tests/` on seeded inputs.

pub mod client;
pub mod driver;
pub mod key_files;
pub mod parties;
mod script;
pub mod server;
pub mod sessions;
mod world;

pub use mctiny_reference::*;
