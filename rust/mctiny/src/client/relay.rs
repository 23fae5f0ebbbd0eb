//! Sessions for a UDP program that knows nothing of them.

use super::Options;
use super::link::{Link, Retries};
use crate::identity::PublicIdentity;
use crate::{Error, Result};
use std::io::ErrorKind;
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use zeroize::{Zeroize, Zeroizing};

/// Datagrams taken in a turn, so that replies are read in between.
const BURST: usize = 32;
/// No datagram is longer, so none is cut.
const READ_BYTES: usize = 1 << 16;

/// Carries each datagram that comes to a local socket to the server, and the reply back.
pub struct Relay {
    link: Link<SocketAddr>,
    socket: UdpSocket,
}

impl Relay {
    /// Makes an exchange with the holder of `server_key`. Whoever can reach `socket` speaks as this
    /// client. Give it one address: from a wildcard, a reply may leave by another than was asked.
    pub fn connect(
        socket: UdpSocket,
        server_key: &PublicIdentity,
        addresses: &[SocketAddr],
        options: &Options,
    ) -> Result<Relay> {
        socket.set_nonblocking(true).map_err(|cause| Error::io("set up a socket", cause))?;
        Ok(Relay { link: Link::open(server_key, addresses, options)?, socket })
    }

    /// The most bytes in a datagram, or in a reply. Every request is padded for that.
    pub fn limit(&self) -> usize {
        self.link.limit()
    }

    /// Relays until `stop` is set. A lost datagram is for its sender to repeat. `warn` hears of each
    /// that gets no reply, such as one over the limit.
    pub fn run(&mut self, stop: &AtomicBool, mut warn: impl FnMut(Error)) {
        let mut buffer = vec![0; READ_BYTES];
        while !stop.load(Relaxed) {
            for _ in 0..BURST {
                match self.socket.recv_from(&mut buffer) {
                    Ok((length, sender)) => {
                        let message = Zeroizing::new(buffer[..length].to_vec());
                        buffer[..length].zeroize();
                        self.link.submit(sender, message, self.limit(), Retries::Theirs);
                    }
                    Err(cause) if cause.kind() == ErrorKind::WouldBlock => break,
                    Err(cause) => warn(Error::io("receive a datagram", cause)),
                }
            }
            for (sender, outcome) in self.link.turn(self.socket.as_fd()) {
                let sent = outcome.map(Zeroizing::new).and_then(|reply| {
                    self.socket.send_to(&reply, sender).map_err(|cause| Error::io("send it", cause))
                });
                if let Err(fault) = sent {
                    warn(Error::new(format_args!("no reply for {sender}: {fault}")));
                }
            }
        }
    }
}
