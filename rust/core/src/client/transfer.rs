//! A download or an exchange, over a path that loses, repeats and reorders packets.

mod puzzles;

use super::addresses::{Addresses, Transmit};
use super::connection::DEFAULT_TIMEOUT;
use super::download::Download;
use super::error::{Error, Failure};
use super::exchange::Exchange;
use super::explain::Circumstances;
use super::interface::{Accepted, Refusal, Session, ShortTermKey};
use super::recovery::Recovery;
use super::silence::{Finding, Probe, Silence};
use super::solver::Solver;
use super::traffic::Traffic;
use crate::nonce::Prefix;
use crate::packet::{Packet, Position};
use alloc::{boxed::Box, collections::VecDeque, vec::Vec};
use core::mem;
use core::net::SocketAddr;
use core::time::Duration;
use mctiny_kernels::{Hasher, hash_public};
use mctiny_params::{Kind, Suite};

/// How often each is begun again. A hash does not tell which chunk was wrong, so a download gets them
/// all anew. A server that lets every exchange get under way and none finish would keep a client busy
/// for ever.
const DOWNLOAD_RESTARTS: u32 = 2;
const EXCHANGE_RESTARTS: u32 = 3;

/// The timeout is no less than this many round trips.
const LEAST_ROUND_TRIPS: u32 = 4;

const OPEN: Query = Query::Step(Position::of(Kind::Open));

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Query {
    Chunk(usize),
    Step(Position),
}

pub(super) enum Work<K> {
    Download(Download),
    Exchange(Exchange<K>),
}

/// What a datagram or a timer has brought. After all but the first, the work has been erased.
pub(super) enum Outcome {
    Progress {
        answered: usize,
        total: usize,
    },
    Key(Vec<u8>),
    Session(Box<Session>),
    /// The cookies have expired, so it takes an exchange whose S, R and short-term key are all fresh.
    Expired,
    Failed(Error),
}

pub(super) struct Transfer<K> {
    work: Option<Work<K>>,
    pub addresses: Addresses,
    pub recovery: Recovery<Query>,
    pub traffic: Traffic,
    silence: Silence,
    solver: Solver,
    /// Whether it stands still, with its timers.
    is_held: bool,
    /// Datagrams to send at once, which the recovery does not count.
    extra: VecDeque<Transmit>,
    /// Queries of this work that have been answered.
    pub answered: usize,
    /// The work is given up when `timeout` has passed since a reply for a new position.
    last_progress: Duration,
    pub timeout: Duration,
    /// A shorter one for work that has had no reply at all.
    pub haste: Option<Duration>,
    has_psk: bool,
}

impl<K: ShortTermKey> Transfer<K> {
    pub fn new(timeout: Duration, has_psk: bool, hasher: Hasher) -> Self {
        Transfer {
            work: None,
            addresses: Addresses::default(),
            recovery: Recovery::new(OPEN),
            traffic: Traffic::default(),
            silence: Silence::default(),
            solver: Solver::new(hasher),
            is_held: false,
            extra: VecDeque::new(),
            answered: 0,
            last_progress: Duration::ZERO,
            timeout,
            haste: None,
            has_psk,
        }
    }

    /// After a restart, the timeout keeps running until the server answers a block.
    pub fn start(&mut self, now: Duration, work: Work<K>) {
        self.recovery.restart(if let Work::Download(_) = work { Query::Chunk(0) } else { OPEN });
        (self.work, self.silence, self.answered) = (Some(work), Silence::since(now), 0);
        if self.traffic.restarts == 0 {
            self.last_progress = now;
        }
    }

    /// Erases the work.
    pub fn stop<T>(&mut self, outcome: T) -> T {
        (self.work, self.extra, self.is_held) = (None, VecDeque::new(), false);
        self.solver.stop();
        outcome
    }

    /// Whether it waits for a reply, and has had no new one since this time.
    pub fn is_quiet_since(&self, time: Duration) -> bool {
        self.work.is_some() && !self.is_held && self.last_progress < time
    }

    pub fn hold(&mut self) {
        self.is_held = true;
    }

    pub fn release(&mut self, now: Duration) {
        if mem::take(&mut self.is_held) {
            (self.silence, self.last_progress) = (Silence::since(now), now);
        }
    }

