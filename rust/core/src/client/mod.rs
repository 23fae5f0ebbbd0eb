//! The client. [`Exchange`] holds the protocol's steps, and [`Client`] decides when to take them.
//!
//! The two are kept apart so that no decision about time, loss or speed can touch what is sealed.
//! All times are durations since an origin of the caller's choice, on a clock that never goes
//! back.

mod channel;
mod congestion;
mod download;
mod exchange;
mod hybrid;
mod interface;
mod matrix;
mod recovery;
mod rtt;
mod silence;
mod traffic;
mod upkeep;

pub use channel::{Channel, NotSent, Received};
pub use download::{Download, Progress};
pub use exchange::Exchange;
pub use hybrid::HybridOpening;
pub use interface::{Accepted, Opening, Refusal, Session, SetupError, ShortTermKey};
pub use traffic::{Count, Traffic};
pub use upkeep::LIFETIME;

use crate::packet::Position;
use alloc::vec::Vec;
use core::fmt;
use core::time::Duration;
use mctiny_params::{Kind, Suite};
use recovery::Recovery;
use silence::{Finding, Probe, Silence};

/// How long a client waits for progress, unless it is told otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);
/// New exchanges that a client starts after its first. A server that lets every exchange get
/// under way and none finish would otherwise keep it busy for ever.
pub const MAX_RESTARTS: u32 = 3;

/// What the caller must do next.
#[derive(Debug)]
pub enum Action {
    /// Send this datagram, and poll again.
    Send(Vec<u8>),
    /// Poll again at this time, or after passing on a datagram.
    WaitUntil(Duration),
    /// The cookies have expired. Call [`Client::restart`] with a fresh exchange.
    Restart,
    /// The client has finished, and has erased all that it does not return here.
    Done(Result<Session, Failure>),
}

/// Why a client ends without a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The server never answered. It is silent, too, for another key or KEM than its own.
    NoReply,
    /// The server answered query 0, and never a block.
    OnlyQuery0Answered,
    /// The server stopped answering.
    Stalled,
    /// The cookies expired again after [`MAX_RESTARTS`] restarts.
    CookiesKeepExpiring,
    /// Reply 3 held another syndrome than query 3.
    WrongSyndrome,
    /// The ciphertext in reply 3 did not decapsulate.
    BadCiphertext,
    /// The server's short-term ML-KEM key was malformed.
    BadKey,
    /// The client was polled after it had finished, or was given a finished exchange.
    Finished,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Failure::NoReply => "no reply came",
            Failure::OnlyQuery0Answered => "the server answers query 0, but no later query",
            Failure::Stalled => "the server stopped answering",
            Failure::CookiesKeepExpiring => "the server keeps refusing the cookies that it made",
            Failure::WrongSyndrome => {
                "the server's last reply holds another syndrome than was sent"
            }
            Failure::BadCiphertext => "the server's ciphertext does not decapsulate",
            Failure::BadKey => "the server's short-term ML-KEM key is malformed",
            Failure::Finished => "the exchange is already over",
        })
    }
}

impl core::error::Error for Failure {}

enum State {
    Running,
    Expired,
    Done(Result<Session, Failure>),
}

/// Runs exchanges over a path that loses, repeats and reorders packets, until one gives a key.
pub struct Client<K> {
    exchange: Exchange<K>,
    recovery: Recovery<Position>,
    silence: Silence,
    state: State,
    /// Positions of this exchange that have been answered.
    answered: usize,
    timeout: Duration,
    last_progress: Duration,
    traffic: Traffic,
}

impl<K: ShortTermKey> Client<K> {
    /// Starts on an exchange that has made no query yet. The client gives up when `timeout`
    /// passes without a reply for a new position.
    pub fn new(now: Duration, exchange: Exchange<K>, timeout: Duration) -> Self {
        Client {
            recovery: Recovery::new(Position::of(Kind::Open)),
            exchange,
            silence: Silence::since(now),
            state: State::Running,
            answered: 0,
            timeout,
            last_progress: now,
            traffic: Traffic::default(),
        }
    }

    /// Goes on with another exchange, whose S, R and short-term key must all be fresh. The
    /// timeout keeps running until the server answers one of its blocks.
    pub fn restart(&mut self, now: Duration, exchange: Exchange<K>) {
        let traffic = Traffic { restarts: self.traffic.restarts + 1, ..self.traffic };
        let last_progress = self.last_progress;
        *self = Client { traffic, last_progress, ..Client::new(now, exchange, self.timeout) };
    }

    /// The packets so far.
    pub fn traffic(&self) -> &Traffic {
        &self.traffic
    }

    /// How many of this exchange's [`total_packets`](Suite::total_packets) are answered.
    pub fn answered(&self) -> usize {
        self.answered
    }

