//! Senders that segment, and links that refuse it.

use crate::*;
use mctiny_spec::nonce::Position;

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