    pub fn poll_transmit(&mut self, now: Duration, random: &Prefix) -> Option<Transmit> {
        if !self.extra.is_empty() {
            return self.extra.pop_front();
        }
        let work = self.work.as_mut().filter(|_| !self.is_held)?;
        let query = match (self.silence.next_probe(), &work) {
            (Some(Probe::Witness), Work::Exchange(_)) => OPEN,
            (Some(_), _) => self.recovery.next_probe(now)?,
            (None, _) => self.recovery.next_query(now)?,
        };
        let (datagram, beside) = match (work, query) {
            (Work::Download(download), Query::Chunk(number)) => download.query(number, random),
            (Work::Exchange(exchange), Query::Step(position)) => {
                let count = match exchange.was_asked(position) {
                    true => &mut self.traffic.retransmissions,
                    false => &mut self.traffic.queries[position.kind as usize],
                };
                let query = exchange.query(position).inspect(|query| count.add(query))?;
                if position.kind.row().cost.is_some() && exchange.awaits(position) {
                    self.solver.on_sent(position.kind, random);
                }
                (query, None)
            }
            _ => return None,
        };
        self.silence.on_sent(now);
        let transmit = self.addresses.place(datagram);
        self.extra.extend(beside.map(|datagram| Transmit { to: transmit.to, datagram }));
        Some(transmit)
    }

    pub fn handle_refusal(&mut self, address: SocketAddr) {
        self.extra.extend(self.addresses.on_refusal(address).filter(|_| self.work.is_some()));
    }

    pub fn handle_datagram(
        &mut self,
        now: Duration,
        from: SocketAddr,
        packet: Option<Packet>,
        reply: &[u8],
    ) -> Option<Outcome> {
        if self.take_challenge(from, reply) {
            return None;
        }
        let exchange = match self.work.as_mut()? {
            Work::Exchange(exchange) => exchange,
            Work::Download(_) => return self.handle_chunk(now, from, packet?),
        };
        let (suite, total) = (exchange.suite(), exchange.suite().total_packets(exchange.params()));
        let last = Position::of(if suite == Suite::Plain { Kind::Finish } else { Kind::Combine });
        let (position, outcome) = match exchange.take(packet) {
            Ok(Accepted::Step(position)) => {
                enqueue_after(position, last, exchange, &mut self.recovery);
                (position, Outcome::Progress { answered: self.answered + 1, total })
            }
            Ok(Accepted::Session(session)) => (last, self.stop(Outcome::Session(session.into()))),
            Err(refusal) => return self.handle_refused(refusal, from, reply),
        };
        self.traffic.replies[position.kind as usize].add(reply);
        self.solver.on_answer(position.kind);
        self.on_answer(now, from, Query::Step(position));
        Some(outcome)
    }

    pub fn poll_timeout(&self) -> Option<Duration> {
        let events = self.recovery.next_event().into_iter().chain(self.next_round());
        let events = events.chain(self.is_solving().then_some(Duration::ZERO));
        (self.work.is_some() && !self.is_held).then(|| events.fold(self.deadline(), Duration::min))
    }

    pub fn handle_timeout(&mut self, now: Duration) -> Option<Outcome> {
        self.work.as_ref().filter(|_| !self.is_held)?;
        if now >= self.deadline() {
            return self.give_up(Failure::Stalled);
        }
        self.solve();
        self.next_round().filter(|&due| due <= now)?;
        let is_challenged = mem::take(&mut self.solver.has_heard);
        match self.silence.start_round(now, self.answered > 0 && !is_challenged) {
            Finding::Nothing => {}
            Finding::Outage => self.recovery.on_outage(),
            Finding::CookiesExpired if self.may_restart(EXCHANGE_RESTARTS) => {
                return self.stop(Some(Outcome::Expired));
            }
            Finding::CookiesExpired => return self.give_up(Failure::CookiesKeepExpiring),
        }
        None
    }

    fn handle_chunk(&mut self, now: Duration, from: SocketAddr, reply: Packet) -> Option<Outcome> {
        let Some(Work::Download(download)) = &mut self.work else { return None };
        let (number, is_duplicate) = download.accept(reply)?;
        if is_duplicate {
            self.recovery.on_duplicate(Query::Chunk(number));
            return None;
        }
        if number == 0 {
            self.recovery.enqueue((1..download.chunks()).map(Query::Chunk));
        }
        let is_whole = self.answered + 1 == download.chunks();
        let whole = is_whole.then(|| (mem::take(&mut download.key), download.wanted));
        self.on_answer(now, from, Query::Chunk(number));
        let (key, wanted) = whole?;
        if hash_public(&key) == wanted.hash {
            self.addresses.unsettle(0);
            self.traffic = Traffic::default();
            self.stop(Some(Outcome::Key(key)))
        } else if self.may_restart(DOWNLOAD_RESTARTS) {
            self.start(now, Work::Download(Download::new(wanted)));
            None
        } else {
            self.stop(Some(Outcome::Failed(Failure::WrongHash.says(format_args!(
                "each of {} downloads of the key had another hash; someone on the path forges \
                 packets, or the server's copy is damaged",
                DOWNLOAD_RESTARTS + 1
            )))))
        }
    }

