//! The server on its socket.

use crate::support::client::{Client, Opening, exchange_with};
use crate::support::process::{Daemon, server_command, succeeds};
use crate::support::state::State;
use crate::support::{SMALL, assert_says, flipped, pair};
use mctiny::params::{DEFAULT, SETS};
use mctiny::server::{Event, Server};
use mctiny::state::StateDir;
use mctiny::{Backend, Key};
use mctiny_spec::client::query0;
use mctiny_spec::nonce::Position;
use mctiny_spec::partial::Encapsulation;
use mctiny_testkit::expand;
use rustix::process::Signal;
use std::collections::HashSet;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

/// The start of SHAKE256("mctiny fingerprint" | Z), in hex.
pub fn fingerprint(key: &Key) -> String {
    let message = [b"mctiny fingerprint", &key.expose()[..]].concat();
    hex::encode(&mctiny_spec::shake::hash(&message)[..16])
}

/// Runs the library's server while `act` does, and returns the session keys that it reported.
pub fn in_process(state: &State, act: impl FnOnce(SocketAddr)) -> Vec<Key> {
    let state = StateDir::open(&state.path).unwrap();
    let unexpected = |warning| panic!("{warning}");
    let mut server = Server::bind(&state, "127.0.0.1", 0, Backend::best(), unexpected).unwrap();
    let (address, stop) = (server.local_addr(), Arc::new(AtomicBool::new(false)));
    let stopped = Arc::clone(&stop);
    let running = thread::spawn(move || {
        let keys = Mutex::new(Vec::new());
        let report = |event: Event| {
            if let Event::SessionKey(key) = event {
                keys.lock().unwrap().push(key.clone());
            }
        };
        server.run(&stopped, report).unwrap();
        keys.into_inner().unwrap()
    });
    act(address);
    stop.store(true, Ordering::Relaxed);
    running.join().unwrap()
}

#[test]
fn every_set_completes_an_exchange() {
    for params in SETS {
        let state = State::unmade();
        succeeds(&mut state.master_command(params));
        let server = Daemon::start(&state.path);
        let key = exchange_with(params, server.address, &state.public_key(params));
        assert_eq!(server.process.logged("key fingerprint ", 0), fingerprint(&key));
        assert_says(&server.process.log(), &[&format!("serving {},", params.name)]);
    }
}

#[test]
fn every_back_end_completes_an_exchange() {
    let state = State::master(&[]);
    for backend in Backend::available() {
        let server = Daemon::of(server_command(&state.path).env("MCTINY_BACKEND", backend.name()));
        let key = exchange_with(SMALL, server.address, &state.public_key(SMALL));
        assert_eq!(server.process.logged("key fingerprint ", 0), fingerprint(&key));
        assert_says(&server.process.log(), &[backend.name()]);
    }
}

#[test]
fn the_library_hands_over_each_session_key_and_stops_when_told() {
    let state = State::master(&[]);
    let mut expected = Vec::new();
    let reported = in_process(&state, |address| {
        expected.extend((0..2).map(|_| exchange_with(SMALL, address, &state.public_key(SMALL))));
    });
    assert_eq!(reported.len(), 2);
    assert!(reported.iter().zip(&expected).all(|(ours, theirs)| ours.equals(theirs)));
    assert!(!reported[0].equals(&reported[1]));
}

#[test]
fn an_exchange_adds_one_line_to_the_log_with_no_key_bytes_and_drops_add_none() {
    let state = State::master(&[]);
    let server = Daemon::start(&state.path);
    let before = server.process.log();
    let client = Client::open(SMALL, server.address, &state.public_key(SMALL), "client");
    client.assert_dropped(&flipped(&client.block_query(0, 0), 0));
    let key = exchange_with(SMALL, server.address, &state.public_key(SMALL));
    let line = format!("mctiny: exchange finished, key fingerprint {}\n", fingerprint(&key));
    assert_eq!(server.process.log(), before + &line);
}

#[test]
fn each_identity_is_served_and_no_other() {
    let pairs = [pair(SMALL, 0), pair(SMALL, 1)];
    let state = State::with_keys(&pairs);
    let server = Daemon::start(&state.path);
    assert_says(&server.process.log(), &[&pairs[0].name, &pairs[1].name]);
    let clients = pairs.map(|pair| Client::open(SMALL, server.address, &pair.public, "client"));
    let stranger = State::master(&[]).public_key(SMALL);
    clients[0].assert_dropped(&Opening::new(&stranger, "client").query);
    let crossed = query0(pairs[1].public.as_bytes(), &clients[0].opening.encapsulation, &[0; 22]);
    clients[0].assert_dropped(&crossed);
}

#[test]
fn a_datagram_of_any_wrong_length_gets_no_reply() {
    let state = State::master(&[]);
    let server = Daemon::start(&state.path);
    let client = Client::open(SMALL, server.address, &state.public_key(SMALL), "client");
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
    let keys = pair(DEFAULT, 0);
    let state = State::with_keys(&[keys]);
    let server = Daemon::start(&state.path);
    let client = Client::open(DEFAULT, server.address, &keys.public, "client");
    let honest = &client.opening.encapsulation;
    for bit in 1547..1552 {
        // What a KEM might leave in S on an error, and what it gives if it ignores the bit.
        for key in [[0xff; 32], [0; 32], honest.key] {
            let opening = Encapsulation { ciphertext: flipped(&honest.ciphertext, bit), key };
            client.assert_dropped(&query0(keys.public.as_bytes(), &opening, &[0; 22]));
        }
        client.assert_dropped(&client.query(Position::Finish, &flipped(&[0; 194], bit)));
    }
    assert!(!server.process.log().contains("exchange finished"));
    client.wire.send(&client.query(Position::Finish, &flipped(&[0; 194], 1546)));
    client.receive(Position::Finish);
}

#[test]
fn full_batches_are_answered_in_order_each_to_its_sender_with_fresh_nonces() {
    let state = State::master(&[]);
    let server = Daemon::start(&state.path);
    let key = state.public_key(SMALL);
    let clients = ["a", "b", "c"].map(|label| Client::open(SMALL, server.address, &key, label));
    let syndrome = vec![0; SMALL.kem.syndrome_bytes()];
    let positions = (0..15).map(|i| match i % 4 {
        0 => Position::Finish,
        1 => Position::Open,
        _ => Position::Block(i, 0),
    });
    // The stop lets queries pile up, and makes the server's receive fail with EINTR.
    server.process.signal(Signal::STOP);
    for position in positions.clone() {
        for client in &clients {
            client.wire.send(&match position {
                Position::Open => client.opening.query.clone(),
                Position::Block(i, j) => client.block_query(i, j),
                _ => client.query(position, &syndrome),
            });
        }
        clients[0].wire.send(b"noise");
    }
    server.process.signal(Signal::CONT);
    let mut prefixes = HashSet::new();
    for client in &clients {
        for position in positions.clone() {
            let (key, reply) = (&client.connection.packet_key, client.wire.receive());
            let opened = mctiny_spec::client::open_reply(&client.params, key, position, &reply);
            assert!(prefixes.insert(opened.expect("the next position's reply").0));
        }
    }
    assert!(!server.process.log().contains("warning"));
}
