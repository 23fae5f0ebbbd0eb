//! No branch or address of Classic McEliece depends on a secret, however a user's program optimises
//! our library.
//!
//! Cargo ignores a dependency's profiles, so the program under memcheck is `rust/system/library`,
//! which is outside the workspace.

mod decapsulation;
mod generation;
mod program;

use mctiny::params::KemParams;
use program::Program;

/// The smallest size with each field. Other sizes have the same source, with other constants.
const SMALLEST: &[usize] = &[3488, 4608];

/// Checks the decapsulators of every KEM, and key generation for the codes of these `lengths`.
fn check(level: &str, lto: &str, lengths: &[usize]) {
    let program = Program::build(level, lto);
    decapsulation::check(&program);
    for &n in lengths {
        let kem = KemParams::standard().find(|kem| kem.n == n).expect("a standard length");
        generation::check(&program, &kem);
    }
}

/// Under valgrind, unoptimised key generation takes too long.
#[test]
fn nothing_leaks_from_decapsulation_at_level_0() {
    check("0", "false", &[]);
}

#[test]
fn nothing_leaks_at_level_1() {
    check("1", "false", SMALLEST);
}

#[test]
fn nothing_leaks_at_level_2() {
    check("2", "false", SMALLEST);
}

/// This is Cargo's own release profile, which most users keep.
#[test]
fn nothing_leaks_at_level_3() {
    check("3", "false", &[3488, 4608, 6688, 6960, 8192]);
}

/// This is our release profile.
#[test]
fn nothing_leaks_at_level_3_with_thin_lto() {
    check("3", "thin", &[mctiny::params::DEFAULT.kem.n]);
}

#[test]
fn nothing_leaks_at_level_s() {
    check("s", "false", SMALLEST);
}

#[test]
fn nothing_leaks_at_level_z() {
    check("z", "false", SMALLEST);
}

#[test]
fn planted_leaks_are_rejected() {
    let program = Program::build("3", "false");
    decapsulation::reject_planted_leaks(&program);
    generation::reject_planted_leaks(&program);
}
