//! What the tests of several crates share. Nothing that ships depends on this crate.
//!
//! Its readers panic on a file that they cannot read, since that is how a test fails.

pub mod exchange;
pub mod json;
pub mod recordings;

use std::io::Write;
use std::path::{Path, PathBuf};

/// The spec's own form of a parameter set.
pub fn spec_params(params: &mctiny_params::Params) -> mctiny_spec::Params {
    let mctiny_params::Params { kem, x, y, v, .. } = *params;
    mctiny_spec::Params { m: kem.m, n: kem.n, t: kem.t, confirmation: kem.confirmation, x, y, v }
}

/// The bytes that a label stands for: the first `len` of SHAKE256(label).
pub fn expand(label: &str, len: usize) -> Vec<u8> {
    mctiny_spec::shake::shake256(label.as_bytes(), len)
}

/// [`expand`], as an array.
pub fn expand_array<const N: usize>(label: &str) -> [u8; N] {
    expand(label, N).try_into().expect("N bytes were asked for")
}

/// The folder of the workspace's `Cargo.toml`.
pub fn workspace_root() -> PathBuf {
    let crate_folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    crate_folder.ancestors().nth(2).expect("this crate is two folders down").to_owned()
}

/// Says that the running test is skipped, past the test harness's capture of `eprintln!`.
pub fn report_skipped(reason: &str) {
    let thread = std::thread::current();
    let line = format!("SKIPPED {}: {reason}\n", thread.name().unwrap_or("test"));
    std::io::stderr().write_all(line.as_bytes()).expect("stderr is writable");
}
