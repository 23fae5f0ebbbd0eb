//! systemd's readiness protocol, by which `systemctl start` waits for the keys to be checked.

use crate::{Error, Result};
use std::env;
#[cfg(target_os = "linux")]
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

/// Does nothing unless a service manager has asked to be told.
pub fn tell_ready() -> Result<()> {
    let Some(name) = env::var_os("NOTIFY_SOCKET") else { return Ok(()) };
    let address = match name.as_encoded_bytes() {
        #[cfg(target_os = "linux")]
        [b'@', rest @ ..] => SocketAddr::from_abstract_name(rest),
        _ => SocketAddr::from_pathname(&name),
    };
    let sent = address.and_then(|to| UnixDatagram::unbound()?.send_to_addr(b"READY=1", &to));
    sent.map(drop).map_err(|cause| Error::io("tell the service manager that it is ready", cause))
}
