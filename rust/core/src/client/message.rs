//! One message, from its caller to its reply.
//!
//! It is sealed at most once for each of the server's processes, and a retry is that datagram again.
//! A process delivers at most once under a ticket, so none delivers the message twice.

use super::channel::Channel;
use super::error::{Error, Failure};
use super::tickets::Margins;
use super::window::Flight;
use crate::nonce::Prefix;
use crate::server::Process;
use crate::session::MessageId;
use alloc::vec::Vec;
use core::time::Duration;
use mctiny_params::REQUEST_OVERHEAD;
use zeroize::Zeroizing;

/// The most processes that a message is sealed for.
const MAX_PROCESSES: usize = 16;
/// So many refusals are each followed by a request at once. From the last of them on, each request
/// goes twice, which gets it past a balancer that alternates.
const QUICK_REPEATS: u32 = 2;
/// The progress of so many attempts to get a session puts off its timeout.
const AWAITED_ATTEMPTS: u64 = 2;

struct Sealed {
    process: Process,
    number: u64,
    datagram: Vec<u8>,
}

pub(super) struct Message<T> {
    pub tag: T,
    id: MessageId,
    bytes: Zeroizing<Vec<u8>>,
    /// For the reply, and no less than the message's length. Without one, it gets the limit.
    room: Option<usize>,
    sealed: Vec<Sealed>,
    /// The process to go on with. Without one, it is whichever answers the session.
    target: Option<Process>,
    refusals: u32,
    /// How often it has been sent, and when that last was.
    pub sendings: u32,
    last_sent: Duration,
    /// When to send it next, unless it waits for a ticket.
    pub due: Option<Duration>,
    /// Its last request, while that takes room in the window.
    pub flight: Option<Flight>,
    pub submitted: Duration,
    /// Its timeout runs from here.
    pub since: Duration,
    first_attempt: Option<u64>,
}

impl<T> Message<T> {
    pub fn new(
        now: Duration,
        tag: T,
        id: MessageId,
        bytes: Zeroizing<Vec<u8>>,
        room: Option<usize>,
    ) -> Self {
        Message {
            tag,
            id,
            room: room.map(|room| room.max(bytes.len())),
            bytes,
            sealed: Vec::new(),
            target: None,
            refusals: 0,
            sendings: 0,
            last_sent: now,
            due: Some(now),
            flight: None,
            submitted: now,
            since: now,
            first_attempt: None,
        }
    }

    pub fn room(&self, channel: &Channel) -> usize {
        self.room.unwrap_or(channel.limit().max(self.bytes.len()))
    }

    pub fn request_bytes(&self, channel: &Channel) -> usize {
        REQUEST_OVERHEAD + self.room(channel)
    }

    pub fn is_due(&self, now: Duration) -> bool {
        self.due.is_some_and(|due| due <= now)
    }

    /// Those of the requests that carry it.
    pub fn numbers(&self) -> impl Iterator<Item = u64> {
        self.sealed.iter().map(|sealed| sealed.number)
    }

    /// The datagram to send now, unless that takes a ticket and there is none.
    pub fn request(
        &mut self,
        channel: &mut Channel,
        (now, random): (Duration, &Prefix),
        margins: Margins,
    ) -> Result<Option<Vec<u8>>, Error> {
        if self.sealed_for(self.target).is_none() {
            let ticket =
                |suits: &dyn Fn(_) -> bool| channel.tickets.for_message(now, margins, suits);
            let latest = channel.tickets.process();
            let ticket = match ticket(&|process| Some(process) == self.target) {
                None if self.sealed_for(latest).is_none() => {
                    ticket(&|process| self.sealed_for(Some(process)).is_none())
                }
                found => found,
            };
            match ticket {
                Some(ticket) => self.seal(channel, (now, random), ticket)?,
                None if self.sealed_for(latest).is_some() => self.target = latest,
                None => return Ok(None),
            }
        }
        (self.sendings, self.last_sent) = (self.sendings.saturating_add(1), now);
        Ok(self.sealed_for(self.target).map(|sealed| sealed.datagram.clone()))
    }

    /// How long it has waited, if it was sent only once.
    pub fn waited(&self, now: Duration) -> Option<Duration> {
        (self.sendings == 1).then(|| now.saturating_sub(self.last_sent))
    }

    pub fn was_refused(&self) -> bool {
        self.refusals > 0
    }

    pub fn goes_twice(&self) -> bool {
        self.refusals >= QUICK_REPEATS
    }

    /// Takes a reply in which this process says *elsewhere*.
    pub fn on_refusal(&mut self, now: Duration, process: Process) {
        (self.target, self.refusals) = (Some(process), self.refusals.saturating_add(1));
        self.flight = None;
        if self.refusals <= QUICK_REPEATS {
            (self.due, self.sendings) = (Some(now), 0);
        }
    }

    /// Goes on with whichever process answers a new session, or at a new address. That may have lost the
    /// keys of its datagrams, and would then never say *elsewhere*.
    pub fn start_over(&mut self, now: Duration) {
        (self.target, self.due, self.flight) = (None, Some(now), None);
    }

    /// Takes progress in the attempt with this number, which it waits for.
    pub fn on_progress(&mut self, now: Duration, attempt: u64) {
        if attempt - *self.first_attempt.get_or_insert(attempt) < AWAITED_ATTEMPTS {
            self.since = now;
        }
    }

    fn sealed_for(&self, process: Option<Process>) -> Option<&Sealed> {
        self.sealed.iter().find(|sealed| Some(sealed.process) == process)
    }

    fn seal(
        &mut self,
        channel: &mut Channel,
        (now, random): (Duration, &Prefix),
        (ticket, process): (u64, Process),
    ) -> Result<(), Error> {
        if self.sealed.len() == MAX_PROCESSES {
            return Err(Failure::Unconfirmed.says(format_args!(
                "the message went to {MAX_PROCESSES} of the server's processes in turn, and may \
                 have been delivered; check that its balancer keeps a client on one replica"
            )));
        }
        let (message, room) = (Some((&self.id, &self.bytes[..])), self.room(channel));
        let (number, datagram) = channel.request_under(Some(ticket), now, random, message, room)?;
        self.sealed.push(Sealed { process, number, datagram });
        self.target = Some(process);
        Ok(())
    }
}
