//! A tunnel for programs that know nothing of it.

use super::carrier::{Carrier, FIRST_SOURCE, Sources, Streams};
use super::flows::Flows;
use crate::client::follower::Follower;
use crate::client::options::Options;
use crate::client::target::{Host, Target};
use crate::identity::PublicIdentity;
use crate::tunnel::pipe::Pipe;
use crate::tunnel::{BURST, Title};
use crate::{Address, Error, ErrorKind, Protocol, Result, Service, udp};
use mctiny_core::kernels::secrecy::wipe;
use mctiny_tunnel::{Incoming, MAX_FLOW_DATAGRAM_BYTES, Reset, StreamId};
use mio::net::TcpListener;
use mio::unix::SourceFd;
use mio::{Interest, Token};
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// How often idle flows are looked for, and a listener that has failed is tried again.
const REVIEW: Duration = Duration::from_secs(1);
/// The connections that can wait to be accepted. The system may grant fewer.
const BACKLOG: i32 = 4096;

/// What a running [`Relay`] tells its owner.
#[derive(Debug)]
#[non_exhaustive]
pub enum RelayEvent {
    /// A tunnel is open: for the first time, or after a failure.
    Connected {
        /// The address that answered.
        server: SocketAddr,
        /// The most bytes in a datagram, or in a reply.
        limit: usize,
    },
    /// An exchange has failed or the tunnel is lost, and it will be tried again.
    Unreachable(Error),
    /// A connection or a datagram was refused, or something else went wrong that ends nothing more.
    Warning(Error),
}

#[derive(Debug)]
enum Listener {
    Tcp(TcpListener),
    Udp(UdpSocket),
}

/// Carries the connections and datagrams that come to local addresses to a server's services.
#[derive(Debug)]
pub struct Relay {
    /// For each address, its service and its socket.
    pub(crate) services: Vec<Service>,
    listeners: Vec<Listener>,
    addresses: Vec<SocketAddr>,
}

impl Relay {
    /// [`Relay::bind_all`] for the unnamed UDP service alone.
    pub fn bind(local: &Address) -> Result<Relay> {
        Relay::bind_all(&[Service::new("", Protocol::Udp, local.clone())?])
    }

    /// Listens for each service on those of its host's addresses that this machine has. Whoever can
    /// reach them speaks as this client. A wildcard is refused for UDP, where a reply could leave by
    /// another address than was asked.
    pub fn bind_all(services: &[Service]) -> Result<Relay> {
        let mut relay =
            Relay { services: Vec::new(), listeners: Vec::new(), addresses: Vec::new() };
        for service in services {
            let (local, protocol) = (service.address(), service.protocol());
            let found = local.resolve()?;
            if protocol == Protocol::Udp && found.iter().any(|it| it.ip().is_unspecified()) {
                return Err(Error::argument(format_args!("cannot listen on the wildcard {local}"))
                    .advise("give one address of this machine"));
            }
            local.bind_each(&found, &mut local.port(), |address| {
                let (listener, bound) = listen(protocol, address)?;
                relay.services.push(service.clone());
                relay.listeners.push(listener);
                relay.addresses.push(bound);
                Ok(bound.port())
            })?;
        }
        Ok(relay)
    }

    /// Every address that is bound, in the order of the services.
    pub fn local_addrs(&self) -> &[SocketAddr] {
        &self.addresses
    }

    /// Relays to the holder of `server_key` until `stop` is set. A server or a name that is not there is
    /// waited for, so it fails only if no waiting can bring a first session. The server's name is looked
    /// up for each exchange. When the tunnel is lost, each connection is reset, and a new one is opened.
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

    /// [`Relay::run`] to whichever server a service's newest record names. The record gives the set, so
    /// that of `options` is not used.
    pub fn run_to_service(
        &self,
        follower: &Follower,
        options: &Options,
        stop: &AtomicBool,
        report: impl FnMut(RelayEvent),
    ) -> Result<()> {
        self.run_to(Target::of_service(follower, options), stop, report)
    }

    pub(crate) fn run_to(
        &self,
        target: Target,
        stop: &AtomicBool,
        mut report: impl FnMut(RelayEvent),
    ) -> Result<()> {
        let mut carrier = Carrier::new(target)?;
        for (token, listener) in (FIRST_SOURCE..).zip(&self.listeners) {
            let descriptor = match listener {
                Listener::Tcp(listener) => listener.as_raw_fd(),
                Listener::Udp(socket) => socket.as_raw_fd(),
            };
            let registry = carrier.registry();
            let outcome =
                registry.register(&mut SourceFd(&descriptor), Token(token), Interest::READABLE);
            outcome.map_err(|cause| Error::io("wait for sockets", cause))?;
        }
        let (is_ready, reviewed) = (vec![false; self.listeners.len()], carrier.now());
        let mut running = Running { relay: self, is_ready, flows: Flows::default(), reviewed };
        while !stop.load(Relaxed) {
            carrier.turn(&mut running, &mut report)?;
        }
        Ok(())
    }
}

