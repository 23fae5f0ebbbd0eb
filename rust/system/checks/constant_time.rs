//! No branch, address or system call of the shipped server depends on a secret.
//!
//! The product marks its secrets as undefined (`jasmin/rust/secrecy.rs`), and memcheck follows the
//! marks through the linked code. They stop at the Jasmin handler, which branches on its verdicts and
//! is left to `make ct`, and start again with all that it leaves in its workspace.

use crate::drops::Sender;
use crate::memcheck::Memcheck;
use crate::programs::{PLANTED, shipped_binary};
use crate::sessions::{self, Visitor};
use mctiny::{Backend, Kind, Params, Suite, params};
use mctiny_core::nonce::{Direction, Prefix};
use mctiny_core::packet::classify;
use mctiny_core::server::DropReason;
use mctiny_spec::packet::Kind::{Open, Reopen};
use mctiny_testkit::relay::{self, Packet};
use mctiny_testkit::{
    BackEnd, Daemon, PATIENCE, SMALL, State, expand, report_skipped, succeeds, write_secret,
};
use rustix::process::Signal;
use std::collections::{BTreeMap, BTreeSet};
use std::{fs, time::UNIX_EPOCH};

const RAGGED: &str = "mctiny6688128";

/// The default set is the only one with padding bits, and so with every reason to drop a query.
fn default_set(backend: Backend) {
    let reasons = serve_under_memcheck(Suite::Plain, params::DEFAULT, backend);
    let of_exchanges = &DropReason::ALL[..=DropReason::BadSyndrome as usize];
    assert_eq!(reasons, [of_exchanges, &[DropReason::NoCurrentKey]].concat());
}

/// With a pre-shared key.
fn hybrid_suite(backend: Backend) {
    serve_under_memcheck(Suite::Hybrid, params::DEFAULT, backend);
}

