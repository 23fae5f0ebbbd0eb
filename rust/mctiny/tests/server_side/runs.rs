//! Senders that segment, and links that refuse it.

use crate::connection::within;
use crate::*;
use mctiny::client::{Connection, Fetch};
use mctiny::udp::{self, offload};
use mctiny_spec::nonce::Position;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{TryRecvError, channel};

#[test]
fn each_datagram_of_a_run_is_answered_in_order_or_counted() {
    let state = State::with_keys(&[Identity::plain(DEFAULT, 0)]);
    let metered = Metered::start(&state, &[]);
    let client = state.open(&metered.server);
    let blocks = Vec::from_iter((0..50).map(|at| (at / 8, at % 8)));
    let queries = Vec::from_iter(blocks.iter().map(|&(i, j)| client.block_query(i, j)));
    let (run, step) = (queries.concat(), queries[0].len());
    metered.server.paused(|| {
        // A short last segment, segments that are too long, and many short ones.
        client.wire.send_run(&[&run[..], &[7; 100]].concat(), step);
        client.wire.send_run(&run[..4 * step], 2 * step);
        client.wire.send_run(&[7; 64], 1);
        client.wire.send_run(&run, step);
    });
    for &(i, j) in blocks.iter().chain(&blocks) {
        client.receive(Position::Block(i, j));
    }
    let counts = metered.finish();
    assert_eq!(counts["packets_total{phase=\"1\"}"], 100.0);
    let drops = counts.iter().filter(|(name, _)| name.contains("drops_total"));
    assert_eq!(drops.map(|(_, count)| count).sum::<f64>(), 67.0);
    assert_eq!(counts["socket_errors_total"], 0.0);
}

#[test]
fn nothing_of_a_run_stays_in_memory() {
    let state = State::with_keys(&[Identity::plain(DEFAULT, 0)]);
    let Some((server, memory)) = watched(state.server(&[])) else { return };
    memory.assert_live(&[wanted("s", state.current().current.secret)]);
    let client = state.open(&server);
    let queries = Vec::from_iter((0..53).map(|at| client.block_query(at / 8, at % 8)));
    client.wire.send_run(&queries.concat(), queries[0].len());
    let replies = Vec::from_iter(queries.iter().map(|_| client.wire.receive()));
    memory
        .assert_erased(&[wanted("a query", queries.concat()), wanted("a reply", replies.concat())]);
}

/// The kernel fragments a datagram that is over the MTU, but refuses a run of them. `demo` has the
/// real server and client at the two ends.
#[test]
fn a_link_whose_mtu_is_under_a_query_still_carries_an_exchange() {
    let mut demo = Command::new(binary());
    let Some(demo) = isolated(&["--net"], "ip link set lo up mtu 576", demo.arg("demo")) else {
        return;
    };
    let demo = Process::start(demo);
    demo.ends_with(0);
    assert_says(&demo.output(), &["Client and server hold the same key"]);
}

/// Runs `client` with the address of a path to `server` that silently drops each of the client's runs,
/// and with the number of those so far.
fn dropping_runs(server: SocketAddr, client: impl FnOnce(SocketAddr, &AtomicUsize)) {
    let (front, back, dropped) =
        (BackEnd::new(), udp::connect(server).unwrap(), AtomicUsize::new(0));
    assert!(offload::coalesce(&front.0));
    front.0.set_read_timeout(Some(Duration::from_millis(1))).unwrap();
    let (running, stop) = channel::<()>();
    let (front, dropped) = (&front, &dropped);
    let carry = move || {
        let (mut room, mut sender) = (vec![0; 1 << 16], front.address());
        while stop.try_recv() == Err(TryRecvError::Empty) {
            if let Ok((_, from)) = front.0.peek_from(&mut room) {
                sender = from;
                match offload::receive(&front.0, &mut room).unwrap() {
                    (length, None) => drop(back.send(&room[..length])),
                    _ => drop(dropped.fetch_add(1, Relaxed)),
                }
            }
            while let Ok(length) = back.recv(&mut room) {
                front.0.send_to(&room[..length], sender).unwrap();
            }
        }
    };
    thread::scope(|scope| {
        let _running = running;
        scope.spawn(carry);
        client(front.address(), dropped);
    });
}

#[test]
fn a_client_whose_runs_vanish_still_downloads_the_key_and_makes_its_exchange() {
    let server = LiveServer::serving(State::master(&[]), <_>::default(), |it| it.message.into());
    dropping_runs(server.address, |path, dropped| {
        let fetch = Fetch { timeout: PATIENCE, cache: None, ..Fetch::default() };
        let (_, key) = fetch.key(&server.key.hash(), &[path], drop).unwrap();
        let connection = Connection::connect(&key, &[path], &within(PATIENCE)).unwrap();
        assert_eq!(connection.request(b"hello", 5), Ok(b"hello".into()));
        // The client did segment, and soon gave that up.
        assert!((1..100).contains(&dropped.load(Relaxed)), "{dropped:?} runs");
    });
}
