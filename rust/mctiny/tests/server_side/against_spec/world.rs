//! One set of keys and clients, in the forms that the driver and the spec take.

use mctiny::identity::{PreparedIdentity, SecretIdentity};
use mctiny::mlkem::MlKem768;
use mctiny::params::SETS;
use mctiny::{Backend, Key, Kind, Params, Secret, Suite};
use mctiny_core::cookie_keys::{CookieKey, KeyRing};
use mctiny_core::hybrid::{AddedSecrets, MlKem};
use mctiny_core::kernels::Hasher;
use mctiny_core::server::{BATCH, DropReason, Endpoint, Identities, Keys, Outcome};
use mctiny_spec::cookie::Secrets;
use mctiny_spec::nonce::Prefix;
use mctiny_spec::rotation::{CookieKeys, first_keys, rotate_fresh};
use mctiny_spec::seed::seed_is_valid;
use mctiny_spec::{endpoint, hybrid, psk::Clients, server};
use mctiny_testkit::{Identity, expand_array, spec_params};
use std::cell::RefCell;
use std::collections::HashMap;

pub const CLIENTS: usize = 4;
/// Cookie keys that the server has had. The oldest two have left its window.
pub const KEY_HISTORY: usize = 10;

pub struct Client {
    /// The KEM ciphertext.
    pub ciphertext: Vec<u8>,
    /// Its packet key serves in every phase, so also as S0 and S1 of the hybrid suite.
    pub secrets: Secrets,
    pub prefix: Prefix,
}

pub struct World {
    pub driver_params: Params,
    pub params: mctiny_spec::Params,
    /// Those that the server has an identity of.
    pub suites: Vec<Suite>,
    /// The hash of each suite's identity, served or not.
    pub hashes: [[u8; 32]; 2],
    pub clients: Vec<Client>,
    pub spec_keys: endpoint::Keys,
    /// The cookie keys now, one rotation ago, and so on.
    keys_by_age: Vec<CookieKeys>,
    identity: PreparedIdentity,
    /// The KEM runs once for each ciphertext, since thousands of queries here share one.
    decapsulated: RefCell<HashMap<Vec<u8>, Option<Key>>>,
    ring: KeyRing,
}

/// A reply, and what came with it.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub phase: Kind,
    pub datagram: Vec<u8>,
    pub session_key: Option<[u8; 32]>,
}

/// The two identities share their McEliece key.
impl Identities for World {
    fn decapsulate(&self, hash: &[u8; 32], ciphertext: &[u8]) -> Result<Key, DropReason> {
        if !self.suites.iter().any(|&suite| self.holds(suite, hash)) {
            return Err(DropReason::UnknownIdentity);
        }
        let mut results = self.decapsulated.borrow_mut();
        let entry = results.entry(ciphertext.to_vec());
        let key = entry.or_insert_with(|| self.identity.mceliece.decapsulate(ciphertext).ok());
        key.clone().ok_or(DropReason::BadCiphertext)
    }

    fn serves(&self, suite: Suite) -> bool {
        self.suites.contains(&suite)
    }

    fn suite_of(&self, hash: &[u8; 32]) -> Option<Suite> {
        self.suites.iter().copied().find(|&suite| self.holds(suite, hash))
    }

    fn mlkem(&self) -> &dyn MlKem {
        &MlKem768
    }

    fn added_secrets(&self, hash: &[u8; 32]) -> Option<&AddedSecrets> {
        self.identity.added.as_deref().filter(|_| self.holds(Suite::Hybrid, hash))
    }
}

impl World {
    pub fn new(driver_params: &Params, suites: &[Suite]) -> World {
        let (params, keys) = (
            spec_params(driver_params),
            Identity::plain(SETS.iter().find(|set| set.kem == driver_params.kem).unwrap(), 0),
        );
        let mut seeds = (0..)
            .map(|number| expand_array(&format!("E {number}")))
            .filter(|seed| seed_is_valid(&params, seed));
        let clients = (0..CLIENTS).map(|number| {
            let (ciphertext, key) =
                keys.public.encapsulate(&(&expand_array(&format!("S {number}"))).into()).unwrap();
            Client {
                ciphertext,
                secrets: Secrets { packet_key: *key.expose(), seed: seeds.next().unwrap() },
                prefix: expand_array(&format!("N {number}")),
            }
        });
        let clients = clients.collect();

        let (mut hasher, mut ring) = (
            Hasher::new(Backend::best()).unwrap(),
            KeyRing::new(None, &mut Hasher::new(Backend::best()).unwrap()),
        );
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
        let plain = server::Identity { public_key_hash: keys.public.hash(), secret_key };
        let hybrid =
            Identity::hybrid(SETS.iter().find(|set| set.kem == driver_params.kem).unwrap())
                .hybrid
                .clone()
                .unwrap();
        let identity = SecretIdentity::from_bytes(driver_params, &hybrid.files.secret_key).unwrap();
        World {
            driver_params: *driver_params,
            params,
            suites: suites.to_vec(),
            hashes: [plain.public_key_hash, hybrid.public.public_key_hash],
            clients,
            spec_keys: endpoint::Keys {
                plain: Vec::from_iter(suites.contains(&Suite::Plain).then_some(plain)),
                hybrid: Vec::from_iter(suites.contains(&Suite::Hybrid).then_some(hybrid.secret)),
                public_keys: Vec::new(),
                clients: Clients::Anyone,
                cookie_keys: keys_by_age[0],
            },
            keys_by_age,
            identity: identity.prepare(),
            decapsulated: RefCell::default(),
            ring,
        }
    }

    fn holds(&self, suite: Suite, hash: &[u8; 32]) -> bool {
        self.suites.contains(&suite) && *hash == self.hashes[suite as usize]
    }

    /// A suite's cookie keys, `age` rotations ago.
    pub fn cookie_keys(&self, suite: Suite, age: usize) -> CookieKeys {
        match suite {
            Suite::Plain => self.keys_by_age[age],
            Suite::Hybrid => hybrid::cookie::cookie_keys(&self.keys_by_age[age]),
        }
    }

    pub fn servers(&self, backends: impl IntoIterator<Item = Backend>) -> Vec<Endpoint> {
        let server = |backend| Endpoint::new(&self.driver_params, backend).unwrap();
        backends.into_iter().map(server).collect()
    }

    /// What the driver makes of each datagram of a batch.
    pub fn answer(
        &self,
        server: &mut Endpoint,
        batch: &[Vec<u8>],
    ) -> Vec<Result<Answer, DropReason>> {
        let keys = Keys { identities: self, ring: &self.ring };
        let queries: Vec<_> = batch.iter().map(Vec::as_slice).collect();
        let mut outcomes = vec![None; batch.len()];
        for (number, (queries, outcomes)) in
            (7..).zip(queries.chunks(BATCH).zip(outcomes.chunks_mut(BATCH)))
        {
            server.respond(
                keys,
                Key::from(&[number; 32]),
                queries,
                &mut |index: usize, outcome: Outcome| {
                    let answer = outcome.map(|reply| Answer {
                        phase: reply.kind,
                        datagram: reply.datagram.to_vec(),
                        session_key: reply.session_key.map(|key| *key.expose()),
                    });
                    assert!(outcomes[index].replace(answer).is_none(), "delivered twice");
                },
            );
        }
        outcomes.into_iter().map(|outcome| outcome.expect("delivered")).collect()
    }
}
