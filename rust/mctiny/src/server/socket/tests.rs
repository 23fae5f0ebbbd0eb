//! Runs of datagrams on loopback, in both directions.

use super::*;
use crate::server::received::Received;
use crate::server::tests::loopback_pair;
use crate::udp::control::set_option;
use crate::udp::runs::{MAX_MESSAGE_BYTES, PAUSE_RUNS};
use mctiny_core::server::BATCH;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::io::ErrorKind;
use std::net::SocketAddr;

const LONGEST: usize = 1233;

fn server(socket: UdpSocket) -> (Socket, Received<Route>) {
    rustix::net::sockopt::set_socket_recv_buffer_size(&socket, 4 << 20).unwrap();
    (Socket::coalescing(socket), Received::new(LONGEST))
}

fn coalesces(socket: &Socket) -> bool {
    if socket.queue.is_none() {
        mctiny_testkit::report_skipped("this kernel or emulator lacks UDP_GRO or SO_PEEK_OFF");
    }
    socket.queue.is_some()
}

/// Sends a message of `length` bytes in segments of `step`, or whole if that is 0. Returns the
/// datagrams as the server must see them. No byte is zero.
fn send(client: &UdpSocket, length: usize, step: usize) -> Vec<Vec<u8>> {
    let bytes = Vec::from_iter((0..length).map(|at| ((at + length + step) % 251) as u8 + 1));
    set_option(client, offload::SEGMENT, step as _).unwrap();
    client.send(&bytes).unwrap();
    let datagrams =
        if step == 0 || length == 0 { vec![&bytes[..]] } else { bytes.chunks(step).collect() };
    datagrams.iter().map(|it| it[..it.len().min(LONGEST)].to_vec()).collect()
}

/// The batches of one read.
fn read((socket, received): &mut (Socket, Received<Route>)) -> Vec<Vec<(Vec<u8>, Route)>> {
    socket.receive(received).unwrap();
    let mut batches = Vec::new();
    while !received.is_empty() {
        let (queries, routes) = received.batch();
        batches.push(queries.into_iter().zip(routes).map(|it| (it.0.to_vec(), *it.1)).collect());
        received.forget_batch();
    }
    assert!(received.bytes.iter().all(|&byte| byte == 0), "a datagram was not erased");
    assert!(received.messages.iter().all(|it| it.route == Route::default()));
    batches
}

fn route_of(client: &UdpSocket, server: &mut (Socket, Received<Route>)) -> Route {
    send(client, 1, 0);
    read(server)[0][0].1
}

fn client_of(server: SocketAddr) -> UdpSocket {
    let client = loopback_pair().0;
    client.connect(server).unwrap();
    client
}

/// The next message, and the length of its segments.
fn message(client: &UdpSocket) -> (Vec<u8>, Option<usize>) {
    let mut room = vec![0; MAX_MESSAGE_BYTES];
    let (length, step) = offload::receive(client, &mut room).unwrap();
    (room[..length].into(), step)
}

fn reply(socket: &mut Socket, replies: &[(&Route, &str)]) -> std::io::Result<()> {
    socket.send(replies.iter().map(|(route, reply)| (*route, reply.as_bytes())))
}

#[test]
fn plain_datagrams_come_in_full_batches_whether_or_not_the_kernel_coalesces() {
    for make in [Socket::coalescing, Socket::new] {
        let (socket, client) = loopback_pair();
        let mut server = (make(socket), Received::new(LONGEST));
        let lengths = [1226, 0, 1300].into_iter().cycle().take(BATCH + 5);
        let sent = Vec::from_iter(lengths.flat_map(|length| send(&client, length, 0)));
        for expected in sent.chunks(BATCH) {
            let batch = read(&mut server).concat();
            assert_eq!(Vec::from_iter(batch.into_iter().map(|it| it.0)), expected);
        }
    }
}

