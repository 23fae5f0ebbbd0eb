//! How little a server needs. The limits are for the release build, so `make test-system` runs these.

use crate::support::client::{Opening, Wire, exchange_with};
use crate::support::hybrid::Identity;
use crate::support::pair;
use crate::support::process::{Daemon, after_shell, server_command};
use crate::support::session::{BackEnd, Talker};
use crate::support::state::State;
use mctiny::params::{DEFAULT, SETS};
use mctiny_spec::client::{accept_reply0, query_with_cookie};
use mctiny_spec::download;
use mctiny_spec::nonce::Position;
use mctiny_testkit::session::Policy;
use mctiny_testkit::spec_params;
use std::fs;
use std::process::Command;

fn anonymous_kib(server: &Daemon) -> u64 {
    let status = fs::read_to_string(server.proc("status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}

#[test]
#[ignore = "for the release build"]
fn memory_is_within_a_mebibyte_and_the_same_after_100_000_abandoned_exchanges() {
    let (keys, spec) = (pair(DEFAULT, 0), spec_params(DEFAULT));
    let state = State::with_keys(&[keys]);
    let server = Daemon::of(server_command(&state.path).args(["--query0-rate", "1000000"]));
    let openings: Vec<_> = (0..25).map(|at| Opening::new(&keys.public, &format!("{at}"))).collect();
    // Each gets an N and an E of its own, from a new port, and one of each burst goes on to a block.
    let abandon = |count: usize| {
        for _ in 0..count / openings.len() {
            let wire = Wire::to(server.address);
            openings.iter().for_each(|opening| wire.send(&opening.query));
            let replies: Vec<_> = openings.iter().map(|_| wire.receive()).collect();
            let first = accept_reply0(&spec, &openings[0].encapsulation.key, &replies[0]).unwrap();
            wire.ask(&query_with_cookie(
                &first,
                Position::Block(0, 0),
                &vec![1; spec.block_bytes()],
            ));
        }
    };
    exchange_with(DEFAULT, server.address, &keys.public);
    abandon(5000);
    let before = anonymous_kib(&server);
    abandon(100_000);
    let after = anonymous_kib(&server);
    println!("RssAnon: {before} KiB, then {after} KiB");
    // The threads' blocks interleave by chance, which can move the heap's end by a few pages.
    assert!(before.max(after) <= 1024 && after <= before + 32, "{before} KiB, then {after} KiB");
}

#[test]
#[ignore = "for the release build"]
fn every_set_runs_within_the_papers_stack_and_a_mebibyte() {
    for params in SETS {
        let (state, added) = (State::unmade(), Identity::new(params));
        crate::support::process::succeeds(&mut state.master_command(params));
        let key = state.public_key(params);
        let mut command = server_command(&state.path);
        let server = Daemon::of(&mut after_shell("ulimit -s 92", command.arg("--rotate")));
        exchange_with(params, server.address, &key);
        state.backdate(60);
        server.key_change(1);
        let alone = anonymous_kib(&server);
        added.add_to(&state);
        server.process.logged(&added.name, 0);
        let wire = Wire::to(server.address);
        added.exchange(None, |_, query| wire.ask(&query));
        let size = anonymous_kib(&server);
        println!("{}: {alone} KiB, and {size} KiB with a second identity", params.name);
        // If its two files are seen one after the other, it is loaded twice, which leaves a gap.
        assert!(alone <= 1024 && size <= alone + 160, "{}: {alone}, {size} KiB", params.name);
        // At the start, it is the first thread that checks a hybrid identity.
        Daemon::of(&mut after_shell("ulimit -s 92", &command));
    }
}

#[test]
#[ignore = "for the release build"]
fn memory_is_within_a_mebibyte_and_the_same_after_100_000_sessions_and_as_many_chunks() {
    let state = State::with_keys(&[pair(DEFAULT, 0)]);
    assert!(flat_size(&state, server_command(&state.path), || ()) <= 1024);
}

#[test]
#[ignore = "for the release build"]
fn forwarding_adds_a_fixed_amount() {
    let (state, back_end) = (State::with_keys(&[pair(DEFAULT, 0)]), BackEnd::new());
    let answer = || drop(back_end.answer(&[2; 1000]));
    assert!(flat_size(&state, back_end.server_command(&state), answer) <= 1024 + 256);
}

/// The KiB that a server has, before and after 100,000 clients each get a chunk and send a message.
fn flat_size(state: &State, command: Command, answer: impl Fn()) -> u64 {
    let (server, key) =
        (Daemon::of(&mut after_shell("ulimit -s 92", &command)), &pair(DEFAULT, 0).public);
    exchange_with(DEFAULT, server.address, key);
    let (hash, wire) = (key.hash(), Wire::to(server.address));
    let load = |sessions: std::ops::Range<usize>| {
        for number in sessions {
            let mut talker = Talker::new(state, &Policy::Open, &number.to_string());
            wire.ask(&download::query(&hash, number % 872 * 1200, &[0; _], 1232));
            talker.keep_alive(&wire);
            wire.send(&talker.request(Some(&[1; 1000]), 0).datagram);
            answer();
            wire.receive();
        }
        anonymous_kib(&server)
    };
    let (before, after) = (load(0..5000), load(5000..105_000));
    println!("RssAnon: {before} KiB, then {after} KiB");
    assert!(after <= before + 32, "{before} KiB, then {after} KiB");
    before.max(after)
}
