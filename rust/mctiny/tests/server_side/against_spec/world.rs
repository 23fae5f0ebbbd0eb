//! One set of keys and clients, in the forms that the driver and the spec take.

use crate::support::{pair, seed};
use mctiny::kem::PreparedKey;
use mctiny::{Backend, Key, Params, Secret};
use mctiny_core::cookie_keys::{CookieKey, KeyRing};
use mctiny_core::kernels::Hasher;
use mctiny_core::server::{DropReason, Identities, Keys, Server};
use mctiny_spec::client::open_reply;
use mctiny_spec::cookie::{Secrets, open_cookie0};
use mctiny_spec::nonce::{Position, Prefix};
use mctiny_spec::partial::finalise;
use mctiny_spec::rotation::{CookieKeys, first_keys, rotate_fresh};
use mctiny_spec::seed::{error_vector, seed_is_valid};
use mctiny_spec::server::{self as spec, Identity, Randomness};
use mctiny_testkit::{expand_array, spec_params};
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

pub const CLIENTS: usize = 4;
/// Cookie keys that the server has had. The oldest two have left its window.
pub const KEY_HISTORY: usize = 10;

pub struct Client {
    /// H(pk) and the KEM ciphertext.
    pub key_source: Vec<u8>,
    pub secrets: Secrets,
    pub prefix: Prefix,
}

pub struct World {
    driver_params: Params,
    pub params: mctiny_spec::Params,
    pub clients: Vec<Client>,
    /// The cookie keys now, one rotation ago, and so on.
    pub keys_by_age: Vec<CookieKeys>,
    spec_keys: spec::Keys,
    identity: RememberingKey,
    ring: KeyRing,
}

/// A reply, and the session key that came with it.
pub type Answer = (Vec<u8>, Option<[u8; 32]>);

/// The KEM, run once for each ciphertext, since thousands of queries here share one.
struct RememberingKey {
    hash: [u8; 32],
    key: PreparedKey,
    results: RefCell<HashMap<Vec<u8>, Option<Key>>>,
}

impl Identities for RememberingKey {
    fn decapsulate(&self, hash: &[u8; 32], ciphertext: &[u8]) -> Result<Key, DropReason> {
        if *hash != self.hash {
            return Err(DropReason::UnknownIdentity);
        }
        let mut results = self.results.borrow_mut();
        let entry = results.entry(ciphertext.to_vec());
        let key = entry.or_insert_with(|| self.key.decapsulate(ciphertext).ok());
        key.clone().ok_or(DropReason::BadCiphertext)
    }
}

impl World {
    pub fn new(driver_params: &Params) -> World {
        let (params, keys) = (spec_params(driver_params), pair(driver_params, 0));
        let hash = keys.public.hash();
        let mut seeds = (0..)
            .map(|number| expand_array(&format!("E {number}")))
            .filter(|seed| seed_is_valid(&params, seed));
        let clients = (0..CLIENTS).map(|number| {
            let (ciphertext, key) = keys.public.encapsulate(&seed(&format!("S {number}"))).unwrap();
            Client {
                key_source: [&hash[..], &ciphertext].concat(),
                secrets: Secrets { packet_key: *key.expose(), seed: seeds.next().unwrap() },
                prefix: expand_array(&format!("N {number}")),
            }
        });
        let clients = clients.collect();

        let (mut hasher, mut ring) = (Hasher::new(Backend::best()).unwrap(), KeyRing::default());
        let random = expand_array("s 0");
        let mut keys_by_age = vec![first_keys(&random)];
        let mut current = CookieKey::first(&Secret::from(&random));
        ring.advance(&current, &mut hasher);
        for number in 1..KEY_HISTORY {
            let random = expand_array(&format!("s {number}"));
            keys_by_age.insert(0, rotate_fresh(&keys_by_age[0], &random));
            current = current.rotate_fresh(&Secret::from(&random));
            ring.advance(&current, &mut hasher);
        }

        let secret_key = keys.secret.expose().to_vec();
        let identities = vec![Identity { public_key_hash: hash, secret_key }];
        World {
            driver_params: *driver_params,
            params,
            clients,
            spec_keys: spec::Keys { identities, cookie_keys: keys_by_age[0] },
            keys_by_age,
            identity: RememberingKey { hash, key: keys.secret.prepare(), results: <_>::default() },
            ring,
        }
    }

