//! Tunnels as their users see them: the `mctiny` binary between real sockets and real programs. The
//! tests use addresses all over 127/8, which only Linux has.

#![cfg(target_os = "linux")]

mod addresses;
mod clock;
mod coap;
mod dns;
mod flows;
mod late_replies;
mod library;
mod limits;
mod load;
mod mqtt;
mod proxy_protocol;
mod records;
mod restarts;
mod retirement;
mod revocation;
mod rough_path;
mod ssh;
mod stdio;
mod streams;
mod support;
mod web;

// What most of them use.
use mctiny_testkit::gateway::{Entrance, Gateway};
use mctiny_testkit::installed::{fixed_address, programs, serving};
use mctiny_testkit::link::ms;
use mctiny_testkit::*;
use rustix::process::Signal;
use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream, UdpSocket};
use std::process::Command;
use std::time::Instant;
use std::{fs, thread};
use support::*;
use tempfile::TempDir;
