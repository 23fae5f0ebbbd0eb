//! A client's sessions on a socket: sending, trying again, keeping alive and renewing.

#[cfg(test)]
mod tests;

use super::clock::Clock;
use super::path_watch::PathWatch;
use super::renewal::{Peer, Renewal, Start};
use super::sockets::{MAX_READS, wait_for};
use super::target::Target;
use super::{Options, Outcome, TICK, explain};
use crate::identity::PublicIdentity;
use crate::{Error, PresharedKey, Result, memory, random, udp};
use mctiny_core::client::Channel;
use mctiny_core::nonce::Prefix;
use mctiny_core::session::{Answer, MAX_DATAGRAM_BYTES, OVERHEAD_BYTES};
use std::collections::VecDeque;
use std::io::ErrorKind;
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use zeroize::Zeroizing;

/// The most messages under way. One more makes the oldest fail.
const MAX_JOBS: usize = 256;
/// The wait for a reply doubles between these.
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(4);
/// So many refusals by the replay filter are each followed by a new request at once.
const QUICK_REPEATS: u8 = 2;
/// How often to look whether the exchange in the background has ended.
const RENEWAL_TICK: Duration = Duration::from_millis(10);

/// Who sends a message again when no reply comes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Retries {
    Ours,
    Theirs,
}

/// A message that awaits its reply.
struct Job<T> {
    tag: T,
    message: Zeroizing<Vec<u8>>,
    room: usize,
    /// Of each request that carried it.
    numbers: Vec<u64>,
    /// When to send it next.
    due: Option<Duration>,
    retry: Option<Duration>,
    quick_repeats: u8,
    submitted: Duration,
}

impl<T> Job<T> {
    /// The length of its datagram.
    fn bytes(&self) -> usize {
        OVERHEAD_BYTES + self.room
    }
}

/// Each message has a tag of type `T`, which comes back with its reply or its failure.
pub(super) struct Link<T> {
    channel: Channel,
    renewal: Renewal,
    server: SocketAddr,
    /// `None` while there is no route.
    socket: Option<UdpSocket>,
    next_route_check: Duration,
    clock: Clock,
    jobs: VecDeque<Job<T>>,
    finished: Vec<(T, Result<Vec<u8>>)>,
    /// What last went wrong since the last reply.
    trouble: Option<Error>,
    path: PathWatch,
    /// Whether the next exchange is to find another path.
    is_leaving: bool,
    /// The address that the last exchange ended with, or its failure, until that is taken.
    exchange_outcome: Option<Result<SocketAddr>>,
}

impl<T> Link<T> {
    /// Makes the first exchange, unless `stop` is set meanwhile.
    pub fn open(
        key: &PublicIdentity,
        target: Target,
        options: &Options,
        stop: &AtomicBool,
    ) -> Result<Self> {
        let peer = Peer { key: key.clone(), target, options: options.clone() };
        let outcome = peer.exchange(Start::First, stop)?;
        let mut link = Link {
            channel: Channel::new(options.params, key.suite(), options.backend)?,
            renewal: Renewal::new(peer),
            server: outcome.server,
            socket: None,
            next_route_check: Duration::ZERO,
            clock: Clock::new(),
            jobs: VecDeque::new(),
            finished: Vec::new(),
            trouble: None,
            path: PathWatch::default(),
            is_leaving: false,
            exchange_outcome: None,
        };
        memory::erased_after(|| link.start(Duration::ZERO, &outcome));
        Ok(link)
    }

    pub fn limit(&self) -> usize {
        self.channel.limit()
    }

    pub fn take_exchange_outcome(&mut self) -> Option<Result<SocketAddr>> {
        self.exchange_outcome.take()
    }

