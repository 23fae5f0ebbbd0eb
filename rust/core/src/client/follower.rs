//! Looking for a service's newest record, as one state machine.

mod inquiry;
mod schedule;

pub use schedule::{DEFAULT_POLL_INTERVAL, LEAST_POLL_INTERVAL};

use super::addresses::Transmit;
use crate::nonce::{Direction, Prefix};
use crate::packet::classify;
use crate::record::{self, Fault, Record, Verifier};
use crate::slh_dsa::PublicKey;
use alloc::{collections::VecDeque, string::String, vec::Vec};
use core::net::SocketAddr;
use core::time::Duration;
use inquiry::{HEAD_BYTES, Inquiry, Step};
use mctiny_params::{DEFAULT, HASH_BYTES};
use schedule::Schedule;

/// An address gets so many polls in a look. A client that starts without a record goes on until its timeout.
const POLLS: u32 = 3;
/// So many of a host's addresses are asked.
const ADDRESSES_PER_HOST: usize = 4;
/// A download has the path to itself for this long. Then another may run beside it, so that a slow or
/// hostile address holds up no other.
const HEAD_START: Duration = Duration::from_secs(1);
/// A client that starts with a valid record waits so long for its directory, and so long for a download.
const DIRECTORY_WAIT: Duration = Duration::from_secs(2);
const DOWNLOAD_WAIT: Duration = Duration::from_secs(5);

/// What decides whether a verified record is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terms {
    /// Its serial number.
    pub serial: u64,
    /// The first second at which it is valid.
    pub not_before: u64,
    /// The first second at which it has expired.
    pub not_after: u64,
    /// What a poll for it brings.
    head: [u8; HEAD_BYTES],
}

impl Terms {
    fn of(record: &Record) -> Result<Terms, Fault> {
        let Record { serial, not_before, not_after, .. } = *record;
        let head = *record.to_body()?.first_chunk().ok_or(Fault::Malformed)?;
        Ok(Terms { serial, not_before, not_after, head })
    }

    fn is_valid_at(&self, clock: Option<u64>) -> bool {
        clock.is_none_or(|now| (self.not_before..self.not_after).contains(&now))
    }
}

/// What came of asking an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    /// Its [parts](FollowerEvent::Part) make a record that is authentic, valid and newer than any before.
    /// The follower now holds that.
    Newer,
    /// It claims the serial number of the record held.
    Same,
    /// It claims this lower one.
    Older(u64),
    /// Its record is authentic and newer, but has expired or is not yet valid.
    OutOfTime(Terms),
    /// What it sent is no record of the service.
    Bad(Fault),
    /// It stopped in the middle of a download.
    Stalled,
    /// It never answered. A server is silent, too, for a record that it lacks.
    Silent,
}

/// What a [`Follower`] asks of its caller, or tells it.
#[derive(Debug)]
pub enum FollowerEvent {
    /// Find the addresses of the directory and of each host in the record held. Call
    /// [`Follower::handle_addresses`] for each as it comes, and then [`Follower::handle_last_host`].
    LookUp,
    /// These bytes from this address follow its first so many. A caller that keeps records collects them.
    Part(SocketAddr, usize, Vec<u8>),
    /// It is done with an address. The next query to that should leave from a new port.
    Found {
        /// The address.
        from: SocketAddr,
        /// Whether it is the directory's.
        is_directory: bool,
        /// What it has found there.
        finding: Finding,
    },
}

/// Asks a directory and a service's own addresses for the service's record, again and again. It takes only
/// a record that is authentic, valid and newer than the one that it holds.
///
/// Its caller drives it as it would a [`Connection`](super::Connection), and gives that each record.
pub struct Follower {
    authority: PublicKey,
    service: String,
    name: [u8; HASH_BYTES],
    timeout: Duration,
    clock: Option<u64>,
    held: Option<Terms>,
    /// The last record that was out of its time. It is not downloaded again while it is.
    refused: Option<Terms>,
    schedule: Schedule,
    /// Whether a look has been called for since the last.
    is_hurried: bool,
    /// At most one for each address.
    inquiries: Vec<Inquiry>,
    last_download: Duration,
    /// The first look, while a client should wait for it.
    start: Option<Start>,
    events: VecDeque<FollowerEvent>,
}

#[derive(Clone, Copy, Default)]
struct Start {
    since: Option<Duration>,
    has_all_hosts: bool,
    has_directory_answered: bool,
}

impl Follower {
    /// A follower whose first look is due at once, and each other within `interval`. An address is given
    /// up after `timeout` without progress. `None` unless `service` is a service's name.
    pub fn new(
        authority: &PublicKey,
        service: &str,
        interval: Duration,
        timeout: Duration,
    ) -> Option<Follower> {
        Some(Follower {
            authority: *authority,
            service: service.into(),
            name: record::name(authority, service)?,
            timeout,
            clock: Some(0),
            held: None,
            refused: None,
            schedule: Schedule::new(interval),
            is_hurried: false,
            inquiries: Vec::new(),
            last_download: Duration::ZERO,
            start: Some(Start::default()),
            events: VecDeque::new(),
        })
    }

