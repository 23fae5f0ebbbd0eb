//! A path that drops long datagrams is named as the cause, and left for the host's next address.

use crate::connection::with_server;
use crate::support::path::{Path, is_of_session};
use crate::support::process::Daemon;
use crate::support::state::State;
use crate::support::{PATIENCE, SMALL, assert_says};
use mctiny::client::{self, Connection, Fetch, Options};
use mctiny::identity::PublicIdentity;
use mctiny::key_file::read_public_key;
use std::thread;
use std::time::Duration;

const WIDE: usize = usize::MAX;

fn key_of(state: &State) -> PublicIdentity {
    read_public_key(&state.public(&state.key_name()), None).unwrap().1
}

fn within(timeout: Duration) -> Options {
    Options { timeout, ..Options::new(SMALL) }
}

#[test]
fn a_download() {
    let state = State::master(&[]);
    let (server, hash) = (Daemon::start(&state.path), key_of(&state).hash());
    for limits in [[1200, WIDE], [WIDE, 1200]] {
        let path = Path::narrow(server.address, limits);
        let fetch = |timeout| Fetch { timeout, cache: None, ..Fetch::default() };
        let fault = fetch(Duration::from_secs(2)).key(&hash, &[path.address], drop).unwrap_err();
        assert_says(&fault.to_string(), &["only a short chunk", "datagrams of 1232 bytes"]);
        fetch(PATIENCE).key(&hash, &[path.address, server.address], drop).unwrap();
    }
}

#[test]
fn each_step_of_an_exchange() {
    let cases = [
        (&[][..], [1200, WIDE], ["no later query", "datagrams of 1209 bytes"]),
        (&["--hybrid"], [1200, WIDE], ["no block", "datagrams of 1224 bytes"]),
        (&["--hybrid"], [1220, WIDE], ["none of 1224 bytes", "datagrams of 1224 bytes"]),
        (&["--hybrid"], [WIDE, 1200], ["none of 1224 bytes", "datagrams of 1224 bytes"]),
    ];
    thread::scope(|scope| {
        for (flags, limits, parts) in cases {
            scope.spawn(move || {
                let state = State::master(flags);
                let (server, key) = (Daemon::start(&state.path), key_of(&state));
                let path = Path::narrow(server.address, limits);
                let exchange =
                    |addresses| client::exchange(&key, addresses, &within(PATIENCE), |_| ());
                let addresses = [path.address, server.address];
                let fault = exchange(&addresses[..1]).unwrap_err().to_string();
                assert_says(&fault, &parts);
                assert!(!fault.contains("replicas"), "{fault}");
                assert_eq!(exchange(&addresses).unwrap().server, server.address);
            });
        }
    });
}

#[test]
fn a_session() {
    let state = State::master(&[]);
    with_server(
        &state,
        &Default::default(),
        |request| request.message.into(),
        |server| {
            let narrow = || {
                Path::to(server, |datagram, _| !is_of_session(datagram) || datagram.len() <= 1200)
            };
            let (path, key, long) = (narrow(), key_of(&state), [7; 1064]);
            let hasty = Connection::connect(&key, &[path.address], &within(Duration::from_secs(4)))
                .unwrap();
            assert_eq!(hasty.request(b"short", 0), Ok(b"short".into()));
            let fault = hasty.request(&long, 0).unwrap_err().to_string();
            assert_says(&fault, &["answers shorter requests", "datagrams of 1232 bytes"]);

            let path = narrow();
            let connection =
                Connection::connect(&key, &[path.address, server], &within(PATIENCE)).unwrap();
            assert_eq!(connection.request(&long, 0), Ok(long.into()));
        },
    );
}
