//! Tests of the server and its tools. They are one program, because linking is slow.

mod check;
mod command_line;
mod config;
#[cfg(target_os = "linux")]
mod confinement;
mod connection;
#[cfg(target_os = "linux")]
mod cookie_folder;
mod cookies;
mod download;
mod enrolment;
#[cfg(target_os = "linux")]
mod erasure;
mod export;
mod export_commands;
#[cfg(target_os = "linux")]
mod export_erasure;
#[cfg(target_os = "linux")]
mod floods;
mod following;
#[cfg(target_os = "linux")]
mod footprint;
mod hybrid;
mod identities;

mod key_files;
#[cfg(target_os = "linux")]
mod limits;
mod logging;
mod many_keys;
mod master;
#[cfg(target_os = "linux")]
mod names;
mod narrow_paths;
#[cfg(target_os = "linux")]
mod network;
mod operations;
mod peer;
mod ping;
mod psk;
mod recordings;
mod records;
mod released;
mod reload;
mod replicas;
mod retirement;
mod revocation;
mod rotate;
#[cfg(target_os = "linux")]
mod runs;
mod schedule;
mod serving;
#[cfg(target_os = "linux")]
mod session_erasure;
mod sessions;
#[cfg(target_os = "linux")]
mod status;
mod support;
mod takeover;
#[cfg(target_os = "linux")]
mod tunnel_erasure;

// What most of them use.
use check::check;
use mctiny::Backend;
use mctiny::params::{DEFAULT, SETS};
use mctiny_testkit::{relay::Packet, *};
use rustix::process::Signal;
use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::{net::SocketAddr, process::Command, thread, time::Duration};
#[cfg(target_os = "linux")]
use support::{memory::*, services::*, trace::Traced};

/// Some tests run this program as a user of the library, and search its memory.
#[global_allocator]
static ALLOCATOR: mctiny::memory::ErasingAllocator = mctiny::memory::ErasingAllocator;
