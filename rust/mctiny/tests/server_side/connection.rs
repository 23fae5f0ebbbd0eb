//! The library's two ends of a session, against each other.

use crate::*;
use mctiny::client::{self, Connection};
use mctiny::identity::PublicIdentity;
use mctiny::server::{Options, Request};
use mctiny::{ErrorKind, PresharedKey};
use std::sync::Mutex;

pub fn within(timeout: Duration) -> client::Options {
    client::Options { timeout, ..client::Options::new(SMALL) }
}

fn connect(key: &PublicIdentity, server: SocketAddr, timeout: Duration) -> Connection {
    Connection::connect(key, &[server], &within(timeout)).unwrap()
}

#[test]
fn in_either_suite_the_application_learns_whose_each_message_is() {
    for flags in [&[][..], &["--hybrid"]] {
        let clients = [("küche", [201; 32]), ("Roof_2-b", [202; 32])];
        let state = State::master(flags);
        let folder = state.psk_folder(&clients.each_ref().map(|(name, key)| (*name, &key[..])));
        let options = Options { psk_dir: Some(folder), ..Default::default() };
        let answer = |it: Request| [it.client.unwrap().as_bytes(), it.message].concat();
        let server = LiveServer::serving(state, options, answer);
        for (name, key) in clients {
            let psk = PresharedKey::new((&key).into());
            let options = client::Options { psk, ..within(PATIENCE) };
            let client = &Connection::connect(&server.key, &[server.address], &options).unwrap();
            thread::scope(|scope| {
                for number in 0..8 {
                    let expected = [name.as_bytes(), &[number]].concat();
                    scope.spawn(move || assert_eq!(client.request(&[number], 9), Ok(expected)));
                }
            });
        }
    }
}

#[test]
fn a_message_or_a_reply_over_the_limit_is_an_error_and_never_cut() {
    let answer =
        |it: Request| if it.message == b"long" { vec![1; 2000] } else { it.message.into() };
    let server = LiveServer::serving(State::master(&[]), Options::default(), answer);
    let connection = connect(&server.key, server.address, PATIENCE);
    assert_eq!(connection.limit(), 1064);
    for length in [0, 1064] {
        assert_eq!(connection.request(&vec![7; length], 0), Ok(vec![7; length]));
    }
    let fault = |message: &[u8], room| connection.request(message, room).unwrap_err().to_string();
    assert_says(&fault(&[7; 1065], 0), &["1065", "limit of 1064"]);
    assert_says(&fault(b"", 1065), &["1065", "limit of 1064"]);
    assert_says(&fault(b"long", 100), &["reply of 2000 bytes", "100"]);
}

#[test]
fn a_retry_is_the_same_request_and_a_move_changes_the_port_and_every_byte() {
    let server =
        LiveServer::serving(State::master(&[]), Options::default(), |it| it.message.into());
    let seen = Mutex::new(Vec::new());
    let loses_first_reply = |packet: Packet| {
        let mut seen = seen.lock().unwrap();
        seen.extend(packet.is_of_session().then(|| packet.clone()));
        let is_reply = |it: &Packet| it.is_reply && it.bytes.len() == 171;
        (!is_reply(&packet) || seen.iter().filter(|it| is_reply(it)).count() > 1).then_some(packet)
    };
    let before = relay::through(server.address, loses_first_reply, |address| {
        let connection = connect(&server.key, address, PATIENCE);
        connection.request(b"one", 0).unwrap();
        assert_eq!(server.messages(), [b"one"]);
        connection.moved();
        let before = seen.lock().unwrap().len();
        connection.request(b"two", 7).map(|_| before).unwrap()
    });

    let seen = seen.into_inner().unwrap();
    let ones = Vec::from_iter(seen.iter().filter(|it| !it.is_reply && it.bytes.len() == 171));
    assert!(ones.len() > 1 && ones.iter().all(|it| it.bytes == ones[0].bytes));
    let at = seen.iter().position(|packet| packet.bytes.len() == 175).unwrap();
    assert!(at >= before && seen[at].client != seen[0].client);
    for old in seen[..before].iter().flat_map(|packet| packet.bytes.windows(5)) {
        assert!(seen[at].bytes.windows(5).all(|part| part != old));
    }
}

#[test]
fn a_full_filter_loses_no_message_and_doubles_none() {
    let options = Options { replay_entries: 8, ..Default::default() };
    let server = LiveServer::serving(State::master(&[]), options, |_| Vec::new());
    let [busy, late] = [(); 2].map(|()| connect(&server.key, server.address, PATIENCE));
    (0..640).for_each(|_| drop(busy.request(b"", 0).unwrap()));
    late.request(&[1], 0).unwrap();
    assert_eq!(server.messages().concat(), [1]);
}

#[test]
fn a_client_makes_a_new_exchange_when_the_server_has_lost_its_cookie_keys() {
    let mut server =
        LiveServer::serving(State::master(&[]), Options::default(), |_| b"back".into());
    let address = server.address;
    let [connection, hasty] =
        [PATIENCE, Duration::from_secs(3)].map(|timeout| connect(&server.key, address, timeout));
    server.stop();
    thread::scope(|scope| {
        let reply = scope.spawn(|| connection.request(b"again", 0));
        let fault = hasty.request(b"unheard", 0).unwrap_err().to_string();
        assert_says(&fault, &["timed out", &address.to_string()]);

        server.state.empty_cookie_folder();
        server.start();
        assert_eq!(reply.join().unwrap(), Ok(b"back".into()));
        assert_eq!(server.messages(), [b"again"]);
    });
}

#[test]
fn a_message_reaches_no_back_end_and_the_server_says_why() {
    let (state, back_end) = (State::master(&[]), BackEnd::new());
    let server = Daemon::of(back_end.behind(&state));
    let connection = connect(&state.public_identity(), server.address, PATIENCE);
    assert_eq!(connection.request(b"query", 100).unwrap_err().kind(), ErrorKind::NoReply);
    assert_says(&server.logged("warning: ", 0), &["not forwarded", "only a tunnel", "upgrade"]);
    assert_eq!(back_end.receive_within(100), None);
}
