//! No branch, address or system call of the shipped server depends on a secret.
//!
//! The product marks its secrets as undefined (`jasmin/rust/secrecy.rs`), and memcheck follows the
//! marks through the linked code.

use crate::drops::Sender;
use crate::memcheck::Memcheck;
use crate::process::{PATIENCE, Running, TWIN, output_of, shipped_binary};
use crate::relay::Relay;
use mctiny::state::{self, Rotation, Settings};
use mctiny::{Backend, Params, Suite, key_file, params};
use mctiny_core::server::DropReason;
use mctiny_testkit::report_skipped;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::UNIX_EPOCH;

const RAGGED: &str = "mctiny6688128";

/// The default set is the only one with padding bits, and so with every reason to drop.
fn default_set(backend: Backend) {
    let reasons = serve_under_memcheck(Suite::Plain, params::DEFAULT, backend);
    // The reasons are numbered from 0. The last is for dictated randomness, which no command has.
    let numbers = reasons.iter().map(|&reason| reason as usize);
    assert!(
        numbers
            .eq((0..=DropReason::BadSyndrome as usize).chain([DropReason::NoCurrentKey as usize])),
        "sent only {reasons:?}"
    );
}

/// With a pre-shared key.
fn hybrid_suite(backend: Backend) {
    serve_under_memcheck(Suite::Hybrid, params::DEFAULT, backend);
}

fn ragged_set(backend: Backend) {
    let set = params::by_name(RAGGED).unwrap();
    assert!(!set.kem.rows().is_multiple_of(set.y) && !set.kem.columns().is_multiple_of(set.x));
    assert!(!set.block_rows().is_multiple_of(set.v), "the last piece has filler");
    serve_under_memcheck(Suite::Plain, set, backend);
}

/// The compiler makes other code of the KEM for each set, and there are kernels for each.
#[test]
fn the_server_leaks_nothing_with_the_other_sets() {
    for set in params::SETS.iter().filter(|set| ![params::DEFAULT.name, RAGGED].contains(&set.name))
    {
        serve_under_memcheck(Suite::Plain, set, Backend::best());
    }
}

/// Removes what the server checks its long-term key against when it starts: the key's seed, and the
/// public key. No packet reaches that check, and under valgrind it outlasts an exchange.
fn skip_key_check(state: &Path, public_key: &Path) {
    let path = state.join("secret/long-term-keys").join(public_key.file_name().unwrap());
    let mut key = fs::read(&path).unwrap();
    key[..params::KEY_BYTES].fill(0);
    fs::remove_file(&path).and_then(|()| fs::write(&path, key)).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    fs::remove_file(state.join("public").join(public_key.file_name().unwrap())).unwrap();
}

