//! Seeded identities. Generating one takes longer than a whole exchange, so all tests share them.

use mctiny::kem::{self, PublicKey, SecretKey};
use mctiny::params::SETS;
use mctiny::{Key, Params, Suite};
use mctiny_reference::{expand_array, hybrid, spec_params};
use mctiny_spec::kem::KeyPair;
use std::sync::OnceLock;

/// The quickest set, for tests that any would serve.
pub const SMALL: &Params = &SETS[0];

/// A long-term identity of either suite, in the forms that the driver and the spec take.
pub struct Identity {
    pub params: &'static Params,
    pub spec: mctiny_spec::Params,
    /// The bytes of the two key files.
    pub files: KeyPair,
    pub hash: [u8; 32],
    /// The name of both files.
    pub name: String,
    /// The McEliece keys.
    pub public: PublicKey,
    pub secret: SecretKey,
    /// All keys of a hybrid identity.
    pub hybrid: Option<hybrid::Server>,
}

impl Identity {
    /// One of a set's two plain identities. The second's keys also serve clients as short-term ones.
    pub fn plain(params: &Params, which: usize) -> &'static Identity {
        Identity::cached(params, which, |params| {
            Identity::generate(params, &expand_array(&format!("pair {which}")))
        })
    }

    /// Its McEliece key is that of the set's first plain identity.
    pub fn hybrid(params: &Params) -> &'static Identity {
        let plain = Identity::plain(params, 0);
        Identity::cached(params, 2, |params| {
            Identity::of(params, hybrid::Server::new(&plain.spec, &plain.files, "identity").files)
        })
    }

    pub fn in_suite(params: &Params, suite: Suite) -> &'static Identity {
        if suite == Suite::Hybrid { Identity::hybrid(params) } else { Identity::plain(params, 0) }
    }

    fn cached(params: &Params, at: usize, make: impl Fn(&'static Params) -> Self) -> &'static Self {
        static ALL: [[OnceLock<Identity>; 3]; SETS.len()] =
            [const { [const { OnceLock::new() }; _] }; _];
        let set = SETS.iter().position(|set| set == params).expect("a set of this build");
        ALL[set][at].get_or_init(|| make(&SETS[set]))
    }

    /// A plain one, by the driver's KEM.
    pub fn generate(params: &'static Params, seed: &[u8; 32]) -> Identity {
        let (public, secret) = kem::generate(&params.kem, &Key::from(seed)).unwrap();
        let (public_key, secret_key) = (public.as_bytes().into(), secret.expose().into());
        Identity::of(params, KeyPair { public_key, secret_key })
    }

    /// The one with these files.
    pub fn of(params: &'static Params, files: KeyPair) -> Identity {
        let (kem, spec) = (&params.kem, spec_params(params));
        let (public, added) = files.public_key.split_at(kem.public_key_bytes());
        let secret = &files.secret_key[..kem.secret_key_bytes()];
        let hash = mctiny_spec::shake::hash(&files.public_key);
        Identity {
            params,
            spec,
            hash,
            name: hex::encode(hash),
            public: PublicKey::from_bytes(kem, public).unwrap(),
            secret: SecretKey::from_bytes(kem, secret).unwrap(),
            hybrid: (!added.is_empty()).then(|| hybrid::Server::from_files(&spec, files.clone())),
            files,
        }
    }

    pub fn suite(&self) -> Suite {
        if self.hybrid.is_some() { Suite::Hybrid } else { Suite::Plain }
    }

    /// The secret key as the 2019 software stored it.
    pub fn legacy_secret_key(&self) -> Vec<u8> {
        let bytes = &self.secret.expose()[40..];
        let (code, rejection_string) = bytes.split_at(bytes.len() - self.params.kem.n / 8);
        [rejection_string, code].concat()
    }
}
