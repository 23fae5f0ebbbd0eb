//! The driver's server and the spec's, with the same keys and the same datagrams.

mod expected;
mod filter;
mod host;
pub(crate) mod identities;

use crate::{Identity, driver};
use expected::Expected;
use filter::{Plan, Told};
use host::Recorder;
use identities::long_term_keys;
use mctiny::state::LongTermKeys;
use mctiny::{Backend, Key, Kind, Params};
use mctiny_core::cookie_keys::KeyRing;
use mctiny_core::server::{BATCH, Dictated, DropReason, Endpoint, Keys, Nature};
use mctiny_reference::{expand_array, inputs, seeds_until_valid, server_keys, session};
use mctiny_spec::endpoint::{self, Inputs};
use mctiny_spec::puzzle::{Challenge, accept_challenge};
use mctiny_spec::server::{self, Randomness};
use mctiny_spec::{nonce::Prefix, packet, psk::Clients, rotation::CookieKeys, session::Message};
use std::net::{IpAddr, Ipv4Addr};
use std::num::NonZeroU32;

/// A datagram, and all else that its reply depends on.
#[derive(Clone, Debug)]
pub struct Query {
    pub datagram: Vec<u8>,
    /// The driver chooses the challenge. A batch's grants count up from that of its first query,
    /// and a ticket's serial number has the admission of the first query with it.
    pub inputs: Inputs,
    pub source: IpAddr,
    /// The driver's draws for E, of which the spec is given the last.
    seeds: Vec<[u8; 32]>,
}

impl Query {
    /// The name of the server's process, for a query that is [seeded](Query::seeded).
    pub const PROCESS: &str = "own";

    pub fn new(datagram: Vec<u8>, prefix: Prefix, seeds: Vec<[u8; 32]>) -> Query {
        let seed = seeds.last().copied().unwrap_or_default();
        let (inputs, source) =
            (inputs(Randomness { seed, prefix }), Ipv4Addr::new(192, 0, 2, 1).into());
        Query { datagram, inputs, source, seeds }
    }

    /// With the draws that a label stands for.
    pub fn seeded(params: &mctiny_spec::Params, label: &str, datagram: Vec<u8>) -> Query {
        let mut query = Query::new(datagram, expand_array(label), seeds_until_valid(params, label));
        query.inputs = Inputs {
            randomness: query.inputs.randomness,
            ..session::inputs(Query::PROCESS, label)
        };
        query
    }

    /// The same draws for another datagram.
    pub fn with(&self, datagram: Vec<u8>) -> Query {
        Query {
            datagram,
            inputs: self.inputs.clone(),
            source: self.source,
            seeds: self.seeds.clone(),
        }
    }
}

/// A reply, and what came with it.
#[derive(Clone, Debug, PartialEq)]
pub struct Answered {
    pub kind: Kind,
    pub reply: Vec<u8>,
    pub nature: Nature,
    pub session_key: Option<[u8; 32]>,
    pub asked: Option<Asked>,
}

/// What the application was given.
#[derive(Clone, Debug, PartialEq)]
pub struct Asked {
    pub message: Message,
    /// The place of the client's key.
    pub client: usize,
    pub room: usize,
}

pub type Verdict = Result<Answered, DropReason>;

pub struct Comparison {
    pub params: mctiny_spec::Params,
    keys: endpoint::Keys,
    identities: LongTermKeys,
    servers: Vec<(Backend, Endpoint, KeyRing)>,
}

impl Comparison {
    pub fn new(
        params: &Params,
        backends: impl IntoIterator<Item = Backend>,
        identities: &[&Identity],
        clients: &Clients,
        cookie_keys: &CookieKeys,
    ) -> Comparison {
        let mut keys = server_keys(clients.clone(), cookie_keys);
        for identity in identities {
            match &identity.hybrid {
                Some(hybrid) => keys.hybrid.push(hybrid.secret.clone()),
                None => keys.plain.push(server::Identity {
                    public_key_hash: identity.hash,
                    secret_key: identity.files.secret_key.clone(),
                }),
            }
        }
        let server = |backend| {
            let ring = driver::ring(backend, cookie_keys, clients);
            (backend, Endpoint::new(params, backend).unwrap(), ring)
        };
        let (params, servers) = (crate::spec_params(params), backends.into_iter().map(server));
        let identities = long_term_keys(identities);
        Comparison { params, keys, identities, servers: servers.collect() }
    }

