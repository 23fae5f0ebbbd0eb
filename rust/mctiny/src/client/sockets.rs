//! A connected socket for each of the server's addresses, and the choice among them.
//!
//! Each copy of query 0 goes to the next address, until one of them gives an authentic reply.
//! No error from the network ends the client: anyone can forge an ICMP message, and a true one
//! may come from a server that is only restarting.

use super::TICK;
use crate::{Error, Result, udp};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

/// Addresses past these are not tried: the default timeout ends before their turn.
const MAX_ADDRESSES: usize = 16;
/// Datagrams read from a socket at a time, so that a flood cannot hold up the timers.
pub(super) const MAX_READS: usize = 512;

pub(super) struct Sockets {
    sockets: Vec<(SocketAddr, UdpSocket)>,
    /// The socket of the last query.
    current: usize,
    /// Whether `current` has given an authentic reply.
    settled: bool,
    /// Until then, the last query, and how many more addresses it may go to if this one refuses.
    unplaced: Option<(Vec<u8>, usize)>,
    /// The network's last complaint since the last new reply.
    last_error: Option<io::Error>,
    buffer: Vec<u8>,
}

impl Sockets {
    /// Fails only if no address at all can be used. No reply is longer than `max_bytes`.
    pub fn connect(addresses: &[SocketAddr], max_bytes: usize) -> Result<Sockets> {
        let mut sockets: Vec<(SocketAddr, UdpSocket)> = Vec::new();
        let mut failure = Error::new("the server has no address");
        for &address in addresses {
            if sockets.len() < MAX_ADDRESSES && sockets.iter().all(|(known, _)| *known != address) {
                match udp::connect(address) {
                    Ok(socket) => sockets.push((address, socket)),
                    Err(cause) => failure = Error::io(format_args!("send to {address}"), cause),
                }
            }
        }
        let current = sockets.len().checked_sub(1).ok_or(failure.of_network())?;
        // One byte more, so that a longer datagram is not cut to a legal length.
        let buffer = vec![0; max_bytes + 1];
        Ok(Sockets { sockets, current, settled: false, unplaced: None, last_error: None, buffer })
    }

    /// The address of the last query.
    pub fn address(&self) -> SocketAddr {
        self.sockets[self.current].0
    }

    /// This machine's address, as the server sees it without a NAT.
    pub fn source(&self) -> Option<IpAddr> {
        udp::source(&self.sockets[self.current].1)
    }

    /// The addresses that the client is waiting for.
    pub fn candidates(&self) -> Vec<SocketAddr> {
        let all = self.sockets.iter().map(|&(address, _)| address);
        all.filter(|&address| !self.settled || address == self.address()).collect()
    }

    pub fn last_error(&self) -> Option<&io::Error> {
        self.last_error.as_ref()
    }

    /// A query that cannot be sent is as good as lost, and will be sent again.
    pub fn send(&mut self, query: Vec<u8>) {
        if !self.settled {
            self.unplaced = Some((query, self.sockets.len()));
            self.try_next_address();
        } else if let Err(cause) = self.sockets[self.current].1.send(&query) {
            self.last_error = Some(cause);
        }
    }

    /// Sends a datagram to the address of the last query, and to no other if that refuses it.
    pub fn send_beside(&self, datagram: &[u8]) {
        let _ = self.sockets[self.current].1.send(datagram);
    }

    /// Chooses among the addresses again, starting with the next.
    pub fn move_on(&mut self) {
        self.settled = false;
    }

    /// Waits at most `wait` for datagrams, and passes those that have come to `deliver`, which
    /// says whether each was a new and authentic reply.
    pub fn receive(
        &mut self,
        wait: Duration,
        mut deliver: impl FnMut(&[u8]) -> bool,
    ) -> Result<()> {
        if !wait.is_zero() {
            wait_for(self.sockets.iter().map(|(_, socket)| socket.as_fd()), wait)?;
        }
        for index in 0..self.sockets.len() {
            for _ in 0..MAX_READS {
                match self.sockets[index].1.recv(&mut self.buffer) {
                    Ok(len) if deliver(&self.buffer[..len]) => self.settle(index),
                    Ok(_) => {}
                    Err(cause) if cause.kind() == ErrorKind::WouldBlock => break,
                    Err(cause) => {
                        self.last_error = Some(cause);
                        if index == self.current {
                            self.try_next_address();
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn settle(&mut self, index: usize) {
        (self.current, self.settled) = (index, true);
        (self.unplaced, self.last_error) = (None, None);
    }

    fn try_next_address(&mut self) {
        while let Some((query, tries @ 1..)) = &mut self.unplaced {
            *tries -= 1;
            self.current = (self.current + 1) % self.sockets.len();
            match self.sockets[self.current].1.send(query) {
                Ok(_) => return,
                Err(cause) => self.last_error = Some(cause),
            }
        }
    }
}

/// Waits until one of `sockets` has something to read, or for `wait` at most.
pub(super) fn wait_for<'a>(
    sockets: impl Iterator<Item = BorrowedFd<'a>>,
    wait: Duration,
) -> Result<()> {
    let mut events: Vec<_> =
        sockets.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
    // A socket's own timeout would round the pacer's waits up to scheduler ticks.
    let wait = Timespec::try_from(wait.min(TICK)).map_err(Error::new)?;
    match poll(&mut events, Some(&wait)) {
        Ok(_) | Err(Errno::INTR) => Ok(()),
        Err(cause) => Err(Error::io("wait for a reply", cause)),
    }
}
