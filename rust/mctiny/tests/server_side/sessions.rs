//! The server's side of sessions, as the spec's client meets it.

use crate::support::client::{Wire, exchange};
use crate::support::metrics::Metered;
use crate::support::process::{Daemon, Process, fails, server_command};
use crate::support::session::Talker;
use crate::support::state::{State, write_secret};
use crate::support::{SMALL, assert_says, eventually};
use mctiny_spec::session::{Answer, NO_PSK, TicketKind, client};
use mctiny_testkit::session::Policy;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

#[test]
fn a_session_starts_at_once_and_survives_a_restart_a_replica_a_new_address_and_7_rotations() {
    let state = State::master(&[]);
    let mut server = Daemon::start(&state.path);
    let wire = Wire::to(server.address);
    let (end, _) = exchange(SMALL, &state.public_key(SMALL), |_, query| wire.ask(&query));
    let mut talker = Talker(client::start(&end.session, TicketKind::Plain, &NO_PSK));
    assert_eq!(talker.keep_alive(&wire), Answer::Empty);

    let copy = state.copy();
    let replica = Daemon::start(&copy.path);
    assert_eq!(talker.keep_alive(&Wire::to(replica.address)), Answer::Empty);
    let old = Talker(talker.0.clone());
    (0..7).for_each(|_| drop(state.rotate()));
    server = Daemon::start(&state.path);
    let wire = Wire::to(server.address);
    assert_eq!(talker.keep_alive(&wire), Answer::Empty);

    state.rotate();
    server.key_change(1);
    talker.assert_dropped(&wire, &old.request(None, 0).datagram);
}

#[test]
fn a_replica_takes_the_cookie_of_one_that_is_an_interval_ahead() {
    let state = State::master(&["--replicated"]);
    let ahead = state.copy();
    ahead.rotate();
    let server = Daemon::start(&state.path);
    let mut talker = Talker::new(&ahead, &Policy::Open, "client");
    assert_eq!(talker.keep_alive(&Wire::to(server.address)), Answer::Empty);
}

#[test]
fn a_replay_is_dropped_by_every_worker_and_taken_once_more_after_a_restart() {
    let state = State::master(&[]);
    let mut talker = Talker::new(&state, &Policy::Open, "client");
    let sent = talker.request(Some(b"open the door"), 0);
    for _restart in 0..2 {
        let metered = Metered::start(&state, &["--workers", "4"]);
        Wire::to(metered.server.address).ask(&sent.datagram);
        for _ in 0..20 {
            talker.assert_dropped(&Wire::to(metered.server.address), &sent.datagram);
        }
        let counts = metered.finish();
        assert_eq!(counts[r#"requests_total{outcome="fresh"}"#], 21.0);
        assert_eq!(counts[r#"request_drops_total{reason="replay"}"#], 20.0);
    }
}

#[test]
fn a_full_filter_refuses_an_older_cookie_and_gives_a_new_one() {
    let state = State::master(&[]);
    let server = Daemon::of(server_command(&state.path).args(["--replay-entries", "8"]));
    let wire = Wire::to(server.address);
    let [mut idle, mut busy] =
        ["idle", "busy"].map(|name| Talker::new(&state, &Policy::Open, name));
    let (first, mut before) = (idle.request(None, 0), Talker(idle.0.clone()));
    assert_eq!(idle.accept(&first, &wire.ask(&first.datagram)), Answer::Empty);
    (0..20).for_each(|_| assert_eq!(busy.keep_alive(&wire), Answer::Empty));
    assert_eq!(before.accept(&first, &wire.ask(&first.datagram)), Answer::Stale);
    assert_eq!([idle.keep_alive(&wire), idle.keep_alive(&wire)], [Answer::Stale, Answer::Empty]);
}

pub fn key_folder(state: &State, files: &[(&str, &[u8])]) -> PathBuf {
    let folder = state.parent.path().join("clients");
    fs::create_dir_all(&folder).unwrap();
    files.iter().for_each(|(name, content)| write_secret(&folder.join(name), content));
    folder
}

#[test]
fn removing_or_replacing_a_clients_file_shuts_it_out_at_its_next_request() {
    let (state, keys) = (State::master(&[]), [[201; 32], [202; 32], [203; 32]]);
    let folder =
        key_folder(&state, &[("a", &keys[0]), ("b", &keys[1]), ("c", &keys[2]), (".x", b"")]);
    let server = Daemon::of(server_command(&state.path).arg("--psk-dir").arg(&folder));
    let wire = Wire::to(server.address);
    let [mut a, mut b, mut c] =
        keys.map(|key| Talker::new(&state, &Policy::Named(vec![key]), "client"));
    for talker in [&mut a, &mut b, &mut c] {
        talker.keep_alive(&wire);
    }

    fs::remove_file(folder.join("a")).unwrap();
    c.assert_dropped(&wire, &a.request(None, 0).datagram);
    write_secret(&folder.join("b"), &[204; 32]);
    c.assert_dropped(&wire, &b.request(None, 0).datagram);

    // A bad file stops no other, and a key that comes back is served again.
    key_folder(&state, &[("bad", b"password"), ("again", &keys[0])]);
    assert_says(&server.process.logged("warning: ", 0), &["bad", "does not hold a pre-shared key"]);
    eventually(|| {
        wire.send(&a.request(None, 0).datagram);
        wire.receive_within(Duration::from_millis(100))
    })
    .unwrap();
    c.assert_dropped(&Wire::to(server.address), &b.request(None, 0).datagram);
}

#[test]
fn a_bad_directory_of_keys_or_a_bad_flag_is_refused_at_the_start() {
    let state = State::master(&[]);
    let refuses = |folder: &PathBuf, parts: &[&str]| {
        fails(server_command(&state.path).arg("--psk-dir").arg(folder), parts);
    };
    refuses(&state.public("none"), &["cannot list", "none"]);

    for address in ["127.0.0.1", "127.0.0.1:0", "::1:53:x"] {
        fails(server_command(&state.path).args(["--forward", address]), &[address]);
    }
    for flags in [
        "--replay-entries 7",
        "--replay-entries 16777217",
        "--forward-slots 1",
        "--forward 127.0.0.1:9 --forward-slots 513",
        "--psk a --psk-dir b",
        "--allow-anyone",
    ] {
        Process::start(server_command(&state.path).args(flags.split(' '))).ends_with(100);
    }
}
