//! How a running server makes, renews and retires cookies.

use crate::*;
use mctiny::params::{COOKIE0_BYTES, SESSION_COOKIE_BYTES};
use mctiny_spec::client::{open_reply, query_with_cookie, query3};
use mctiny_spec::cookie::{open_block_cookie, open_cookie0, open_session_cookie, seal_cookie0};
use mctiny_spec::nonce::Position;
use mctiny_spec::packet::Kind;
use std::time::Instant;

/// A server, and a client that has its first C0.
fn started() -> (State, Daemon, Client) {
    let (state, server) = State::served(&[]);
    let client = state.open(&server);
    (state, server, client)
}

fn is_current(state: &State, client: &Client, cookie0: &[u8]) -> bool {
    open_cookie0(&state.current(), &client.connection.prefix, cookie0).is_ok()
}

#[test]
fn a_busy_server_uses_the_new_key_a_second_after_a_rotation() {
    let (state, server, client) = started();
    state.rotate();
    let rotated = Instant::now();
    // However slow the machine is, the last query is sent after the second has passed.
    while rotated.elapsed() < Duration::from_secs(1) {
        client.block(0, 0);
        thread::sleep(Duration::from_millis(2));
    }
    let (cookie0, block_cookie) = client.block(0, 0);
    assert!(is_current(&state, &client, &cookie0));
    let (prefix, key) = (&client.connection.prefix, &client.connection.packet_key);
    open_block_cookie(&state.current(), prefix, key, Position::Block(0, 0), &block_cookie).unwrap();
    let newcomer = state.identity().open(server.address, "newcomer");
    assert!(is_current(&state, &newcomer, &newcomer.connection.cookie));
}

#[test]
fn a_server_starts_with_the_latest_key_and_follows_rotations_while_idle() {
    let state = State::master(&[]).rotated(3);
    let server = state.start();
    let client = state.open(&server);
    assert!(is_current(&state, &client, &client.connection.cookie));
    assert_eq!(state.rotate_under(&server), 4);
}

#[test]
fn the_session_cookie_is_under_the_current_key_whatever_the_querys_was() {
    let (state, server, client) = started();
    state.rotate_under(&server);
    let syndrome = vec![0; client.params.syndrome_bytes()];
    let reply = client.wire.ask(&client.query(Position::Finish, &syndrome));
    let key = &client.connection.packet_key;
    let (prefix, body) = open_reply(&client.params, key, Position::Finish, &reply).unwrap();
    open_session_cookie(&state.current(), &prefix, &body[..SESSION_COOKIE_BYTES]).unwrap();
}

#[test]
fn phase_2_renews_an_old_cookie_even_when_the_block_cookies_are_new() {
    let (state, server, client) = started();
    state.rotate_under(&server);
    assert!(!is_current(&state, &client, &client.connection.cookie));
    client.wire.send(&client.query(Position::Piece(0), &client.first_piece_cookies()));
    assert!(is_current(&state, &client, &client.receive(Position::Piece(0))[..COOKIE0_BYTES]));
}

#[test]
fn every_bit_of_a_cookies_index_byte_must_match() {
    let (_state, _server, client) = started();
    let (query, cookies) = (client.block_query(0, 0), client.first_piece_cookies());
    for bit in 0..8 {
        client.assert_dropped(&flip_bit(&query, 8 * (query.len() - 25) + bit));
        let cookies = flip_bit(&cookies, 8 * (cookies.len() - 1) + bit);
        client.assert_dropped(&client.query(Position::Piece(0), &cookies));
    }
}

/// The nonce of a block cookie depends on N and the position alone, so a client can repeat it.
#[test]
fn a_repeated_block_nonce_exposes_no_other_clients_cookies() {
    let (state, server, victim) = started();
    let mut other = state.identity().open(server.address, "other");
    // No real client could get the victim's N into its C0, so this is the worst case.
    let (keys, own) = (state.current(), &other.connection);
    let mut secrets = open_cookie0(&keys, &own.prefix, &own.cookie).unwrap();
    let (prefix, cookie) = (&victim.connection.prefix, &victim.connection.cookie);
    secrets.seed = open_cookie0(&keys, prefix, cookie).unwrap().seed;
    other.connection.prefix = *prefix;
    other.connection.cookie = seal_cookie0(&keys, prefix, &secrets);

    // Under one key, equal blocks give equal cookies. The same blocks under another S do not.
    let cookies = victim.first_piece_cookies();
    assert_eq!(victim.first_piece_cookies(), cookies);
    assert_ne!(other.first_piece_cookies(), cookies);
    other.assert_dropped(&other.query(Position::Piece(0), &cookies));
    victim.assert_dropped(&victim.query(Position::Piece(0), &other.first_piece_cookies()));
}

