//! Sessions for a UDP program that knows nothing of them.

use super::driver::{Driver, message_id};
use super::options::Options;
use super::sockets::Reader;
use super::target::{Host, Target};
use crate::identity::PublicIdentity;
use crate::{Address, Error, Result};
use mctiny_core::client::{Event, Failure};
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use zeroize::Zeroizing;

/// Datagrams taken from a socket in a turn, so that replies are read in between.
const BURST: usize = 32;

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
    /// A datagram got no reply, such as one over the limit, or something else went wrong that ends nothing.
    Warning(Error),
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
            return Err(Error::argument(format_args!("cannot listen on the wildcard {local}"))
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

    /// Relays to the holder of `server_key` until `stop` is set. A server or a name that is not there is
    /// waited for, so it fails only if no waiting can bring a first session. The server's name is looked
    /// up for each exchange. A lost request is repeated, and no process of the server delivers it twice.
    pub fn run(
        &self,
        server_key: &PublicIdentity,
        server: &Address,
        options: &Options,
        stop: &AtomicBool,
        report: impl FnMut(RelayEvent),
    ) -> Result<()> {
        self.run_to(Target::new(server_key, Host::named(server.clone()), options), stop, report)
    }

    pub(crate) fn run_to(
        &self,
        target: Target,
        stop: &AtomicBool,
        mut report: impl FnMut(RelayEvent),
    ) -> Result<()> {
        let mut driver = Driver::<(usize, SocketAddr)>::new(target)?;
        let (sockets, mut known) = (Vec::from_iter(self.sockets.iter().map(AsFd::as_fd)), None);
        let reader = &mut Reader::default();
        while !stop.load(Relaxed) {
            match driver.turn(&sockets, |fault| report(RelayEvent::Warning(fault))) {
                Ok(Some(Event::Connected(server, _) | Event::Resumed(server)))
                    if known.replace(server) != Some(server) =>
                {
                    report(RelayEvent::Connected { server, limit: driver.connection.limit() });
                }
                // Each failed attempt has said why there is no session yet.
                Ok(Some(Event::Reply(_, Err(fault))))
                    if fault.failure == Failure::Silent && driver.connection.server().is_none() => {
                }
                Ok(Some(Event::Reply((socket, sender), outcome))) => {
                    let sent = outcome.map(Zeroizing::new).map_err(Error::from).and_then(|reply| {
                        self.sockets[socket]
                            .send_to(&reply, sender)
                            .map_err(|it| Error::io("send it", it))
                    });
                    if let Err(fault) = sent {
                        report(RelayEvent::Warning(
                            fault.within(format_args!("no reply for {sender}")),
                        ));
                    }
                }
                Ok(Some(_)) => {}
                Ok(None) => self.pass_on(&mut driver, reader, &mut report),
                Err(fault) if fault.may_pass() || driver.connection.server().is_some() => {
                    known = None;
                    report(RelayEvent::Unreachable(fault));
                }
                Err(fault) => return Err(fault),
            }
        }
        Ok(())
    }

    fn pass_on(
        &self,
        driver: &mut Driver<(usize, SocketAddr)>,
        reader: &mut Reader,
        mut report: impl FnMut(RelayEvent),
    ) {
        for (index, socket) in self.sockets.iter().enumerate() {
            reader.read(socket, BURST, |received| match received {
                Ok((sender, message)) => match message_id() {
                    Ok(id) => driver.send((index, sender), id, message.to_vec().into(), None),
                    Err(fault) => report(RelayEvent::Warning(fault)),
                },
                Err(cause) => report(RelayEvent::Warning(Error::io("receive a datagram", cause))),
            });
        }
    }
}
