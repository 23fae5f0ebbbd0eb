//! Tests of the kernels beyond the vectors. They are one program, because linking is slow.

mod boxes;
#[cfg(jasmin)]
mod clearing;
mod curve;
mod decapsulation;
mod encryption;
mod handler;
mod hashes;
#[cfg(jasmin)]
mod poly1305;
mod wiping;

use mctiny_reference::expand;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The same `cases` inputs at every run.
fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(6960119);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// What an output buffer holds beforehand, so that a byte which is not written shows.
const UNWRITTEN: u8 = 0xa5;

/// A recipe for bytes, which is short to print when a case fails.
#[derive(Clone, Copy, Debug)]
enum Filling {
    Random(u32),
    /// About one bit in eight is set.
    Sparse(u32),
    Constant(u8),
}

impl Filling {
    fn any() -> impl Strategy<Value = Filling> {
        prop_oneof![
            6 => any::<u32>().prop_map(Filling::Random),
            1 => any::<u32>().prop_map(Filling::Sparse),
            1 => prop::sample::select(&[0, 0xff][..]).prop_map(Filling::Constant),
        ]
    }

    /// `purpose` tells apart the uses of one filling.
    fn bytes(self, purpose: &str, len: usize) -> Vec<u8> {
        let random = |seed: u32, len| expand(&format!("{purpose}/{seed}"), len);
        match self {
            Filling::Random(seed) => random(seed, len),
            Filling::Sparse(seed) => {
                random(seed, 3 * len).chunks(3).map(|x| x[0] & x[1] & x[2]).collect()
            }
            Filling::Constant(byte) => vec![byte; len],
        }
    }

    fn array<const N: usize>(self, purpose: &str) -> [u8; N] {
        self.bytes(purpose, N).try_into().unwrap()
    }
}
