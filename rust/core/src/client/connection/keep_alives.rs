//! Keep-alives: which one is due, where it goes, and under which ticket.

use super::Connection;
use crate::client::addresses::Transmit;
use crate::client::interface::ShortTermKey;
use crate::client::tickets::READY;
use crate::nonce::Prefix;
use core::net::SocketAddr;
use core::time::Duration;
use mctiny_params::REQUEST_OVERHEAD;

impl<K: ShortTermKey, T> Connection<K, T> {
    /// `server` is the session's address.
    pub(super) fn next_keep_alive(
        &mut self,
        now: Duration,
        server: SocketAddr,
        random: &Prefix,
    ) -> Option<Transmit> {
        if let Some((_, bytes)) = self.next_trial().filter(|&(due, _)| due <= now) {
            let room = bytes - REQUEST_OVERHEAD;
            let (number, datagram) = self.channel.request(now, random, None, room).ok()?;
            self.path.on_round(number, now + self.upkeep.timeout());
            self.upkeep.probe();
            return Some(Transmit { to: server, datagram });
        }
        let to = self.next_check(now).or(self.wants_keep_alive().then_some(server))?;
        let tickets = &mut self.channel.tickets;
        // Without a ticket for another address, it takes an exchange to go there.
        let (to, ticket) = match (to != server).then(|| tickets.set_aside_for(to)).flatten() {
            Some(ticket) => (to, Some(ticket)),
            None => (server, tickets.for_keep_alive()),
        };
        let (number, datagram) = self.channel.request_under(ticket, now, random, None, 0).ok()?;
        self.upkeep.on_keep_alive_sent(now, number);
        Some(Transmit { to, datagram })
    }

    pub(super) fn keep_alive_timer(&self) -> Option<Duration> {
        self.wants_keep_alive().then_some(Duration::ZERO).or(self.next_trial().map(|it| it.0))
    }

    /// When a padded keep-alive is due, and its length. A path is tried only if there is another.
    fn next_trial(&self) -> Option<(Duration, usize)> {
        let is_of_use = self.addresses.len() > 1 && !self.messages.is_empty();
        let can_ask = self.channel.tickets.for_keep_alive().is_some() && !self.upkeep.is_silent();
        let fits = |it: &(_, usize)| it.1 - REQUEST_OVERHEAD <= self.channel.limit();
        self.path.next_round().filter(|it| is_of_use && can_ask && fits(it))
    }

    /// Each message that waits needs a ticket, and each that is under way will bring one back.
    fn wants_keep_alive(&self) -> bool {
        let waiting = self.wanted_fetches();
        let tickets = &self.channel.tickets;
        let spare = READY.saturating_sub(tickets.ready() + self.messages.len());
        let missing = match tickets.has_only_reserve() && self.upkeep.is_fetching() {
            true => 0,
            false => waiting + spare.max(usize::from(tickets.unseen() == 0)),
        };
        tickets.for_keep_alive().is_some() && self.upkeep.wants_keep_alive(missing)
    }
}
