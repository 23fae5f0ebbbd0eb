//! Binding the sockets, which may need a privilege that nothing else does.

use super::socket;
use super::time::TICK;
use crate::{Address, Error, Result, descriptors, udp};
use rustix::net::sockopt;
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::num::NonZeroUsize;

/// The most workers of one server.
pub const MAX_WORKERS: usize = 256;
pub const MAX_ADDRESSES: usize = 16;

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
            return Err(Error::argument(format_args!(
                "a server has at most {MAX_WORKERS} workers"
            )));
        }
        let sockets = (0..workers.get()).map(|_| Vec::new()).collect();
        let mut listeners = Listeners { addresses: Vec::new(), sockets };
        let resolve = |host| Address::new(host, port).and_then(|it| Ok((it.resolve()?, it)));
        let hosts = hosts.split(',').map(resolve).collect::<Result<Vec<_>>>()?;
        let count = hosts.iter().map(|(addresses, _)| addresses.len()).sum::<usize>();
        let count = count.min(MAX_ADDRESSES) * workers.get();
        descriptors::allow(count, "a socket for each worker and address", "lower --workers")?;
        for (addresses, host) in hosts {
            host.bind_each(&addresses, &mut port, |it| Ok(listeners.add_address(it)?.port()))?;
        }
        // With several addresses, a worker waits in `poll`, and with one, in its receive call.
        let several = listeners.addresses.len() > 1;
        let set_up = |socket: &UdpSocket| {
            socket.set_nonblocking(several).and_then(|()| socket.set_read_timeout(Some(TICK)))
        };
        let outcome = listeners.sockets.iter().flatten().try_for_each(set_up);
        outcome.map(|()| listeners).map_err(|cause| Error::io("set up a socket", cause))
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

fn open(address: SocketAddr, shared: bool) -> io::Result<UdpSocket> {
    let socket = udp::socket_for(address)?;
    if address.is_ipv6() {
        sockopt::set_ipv6_v6only(&socket, true)?;
    }
    if shared {
        // FreeBSD's plain option gives every datagram to one of the sockets.
        #[cfg(target_os = "freebsd")]
        sockopt::set_socket_reuseport_lb(&socket, true)?;
        #[cfg(not(target_os = "freebsd"))]
        sockopt::set_socket_reuseport(&socket, true)?;
    }
    if address.ip().is_unspecified() {
        socket::note_destinations(&socket, address.is_ipv6())?;
    }
    udp::enlarge(&socket);
    rustix::net::bind(&socket, &address)?;
    Ok(socket)
}
