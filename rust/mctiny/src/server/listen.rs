//! Binding the sockets, which may need a privilege that nothing else does.

use super::{TICK, socket};
use crate::text::quoted;
use crate::{Error, Result, udp};
use rustix::io::Errno;
use rustix::net::sockopt;
use std::io;
use std::net::{SocketAddr, ToSocketAddrs, UdpSocket};
use std::num::NonZeroUsize;

/// The most workers of one server.
pub const MAX_WORKERS: usize = 256;
pub const MAX_ADDRESSES: usize = 16;
/// Enough for a whole exchange in one burst. The system may grant less.
const RECEIVE_BUFFER_BYTES: usize = 4 << 20;

/// The sockets of a server.
#[derive(Debug)]
pub struct Listeners {
    pub(super) addresses: Vec<SocketAddr>,
    /// For each worker, one for each address.
    pub(super) sockets: Vec<Vec<UdpSocket>>,
}

impl Listeners {
    /// Binds `port` on each of `hosts`, which are addresses or names with commas between them. A
    /// name stands for those of its addresses that this machine has. `::` means IPv6 alone. Port 0
    /// means any free port.
    pub fn bind(hosts: &str, mut port: u16, workers: NonZeroUsize) -> Result<Listeners> {
        if workers.get() > MAX_WORKERS {
            return Err(Error::new(format_args!("a server has at most {MAX_WORKERS} workers")));
        }
        let sockets = (0..workers.get()).map(|_| Vec::new()).collect();
        let mut listeners = Listeners { addresses: Vec::new(), sockets };
        for host in hosts.split(',').map(str::trim) {
            listeners.add_host(host, &mut port).map_err(|cause| {
                Error::io(format_args!("listen on {} port {port}", quoted(host)), cause)
                    .advise("give an address of this machine, and a port that is free")
            })?;
        }
        // With several addresses, a worker waits in `poll`, and with one, in its receive call.
        let several = listeners.addresses.len() > 1;
        let set_up = |socket: &UdpSocket| {
            socket.set_nonblocking(several).and_then(|()| socket.set_read_timeout(Some(TICK)))
        };
        let outcome = listeners.sockets.iter().flatten().try_for_each(set_up);
        outcome.map(|()| listeners).map_err(|cause| Error::io("set up a socket", cause))
    }

    fn add_host(&mut self, host: &str, port: &mut u16) -> io::Result<()> {
        let mut outcome = Err(Errno::ADDRNOTAVAIL.into());
        for mut address in (host, *port).to_socket_addrs()? {
            address.set_ip(address.ip().to_canonical());
            address.set_port(*port);
            match self.add_address(address) {
                Ok(bound) => (outcome, *port) = (Ok(()), bound.port()),
                Err(cause) if is_foreign(&cause) => outcome = outcome.or(Err(cause)),
                Err(cause) => return Err(cause),
            }
        }
        outcome
    }

    fn add_address(&mut self, address: SocketAddr) -> io::Result<SocketAddr> {
        if self.addresses.contains(&address) {
            return Ok(address);
        }
        if self.addresses.len() == MAX_ADDRESSES {
            return Err(io::Error::other(format!(
                "a server has at most {MAX_ADDRESSES} addresses"
            )));
        }
        // An unshared socket comes first, or a second server would silently join this one's port.
        let first = open(address, false)?;
        let address = first.local_addr()?;
        if let [only] = &mut self.sockets[..] {
            only.push(first);
        } else {
            drop(first);
            for sockets in &mut self.sockets {
                sockets.push(open(address, true)?);
            }
        }
        self.addresses.push(address);
        Ok(address)
    }
}

/// Whether a bind failed because the address, or its family, is not this machine's.
fn is_foreign(cause: &io::Error) -> bool {
    matches!(Errno::from_io_error(cause), Some(Errno::ADDRNOTAVAIL | Errno::AFNOSUPPORT))
}

fn open(address: SocketAddr, shared: bool) -> io::Result<UdpSocket> {
    let socket = udp::socket_for(address)?;
    if address.is_ipv6() {
        sockopt::set_ipv6_v6only(&socket, true)?;
    }
    if shared {
        sockopt::set_socket_reuseport(&socket, true)?;
    }
    if address.ip().is_unspecified() {
        socket::note_destinations(&socket, address.is_ipv6())?;
    }
    // Linux grants what it can, and other systems refuse; the default size works too.
    let _ = sockopt::set_socket_recv_buffer_size(&socket, RECEIVE_BUFFER_BYTES);
    rustix::net::bind(&socket, &address)?;
    Ok(socket)
}