    /// Says what to do at `now`. Pass on every datagram that has come before calling this, so
    /// that none is taken for lost.
    pub fn poll(&mut self, now: Duration) -> Action {
        self.check_timers(now);
        match &mut self.state {
            State::Running => {}
            State::Expired => return Action::Restart,
            State::Done(result) => {
                return Action::Done(core::mem::replace(result, Err(Failure::Finished)));
            }
        }
        let position = match self.silence.next_probe() {
            Some(Probe::Pending) => self.recovery.next_probe(now),
            Some(Probe::Witness) => Some(Position::of(Kind::Open)),
            None => self.recovery.next_query(now),
        };
        let Some(position) = position else {
            let events = self.recovery.next_event().into_iter().chain(self.next_round());
            return Action::WaitUntil(events.fold(self.deadline(), Duration::min));
        };
        let repeat = self.exchange.was_asked(position);
        let Some(query) = self.exchange.query(position) else {
            self.stop(State::Done(Err(Failure::Finished)));
            return self.poll(now);
        };
        match repeat {
            true => self.traffic.retransmissions.add(&query),
            false => self.traffic.queries[position.kind as usize].add(&query),
        }
        self.silence.on_sent(now);
        Action::Send(query)
    }

    /// Takes a datagram from anyone, and says whether it was the first reply for its position.
    pub fn receive(&mut self, now: Duration, datagram: &[u8]) -> bool {
        match self.exchange.accept(datagram) {
            Ok(Accepted::Step(position)) => {
                self.on_answer(now, position, datagram);
                self.enqueue_after(position);
                return true;
            }
            Ok(Accepted::Session(session)) => {
                self.on_answer(now, self.last_position(), datagram);
                self.stop(State::Done(Ok(session)));
                return true;
            }
            Err(Refusal::Duplicate(position)) => {
                self.traffic.duplicates.add(datagram);
                self.recovery.on_duplicate(position);
                if position == Position::of(Kind::Open) {
                    self.silence.on_witness();
                }
            }
            Err(Refusal::WrongSyndrome) => self.stop(State::Done(Err(Failure::WrongSyndrome))),
            Err(Refusal::BadCiphertext) => self.stop(State::Done(Err(Failure::BadCiphertext))),
            Err(Refusal::BadKey) => self.stop(State::Done(Err(Failure::BadKey))),
            Err(Refusal::Malformed | Refusal::Unasked | Refusal::Forged) => {
                self.traffic.ignored.add(datagram);
            }
        }
        false
    }

    fn on_answer(&mut self, now: Duration, position: Position, reply: &[u8]) {
        self.answered += 1;
        self.traffic.replies[position.kind as usize].add(reply);
        self.recovery.on_answer(now, position);
        self.silence = Silence::since(now);
        // Before a restart the server was answering query 0 already.
        if !matches!(position.kind, Kind::Open | Kind::Reopen) || self.traffic.restarts == 0 {
            self.last_progress = now;
        }
    }

    /// Queues the queries that the reply for `position` has made possible. A piece goes ahead of
    /// the remaining blocks, so that its cookies are young however slow the link is.
    fn enqueue_after(&mut self, position: Position) {
        let (params, is_hybrid) = (self.exchange.params(), self.exchange.suite() == Suite::Hybrid);
        let next = match position.kind {
            Kind::Open if is_hybrid => Position::of(Kind::Reopen),
            Kind::Open | Kind::Reopen => {
                let (rows, columns) = (params.block_rows() as u8, params.block_columns() as u8);
                let row = |row| (0..columns).map(move |column| Position::block(row, column));
                // Offer goes last, so that CW is young too. Deposit then goes with the last piece.
                let offer = is_hybrid.then_some(Position::of(Kind::Offer));
                return self.recovery.enqueue((0..rows).flat_map(row).chain(offer));
            }
            Kind::Block => Position::piece((usize::from(position.row) / params.v) as u8),
            Kind::Offer => Position::of(Kind::Deposit),
            _ => self.last_position(),
        };
        if self.exchange.is_ready(next) {
            self.recovery.enqueue_first(next);
        }
    }

    fn last_position(&self) -> Position {
        match self.exchange.suite() {
            Suite::Plain => Position::of(Kind::Finish),
            Suite::Hybrid => Position::of(Kind::Combine),
        }
    }

    fn deadline(&self) -> Duration {
        self.last_progress.saturating_add(self.timeout)
    }

    fn next_round(&self) -> Option<Duration> {
        let due = self.silence.next_round(self.recovery.probe_timeout(), self.timeout);
        (!self.recovery.is_idle()).then_some(due)
    }

    fn check_timers(&mut self, now: Duration) {
        if !matches!(self.state, State::Running) {
            return;
        }
        if now >= self.deadline() {
            self.give_up(Failure::Stalled);
        } else if self.next_round().is_some_and(|due| due <= now) {
            match self.silence.start_round(now, self.answered > 0) {
                Finding::Nothing => {}
                Finding::Outage => self.recovery.on_outage(),
                Finding::CookiesExpired if self.traffic.restarts < MAX_RESTARTS => {
                    self.stop(State::Expired);
                }
                Finding::CookiesExpired => self.give_up(Failure::CookiesKeepExpiring),
            }
        }
    }

    /// Ends with `failure`, unless the server's silence began so early that it says more.
    fn give_up(&mut self, failure: Failure) {
        let heard = |phase: Kind| self.traffic.replies[phase as usize].packets > 0;
        let failure = match (heard(Kind::Open), heard(Kind::Block)) {
            (false, _) => Failure::NoReply,
            (true, false) => Failure::OnlyQuery0Answered,
            (true, true) => failure,
        };
        self.stop(State::Done(Err(failure)));
    }

    fn stop(&mut self, state: State) {
        self.exchange.erase();
        self.state = state;
    }
}
