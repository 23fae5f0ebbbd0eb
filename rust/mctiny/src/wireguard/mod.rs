//! Keeping the pre-shared keys of a WireGuard interface fresh.
//!
//! That takes a right which neither a server nor a client should hold. So a helper process has it,
//! and they reach that through a `Link`. The helper keeps each key's expiry itself.

#[cfg(target_os = "linux")]
mod device_end;
#[cfg(not(target_os = "linux"))]
mod elsewhere;
#[cfg(target_os = "linux")]
pub mod helper;
#[cfg(target_os = "linux")]
mod link;
#[cfg(target_os = "linux")]
mod request;
#[cfg(target_os = "linux")]
mod rights;

#[cfg(not(target_os = "linux"))]
pub use elsewhere::{DeviceEnd, refusal};
#[cfg(target_os = "linux")]
pub use {device_end::DeviceEnd, link::Link, request::Way};

use crate::{Error, Result};
use std::fmt;
use std::str::FromStr;
#[cfg(target_os = "linux")]
use std::time::Duration;

/// The longest that a client waits between two keys, in seconds, and its default.
pub const PERIOD: u32 = 120;
/// No key stays on an interface for longer.
#[cfg(target_os = "linux")]
pub const MAX_LIFE: Duration = Duration::from_secs(180);

/// A peer's public key.
pub type Peer = [u8; 32];

/// The name of an interface, as `wg-quick` allows it. It can be part of a path.
#[derive(Clone, Debug)]
pub struct Interface(String);

impl FromStr for Interface {
    type Err = Error;

    fn from_str(name: &str) -> Result<Interface> {
        let is_plain = name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_=+.-".contains(&it));
        let is_name = is_plain && (1..=15).contains(&name.len()) && ![".", ".."].contains(&name);
        is_name.then(|| Interface(name.into())).ok_or_else(|| {
            Error::argument(
                "an interface's name has up to 15 letters, digits and `_=+.-`, as wg0 does",
            )
        })
    }
}

impl fmt::Display for Interface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Waits until there is something to read, or an end. It returns false if that takes too long.
#[cfg(target_os = "linux")]
fn is_readable(socket: std::os::fd::BorrowedFd, patience: Duration) -> std::io::Result<bool> {
    use rustix::event::{PollFd, PollFlags, poll};
    let (mut events, time) = ([PollFd::new(&socket, PollFlags::IN)], patience.try_into().ok());
    Ok(rustix::io::retry_on_intr(|| poll(&mut events, time.as_ref()))? > 0)
}

/// The command that has datagrams to the family of `to` routed past `wg-quick`'s default route, if they
/// have this `sport` or `dport`.
#[cfg(target_os = "linux")]
pub fn rule_past(to: std::net::SocketAddr, selector: &str, port: u16) -> String {
    let family = if to.is_ipv4() { "" } else { " -6" };
    format!("ip{family} rule add ipproto udp {selector} {port} table main")
}
