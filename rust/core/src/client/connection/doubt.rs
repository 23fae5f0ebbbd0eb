//! Finding out whether a silent session is refused, before an exchange is spent on it.
//!
//! A server drops a ticket that it cannot open without a word, which looks like a dead path. So an
//! attempt that silence has started is held at the reply to query 0, which shows that the server is
//! up. It goes on only if keep-alives that leave after that reply get no answer either.

use super::{Connection, Event, Stage};
use crate::client::interface::ShortTermKey;
use core::net::SocketAddr;
use core::time::Duration;

/// A path that loses 20% each way loses all of so many keep-alives once in twelve million times.
const CHECKS: u32 = 16;
/// Before another address is checked, the session's own gets so many. The silence may have been an
/// outage that is over, and another replica would deliver a message again.
const OWN_CHECKS: u32 = 4;
/// The checks are spread over two of the path's timeouts, and over no less than about a second.
const LEAST_GAP: Duration = Duration::from_millis(60);

/// Where an attempt stands that is dropped if the session answers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Doubt {
    /// Query 0 has no reply yet.
    Unheard,
    /// This address has answered it. At `due` a keep-alive leaves, or if none is left, the wait ends.
    Checking { address: SocketAddr, left: u32, due: Duration },
    /// The exchange goes on.
    Refused,
}

impl<K: ShortTermKey, T> Connection<K, T> {
    /// Whether the session may be of no more use where it is. One that has never had a reply is
    /// replaced only for a message, since the next may fare no better.
    pub(super) fn is_in_doubt(&self) -> bool {
        let is_worth_it = self.channel.tickets.process().is_some() || !self.messages.is_empty();
        let is_silent = self.upkeep.is_silent() && is_worth_it;
        self.channel.has_session() && (is_silent || self.must_leave())
    }

    /// Whether it is to go to another address, even if its own answers.
    fn must_leave(&self) -> bool {
        self.is_leaving || self.is_displaced || !self.has_route
    }

    pub(super) fn is_refused(&self) -> bool {
        self.doubt == Some(Doubt::Refused)
    }

    /// Takes a new reply in an exchange.
    pub(super) fn hold_if_in_doubt(&mut self, now: Duration) {
        if self.doubt == Some(Doubt::Unheard) {
            let address = self.transfer.addresses.current();
            let may_stay = self.server != Some(address) && !self.must_leave();
            let left = CHECKS + if may_stay { OWN_CHECKS } else { 0 };
            self.doubt = Some(Doubt::Checking { address, left, due: now });
            self.transfer.hold();
        }
    }

    /// Where a keep-alive is to go now, to check a refusal.
    pub(super) fn next_check(&mut self, now: Duration) -> Option<SocketAddr> {
        let timeout = self.upkeep.timeout();
        match &mut self.doubt {
            Some(Doubt::Checking { address, left: left @ 1.., due }) if *due <= now => {
                *left -= 1;
                *due = now
                    + match *left {
                        0 => 2 * timeout,
                        CHECKS => timeout,
                        _ => LEAST_GAP.max(timeout / 8),
                    };
                if *left >= CHECKS { self.server } else { Some(*address) }
            }
            _ => None,
        }
    }

    pub(super) fn doubt_timer(&self) -> Option<Duration> {
        let check = if let Doubt::Checking { due, .. } = self.doubt? { Some(due) } else { None };
        check.into_iter().chain(self.exchange_due()).min()
    }

    pub(super) fn advance_doubt(&mut self, now: Duration) {
        self.doubt = match self.doubt {
            Some(_) if self.exchange_due().is_some_and(|due| due <= now) => None,
            Some(Doubt::Unheard | Doubt::Checking { .. }) if !self.channel.has_session() => {
                return self.drop_attempt();
            }
            Some(Doubt::Checking { left: 0, due, .. }) if due <= now => Some(Doubt::Refused),
            _ => return,
        };
        self.transfer.release(now);
    }

    /// Takes a reply in the session. One that is looking for another path waits for a reply by that.
    pub(super) fn on_session_answer(&mut self, now: Duration, from: SocketAddr) {
        if matches!(self.doubt, Some(Doubt::Checking { address, .. }) if address == from) {
            if self.server != Some(from) {
                // Only the process that a request was sealed for needs to see it again.
                self.messages.iter_mut().for_each(|message| message.start_over(now));
                self.second_copy = None;
                self.upkeep.reset();
            }
            (self.server, self.has_route, self.is_leaving) = (Some(from), true, false);
            self.check_displacement();
        }
        if self.is_leaving || self.is_displaced {
            return;
        }
        if self.doubt.is_some() {
            self.drop_attempt();
        }
        if core::mem::take(&mut self.was_doubted) {
            self.choice.start_over();
            self.events.extend(self.server.map(Event::Resumed));
        }
    }

    pub(super) fn drop_attempt(&mut self) {
        (self.stage, self.doubt) = self.transfer.stop((Stage::Resting, None));
    }
}
