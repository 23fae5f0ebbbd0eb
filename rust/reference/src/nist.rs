//! NIST's known answers: the randomness behind those of the KEM, and those of SLH-DSA.

use crate::json::{Fields, Value};
use aes::Aes256;
use aes::cipher::{BlockCipherEncrypt, KeyInit};

/// The length of the generator's seed.
pub const SEED_BYTES: usize = 48;

/// The generator of NIST's test programs: SP 800-90A's CTR_DRBG on AES-256, with no derivation
/// function.
pub struct Drbg {
    key: [u8; 32],
    counter: u128,
}

impl Drbg {
    /// `seed` has [`SEED_BYTES`].
    pub fn new(seed: &[u8]) -> Drbg {
        let mut drbg = Drbg { key: [0; 32], counter: 0 };
        drbg.update(seed);
        drbg
    }

    fn stream(&mut self, len: usize) -> Vec<u8> {
        let cipher = Aes256::new(&self.key.into());
        let blocks = std::iter::repeat_with(|| {
            self.counter = self.counter.wrapping_add(1);
            let mut block = self.counter.to_be_bytes().into();
            cipher.encrypt_block(&mut block);
            block
        });
        blocks.flatten().take(len).collect()
    }

    fn update(&mut self, input: &[u8]) {
        let state = mctiny_spec::bytes::xor(input, &self.stream(SEED_BYTES));
        self.key = state[..32].try_into().unwrap();
        self.counter = u128::from_be_bytes(state[32..].try_into().unwrap());
    }

    /// What one call of `randombytes` gives.
    pub fn draw(&mut self, len: usize) -> Vec<u8> {
        let bytes = self.stream(len);
        self.update(&[0; SEED_BYTES]);
        bytes
    }
}

/// The cases of SLH-DSA-SHAKE-128s. Each has an `id`, a `public_key`, a `context`, a `message`, a
/// `signature` of about the right length, and whether that is `valid`.
pub fn slh_dsa_cases() -> Vec<Value> {
    let path = crate::workspace_root().join("spec/tests/nist-slh-dsa.json");
    crate::vectors::read(&path).list("cases").to_vec()
}
