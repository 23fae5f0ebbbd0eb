//! What costs an exchange, and what does not.

use crate::{connected, seconds, settled};
use mctiny::params::DEFAULT;
use mctiny::{Kind, Suite};
use mctiny_core::client::{DEFAULT_RENEWAL, DEFAULT_TIMEOUT, Failure};
use mctiny_testkit::SMALL;
use mctiny_testkit::link::{Faults, ms};
use mctiny_testkit::pair::{Pair, address};

#[test]
fn an_outage_of_seconds_or_of_minutes_costs_no_exchange() {
    for (outage, is_busy) in [(8, true), (8, false), (120, true), (300, false), (300, true)] {
        for suite in Suite::ALL {
            let mut pair = settled(Pair::in_suite(suite, SMALL, Faults::round_trip(40), outage));
            // The next keep-alive falls into it.
            pair.run_for(seconds(43));
            pair.up.faults.loss = 1.0;
            if is_busy {
                pair.send(0, b"during", Some(0));
            }
            pair.run_for(seconds(outage));
            pair.server.rotate(outage as usize / 60);
            pair.up.faults.loss = 0.0;
            if is_busy {
                assert_eq!(pair.next_reply().is_ok(), seconds(outage) < DEFAULT_TIMEOUT);
            }
            let start = pair.now;
            assert_eq!(pair.request(b"after", Some(0)), Ok(b"after".into()));
            assert!(pair.now - start <= ms(1200), "{:?}", pair.now - start);
            pair.run_for(seconds(60));
            let client = pair.client();
            assert!(client.look_ups > 1 && client.resumptions == [address(1)]);
            assert_eq!(client.blocks, 0, "{outage} s");
        }
    }
}

#[test]
fn a_round_trip_of_7_seconds_costs_no_exchange_even_if_it_sets_in_at_once() {
    for first in [7000, 40] {
        let mut pair = connected(first);
        (pair.up.faults.delay, pair.down.faults.delay) = (ms(3500), ms(3500));
        for pause in [0, 0, 30, 100, 400] {
            pair.run_for(seconds(pause));
            assert_eq!(pair.request(b"far", Some(0)), Ok(b"far".into()));
        }
        assert_eq!((pair.client().blocks, pair.server.messages().len()), (0, 5));
        assert!(first == 40 || pair.client().look_ups == 1);
    }
}

#[test]
fn a_loss_of_20_percent_and_a_hundred_short_outages_cost_no_exchange() {
    let mut pair = connected(40);
    pair.down.faults.loss = 0.2;
    while pair.now < seconds(3000) {
        pair.up.faults.loss = 1.0;
        pair.send(0, b"lossy", Some(0));
        pair.run_for(seconds(5));
        pair.up.faults.loss = 0.2;
        pair.run_for(seconds(25));
    }
    let client = pair.client();
    let openings = client.steps.iter().filter(|(kind, _)| *kind == Kind::Open).count();
    assert!(openings > 100 && client.blocks == 0, "{openings} {}", client.blocks);
}

#[test]
fn a_restart_that_loses_the_keys_heals_in_seconds_by_one_exchange() {
    for (round_trip, outage, most) in [(40, 0, 6), (40, 200, 4), (1500, 0, 30), (7000, 0, 150)] {
        let mut pair = connected(round_trip);
        pair.up.faults.loss = 1.0;
        pair.run_for(seconds(outage));
        pair.up.faults.loss = 0.0;
        pair.server.restart_without_keys();
        let start = pair.now;
        assert_eq!(pair.request(b"again", Some(0)), Ok(b"again".into()), "{round_trip}");
        assert!(pair.now - start <= seconds(most), "{round_trip}: {:?}", pair.now - start);
        assert_eq!(pair.server.session_keys().len(), 2);
    }
}

#[test]
fn a_session_follows_its_server_to_another_address_without_an_exchange() {
    let mut pair = connected(40);
    pair.addresses = Some(vec![address(1), address(2)]);
    pair.balancer = Box::new(|_, to| usize::from(to != address(2)));
    assert_eq!(pair.request(b"there", Some(0)), Ok(b"there".into()));
    assert_eq!((&pair.client().resumptions[..], pair.client().blocks), (&[address(2)][..], 0));
}

#[test]
fn a_missing_route_starts_an_attempt_at_once_and_a_reply_clears_its_complaints() {
    let mut pair = connected(40);
    pair.clients[0].connection.handle_complaint(address(2), "no route");
    pair.clients[0].connection.handle_route(false);
    pair.run_for(ms(2000));
    assert_eq!((pair.client().look_ups, pair.client().blocks), (2, 0));
    pair.black_hole = |query| query.ends_with(&[0, 6]);
    pair.balancer = Box::new(|_, _| 1);
    let fault = pair.request(b"lost", Some(0)).unwrap_err().to_string();
    assert!(fault.starts_with("timed out") && !fault.contains("no route"), "{fault}");
}

