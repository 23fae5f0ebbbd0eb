//! The driver's long-term keys.

use crate::{Identity, SMALL};
use mctiny::identity::SecretIdentity;
use mctiny::state::LongTermKeys;
use mctiny::{Backend, Key, Suite};
use mctiny_core::hybrid::{AddedSecrets, MlKem};
use mctiny_core::server::Identities;
use std::cell::RefCell;
use std::collections::HashMap;

/// The KEM runs once for each hash and ciphertext, since thousands of queries can share them.
pub struct Remembered(LongTermKeys, RefCell<HashMap<Vec<u8>, Option<Key>>>);

impl Remembered {
    pub fn new(identities: &[&Identity]) -> Remembered {
        let prepare = |it: &&Identity| {
            let secret = SecretIdentity::from_bytes(it.params, &it.files.secret_key).unwrap();
            (it.hash, secret.prepare(Backend::best()).into())
        };
        let params = identities.first().map_or(SMALL, |identity| identity.params);
        Remembered(
            LongTermKeys::new(params, identities.iter().map(prepare).collect()),
            <_>::default(),
        )
    }
}

impl Identities for Remembered {
    fn decapsulate(&self, hash: &[u8; 32], ciphertext: &[u8]) -> Option<Key> {
        let mut results = self.1.borrow_mut();
        let entry = results.entry([hash, ciphertext].concat());
        entry.or_insert_with(|| self.0.decapsulate(hash, ciphertext)).clone()
    }

    fn serves(&self, suite: Suite) -> bool {
        self.0.serves(suite)
    }

    fn suite_of(&self, hash: &[u8; 32]) -> Option<Suite> {
        self.0.suite_of(hash)
    }

    fn added_secrets(&self, hash: &[u8; 32]) -> Option<&AddedSecrets> {
        self.0.added_secrets(hash)
    }

    fn mlkem(&self) -> &dyn MlKem {
        self.0.mlkem()
    }
}