    fn handle_refused(
        &mut self,
        refusal: Refusal,
        from: SocketAddr,
        reply: &[u8],
    ) -> Option<Outcome> {
        let fault = match refusal {
            Refusal::Duplicate(position) => {
                self.traffic.duplicates.add(reply);
                self.recovery.on_duplicate(Query::Step(position));
                if position.kind == Kind::Open {
                    self.silence.on_witness();
                }
                return None;
            }
            Refusal::Malformed | Refusal::Unasked | Refusal::Forged => {
                self.traffic.ignored.add(reply);
                return None;
            }
            Refusal::WrongSyndrome => "last reply holds another syndrome than was sent",
            Refusal::BadCiphertext => "ciphertext does not decapsulate",
            Refusal::BadKey => "short-term ML-KEM key is malformed",
        };
        self.stop(Some(Outcome::Failed(Failure::FaultyServer.says(format_args!(
            "no key was agreed with {from}: the server's {fault}; the server is faulty or hostile"
        )))))
    }

    fn on_answer(&mut self, now: Duration, from: SocketAddr, query: Query) {
        self.recovery.on_answer(now, query);
        self.addresses.settle(from);
        (self.answered, self.silence) = (self.answered + 1, Silence::since(now));
        // Before a restart the server was answering query 0 already.
        let is_opening =
            matches!(query, Query::Step(Position { kind: Kind::Open | Kind::Reopen, .. }));
        if !is_opening || self.traffic.restarts == 0 {
            self.last_progress = now;
        }
    }

    /// Counts a restart, if fewer than `most` have been made. It begins at the next address, since a path
    /// that drops the longer packets looks just like cookies that have expired.
    fn may_restart(&mut self, most: u32) -> bool {
        let may = self.traffic.restarts < most;
        if may {
            self.traffic.restarts += 1;
            self.addresses.unsettle(1);
        }
        may
    }

    fn deadline(&self) -> Duration {
        self.last_progress.saturating_add(self.patience())
    }

    fn patience(&self) -> Duration {
        let timeout = self.hasty_timeout().unwrap_or(self.timeout);
        timeout.max(LEAST_ROUND_TRIPS * self.recovery.rtt.min())
    }

    fn hasty_timeout(&self) -> Option<Duration> {
        let is_unheard = self.answered == 0 && self.traffic.restarts == 0 && !self.is_challenged();
        self.haste.filter(|&haste| is_unheard && haste < self.timeout)
    }

    fn next_round(&self) -> Option<Duration> {
        // However long the timeout is, each address must get its turn in a hasty attempt.
        let most = self.hasty_timeout().map_or(Duration::MAX, |_| DEFAULT_TIMEOUT);
        let due =
            self.silence.next_round(self.recovery.rtt.probe_timeout(), self.timeout.min(most));
        (!self.recovery.is_idle()).then_some(due)
    }

    fn give_up(&mut self, failure: Failure) -> Option<Outcome> {
        let Transfer { ref addresses, ref traffic, answered, has_psk, .. } = *self;
        let (seconds, is_challenged) = (self.patience().as_secs_f64(), self.is_challenged());
        let known = Circumstances { addresses, traffic, answered, seconds, has_psk, is_challenged };
        let error = match self.work.as_ref()? {
            Work::Download(download) => known.download(download),
            Work::Exchange(it) => known.exchange(failure, it.params(), it.suite()),
        };
        self.stop(Some(Outcome::Failed(error)))
    }
}

/// Queues the queries that the reply for `position` has made possible. A piece goes ahead of the
/// remaining blocks, so that its cookies are young however slow the link is.
fn enqueue_after<K: ShortTermKey>(
    position: Position,
    last: Position,
    exchange: &Exchange<K>,
    recovery: &mut Recovery<Query>,
) {
    let (params, is_hybrid) = (exchange.params(), exchange.suite() == Suite::Hybrid);
    let next = match position.kind {
        Kind::Open if is_hybrid => Position::of(Kind::Reopen),
        Kind::Open | Kind::Reopen => {
            let (rows, columns) = (params.block_rows() as u8, params.block_columns() as u8);
            let row = |row| (0..columns).map(move |column| Position::block(row, column));
            // Offer goes last, so that CW is young too. Deposit then goes with the last piece.
            let offer = is_hybrid.then_some(Position::of(Kind::Offer));
            return recovery.enqueue((0..rows).flat_map(row).chain(offer).map(Query::Step));
        }
        Kind::Block => Position::piece((usize::from(position.row) / params.v) as u8),
        Kind::Offer => Position::of(Kind::Deposit),
        _ => last,
    };
    if exchange.is_ready(next) {
        recovery.enqueue_first(Query::Step(next));
    }
}