    pub fn set_cookie_keys(&mut self, cookie_keys: &CookieKeys) {
        self.keys.cookie_keys = *cookie_keys;
        for (backend, _, ring) in &mut self.servers {
            *ring = driver::ring(*backend, cookie_keys, &self.keys.clients);
        }
    }

    /// Lets anyone download these bytes.
    pub fn offer(&mut self, public_key: Vec<u8>) {
        self.keys.public_keys.push(public_key);
    }

    /// Has the driver take one costly query a second. Time stands still here, so its budgets never
    /// fill again.
    pub fn limit(&mut self) {
        for (_, endpoint, _) in &mut self.servers {
            endpoint.limit(NonZeroU32::MIN, &expand_array("puzzles"));
        }
    }

    /// After [`Comparison::limit`], repeats a query until it gets a challenge, and returns that.
    /// `None` if it takes nothing from a budget.
    pub fn exhaust(&mut self, query: &Query) -> Option<Challenge> {
        let packet = packet::classify(&self.params, &query.datagram).ok()?;
        let last = self.answer(&vec![query.clone(); 3 * BATCH]).pop()?.ok()?;
        accept_challenge(packet.kind, &packet.prefix, &last.reply)
    }

    /// Requires of the driver the spec's reply to each query, or the spec's reason to drop it, and
    /// that it tells its replay filter just what those verdicts call for.
    pub fn compare(&mut self, queries: &[Query]) -> Vec<Verdict> {
        let compare = |batch: &[Query]| {
            let plan = &Plan::new(&self.params, &self.keys, batch);
            let (verdicts, told) = self.respond(batch, plan, None);
            let expected = Expected { params: &self.params, keys: &self.keys, plan };
            let check = |place: usize| expected.check(place, &batch[place], &verdicts[place]);
            let mut due = Vec::from_iter((0..batch.len()).flat_map(check));
            due.sort();
            assert_eq!(told, due);
            verdicts
        };
        queries.chunks(BATCH).flat_map(compare).collect()
    }

    /// The driver's half, for a caller that knows what the spec would say. All back ends must agree.
    pub fn answer(&mut self, queries: &[Query]) -> Vec<Verdict> {
        let answer =
            |batch| self.respond(batch, &Plan::new(&self.params, &self.keys, batch), None).0;
        queries.chunks(BATCH).flat_map(answer).collect()
    }

    /// The same, but the driver draws its own nonces and seeds from `entropy`, as it does in service.
    pub fn answer_at_random(&mut self, batch: &[Query], entropy: [u8; 32]) -> Vec<Verdict> {
        self.respond(batch, &Plan::new(&self.params, &self.keys, batch), Some(entropy)).0
    }

    fn respond(
        &mut self,
        batch: &[Query],
        plan: &Plan,
        entropy: Option<[u8; 32]>,
    ) -> (Vec<Verdict>, Vec<Told>) {
        let datagrams = Vec::from_iter(batch.iter().map(|query| &query.datagram[..]));
        let dictate = |query: &Query| Dictated {
            reply_prefix: query.inputs.randomness.prefix,
            ticket_prefix: query.inputs.cookie_prefix,
            seeds: query.seeds.iter().map(Key::from).collect(),
        };
        let mut results = self.servers.iter_mut().map(|(_, endpoint, ring)| {
            if entropy.is_none() {
                endpoint.dictate(batch.iter().map(dictate).collect());
            }
            let mut host = Recorder::new(batch, plan, &self.keys.public_keys);
            let keys = Keys { identities: &self.identities, ring };
            endpoint.respond(keys, (&entropy.unwrap_or_default()).into(), &datagrams, &mut host);
            host.verdicts(endpoint.replies())
        });
        let first = results.next().expect("a back end");
        results.for_each(|other| assert_eq!(other, first, "the back ends differ"));
        first
    }
}
