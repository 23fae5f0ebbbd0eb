//! The thread that opens the tunnels' packets, and passes what they carry to the services and back.

use super::ends::Ends;
use super::offers::Offers;
use super::peer::{Path, Peer};
use super::{Tunnels, lock};
use crate::server::Role;
use crate::server::contacts::Moment;
use crate::server::shared::Context;
use crate::server::socket::Socket;
use crate::server::time::{Every, TICK};
use crate::tunnel::inbox::Inbox;
use crate::tunnel::{self, EVENTS, RUNS};
use crate::{Backend, Error, Params, Result, descriptors, memory};
use mctiny_tunnel::{Event, Hub, Limits, Outgoing, Side, Slot, Workspace};
use mio::{Events, Poll, Token, Waker};
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

const WAKER: Token = Token(usize::MAX);
/// A warning that a client can cause for each datagram is logged once in this time.
const REPEAT_INTERVAL: Duration = Duration::from_secs(1);

pub struct Forwarder {
    poll: Poll,
    events: Events,
    ends: Ends,
    /// A socket for each of the server's addresses.
    listeners: Vec<(Socket, SocketAddr)>,
    arrivals: Inbox<Path>,
    packets: Outgoing,
    reviews: Every,
    warnings: (Every, Vec<Error>),
}

impl Forwarder {
    pub fn new(
        offers: Offers,
        listeners: &[Socket],
        params: &Params,
        backend: Backend,
    ) -> Result<(Forwarder, Tunnels)> {
        let cannot = |cause| Error::io("set up tunnels", cause);
        let copy = |socket: &Socket| {
            let copy = UdpSocket::from(socket.as_fd().try_clone_to_owned()?);
            copy.local_addr().map(|address| (Socket::new(copy), address))
        };
        let listeners = listeners.iter().map(copy).collect::<io::Result<_>>().map_err(cannot)?;
        let poll = Poll::new().map_err(cannot)?;
        let waker = Waker::new(poll.registry(), WAKER).map_err(cannot)?;
        let ends = Ends::new(offers, poll.registry().try_clone().map_err(cannot)?);
        // Otherwise a client could use up the descriptors that the key files need.
        let sockets = descriptors::allow_up_to(Limits::SERVER.sockets(), "forwarding")?;
        let hub = Hub::new(Limits::SERVER.within(sockets), tunnel::key_interval(params));
        memory::expect_traffic();
        let (quota, inbox, refusals) = (hub.quota().clone(), Inbox::new().into(), 0.into());
        let tunnels =
            Tunnels { hub: (hub, Workspace::new(backend)?).into(), inbox, waker, quota, refusals };
        let forwarder = Forwarder {
            poll,
            events: Events::with_capacity(EVENTS),
            ends,
            listeners,
            arrivals: Inbox::new(),
            packets: Outgoing::default(),
            reviews: Every::new(TICK),
            warnings: (Every::new(REPEAT_INTERVAL), Vec::new()),
        };
        Ok((forwarder, tunnels))
    }

    pub fn offers(&mut self) -> &mut Offers {
        &mut self.ends.offers
    }

    /// Is the thread's whole life. At its end, each client is told that its tunnel is over.
    pub fn run(&mut self, context: &Context) {
        let Some(tunnels) = &context.shared.tunnels else { return };
        let mut wait = Duration::ZERO;
        context.run_as(Role::Forwarder, || {
            // Nothing is lost if a signal ends the wait.
            let _ = self.poll.poll(&mut self.events, Some(wait));
            let due =
                self.with_hub(tunnels, |this, hub, work| this.step((hub, work), tunnels, context));
            wait = due.map_or(TICK, |due| TICK.min(due.saturating_duration_since(Instant::now())));
            self.warn(context);
        });
        self.with_hub(tunnels, |this, hub, work| {
            for slot in hub.slots() {
                hub.get(slot).into_iter().for_each(|(tunnel, ..)| tunnel.close(Instant::now()));
                this.drive(slot, (hub, work), tunnels, context);
            }
        });
    }

    /// No key is allocated here, and a call of `mlock` for each packet would cost more than the rest.
    fn with_hub<T>(
        &mut self,
        tunnels: &Tunnels,
        task: impl FnOnce(&mut Forwarder, &mut Hub<Peer>, &mut Workspace) -> T,
    ) -> T {
        let (hub, work) = &mut *lock(&tunnels.hub);
        let result = memory::erased_after(|| memory::unlocked(|| task(self, hub, work)));
        work.wipe();
        result
    }

