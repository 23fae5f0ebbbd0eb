//! The fuzz targets. Each takes any bytes, panics if the driver and the spec disagree on what they
//! stand for, and returns the kinds of outcome that came up. `fuzz/` runs them under libFuzzer, and
//! `tests/` on seeded inputs.

pub mod client;
pub mod key_files;
pub mod records;
mod requests;
mod script;
pub mod server;
pub mod sessions;
pub mod tunnels;
