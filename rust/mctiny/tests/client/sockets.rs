//! The library's client against the real server, over loopback.

use mctiny::client::{self, Options, Outcome};
use mctiny::params::{DEFAULT, NONCE_BYTES};
use mctiny::{ErrorKind, Kind, Params};
use mctiny_core::packet::Position;
use mctiny_testkit::link::{Faults, ms};
use mctiny_testkit::pair::{CoreServer, targets};
use mctiny_testkit::{Identity, LiveServer, PATIENCE, SMALL, State, assert_says, relay};
use std::collections::HashSet;
use std::net::{SocketAddr, UdpSocket};
use std::thread;

/// A loaded machine must not make a test time out.
fn patient(params: &'static Params) -> Options {
    Options { timeout: PATIENCE, ..Options::new(params) }
}

#[track_caller]
fn agree(server: &LiveServer, addresses: &[SocketAddr], params: &'static Params) -> Outcome {
    let outcome = client::exchange(&server.key, addresses, &patient(params), |_| ()).unwrap();
    assert!(server.holds(&outcome.session.key));
    outcome
}

/// A port that answers every datagram with an ICMP error, for as long as the socket lives: a
/// connected socket hears only its peer.
fn refusing_port() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.connect(socket.local_addr().unwrap()).unwrap();
    socket
}

#[test]
fn an_exchange_finishes_over_each_impaired_path() {
    let server = &LiveServer::new(DEFAULT);
    let shuffling = Faults { jitter: ms(5), duplication: 0.2, ..Faults::round_trip(10) };
    thread::scope(|scope| {
        for faults in targets().map(|target| target.faults).into_iter().chain([shuffling]) {
            scope.spawn(move || {
                let client = |relay| agree(server, &[relay], DEFAULT).traffic;
                let traffic = relay::impaired(server.address, faults, 1, client);
                assert!(faults.loss == 0.0 || traffic.retransmissions.packets > 50);
                assert!(faults.duplication == 0.0 || traffic.duplicates.packets > 50);
            });
        }
    });
}

/// An exchange in whose middle the server stops, rotates its keys, and starts again after the
/// client's queries have been refused for a while.
fn interrupted(rotations: usize) -> Outcome {
    let mut server = LiveServer::new(SMALL);
    let (key, address) = (server.key.clone(), server.address);
    let outcome = thread::scope(|scope| {
        let mut untouched = Some(&mut server);
        let interrupt = |answered: usize| {
            if let Some(server) = untouched.take_if(|_| answered >= 20) {
                server.stop();
                server.state.rotate_times(rotations);
                scope.spawn(move || {
                    thread::sleep(ms(200));
                    server.start();
                });
            }
        };
        client::exchange(&key, &[address], &patient(SMALL), interrupt).unwrap()
    });
    assert!(server.holds(&outcome.session.key));
    assert!(outcome.traffic.retransmissions.packets > 0 || rotations >= 8);
    outcome
}

#[test]
fn an_exchange_survives_a_server_restart_and_seven_rotations() {
    assert_eq!(interrupted(7).traffic.restarts, 0);
}

#[test]
fn after_eight_rotations_a_new_exchange_finishes() {
    assert_eq!(interrupted(8).traffic.restarts, 1);
}

#[test]
fn each_exchange_has_its_own_nonce_packet_key_and_short_term_key() {
    let (keys, mut seen) = (Identity::plain(SMALL, 0), HashSet::new());
    let mut server = CoreServer::new(keys, 0);
    for _ in 0..2 {
        let mut exchange = client::prepare(&keys.public.clone().into(), &patient(SMALL)).unwrap();
        let query = exchange.query(Position::of(Kind::Open)).unwrap();
        let (rest, nonce) = query.split_at(query.len() - NONCE_BYTES);
        let ciphertext = &rest[rest.len() - SMALL.kem.ciphertext_bytes()..];
        let packet_key = keys.secret.prepare().decapsulate(ciphertext).unwrap();
        exchange.accept(&server.answer(&query).unwrap()).unwrap();
        let query = exchange.query(Position::block(0, 0)).unwrap();
        let sealed = &query[..16 + SMALL.query_body_bytes(Kind::Block)];
        let block =
            mctiny_spec::secretbox::open(sealed, query.last_chunk().unwrap(), packet_key.expose());
        seen.extend([nonce.to_vec(), packet_key.expose().to_vec(), block.unwrap()]);
    }
    assert_eq!(seen.len(), 6);
}

#[test]
fn addresses_that_refuse_or_stay_silent_are_passed_over() {
    let server = LiveServer::new(SMALL);
    let (refusing, silent) = (refusing_port(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let [refusing, silent] = [&refusing, &silent].map(|socket| socket.local_addr().unwrap());
    let outcome = agree(&server, &[refusing, silent, refusing, server.address], SMALL);
    assert_eq!(outcome.server, server.address);
}

#[test]
fn refusals_end_the_client_only_at_its_timeout_and_no_address_at_once() {
    let (port, options) = (refusing_port(), Options { timeout: ms(600), ..Options::new(SMALL) });
    let (address, key) =
        (port.local_addr().unwrap(), Identity::plain(SMALL, 0).public.clone().into());
    let [refused, none] =
        [&[address][..], &[]].map(|it| client::exchange(&key, it, &options, drop).unwrap_err());
    assert_says(
        &refused.to_string(),
        &["no reply", &address.to_string(), "0.6 s", "refused", "public key"],
    );
    assert_says(&none.to_string(), &["no address"]);
    assert_eq!([refused.kind(), none.kind()], [ErrorKind::Timeout, ErrorKind::Unreachable]);
}

#[test]
fn a_message_or_a_reply_that_fails_says_how() {
    let mut server = LiveServer::new(SMALL);
    let options = Options { timeout: ms(3000), ..Options::new(SMALL) };
    let connection = client::Connection::connect(&server.key, &[server.address], &options).unwrap();
    let kind = |length| connection.request(&vec![0; length], 0).unwrap_err().kind();
    assert_eq!(
        [1065, 1].map(kind),
        [ErrorKind::MessageTooLong { limit: 1064 }, ErrorKind::NoReply]
    );
    server.stop();
    assert_eq!(kind(1), ErrorKind::Timeout);

    let server = LiveServer::serving(State::made(SMALL, &[]), Default::default(), |_| vec![0; 9]);
    let connection = client::Connection::connect(&server.key, &[server.address], &patient(SMALL));
    let fault = connection.unwrap().request(b"", 8).unwrap_err();
    assert_eq!(fault.kind(), ErrorKind::ReplyTooLong { length: 9 });
}

#[test]
fn garbage_between_the_replies_is_ignored() {
    let (keys, socket) = (Identity::plain(SMALL, 0), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (mut server, address) = (CoreServer::new(keys, 0), socket.local_addr().unwrap());
    socket.set_read_timeout(Some(ms(50))).unwrap();
    let options = patient(SMALL);
    let client = thread::spawn(move || {
        client::exchange(&keys.public.clone().into(), &[address], &options, |_| ())
    });
    let mut buffer = [0; 2048];
    while !client.is_finished() {
        let Ok((len, source)) = socket.recv_from(&mut buffer) else { continue };
        let reply = server.answer(&buffer[..len]).unwrap();
        let forged = mctiny_testkit::flip_bit(&reply, 0);
        for datagram in [&[][..], &buffer[..len], &[7; 4000], &forged, &reply] {
            socket.send_to(datagram, source).unwrap();
        }
    }
    let outcome = client.join().unwrap().unwrap();
    assert!(server.holds(&outcome.session.key));
    assert!(outcome.traffic.ignored.packets > SMALL.total_packets());
}