/// No packet of a session depends on the set. The server has tunnels in one suite, and none in the other.
fn named_keys(backend: Backend) {
    for (flags, back_end) in [(&[][..], Some(BackEnd::new())), (&["--hybrid"], None)] {
        let (memcheck, mut command) = Memcheck::of(shipped_binary());
        let state = State::made(SMALL, flags);
        skip_key_check(&state);
        let plain = back_end.as_ref().map_or_else(|| state.server(&[]), |it| it.behind(&state));
        command.args(plain.get_args()).args(["--query0-rate", "1", "--psk-dir"]);
        command.arg(sessions::folder(&state)).env("MCTINY_BACKEND", backend.name());
        let server = Daemon::of(command);
        assert!(server.logged("serving ", 0).ends_with(&format!("{backend} back end")));

        let mut visitor = Visitor::new(&state, &server);
        visitor.talk(back_end.is_some());
        visitor.send_bad_datagrams();
        visitor.add_and_remove_a_key();
        visitor.solve_puzzles(if flags.is_empty() { Open } else { Reopen });
        back_end.iter().for_each(|back_end| visitor.use_a_tunnel(back_end));
        require_no_reports(&server, memcheck, &format!("{flags:?}"));
    }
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
fn skip_key_check(state: &State) {
    let identity = state.identity();
    let mut key = identity.files.secret_key.clone();
    key[..params::KEY_BYTES].fill(0);
    write_secret(&state.secret(&identity.name), &key);
    fs::rename(state.public(&identity.name), state.beside(&identity.name)).unwrap();
}

/// Runs `mctiny client` through a relay that rotates before the middle block row of each attempt.
fn exchange_across_a_rotation(state: &State, server: &Daemon, flags: &[&str]) {
    let (mut index_bytes, mut cookie_keys) = (BTreeMap::<Prefix, BTreeSet<u8>>::new(), 0);
    let mut past_halfway = BTreeSet::new();
    let watch = |packet: Packet| {
        if !packet.is_reply {
            let query = classify(state.params, Direction::Query, &packet.bytes).expect("a query");
            // After phase 0, C0 and so its index byte come last before the nonce.
            let (seen, at) = (index_bytes.entry(*query.prefix).or_default(), query.position);
            seen.extend(query.payload.last());
            let is_late = usize::from(at.row) >= state.params.block_rows() / 2;
            if at.kind == Kind::Block && is_late && past_halfway.insert(*query.prefix) {
                state.rotate_under(server);
            } else if let Kind::Finish | Kind::Combine = at.kind {
                cookie_keys = seen.len();
            }
        }
        Some(packet)
    };
    let log = relay::through(server.address, watch, |address| {
        let mut client = state.client(state.beside(&state.identity().name), address);
        client.args(["--params", state.params.name, "--timeout", &PATIENCE.as_secs().to_string()]);
        succeeds(client.args(flags))
    });
    server.logged(&log[log.find("key fingerprint ").unwrap()..][..16 + 32], 0);
    // On a slow machine, the server takes over the rotation meanwhile.
    assert!(cookie_keys >= 2, "the exchange crosses a rotation");
}

/// Requires a run without reports. Returns the reasons for which datagrams were dropped.
fn serve_under_memcheck(
    suite: Suite,
    params: &'static Params,
    backend: Backend,
) -> Vec<DropReason> {
    let (memcheck, mut command) = Memcheck::of(shipped_binary());
    let state = State::made(params, if suite == Suite::Hybrid { &["--hybrid"] } else { &[] });
    skip_key_check(&state);
    let psk = state.psk_file("psk", expand("psk", 32));
    let flags: &[_] = if suite == Suite::Hybrid { &["--psk", psk.to_str().unwrap()] } else { &[] };
    // Under valgrind, the budget would be a few queries a second.
    command.args(state.server(&["--query0-rate", "1000000"]).get_args()).args(flags);
    let server = Daemon::of(command.env("MCTINY_BACKEND", backend.name()));
    assert!(server.logged("serving ", 0).ends_with(&format!("{backend} back end")));

    exchange_across_a_rotation(&state, &server, flags);
    let reasons = (suite == Suite::Plain).then(|| Sender::new(&state, &server).send_all());
    let current = fs::File::open(state.cookie("latest")).unwrap();
    server.logs_after("current cookie key", || current.set_modified(UNIX_EPOCH).unwrap());
    require_no_reports(&server, memcheck, params.name);
    reasons.unwrap_or_default()
}

fn require_no_reports(server: &Daemon, memcheck: Memcheck, run: &str) {
    // This lets valgrind write its summary.
    server.signal(Signal::TERM);
    server.wait();
    let reports = memcheck.reports();
    assert!(reports.is_empty(), "{run}: {reports:#?}");
}

/// Requires that memcheck reports the two planted faults, and nothing else.
fn reject_leak(secret: &str, backend: Backend) {
    let (memcheck, mut command) = Memcheck::of(PLANTED);
    succeeds(command.args(["leak", secret, backend.name()]));
    let reports = memcheck.reports();
    let found = Vec::from_iter(reports.iter().map(|it| format!("{} {}", it.kind, it.functions[0])));
    let expected =
        ["UninitCondition planted::branch_on_secret", "UninitValue planted::index_by_secret"];
    assert_eq!(found, expected, "{secret}: {reports:#?}");
}

fn planted_leaks(backend: Backend) {
    for secret in ["shared-key", "entropy", "cookie-key", "key-id"] {
        reject_leak(secret, backend);
    }
}

/// The KEM is the same on every back end.
#[test]
fn a_planted_leak_of_the_long_term_key_is_rejected() {
    reject_leak("long-term-key", Backend::Portable);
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
            fn the_server_leaks_nothing_with_sessions_named_keys_and_puzzles() {
                if_available(Backend::$backend, named_keys);
            }

            #[test]
            fn planted_leaks_are_rejected() {
                if_available(Backend::$backend, planted_leaks);
            }
        })*
    };
}

on_back_ends!(avx2: Avx2, scalar: Scalar, portable: Portable);
