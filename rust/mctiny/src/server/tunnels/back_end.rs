//! The addresses of the program behind a service, and which of them is tried first.

use crate::{Error, Result, udp};
use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};

pub struct BackEnd {
    addresses: Vec<SocketAddr>,
    preferred: usize,
    /// Whether that one has replied since it was chosen.
    has_replied: bool,
}

impl BackEnd {
    /// Keeps those of `addresses` that this machine has a route to, and fails if that is none.
    pub fn new(addresses: &[SocketAddr]) -> Result<BackEnd> {
        let (mut usable, mut fault) = (Vec::new(), Error::argument("the back end has no address"));
        // Only over IPv4 can a flow on loopback have an address of its own.
        let mut addresses = addresses.to_vec();
        addresses.sort_by_key(|address| address.is_ipv6() && address.ip().is_loopback());
        for mut address in addresses {
            if address.port() == 0 {
                return Err(Error::argument(format_args!(
                    "cannot forward to {address}, whose port is 0"
                )));
            }
            // A wildcard means this machine, as it does to the kernel.
            if address.ip() == Ipv4Addr::UNSPECIFIED {
                address.set_ip(Ipv4Addr::LOCALHOST.into());
            }
            match udp::connect(address) {
                Ok(_) => usable.push(address),
                Err(cause) => fault = Error::io(format_args!("forward to {address}"), cause),
            }
        }
        let is_usable = !usable.is_empty();
        is_usable
            .then_some(BackEnd { addresses: usable, preferred: 0, has_replied: false })
            .ok_or(fault)
    }

    /// How many addresses there are beside any one.
    pub fn others(&self) -> usize {
        self.addresses.len() - 1
    }

    pub fn preferred(&self) -> usize {
        self.preferred
    }

    pub fn address(&self, place: usize) -> SocketAddr {
        self.addresses[place]
    }

    pub fn on_reply(&mut self, place: usize) {
        (self.preferred, self.has_replied) = (place, true);
    }

    /// Returns the place after this one.
    pub fn on_refusal(&mut self, place: usize) -> usize {
        let next = (place + 1) % self.addresses.len();
        if place == self.preferred {
            (self.preferred, self.has_replied) = (next, false);
        }
        next
    }

    /// A program need not answer every message, so silence counts only against an address that has
    /// answered none.
    pub fn on_silence(&mut self, place: usize) {
        if !self.has_replied {
            self.on_refusal(place);
        }
    }
}

impl fmt::Display for BackEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let addresses: Vec<_> = self.addresses.iter().map(ToString::to_string).collect();
        f.write_str(&addresses.join(" or "))
    }
}

#[test]
fn silence_moves_on_only_from_an_address_that_has_never_replied() {
    let addresses = ["127.0.0.1:9", "127.0.0.2:9"].map(|address| address.parse().unwrap());
    let mut back_end = BackEnd::new(&addresses).unwrap();
    // Many messages time out at the first address, one after another.
    (0..2).for_each(|_| back_end.on_silence(0));
    assert_eq!(back_end.preferred(), 1);
    back_end.on_reply(1);
    back_end.on_silence(1);
    assert_eq!((back_end.preferred(), back_end.on_refusal(1), back_end.preferred()), (1, 0, 0));
}