    /// The message is sent in the next turn.
    pub fn submit(&mut self, tag: T, message: Zeroizing<Vec<u8>>, room: usize, retries: Retries) {
        let room = room.max(message.len());
        if let Err(fault) = self.channel.check_length(room) {
            return self.finished.push((tag, Err(Error::new(fault))));
        }
        if self.jobs.len() == MAX_JOBS {
            self.finish(
                0,
                Err(Error::new(format_args!("no reply before {MAX_JOBS} more messages"))),
            );
        }
        let now = self.clock.now();
        let retry = (retries == Retries::Ours).then_some(FIRST_RETRY);
        let numbers = Vec::new();
        self.jobs.push_back(Job {
            tag,
            message,
            room,
            numbers,
            due: Some(now),
            retry,
            quick_repeats: QUICK_REPEATS,
            submitted: now,
        });
    }

    /// Drops all that has been seen at the old address: the port, an exposed ticket, and an exchange
    /// under way.
    pub fn moved(&mut self) {
        self.renewal.cancel();
        self.renewal.reset_pause();
        self.channel.moved();
        (self.socket, self.next_route_check) = (None, Duration::ZERO);
    }

    /// Sends what is due, and waits for up to a tick, or until the server or one of `others` has sent
    /// something. Returns the messages that have ended.
    pub fn turn(&mut self, others: &[BorrowedFd]) -> Vec<(T, Result<Vec<u8>>)> {
        let wait = memory::erased_after(|| self.advance());
        if self.finished.is_empty() {
            let sockets = self.socket.iter().map(AsFd::as_fd).chain(others.iter().copied());
            wait_for(sockets, wait).unwrap_or_else(|_| std::thread::sleep(wait));
        }
        memory::erased_after(|| self.receive());
        std::mem::take(&mut self.finished)
    }

    fn start(&mut self, now: Duration, outcome: &Outcome) {
        let psk = self.renewal.peer.options.psk.as_ref().map(PresharedKey::key);
        self.channel.start(now, &outcome.session, psk);
        (self.is_leaving, self.exchange_outcome) = (false, Some(Ok(outcome.server)));
        if outcome.server != self.server || self.socket.is_none() {
            (self.server, self.socket) = (outcome.server, udp::connect(outcome.server).ok());
        }
        // The first ticket repeats bytes of the exchange, so it must leave from the same address.
        if self.socket.as_ref().and_then(udp::source) != outcome.source {
            self.channel.moved();
            self.socket = None;
        }
        // What got no reply in the last session need not wait for its next turn.
        self.jobs.iter_mut().for_each(|job| job.due = job.due.map(|_| now));
    }

    /// Returns how long nothing more is due.
    fn advance(&mut self) -> Duration {
        let now = self.clock.now();
        self.channel.expire(now);
        self.follow_route(now);
        self.is_leaving |=
            self.renewal.peer.target.has_several_addresses() && self.path.gives_up(now);
        // Without a route to this address of the server, an exchange may find another.
        let is_wanted = self.channel.wants_exchange(now) || self.socket.is_none();
        let wanted = match self.is_leaving {
            true => Some(Start::After(self.server)),
            false => is_wanted.then_some(Start::At(self.server)),
        };
        match self.renewal.poll(now, wanted) {
            Some(Ok(outcome)) => self.start(now, &outcome),
            Some(Err(fault)) => {
                (self.is_leaving, self.exchange_outcome) = (false, Some(Err(fault.clone())));
                self.trouble = Some(fault);
            }
            None => {}
        }
        let timeout = self.renewal.peer.options.timeout;
        while let Some(job) = self.jobs.front().filter(|job| now - job.submitted >= timeout) {
            let too_long = Some(job.bytes()).filter(|&it| self.path.suspects(it, job.submitted));
            self.finish(
                0,
                Err(explain::silence(self.server, timeout, self.trouble.as_ref(), too_long)),
            );
        }

        let tick = if self.renewal.is_running() { RENEWAL_TICK } else { TICK };
        let Some(socket) = self.socket.as_ref().filter(|_| self.channel.is_live()) else {
            return tick;
        };
        // A request that cannot be sent is as good as lost.
        let mut send = |channel: &mut Channel, message: Option<&[u8]>, room| {
            send(channel, socket, now, message, room)
                .map_err(|fault| self.trouble = Some(fault))
                .ok()
        };
        for job in self.jobs.iter_mut().filter(|job| job.due.is_some_and(|due| due <= now)) {
            job.numbers.extend(send(&mut self.channel, Some(&job.message), job.room));
            self.path.on_sent(now, job.bytes());
            job.due = job.retry.map(|wait| now + wait);
            job.retry = job.retry.map(|wait| LAST_RETRY.min(wait * 2));
        }
        if self.channel.next_keep_alive().is_some_and(|due| due <= now) {
            send(&mut self.channel, None, 0);
        }
        tick
    }

