//! The library's two ends of a session, against each other.

use crate::sessions::key_folder;
use crate::support::client::Wire;
use crate::support::path::{Path, is_of_session};
use crate::support::process::{Daemon, mctiny};
use crate::support::session::BackEnd;
use crate::support::state::State;
use crate::support::{PATIENCE, SMALL, assert_says};
use mctiny::client::{self, Connection};
use mctiny::server::{self, Listeners, Request, Server};
use mctiny::state::StateDir;
use mctiny::{PresharedKey, key_file};
use mctiny_spec::session::Answer;
use mctiny_spec::session::server::{Randomness, reply};
use mctiny_testkit::session::Policy;
use mctiny_testkit::session::open;
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

/// Sets a flag when it is dropped, so that a failing test ends.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

pub fn with_server(
    state: &State,
    options: &server::Options,
    answer: impl Fn(Request) -> Vec<u8> + Send + Sync,
    test: impl FnOnce(SocketAddr),
) {
    let listeners = Listeners::bind("127.0.0.1", 0, NonZeroUsize::MIN).unwrap();
    let mut server =
        Server::new(&StateDir::open(&state.path).unwrap(), listeners, options, drop).unwrap();
    let (address, stop) = (server.local_addr(), AtomicBool::new(false));
    thread::scope(|scope| {
        let _stop = Stop(&stop);
        scope.spawn(|| server.serve(&stop, |_| (), answer).unwrap());
        test(address);
    });
}

fn connect(
    state: &State,
    server: SocketAddr,
    psk: Option<[u8; 32]>,
    timeout: Duration,
) -> Connection {
    let (_, key) = key_file::read_public_key(&state.public(&state.key_name()), None).unwrap();
    let psk = psk.and_then(|key| PresharedKey::new((&key).into()));
    let options = client::Options { psk, timeout, ..client::Options::new(SMALL) };
    Connection::connect(&key, &[server], &options).unwrap()
}

#[test]
fn in_either_suite_the_application_learns_whose_each_message_is() {
    for flags in [&[][..], &["--hybrid"]] {
        let (state, clients) =
            (State::master(flags), [("küche", [201; 32]), ("Roof_2-b", [202; 32])]);
        let folder = key_folder(&state, &clients.each_ref().map(|(name, key)| (*name, &key[..])));
        let options = server::Options { psk_dir: Some(folder), ..Default::default() };
        let answer =
            |request: Request| [request.client.unwrap().as_bytes(), request.message].concat();
        with_server(&state, &options, answer, |server| {
            for (name, key) in clients {
                let connection = &connect(&state, server, Some(key), PATIENCE);
                thread::scope(|scope| {
                    for number in 0..8 {
                        let expected = [name.as_bytes(), &[number]].concat();
                        scope.spawn(move || {
                            assert_eq!(connection.request(&[number], 9), Ok(expected))
                        });
                    }
                });
            }
        });
    }
}

#[test]
fn a_message_or_a_reply_over_the_limit_is_an_error_and_never_cut() {
    let state = State::master(&[]);
    let answer = |request: Request| match request.message {
        b"long" => vec![1; 2000],
        message => message.into(),
    };
    with_server(&state, &Default::default(), answer, |server| {
        let connection = connect(&state, server, None, PATIENCE);
        assert_eq!(connection.limit(), 1064);
        for length in [0, 1064] {
            assert_eq!(connection.request(&vec![7; length], 0), Ok(vec![7; length]));
        }
        let fault =
            |message: &[u8], room| connection.request(message, room).unwrap_err().to_string();
        assert_says(&fault(&[7; 1065], 0), &["1065", "limit of 1064"]);
        assert_says(&fault(b"", 1065), &["1065", "limit of 1064"]);
        assert_says(&fault(b"long", 100), &["reply of 2000 bytes", "100"]);
    });
}