/// Requires a run without reports. Returns the reasons for which datagrams were dropped.
fn serve_under_memcheck(
    suite: Suite,
    params: &'static Params,
    backend: Backend,
) -> Vec<DropReason> {
    let folder = tempfile::tempdir().unwrap();
    let state = &folder.path().join("state");
    let published = state::create(
        suite,
        state,
        &Settings { params, rotation: Rotation::Fresh },
        &state::CookiePlace::Inside,
    )
    .unwrap();
    let key_path = folder.path().join(published.file_name().unwrap());
    fs::copy(&published, &key_path).unwrap();
    skip_key_check(state, &key_path);
    // Under valgrind, the budget would be a few queries a second.
    let (mut flags, psk) =
        (vec!["--query0-rate".into(), "1000000".into()], folder.path().join("psk"));
    if suite == Suite::Hybrid {
        fs::write(&psk, mctiny_testkit::expand("psk", 32)).unwrap();
        fs::set_permissions(&psk, fs::Permissions::from_mode(0o600)).unwrap();
        flags.extend(["--psk".into(), psk]);
    }
    let mctiny = || Command::new(shipped_binary());

    let (memcheck, mut command) = Memcheck::of(shipped_binary());
    command.arg("server").arg(state).args(["127.0.0.1", "0"]).env("MCTINY_BACKEND", backend.name());
    let mut server = Running::start(command.args(&flags));
    assert!(server.prints("serving ").ends_with(&format!("{backend} back end")));
    let address = server.prints("listening on ").parse().unwrap();

    let relay = Relay::new();
    let mut command = mctiny();
    command.args(["client", "--params", params.name]).arg(&key_path).args(&flags[2..]);
    command.args(["127.0.0.1", &relay.port().to_string()]);
    let mut client = Running::start(command.args(["--timeout", &PATIENCE.as_secs().to_string()]));
    let cookie_keys = relay.run(params, &mut client, address, || {
        let rotate = || drop(output_of(mctiny().arg("rotate").arg(state)));
        server.prints_after("current cookie key", rotate);
    });
    let fingerprint = client.prints("key fingerprint ");
    server.prints(&format!("key fingerprint {fingerprint}"));
    // On a slow machine, the server takes over the rotation meanwhile.
    assert!(cookie_keys >= 2, "the exchange crosses a rotation");

    let (_, key) = key_file::read_public_key(&key_path, Some(params)).unwrap();
    let reasons = match suite {
        Suite::Plain => Sender::new(params, state, key.mceliece(), address).send_all(&mut server),
        Suite::Hybrid => Vec::new(),
    };

    let current = fs::File::open(state.join("secret/temporary-cookie-keys/latest")).unwrap();
    server.prints_after("current cookie key", || current.set_modified(UNIX_EPOCH).unwrap());

    assert!(!server.has_ended(), "{}", server.output());
    server.terminate();
    server.finish();
    let reports = memcheck.reports();
    assert!(reports.is_empty(), "{}: {reports:#?}", params.name);
    reasons
}

/// Requires that memcheck reports the twin's two faults, and nothing else.
fn reject_twin(secret: &str, backend: Backend) {
    let (memcheck, mut command) = Memcheck::of(TWIN);
    output_of(command.args(["leak", secret, backend.name()]));
    let reports = memcheck.reports();
    let found: Vec<_> =
        reports.iter().map(|report| (&*report.kind, &*report.functions[0])).collect();
    let expected =
        [("UninitCondition", "twin::branch_on_secret"), ("UninitValue", "twin::index_by_secret")];
    assert_eq!(found, expected, "{secret}: {reports:#?}");
}

fn server_twins(backend: Backend) {
    for secret in ["shared-key", "entropy", "cookie-key"] {
        reject_twin(secret, backend);
    }
}

/// The KEM is the same on every back end.
#[test]
fn a_twin_that_leaks_the_long_term_key_is_rejected() {
    reject_twin("long-term-key", Backend::Portable);
}

fn if_available(backend: Backend, check: fn(Backend)) {
    if backend.is_available() {
        check(backend);
    } else {
        report_skipped(&format!("this machine cannot run the {backend} back end"));
    }
}

/// One test for each check and back end, so that they can run side by side.
macro_rules! on_back_ends {
    ($($module:ident: $backend:ident),*) => {
        const _: () = assert!([$(Backend::$backend),*].len() == Backend::ALL.len());
        $(mod $module {
            use super::*;

            #[test]
            fn the_server_leaks_nothing_with_the_default_set() {
                if_available(Backend::$backend, default_set);
            }

            #[test]
            fn the_server_leaks_nothing_with_a_ragged_set() {
                if_available(Backend::$backend, ragged_set);
            }

            #[test]
            fn the_server_leaks_nothing_in_the_hybrid_suite() {
                if_available(Backend::$backend, hybrid_suite);
            }

            #[test]
            fn twins_that_leak_are_rejected() {
                if_available(Backend::$backend, server_twins);
            }
        })*
    };
}

on_back_ends!(avx2: Avx2, scalar: Scalar, portable: Portable);
