//! The replay filter: one bit for each recent ticket, which says whether it has carried a message.
//!
//! Tickets are numbered as they are made, and a window of bits slides over those numbers. A ticket
//! that has left its window is refused for good, so none is ever admitted twice.
//!
//! There are two windows. Anyone can make the first slide as fast as the server answers, so it lasts
//! only for a round trip or so. The second never drops a ticket before a promised time, so that an
//! idle client can hold one, and it gives out no number while it is full.

use super::kept::KeptReplies;
use alloc::collections::TryReserveError;
use alloc::vec::Vec;
use core::time::Duration;
use mctiny_params::PROCESS_BYTES;

/// What tells one run of a server from every other, and from its replicas.
pub type Process = [u8; PROCESS_BYTES];

/// What a [`Filter`] gives a new ticket.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Grant {
    /// No other ticket of the process has it.
    pub serial: u64,
    /// The seconds for which the filter is sure to remember that number.
    pub life: u8,
}

/// What a [`Filter`] knows of a ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission<'a> {
    /// It has carried no message before this one.
    Fresh,
    /// It has, and the application is still at work.
    Working,
    /// It has, and this was the reply.
    Kept(&'a [u8]),
    /// It has, and the reply is no longer held.
    Lost,
    /// It is too old to tell.
    Forgotten,
}

/// The decisions of a server that take a memory. The spec takes their results as arguments.
pub trait Filter {
    /// The process whose tickets it knows. It is asked about no others.
    fn process(&self) -> Process;
    /// Numbers a new ticket.
    fn grant(&mut self) -> Grant;
    /// Hears that a client has shown this ticket, and so has got the reply that brought it.
    fn acknowledge(&mut self, serial: u64);
    /// Decides on a message under this ticket. If it is fresh, one of the next two follows.
    fn admit(&mut self, serial: u64) -> Admission<'_>;
    /// Takes the reply to that message, which brings the ticket `next`.
    fn finish(&mut self, serial: u64, next: u64, reply: &[u8]);
    /// Hears that the application was not given the message after all, so a copy may bring it again.
    fn release(&mut self, serial: u64);
}

/// The promise of the second window: a keep-alive's interval, and as long again for the timeout.
const LIFE: u8 = 90;
/// That window is given out in so many parts, each once all its earlier promises have run out.
const PARTS: usize = 8;

struct Window {
    is_used: Vec<u64>,
    next: u64,
}

impl Window {
    fn new(tickets: usize) -> Result<Window, TryReserveError> {
        let (words, mut is_used) = (Window::words(tickets), Vec::new());
        is_used.try_reserve_exact(words)?;
        is_used.resize(words, 0);
        Ok(Window { is_used, next: 0 })
    }

    fn words(tickets: usize) -> usize {
        tickets.div_ceil(u64::BITS as usize).max(1)
    }

    fn tickets(&self) -> u64 {
        self.is_used.len() as u64 * u64::from(u64::BITS)
    }

    fn bit(&mut self, number: u64) -> (&mut u64, u64) {
        let (at, bits) = (number % self.tickets(), u64::from(u64::BITS));
        (&mut self.is_used[(at / bits) as usize], 1 << (at % bits))
    }

    fn issue(&mut self) -> u64 {
        let (word, bit) = self.bit(self.next);
        *word &= !bit;
        self.next += 1;
        self.next - 1
    }

    /// Sets a ticket's bit, and returns what it was. A number to come is a forger's, or from a clone of
    /// this process.
    fn mark(&mut self, number: u64, is_used: bool) -> Option<bool> {
        (number < self.next && self.next - number <= self.tickets()).then(|| {
            let (word, bit) = self.bit(number);
            core::mem::replace(word, if is_used { *word | bit } else { *word & !bit }) & bit != 0
        })
    }
}

