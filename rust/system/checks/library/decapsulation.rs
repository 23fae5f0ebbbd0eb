//! Our decapsulators, with the loading of their keys. No branch on a secret is allowed.

use super::program::{Program, Run, require_planted_leaks};
use crate::memcheck::Report;
use mctiny::Backend;
use mctiny::params::BUILT_IN;
use mctiny_spec::kem as spec;
use mctiny_testkit::{Identity, encapsulate, flip_bit, report_skipped};
use std::sync::LazyLock;

struct Case {
    identity: &'static Identity,
    /// A valid one, and a corrupted one.
    ciphertexts: Vec<u8>,
    /// What the program must write.
    keys: Vec<u8>,
}

/// One for each KEM.
static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    Vec::from_iter(BUILT_IN.iter().map(|set| {
        let identity = Identity::plain(set, 0);
        let (_, sent) = encapsulate(&identity.spec, identity.public.as_bytes(), "library");
        let corrupted = flip_bit(&sent.ciphertext, 0);
        let substitute = spec::decapsulate(&identity.spec, identity.secret.expose(), &corrupted);
        let keys = [sent.key, substitute.unwrap(), sent.key].concat();
        Case { identity, ciphertexts: [sent.ciphertext, corrupted].concat(), keys }
    }))
});

/// The scalar back end has the portable decapsulator.
fn back_ends() -> impl Iterator<Item = Backend> {
    if !Backend::Avx2.is_available() {
        report_skipped("this machine cannot run the AVX2 decapsulator");
    }
    [Backend::Portable, Backend::Avx2].into_iter().filter(|backend| backend.is_available())
}

fn run(program: &Program, backend: Backend, variables: &[&str]) -> Vec<Report> {
    let (mut arguments, mut expected) = (vec!["decapsulate".into(), backend.name().into()], vec![]);
    for Case { identity, ciphertexts, keys } in CASES.iter() {
        let kem = identity.params.kem.to_string();
        let secret_key = program.file(&format!("{kem}.key"), identity.secret.expose());
        let ciphertexts = program.file(&kem, ciphertexts);
        arguments.extend([kem.into(), secret_key, ciphertexts]);
        expected.extend_from_slice(keys);
    }
    let Run { output, reports } = program.run(&arguments, variables);
    assert_eq!(output, expected, "{backend}");
    reports
}

pub fn check(program: &Program) {
    for backend in back_ends() {
        let reports = run(program, backend, &[]);
        assert!(reports.is_empty(), "{backend}: {reports:#?}");
    }
}

pub fn reject_planted_leaks(program: &Program) {
    for backend in back_ends() {
        require_planted_leaks(&run(program, backend, &["PLANT_LEAKS"]));
    }
}
