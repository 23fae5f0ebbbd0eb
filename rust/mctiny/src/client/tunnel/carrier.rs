//! The loop of a client with a tunnel: its session, its orders, its packets and its connections.

use super::relay::RelayEvent;
use crate::client::driver::Driver;
use crate::client::target::Target;
use crate::tunnel::inbox::Inbox;
use crate::tunnel::pipe::Pipe;
use crate::tunnel::{self, EVENTS, RUNS, SCRATCH_BYTES, Title};
use crate::{Error, ErrorKind, Result, descriptors, memory, random, system_clock};
use arrayvec::ArrayVec;
use mctiny_core::client::Event as SessionEvent;
use mctiny_core::session::{ORDER_ID, datagram_limit};
use mctiny_tunnel::order::{ORDER_BYTES, VERDICT_BYTES};
use mctiny_tunnel::packet::RUN;
use mctiny_tunnel::{
    Event, Keeper, Limits, MAX_FLOW_DATAGRAM_BYTES, Outgoing, Protocol, Reset, Resource, Shortage,
    Side, StreamId, Trouble, Workspace,
};
use mio::{Events, Poll, Registry, Token};
use slab::Slab;
use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};
use zeroize::Zeroizing;

/// The tokens from this one on are those of the [`Sources`].
pub const FIRST_SOURCE: usize = usize::MAX / 2;

/// What brings a carrier its connections and datagrams.
pub trait Sources {
    /// Hears that the socket with the token `FIRST_SOURCE + index` has something.
    fn note(&mut self, _index: usize) {}

    /// Takes what has come, and returns whether more is waiting.
    fn gather(&mut self, streams: &mut Streams, now: Instant) -> bool;

    /// Hears of a change to a stream that is no connection.
    fn attend(&mut self, _streams: &mut Streams, _now: Instant, _id: StreamId) {}

    /// Hears that the tunnel is gone, with all its streams.
    fn forget(&mut self) {}
}

/// The tunnel, and the connections that it carries.
pub struct Streams {
    pub keeper: Keeper,
    poll: Poll,
    /// By their tokens, each with its service's name.
    pipes: Slab<(StreamId, Pipe, String)>,
    tokens: HashMap<StreamId, usize>,
    pub scratch: Vec<u8>,
    /// What the owner is yet to be told.
    pub reports: Vec<RelayEvent>,
}

impl Streams {
    /// Carries a connection to the service with this name, or resets it.
    pub fn add(&mut self, pipe: Pipe, name: &str, now: Instant) {
        let token = self.pipes.vacant_key();
        if let Err(cause) = pipe.register(self.poll.registry(), Token(token)) {
            return self.warn(Error::io("carry a connection", cause));
        }
        match self.keeper.tunnel.open(now, Protocol::Tcp, name) {
            Ok(id) => {
                self.tokens.insert(id, self.pipes.insert((id, pipe, name.into())));
                self.pump(token, now);
            }
            Err(shortage) => {
                pipe.refuse(Reset::Full);
                self.warn_of_shortage(shortage);
            }
        }
    }

    fn pump(&mut self, token: usize, now: Instant) {
        let Some((id, pipe, _)) = self.pipes.get_mut(token) else { return };
        if let Some(outcome) = pipe.pump((&mut self.keeper.tunnel, *id), now, &mut self.scratch) {
            let (id, _, name) = self.pipes.remove(token);
            self.tokens.remove(&id);
            outcome.unwrap_or_else(|reset| self.warn_of_reset(Title(Protocol::Tcp, &name), reset));
        }
    }

    pub fn warn(&mut self, fault: Error) {
        self.reports.push(RelayEvent::Warning(fault));
    }

    pub fn warn_of_shortage(&mut self, shortage: Shortage) {
        self.warn(Error::of(ErrorKind::OutOfResources, format_args!("refused: {shortage}")));
    }

    /// A program's own reset is no fault of the tunnel.
    pub fn warn_of_reset(&mut self, service: Title, reset: Reset) {
        if reset != Reset::Aborted {
            self.warn(Error::of(ErrorKind::Unreachable, format_args!("{service}: {reset}")));
        }
    }
}

/// A tunnel whose keys come from an identity that a record has withdrawn has its packets dropped in both
/// directions, until a renewal shows that its other end holds a good identity too.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Trust {
    Full,
    AwaitsExchange,
    AwaitsRenewal,
}

