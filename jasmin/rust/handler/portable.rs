//! The handler in plain Rust, one packet at a time. It follows `spec/src/endpoint.rs`.

mod cookies;
mod exchange;
mod hybrid;
mod packet;
mod primitives;
mod requests;

pub use packet::Packet;

use super::costly::{Prepared, Results, ciphertext_of};
use super::{
    AllSteps, Answer, Answered, Cheap, Costly, Fault, MAX_STREAM_BYTES, NextTicket, Opened, Prefix,
    Query, Refusal, Server, Steps, Streams, Ticket,
};
use crate::secrecy::wipe;
use crate::{Backend, Encryption, Key, Secret, Unavailable};
use alloc::{vec, vec::Vec};
use mctiny_params::{MLKEM_SEED_BYTES, NONCE_BYTES, Params, X25519_BYTES};
use packet::Reply;

pub struct InTurn {
    params: Params,
    encryption: Encryption,
    /// It starts with the query's body.
    body: Vec<u8>,
    reply: Reply,
    /// What E expands to.
    seed_stream: Vec<u8>,
    /// A block's slice of e, or a piece's partial syndromes.
    operand: Vec<u8>,
    /// CA's content, or the short-term ML-KEM seed and X25519 scalar.
    subject: Secret<{ MLKEM_SEED_BYTES + X25519_BYTES }>,
    /// The key in the McEliece ciphertext of the last query 0.
    kem_key: Key,
}

impl InTurn {
    pub fn new(params: &Params, backend: Backend) -> Result<InTurn, Unavailable> {
        let partials = params.v * params.block_columns() * params.partial_bytes();
        Ok(InTurn {
            params: *params,
            encryption: Encryption::new(params, backend)?,
            body: vec![0; params.max_datagram_bytes()],
            reply: Reply::new(params.max_datagram_bytes()),
            seed_stream: vec![0; params.kem.seed_stream_bytes()],
            operand: vec![0; partials.max(params.x / 8)],
            subject: Secret::default(),
            kem_key: Key::default(),
        })
    }
}

impl Steps for InTurn {
    fn answer(
        &mut self,
        server: &Server,
        step: Cheap,
        queries: &[Query],
        done: &mut dyn FnMut(usize, Result<Answered, Fault>),
    ) {
        for (index, &query) in queries.iter().enumerate() {
            let outcome = match step {
                Cheap::Block => self.answer_block(server, query),
                Cheap::Piece => self.answer_piece(server, query),
                Cheap::Finish => self.answer_finish(server, query),
            };
            done(index, outcome);
        }
    }

    fn open_requests(
        &mut self,
        server: &Server,
        ticket: Ticket,
        datagrams: &[&[u8]],
        done: &mut dyn FnMut(usize, Result<Opened, Fault>),
    ) {
        for (index, datagram) in datagrams.iter().enumerate() {
            match self.open_request(server, ticket, datagram) {
                Ok(request) => done(index, Ok(request.opened(&self.body))),
                Err(fault) => done(index, Err(fault)),
            }
        }
    }

    fn seal_tickets(&mut self, server: &Server, jobs: &mut [NextTicket]) {
        jobs.iter_mut().for_each(|job| requests::seal_ticket(server, job));
    }

    fn seal_answers(&mut self, jobs: &mut [Answer]) {
        jobs.iter_mut().for_each(requests::seal_answer);
    }
}

impl Streams for InTurn {
    fn stream(&mut self, key: &Key, nonce: &[u8; NONCE_BYTES], output: &mut [u8]) {
        assert!(output.len() <= MAX_STREAM_BYTES, "keystream longer than MAX_STREAM_BYTES");
        primitives::stream(key, nonce, output);
    }

    fn seed_is_valid(&mut self, seed: &Key) -> bool {
        self.expand_seed(seed);
        self.encryption.seed_is_valid(&self.seed_stream)
    }
}

impl AllSteps for InTurn {
    fn ask(&mut self, query: Prepared) -> Result<(), Refusal> {
        let Prepared { server, step, datagram, mceliece_key, .. } = query;
        if let Some(key) = mceliece_key {
            let found = key.decapsulate(ciphertext_of(&self.params, datagram));
            self.kem_key = found.or(Err(Refusal::BadCiphertext))?;
        }
        let verdict = match step {
            Costly::Open => self.open_query0(server, datagram).map(drop),
            Costly::Reopen => self.open_reopen(server, datagram).map(drop),
            _ => self.expand_short_term_secrets(server, step, datagram),
        };
        verdict.map_err(Refusal::Fault)
    }

    fn arguments(&mut self) -> (&mut [u8], &mut [u8]) {
        (self.subject.expose_mut(), &mut self.body)
    }

    fn answer_costly(
        &mut self,
        Prepared { server, step, datagram, suite, .. }: Prepared,
        fresh: &Prefix,
        results: &Results,
    ) -> Result<Answered<'_>, Fault> {
        let query = Query { datagram, fresh };
        match step {
            Costly::Open => self.answer_query0(server, query, suite, results),
            Costly::Reopen => self.answer_reopen(server, query, results),
            Costly::Offer => self.answer_offer(server, query, results),
            Costly::Deposit => self.answer_deposit(server, query, results),
            Costly::Combine => self.answer_combine(server, query, results),
        }
    }

    fn wipe(&mut self) {
        let InTurn { params: _, encryption, body, reply, seed_stream, operand, subject, kem_key } =
            self;
        [body, seed_stream, operand].into_iter().for_each(|bytes| wipe(bytes));
        encryption.wipe();
        reply.wipe();
        subject.wipe();
        kem_key.wipe();
    }
}
