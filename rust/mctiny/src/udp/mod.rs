//! A socket for talking to one address, and runs of datagrams that cross the kernel as one message.

#[cfg(target_os = "linux")]
pub mod control;
#[cfg_attr(not(target_os = "linux"), path = "no_offload.rs")]
pub mod offload;
pub mod runs;

use rustix::fs::{OFlags, fcntl_setfl};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{AddressFamily, SocketType, sockopt};
use std::io;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::sync::OnceLock;

/// Enough for a whole exchange in one burst.
const BUFFER_BYTES: usize = 4 << 20;

/// Gets a new socket ready for an address, or refuses that address.
pub type Steering = Box<dyn Fn(&UdpSocket, SocketAddr) -> io::Result<()> + Send + Sync>;

/// What every socket of [`connect`] goes through first. A client that keys a WireGuard interface has
/// one, which keeps all its packets out of that.
pub static STEERING: OnceLock<Steering> = OnceLock::new();

/// Lets a socket hold a burst. Linux grants what it can, and other systems refuse; the default size
/// works too.
pub fn enlarge(socket: &UdpSocket) {
    let _ = sockopt::set_socket_recv_buffer_size(socket, BUFFER_BYTES);
    let _ = sockopt::set_socket_send_buffer_size(socket, BUFFER_BYTES);
}

/// An unbound socket of the family of `address`.
pub fn socket_for(address: SocketAddr) -> io::Result<UdpSocket> {
    let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let socket = rustix::net::socket(family, SocketType::DGRAM, None)?;
    fcntl_setfd(&socket, FdFlags::CLOEXEC)?;
    Ok(socket.into())
}

/// A socket on a port of its own, which hears `address` alone and never blocks.
pub fn connect(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = socket_for(address)?;
    STEERING.get().map_or(Ok(()), |steer| steer(&socket, address))?;
    socket.connect(address)?;
    fcntl_setfl(&socket, OFlags::NONBLOCK)?;
    Ok(socket)
}

/// Gives a socket's packets the fwmark that routing rules can go by.
#[cfg(target_os = "linux")]
pub fn set_mark(socket: &UdpSocket, mark: u32) -> io::Result<()> {
    control::set_option(socket, (libc::SOL_SOCKET, libc::SO_MARK), mark as _)
}

/// The address that a connected socket sends from.
pub fn source(socket: &UdpSocket) -> Option<IpAddr> {
    socket.local_addr().ok().map(|address| address.ip())
}
