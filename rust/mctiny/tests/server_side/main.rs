//! Tests of the server and its tools. They are one program, because linking is slow.

mod against_spec;
mod command_line;
mod cookies;
#[cfg(target_os = "linux")]
mod erasure;
mod kem;
mod key_files;
mod logging;
mod master;
mod peer;
mod recordings;
mod rotate;
mod serving;
mod support;
