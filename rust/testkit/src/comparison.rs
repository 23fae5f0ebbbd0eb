//! The driver's server and the spec's, with the same keys and the same datagrams.

mod host;
pub(crate) mod identities;

use crate::{Identity, driver};
use host::Recorder;
use identities::Remembered;
use mctiny::{Backend, Key, Kind, Params};
use mctiny_core::cookie_keys::KeyRing;
use mctiny_core::server::{BATCH, Dictated, DropReason, Endpoint, Keys};
use mctiny_reference::{expand_array, inputs, seeds_until_valid, server_keys, session};
use mctiny_spec::endpoint::{self, Admission, Inputs, Suite};
use mctiny_spec::server::{self, Randomness};
use mctiny_spec::{nonce::Prefix, packet, psk::Clients, rotation::CookieKeys, secretbox};

/// A datagram, and all else that its reply depends on.
#[derive(Clone, Debug)]
pub struct Query {
    pub datagram: Vec<u8>,
    /// The replay filter does not know places, so a batch has the stamp of its first query, and a
    /// prefix R has the admission of the first query with it.
    pub inputs: Inputs,
    /// The driver's draws for E, of which the spec is given the last.
    seeds: Vec<[u8; 32]>,
}

impl Query {
    pub fn new(datagram: Vec<u8>, prefix: Prefix, seeds: Vec<[u8; 32]>) -> Query {
        let seed = seeds.last().copied().unwrap_or_default();
        Query { datagram, inputs: inputs(Randomness { seed, prefix }), seeds }
    }

    /// With the draws that a label stands for.
    pub fn seeded(params: &mctiny_spec::Params, label: &str, datagram: Vec<u8>) -> Query {
        let mut query = Query::new(datagram, expand_array(label), seeds_until_valid(params, label));
        query.inputs.cookie_prefix = expand_array(&format!("{label}/ticket"));
        query.inputs.stamp = expand_array(&format!("{label}/stamp"));
        query
    }

    /// The same draws for another datagram.
    pub fn with(&self, datagram: Vec<u8>) -> Query {
        Query { datagram, inputs: self.inputs.clone(), seeds: self.seeds.clone() }
    }
}

/// A reply, and what came with it.
#[derive(Clone, Debug, PartialEq)]
pub struct Answered {
    pub kind: Kind,
    pub reply: Vec<u8>,
    pub session_key: Option<[u8; 32]>,
    /// What the application was asked, and the place of the client's key.
    pub asked: Option<(Vec<u8>, usize)>,
}

pub type Verdict = Result<Answered, DropReason>;

pub struct Comparison {
    pub params: mctiny_spec::Params,
    keys: endpoint::Keys,
    identities: Remembered,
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
        let identities = Remembered::new(identities);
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

    /// Requires of the driver the spec's reply to each query, or the spec's reason to drop it.
    pub fn compare(&mut self, queries: &[Query]) -> Vec<Verdict> {
        let verdicts = self.answer(queries);
        for (batch, verdicts) in queries.chunks(BATCH).zip(verdicts.chunks(BATCH)) {
            for (Query { datagram, inputs, .. }, verdict) in batch.iter().zip(verdicts) {
                let admission = host::admission(batch, host::prefix_of(datagram));
                let inputs = Inputs { admission, stamp: batch[0].inputs.stamp, ..inputs.clone() };
                self.check(datagram, &inputs, verdict);
            }
        }
        verdicts
    }

    /// The driver's half, for a caller that knows what the spec would say. All back ends must agree.
    pub fn answer(&mut self, queries: &[Query]) -> Vec<Verdict> {
        queries.chunks(BATCH).flat_map(|batch| self.respond(batch, None)).collect()
    }

    /// The same, but the driver draws its own nonces and seeds from `entropy`, as it does in service.
    pub fn answer_at_random(&mut self, batch: &[Query], entropy: [u8; 32]) -> Vec<Verdict> {
        self.respond(batch, Some(entropy))
    }

    fn respond(&mut self, batch: &[Query], entropy: Option<[u8; 32]>) -> Vec<Verdict> {
        let datagrams = Vec::from_iter(batch.iter().map(|query| &query.datagram[..]));
        let dictate = |query: &Query| Dictated {
            reply_prefix: query.inputs.randomness.prefix,
            ticket_prefix: query.inputs.cookie_prefix,
            seeds: query.seeds.iter().map(Key::from).collect(),
        };
        let mut results = self.servers.iter_mut().map(|(backend, endpoint, ring)| {
            if entropy.is_none() {
                endpoint.dictate(batch.iter().map(dictate).collect());
            }
            let mut host = Recorder::new(*backend, batch, &self.keys.public_keys);
            let keys = Keys { identities: &self.identities, ring };
            endpoint.respond(keys, (&entropy.unwrap_or_default()).into(), &datagrams, &mut host);
            host.verdicts(endpoint.replies())
        });
        let first = results.next().expect("a back end");
        results.for_each(|other| assert_eq!(other, first, "the back ends differ"));
        first
    }

    fn check(&self, datagram: &[u8], inputs: &Inputs, verdict: &Verdict) {
        let expected = endpoint::respond_or_drop(&self.params, &self.keys, inputs, datagram);
        let expected = expected.as_ref().map_err(|reason| format!("{reason:?}"));
        assert_eq!(verdict.as_ref().map(|it| &it.reply).map_err(|it| format!("{it:?}")), expected);
        let Ok(answered) = verdict else { return };
        let request = session::open(&endpoint::session_keys(&self.keys), datagram).ok();
        let asked = request.and_then(|request| Some((request.message?, request.holder.client)));
        assert_eq!(answered.asked, asked.filter(|_| inputs.admission == Admission::Fresh));
        assert_eq!(answered.session_key, self.session_key(datagram, &answered.reply));
    }

    /// The Z in the spec's reply, if that ends an exchange.
    fn session_key(&self, query: &[u8], reply: &[u8]) -> Option<[u8; 32]> {
        let query = packet::classify(&self.params, query).unwrap();
        let suite = match query.kind {
            packet::Kind::Finish => Suite::Plain,
            packet::Kind::Combine => Suite::Hybrid,
            _ => return None,
        };
        let ring = endpoint::cookie_keys(&self.keys, suite);
        let secrets = server::open_cookie(&ring, &query.prefix, &query.key_source).unwrap();
        let (sealed, nonce) = reply.split_last_chunk().unwrap();
        let body = secretbox::open(sealed, nonce, &secrets.packet_key).unwrap();
        let cookie = &body[..mctiny_spec::params::SESSION_COOKIE_BYTES];
        Some(crate::session_key(&self.keys, suite, nonce.first_chunk().unwrap(), cookie).unwrap())
    }
}
