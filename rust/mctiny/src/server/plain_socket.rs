//! Other Unix systems: the interface of `socket/`, with batches of one datagram.

use crate::server::received::Received;
use crate::udp::runs::Segments;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd};

/// A reply from another address than the one asked would be ignored, so that is not left to chance.
pub fn note_destinations(_socket: &UdpSocket, _is_ipv6: bool) -> io::Result<()> {
    Err(io::Error::other("a wildcard address needs Linux"))
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Route(Option<SocketAddr>);

impl Route {
    pub fn source(&self) -> IpAddr {
        self.sender().ip()
    }

    pub fn sender(&self) -> SocketAddr {
        self.0.unwrap_or((Ipv4Addr::UNSPECIFIED, 0).into())
    }

    pub fn destination(&self) -> Option<IpAddr> {
        None
    }
}

pub struct Socket(UdpSocket);

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Socket {
    pub fn new(socket: UdpSocket) -> Socket {
        Socket(socket)
    }

    pub fn coalescing(socket: UdpSocket) -> Socket {
        Socket::new(socket)
    }

    fn send_along(&self, route: &Route, reply: &[u8]) -> io::Result<()> {
        route.0.map_or(Ok(()), |source| self.0.send_to(reply, source).map(drop))
    }

    pub fn receive(&mut self, received: &mut Received<Route>) -> io::Result<bool> {
        let (length, source) = self.0.recv_from(&mut received.bytes[..received.longest])?;
        let message = &mut received.messages[0];
        (message.segments, message.route) = (Segments::new(0..length, None), Route(Some(source)));
        received.waiting = 0..1;
        Ok(true)
    }

    pub fn send<'a>(
        &mut self,
        replies: impl Iterator<Item = (&'a Route, &'a [u8])>,
    ) -> io::Result<()> {
        let mut replies = replies.filter(|(_, reply)| !reply.is_empty());
        replies.try_for_each(|(route, reply)| self.send_along(route, reply))
    }
}
