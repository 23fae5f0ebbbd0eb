//! A thread that answers queries, a batch at a time.

use super::batch::{Application, Batch};
use super::budget_clock::Clock;
use super::listen::MAX_ADDRESSES;
use super::metrics::Counters;
use super::received::Received;
use super::shared::Context;
use super::socket::{Route, Socket};
use super::time::{Every, REPORT_INTERVAL, TICK};
use crate::{Backend, Error, Params, Result, memory, random};
use arrayvec::ArrayVec;
use mctiny_core::server::{Endpoint, Keys};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::io::{self, ErrorKind};
use std::net::UdpSocket;
use std::num::NonZeroU32;
use std::thread;
use std::time::Duration;

/// The rest after a failed receive, so that a lasting fault does not spin the processor.
const PAUSE: Duration = Duration::from_millis(10);

/// What could not be done, and why.
type Fault = (&'static str, io::Error);

pub struct Worker {
    endpoint: Endpoint,
    /// One for each address.
    pub(super) sockets: Vec<Socket>,
    queries: Received<Route>,
    clock: Clock,
    reports: Every,
}

impl Worker {
    pub fn new(
        params: &Params,
        backend: Backend,
        sockets: Vec<UdpSocket>,
        query0_rate: NonZeroU32,
    ) -> Result<Worker> {
        let mut endpoint = Endpoint::new(params, backend)?;
        endpoint.limit(query0_rate, random::secret()?.expose());
        Ok(Worker {
            endpoint,
            sockets: sockets.into_iter().map(Socket::coalescing).collect(),
            // With the spare byte, an oversized datagram is cut to a length that no query has.
            queries: Received::new(params.max_datagram_bytes() + 1),
            clock: Clock::new(),
            reports: Every::new(REPORT_INTERVAL),
        })
    }

    /// Waits for datagrams for up to a tick, and answers one read of each socket that has some.
    pub fn step(&mut self, context: &Context, application: Application, counters: &Counters) {
        let ready = self.ready();
        self.clock.has_caught_up |= ready.is_empty();
        for socket in ready {
            let is_drained = self.sockets[socket].receive(&mut self.queries);
            self.clock.has_caught_up |= !matches!(is_drained, Ok(false));
            if let Some(cause) = is_drained.err().filter(|cause| !is_idle(cause)) {
                thread::sleep(PAUSE);
                self.report(("receive queries", cause), context, counters);
            }
            while !self.queries.is_empty() {
                let outcome = self.answer(socket, context, application, counters);
                self.forget_batch();
                outcome.unwrap_or_else(|fault| self.report(fault, context, counters));
            }
        }
    }

    fn report(&mut self, (action, cause): Fault, context: &Context, counters: &Counters) {
        counters.count_error();
        if self.reports.is_due() {
            context.warn(&Error::io(action, cause));
        }
    }

    /// A single socket waits in its receive call, which saves a system call for each batch.
    fn ready(&self) -> ArrayVec<usize, MAX_ADDRESSES> {
        if self.sockets.len() == 1 {
            return ArrayVec::from_iter([0]);
        }
        let sockets = self.sockets.iter().map(|socket| PollFd::new(socket, PollFlags::IN));
        let mut sockets: ArrayVec<_, MAX_ADDRESSES> = sockets.collect();
        if poll(&mut sockets, Timespec::try_from(TICK).ok().as_ref()).is_err() {
            thread::sleep(PAUSE);
        }
        (0..sockets.len()).filter(|&index| !sockets[index].revents().is_empty()).collect()
    }

    fn answer(
        &mut self,
        listener: usize,
        context: &Context,
        application: Application,
        counters: &Counters,
    ) -> Result<(), Fault> {
        let Worker { endpoint, sockets, queries, clock, .. } = self;
        let (queries, routes) = queries.batch();
        let (routes, now, clients) = (&routes[..], None, None);
        let (of_tunnels, moment) = Default::default();
        let mut batch = Batch {
            context,
            application,
            counters,
            routes,
            clock,
            now,
            moment,
            clients,
            generation: 0,
            of_tunnels,
        };
        let rest = memory::erased_after(|| {
            let (identities, ring) = (context.shared.identities.get(), context.shared.ring.get());
            (batch.clients, batch.generation) = (ring.clients.clone(), ring.generation);
            let keys = Keys { identities: &*identities, ring: &ring.keys };
            random::secret().map(|entropy| endpoint.handle(keys, entropy, &queries, &mut batch))
        });
        let rest = rest.map_err(|fault| ("answer", io::Error::other(fault)))?;
        if !batch.of_tunnels.is_empty() {
            let packets = batch.of_tunnels.map(|place| (routes[place], queries[place]));
            let taken = context.shared.tunnels.as_ref().map_or(0, |it| it.take(listener, packets));
            counters.count_strays(batch.of_tunnels.count() - taken);
        }
        // The application and the disk may be slow. No cookie key is locked or on the stack by now,
        // so they hold up no erasure.
        match rest.has_requests() {
            true => memory::erased_after(|| endpoint.finish(rest, &mut batch)),
            false => endpoint.finish(rest, &mut batch),
        }
        let replies = &*endpoint.replies();
        let replies = routes.iter().enumerate().map(|(place, &route)| (route, replies.get(place)));
        sockets[listener].send(replies).map_err(|cause| ("send a reply", cause))
    }

    /// The packets hold cookies, which would let a thief of this process do without a wiretap.
    fn forget_batch(&mut self) {
        self.queries.forget_batch();
        self.endpoint.replies().wipe();
    }
}

/// Whether a receive ended only because nothing came.
fn is_idle(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
}