    /// Returns when the next step is due.
    fn step(
        &mut self,
        (hub, work): (&mut Hub<Peer>, &mut Workspace),
        tunnels: &Tunnels,
        context: &Context,
    ) -> Option<Instant> {
        hub.enter_generation(context.shared.ring.get().generation);
        std::mem::swap(&mut self.arrivals, &mut lock(&tunnels.inbox));
        let (now, moment, mut dropped) = (Instant::now(), Moment::now(), 0);
        self.arrivals.drain(Side::Client, |path, run| {
            match hub.receive(work, now, path.route.sender(), run) {
                Some(peer) => peer.note(path, moment),
                None => dropped += run.len(),
            }
        });
        context.shared.counters[0].count_strays(dropped);

        let mut tokens = std::mem::take(&mut self.ends.busy);
        self.events.iter().for_each(|event| self.ends.note(event));
        tokens.extend(self.events.iter().map(|event| event.token().0));
        if self.reviews.is_due() {
            tokens.extend(self.ends.review(now));
            end_revoked(hub, now, context);
        }
        tokens.sort_unstable();
        tokens.dedup();
        for token in tokens {
            if let Some(slot) = self.ends.slot_of(token)
                && let Some((tunnel, _, peer)) = hub.get(slot)
            {
                self.ends.pump(token, tunnel, peer, now);
                hub.touch(slot, now);
            }
        }
        hub.poll_due(now).into_iter().for_each(|it| self.drive(it, (hub, work), tunnels, context));
        if self.ends.busy.is_empty() { hub.poll_timeout() } else { Some(now) }
    }

    fn drive(
        &mut self,
        slot: Slot,
        (hub, work): (&mut Hub<Peer>, &mut Workspace),
        tunnels: &Tunnels,
        context: &Context,
    ) {
        let (Some((tunnel, owner, peer)), now) = (hub.get(slot), Instant::now()) else { return };
        tunnel.handle_timeout(work, now);
        while let Some(event) = tunnel.poll_event(now) {
            match event {
                Event::Ready(client) => {
                    peer.addresses = peer.path_to(client).map(|Path { listener, route }| {
                        let bound = self.listeners[*listener].1;
                        [client, (route.destination().unwrap_or(bound.ip()), bound.port()).into()]
                    });
                }
                Event::Opened(id, protocol, name) => {
                    self.ends.open((slot, id), (tunnel, owner, peer), (protocol, &name), now);
                }
                Event::Refused(shortage) => self.ends.faults.push(tunnels.refusal(owner, shortage)),
                Event::Changed(id) => {
                    let token = peer.tokens.get(&id).copied();
                    token.into_iter().for_each(|token| self.ends.pump(token, tunnel, peer, now));
                }
            }
        }
        let has_more = (0..RUNS).all(|_| {
            let Some(to) = tunnel.poll_transmit(work, Instant::now(), &mut self.packets) else {
                return false;
            };
            let sent = peer.path_to(to).map(|Path { listener, route }| {
                self.listeners[*listener].0.send(self.packets.iter().map(|packet| (route, packet)))
            });
            // A packet that cannot be sent is as good as lost.
            sent.into_iter()
                .filter_map(Result::err)
                .for_each(|_| context.shared.counters[0].count_error());
            true
        });
        match hub.settle(slot) {
            Some(peer) => peer.tokens.into_values().for_each(|token| self.ends.close(token)),
            None if has_more => hub.touch(slot, now),
            None => {}
        }
    }

    fn warn(&mut self, context: &Context) {
        let (repeats, recent) = &mut self.warnings;
        if repeats.is_due() {
            recent.clear();
        }
        for fault in self.ends.faults.drain(..) {
            if !recent.contains(&fault) {
                context.warn(&fault);
                memory::unlocked(|| recent.push(fault));
                recent.truncate(EVENTS);
            }
        }
    }
}

fn end_revoked(hub: &mut Hub<Peer>, now: Instant, context: &Context) {
    for slot in hub.slots() {
        if let Some((tunnel, owner, peer)) = hub.get(slot)
            && peer.is_revoked(owner, context.shared)
        {
            tunnel.close(now);
            hub.touch(slot, now);
        }
    }
}