    /// Tells it the seconds since 1970, or that there is no clock to go by. Call it before each turn.
    pub fn set_clock(&mut self, clock: Option<u64>) {
        self.clock = clock;
    }

    /// Takes a record that the caller has kept and verified, valid or not, unless one as new is held.
    pub fn hold(&mut self, record: &Record) {
        if self.held.is_none_or(|held| held.serial < record.serial) {
            self.held = Terms::of(record).ok().or(self.held);
        }
    }

    /// Says that the server does not answer. The next look is then due at once, or after a pause that
    /// doubles while this keeps being said.
    pub fn hurry(&mut self) {
        self.is_hurried = true;
    }

    /// Whether the first look has ended, or has been waited for long enough. A client should make no
    /// exchange before, since the record that it has kept may have been replaced.
    pub fn is_settled(&self) -> bool {
        self.start.is_none()
    }

    /// Answers [`FollowerEvent::LookUp`] for one host, however late.
    pub fn handle_addresses(&mut self, now: Duration, is_directory: bool, found: &[SocketAddr]) {
        let polls = if self.is_settled() || self.has_valid_record() { POLLS } else { u32::MAX };
        for &address in found.iter().take(ADDRESSES_PER_HOST) {
            match self.inquiries.iter_mut().find(|it| it.address == address) {
                Some(inquiry) => inquiry.is_directory |= is_directory,
                None => self.inquiries.push(Inquiry::new(now, address, is_directory, polls)),
            }
        }
    }

    /// Says that each host has been looked up, or has failed.
    pub fn handle_last_host(&mut self) {
        self.start.iter_mut().for_each(|start| start.has_all_hosts = true);
    }

    /// Takes the network's complaint about an address. Anyone can forge one, so the address is still asked.
    pub fn handle_complaint(&mut self, address: SocketAddr) {
        self.inquiries.iter_mut().for_each(|it| it.is_refused |= it.address == address);
    }

    /// Takes a datagram, which anyone may have sent in the name of `from`.
    pub fn handle_datagram(&mut self, now: Duration, from: SocketAddr, datagram: &[u8]) {
        let Some(at) = self.inquiries.iter().position(|it| it.address == from) else { return };
        let Ok(packet) = classify(DEFAULT, Direction::Reply, datagram) else { return };
        let inquiry = &mut self.inquiries[at];
        let Some(step) = inquiry.handle_packet(now, packet) else { return };
        self.start.iter_mut().for_each(|it| it.has_directory_answered |= inquiry.is_directory);
        let verdict = match step {
            Step::Head(head, serial) => {
                let refused =
                    self.refused.filter(|it| it.head == head && !it.is_valid_at(self.clock));
                let finding = self.staleness(serial).or(refused.map(Finding::OutOfTime));
                return finding.into_iter().for_each(|finding| self.end(at, finding));
            }
            Step::Part(offset, bytes) => {
                self.events.push_back(FollowerEvent::Part(from, offset, bytes.into()));
                let Some(verdict) = inquiry.verdict() else { return };
                verdict
            }
            Step::Bad(fault) => Err(fault),
        };
        match verdict {
            Ok(terms) => self.judge(at, terms),
            // The record may have been replaced in the middle of the download.
            Err(_) if inquiry.is_reading() && !inquiry.is_repeated => {
                let claim = inquiry.claim;
                *inquiry = Inquiry::new(now, from, inquiry.is_directory, POLLS);
                (inquiry.is_repeated, inquiry.claim) = (true, claim);
            }
            Err(fault) => self.end(at, Finding::Bad(fault)),
        }
    }

    /// Does all that is due at `now`. `random` must be fresh.
    pub fn handle_timeout(&mut self, now: Duration, random: u16) {
        self.is_hurried |= self.refused.take_if(|it| it.is_valid_at(self.clock)).is_some();
        while let Some((at, finding)) = self.find_finished(now) {
            self.end(at, finding);
        }
        if self.end_of_start().is_some_and(|end| end <= now) {
            self.start = None;
        }
        if self.next_look().is_some_and(|due| due <= now) {
            self.look(now, random);
        }
        if self.next_download().is_some_and(|due| due <= now)
            && let Some(inquiry) = self.inquiries.iter_mut().find(|it| it.is_waiting())
        {
            inquiry.start_reading(now, Verifier::new(&self.authority, &self.service));
            self.last_download = now;
        }
    }

