//! The sockets at which a server's streams and flows end.

use super::flow::Flow;
use super::offers::{Accepted, Offers, Provider};
use super::peer::{self, Peer};
use super::proxy_header::header;
use crate::tunnel::pipe::Pipe;
use crate::tunnel::{BURST, SCRATCH_BYTES, Title};
use crate::{Error, ErrorKind, Protocol, Stream};
use mctiny_core::kernels::secrecy::wipe;
use mctiny_tunnel::{
    Incoming, Loan, MAX_FLOW_DATAGRAM_BYTES, Owner, Reset, Slot, StreamId, Tunnel,
};
use mio::event::Event;
use mio::net::TcpStream;
use mio::{Registry, Token};
use slab::Slab;
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long one of a back end's addresses may stay silent before the next is tried first.
const PATIENCE: Duration = Duration::from_secs(5);

enum Socket {
    /// A TCP connection that is under way.
    Connecting(Pipe),
    Pipe(Pipe),
    Flow(Flow),
}

struct End {
    slot: Slot,
    id: StreamId,
    /// The place of its service, that of the back end's address, and how many more it may try.
    offer: usize,
    target: usize,
    tries_left: usize,
    /// Since when that address has been silent, if it has never answered this end.
    unanswered: Option<Instant>,
    socket: Socket,
    loan: Option<Arc<Loan>>,
}

pub struct Ends {
    pub offers: Offers,
    registry: Registry,
    all: Slab<End>,
    /// The sockets of flows that are over, whose ports are kept from other clients until then.
    held: Vec<(UdpSocket, Instant, Option<Arc<Loan>>)>,
    /// The tokens of flows that have had more replies than one turn takes.
    pub busy: Vec<usize>,
    scratch: Vec<u8>,
    /// What the log is yet to be told.
    pub faults: Vec<Error>,
}

impl Ends {
    pub fn new(offers: Offers, registry: Registry) -> Ends {
        let (all, held, busy, faults) = Default::default();
        Ends { offers, registry, all, held, busy, scratch: vec![0; SCRATCH_BYTES], faults }
    }

    /// Gives a new stream its socket, or resets it.
    pub fn open(
        &mut self,
        (slot, id): (Slot, StreamId),
        (tunnel, owner, peer): (&mut Tunnel, &Owner, &mut Peer),
        (protocol, name): (Protocol, &[u8]),
        now: Instant,
    ) {
        let (Some(offer), Some(addresses)) = (self.offers.find(protocol, name), peer.addresses)
        else {
            let (client, name) = (peer::title(owner), String::from_utf8_lossy(name));
            let service = Title(protocol, &name);
            self.faults.push(Error::new(format_args!(
                "{client} asks for {service}, which is not forwarded"
            )));
            return tunnel.release(id, Some(Reset::NoService));
        };
        let client = owner.name().map(|name| &**name);
        let token = self.all.vacant_key();
        let opened = match &self.offers.all[offer].provider {
            Provider::Program(program) => Stream::pair().and_then(|(stream, pipe)| {
                pipe.register(&self.registry, Token(token))?;
                let accepted =
                    Accepted { stream, client: client.map(Into::into), address: addresses[0] };
                program
                    .try_send(accepted)
                    .map_err(|_| io::Error::other("nothing accepts its streams"))?;
                Ok((Socket::Pipe(pipe), 0, 0))
            }),
            Provider::BackEnd(back_end) => {
                let wanted =
                    self.offers.has_proxy_header.then(|| header(protocol, addresses, client));
                let first = (back_end.preferred(), back_end.others());
                self.connect(token, offer, first, wanted.unwrap_or_default(), now)
            }
        };
        match opened {
            Ok((socket, target, tries_left)) => {
                let (unanswered, loan) = (Some(now), tunnel.hold(id));
                self.all.insert(End {
                    slot,
                    id,
                    offer,
                    target,
                    tries_left,
                    unanswered,
                    socket,
                    loan,
                });
                peer.tokens.insert(id, token);
            }
            Err(cause) => {
                self.blame(offer, cause);
                tunnel.release(id, Some(Reset::Unreachable));
            }
        }
    }

