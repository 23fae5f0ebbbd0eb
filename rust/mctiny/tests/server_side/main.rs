//! Tests of the server and its tools. They are one program, because linking is slow.

mod against_spec;
mod command_line;
#[cfg(target_os = "linux")]
mod confinement;
mod connection;
mod cookies;
mod download;
#[cfg(target_os = "linux")]
mod erasure;
#[cfg(target_os = "linux")]
mod floods;
#[cfg(target_os = "linux")]
mod footprint;
mod forwarding;
mod hybrid;
mod kem;
mod key_files;
mod logging;
mod master;
#[cfg(target_os = "linux")]
mod network;
mod operations;
mod peer;
mod psk;
mod recordings;
mod reload;
mod replicas;
mod rotate;
mod schedule;
mod serving;
#[cfg(target_os = "linux")]
mod session_erasure;
mod sessions;
mod support;
