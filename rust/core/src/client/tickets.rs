//! The tickets of one session, and which of them a request goes under.

use crate::Key;
use crate::server::Process;
use alloc::{boxed::Box, collections::VecDeque, vec::Vec};
use core::net::SocketAddr;
use core::time::Duration;
use mctiny_params::Kind;
use zeroize::Zeroizing;

/// The tickets that an idle session keeps ready: two for messages, and one for a move.
pub(super) const READY: usize = 3;
/// More than this push out the oldest.
const MAX_TICKETS: usize = 256;
/// A ticket without a promise serves for this long after it could have come.
const GRACE: Duration = Duration::from_millis(250);
/// So many of the server's processes are told apart from a new one.
const KNOWN_PROCESSES: usize = 8;

/// What decides whether a ticket can carry a message.
#[derive(Clone, Copy)]
pub(super) struct Margins {
    pub round_trip: Duration,
    /// How long the message may be repeated.
    pub retries: Duration,
    /// Whether keep-alives are under way, which will bring more tickets.
    pub is_fetching: bool,
}

pub(super) struct Ticket {
    /// The request key. It is boxed, so that moves leave no copies.
    pub key: Box<Key>,
    pub bytes: Zeroizing<Vec<u8>>,
    /// That of a request under it.
    pub kind: Kind,
    /// The only process that delivers a message under it. A first ticket has none.
    pub process: Option<Process>,
    /// How long that process has promised to remember it.
    pub life: Duration,
    /// When the request that fetched it first left, which is before the server made it.
    pub asked: Duration,
    /// When it came, if it was by a keep-alive, which no application has held up.
    pub came_at_once: Option<Duration>,
}

impl Ticket {
    /// Whether its process will still know it when a message that leaves now arrives.
    fn is_young(&self, now: Duration, margins: Margins) -> bool {
        let promised = self.asked + self.life - margins.retries.min(self.life / 2);
        now <= promised.max(self.came_at_once.unwrap_or(self.asked + margins.round_trip) + GRACE)
    }
}

pub(super) struct Held {
    pub ticket: Ticket,
    /// It tells this ticket from all others of the session.
    pub number: u64,
    /// Whether any of it has been on the wire in the clear.
    pub is_seen: bool,
    /// Whether it is left only for keep-alives.
    pub is_spent: bool,
    /// Another address than the session's, if it has been sent there. It then goes nowhere else.
    elsewhere: Option<SocketAddr>,
    /// Whether it is time to replace it.
    is_stale: bool,
}

impl Held {
    fn is_ready(&self) -> bool {
        !(self.is_seen || self.is_spent || self.is_stale)
    }
}

/// Oldest first. A session ends when it has none left.
#[derive(Default)]
pub(super) struct Tickets {
    held: VecDeque<Held>,
    count: u64,
    /// Those that have answered, with the latest last.
    processes: VecDeque<Process>,
}

impl Tickets {
    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    /// The process of the last reply.
    pub fn process(&self) -> Option<Process> {
        self.processes.back().copied()
    }

    /// How many are unseen, unused and recent.
    pub fn ready(&self) -> usize {
        self.held.iter().filter(|it| it.is_ready()).count()
    }

    /// How many have never been on the wire. Only those are of use after a move.
    pub fn unseen(&self) -> usize {
        self.held.iter().filter(|it| !it.is_seen).count()
    }

    /// Whether any request would have to go under the last unseen ticket.
    pub fn has_only_reserve(&self) -> bool {
        self.held.len() == 1 && self.unseen() == 1
    }

    /// Takes the process that a reply names. A new one has replaced the others, whose tickets are then
    /// of no use. One that comes back shares the address with them.
    pub fn on_process(&mut self, process: Process) {
        match self.processes.iter().position(|&known| known == process) {
            Some(at) => drop(self.processes.remove(at)),
            None => self.held.iter_mut().for_each(|it| it.is_spent = true),
        }
        self.processes.push_back(process);
        self.processes.drain(..self.processes.len().saturating_sub(KNOWN_PROCESSES));
    }

    /// Adds a ticket, and erases all that have been on the wire. Its parent is among those, so no
    /// key that is held descends from another.
    pub fn add(&mut self, ticket: Ticket) {
        self.held.retain(|it| !it.is_seen && !it.is_spent);
        // A first ticket has the M of the exchange's last reply.
        let (number, is_seen) = (self.count, ticket.process.is_none());
        self.held.push_back(Held {
            ticket,
            number,
            is_seen,
            is_spent: false,
            elsewhere: None,
            is_stale: false,
        });
        self.count += 1;
        if self.ready() >= READY {
            self.held.retain(Held::is_ready);
        }
        self.held.drain(..self.held.len().saturating_sub(MAX_TICKETS));
    }

