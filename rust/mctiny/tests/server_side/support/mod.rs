//! What these tests share.

pub mod client;
pub mod hybrid;
pub mod isolation;
pub mod memory;
pub mod metrics;
pub mod path;
pub mod process;
pub mod session;
pub mod state;
pub mod trace;

use mctiny::kem::{self, PublicKey, SecretKey};
use mctiny::{Key, Params, params};
use mctiny_testkit::expand_array;
use std::sync::OnceLock;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// The quickest set, for tests that any would serve.
pub const SMALL: &Params = &params::SETS[0];
/// How long to wait for what must happen. Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Pair {
    pub public: PublicKey,
    pub secret: SecretKey,
    /// The name of both key files.
    pub name: String,
}

/// One of two fixed key pairs of a set.
pub fn pair(params: &Params, which: usize) -> &'static Pair {
    const SETS: usize = params::SETS.len();
    static PAIRS: [[OnceLock<Pair>; 2]; SETS] = [const { [const { OnceLock::new() }; 2] }; SETS];
    let set = params::SETS.iter().position(|set| set.kem == params.kem).unwrap();
    PAIRS[set][which].get_or_init(|| {
        let (public, secret) = kem::generate(&params.kem, &seed(&format!("pair {which}"))).unwrap();
        Pair { name: hex::encode(public.hash()), public, secret }
    })
}

pub fn seed(label: &str) -> Key {
    Key::from(&expand_array(label))
}

/// A secret key as the 2019 software stored it.
pub fn legacy_layout(params: &Params, key: &SecretKey) -> Vec<u8> {
    let bytes = &key.expose()[40..];
    let (code, rejection_string) = bytes.split_at(bytes.len() - params.kem.n / 8);
    [rejection_string, code].concat()
}

/// `bytes` with one bit changed.
pub fn flipped(bytes: &[u8], bit: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[bit / 8] ^= 1 << (bit % 8);
    bytes
}

/// Polls until `probe` gives a value, or patience runs out.
pub fn eventually<T>(mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if let Some(value) = probe() {
            return Some(value);
        }
        sleep(Duration::from_millis(5));
    }
    None
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in {text:?}");
    }
}