#[test]
fn runs_fill_batches_and_only_a_read_that_leaves_nothing_has_caught_up() {
    let (socket, client) = loopback_pair();
    let mut server = server(socket);
    if !coalesces(&server.0) {
        return;
    }
    let mut sizes = || Vec::from_iter(read(&mut server).iter().map(Vec::len));
    for count in [53, 10, 10, 10, 10] {
        send(&client, count * 1226, 1226);
    }
    assert_eq!([(); 4].map(|()| sizes()), [[32], [21], [30], [10]]);
    send(&client, 64 * 100, 100);
    assert_eq!(sizes(), [32, 32]);
    let (socket, received) = &mut server;
    for count in [33, 32] {
        send(&client, count * 1226, 1226);
    }
    assert_eq!([(); 3].map(|()| socket.receive(received).unwrap()), [false, false, true]);
}

#[test]
fn a_batch_is_erased_before_the_next_of_its_run_is_answered() {
    let (socket, client) = loopback_pair();
    let (mut socket, mut received) = server(socket);
    if !coalesces(&socket) {
        return;
    }
    let sent = send(&client, 40 * 100, 100);
    socket.receive(&mut received).unwrap();
    received.forget_batch();
    assert_eq!(received.bytes.iter().filter(|&&byte| byte != 0).count(), 8 * 100);
    assert_eq!(received.batch().0[..], sent[BATCH..]);
}

/// A message's length and that of its segments: empty, plain, oversized, or up to 64 segments.
fn shapes() -> impl Strategy<Value = (usize, usize)> {
    const MOST: usize = 65_507;
    let run = |steps| (steps, 1..=64_usize, any::<usize>());
    let run = prop_oneof![run(1..20_usize), run(1000..1300), run(1300..60_000)];
    let run = run.prop_map(|(step, count, cut)| (MOST.min(step * count - cut % step), step));
    let plain = |lengths| (lengths, Just(0));
    prop_oneof![2 => plain(0..=0), 8 => plain(1..=1300), 1 => plain(1300..=MOST), 4 => run]
}

proptest! {
    #![proptest_config(Config {
        cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
    })]

    /// More is sent between the reads, while the kernel holds messages that were only peeked at.
    #[test]
    fn no_mix_of_messages_loses_cuts_or_misroutes_a_datagram(
        messages in proptest::collection::vec((shapes(), 0..2_usize, 0..20), 1..100),
    ) {
        let (socket, first) = loopback_pair();
        let clients = [client_of(first.peer_addr().unwrap()), first];
        let mut server = server(socket);
        let routes = clients.each_ref().map(|client| route_of(client, &mut server));
        prop_assert!(routes[0] != routes[1]);
        let (mut sent, mut seen) = (Vec::new(), Vec::<(Vec<u8>, Route)>::new());
        let mut ends = vec![0];
        for ((length, step), client, pause) in messages {
            sent.extend(send(&clients[client], length, step).into_iter().map(|it| (it, routes[client])));
            ends.resize(sent.len() + 1, ends[ends.len() - 1] + length + 1000);
            // The queue stays within any receive buffer.
            let is_long = |seen: usize| ends[sent.len()] - ends[seen] > 70_000;
            let mut must_read = pause == 0;
            while std::mem::take(&mut must_read) || is_long(seen.len()) {
                seen.extend(read(&mut server).concat());
            }
        }
        while seen.len() < sent.len() {
            seen.extend(read(&mut server).concat());
        }
        prop_assert!(seen == sent);
    }
}