/// A server's [`Filter`], whose size is fixed.
pub struct ReplayFilter {
    process: Process,
    now: Duration,
    /// A serial number's lowest bit names its window. The second is the one with the promise.
    windows: [Window; 2],
    /// When the last promise in each part of that one runs out.
    promises: [Duration; PARTS],
    /// The tickets whose messages have no reply yet. Its capacity is fixed.
    at_work: Vec<u64>,
    replies: KeptReplies,
}

impl ReplayFilter {
    /// The tickets that are remembered for each worker: some seconds' worth at its full rate.
    pub const TICKETS: usize = 5 << 17;

    /// The tickets in each window, and the bytes of kept replies.
    fn sizes(tickets: usize) -> ([usize; 2], usize) {
        ([tickets, tickets / 5], tickets / 20)
    }

    /// The memory of a filter of this size, but for a few kilobytes.
    pub fn bytes(tickets: usize) -> usize {
        let (windows, replies) = Self::sizes(tickets);
        windows.map(Window::words).iter().sum::<usize>() * size_of::<u64>()
            + KeptReplies::bytes(replies)
    }

    /// An empty filter, which remembers at least the last `tickets` tickets. `at_work` is the most
    /// messages that the application can hold at once. `process` must be random.
    pub fn new(tickets: usize, at_work: usize, process: Process) -> Result<Self, TryReserveError> {
        let ([brief, lasting], replies) = Self::sizes(tickets);
        Ok(ReplayFilter {
            process,
            now: Duration::ZERO,
            windows: [Window::new(brief)?, Window::new(lasting)?],
            promises: [Duration::ZERO; _],
            at_work: Vec::with_capacity(at_work.max(1)),
            replies: KeptReplies::new(replies)?,
        })
    }

    /// Tells it the time, which never goes back and runs no faster than a client's.
    pub fn set_time(&mut self, now: Duration) {
        self.now = now;
    }

    /// Goes on as another process, for a server that has ended all its sessions. A client seals a message
    /// only once for each process, so it could not otherwise send one again under its next session.
    pub fn become_another_process(&mut self) {
        self.process = u64::from_le_bytes(self.process).wrapping_add(1).to_le_bytes();
    }

    fn end_work(&mut self, serial: u64) {
        if let Some(at) = self.at_work.iter().rposition(|&other| other == serial) {
            self.at_work.remove(at);
        }
    }
}

impl Filter for ReplayFilter {
    fn process(&self) -> Process {
        self.process
    }

    fn grant(&mut self) -> Grant {
        let [brief, lasting] = &mut self.windows;
        let part_tickets = lasting.tickets() / PARTS as u64;
        let promise = &mut self.promises[(lasting.next / part_tickets) as usize % PARTS];
        if lasting.next.is_multiple_of(part_tickets) && self.now < *promise {
            return Grant { serial: brief.issue() << 1, life: 0 };
        }
        *promise = self.now + Duration::from_secs(LIFE.into());
        Grant { serial: lasting.issue() << 1 | 1, life: LIFE }
    }

    fn acknowledge(&mut self, serial: u64) {
        self.replies.drop_bringer_of(serial);
    }

    fn admit(&mut self, serial: u64) -> Admission<'_> {
        let was_used = self.windows[serial as usize & 1].mark(serial >> 1, true);
        if was_used == Some(false) {
            // Only batches that were never finished fill the list.
            if self.at_work.len() == self.at_work.capacity() {
                self.at_work.remove(0);
            }
            self.at_work.push(serial);
            return Admission::Fresh;
        }
        match self.replies.get(serial) {
            Some(reply) => Admission::Kept(reply),
            None if self.at_work.contains(&serial) => Admission::Working,
            None if was_used.is_some() => Admission::Lost,
            None => Admission::Forgotten,
        }
    }

    fn finish(&mut self, serial: u64, next: u64, reply: &[u8]) {
        self.end_work(serial);
        self.replies.keep(serial, next, reply);
    }

    fn release(&mut self, serial: u64) {
        self.end_work(serial);
        self.windows[serial as usize & 1].mark(serial >> 1, false);
    }
}

#[cfg(test)]
mod tests;