    /// The next datagram to send. `random` must be fresh for each call that gives one.
    pub fn poll_transmit(&mut self, now: Duration, random: &Prefix) -> Option<Transmit> {
        self.inquiries.iter_mut().find_map(|it| it.poll_transmit(now, &self.name, random))
    }

    /// When something is due next, unless a datagram comes or the clock passes a record's limit first.
    pub fn poll_timeout(&self) -> Option<Duration> {
        let inquiries = self.inquiries.iter().flat_map(|it| [it.poll_timeout(), self.deadline(it)]);
        let own = [self.next_look(), self.next_download(), self.end_of_start()];
        inquiries.chain(own).flatten().min()
    }

    /// The oldest event that has not been taken.
    pub fn poll_event(&mut self) -> Option<FollowerEvent> {
        self.events.pop_front()
    }

    fn has_valid_record(&self) -> bool {
        self.held.is_some_and(|held| held.is_valid_at(self.clock))
    }

    /// Why a record with this serial number is of no use, if it is not.
    fn staleness(&self, serial: u64) -> Option<Finding> {
        let held = self.held.filter(|held| serial <= held.serial)?;
        Some(if serial == held.serial { Finding::Same } else { Finding::Older(serial) })
    }

    fn judge(&mut self, at: usize, terms: Terms) {
        let finding = self.staleness(terms.serial).unwrap_or_else(|| {
            if terms.is_valid_at(self.clock) {
                self.held = Some(terms);
                Finding::Newer
            } else {
                self.refused = Some(terms);
                Finding::OutOfTime(terms)
            }
        });
        self.end(at, finding);
    }

    /// An inquiry whose time is up, or whose claim a record from elsewhere has overtaken.
    fn find_finished(&self, now: Duration) -> Option<(usize, Finding)> {
        self.inquiries.iter().enumerate().find_map(|(at, inquiry)| {
            let is_late = self.deadline(inquiry).is_some_and(|deadline| deadline <= now);
            let silence = if inquiry.claim.is_some() { Finding::Stalled } else { Finding::Silent };
            let is_overtaken = inquiry.claim.and_then(|claim| self.staleness(claim)).is_some();
            Some((at, is_overtaken.then_some(Finding::Same).or(is_late.then_some(silence))?))
        })
    }

    fn deadline(&self, inquiry: &Inquiry) -> Option<Duration> {
        (!inquiry.is_waiting()).then(|| inquiry.last_progress.saturating_add(self.timeout))
    }

    fn end(&mut self, at: usize, finding: Finding) {
        let Inquiry { address: from, is_directory, .. } = self.inquiries.remove(at);
        self.events.push_back(FollowerEvent::Found { from, is_directory, finding });
    }

    fn is_urgent(&self) -> bool {
        self.is_hurried || !self.has_valid_record()
    }

    fn next_look(&self) -> Option<Duration> {
        self.start
            .is_none_or(|start| start.since.is_none())
            .then(|| self.schedule.due(self.is_urgent()))
    }

    /// Downloads that are under way go on beside it.
    fn look(&mut self, now: Duration, random: u16) {
        while let Some(at) = self.inquiries.iter().position(Inquiry::is_exhausted) {
            self.end(at, Finding::Silent);
        }
        self.start.iter_mut().for_each(|start| start.since = Some(now));
        self.schedule.on_look(now, self.is_urgent(), random);
        self.is_hurried = false;
        self.events.push_back(FollowerEvent::LookUp);
    }

    fn next_download(&self) -> Option<Duration> {
        let is_busy = self.inquiries.iter().any(Inquiry::is_reading);
        let due = if is_busy { self.last_download + HEAD_START } else { Duration::ZERO };
        self.inquiries.iter().any(Inquiry::is_waiting).then_some(due)
    }

    /// When the wait for the first look ends, unless more is heard.
    fn end_of_start(&self) -> Option<Duration> {
        let Start { since, has_all_hosts, has_directory_answered } = self.start?;
        let (since, is_valid) = (since?, self.has_valid_record());
        let is_downloading = self.inquiries.iter().any(|it| it.claim.is_some());
        let is_hopeless = |inquiry: &Inquiry| is_valid && inquiry.is_refused;
        let wait = match (is_valid, is_downloading, has_directory_answered) {
            (false, true, _) => return None,
            (true, true, _) => DOWNLOAD_WAIT,
            _ if has_all_hosts && self.inquiries.iter().all(is_hopeless) => Duration::ZERO,
            (true, false, true) => Duration::ZERO,
            (true, false, false) | (false, false, true) => DIRECTORY_WAIT,
            // Each address has its own timeout, which began after its host's look-up.
            (false, false, false) if !self.inquiries.is_empty() => return None,
            (false, false, false) => self.timeout,
        };
        Some(since.saturating_add(wait.min(self.timeout)))
    }
}