fn listen(protocol: Protocol, address: SocketAddr) -> io::Result<(Listener, SocketAddr)> {
    if protocol == Protocol::Tcp {
        let listener = TcpListener::bind(address)?;
        rustix::net::listen(&listener, BACKLOG)?;
        return listener.local_addr().map(|bound| (Listener::Tcp(listener), bound));
    }
    let socket = UdpSocket::bind(address)?;
    socket.set_nonblocking(true)?;
    udp::enlarge(&socket);
    socket.local_addr().map(|bound| (Listener::Udp(socket), bound))
}

struct Running<'a> {
    relay: &'a Relay,
    /// For each listener, whether it may have something.
    is_ready: Vec<bool>,
    flows: Flows,
    reviewed: Instant,
}

impl Running<'_> {
    /// Takes one connection or datagram.
    fn take(&mut self, index: usize, streams: &mut Streams, now: Instant) -> io::Result<()> {
        let name = self.relay.services[index].name();
        let (length, from) = match &self.relay.listeners[index] {
            Listener::Tcp(listener) => {
                // This fails only for a connection that is over already.
                let pipe = Pipe::tcp(listener.accept()?.0);
                pipe.into_iter().for_each(|pipe| streams.add(pipe, name, now));
                return Ok(());
            }
            Listener::Udp(socket) => socket.recv_from(&mut streams.scratch)?,
        };
        let (tunnel, listener) = (&mut streams.keeper.tunnel, self.relay.addresses[index]);
        let flow = self.flows.of(tunnel, now, (index, from), (listener, name));
        match flow.map(|id| tunnel.send(id, &streams.scratch[..length])) {
            Ok(true) => {}
            Ok(false) if length > MAX_FLOW_DATAGRAM_BYTES => streams.warn(Error::of(
                ErrorKind::MessageTooLong { limit: MAX_FLOW_DATAGRAM_BYTES },
                format_args!(
                    "dropped {length} bytes from {from}: the limit is {MAX_FLOW_DATAGRAM_BYTES}"
                ),
            )),
            Ok(false) => streams.warn(Error::of(
                ErrorKind::OutOfResources,
                format_args!("dropped a datagram: {from} sends faster than the tunnel carries"),
            )),
            Err(shortage) => streams.warn_of_shortage(shortage),
        }
        wipe(&mut streams.scratch[..length]);
        Ok(())
    }
}

impl Sources for Running<'_> {
    fn note(&mut self, index: usize) {
        self.is_ready[index] = true;
    }

    fn gather(&mut self, streams: &mut Streams, now: Instant) -> bool {
        if now - self.reviewed >= REVIEW {
            self.reviewed = now;
            self.flows.expire(&mut streams.keeper.tunnel, now);
            self.is_ready.fill(true);
        }
        for index in 0..self.is_ready.len() {
            if self.is_ready[index]
                && let Err(cause) = (0..BURST).try_for_each(|_| self.take(index, streams, now))
            {
                self.is_ready[index] = cause.kind() == io::ErrorKind::ConnectionAborted;
                if cause.kind() != io::ErrorKind::WouldBlock {
                    let address = self.relay.addresses[index];
                    streams.warn(Error::io(format_args!("receive on {address}"), cause));
                }
            }
        }
        self.is_ready.contains(&true)
    }

    fn attend(&mut self, streams: &mut Streams, now: Instant, id: StreamId) {
        let Some((index, source)) = self.flows.source_of(id, now) else { return };
        let Listener::Udp(socket) = &self.relay.listeners[index] else { return };
        while let Incoming::Data(reply) = streams.keeper.tunnel.read(id) {
            let (length, sent) = (reply.len(), socket.send_to(reply, source));
            streams.keeper.tunnel.consume(now, id, length);
            if let Err(cause) = sent {
                streams.warn(Error::io(format_args!("send a reply to {source}"), cause));
            }
        }
        if let Some(reset) = streams.keeper.tunnel.reset(id) {
            streams.warn_of_reset(Title(Protocol::Udp, self.relay.services[index].name()), reset);
            self.flows.end(&mut streams.keeper.tunnel, id);
            if reset == Reset::Full {
                self.flows.make_room(&mut streams.keeper.tunnel, now);
            }
        }
    }

    fn forget(&mut self) {
        self.flows = Flows::default();
    }
}