#[test]
fn only_consecutive_replies_of_one_length_and_route_leave_together() {
    let (socket, first) = loopback_pair();
    let clients = [client_of(first.peer_addr().unwrap()), first];
    let mut server = server(socket);
    assert!(clients.iter().all(offload::coalesce));
    let [a, b] = &clients.each_ref().map(|client| route_of(client, &mut server));
    let short = [(a, "0"), (b, ""), (a, "1"), (a, "2")];
    let long = [(a, "34"), (a, "56"), (a, "78"), (b, "ab"), (a, "cd"), (a, "ef")];
    reply(&mut server.0, &[&short[..], &long].concat()).unwrap();
    let expected = [("012", Some(1)), ("345678", Some(2)), ("cd", None), ("ef", None)];
    assert_eq!([(); 4].map(|()| message(&clients[0])), expected.map(|it| (it.0.into(), it.1)));
    assert_eq!(message(&clients[1]), ("ab".into(), None));
}

#[test]
fn on_a_wildcard_each_run_keeps_its_local_address() {
    let socket = UdpSocket::bind("0.0.0.0:0").unwrap();
    note_destinations(&socket, false).unwrap();
    let (port, client) = (socket.local_addr().unwrap().port(), loopback_pair().0);
    let mut server = server(socket);
    set_option(&client, offload::SEGMENT, 1).unwrap();
    let hosts = [[127, 0, 0, 2], [127, 0, 0, 3]].map(|host| SocketAddr::from((host, port)));
    hosts.iter().for_each(|host| assert_eq!(client.send_to(b"abc", host).unwrap(), 3));
    let batch = read(&mut server).concat();
    server.0.send(batch.iter().map(|(query, route)| (route, &query[..]))).unwrap();
    let sources = [(); 6].map(|()| client.recv_from(&mut [0; 9]).unwrap());
    assert_eq!(sources, [0, 0, 0, 1, 1, 1].map(|host| (1, hosts[host])));
}

#[test]
fn a_socket_that_refuses_runs_loses_no_reply_and_is_asked_again_later() {
    let (socket, client) = loopback_pair();
    let other = UdpSocket::bind("127.0.0.2:0").unwrap();
    other.connect(socket.local_addr().unwrap()).unwrap();
    let mut server = server(socket);
    assert!(offload::coalesce(&client) && offload::coalesce(&other));
    let [a, b] = &[&client, &other].map(|client| route_of(client, &mut server));
    // Linux segments nothing for a socket that sends no checksums.
    let refuse =
        |it: &Socket, on| set_option(&it.socket, (libc::SOL_SOCKET, libc::SO_NO_CHECK), on);
    refuse(&server.0, 1).unwrap();
    let texts = ["0", "12", "34", "56", "7"];
    reply(&mut server.0, &texts.map(|text| (a, text))).unwrap();
    assert_eq!(texts.map(|_| message(&client)), texts.map(|text| (text.into(), None)));

    refuse(&server.0, 0).unwrap();
    reply(&mut server.0, &[(b, "0"); 3]).unwrap();
    assert_eq!(message(&other), ("000".into(), Some(1)));
    for _ in 0..PAUSE_RUNS {
        reply(&mut server.0, &[(a, "0"); 3]).unwrap();
        assert_eq!([(); 3].map(|()| message(&client).0), [b"0"; 3]);
    }
    reply(&mut server.0, &[(a, "0"); 3]).unwrap();
    assert_eq!(message(&client), ("000".into(), Some(1)));
}

#[test]
fn replies_that_cannot_be_sent_hold_up_no_others_and_are_no_refusal() {
    let (socket, client) = loopback_pair();
    let mut server = server(socket);
    assert!(offload::coalesce(&client));
    let good = &route_of(&client, &mut server);
    assert_eq!(good.source(), client.local_addr().unwrap().ip());
    let bad = &good.at_port_0();
    let replies =
        [(good, "a"), (bad, "b"), (bad, "b"), (bad, "c"), (good, "d"), (bad, "e"), (good, "f")];
    assert_eq!(reply(&mut server.0, &replies).unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!([(); 3].map(|()| message(&client).0), [b"a", b"d", b"f"]);
    reply(&mut server.0, &[(good, "0"); 3]).unwrap();
    assert_eq!(message(&client), ("000".into(), Some(1)));
}
