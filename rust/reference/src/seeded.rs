//! Repeatable stand-ins for randomness, each named by a label.

use mctiny_spec::Params;
use mctiny_spec::bytes::Key;
use mctiny_spec::kem::{self, KemError};
use mctiny_spec::partial::Encapsulation;
use mctiny_spec::seed::seed_is_valid;
use mctiny_spec::shake::shake256;

/// Enough for any set whose error vectors are not almost impossible to sample.
const MAX_DRAWS: usize = 100_000;

/// The bytes that a label stands for: the first `len` of SHAKE256(label).
pub fn expand(label: &str, len: usize) -> Vec<u8> {
    shake256(label.as_bytes(), len)
}

/// [`expand`], as an array.
pub fn expand_array<const N: usize>(label: &str) -> [u8; N] {
    expand(label, N).try_into().expect("N bytes were asked for")
}

/// Candidates for E, up to and including the first valid one.
pub fn seeds_until_valid(params: &Params, label: &str) -> Vec<Key> {
    let seed = |draw| expand_array(&format!("{label}/{draw}"));
    let valid = (0..MAX_DRAWS).find(|&draw| seed_is_valid(params, &seed(draw)));
    (0..=valid.expect("almost no seed is valid for this set")).map(seed).collect()
}

/// An encapsulation, after the random bytes of the attempt that succeeded.
pub fn encapsulate(params: &Params, public_key: &[u8], label: &str) -> (Vec<u8>, Encapsulation) {
    for draw in 0..MAX_DRAWS {
        let random = expand(&format!("{label}/{draw}"), kem::fixed_weight_bytes(params));
        match kem::encapsulate(params, public_key, &random) {
            Err(KemError::BadRandomness) => {}
            result => return (random, result.expect("a well-formed public key")),
        }
    }
    panic!("almost no attempt to encapsulate succeeds for this set")
}
