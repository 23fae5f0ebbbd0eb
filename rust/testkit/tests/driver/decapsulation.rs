//! Both of our decapsulators against the spec and `pq-mceliece`, for all five sizes, with
//! and without confirmation.

mod errors;
mod nist;
mod zero_runs;

use mctiny::params::{BUILT_IN, KemParams, Params};
use mctiny::{Backend, kem};
use mctiny_core::kernels::Decapsulator;
use mctiny_spec::bytes::{Key, pack};
use mctiny_spec::kem::secret_key::{self, SecretKey};
use mctiny_spec::kem::{self as spec, KeyPair};
use mctiny_spec::partial::finalise;
use mctiny_spec::shake::hash;
use mctiny_testkit::{expand, expand_array, report_skipped, spec_params};
use pq_mceliece::{Algorithm, PreparedDecapsulationKey};
use std::sync::LazyLock;

/// The scalar back end has the portable decapsulator.
static BACK_ENDS: LazyLock<&[Backend]> = LazyLock::new(|| {
    if Backend::Avx2.is_available() {
        return &[Backend::Avx2, Backend::Portable];
    }
    report_skipped("this machine cannot run the AVX2 decapsulator");
    &[Backend::Portable]
});

/// One size of the KEM, with a key whose support has the field's zero.
struct Size {
    /// With confirmation and without.
    sets: [Params; 2],
    params: mctiny_spec::Params,
    pair: KeyPair,
    parsed: SecretKey,
    /// The position whose support is 0. It is a column of T.
    zero: usize,
}

static SIZES: LazyLock<[Size; 5]> = LazyLock::new(|| {
    [3488, 4608, 6688, 6960, 8192]
        .map(|n| Size::new(BUILT_IN.iter().find(|set| set.kem.n == n).expect("a standard length")))
});

impl Size {
    fn new(set: &Params) -> Size {
        let params = spec_params(set);
        let sets = [true, false]
            .map(|confirmation| Params { kem: KemParams { confirmation, ..set.kem }, ..*set });
        let attempt = |draw| {
            let pair = generate(set, &expand_array(&format!("decapsulation/{draw}")));
            let parsed = secret_key::parse(&params, &pair.secret_key).unwrap();
            let zero = (params.rows()..params.n).find(|&at| parsed.ordering[at] == 0)?;
            Some(Size { sets, params, pair, parsed, zero })
        };
        (0..100).find_map(attempt).expect("at least one key in three suits")
    }

    /// The secret key, with two elements of the field in each other's places.
    fn swapped(&self, first: usize, second: usize) -> SecretKey {
        let mut key = self.parsed.clone();
        key.ordering.swap(first, second);
        key
    }
}

/// By the driver, and so in the `f` variant.
fn generate(set: &Params, seed: &Key) -> KeyPair {
    let (public, secret) = kem::generate(&set.kem, &seed.into()).unwrap();
    KeyPair { public_key: public.as_bytes().into(), secret_key: secret.expose().into() }
}

/// `positions`, in the order that `label` stands for.
fn shuffled(label: &str, positions: impl Iterator<Item = usize>) -> Vec<usize> {
    let positions = Vec::from_iter(positions);
    let random = expand(label, 8 * positions.len());
    let mut pairs = Vec::from_iter(random.chunks(8).zip(positions));
    pairs.sort_unstable();
    pairs.into_iter().map(|(_, position)| position).collect()
}

/// The vector of `len` bits with ones at `positions`.
fn vector(len: usize, positions: &[usize]) -> Vec<u8> {
    let mut bits = vec![false; len];
    positions.iter().for_each(|&position| bits[position] = true);
    pack(&bits)
}

/// Every decapsulator, with one secret key.
struct Holders<'a> {
    set: &'a Params,
    params: mctiny_spec::Params,
    secret_key: &'a [u8],
    ours: Vec<Decapsulator>,
    /// It lacks mceliece348864 with confirmation, which no standard has.
    theirs: Option<PreparedDecapsulationKey>,
    /// The spec's decoder is by far the slowest.
    with_spec: bool,
}

impl<'a> Holders<'a> {
    fn new(set: &'a Params, secret_key: &'a [u8]) -> Holders<'a> {
        let load = |backend: Backend| {
            let decapsulator = Decapsulator::new(&set.kem, backend, secret_key).unwrap();
            assert_eq!(decapsulator.backend(), backend);
            decapsulator
        };
        let theirs = set.kem.is_standard().then(|| {
            let algorithm: Algorithm = format!("{}f", set.kem).parse().unwrap();
            algorithm.decapsulation_key_from_bytes(secret_key).unwrap().prepare()
        });
        Holders {
            set,
            params: spec_params(set),
            secret_key,
            ours: BACK_ENDS.iter().copied().map(load).collect(),
            theirs,
            with_spec: true,
        }
    }

    /// Requires that all give `expected`, or that all refuse the ciphertext if it is `None`.
    fn give(&self, case: &str, ciphertext: &[u8], expected: Option<Key>) {
        let case = format!("{}, {case}", self.set.kem);
        if self.with_spec {
            let key = spec::decapsulate(&self.params, self.secret_key, ciphertext);
            assert_eq!(key.ok(), expected, "the spec, {case}");
        }
        if let Some(theirs) = &self.theirs {
            let parsed = theirs.algorithm().ciphertext_from_bytes(ciphertext);
            let key = parsed.and_then(|parsed| theirs.decapsulate(&parsed)).ok();
            let key: Option<Key> = key.map(|it| it.value().try_into().unwrap());
            assert_eq!(key, expected, "pq-mceliece, {case}");
        }
        for decapsulator in &self.ours {
            let key = decapsulator.decapsulate(ciphertext).ok();
            assert_eq!(key.map(|key| *key.expose()), expected, "{decapsulator:?}, {case}");
        }
    }

    /// Requires the key of implicit rejection.
    fn reject(&self, case: &str, ciphertext: &[u8]) {
        let (_, s) = self.secret_key.split_at(self.secret_key.len() - self.params.error_bytes());
        self.give(case, ciphertext, Some(hash(&[&[0], s, ciphertext].concat())));
    }

    /// Sends the error vector with ones at `positions`, which holds a key if there are t of them.
    fn decode(&self, case: &str, positions: &[usize], syndrome: &[u8]) {
        let sent = finalise(&self.params, &vector(self.params.n, positions), syndrome);
        if positions.len() == self.params.t {
            self.give(case, &sent.ciphertext, Some(sent.key));
        } else {
            self.reject(case, &sent.ciphertext);
        }
    }
}