#[test]
fn an_exchange_survives_a_restart_a_change_of_replica_and_seven_rotations() {
    let state = State::master(&["--replicated"]);
    let replica = state.copy();
    let mut server = state.start();
    let mut wire = server.wire();
    let outcome = state.identity().client(None).run(|position, query| {
        match position {
            Kind::Block(5, 0) => server = state.start(),
            // Every cookie so far is under the first key, and must outlast seven more.
            Kind::Block(20, 0) => {
                (0..7).for_each(|_| drop((state.rotate(), replica.rotate())));
                server = replica.start();
            }
            Kind::Piece(2) => server = state.start(),
            _ => return wire.ask(&query),
        }
        wire = server.wire();
        wire.ask(&query)
    });
    let (cookie, prefix) = (&outcome.session.cookie, &outcome.session.prefix);
    assert_eq!(open_session_cookie(&state.current(), prefix, cookie), Ok(outcome.session.key));
    assert_eq!([outcome.block_cookies[0].last().unwrap() & 7, cookie.last().unwrap() & 7], [0, 7]);
}

#[test]
fn cookies_work_for_seven_rotations_and_are_dead_after_eight() {
    let (state, server, mut client) = started();
    let (first, block_cookies) = (client.connection.clone(), client.first_piece_cookies());
    (1..=7).for_each(|count| assert_eq!(state.rotate_under(&server), count));
    client.wire.send(&client.query(Position::Piece(0), &block_cookies));
    client.connection.cookie = client.receive(Position::Piece(0))[..COOKIE0_BYTES].to_vec();

    state.rotate_under(&server);
    let block = vec![0; client.params.block_bytes()];
    client.assert_dropped(&query_with_cookie(&first, Position::Block(0, 0), &block));
    client.assert_dropped(&query3(&first, &vec![0; client.params.syndrome_bytes()]));
    // The renewed C0 lives on, but cannot revive the block cookies.
    client.assert_dropped(&client.query(Position::Piece(0), &block_cookies));
    client.block(0, 0);
}

#[test]
fn a_key_that_is_deleted_or_damaged_leaves_the_running_server() {
    let (state, server, first) = started();
    state.rotate_under(&server);
    let second = state.identity().open(server.address, "second");
    state.rotate_under(&server);
    first.block(0, 0);
    second.block(0, 0);

    fs::remove_file(state.cookie("0")).unwrap();
    fs::write(state.cookie("1"), "").unwrap();
    server.logged("1\" is empty", 0);
    // By the look that sees a later rotation, both changes have been seen.
    state.rotate_under(&server);
    first.assert_dropped(&first.block_query(0, 0));
    second.assert_dropped(&second.block_query(0, 0));
    assert_eq!(server.count("warning"), 1);
}

#[test]
fn without_any_key_the_server_says_so_and_answers_nothing() {
    let (state, server, client) = started();
    let current = state.cookie("0");
    let key = fs::read(&current).unwrap();
    let put = |bytes: &[u8]| write_secret(&current, bytes);
    let silent_until = |round: usize, cause: &str, repair: &dyn Fn()| {
        assert!(server.logged("answering no queries", round).contains(cause));
        fails(state.server(&[]), &[cause]);
        server.wire().assert_silence(&[state.identity().query0("new"), client.block_query(0, 0)]);
        repair();
        server.key_change(round + 1);
        assert!(is_current(&state, &client, &client.block(0, 0).0));
    };
    fs::remove_file(&current).unwrap();
    silent_until(0, "No such file", &|| put(&key));
    put(&[0; 33]);
    silent_until(1, "all zeros", &|| put(&key));
    put(&key[..32]);
    silent_until(2, "too short", &|| put(&key));
}