#[test]
fn a_retry_is_a_new_request_and_a_move_changes_the_port_and_every_byte() {
    let (state, deliveries, seen) =
        (State::master(&[]), Mutex::new(Vec::new()), Arc::new(Mutex::new(Vec::new())));
    let answer = |request: Request| {
        deliveries.lock().unwrap().push(request.message.to_vec());
        Vec::new()
    };
    with_server(&state, &Default::default(), answer, |server| {
        let record = seen.clone();
        let loses_first_reply = move |datagram: &[u8], source| {
            let mut seen = record.lock().unwrap();
            seen.extend(is_of_session(datagram).then(|| (datagram.to_vec(), source)));
            seen.len() != 2
        };
        let path = Path::to(server, loses_first_reply);
        let connection = connect(&state, path.address, None, PATIENCE);
        connection.request(b"one", 0).unwrap();
        assert!(deliveries.lock().unwrap().starts_with(&[b"one".into(), b"one".into()]));
        connection.moved();
        let before = seen.lock().unwrap().len();
        connection.request(b"two", 7).unwrap();

        let seen = seen.lock().unwrap();
        let at = seen.iter().position(|(datagram, _)| datagram.len() == 175).unwrap();
        let (request, port) = &seen[at];
        assert!(at >= before && *port != seen[0].1);
        for (old, _) in &seen[..before] {
            assert!(!request.windows(5).any(|part| old.windows(5).any(|old| old == part)));
        }
    });
}

#[test]
fn a_full_filter_costs_a_round_trip_and_no_second_delivery() {
    let (state, deliveries) = (State::master(&[]), Mutex::new(Vec::<u8>::new()));
    let answer = |request: Request| {
        deliveries.lock().unwrap().extend(request.message);
        Vec::new()
    };
    let options = server::Options { replay_entries: 8, ..Default::default() };
    with_server(&state, &options, answer, |server| {
        let [busy, late] = [(); 2].map(|()| connect(&state, server, None, PATIENCE));
        (0..20).for_each(|_| drop(busy.request(b"", 0).unwrap()));
        late.request(&[1], 0).unwrap();
        assert_eq!(*deliveries.lock().unwrap(), [1]);
    });
}

#[test]
fn a_server_that_refuses_every_cookie_is_not_flooded() {
    let state = State::master(&[]);
    let (server, path) = (Daemon::start(&state.path), BackEnd::new());
    let (keys, wire) = (Policy::Open.keys(&state.current()), Wire::to(server.address));
    let (address, timeout) = (path.0.local_addr().unwrap(), Duration::from_secs(3));
    path.0.set_read_timeout(Some(Duration::from_millis(20))).unwrap();
    let client =
        thread::spawn(move || connect(&state, address, None, timeout).request(b"hello", 0));
    let (mut buffer, mut messages) = ([0; 2048], 0);
    while !client.is_finished() {
        let Ok((length, source)) = path.0.recv_from(&mut buffer) else { continue };
        let reply = match open(&keys, &buffer[..length]) {
            Ok(request) => {
                messages += usize::from(request.message.is_some());
                let drawn = Randomness { cookie_prefix: request.prefix, reply_prefix: [0; _] };
                reply(&keys, &request, &[0; _], &drawn, &Answer::Stale)
            }
            Err(_) => wire.ask(&buffer[..length]),
        };
        path.0.send_to(&reply, source).unwrap();
    }
    assert_says(&client.join().unwrap().unwrap_err().to_string(), &["timed out"]);
    assert!((1..=6).contains(&messages), "{messages}");
}

#[test]
fn a_client_makes_a_new_exchange_when_the_server_has_lost_its_cookie_keys() {
    let (state, back_end) = (State::master(&[]), BackEnd::new());
    let server = Daemon::of(&mut back_end.server_command(&state));
    let address = server.address;
    let [connection, hasty] =
        [PATIENCE, Duration::from_secs(3)].map(|timeout| connect(&state, address, None, timeout));
    drop(server);
    thread::scope(|scope| {
        let reply = scope.spawn(|| connection.request(b"again", 0));
        let fault = hasty.request(b"unheard", 0).unwrap_err().to_string();
        assert_says(&fault, &["timed out", &address.to_string()]);

        state.empty_cookie_folder();
        let mut command = mctiny("server", &state.path);
        command.args(["127.0.0.1", &address.port().to_string(), "--forward"]);
        let _server = Daemon::of(command.arg(back_end.0.local_addr().unwrap().to_string()));
        assert_eq!(back_end.answer(b"back"), b"again");
        assert_eq!(reply.join().unwrap(), Ok(b"back".into()));
    });
}
