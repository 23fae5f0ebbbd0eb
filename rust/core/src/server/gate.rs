//! What stands before every public-key operation: a budget, and a puzzle for those that it refuses.

use super::budget::Budget;
use super::puzzles::Puzzles;
use super::reason::DropReason;
use crate::packet::Packet;
use crate::puzzle::Challenge;
use core::net::IpAddr;
use core::num::NonZeroU32;
use core::time::Duration;
use mctiny_params::Cost;

/// Each [`Cost`] has its own of both, so that a flood of one kind does not touch the other.
pub struct Gate([(Budget, Puzzles); 2]);

impl Gate {
    pub fn new(rate: NonZeroU32, random: &[u8; 32]) -> Gate {
        let keys = random.as_chunks().0;
        Gate([0, 1].map(|cost| (Budget::new(rate, &keys[0]), Puzzles::new(&keys[1], cost))))
    }

    /// Takes a query, or gives the reason not to and the challenge to send instead.
    pub fn admit(
        &mut self,
        (now, source): (Duration, IpAddr),
        cost: Cost,
        packet: &Packet,
    ) -> Result<(), (DropReason, Challenge)> {
        let (budget, puzzles) = &mut self.0[cost as usize];
        let (kind, prefix) = (packet.position.kind, packet.prefix);
        puzzles.set_time(now);
        let is_solved =
            |bits| packet.solution.is_some_and(|it| puzzles.take(source, (kind, prefix), bits, it));
        let verdict = budget.admit(now, source, is_solved);
        verdict.map_err(|reason| (reason, puzzles.challenge(source, kind, prefix, budget.bits())))
    }
}