    pub fn servers(&self, backends: impl IntoIterator<Item = Backend>) -> Vec<Server> {
        let server = |backend| Server::new(&self.driver_params, backend).unwrap();
        backends.into_iter().map(server).collect()
    }

    /// What the driver makes of each datagram of a batch.
    pub fn answer(
        &self,
        server: &mut Server,
        batch: &[Vec<u8>],
    ) -> Vec<Result<Answer, DropReason>> {
        let keys = Keys { identities: &self.identity, ring: &self.ring };
        let queries: Vec<_> = batch.iter().map(Vec::as_slice).collect();
        let mut outcomes = vec![None; batch.len()];
        server.answer(keys, Key::from(&[7; 32]), &queries, |index, outcome| {
            let answer = outcome
                .map(|reply| (reply.datagram.to_vec(), reply.session_key.map(|key| *key.expose())));
            assert!(outcomes[index].replace(answer).is_none(), "delivered twice");
        });
        outcomes.into_iter().map(|outcome| outcome.expect("delivered")).collect()
    }

    /// Requires every server to treat `batch` as the spec does. Returns each datagram's phase or
    /// drop reason.
    pub fn compare(&self, servers: &mut [Server], batch: &[Vec<u8>]) -> Vec<String> {
        let outcomes = self.answer(&mut servers[0], batch);
        for server in &mut servers[1..] {
            assert_eq!(self.answer(server, batch), outcomes, "the back ends differ");
        }
        let mut draws = HashSet::new();
        let judge = |(datagram, outcome): (&Vec<u8>, Result<Answer, DropReason>)| {
            let respond =
                |drawn| spec::respond_or_drop(&self.params, &self.spec_keys, drawn, datagram);
            let (reply, session_key) = match outcome {
                Ok(answer) => answer,
                Err(reason) => {
                    let expected = respond(&Randomness { seed: [0; _], prefix: [0; _] }).err();
                    assert_eq!(format!("{:?}", Some(reason)), format!("{expected:?}"));
                    return format!("{reason:?}");
                }
            };
            let query = spec::classify(&self.params, datagram).expect("the spec answers too");
            let drawn = self.draws_behind(query.position, &reply);
            assert!(draws.insert(drawn.prefix.to_vec()), "a nonce is repeated");
            if query.position == Position::Open {
                assert!(seed_is_valid(&self.params, &drawn.seed));
                assert!(draws.insert(drawn.seed.to_vec()), "a seed is repeated");
            }
            assert_eq!(respond(&drawn), Ok(reply));
            let finishes = query.position == Position::Finish;
            assert_eq!(session_key, finishes.then(|| self.session_key(&query)));
            format!("{:?}", query.position).split('(').next().unwrap().to_owned()
        };
        batch.iter().zip(outcomes).map(judge).collect()
    }

    /// What the driver drew for a reply, read back from the reply.
    fn draws_behind(&self, position: Position, reply: &[u8]) -> Randomness {
        let open =
            |client: &Client| open_reply(&self.params, &client.secrets.packet_key, position, reply);
        let (prefix, body) = self.clients.iter().find_map(open).expect("a client's reply");
        let seed = match position {
            Position::Open => open_cookie0(&self.keys_by_age[0], &prefix, &body).unwrap().seed,
            _ => [0; _],
        };
        Randomness { seed, prefix }
    }

    fn session_key(&self, query: &spec::Query) -> [u8; 32] {
        let secrets = spec::open_cookie(&self.keys_by_age[0], query).unwrap();
        let syndrome = spec::open_query(query, &secrets.packet_key).unwrap();
        finalise(&self.params, &error_vector(&self.params, &secrets.seed), &syndrome).key
    }
}