pub struct Carrier {
    pub driver: Driver<()>,
    pub streams: Streams,
    work: Workspace,
    events: Events,
    packets: Outgoing,
    /// One moment, as an instant and on the steady clock. The session's own clock would jump when the wall
    /// clock is set forward, which costs a session only an exchange, but would reset a tunnel.
    origin: (Instant, Duration),
    /// The server's address, and how often this client's own had changed, at the last turn.
    path: (Option<SocketAddr>, u64),
    trust: Trust,
}

impl Carrier {
    pub fn new(target: Target) -> Result<Carrier> {
        let poll = Poll::new().map_err(|cause| Error::io("wait for sockets", cause))?;
        // A client's flows share their listener's socket.
        let mut limits = Limits::CLIENT;
        let streams = &mut limits.0[Resource::Streams as usize];
        *streams = descriptors::allow_up_to(*streams, "a tunnel")?;
        memory::expect_traffic();
        let (work, mut driver) = (Workspace::new(target.backend)?, Driver::new(target)?);
        driver.inbox_of_tunnel = Some(Inbox::new());
        let origin = (Instant::now(), system_clock::steady());
        let keeper = Keeper::new(limits, driver.target.renewal, origin.0);
        let (pipes, tokens, reports, packets, path) = Default::default();
        let streams =
            Streams { keeper, poll, pipes, tokens, scratch: vec![0; SCRATCH_BYTES], reports };
        let events = Events::with_capacity(EVENTS);
        Ok(Carrier { driver, streams, work, events, packets, origin, path, trust: Trust::Full })
    }

    pub fn registry(&self) -> &Registry {
        self.streams.poll.registry()
    }

    pub fn now(&self) -> Instant {
        self.origin.0 + (system_clock::steady() - self.origin.1)
    }

    /// Does what is due, after waiting for up to a tick. It fails if no waiting can bring a session.
    pub fn turn(
        &mut self,
        sources: &mut dyn Sources,
        report: &mut dyn FnMut(RelayEvent),
    ) -> Result<()> {
        let sockets = self.streams.poll.registry().as_fd();
        match self.driver.turn(&[sockets], |fault| report(RelayEvent::Warning(fault))) {
            Ok(Some(SessionEvent::Connected(..))) => self.note_exchange()?,
            Ok(Some(SessionEvent::Reply((), reply))) => self.take_reply(reply, sources),
            Ok(_) => {}
            Err(fault) if fault.may_pass() || self.driver.connection.server().is_some() => {
                // Until the first session there is no order, whose failure would reset these.
                if self.path.0.is_none() {
                    self.streams.keeper.replace(self.now());
                    self.forget_streams(sources);
                }
                report(RelayEvent::Unreachable(fault));
            }
            Err(fault) => return Err(fault),
        }
        let outcome = memory::erased_after(|| {
            let is_busy = memory::unlocked(|| self.carry(sources));
            self.work.wipe();
            self.order().map(|()| is_busy)
        });
        let now = self.now();
        let due = if outcome? { Some(now) } else { self.streams.keeper.poll_timeout() };
        self.driver.wakes_at = due.map(|due| self.driver.clock.now() + (due - now));
        self.streams.reports.drain(..).for_each(report);
        Ok(())
    }

    pub fn note_exchange(&mut self) -> Result<()> {
        let ((params, key), now) = (self.driver.target.key.known()?, self.now());
        let limit = datagram_limit(params, key.suite());
        self.streams.keeper.handle_exchange(now, limit, tunnel::key_interval(params));
        if self.trust == Trust::AwaitsExchange {
            self.trust = Trust::AwaitsRenewal;
        }
        Ok(())
    }

    fn order(&mut self) -> Result<()> {
        let now = self.now();
        if self.streams.keeper.has_order(now)
            && let Some(order) = self.streams.keeper.poll_order(now, random::secret()?)
        {
            let message = Zeroizing::new(order.expose().to_vec());
            self.driver.send((), ORDER_ID, message, Some(ORDER_BYTES.max(VERDICT_BYTES)));
        }
        Ok(())
    }