#[test]
fn a_server_that_makes_exchanges_and_refuses_every_session_cannot_keep_a_message_waiting() {
    let mut pair = Pair::new(SMALL, Faults::round_trip(40), 0);
    pair.timeout = seconds(100);
    pair.black_hole = |query| matches!(query, [.., 0, 4..=6]);
    let fault = pair.with_client().request(b"", Some(0)).unwrap_err();
    assert!(fault.failure == Failure::Silent && pair.now < seconds(110));
    pair.run_for(seconds(60));
    let exchanges = pair.client().runs.len();
    pair.run_for(seconds(600));
    assert_eq!(pair.client().runs.len(), exchanges);
}

#[test]
fn at_20_kbit_the_first_message_outwaits_its_exchange_and_no_later_one_waits_for_a_renewal() {
    let mut pair = Pair::new(DEFAULT, Faults::round_trip(100).with_queue(0.02, seconds(2)), 0);
    assert_eq!(pair.with_client().request(b"first", Some(0)), Ok(b"first".into()));
    let first = pair.client().runs[0].time;
    assert!(first > seconds(490), "{first:?}");
    while pair.now < first + DEFAULT_RENEWAL + seconds(300) {
        pair.run_for(seconds(20));
        let start = pair.now;
        assert_eq!(pair.request(b"reading", Some(0)), Ok(b"reading".into()));
        // It shares the link with the upload, and may be lost in its queue.
        assert!(pair.now - start < seconds(20), "{:?} at {start:?}", pair.now - start);
    }
    assert!(pair.client().runs.len() == 2 && pair.client().runs[1].time < first + DEFAULT_RENEWAL);
}

#[test]
fn the_renewal_time_is_an_option() {
    let mut pair = Pair::new(SMALL, Faults::round_trip(40), 0);
    pair.renewal = seconds(120);
    let mut pair = settled(pair);
    while pair.now < seconds(600) {
        let start = pair.now;
        pair.request(b"busy", Some(0)).unwrap();
        assert!(pair.now - start <= ms(80));
        pair.run_for(seconds(1));
    }
    let gaps = pair.client().runs.windows(2).map(|it| (it[1].time - it[0].time).as_secs());
    assert_eq!(Vec::from_iter(gaps), [110; 5]);
}

#[test]
fn a_connection_that_is_idle_at_its_renewal_time_or_has_lapsed_waits_for_its_next_message() {
    for lapses in [false, true] {
        let mut pair = connected(40);
        pair.request(b"early", Some(0)).unwrap();
        pair.up.faults.loss = if lapses { 1.0 } else { 0.0 };
        pair.run_for(if lapses { seconds(460) } else { DEFAULT_RENEWAL + seconds(30) });
        pair.up.faults.loss = 0.0;
        assert_eq!((pair.client().connection.poll_timeout(), pair.client().blocks), (None, 0));
        pair.run_for(3 * DEFAULT_RENEWAL);
        assert_eq!(pair.request(b"late", Some(0)), Ok(b"late".into()));
        assert_eq!(pair.server.session_keys().len(), 2);
    }
}

#[test]
fn on_a_slow_and_jittery_path_a_message_outwaits_a_restart_that_loses_the_keys() {
    for seed in 0..6 {
        let path = Faults { jitter: ms(900), ..Faults::round_trip(1600) };
        let mut pair = settled(Pair::new(SMALL, path, seed));
        pair.run_for(seconds(100));
        pair.server.restart_without_keys();
        assert_eq!(pair.request(b"again", Some(0)), Ok(b"again".into()), "{seed}");
    }
}

#[test]
fn a_renewal_that_fails_backs_off_although_the_session_is_busy() {
    let mut pair = connected(40);
    pair.run_for(seconds(3200));
    // Blocks are dropped, and query 0 is not.
    pair.black_hole = |query| query.len() > 1150;
    while pair.now < seconds(3550) {
        pair.request(b"busy", Some(0)).unwrap();
        pair.run_for(seconds(1));
    }
    let ends = &pair.client().runs[1..];
    let gaps = Vec::from_iter(ends.windows(2).map(|it| it[1].time - it[0].time));
    assert!(gaps.len() > 3 && gaps[gaps.len() - 1] > gaps[0] + seconds(10), "{gaps:?}");
}

#[test]
fn a_move_among_messages_costs_no_exchange() {
    for (count, wait) in [(2, 1), (3, 1), (200, 1), (200, 41), (200, 81)] {
        let mut pair = connected(40);
        (0..count).for_each(|_| _ = pair.send(0, b"before", Some(0)));
        pair.run_for(ms(wait));
        pair.clients[0].connection.handle_move();
        (0..count).for_each(|_| drop(pair.next_reply()));
        assert_eq!(pair.request(b"after", Some(0)), Ok(b"after".into()));
        assert_eq!(pair.client().blocks, 0, "{count} {wait}");
    }
}
