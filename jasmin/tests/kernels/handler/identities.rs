//! Identities whose KEMs give results that are simply known.

use mctiny_kernels::Key;
use mctiny_kernels::handler::{
    AddedSecrets, Identities, MlKem, MlKemCiphertext, MlKemKey, MlKemSeed,
};
use mctiny_kernels::params::Suite;

/// What it says of every hash and every ciphertext.
pub struct Known {
    pub suite: Option<Suite>,
    pub serves: bool,
    pub key: Option<[u8; 32]>,
    added: AddedSecrets,
}

impl Known {
    pub fn new(suite: Suite, key: [u8; 32]) -> Known {
        Known { suite: Some(suite), serves: true, key: Some(key), added: AddedSecrets::default() }
    }
}

impl Identities for Known {
    fn serves(&self, _suite: Suite) -> bool {
        self.serves
    }

    fn suite_of(&self, _hash: &[u8; 32]) -> Option<Suite> {
        self.suite
    }

    fn decapsulate(&self, _hash: &[u8; 32], _ciphertext: &[u8]) -> Option<Key> {
        self.key.as_ref().map(Key::from)
    }

    fn added_secrets(&self, _hash: &[u8; 32]) -> Option<&AddedSecrets> {
        Some(&self.added)
    }

    fn mlkem(&self) -> &dyn MlKem {
        self
    }
}

/// No byte of a result is zero, so that one which is not wiped shows.
impl MlKem for Known {
    fn public_key(&self, _seed: &MlKemSeed, key: &mut MlKemKey) {
        key.fill(1);
    }

    fn decapsulate(&self, seed: &MlKemSeed, _: &MlKemCiphertext, key: &mut MlKemKey) -> Key {
        self.public_key(seed, key);
        Key::from(&[2; _])
    }

    fn encapsulate(&self, _: &MlKemKey, _: &Key, _: &mut MlKemCiphertext) -> Option<Key> {
        unreachable!("a server encapsulates nothing")
    }
}