    fn take_reply(
        &mut self,
        reply: Result<Vec<u8>, mctiny_core::client::Error>,
        sources: &mut dyn Sources,
    ) {
        let (reply, now) = (reply.map(Zeroizing::new).map_err(Error::from), self.now());
        let verdict = match reply.as_ref().map_err(Error::kind) {
            Ok(bytes) => Some(&bytes[..]),
            Err(ErrorKind::NoReply | ErrorKind::ReplyTooLong { .. }) => Some(&[][..]),
            Err(_) => None,
        };
        let handle = || self.streams.keeper.handle_reply(&mut self.work, now, verdict);
        if let Err(trouble) = memory::erased_after(handle) {
            self.lose(trouble, reply.err().filter(|_| trouble == Trouble::Unanswered), sources);
        }
    }

    fn lose(&mut self, trouble: Trouble, cause: Option<Error>, sources: &mut dyn Sources) {
        self.forget_streams(sources);
        let is_full = trouble == Trouble::Full;
        let kind = if is_full { ErrorKind::OutOfResources } else { ErrorKind::Unreachable };
        let fault = cause.unwrap_or_else(|| Error::of(kind, trouble));
        self.streams.reports.push(RelayEvent::Unreachable(fault));
    }

    fn forget_streams(&mut self, sources: &mut dyn Sources) {
        self.streams.pipes.clear();
        self.streams.tokens.clear();
        sources.forget();
    }

    /// Returns whether there is more to do at once.
    fn carry(&mut self, sources: &mut dyn Sources) -> bool {
        let now = self.now();
        let Carrier { driver, streams, work, events, .. } = self;
        self.trust = match self.trust {
            _ if driver.connection.is_withdrawn() => Trust::AwaitsExchange,
            Trust::AwaitsRenewal if !streams.keeper.awaits_renewal() => Trust::Full,
            trust => trust,
        };
        let path = (driver.connection.server(), driver.moves);
        if std::mem::replace(&mut self.path, path) != path {
            streams.keeper.tunnel.moved(work, now);
        }
        if let Some(inbox) = &mut driver.inbox_of_tunnel {
            inbox.drain(Side::Server, |&from, run| {
                if self.trust == Trust::Full {
                    streams.keeper.tunnel.receive(work, now, from, run);
                }
            });
        }
        streams.keeper.tunnel.handle_timeout(work, now);
        // It cannot wait, so nothing interrupts it.
        let _ = streams.poll.poll(events, Some(Duration::ZERO));
        for event in events.iter() {
            let Token(token) = event.token();
            token.checked_sub(FIRST_SOURCE).inspect(|&index| sources.note(index));
            streams.pipes.get_mut(token).into_iter().for_each(|(_, pipe, _)| pipe.note(event));
            streams.pump(token, now);
        }
        let has_more = sources.gather(streams, now);
        while let Some(event) = streams.keeper.tunnel.poll_event(now) {
            match (event, path.0) {
                (Event::Changed(id), _) => match streams.tokens.get(&id) {
                    Some(&token) => streams.pump(token, now),
                    None => sources.attend(streams, now, id),
                },
                (Event::Ready(_), Some(server)) => {
                    let limit = MAX_FLOW_DATAGRAM_BYTES;
                    streams.reports.push(RelayEvent::Connected { server, limit });
                }
                _ => {}
            }
        }
        let has_more = self.transmit() | has_more;
        self.streams.keeper.settle(now).unwrap_or_else(|trouble| self.lose(trouble, None, sources));
        has_more
    }

    /// Returns whether there may be more to send.
    fn transmit(&mut self) -> bool {
        let Some(server) = self.path.0 else { return false };
        (0..RUNS).all(|_| {
            let now = self.now();
            let Carrier { driver, streams, work, packets, .. } = self;
            let tunnel = &mut streams.keeper.tunnel;
            if tunnel.poll_transmit(work, now, packets).is_none() {
                return false;
            }
            if self.trust != Trust::Full {
                return true;
            }
            if tunnel.is_silent(now) {
                driver.sockets.note_loss();
            }
            // A packet that cannot be sent is as good as lost, and the session finds out why.
            let run: ArrayVec<_, RUN> = packets.iter().collect();
            driver.sockets.send_to(server, &run, |_: io::Error| {});
            true
        })
    }
}

/// The server then resets the streams at once, and does not wait for the tunnel to fall silent.
impl Drop for Carrier {
    fn drop(&mut self) {
        let now = self.now();
        self.streams.keeper.tunnel.close(now);
        memory::erased_after(|| self.transmit());
    }
}
