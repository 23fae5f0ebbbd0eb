//! A thread that answers queries, a batch at a time.

use super::budget::{Budget, Clock};
use super::chores::Every;
use super::datagrams::{BATCH, Datagrams};
use super::listen::MAX_ADDRESSES;
use super::metrics::Counters;
use super::shared::Context;
use super::socket::Socket;
use super::{Event, TICK};
use crate::{Backend, Error, Params, Result, Suite, memory, random};
use arrayvec::ArrayVec;
use mctiny_core::server::{self as protocol, Costly, DropReason, Identities, Keys};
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

pub struct Worker {
    params: &'static Params,
    protocol: protocol::Server,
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
        let longest =
            Suite::ALL.iter().fold(0, |max, suite| suite.max_query_bytes(params).max(max));
        Ok(Worker {
            params,
            protocol: protocol::Server::new(params, backend)?,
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
                    let outcome =
                        memory::erased_after(|| self.answer(socket, count, context, counters));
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
    ) -> Result<(), (&'static str, io::Error)> {
        let (identities, rings) = (context.shared.identities(), context.shared.rings());
        let (mut waiting, mut now) = (Indices::new(), None);
        for index in 0..count {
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

        let mut untried = [&rings.window].into_iter().chain(&rings.ahead).peekable();
        while let Some(ring) = untried.next().filter(|_| !waiting.is_empty()) {
            let may_open_later = |reason| match reason {
                DropReason::UnknownCookieKey => true,
                DropReason::BadCookie | DropReason::BadBlockCookie => rings.ambiguous,
                _ => false,
            };
            let (batch, is_last) = (waiting.take(), untried.peek().is_none());
            let queries: ArrayVec<_, BATCH> =
                batch.iter().map(|&at| self.queries.get(at)).collect();
            let entropy = random::secret().map_err(|fault| ("answer", io::Error::other(fault)))?;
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
        self.sockets[socket].send(&self.replies, count).map_err(|cause| ("send a reply", cause))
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
