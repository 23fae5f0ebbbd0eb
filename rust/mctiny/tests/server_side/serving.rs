//! The server on its socket.

use crate::*;
use mctiny::Suite;
use mctiny_spec::client::query0;
use mctiny_spec::nonce::Position;
use mctiny_spec::partial::Encapsulation;
use std::collections::HashSet;

/// The start of SHAKE256("mctiny fingerprint" | Z), in hex.
fn fingerprint(key: &[u8; 32]) -> String {
    hex::encode(&mctiny_spec::shake::hash(&[b"mctiny fingerprint", &key[..]].concat())[..16])
}

#[track_caller]
fn assert_agrees(state: &State, server: &Daemon) {
    let key = state.identity().exchange_with(server.address).session.key;
    assert_eq!(server.logged("key fingerprint ", 0), fingerprint(&key));
}

fn every_set_completes_an_exchange(suite: Suite, flags: &[&str]) {
    for params in SETS {
        let state = State::unmade(params);
        let said = succeeds(state.master_command(flags));
        assert_eq!(said.contains("McEliece alone"), suite == Suite::Plain, "{said}");
        let (identity, server, label) = (state.identity(), state.start(), suite.name());
        assert_eq!(
            (identity.suite(), names(&state.public(""))),
            (suite, vec![identity.name.clone()])
        );
        assert_agrees(&state, &server);
        let served = format!("identity {} ({label})", identity.name);
        assert_says(&server.log(), &[&format!("serving {},", params.name), &served]);
        if params == SMALL {
            let log = succeeds(state.client(state.key_file(), server.address));
            assert_says(&log, &[&server.logged("key fingerprint ", 1), &format!("({label})")]);
        }
    }
}

#[test]
fn every_set_completes_a_plain_exchange() {
    every_set_completes_an_exchange(Suite::Plain, &[]);
}

#[test]
fn every_set_completes_a_hybrid_exchange() {
    every_set_completes_an_exchange(Suite::Hybrid, &["--hybrid"]);
}

#[test]
fn every_back_end_completes_an_exchange() {
    let state = State::master(&[]);
    for backend in Backend::available() {
        let server = Daemon::of(state.server(&[]).env("MCTINY_BACKEND", backend.name()));
        assert_agrees(&state, &server);
        assert_says(&server.log(), &[backend.name()]);
    }
}

#[test]
fn the_library_hands_over_each_session_key_and_stops_when_told() {
    let mut server = LiveServer::new(SMALL);
    let keys = [(); 2].map(|()| server.state.identity().exchange_with(server.address).session.key);
    server.stop();
    assert_eq!(server.session_keys(), keys);
    assert_ne!(keys[0], keys[1]);
}

#[test]
fn an_exchange_adds_one_line_to_the_log_with_no_key_bytes_and_drops_add_none() {
    let (state, server) = State::served(&[]);
    let before = server.log();
    let client = state.open(&server);
    client.assert_dropped(&flip_bit(&client.block_query(0, 0), 0));
    let key = state.identity().exchange_with(server.address).session.key;
    let line = format!("mctiny: exchange finished, key fingerprint {}\n", fingerprint(&key));
    assert_eq!(server.log(), before + &line);
}

#[test]
fn each_identity_is_served_and_no_other() {
    let pairs = [Identity::plain(SMALL, 0), Identity::plain(SMALL, 1)];
    let state = State::with_keys(&pairs);
    let server = state.start();
    assert_says(&server.log(), &[&pairs[0].name, &pairs[1].name]);
    let clients = pairs.map(|pair| pair.open(server.address, "client"));
    clients[0].assert_dropped(&State::master(&[]).identity().query0("client"));
    let crossed = query0(pairs[1].public.as_bytes(), &pairs[0].opening("client"), &[0; 22]);
    clients[0].assert_dropped(&crossed);
}

#[test]
fn a_datagram_of_any_wrong_length_gets_no_reply() {
    let (state, server) = State::served(&[]);
    let client = state.open(&server);
    let longest = client.block_query(0, 0);
    assert_eq!(longest.len(), SMALL.max_query_bytes());
    let nonce = &longest[longest.len() - 24..];
    // Cut to the longest query's length, each of these would be that valid query.
    for excess in [&[0][..], &[0, 64], nonce, &longest, &expand("excess", 8000)] {
        client.assert_dropped(&[&longest, excess].concat());
    }
    for length in [0, 1, 23, 24, 25, longest.len() - 1] {
        client.assert_dropped(&longest[..length]);
        client.assert_dropped(&longest[longest.len() - length..]);
    }
    client.block(0, 0);
}

#[test]
fn a_padding_bit_never_becomes_a_key() {
    let keys = Identity::plain(DEFAULT, 0);
    let state = State::with_keys(&[keys]);
    let server = state.start();
    let client = keys.open(server.address, "client");
    let honest = keys.opening("client");
    for bit in 1547..1552 {
        // What a KEM might leave in S on an error, and what it gives if it ignores the bit.
        for key in [[0xff; 32], [0; 32], honest.key] {
            let opening = Encapsulation { ciphertext: flip_bit(&honest.ciphertext, bit), key };
            client.assert_dropped(&query0(keys.public.as_bytes(), &opening, &[0; 22]));
        }
        client.assert_dropped(&client.query(Position::Finish, &flip_bit(&[0; 194], bit)));
    }
    server.assert_never_logged("exchange finished");
    client.wire.send(&client.query(Position::Finish, &flip_bit(&[0; 194], 1546)));
    client.receive(Position::Finish);
}

#[test]
fn full_batches_are_answered_in_order_each_to_its_sender_with_fresh_nonces() {
    let (state, server) = State::served(&[]);

    let clients = ["a", "b", "c"].map(|label| state.identity().open(server.address, label));
    let syndrome = vec![0; SMALL.kem.syndrome_bytes()];
    let positions = (0..15).map(|i| match i % 4 {
        0 => Position::Finish,
        1 => Position::Open,
        _ => Position::Block(i, 0),
    });
    // The stop lets queries pile up, and makes the server's receive fail with EINTR.
    server.signal(Signal::STOP);
    for position in positions.clone() {
        for client in &clients {
            client.wire.send(&match position {
                Position::Open => client.query0.clone(),
                Position::Block(i, j) => client.block_query(i, j),
                _ => client.query(position, &syndrome),
            });
        }
        clients[0].wire.send(b"noise");
    }
    server.signal(Signal::CONT);
    let mut prefixes = HashSet::new();
    for client in &clients {
        for position in positions.clone() {
            let (key, reply) = (&client.connection.packet_key, client.wire.receive());
            let opened = mctiny_spec::client::open_reply(&client.params, key, position, &reply);
            assert!(prefixes.insert(opened.expect("the next position's reply").0));
        }
    }
    server.assert_never_logged("warning");
}
