//! `Tunnel`, `Server::listen` and `Stream`.

use crate::*;
use mctiny::client::{self, Tunnel};
use mctiny::server::{self, Listeners, Server, StreamListener};
use mctiny::state::StateDir;
use mctiny::{Key, PresharedKey, Stream};
use mctiny_tunnel::Side;
use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const ROOF: [u8; 32] = [201; 32];

/// A running server with the service `own`. It stops when this is dropped.
struct Program<'a> {
    state: &'a State,
    address: SocketAddr,
    listener: StreamListener,
    stop: &'a AtomicBool,
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
    }
}

impl Program<'_> {
    fn connect_by(&self, address: SocketAddr) -> Tunnel {
        let psk = PresharedKey::new(Key::from(&ROOF));
        let options = client::Options { psk, timeout: PATIENCE, ..client::Options::new(SMALL) };
        Tunnel::connect(&self.state.public_identity(), &[address], &options).unwrap()
    }

    /// Both ends of a new stream. The client's is first.
    fn stream(&self, tunnel: &Tunnel) -> [Stream; 2] {
        let (near, accepted) = (tunnel.open("own").unwrap(), self.listener.accept().unwrap());
        assert_eq!(accepted.client.as_deref(), Some("roof"));
        assert!(accepted.address.ip().is_loopback() && accepted.address != self.address);
        [near, accepted.stream].map(|it| it.set_timeout(Some(PATIENCE)).map(|()| it).unwrap())
    }
}

fn with_program(test: impl FnOnce(Program)) {
    let (state, stop) = (&State::master(&["--hybrid"]), &AtomicBool::new(false));
    let psk_dir = Some(state.psk_folder(&[("roof", &ROOF)]));
    let options = server::Options { psk_dir, ..server::Options::default() };
    let listeners = Listeners::bind("127.0.0.1", 0, NonZeroUsize::MIN).unwrap();
    let directory = StateDir::open(&state.path).unwrap();
    let mut server = Server::new(&directory, listeners, &options, |it| panic!("{it}")).unwrap();
    let (listener, address) = (server.listen("own").unwrap(), server.local_addr());
    assert_says(&server.listen("own").unwrap_err().to_string(), &["given twice"]);
    thread::scope(|scope| {
        scope.spawn(move || server.serve(stop, |_| (), |it| it.message.to_vec()).unwrap());
        // Nothing else would end the wait for a stream that never comes.
        scope.spawn(|| {
            eventually(|| stop.load(Relaxed).then_some(()));
            stop.store(true, Relaxed);
        });
        test(Program { state, address, listener, stop });
    });
}

#[test]
fn a_stream_ends_cleanly_only_if_its_other_end_has_finished() {
    with_program(|program| {
        let tunnel = program.connect_by(program.address);
        let [near, far] = program.stream(&tunnel);
        for (from, to) in [(&near, &far), (&far, &near)] {
            assert_passes(from, to, &noise(0, 1 << 20));
            from.finish().unwrap();
            assert_eq!(rest_of(to), b"");
        }
        for aborter in [0, 1] {
            let ends = program.stream(&tunnel);
            ends[aborter].abort();
            assert_is_reset(&ends[1 - aborter]);
        }
        let refused = tunnel.open("other").unwrap().read(&mut [0]).unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::ConnectionRefused);
        assert_eq!(tunnel.open("no name").unwrap_err().kind(), mctiny::ErrorKind::BadArgument);

        let ends = program.stream(&tunnel);
        program.stop.store(true, Relaxed);
        ends.iter().for_each(assert_is_reset);
        assert!(program.listener.accept().is_none());
    });
}

#[test]
fn what_is_written_just_before_a_close_arrives() {
    with_program(|program| {
        let (tunnel, bytes) = (program.connect_by(program.address), noise(0, 1 << 20));
        let [mut near, far] = program.stream(&tunnel);
        thread::scope(|scope| {
            let reader = scope.spawn(|| rest_of(far));
            near.write_all(&bytes).unwrap();
            drop(near);
            tunnel.close().unwrap();
            assert_whole(&reader.join().unwrap(), &bytes);
        });
    });
}

#[test]
fn a_server_answers_messages_while_it_carries_a_stream() {
    with_program(|program| {
        let [near, far] = program.stream(&program.connect_by(program.address));
        let psk = PresharedKey::new(Key::from(&ROOF));
        let options = client::Options { psk, timeout: PATIENCE, ..client::Options::new(SMALL) };
        let key = program.state.public_identity();
        let connection = client::Connection::connect(&key, &[program.address], &options).unwrap();
        assert_eq!(connection.request(b"message", 0).unwrap(), b"message");
        assert_passes(&near, &far, b"stream");
        drop(far);
    });
}

#[test]
fn a_client_that_moves_keeps_its_streams_and_no_id_is_seen_at_two_addresses() {
    const MOVES: usize = 5;
    let mut seen = HashMap::<_, HashSet<_>>::new();
    let watch = |packet: relay::Packet| {
        let sender = if packet.is_reply { Side::Server } else { Side::Client };
        if let Some(parsed) = mctiny_tunnel::packet::Packet::parse(&packet.bytes, sender) {
            seen.entry(parsed.id).or_default().insert(packet.client);
        }
        Some(packet)
    };
    with_program(|program| {
        relay::through(program.address, watch, |relay| {
            let tunnel = program.connect_by(relay);
            let [near, far] = program.stream(&tunnel);
            for seed in 0..MOVES {
                // Every other move comes while both ends are sending.
                let bytes = noise(seed, 300_000);
                let (start, rest) = bytes.split_at(1000);
                assert_passes(&near, &far, start);
                thread::scope(|scope| {
                    if seed % 2 == 0 {
                        tunnel.moved();
                    }
                    scope.spawn(|| assert_passes(&near, &far, rest));
                    scope.spawn(|| assert_passes(&far, &near, rest));
                    if seed % 2 == 1 {
                        thread::sleep(ms(2));
                        tunnel.moved();
                    }
                });
            }
            drop((far, near));
        });
    });
    assert!(seen.values().all(|addresses| addresses.len() == 1), "{seen:?}");
    assert!(HashSet::<_>::from_iter(seen.values().flatten()).len() >= MOVES);
}
