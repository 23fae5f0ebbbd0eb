//! Checks of the release binary that need tools beyond Rust's. `make test-system` builds the
//! binaries and runs this; `docs/testing.md` says what each check shows.

mod constant_time;
mod drops;
mod emulation;
mod library;
mod linking;
mod memcheck;
mod programs;
mod records;
mod sessions;
mod verifier;
mod wireguard;
