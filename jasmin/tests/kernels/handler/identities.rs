//! Identities that have one McEliece key for each KEM, and an ML-KEM whose results are simply known.

use mctiny_kernels::handler::{
    AddedSecrets, Identities, MlKem, MlKemCiphertext, MlKemKey, MlKemSeed,
};
use mctiny_kernels::params::{DEFAULT, KemParams, Params, Suite};
use mctiny_kernels::{Backend, Decapsulator, Key};
use mctiny_reference::{keyless, spec_params};
use std::sync::Mutex;

/// As bytes, and prepared.
type SecretKey = (Vec<u8>, Decapsulator);

/// The key that all identities of this KEM have. A toy set has none.
pub fn mceliece_key(kem: &KemParams) -> Option<&'static SecretKey> {
    static MADE: Mutex<Vec<(KemParams, &SecretKey)>> = Mutex::new(Vec::new());
    KemParams::standard().find(|it| (it.m, it.n, it.t) == (kem.m, kem.n, kem.t))?;
    let mut made = MADE.lock().unwrap();
    if !made.iter().any(|(its, _)| its == kem) {
        let bytes = keyless::secret_key(&spec_params(&Params { kem: *kem, ..*DEFAULT }));
        let prepared = Decapsulator::new(kem, Backend::best(), &bytes).unwrap();
        made.push((*kem, Box::leak(Box::new((bytes, prepared)))));
    }
    made.iter().find(|(its, _)| its == kem).map(|&(_, key)| key)
}

/// What it says of every hash.
pub struct Known {
    pub suite: Option<Suite>,
    pub serves: bool,
    pub key: Option<&'static Decapsulator>,
    added: AddedSecrets,
}

impl Known {
    pub fn new(suite: Suite, kem: &KemParams) -> Known {
        let key = mceliece_key(kem).map(|(_, prepared)| prepared);
        Known { suite: Some(suite), serves: true, key, added: AddedSecrets::default() }
    }
}

impl Identities for Known {
    fn serves(&self, _suite: Suite) -> bool {
        self.serves
    }

    fn suite_of(&self, _hash: &[u8; 32]) -> Option<Suite> {
        self.suite
    }

    fn mceliece_key(&self, _hash: &[u8; 32]) -> Option<&Decapsulator> {
        self.key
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
