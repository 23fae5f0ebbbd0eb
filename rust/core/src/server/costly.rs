//! The queries that cost a public-key operation, which outweighs all else, so they take turns.
//!
//! The gate stands just before that operation. Only query 0 needs one to be opened, so no other
//! takes from a budget unless it is authentic.

use super::batch::{Batch, Places, send};
use super::gate::Gate;
use super::host::{Host, Nature, Reply};
use super::keys::Identities;
use super::reason::DropReason;
use crate::Key;
use crate::nonce::Direction;
use crate::packet::{Packet, classify};
use crate::puzzle::Challenge;
use mctiny_kernels::handler::{Costly, Query, Question, Results};
use mctiny_kernels::secrecy::mark_secret;
use mctiny_kernels::{Curve, handler::Fault};
use mctiny_params::{HASH_BYTES, Kind};

/// The secrets of the query whose turn it is.
pub(super) struct Operands {
    pub curve: Curve,
    /// The key in query 0's McEliece ciphertext.
    pub kem_key: Key,
    pub results: Results,
}

/// Why a costly query gets no answer.
enum Refusal {
    Drop(DropReason),
    Challenge(DropReason, Challenge),
}

impl From<DropReason> for Refusal {
    fn from(reason: DropReason) -> Refusal {
        Refusal::Drop(reason)
    }
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Refusal {
        Refusal::Drop(fault.into())
    }
}

impl Batch<'_> {
    /// Answers queries 0.
    pub fn answer_openings(&mut self, places: Places, operands: &mut Operands) {
        for place in places {
            let outcome = self.answer_opening(place, operands);
            self.end_turn(place, Kind::Open, outcome, operands);
        }
    }

    /// Answers one of the hybrid suite's own steps.
    pub fn answer_steps(
        &mut self,
        kind: Kind,
        step: Costly,
        places: Places,
        operands: &mut Operands,
    ) {
        for place in places {
            let outcome = self.answer_step(place, step, operands.curve, &mut operands.results);
            self.end_turn(place, kind, outcome, operands);
        }
    }

    /// The identity that the query names fixes its suite.
    fn answer_opening(&mut self, place: usize, operands: &mut Operands) -> Result<(), Refusal> {
        let packet = classify(self.params, Direction::Query, self.queries[place]);
        let packet = packet.or(Err(DropReason::Malformed))?;
        pass_gate(self.gate.as_deref_mut(), self.host, place, &packet)?;
        let (hash, ciphertext) = split_key_source(packet.parts(self.params).1);
        let suite = self.identities.suite_of(hash).ok_or(DropReason::UnknownIdentity)?;
        let Operands { curve, kem_key, results } = operands;
        *kem_key = self.identities.decapsulate(hash, ciphertext)?;
        mark_secret(kem_key.expose_mut());
        self.answer_step(place, Costly::Open(suite, kem_key), *curve, results)
    }

    fn answer_step(
        &mut self,
        place: usize,
        step: Costly,
        curve: Curve,
        results: &mut Results,
    ) -> Result<(), Refusal> {
        let Batch { params, handler, server, identities, random, gate, queries, replies, host } =
            self;
        let datagram = queries[place];
        let packet = classify(params, Direction::Query, datagram).or(Err(DropReason::Malformed))?;
        let question = handler.ask(server, step, datagram)?;
        if !matches!(step, Costly::Open(..)) {
            pass_gate(gate.as_deref_mut(), *host, place, &packet)?;
        }
        let needs_seed = matches!(question, Question::PlainOpen | Question::Reopen { .. });
        compute(question, packet.parts(params).1, *identities, curve, results)?;
        let fresh = &random.reply_prefix(handler, place);
        if needs_seed {
            random.valid_seed(handler, place, &mut results.seed);
        }
        let answered = handler.answer_costly(server, step, Query { datagram, fresh }, results)?;
        send(replies, *host, place, packet.position.kind, &answered);
        Ok(())
    }

    fn end_turn(
        &mut self,
        place: usize,
        kind: Kind,
        outcome: Result<(), Refusal>,
        operands: &mut Operands,
    ) {
        operands.kem_key.wipe();
        operands.results.wipe();
        match outcome {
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

/// Query 0's identity and McEliece ciphertext.
fn split_key_source(key_source: &[u8]) -> (&[u8; HASH_BYTES], &[u8]) {
    key_source.split_first_chunk().expect("every key source is longer than a hash")
}

/// Runs ML-KEM and X25519 as the handler has asked.
fn compute(
    question: Question,
    key_source: &[u8],
    identities: &dyn Identities,
    curve: Curve,
    results: &mut Results,
) -> Result<(), DropReason> {
    let Results { kem_key, shared, server_key, mlkem_key, seed: _ } = results;
    let secrets_of = |hash| identities.added_secrets(hash).ok_or(DropReason::UnknownIdentity);
    match question {
        Question::PlainOpen => {}
        Question::HybridOpen { client_key } => {
            let scalar = &secrets_of(split_key_source(key_source).0)?.scalar;
            curve.agree(scalar.expose(), client_key, shared.expose_mut());
        }
        Question::Reopen { identity, ciphertext } => {
            let seed = &secrets_of(identity)?.seed;
            *kem_key = identities.mlkem().decapsulate(seed, ciphertext, mlkem_key.expose_mut());
        }
        Question::Offer { seed } => identities.mlkem().public_key(&seed, mlkem_key.expose_mut()),
        Question::Deposit { seed, ciphertext } => {
            *kem_key = identities.mlkem().decapsulate(&seed, ciphertext, mlkem_key.expose_mut());
        }
        Question::Combine { scalar, client_key } => {
            *server_key = curve.public_key(scalar.expose());
            curve.agree(scalar.expose(), client_key, shared.expose_mut());
        }
    }
    Ok(())
}
