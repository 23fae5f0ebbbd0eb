//! Faults of the socket, which cannot be caused from outside.

use super::received::Received;
use super::socket::Socket;
use super::time::REPORT_INTERVAL;
use super::*;
use crate::params;
use crate::state::{self, Settings};
use std::net::UdpSocket;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// The fallback is tested on Linux too, which does not otherwise compile it.
#[cfg(target_os = "linux")]
#[path = "plain_socket.rs"]
mod plain;
#[cfg(not(target_os = "linux"))]
use super::socket as plain;

/// A server's socket, and a client's that is connected to it.
pub fn loopback_pair() -> (UdpSocket, UdpSocket) {
    let [server, client] = [(); 2].map(|()| {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        socket
    });
    client.connect(server.local_addr().unwrap()).unwrap();
    (server, client)
}

#[test]
fn the_fallback_cuts_long_datagrams_and_sends_only_real_replies() {
    let (socket, client) = loopback_pair();
    assert!(plain::note_destinations(&socket, false).is_err());
    let (mut socket, mut received) = (plain::Socket::coalescing(socket), Received::new(4));
    for (query, seen, reply) in [("too long", "too ", ""), ("hi", "hi", "ho")] {
        client.send(query.as_bytes()).unwrap();
        socket.receive(&mut received).unwrap();
        let (queries, routes) = received.batch();
        let (&[query], &[route]) = (&queries[..], &routes[..]) else { panic!("not one") };
        assert_eq!((query, route.source()), (seen.as_bytes(), client.local_addr().unwrap().ip()));
        assert_eq!(route.destination(), None);
        socket.send([(route, reply.as_bytes())].into_iter()).unwrap();
        drop((queries, routes));
        received.forget_batch();
    }
    socket.send([(&received.messages[0].route, &b"no"[..])].into_iter()).unwrap();
    let mut reply = [0; 4];
    let length = client.recv(&mut reply).unwrap();
    assert_eq!(&reply[..length], b"ho");
    client.set_nonblocking(true).unwrap();
    assert!(client.recv(&mut reply).is_err(), "a forgotten source got a reply");
}

#[test]
fn a_socket_that_always_fails_is_reported_once_and_does_not_end_the_loop() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state");
    let settings = Settings { params: &params::SETS[0], rotation: Rotation::Fresh };
    state::create(crate::Suite::Plain, &path, &settings, &state::CookiePlace::Inside).unwrap();
    let state = StateDir::open(&path).unwrap();
    let mut server = Server::bind(&state, "127.0.0.1", 0, Backend::best(), drop).unwrap();
    let not_a_socket = std::os::fd::OwnedFd::from(tempfile::tempfile().unwrap());
    server.workers[0].sockets = vec![Socket::new(not_a_socket.into())];

    let (stop, start, warnings) = (AtomicBool::new(false), Instant::now(), AtomicU64::new(0));
    let report = |event: Event| match event {
        Event::Warning(warning) => {
            assert!(warning.to_string().starts_with("cannot receive queries"), "{warning}");
            state::rotate(&state, Backend::best(), drop).unwrap();
            warnings.fetch_add(1, Ordering::Relaxed);
        }
        Event::CurrentKey { .. } => stop.store(true, Ordering::Relaxed),
        _ => {}
    };
    server.run(&stop, report).unwrap();
    assert!(stop.into_inner(), "the loop ended before it saw the rotation");
    let most = 1 + start.elapsed().as_secs() / REPORT_INTERVAL.as_secs();
    assert!((1..=most).contains(&warnings.into_inner()));
}
