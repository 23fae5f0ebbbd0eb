//! Other Unix systems: the interface of `socket.rs`, with batches of one datagram.

use mctiny_core::server::Datagrams;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd};

/// A reply from another address than the one asked would be ignored, so that is not left to chance.
pub fn note_destinations(_socket: &UdpSocket, _is_ipv6: bool) -> io::Result<()> {
    Err(io::Error::other("a wildcard address needs Linux"))
}

pub type Route = Option<SocketAddr>;

pub struct Socket {
    socket: UdpSocket,
    source: Route,
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Socket {
    pub fn new(socket: UdpSocket) -> Socket {
        Socket { socket, source: None }
    }

    pub fn forget_sources(&mut self) {
        self.source = None;
    }

    pub fn route(&self, _index: usize) -> Route {
        self.source
    }

    pub fn send_along(&self, route: Route, reply: &[u8]) -> io::Result<()> {
        route.map_or(Ok(()), |source| self.socket.send_to(reply, source).map(drop))
    }

    pub fn source(&self, _index: usize) -> IpAddr {
        self.source.map_or(Ipv4Addr::UNSPECIFIED.into(), |source| source.ip())
    }

    pub fn receive(&mut self, queries: &mut Datagrams) -> io::Result<usize> {
        let (length, source) =
            self.socket.recv_from(queries.buffers().next().unwrap_or_default())?;
        (queries.lengths[0], self.source) = (length, Some(source));
        Ok(1)
    }

    pub fn send(&mut self, replies: &Datagrams, count: usize) -> io::Result<()> {
        let route = self.route(0).filter(|_| count > 0 && replies.lengths[0] > 0);
        self.send_along(route, replies.get(0))
    }
}
