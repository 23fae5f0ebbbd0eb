//! Hybrid identities, from `master` to a running server.

use crate::serving::fingerprint;
use crate::support::client::{Client, Wire, exchange_with};
use crate::support::hybrid::Identity;
use crate::support::metrics::Metered;
use crate::support::process::{Daemon, fails, mctiny, server_command, succeeds};
use crate::support::state::{State, names, write_secret};
use crate::support::{SMALL, assert_says, flipped, pair};
use mctiny::Key;
use mctiny::params::SETS;
use mctiny_spec::client::{query3, seal_query};
use mctiny_spec::hybrid::client;
use mctiny_spec::nonce::Position;
use mctiny_spec::packet::Kind as Step;
use std::fs;
use std::process::Command;

fn client_of(state: &State, name: &str, server: &Daemon) -> Command {
    let mut command = mctiny("client", state.public(name));
    command.args(["127.0.0.1", &server.address.port().to_string()]);
    command
}

#[test]
fn every_set_makes_one_file_that_the_specs_client_and_ours_can_use() {
    for params in SETS {
        let state = State::unmade();
        let said = succeeds(&mut state.master_command_with(params, &["--hybrid"]));
        assert!(!said.contains("McEliece alone"), "{said}");
        let identity = Identity::read(params, &state);
        assert_eq!(names(&state.public("")), [identity.name.as_str()]);
        let server = Daemon::start(&state.path);
        assert_says(&server.process.log(), &[&format!("identity {} (hybrid)", identity.name)]);
        let wire = Wire::to(server.address);
        let key = identity.exchange(None, |_, query| wire.ask(&query)).session.key;
        assert_eq!(server.process.logged("key fingerprint ", 0), fingerprint(&Key::from(&key)));
        if params == SMALL {
            let log = succeeds(&mut client_of(&state, &identity.name, &server));
            assert_says(&log, &[&server.process.logged("key fingerprint ", 1), "(hybrid)"]);
        }
    }
}

#[test]
fn a_plain_master_says_in_one_line_what_it_rests_on() {
    let said = succeeds(&mut State::unmade().master_command(SMALL));
    assert_eq!(
        said.lines()
            .filter(|line| line.contains("McEliece alone") && line.contains("--hybrid"))
            .count(),
        1
    );
}

#[test]
fn one_server_serves_both_suites_and_mixes_neither_into_the_other() {
    let (identity, plain) = (Identity::new(SMALL), pair(SMALL, 1));
    let state = State::with_keys(&[plain]);
    let server = Daemon::start(&state.path);
    identity.add_to(&state);
    server.process.logged("(hybrid)", 0);
    exchange_with(SMALL, server.address, &plain.public);
    let client = Client::open(SMALL, server.address, &plain.public, "plain");
    let outcome = identity.exchange(None, |_, query| client.wire.ask(&query));

    // Each of these is sealed under the right key, with the other suite's position or cookie.
    client.assert_dropped(&query3(&outcome.connection, &outcome.syndrome));
    client.assert_dropped(&client::query_offer(&client.connection));
    client.assert_dropped(&client::query_reopen(
        &client.connection,
        &identity.client(None).reopening(),
    ));
    let block = vec![0; SMALL.block_bytes()];
    client.assert_dropped(&client::query_with_cookie(&outcome.opened, Step::Block(0, 0), &block));

    // Whoever has broken McEliece can open the hybrid identity in the plain way, and gets nothing
    // that S0 opens.
    let opening = identity.client(None).opening;
    let source = [&identity.keys.public.public_key_hash[..], &opening.ciphertext].concat();
    let reply =
        client.wire.ask(&seal_query(&[9; 512], &source, &[0; 22], Position::Open, &opening.key));
    assert_eq!(mctiny_spec::client::accept_reply0(&identity.params, &opening.key, &reply), None);
}

#[test]
fn a_hybrid_key_that_is_cut_to_its_mceliece_part_gets_no_plain_exchange() {
    let identity = Identity::new(SMALL);
    let state = identity.state_with(&[]);
    let server = Daemon::start(&state.path);
    for name in [&identity.name, "renamed"] {
        fs::write(state.public(name), &identity.keys.public.mceliece).unwrap();
    }
    fails(&mut client_of(&state, &identity.name, &server), &["not its name"]);
    fails(client_of(&state, "renamed", &server).args(["--timeout", "0.3"]), &["no reply"]);
}

#[test]
fn a_damaged_hybrid_key_is_refused_by_name() {
    let identity = Identity::new(SMALL);
    let (state, files) = (identity.state_with(&[]), &identity.keys.files);
    let (secret, end) = (&files.secret_key, files.secret_key.len());
    let cases = [
        (flipped(secret, 8 * (end - 96)), "does not match"),
        (flipped(secret, 8 * (end - 16)), "does not match"),
        (secret[..end - 96].to_vec(), "does not match"),
        (secret[..end - 1].to_vec(), "a secret key of hybrid mctiny348864 has"),
    ];
    for (content, cause) in cases {
        write_secret(&state.secret(&identity.name), &content);
        fails(&mut server_command(&state.path), &[&identity.name, cause]);
    }
    let mut public = files.public_key.clone();
    public[SMALL.kem.public_key_bytes()..][..2].fill(0xff);
    fs::write(state.public("key"), public).unwrap();
    fails(
        mctiny("client", state.public("key")).args(["127.0.0.1", "9"]),
        &["ML-KEM key is malformed"],
    );
}

#[test]
fn an_exchange_can_change_replica_and_cookie_key_at_every_step() {
    let identity = Identity::new(SMALL);
    let states = [identity.state_with(&[]), identity.state_with(&[])];
    let mut server = None;
    let mut turns = states.iter().cycle();
    identity.exchange(None, |step, query| {
        if !matches!(step, Step::Block(..) | Step::Piece(_)) {
            states.iter().for_each(|state| drop(state.rotate()));
            server = Some(Daemon::start(&turns.next().unwrap().path));
        }
        Wire::to(server.as_ref().unwrap().address).ask(&query)
    });
}

#[test]
fn replays_of_the_costly_steps_have_a_budget_of_their_own() {
    let identity = Identity::new(SMALL);
    let state = identity.state_with(&[pair(SMALL, 1)]);
    let metered = Metered::start(&state, &["--query0-rate", "1"]);
    let (client, mut last) =
        (Client::open(SMALL, metered.server.address, &pair(SMALL, 1).public, "plain"), vec![]);
    identity.exchange(None, |_, query| {
        last = query;
        client.wire.ask(&last)
    });
    let flood = Wire::to(metered.server.address);
    for _ in 0..20 {
        (0..20).for_each(|_| flood.send(&last));
        client.wire.ask(&client.opening.query);
    }
    let metrics = metered.finish();
    let (answered, refused) = (
        metrics["packets_total{phase=\"combine\"}"],
        metrics["drops_total{reason=\"source_budget\"}"],
    );
    assert!(answered + refused == 401.0 && refused > 0.0, "{metrics:?}");
}