    /// Starts at the address in the place `target`, and goes on to as many others as `tries_left` says.
    fn connect(
        &mut self,
        token: usize,
        offer: usize,
        (mut target, mut tries_left): (usize, usize),
        header: Vec<u8>,
        now: Instant,
    ) -> io::Result<(Socket, usize, usize)> {
        let (protocol, registry) = (self.offers.all[offer].protocol, &self.registry);
        let back_end = self.offers.back_end(offer).ok_or(io::ErrorKind::NotFound)?;
        let may_move = back_end.others() > 0;
        let open = |to: SocketAddr| match protocol {
            Protocol::Tcp => {
                let mut pipe = Pipe::tcp(TcpStream::connect(to)?)?;
                pipe.preface = header.clone();
                pipe.register(registry, Token(token)).map(|()| Socket::Connecting(pipe))
            }
            Protocol::Udp => {
                let flow = Flow::open(to, header.clone(), may_move, now)?;
                flow.register(registry, Token(token)).map(|()| Socket::Flow(flow))
            }
        };
        loop {
            match open(back_end.address(target)) {
                Err(_) if tries_left > 0 => {
                    (target, tries_left) = (back_end.on_refusal(target), tries_left - 1);
                }
                outcome => return outcome.map(|socket| (socket, target, tries_left)),
            }
        }
    }

    /// Takes an end that its address has refused to the next one, if it can still go there. A flow that
    /// all have refused starts another round with its next datagram.
    fn move_on(&mut self, token: usize, cause: io::Error, now: Instant) -> io::Result<()> {
        let End { offer, target, tries_left, ref mut socket, .. } = self.all[token];
        let (header, datagrams) = match socket {
            Socket::Connecting(pipe) => (pipe.preface.clone(), Some(Vec::new())),
            Socket::Flow(flow) => (flow.header.clone(), flow.take_unanswered()),
            Socket::Pipe(_) => return Err(cause),
        };
        let Some(back_end) = self.offers.back_end(offer) else { return Err(cause) };
        let next = back_end.on_refusal(target);
        let (Some(datagrams), 1..) = (datagrams, tries_left) else {
            self.all[token].tries_left = back_end.others();
            return Err(cause);
        };
        let moved = self.connect(token, offer, (next, tries_left - 1), header, now)?;
        let end = &mut self.all[token];
        ((end.socket, end.target, end.tries_left), end.unanswered) = (moved, Some(now));
        let Socket::Flow(flow) = &mut end.socket else { return Ok(()) };
        let failure = datagrams.iter().filter_map(|datagram| flow.send(datagram, now).err()).last();
        failure.map_or(Ok(()), |cause| self.move_on(token, cause, now))
    }

    fn blame(&mut self, offer: usize, cause: io::Error) {
        let offer = &self.offers.all[offer];
        self.faults.push(match &offer.provider {
            Provider::BackEnd(back_end) => Error::io(format_args!("forward to {back_end}"), cause),
            Provider::Program(_) => {
                Error::io(format_args!("serve {}", Title(offer.protocol, &offer.name)), cause)
            }
        });
    }

    /// Takes a socket's event.
    pub fn note(&mut self, event: &Event) {
        if let Some(End { socket: Socket::Pipe(pipe), .. }) = self.all.get_mut(event.token().0) {
            pipe.note(event);
        }
    }

    /// The tunnel that the socket with this token belongs to.
    pub fn slot_of(&self, token: usize) -> Option<Slot> {
        self.all.get(token).map(|end| end.slot)
    }

    /// Moves what there is between a stream and its socket.
    pub fn pump(&mut self, token: usize, tunnel: &mut Tunnel, peer: &mut Peer, now: Instant) {
        let End { id, offer, .. } = self.all[token];
        let is_over = match self.settle_connection(token, now) {
            Ok(()) => match &mut self.all[token].socket {
                Socket::Connecting(_) => tunnel.reset(id).is_some(),
                Socket::Pipe(pipe) => pipe.pump((tunnel, id), now, &mut self.scratch).is_some(),
                Socket::Flow(_) => {
                    self.pump_flow(token, tunnel, now);
                    tunnel.reset(id).is_some()
                }
            },
            Err(cause) => {
                self.blame(offer, cause);
                tunnel.release(id, Some(Reset::Unreachable));
                true
            }
        };
        if is_over {
            tunnel.release(id, Some(Reset::Aborted));
            peer.tokens.remove(&id);
            self.close(token);
        }
    }

