//! The choice among a server's addresses: each copy of the first query goes to the next, until one of
//! them gives an authentic reply.

use alloc::{string::String, string::ToString, vec::Vec};
use core::net::SocketAddr;

/// A datagram to send.
#[derive(Debug)]
pub struct Transmit {
    /// One of the server's addresses.
    pub to: SocketAddr,
    /// The bytes.
    pub datagram: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Addresses {
    all: Vec<SocketAddr>,
    /// The place of the next query's address.
    next: usize,
    /// Whether that has given an authentic reply.
    is_settled: bool,
    /// Until then, the last query, and how many more addresses it may go to if its own refuses.
    unplaced: Option<(Transmit, usize)>,
    /// Those that a query has gone to.
    asked: Vec<SocketAddr>,
    /// The network's last complaint since the last new reply.
    pub complaint: Option<String>,
}

impl Addresses {
    /// `all` must not be empty. The first query goes to the place `first`, counted round.
    pub fn new(all: &[SocketAddr], first: usize) -> Addresses {
        Addresses { all: all.into(), next: first % all.len(), ..Addresses::default() }
    }

    pub fn place(&mut self, datagram: Vec<u8>) -> Transmit {
        self.place_within(datagram, self.all.len() - 1)
    }

    /// The query to send on at once, if it has just been refused.
    pub fn on_refusal(&mut self, address: SocketAddr) -> Option<Transmit> {
        let (query, tries) = self.unplaced.take_if(|(query, _)| query.to == address)?;
        Some(self.place_within(query.datagram, tries.checked_sub(1)?))
    }

    /// Takes a new and authentic reply.
    pub fn settle(&mut self, from: SocketAddr) {
        self.next = self.all.iter().position(|&address| address == from).unwrap_or(self.next);
        (self.is_settled, self.unplaced, self.complaint) = (true, None, None);
    }

    /// Chooses again, starting so many places after the address that answered.
    pub fn unsettle(&mut self, skipped: usize) {
        (self.next, self.is_settled) = ((self.next + skipped) % self.all.len(), false);
    }

    /// The address of the next query.
    pub fn current(&self) -> SocketAddr {
        self.all[self.next]
    }

    pub fn was_asked(&self, address: SocketAddr) -> bool {
        self.asked.contains(&address)
    }

    /// The addresses that the client is waiting for.
    pub fn describe(&self) -> String {
        let awaited = if self.is_settled { &self.all[self.next..][..1] } else { &self.all };
        Vec::from_iter(awaited.iter().map(ToString::to_string)).join(" or ")
    }

    fn place_within(&mut self, datagram: Vec<u8>, tries: usize) -> Transmit {
        let to = self.current();
        if !self.was_asked(to) {
            self.asked.push(to);
        }
        if !self.is_settled {
            self.unplaced = Some((Transmit { to, datagram: datagram.clone() }, tries));
            self.unsettle(1);
        }
        Transmit { to, datagram }
    }
}
