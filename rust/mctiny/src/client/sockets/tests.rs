//! Runs of datagrams on loopback, in both directions.

use super::*;
use crate::udp::control::set_option;
use mctiny_testkit::{BackEnd, PATIENCE};

/// A server that sees which datagrams came as one message.
fn server() -> BackEnd {
    let server = BackEnd::new();
    server.0.set_read_timeout(Some(PATIENCE)).unwrap();
    assert!(offload::coalesce(&server.0));
    server
}

fn send(sockets: &mut Sockets, due: &[(&BackEnd, &str)]) {
    let due = due.iter().map(|(to, text)| Transmit { to: to.address(), datagram: (*text).into() });
    sockets.send(&Vec::from_iter(due), |_, cause| panic!("{cause}"));
}

fn messages<const N: usize>(server: &BackEnd) -> [String; N] {
    [(); N].map(|()| String::from_utf8(server.receive().0).unwrap())
}

#[test]
fn only_consecutive_datagrams_of_one_length_and_address_leave_together() {
    let ([a, b], mut sockets) = (&[server(), server()], Sockets::default());
    // The first socket shows what the kernel can do.
    send(&mut sockets, &[(a, "0")]);
    send(&mut sockets, &[(a, "1"), (a, "2"), (a, "3"), (a, "45"), (a, "67")]);
    send(&mut sockets, &[(b, "a"), (b, "b"), (b, "c"), (a, "8")]);
    assert_eq!(messages(a), ["0", "123", "45", "67", "8"]);
    assert_eq!(messages(b), ["abc"]);
}

#[test]
fn a_socket_that_refuses_runs_loses_no_datagram() {
    let (server, mut sockets) = (&server(), Sockets::default());
    send(&mut sockets, &[(server, "0")]);
    // Linux segments nothing for a socket that sends no checksums.
    for is_refusing in [1, 0] {
        let socket = &sockets.0[&server.address()];
        set_option(socket, (libc::SOL_SOCKET, libc::SO_NO_CHECK), is_refusing).unwrap();
        send(&mut sockets, &[(server, "1"), (server, "2"), (server, "3")]);
    }
    assert_eq!(messages(server), ["0", "1", "2", "3", "1", "2", "3"]);
}

#[test]
fn each_datagram_of_a_run_is_passed_on_and_then_erased() {
    let (server, mut sockets) = (server(), Sockets::default());
    send(&mut sockets, &[(&server, "0")]);
    let client = server.receive().1;
    for (length, step) in [(64 * 140, 140), (65_507, 1232), (65_507, 40_000), (7, 3), (5, 9)] {
        let bytes = Vec::from_iter((0..length).map(|at| (at % 251) as u8 + 1));
        set_option(&server.0, offload::SEGMENT, step as _).unwrap();
        server.0.send_to(&bytes, client).unwrap();
        let mut seen = Vec::new();
        mctiny_testkit::eventually(|| {
            sockets.receive(|_, datagram| seen.push(datagram.unwrap().to_vec()));
            seen.first().map(drop)
        });
        assert_eq!(seen, Vec::from_iter(bytes.chunks(step)));
        assert!(sockets.1.0.iter().all(|&byte| byte == 0));
    }
}
