//! A connected socket for each of the server's addresses that is in use.
//!
//! A connected socket keeps its source address. So a first ticket, which repeats bytes of its exchange,
//! leaves from where that did, and nothing leaves from a new address until the change has been seen.

use crate::udp;
use std::collections::{BTreeMap, btree_map::Entry};
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd};
use zeroize::Zeroize;

/// Datagrams read from a socket at a time, so that a flood cannot hold up the timers.
const MAX_READS: usize = 512;

#[derive(Default)]
pub(super) struct Sockets(pub BTreeMap<SocketAddr, UdpSocket>, Reader);

impl Sockets {
    pub fn send(&mut self, to: SocketAddr, datagram: &[u8]) -> io::Result<usize> {
        let socket = match self.0.entry(to) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(udp::connect(to)?),
        };
        // The first failure may only report what became of an earlier datagram.
        socket.send(datagram).or_else(|_| socket.send(datagram))
    }

    /// Passes on each datagram and each complaint that has come.
    pub fn receive(&mut self, mut deliver: impl FnMut(SocketAddr, io::Result<&[u8]>)) {
        for (&from, socket) in &self.0 {
            self.1.read(socket, MAX_READS, |it| deliver(from, it.map(|it| it.1)));
        }
    }

    /// Whether the route to `server` now starts at another address than its socket does.
    pub fn has_moved(&self, server: SocketAddr) -> io::Result<bool> {
        let source = udp::source(&udp::connect(server)?);
        Ok(self.0.get(&server).is_some_and(|socket| udp::source(socket) != source))
    }

    /// Closes all the others, whose addresses then get new ports.
    pub fn keep_only(&mut self, server: Option<SocketAddr>) {
        self.0.retain(|&address, _| Some(address) == server);
    }

    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.0.values().map(AsFd::as_fd)
    }
}

/// The room for one datagram.
pub(super) struct Reader(Vec<u8>);

impl Default for Reader {
    fn default() -> Reader {
        // No datagram is longer, so none is cut to a legal length.
        Reader(vec![0; 1 << 16])
    }
}

impl Reader {
    /// Passes on up to `most` of the datagrams and errors that a socket has, and keeps no copy.
    pub fn read(
        &mut self,
        socket: &UdpSocket,
        most: usize,
        mut deliver: impl FnMut(io::Result<(SocketAddr, &[u8])>),
    ) {
        for _ in 0..most {
            match socket.recv_from(&mut self.0) {
                Ok((length, sender)) => {
                    deliver(Ok((sender, &self.0[..length])));
                    self.0[..length].zeroize();
                }
                Err(cause) if cause.kind() == ErrorKind::WouldBlock => break,
                Err(cause) => deliver(Err(cause)),
            }
        }
    }
}
