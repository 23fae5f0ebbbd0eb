//! The programs under test.

use std::path::PathBuf;

pub const PLANTED: &str = env!("CARGO_BIN_EXE_planted");

/// What `cargo build --release` makes.
pub fn shipped_binary() -> PathBuf {
    let path = mctiny_testkit::binary();
    assert!(!cfg!(debug_assertions) && path.exists(), "run these checks by `make test-system`");
    path
}
