//! What the library and the command add to the state machine's sessions and puzzles.

use crate::{is_long, seconds};
use mctiny::ErrorKind;
use mctiny::client::{self, Connection, LEAST_RENEWAL, Options};
use mctiny::params::CHALLENGE_BYTES;
use mctiny_core::Kind;
use mctiny_core::nonce::Direction;
use mctiny_core::packet::classify;
use mctiny_core::puzzle::Challenge;
use mctiny_testkit::link::ms;
use mctiny_testkit::relay::{self, Packet};
use mctiny_testkit::{LiveServer, SMALL, State, assert_says};
use std::sync::mpsc::channel;
use std::thread;

fn patient() -> Options {
    Options { timeout: seconds(60), ..Options::new(SMALL) }
}

#[test]
fn an_exchange_alone_solves_a_puzzle_and_sends_nothing_of_a_session() {
    let (server, mut requests) = (LiveServer::new(SMALL), 0);
    let only_solved = |packet: Packet| {
        requests += usize::from(packet.is_of_session());
        let query = classify(SMALL, Direction::Query, &packet.bytes).ok();
        let Some(query) = query.filter(|it| it.position.kind == Kind::Open) else {
            return Some(packet);
        };
        let (kind, prefix) = (Kind::Open, *query.prefix);
        let challenge = Challenge { salt: [1; _], epoch: 2, bits: 12, kind, prefix };
        let is_solved = challenge.check(query.solution.unwrap()).is_some();
        Some(if is_solved { packet } else { packet.answered(challenge.to_bytes().into()) })
    };
    let outcome = relay::through(server.address, only_solved, |address| {
        let outcome = client::exchange(&server.key, &[address], &patient(), drop).unwrap();
        // The relay has passed on all of the first exchange once a second is through.
        client::exchange(&server.key, &[address], &patient(), drop).map(|_| outcome).unwrap()
    });
    assert!(outcome.traffic.challenges.bytes >= CHALLENGE_BYTES);
    assert_eq!(requests, 0);
}

#[test]
fn a_request_that_a_move_interrupts_is_unconfirmed() {
    let server = LiveServer::serving(State::master(&[]), <_>::default(), |it| it.message.into());
    let (lose, lost) = channel();
    let loses_replies = |packet: Packet| match packet.is_reply && is_long(&packet.bytes) {
        true => lose.send(()).ok().and(None),
        false => Some(packet),
    };
    let fault = relay::through(server.address, loses_replies, |address| {
        let connection = Connection::connect(&server.key, &[address], &patient()).unwrap();
        thread::scope(|scope| {
            let request = scope.spawn(|| connection.request(b"pay", 0));
            lost.recv_timeout(seconds(60)).unwrap();
            connection.moved();
            request.join().unwrap().unwrap_err()
        })
    });
    assert_eq!((fault.kind(), server.messages()), (ErrorKind::Unconfirmed, vec![b"pay".into()]));
}

#[test]
fn a_renewal_time_under_the_least_is_refused() {
    let server = LiveServer::serving(State::master(&[]), <_>::default(), |it| it.message.into());
    let connect = |renewal| {
        Connection::connect(&server.key, &[server.address], &Options { renewal, ..patient() })
    };
    let fault = connect(LEAST_RENEWAL - ms(1)).unwrap_err();
    assert_eq!(fault.kind(), ErrorKind::BadArgument);
    assert_says(&fault.to_string(), &["9.999 s", "least of 10 s"]);
    for renewal in [LEAST_RENEWAL, std::time::Duration::MAX] {
        assert_eq!(connect(renewal).unwrap().request(b"hello", 0), Ok(b"hello".into()));
    }
}
