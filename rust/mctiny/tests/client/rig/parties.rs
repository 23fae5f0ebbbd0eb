//! The real core server and real exchanges, from seeds, with no sockets.

use super::link::Dice;
use mctiny::client::KeyPair;
use mctiny::kem::{self, PreparedKey, PublicKey, SecretKey};
use mctiny::mlkem::MlKem768;
use mctiny::params::{HASH_BYTES, SETS};
use mctiny::{Backend, Key, Params, Secret, Suite};
use mctiny_core::client::{Exchange, HybridOpening, Opening};
use mctiny_core::cookie_keys::{CookieKey, KeyRing};
use mctiny_core::hybrid::{AddedSecrets, MlKem};
use mctiny_core::kernels::{Curve, Hasher};
use mctiny_core::server::{self, DropReason, Endpoint, Identities};
use std::sync::OnceLock;

/// A set's test keys. Generating one takes longer than a whole exchange, so all tests share them.
pub struct Keys {
    pub params: &'static Params,
    pub server_public: PublicKey,
    server_hash: [u8; HASH_BYTES],
    pub server_secret: PreparedKey,
    short_term: KeyPair,
    /// The rest of a hybrid identity.
    added: Option<AddedSecrets>,
}

impl Keys {
    pub fn of(params: &'static Params) -> &'static Keys {
        Keys::in_suite(Suite::Plain, params)
    }

    pub fn in_suite(suite: Suite, params: &'static Params) -> &'static Keys {
        static KEYS: [[OnceLock<Keys>; 2]; SETS.len()] =
            [const { [const { OnceLock::new() }; _] }; _];
        let index = SETS.iter().position(|set| set == params).expect("a set of this build");
        KEYS[index][suite as usize].get_or_init(|| {
            let generate = |seed| kem::generate(&params.kem, &Key::from(&[seed; _])).unwrap();
            let ((server_public, server_secret), (public, secret)) = (generate(1), generate(2));
            Keys {
                params,
                server_hash: server_public.hash(),
                server_public,
                server_secret: server_secret.prepare(),
                short_term: KeyPair(public, secret),
                added: (suite == Suite::Hybrid).then(|| AddedSecrets {
                    seed: Secret::from(&[3; _]),
                    scalar: Key::from(&[4; _]),
                }),
            }
        })
    }

    pub fn short_term(&self) -> KeyPair {
        let KeyPair(public, secret) = &self.short_term;
        KeyPair(public.clone(), SecretKey::from_bytes(&self.params.kem, secret.expose()).unwrap())
    }

    pub fn opening(&self, seed: u64) -> Opening {
        let mut dice = Dice(seed);
        let (ciphertext, packet_key) =
            self.server_public.encapsulate(&Key::from(&dice.bytes())).unwrap();
        Opening { server_key_hash: self.server_hash, ciphertext, packet_key, prefix: dice.bytes() }
    }

    pub fn exchange(&self, seed: u64) -> Exchange<KeyPair> {
        let (backend, opening) = (Backend::best(), self.opening(seed));
        let Some(secrets) = &self.added else {
            return Exchange::new(self.params, backend, opening, self.short_term()).unwrap();
        };
        let (mut dice, mut mlkem_key) = (Dice(!seed), [0; _]);
        MlKem768.public_key(&secrets.seed, &mut mlkem_key);
        let added = HybridOpening {
            mlkem: &MlKem768,
            mlkem_key: &mlkem_key,
            x25519_key: &Curve::new(backend).unwrap().public_key(secrets.scalar.expose()),
            opening_scalar: Key::from(&dice.bytes()),
            reopening_random: Key::from(&dice.bytes()),
            deposit_random: Key::from(&dice.bytes()),
            combining_scalar: Key::from(&dice.bytes()),
        };
        Exchange::hybrid(self.params, backend, opening, added, self.short_term()).unwrap()
    }
}

impl Identities for Keys {
    fn decapsulate(&self, hash: &[u8; HASH_BYTES], ciphertext: &[u8]) -> Result<Key, DropReason> {
        if *hash != self.server_hash {
            return Err(DropReason::UnknownIdentity);
        }
        self.server_secret.decapsulate(ciphertext).map_err(|_| DropReason::BadCiphertext)
    }

    fn serves(&self, suite: Suite) -> bool {
        self.added.is_some() == (suite == Suite::Hybrid)
    }

    fn suite_of(&self, hash: &[u8; 32]) -> Option<Suite> {
        Suite::ALL.into_iter().find(|&suite| self.serves(suite) && *hash == self.server_hash)
    }

    fn mlkem(&self) -> &dyn MlKem {
        &MlKem768
    }

    fn added_secrets(&self, hash: &[u8; HASH_BYTES]) -> Option<&AddedSecrets> {
        self.added.as_ref().filter(|_| *hash == self.server_hash)
    }
}

pub struct CoreServer {
    keys: &'static Keys,
    server: Endpoint,
    ring: KeyRing,
    cookie_key: CookieKey,
    dice: Dice,
    /// Every Z that it has derived.
    pub session_keys: Vec<Key>,
}

impl CoreServer {
    pub fn new(keys: &'static Keys, seed: u64) -> CoreServer {
        let mut dice = Dice(!seed);
        let mut server = CoreServer {
            keys,
            server: Endpoint::new(keys.params, Backend::best()).unwrap(),
            ring: KeyRing::new(None, &mut Hasher::new(Backend::best()).unwrap()),
            cookie_key: CookieKey::first(&Secret::from(&dice.bytes())),
            dice,
            session_keys: Vec::new(),
        };
        server.rotate(1);
        server
    }

    pub fn rotate(&mut self, times: usize) {
        let mut hasher = Hasher::new(Backend::best()).unwrap();
        for _ in 0..times {
            self.cookie_key = self.cookie_key.rotate_fresh(&Secret::from(&self.dice.bytes()));
            self.ring.advance(&self.cookie_key, &mut hasher);
        }
    }

    pub fn answer(&mut self, query: &[u8]) -> Option<Vec<u8>> {
        let keys = server::Keys { identities: self.keys, ring: &self.ring };
        let mut datagram = None;
        self.server.respond(
            keys,
            Key::from(&self.dice.bytes()),
            &[query],
            &mut |_, outcome: server::Outcome| {
                if let Ok(reply) = outcome {
                    datagram = Some(reply.datagram.to_vec());
                    self.session_keys.extend(reply.session_key.cloned());
                }
            },
        );
        datagram
    }

    pub fn holds(&self, key: &Key) -> bool {
        self.session_keys.iter().any(|held| held.equals(key))
    }
}