    fn settle_connection(&mut self, token: usize, now: Instant) -> io::Result<()> {
        let end = &mut self.all[token];
        let Socket::Connecting(pipe) = &mut end.socket else { return Ok(()) };
        let is_late = end.tries_left > 0 && end.unanswered.is_some_and(|it| now - it >= PATIENCE);
        match pipe.connection().or(is_late.then(|| Err(io::ErrorKind::TimedOut.into()))) {
            Some(Ok(())) => {
                let mut end = self.all.remove(token);
                if let Socket::Connecting(pipe) = end.socket {
                    end.socket = Socket::Pipe(pipe);
                }
                // The place that was freed last is the next to be taken.
                assert_eq!(self.all.insert(end), token);
                self.note_answer(token);
                Ok(())
            }
            Some(Err(cause)) => self.move_on(token, cause, now),
            None => Ok(()),
        }
    }

    fn note_answer(&mut self, token: usize) {
        let end = &mut self.all[token];
        if end.unanswered.take().is_some() {
            self.offers.back_end(end.offer).into_iter().for_each(|it| it.on_reply(end.target));
        }
    }

    /// A datagram that cannot be passed on is lost, as on any path, and its flow goes on.
    fn pump_flow(&mut self, token: usize, tunnel: &mut Tunnel, now: Instant) {
        let End { id, offer, .. } = self.all[token];
        let mut replies = 0;
        while let Socket::Flow(flow) = &mut self.all[token].socket {
            let outcome = if let Incoming::Data(datagram) = tunnel.read(id) {
                let (length, sent) = (datagram.len(), flow.send(datagram, now));
                tunnel.consume(now, id, length);
                sent
            } else if replies == BURST {
                return self.busy.push(token);
            } else {
                replies += 1;
                match flow.receive(&mut self.scratch, now) {
                    Ok(length) => {
                        self.pass_reply(token, tunnel, length);
                        Ok(())
                    }
                    Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => return,
                    Err(cause) => Err(cause),
                }
            };
            let outcome = outcome.or_else(|cause| match cause.raw_os_error() {
                Some(libc::EAGAIN | libc::ENOBUFS | libc::EMSGSIZE) => Err(cause),
                _ => self.move_on(token, cause, now),
            });
            outcome.unwrap_or_else(|cause| self.blame(offer, cause));
        }
    }

    fn pass_reply(&mut self, token: usize, tunnel: &mut Tunnel, length: usize) {
        if length > MAX_FLOW_DATAGRAM_BYTES {
            let limit = MAX_FLOW_DATAGRAM_BYTES;
            let fault = format_args!("dropped a reply of {length} bytes: the limit is {limit}");
            self.faults.push(Error::of(ErrorKind::MessageTooLong { limit }, fault));
        } else if !tunnel.send(self.all[token].id, &self.scratch[..length]) {
            let fault = "dropped a back end's reply that its tunnel had no room for";
            self.faults.push(Error::of(ErrorKind::OutOfResources, fault));
        }
        wipe(&mut self.scratch[..length]);
        self.note_answer(token);
    }

    /// A connection that has not ended cleanly is reset.
    pub fn close(&mut self, token: usize) {
        if let End { socket: Socket::Flow(flow), loan, .. } = self.all.remove(token) {
            self.held.extend(flow.end(&self.registry).map(|(socket, until)| (socket, until, loan)));
        }
    }

    /// Frees the ports whose time is over, and returns the tokens of connections that take too long.
    pub fn review(&mut self, now: Instant) -> Vec<usize> {
        self.held.retain(|(_, until, _)| *until > now);
        let mut late = Vec::new();
        for (token, end) in &mut self.all {
            if let Socket::Flow(flow) = &mut end.socket {
                flow.forget_unanswered(now, PATIENCE);
            }
            match end.socket {
                _ if end.tries_left == 0 || end.unanswered.is_none_or(|it| now - it < PATIENCE) => {
                }
                Socket::Connecting(_) => late.push(token),
                _ => {
                    end.unanswered = None;
                    self.offers
                        .back_end(end.offer)
                        .into_iter()
                        .for_each(|it| it.on_silence(end.target));
                }
            }
        }
        late
    }
}
