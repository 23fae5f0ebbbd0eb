//! A thread that answers queries, a batch at a time.

use super::budget::{Budget, Clock};
use super::chores::Every;
use super::datagrams::{BATCH, Datagrams};
use super::listen::MAX_ADDRESSES;
use super::metrics::{Counters, Outcome};
use super::sessions::Sessions;
use super::shared::Context;
use super::socket::Socket;
use super::{Event, TICK};
use crate::{Backend, Error, Params, Result, Suite, memory, random};
use arrayvec::ArrayVec;
use mctiny_core::download;
use mctiny_core::server::{self as protocol, Costly, DropReason, Identities, Keys};
use mctiny_core::session::{MAX_DATAGRAM_BYTES, is_request};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::io::{self, ErrorKind};
use std::net::UdpSocket;
use std::num::NonZeroU32;
use std::thread;
use std::time::Duration;

/// The least time between reports of failed batches, which a stranger could cause at will.
pub const REPORT_INTERVAL: Duration = Duration::from_secs(10);
/// The rest after a failed receive, so that a lasting fault does not spin the processor.
const PAUSE: Duration = Duration::from_millis(10);

/// Places in a batch.
type Indices = ArrayVec<usize, BATCH>;
/// What could not be done, and why.
type Fault = (&'static str, io::Error);

pub struct Worker {
    params: &'static Params,
    protocol: protocol::Server,
    sessions: Sessions,
    /// One for each address.
    pub(super) sockets: Vec<Socket>,
    queries: Datagrams,
    replies: Datagrams,
    /// For query 0s, and for the hybrid suite's own steps, which a flood of the first must not stop.
    budgets: [Budget; 2],
    clock: Clock,
    reports: Every,
}

impl Worker {
    pub fn new(
        params: &'static Params,
        backend: Backend,
        sockets: Vec<UdpSocket>,
        query0_rate: NonZeroU32,
    ) -> Result<Worker> {
        let longest = Suite::ALL
            .iter()
            .fold(MAX_DATAGRAM_BYTES, |max, suite| suite.max_query_bytes(params).max(max));
        Ok(Worker {
            params,
            protocol: protocol::Server::new(params, backend)?,
            sessions: Sessions::new(backend)?,
            sockets: sockets.into_iter().map(Socket::new).collect(),
            // With the spare byte, an oversized datagram is cut to a length that no query has.
            queries: Datagrams::new(longest + 1),
            replies: Datagrams::new(longest),
            budgets: [(); 2].map(|()| Budget::new(query0_rate)),
            clock: Clock::new(),
            reports: Every::new(REPORT_INTERVAL),
        })
    }

    /// Waits for datagrams for up to a tick, and answers a batch from each socket that has some.
    pub fn step(&mut self, context: &Context, counters: &Counters) {
        let ready = self.ready();
        self.clock.has_caught_up |= ready.is_empty();
        for socket in ready {
            let received = self.sockets[socket].receive(&mut self.queries);
            self.clock.has_caught_up |= !matches!(received, Ok(BATCH));
            let outcome = match received {
                Ok(count) => {
                    let outcome = self.answer(socket, count, context, counters);
                    self.forget_batch(socket);
                    outcome
                }
                Err(cause) if is_idle(&cause) => Ok(()),
                Err(cause) => {
                    thread::sleep(PAUSE);
                    Err(("receive queries", cause))
                }
            };
            if let Err((action, cause)) = outcome {
                counters.count_error();
                if self.reports.is_due() {
                    context.warn(&Error::io(action, cause));
                }
            }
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
        socket: usize,
        count: usize,
        context: &Context,
        counters: &Counters,
    ) -> Result<(), Fault> {
        let (mut exchanges, mut has_requests) = (Indices::new(), false);
        for (index, (reply, length)) in self.replies.rooms().enumerate().take(count) {
            let datagram = self.queries.get(index);
            if is_request(datagram) {
                has_requests = true;
            } else if let Some(query) = download::Query::parse(datagram) {
                // No cookie key is locked meanwhile, so a slow disk holds up no erasure.
                *length = context.shared.identities().chunk(&query, reply).unwrap_or(0);
                counters.count(if *length > 0 { Outcome::Chunk } else { Outcome::NoChunk });
            } else {
                exchanges.push(index);
            }
        }
        let mut outcome = Ok(());
        if !exchanges.is_empty() {
            outcome = memory::erased_after(|| self.exchange(socket, exchanges, context, counters));
        }
        if has_requests {
            // The application may be slow, so the cookie keys leave the stack before it runs.
            let open = || self.sessions.open(&self.queries, context.shared, counters);
            outcome = outcome.and(memory::erased_after(open));
            let socket = (socket, &self.sockets[socket]);
            memory::erased_after(|| {
                self.sessions.answer(context.application, socket, &mut self.replies, counters);
            });
        }
        let sent = self.sockets[socket].send(&self.replies, count);
        outcome.map_err(|fault| ("answer", io::Error::other(fault)))?;
        sent.map_err(|cause| ("send a reply", cause))
    }

    /// Answers the queries in these places, which are of key exchanges if they are anything.
    fn exchange(
        &mut self,
        socket: usize,
        places: Indices,
        context: &Context,
        counters: &Counters,
    ) -> Result<()> {
        let (identities, rings) = (context.shared.identities(), context.shared.rings());
        self.budgets[0].set_weight(rings.clients.as_ref().map_or(1, |clients| clients.weight()));
        let (mut waiting, mut now) = (Indices::new(), None);
        for index in places {
            let budget = match Costly::of(self.params, self.queries.get(index)) {
                Some(Costly::Opening(hash)) if identities.contains(hash) => {
                    Some(&mut self.budgets[0])
                }
                Some(Costly::Hybrid) if identities.mlkem().is_some() => Some(&mut self.budgets[1]),
                _ => None,
            };
            let admitted = budget.map_or(Ok(()), |budget| {
                let now = *now.get_or_insert_with(|| self.clock.read());
                budget.admit(now, self.sockets[socket].source(index))
            });
            admitted.map_or_else(|over| counters.count_refusal(over), |()| waiting.push(index));
        }

        for (ring, is_last) in rings.in_turn() {
            if waiting.is_empty() {
                break;
            }
            let may_open_later = |reason| match reason {
                DropReason::UnknownCookieKey => true,
                DropReason::BadCookie | DropReason::BadBlockCookie => rings.ambiguous,
                _ => false,
            };
            let batch = waiting.take();
            let queries: ArrayVec<_, BATCH> =
                batch.iter().map(|&at| self.queries.get(at)).collect();
            let entropy = random::secret()?;
            let keys = Keys { identities: &*identities, ring };
            self.protocol.answer(keys, entropy, &queries, |at, outcome| match outcome {
                Ok(reply) => {
                    counters.count_reply(reply.phase);
                    self.replies.set(batch[at], reply.datagram);
                    reply.session_key.map(Event::SessionKey).into_iter().for_each(context.report);
                }
                Err(reason) if !is_last && may_open_later(reason) => waiting.push(batch[at]),
                Err(reason) => counters.count_drop(reason),
            });
        }
        Ok(())
    }

    /// The packets hold cookies, which would let a thief of this process do without a wiretap.
    fn forget_batch(&mut self, socket: usize) {
        self.queries.wipe();
        self.replies.wipe();
        self.sockets[socket].forget_sources();
    }
}

/// Whether a receive ended only because nothing came.
fn is_idle(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
}
