//! The queries that cost a public-key operation, which outweighs all else, so they take turns.
//!
//! The gate stands just before that operation. Only query 0 needs one to be opened, so no other
//! takes from a budget unless it is authentic.

use super::batch::{Batch, send};
use super::gate::Gate;
use super::host::{Host, Nature, Reply};
use super::reason::DropReason;
use crate::nonce::{Direction, Prefix};
use crate::packet::{Packet, classify};
use crate::puzzle::Challenge;
use mctiny_kernels::handler::{self, Costly, Places};
use mctiny_params::Kind;

/// Why a costly query gets no answer.
enum Refusal {
    Drop(DropReason),
    Challenge(DropReason, Challenge),
}

impl From<handler::Refusal> for Refusal {
    fn from(refusal: handler::Refusal) -> Refusal {
        Refusal::Drop(refusal.into())
    }
}

impl Batch<'_> {
    /// Answers queries 0, or one of the hybrid suite's own steps.
    pub fn answer_costly(&mut self, kind: Kind, step: Costly, places: Places) {
        for place in places {
            match self.take_turn(place, step) {
                Ok(()) => {}
                Err(Refusal::Drop(reason)) => self.host.report(place, Some(kind), Err(reason)),
                Err(Refusal::Challenge(reason, challenge)) => {
                    let datagram = &challenge.to_bytes();
                    self.replies.set(place, datagram);
                    let nature = Nature::Challenge { reason, bits: challenge.bits };
                    let reply = Reply { kind, datagram, session_key: None, nature };
                    self.host.report(place, Some(kind), Ok(reply));
                }
            }
        }
    }

    fn take_turn(&mut self, place: usize, step: Costly) -> Result<(), Refusal> {
        let Batch { params, handler, server, random, gate, queries, replies, host } = self;
        let packet = classify(params, Direction::Query, queries[place]);
        let packet = packet.or(Err(Refusal::Drop(DropReason::Malformed)))?;
        if step == Costly::Open {
            pass_gate(gate.as_deref_mut(), *host, place, &packet)?;
        }
        let question = handler.ask(server, step, queries[place])?;
        if step != Costly::Open {
            pass_gate(gate.as_deref_mut(), *host, place, &packet)?;
        }
        let mut computed = question.compute()?;
        let mut fresh = [[Prefix::default()]];
        random.prefixes(computed.streams(), Places::from_iter([place]), &mut fresh);
        let answered = computed
            .answer(&fresh[0][0], |streams, seed| random.valid_seed(streams, place, seed))?;
        send(replies, *host, place, packet.position.kind, &answered);
        Ok(())
    }
}

/// Charges a query to its budget.
fn pass_gate(
    gate: Option<&mut Gate>,
    host: &mut dyn Host,
    place: usize,
    packet: &Packet,
) -> Result<(), Refusal> {
    let (Some(gate), Some(cost)) = (gate, packet.position.kind.row().cost) else { return Ok(()) };
    let verdict = gate.admit(host.arrival(place), cost, packet);
    verdict.map_err(|(reason, challenge)| Refusal::Challenge(reason, challenge))
}