    pub fn get(&mut self, number: u64) -> Option<&mut Held> {
        self.held.iter_mut().find(|it| it.number == number)
    }

    /// The one that is the least loss, since its reply will erase it.
    pub fn for_keep_alive(&self) -> Option<u64> {
        let worth = |it: &&Held| (it.is_seen, !it.is_ready(), it.number);
        self.at_own_address().max_by_key(worth).map(|it| it.number)
    }

    /// One for another of the server's addresses, which the client may reach from another of its own.
    /// No other address has seen it, and it is not the last that the session's own address has.
    pub fn set_aside_for(&mut self, address: SocketAddr) -> Option<u64> {
        let can_spare = self.at_own_address().count() > 1;
        let earlier = self.held.iter().position(|it| it.elsewhere == Some(address));
        let at = earlier.or(self.held.iter().rposition(|it| can_spare && !it.is_seen))?;
        let held = &mut self.held[at];
        (held.elsewhere, held.is_seen, held.is_spent) = (Some(address), true, true);
        Some(held.number)
    }

    fn at_own_address(&self) -> impl Iterator<Item = &Held> {
        self.held.iter().filter(|it| it.elsewhere.is_none())
    }

    /// The newest that has carried no message.
    pub fn newest_unspent(&self) -> Option<u64> {
        self.held.iter().rfind(|it| !it.is_spent).map(|it| it.number)
    }

    /// One that is young enough for a new message, of a process that `suits`. It spares the unseen,
    /// and gives the last of those only if there is no other way to go on.
    pub fn for_message(
        &self,
        now: Duration,
        margins: Margins,
        suits: impl Fn(Process) -> bool,
    ) -> Option<(u64, Process)> {
        let can_spare = self.unseen() > 1 || (self.has_only_reserve() && !margins.is_fetching);
        let fits = |it: &&Held| {
            !it.is_spent
                && (it.is_seen || can_spare)
                && it.ticket.is_young(now, margins)
                && it.ticket.process.is_some_and(&suits)
        };
        let best = self.held.iter().filter(fits).max_by_key(|it| (it.is_seen, it.number))?;
        Some((best.number, best.ticket.process?))
    }

    pub fn drop_seen(&mut self) {
        self.held.retain(|it| !it.is_seen);
    }

    /// `ages` are those at which a ticket is to be replaced, and at which the server may refuse it.
    pub fn expire(&mut self, now: Duration, [stale, lapsed]: [Duration; 2]) {
        self.held.retain(|it| now < it.ticket.asked + lapsed);
        self.held.iter_mut().for_each(|it| it.is_stale = now >= it.ticket.asked + stale);
    }

    pub fn next_expiry(&self, ages: [Duration; 2]) -> Option<Duration> {
        self.held.iter().map(|it| it.ticket.asked + ages[usize::from(it.is_stale)]).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ms;

    const MARGINS: Margins = Margins {
        round_trip: Duration::from_secs(1),
        retries: Duration::from_secs(15),
        is_fetching: false,
    };

    fn ticket(process: u8, life: u64, came_at_once: Option<u64>) -> Ticket {
        Ticket {
            key: Box::default(),
            bytes: Vec::new().into(),
            kind: Kind::Request,
            process: Some([process; _]),
            life: ms(life),
            asked: ms(0),
            came_at_once: came_at_once.map(ms),
        }
    }

    #[test]
    fn a_ticket_serves_while_its_life_leaves_room_for_retries_or_while_it_is_new() {
        for (life, came, last) in [(90_000, None, 75_000), (0, None, 1250), (0, Some(4000), 4250)] {
            let is_young = |now| ticket(1, life, came).is_young(ms(now), MARGINS);
            assert_eq!([last, last + 1].map(is_young), [true, false]);
        }
    }

    #[test]
    fn a_new_process_ends_the_tickets_of_the_others_and_one_that_comes_back_does_not() {
        let mut tickets = Tickets::default();
        let ready = [1, 1, 2, 1, 2, 3].map(|process| {
            tickets.on_process([process; _]);
            tickets.add(ticket(process, 90_000, None));
            tickets.ready()
        });
        assert_eq!(ready, [1, 2, 1, 2, 3, 1]);
    }

    #[test]
    fn at_ten_times_its_size_the_pool_holds_the_newest() {
        let mut tickets = Tickets::default();
        (0..10 * MAX_TICKETS).for_each(|_| tickets.add(ticket(1, 90_000, None)));
        assert_eq!((tickets.ready(), tickets.newest_unspent()), (MAX_TICKETS, Some(2559)));
    }
}
