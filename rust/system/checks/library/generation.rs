//! Key generation and encapsulation, which are `pq-mceliece`'s but for our portable key generation.
//!
//! Both throw away randomness that does not suit them, so they branch on values that memcheck counts
//! as secret, and that crate cannot tell it otherwise. Each such branch is listed here.

use super::program::{Program, Run, require_planted_leaks};
use crate::memcheck::Report;
use mctiny::params::{KemParams, Params, SETS};
use mctiny_spec::bytes::Key;
use mctiny_spec::{kem as spec, shake::shake256};
use mctiny_testkit::{expand_array, spec_params};
use std::collections::BTreeSet;

const SOURCE: &str = "/pq-mceliece-0.3.0/src/hazmat/";

/// The lines that may branch on a secret, and how often in one attempt that succeeds.
///
/// All but one only ask whether to start again with fresh randomness, so they go the same way for
/// every key that is kept. The other tells which random words were skipped as too large, which says
/// nothing of those that were taken. Where a pivot is, no line may ask.
fn public_outcomes(kem: &KemParams) -> [(&'static str, usize); 11] {
    const PANEL: usize = 32;
    const MOVED_PIVOTS: usize = 32;
    [
        // Is there a pivot, in the equations for the Goppa polynomial? And the caller's test.
        ("poly.rs:125", kem.t),
        ("keygen.rs:482", 1),
        // Do two neighbours among the numbers that order the field differ?
        ("keygen.rs:315", (1 << kem.m) - 1),
        // Is there a pivot, in a panel of the matrix? And the caller's test.
        ("matrix.rs:1446", kem.rows() - MOVED_PIVOTS),
        ("keygen.rs:375", kem.rows() / PANEL),
        // Is there one among the columns that may move? And the caller's test.
        ("keygen.rs:183", MOVED_PIVOTS),
        ("keygen.rs:385", 1),
        // Is there one in the rows after the last panel?
        ("keygen.rs:399", MOVED_PIVOTS + kem.rows() % PANEL),
        // Do the control bits give the ordering back, as they always do?
        ("keygen.rs:501", 1),
        // Is a random word a position of the code?
        ("encap.rs:59", 2 * kem.t),
        // Are the t positions all different?
        ("encap.rs:76", 1),
    ]
}

/// The reports that those lines do not account for.
fn leaks(kem: &KemParams, mut reports: Vec<Report>) -> Vec<Report> {
    for (line, most) in public_outcomes(kem) {
        let line = format!("{SOURCE}{line}");
        let is_its = |report: &Report| {
            report.kind == "UninitCondition"
                && report.line.as_ref().is_some_and(|it| it.ends_with(&line))
        };
        if reports.iter().filter(|it| is_its(it)).map(|it| it.count).sum::<usize>() <= most {
            reports.retain(|report| !is_its(report));
        }
    }
    reports
}

/// A seed with which the first attempts at a key and at an error vector succeed, and what the
/// program must write for it.
fn seed_and_output(set: &Params) -> (Key, Vec<u8>) {
    let params = spec_params(set);
    let attempt = |draw| {
        let seed: Key = expand_array(&format!("generation/{draw}"));
        let input = [b"mctiny encapsulation", &seed[..]].concat();
        let random = shake256(&input, spec::fixed_weight_bytes(&params));
        spec::fixed_weight(&params, &random)?;
        let (public, secret) = mctiny::kem::generate(&set.kem, &(&seed).into()).unwrap();
        let sent = spec::encapsulate(&params, public.as_bytes(), &random).unwrap();
        let output = [secret.expose(), &sent.ciphertext, &sent.key].concat();
        secret.expose().starts_with(&seed).then_some((seed, output))
    };
    (0..100).find_map(attempt).expect("about one seed in three suits")
}

fn run(program: &Program, kem: &KemParams, variables: &[&str]) -> Vec<Report> {
    let (seed, expected) = seed_and_output(SETS.iter().find(|set| set.kem == *kem).unwrap());
    let arguments = ["generate".into(), kem.to_string().into(), program.file("seed", &seed)];
    let Run { output, reports } = program.run(&arguments, variables);
    assert!(output == expected, "{kem} gave other keys");
    assert!(!reports.is_empty(), "memcheck does not see the public outcomes");
    leaks(kem, reports)
}

/// The smallest size also runs as on a machine without AVX2. That code is the same for all sizes.
pub fn check(program: &Program, kem: &KemParams) {
    let without_avx2 = (*kem == SETS[0].kem).then_some(&["PQ_MCELIECE_DISABLE_SIMD"][..]);
    for variables in [&[][..]].into_iter().chain(without_avx2) {
        let leaks = run(program, kem, variables);
        let places = BTreeSet::from_iter(leaks.iter().map(|it| (&it.line, it.functions.first())));
        assert!(leaks.is_empty(), "{kem} {variables:?}: {places:#?}");
    }
}

pub fn reject_planted_leaks(program: &Program) {
    require_planted_leaks(&run(program, &SETS[0].kem, &["PLANT_LEAKS"]));
}

#[test]
fn a_further_branch_on_a_listed_line_is_a_leak() {
    let kem = SETS[0].kem;
    let report = |kind: &str, count| Report {
        kind: kind.into(),
        functions: Vec::new(),
        address: 0,
        line: Some(format!("{SOURCE}poly.rs:125")),
        count,
    };
    let branches = || report("UninitCondition", kem.t);
    assert_eq!(leaks(&kem, vec![branches()]).len(), 0);
    assert_eq!(leaks(&kem, vec![branches(), report("UninitCondition", 1)]).len(), 2);
    assert_eq!(leaks(&kem, vec![report("UninitValue", 1)]).len(), 1);
}
