//! What an exchange does with a challenge, and with its solution.

use super::{Query, Transfer, Work};
use crate::client::addresses::Transmit;
use crate::client::interface::ShortTermKey;
use crate::packet::Position;
use crate::puzzle::Challenge;
use core::net::SocketAddr;

impl<K: ShortTermKey> Transfer<K> {
    pub fn is_solving(&self) -> bool {
        self.solver.is_solving()
    }

    pub fn is_challenged(&self) -> bool {
        self.solver.was_challenged()
    }

    /// Returns whether the datagram is a challenge for the query under way.
    pub(super) fn take_challenge(&mut self, from: SocketAddr, datagram: &[u8]) -> bool {
        let Some(Work::Exchange(exchange)) = &self.work else { return false };
        let is_ours =
            |it: &Challenge| exchange.is_challenged_by(it) && self.addresses.was_asked(from);
        let Some(challenge) = Challenge::parse(datagram).filter(is_ours) else { return false };
        self.traffic.challenges.add(datagram);
        self.recovery.on_challenge(Query::Step(Position::of(challenge.kind)));
        self.solver.on_challenge(challenge, from);
        true
    }

    /// Searches for a while, and queues the query that a solution is for.
    pub(super) fn solve(&mut self) -> Option<()> {
        let Some(Work::Exchange(exchange)) = &mut self.work else { return None };
        let (kind, solution, to) = self.solver.work()?;
        let datagram = exchange.query_with(Position::of(kind), Some(&solution))?;
        self.traffic.retransmissions.add(&datagram);
        self.recovery.on_extra_copy(Query::Step(Position::of(kind)));
        self.extra.push_back(Transmit { to, datagram });
        Some(())
    }
}
