//! Sessions for a UDP program that knows nothing of them.

use super::Options;
use super::link::{Link, Retries};
use super::target::Target;
use crate::identity::PublicIdentity;
use crate::{Address, Error, Result};
use std::io::ErrorKind;
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use zeroize::{Zeroize, Zeroizing};

/// Datagrams taken from a socket in a turn, so that replies are read in between.
const BURST: usize = 32;
/// No datagram is longer, so none is cut.
const READ_BYTES: usize = 1 << 16;
/// More than a socket's buffer holds, and yet an end under a flood.
const MOST_WAITING: usize = 1 << 16;

/// What a running [`Relay`] tells its owner.
#[derive(Debug)]
#[non_exhaustive]
pub enum RelayEvent {
    /// There is a session: for the first time, after a failure, or with another address.
    Connected {
        /// The address that answered.
        server: SocketAddr,
        /// The most bytes in a datagram, or in a reply. Every request is padded for that.
        limit: usize,
    },
    /// An exchange has failed, and will be tried again.
    Unreachable(Error),
    /// A datagram got no reply, such as one over the limit.
    Unanswered(Error),
}

/// Carries each datagram that comes to a local address to the server, and the reply back.
#[derive(Debug)]
pub struct Relay {
    sockets: Vec<UdpSocket>,
    addresses: Vec<SocketAddr>,
}

impl Relay {
    /// Listens on those of the host's addresses that this machine has. Whoever can reach them speaks
    /// as this client. A wildcard is refused: a reply could leave by another address than was asked.
    pub fn bind(local: &Address) -> Result<Relay> {
        let found = local.resolve()?;
        if found.iter().any(|address| address.ip().is_unspecified()) {
            return Err(Error::new(format_args!("cannot listen on the wildcard {local}"))
                .advise("give one address of this machine"));
        }
        let mut relay = Relay { sockets: Vec::new(), addresses: Vec::new() };
        local.bind_each(&found, &mut local.port(), |address| {
            let socket = UdpSocket::bind(address)?;
            let bound = socket.set_nonblocking(true).and_then(|()| socket.local_addr())?;
            relay.sockets.push(socket);
            relay.addresses.push(bound);
            Ok(bound.port())
        })?;
        Ok(relay)
    }

    /// Every address that is bound.
    pub fn local_addrs(&self) -> &[SocketAddr] {
        &self.addresses
    }

    /// Drops the datagrams that have come so far, whose senders have given up on them.
    pub fn discard_waiting(&self) {
        for socket in &self.sockets {
            (0..MOST_WAITING).take_while(|_| socket.recv(&mut [0]).is_ok()).for_each(drop);
        }
    }

    /// Makes an exchange with the holder of `server_key`, and relays until `stop` is set. It fails only
    /// if that first exchange does. The server's name is looked up again for each later one. A lost
    /// datagram is for its sender to repeat.
    pub fn run(
        &self,
        server_key: &PublicIdentity,
        server: &Address,
        options: &Options,
        stop: &AtomicBool,
        mut report: impl FnMut(RelayEvent),
    ) -> Result<()> {
        let mut link = Link::open(server_key, Target::named(server), options, stop)?;
        let (mut buffer, limit) = (vec![0; READ_BYTES], link.limit());
        let (sockets, mut known) = (Vec::from_iter(self.sockets.iter().map(AsFd::as_fd)), None);
        while !stop.load(Relaxed) {
            match link.take_exchange_outcome() {
                Some(Ok(server)) if known.replace(server) != Some(server) => {
                    report(RelayEvent::Connected { server, limit });
                }
                Some(Err(fault)) => {
                    known = None;
                    report(RelayEvent::Unreachable(fault));
                }
                _ => {}
            }
            for socket in &self.sockets {
                for _ in 0..BURST {
                    match socket.recv_from(&mut buffer) {
                        Ok((length, sender)) => {
                            let message = Zeroizing::new(buffer[..length].to_vec());
                            buffer[..length].zeroize();
                            link.submit((socket, sender), message, limit, Retries::Theirs);
                        }
                        Err(cause) if cause.kind() == ErrorKind::WouldBlock => break,
                        Err(cause) => {
                            report(RelayEvent::Unanswered(Error::io("receive a datagram", cause)));
                        }
                    }
                }
            }
            for ((socket, sender), outcome) in link.turn(&sockets) {
                let sent = outcome.map(Zeroizing::new).and_then(|reply| {
                    socket.send_to(&reply, sender).map_err(|cause| Error::io("send it", cause))
                });
                if let Err(fault) = sent {
                    let fault = Error::new(format_args!("no reply for {sender}: {fault}"));
                    report(RelayEvent::Unanswered(fault));
                }
            }
        }
        Ok(())
    }
}
