//! A server with two addresses: when a session leaves the first, and what the second gets to see.

use crate::{is_long, seconds, settled};
use mctiny::params::{NONCE_BYTES, TICKET_BYTES};
use mctiny_testkit::SMALL;
use mctiny_testkit::link::{Faults, ms};
use mctiny_testkit::pair::{Pair, Sender, address};
use std::collections::HashSet;

/// Each address has a replica of its own.
fn with_two_addresses() -> Pair {
    let mut pair = Pair::new(SMALL, Faults::round_trip(40), 0);
    (pair.addresses, pair.replicas) =
        (Some(vec![address(1), address(2)]), vec![pair.server.replica()]);
    pair.balancer = Box::new(|_, to| usize::from(to == address(2)));
    settled(pair)
}

fn assert_stayed(mut pair: Pair) {
    pair.run_for(seconds(10));
    assert_eq!((pair.client().connection.server(), pair.client().blocks), (Some(address(1)), 0));
    assert_eq!([pair.server.messages().len(), pair.replicas[0].messages().len()], [1, 0]);
}

fn tickets_seen_at_both(pair: &Pair) -> usize {
    let [first, second] = [1, 2].map(|port| {
        let requests = pair.client().destinations.iter().zip(&pair.client().sent);
        HashSet::<&[u8]>::from_iter(
            requests
                .filter(|it| *it.0 == address(port))
                .map(|(_, (_, it))| &it[it.len() - NONCE_BYTES - TICKET_BYTES..][..TICKET_BYTES]),
        )
    });
    first.intersection(&second).count()
}

#[test]
fn an_outage_does_not_condemn_a_path() {
    for outage in (7000..10_000).step_by(250) {
        let mut pair = with_two_addresses();
        pair.up.faults.loss = 1.0;
        pair.send(0, b"long", None);
        pair.run_for(ms(outage));
        pair.up.faults.loss = 0.0;
        assert_eq!(pair.next_reply(), Ok(b"long".into()));
        assert_stayed(pair);
    }
}

#[test]
fn a_slow_application_does_not_condemn_a_path() {
    let mut pair = with_two_addresses();
    pair.server.host.is_slow = true;
    pair.send(0, b"long", None);
    pair.run_for(seconds(12));
    let reply = pair.server.answer_held().remove(0);
    pair.down.send(pair.now, Sender::Client(0, address(1)), &reply);
    assert_eq!(pair.next_reply(), Ok(b"long".into()));
    assert_stayed(pair);
}

#[test]
fn a_narrow_path_is_left_unless_a_long_request_gets_through_after_all() {
    for widens in [false, true] {
        let mut pair = with_two_addresses();
        pair.black_hole = is_long;
        pair.send(0, b"long", None);
        pair.run_until(|it| it.client().look_ups == 2);
        pair.black_hole = |_| false;
        if widens {
            let reply = pair.server.answer(&pair.client().sent[0].1.clone()).unwrap();
            pair.down.send(pair.now, Sender::Client(0, address(1)), &reply);
            assert_eq!(pair.next_reply(), Ok(b"long".into()));
            assert_stayed(pair);
        } else {
            pair.balancer = Box::new(|_, to| if to == address(2) { 1 } else { 2 });
            assert_eq!(pair.next_reply(), Ok(b"long".into()));
            assert_eq!((pair.replicas[0].messages().len(), pair.client().blocks), (1, 0));
        }
    }
}

#[test]
fn the_second_address_sees_a_ticket_of_the_first_only_in_a_retry_to_the_same_process() {
    for (process, shared) in [(1, 0), (0, 1)] {
        let mut pair = with_two_addresses();
        pair.balancer = Box::new(move |_, to| if to == address(2) { process } else { 2 });
        assert_eq!(pair.request(b"there", Some(0)), Ok(b"there".into()));
        pair.run_for(seconds(60));
        assert_eq!((tickets_seen_at_both(&pair), pair.client().blocks), (shared, 0));
    }
}
