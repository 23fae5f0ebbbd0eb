//! A path that drops long datagrams is named as the cause, and left for the host's next address.

use crate::connection::within;
use crate::*;
use mctiny::client::{self, Connection, Fetch};

const WIDE: usize = usize::MAX;

/// Carries at most so many bytes to the server, and so many back.
fn narrow(limits: [usize; 2]) -> impl Fn(Packet) -> Option<Packet> {
    move |packet| (packet.bytes.len() <= limits[usize::from(packet.is_reply)]).then_some(packet)
}

#[test]
fn a_download() {
    let server = LiveServer::new(SMALL);
    let fetch = |timeout, addresses: &[_]| {
        Fetch { timeout, cache: None, ..Fetch::default() }.key(&server.key.hash(), addresses, drop)
    };
    for limits in [[1200, WIDE], [WIDE, 1200]] {
        relay::through(server.address, narrow(limits), |path| {
            let fault = fetch(Duration::from_secs(2), &[path]).unwrap_err();
            assert_says(&fault.to_string(), &["only a short chunk", "datagrams of 1232 bytes"]);
            fetch(PATIENCE, &[path, server.address]).unwrap();
        });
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
    let check = |(flags, limits, parts): (&[&str], _, [&str; 2])| {
        let state = State::master(flags);
        let (server, key) = (state.start(), state.public_identity());
        let exchange = |addresses: &[_]| client::exchange(&key, addresses, &within(PATIENCE), drop);
        relay::through(server.address, narrow(limits), |path| {
            let fault = exchange(&[path]).unwrap_err().to_string();
            assert_says(&fault, &parts);
            assert!(!fault.contains("replicas"), "{fault}");
            assert_eq!(exchange(&[path, server.address]).unwrap().server, server.address);
        });
    };
    thread::scope(|scope| cases.into_iter().for_each(|it| drop(scope.spawn(move || check(it)))));
}

#[test]
fn a_session() {
    let server = LiveServer::serving(State::master(&[]), <_>::default(), |it| it.message.into());
    let pass = |it: Packet| if it.is_of_session() { narrow([1200; 2])(it) } else { Some(it) };
    let connect = |addresses: &[_], timeout| {
        Connection::connect(&server.key, addresses, &within(timeout)).unwrap()
    };
    relay::through(server.address, pass, |path| {
        let (hasty, long) = (connect(&[path], Duration::from_secs(4)), [7; 1064]);
        assert_eq!(hasty.request(b"short", 0), Ok(b"short".into()));
        let fault = hasty.request(&long, 0).unwrap_err().to_string();
        assert_says(&fault, &["answers shorter requests", "datagrams of 1232 bytes"]);
        assert_eq!(connect(&[path, server.address], PATIENCE).request(&long, 0), Ok(long.into()));
    });
}
