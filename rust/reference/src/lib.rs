//! Runs the spec, for the generators and the tests. Nothing that ships depends on this crate. It
//! must not depend on the driver, since whatever `xtask` depends on is an input of every proof.
//!
//! Its readers panic on a file that they cannot read, since that is how a test fails.

pub mod exchange;
pub mod export;
pub mod hybrid;
pub mod json;
pub mod keyless;
pub mod nist;
pub mod puzzle;
pub mod record;
pub mod recordings;
mod seeded;
mod server;
pub mod session;
pub mod theft;
pub mod tunnel;
pub mod vectors;

pub use seeded::{encapsulate, expand, expand_array, seeds_until_valid};
pub use server::{identity, inputs, server_keys, session_key};

use mctiny_spec::kem::Form;
use std::io::Write;
use std::path::{Path, PathBuf};

/// The spec's own form of a parameter set.
pub fn spec_params(params: &mctiny_params::Params) -> mctiny_spec::Params {
    let mctiny_params::Params { kem, x, y, v, .. } = *params;
    mctiny_spec::Params { m: kem.m, n: kem.n, t: kem.t, confirmation: kem.confirmation, x, y, v }
}

/// The parameters and form of a round-4 KEM variant, from a name such as `mceliece6960119f`.
pub fn kem_variant(name: &str) -> (mctiny_spec::Params, Form) {
    let (base, form) = match name.strip_suffix('f') {
        Some(base) => (base, Form::SemiSystematic),
        None => (name, Form::Systematic),
    };
    let set = mctiny_params::SETS.iter().find(|set| set.kem.to_string() == base);
    (spec_params(set.unwrap_or_else(|| panic!("no built-in set uses {base}"))), form)
}

/// A copy with one bit changed.
pub fn flip_bit(bytes: &[u8], bit: usize) -> Vec<u8> {
    let mut changed = bytes.to_vec();
    changed[bit / 8] ^= 1 << (bit % 8);
    changed
}

/// The folder of the workspace's `Cargo.toml`.
pub fn workspace_root() -> PathBuf {
    let crate_folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    crate_folder.ancestors().nth(2).expect("this crate is two folders down").to_owned()
}

/// Says that the running test is skipped, past the test harness's capture of `eprintln!`. The
/// harness will call it "ok", so the line also goes to the list that `make test` ends with.
pub fn report_skipped(reason: &str) {
    let thread = std::thread::current();
    let line = format!("SKIPPED {}: {reason}\n", thread.name().unwrap_or("test"));
    std::io::stderr().write_all(line.as_bytes()).expect("stderr is writable");
    if let Some(path) = std::env::var_os("MCTINY_SKIPPED") {
        let list = std::fs::File::options().append(true).open(path);
        list.and_then(|mut list| list.write_all(line.as_bytes())).expect("the list is writable");
    }
}
