//! The client: its steps, its transport in virtual time, and the whole of it over real sockets.

mod addresses;
mod commands;
mod crowd;
mod delivery;
mod download;
mod follower;
mod hybrid;
mod load;
mod outages;
mod puzzles;
mod recordings;
mod records;
mod requests;
mod sockets;
mod steps;
mod tickets;
mod transport;
mod upkeep;

use mctiny::params::REQUEST_OVERHEAD;
use mctiny_testkit::SMALL;
use mctiny_testkit::link::{Faults, ms};
use mctiny_testkit::pair::Pair;
use std::time::Duration;

const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// A client with a session and its first tickets, and an empty record of packets.
fn connected(round_trip: u64) -> Pair {
    settled(Pair::new(SMALL, Faults::round_trip(round_trip), 0))
}

fn settled(mut pair: Pair) -> Pair {
    assert_eq!(pair.with_client().finish()[0].result, Ok(()));
    pair.run_for(2 * pair.up.faults.delay + ms(1000));
    let client = &mut pair.clients[0];
    (client.sent, client.received, client.blocks) = Default::default();
    client.destinations.clear();
    pair
}

/// Whether a datagram of a session holds more than a keep-alive or its reply does.
fn is_long(datagram: &[u8]) -> bool {
    datagram.len() > REQUEST_OVERHEAD && matches!(datagram, [.., 0 | 1, 4..=6])
}

/// The first client's requests with messages, and when each left.
fn long_requests(pair: &Pair) -> Vec<(Duration, Vec<u8>)> {
    pair.client().sent.iter().filter(|(_, request)| is_long(request)).cloned().collect()
}