    /// A connected socket keeps its source address, so nothing leaves from a new one until this has
    /// seen the change.
    fn follow_route(&mut self, now: Duration) {
        if now < self.next_route_check {
            return;
        }
        match udp::connect(self.server) {
            Ok(new) if self.socket.as_ref().map(udp::source) == Some(udp::source(&new)) => {}
            Ok(new) => {
                self.moved();
                self.socket = Some(new);
            }
            Err(cause) => {
                self.trouble = Some(Error::io(format_args!("reach {}", self.server), cause))
            }
        }
        self.next_route_check = now + TICK;
    }

    fn receive(&mut self) {
        // One byte more, so that a longer datagram is not cut to a legal length.
        let mut buffer = [0; MAX_DATAGRAM_BYTES + 1];
        for _ in 0..MAX_READS {
            match self.socket.as_ref().map(|socket| socket.recv(&mut buffer)) {
                Some(Ok(length)) => self.take(&buffer[..length]),
                Some(Err(cause)) if cause.kind() != ErrorKind::WouldBlock => {
                    self.trouble = Some(Error::io("reach the server", cause));
                }
                _ => return,
            }
        }
    }

    fn take(&mut self, datagram: &[u8]) {
        let Some(reply) = self.channel.receive(datagram) else { return };
        self.trouble = None;
        self.renewal.reset_pause();
        let at = self.jobs.iter().position(|job| job.numbers.contains(&reply.number));
        self.path.on_reply(self.clock.now(), at.map_or(OVERHEAD_BYTES, |at| self.jobs[at].bytes()));
        let Some(at) = at else { return };
        let outcome = match reply.answer() {
            Answer::Message(message) => Ok(message.to_vec()),
            Answer::Stale => {
                let job = &mut self.jobs[at];
                match job.quick_repeats.checked_sub(1) {
                    Some(left) => (job.quick_repeats, job.due) = (left, Some(Duration::ZERO)),
                    None => {
                        self.trouble = Some(Error::new("its replay filter refuses new cookies"))
                    }
                }
                return;
            }
            Answer::Empty => Err(Error::new("the server got no reply from its application")),
            Answer::TooLong(length) => Err(Error::new(format_args!(
                "a reply of {length} bytes is over the {} that its request left room for",
                self.jobs[at].room
            ))),
        };
        self.finish(at, outcome);
    }

    fn finish(&mut self, at: usize, outcome: Result<Vec<u8>>) {
        self.finished.extend(self.jobs.remove(at).map(|job| (job.tag, outcome)));
    }
}

/// Returns the request's number.
fn send(
    channel: &mut Channel,
    socket: &UdpSocket,
    now: Duration,
    message: Option<&[u8]>,
    room: usize,
) -> Result<u64> {
    let mut prefix = Prefix::default();
    random::fill(&mut prefix)?;
    let (number, datagram) = channel.request(now, &prefix, message, room).map_err(Error::new)?;
    // The first failure may only report what became of an earlier datagram.
    let sent = socket.send(&datagram).or_else(|_| socket.send(&datagram));
    sent.map(|_| number).map_err(|cause| Error::io("send a request", cause))
}
