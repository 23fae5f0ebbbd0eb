//! Hybrid identities, from `master` to a running server.

use crate::*;
use mctiny_spec::client::{query3, seal_query};
use mctiny_spec::hybrid::client;
use mctiny_spec::nonce::Position;
use mctiny_spec::packet::Kind;

#[test]
fn a_plain_master_says_in_one_line_what_it_rests_on() {
    let said = succeeds(State::unmade(SMALL).master_command(&[]));
    let lines = said.lines().filter(|it| it.contains("McEliece alone") && it.contains("--hybrid"));
    assert_eq!(lines.count(), 1);
}

#[test]
fn one_server_serves_both_suites_and_mixes_neither_into_the_other() {
    let (identity, plain) = (Identity::hybrid(SMALL), Identity::plain(SMALL, 1));
    let state = State::with_keys(&[plain]);
    let server = state.start();
    state.add(identity);
    server.logged("(hybrid)", 0);
    plain.exchange_with(server.address);
    let client = plain.open(server.address, "plain");
    let own = identity.client(None);
    let outcome = own.run(|_, query| client.wire.ask(&query));

    // Each of these is sealed under the right key, with the other suite's position or cookie.
    client.assert_dropped(&query3(&outcome.connection, &outcome.syndrome));
    client.assert_dropped(&client::query_offer(&client.connection));
    client.assert_dropped(&client::query_reopen(&client.connection, &own.reopening()));
    let block = vec![0; SMALL.block_bytes()];
    client.assert_dropped(&client::query_with_cookie(&outcome.opened, Kind::Block(0, 0), &block));

    // Whoever has broken McEliece can open the hybrid identity in the plain way, and gets nothing
    // that S0 opens.
    let opening = own.opening;
    let source = [&identity.hash[..], &opening.ciphertext].concat();
    let reply =
        client.wire.ask(&seal_query(&[9; 512], &source, &[0; 22], Position::Open, &opening.key));
    assert_eq!(mctiny_spec::client::accept_reply0(&identity.spec, &opening.key, &reply), None);
}

#[test]
fn a_hybrid_key_that_is_cut_to_its_mceliece_part_gets_no_plain_exchange() {
    let identity = Identity::hybrid(SMALL);
    let state = State::with_keys(&[identity]);
    let server = state.start();
    for name in [&identity.name, "renamed"] {
        fs::write(state.public(name), identity.public.as_bytes()).unwrap();
    }
    let client = |name| state.client(state.public(name), server.address);
    fails(client(&identity.name), &["not its name"]);
    fails(client("renamed").args(["--timeout", "0.3"]), &["no reply"]);
}

#[test]
fn a_damaged_hybrid_key_is_refused_by_name() {
    let identity = Identity::hybrid(SMALL);
    let (state, files) = (State::with_keys(&[identity]), &identity.files);
    let (secret, end) = (&files.secret_key, files.secret_key.len());
    let cases = [
        (flip_bit(secret, 8 * (end - 96)), "does not match"),
        (flip_bit(secret, 8 * (end - 16)), "does not match"),
        (secret[..end - 96].to_vec(), "does not match"),
        (secret[..end - 1].to_vec(), "a secret key of hybrid mctiny348864 has"),
    ];
    for (content, cause) in cases {
        write_secret(&state.secret(&identity.name), &content);
        fails(state.server(&[]), &[&identity.name, cause]);
    }
    let mut public = files.public_key.clone();
    public[SMALL.kem.public_key_bytes()..][..2].fill(0xff);
    fs::write(state.public("key"), public).unwrap();
    fails(state.client_at(state.public("key"), "127.0.0.1", 9), &["ML-KEM key is malformed"]);
}

#[test]
fn an_exchange_can_change_replica_and_cookie_key_at_every_step() {
    let identity = Identity::hybrid(SMALL);
    let states = [State::with_keys(&[identity]), State::with_keys(&[identity])];
    let mut server = None;
    let mut turns = states.iter().cycle();
    identity.client(None).run(|step, query| {
        if !matches!(step, Kind::Block(..) | Kind::Piece(_)) {
            states.iter().for_each(|state| drop(state.rotate()));
            server = Some(turns.next().unwrap().start());
        }
        server.as_ref().unwrap().wire().ask(&query)
    });
}

#[test]
fn replays_of_the_costly_steps_have_a_budget_of_their_own() {
    let identity = Identity::hybrid(SMALL);
    let state = State::with_keys(&[identity, Identity::plain(SMALL, 1)]);
    let metered = Metered::start(&state, &["--query0-rate", "1"]);
    let client = Identity::plain(SMALL, 1).open(metered.server.address, "plain");
    let (_, [last, _]) = identity.exchange_with(metered.server.address).packets.pop().unwrap();
    let flood = metered.server.wire();
    for _ in 0..20 {
        (0..20).for_each(|_| flood.send(&last));
        client.wire.ask(&client.query0);
    }
    let metrics = metered.finish();
    let answered = metrics["packets_total{phase=\"combine\"}"];
    let refused = metrics["drops_total{reason=\"source_budget\"}"];
    assert!(answered + refused == 401.0 && refused > 0.0, "{metrics:?}");
}
