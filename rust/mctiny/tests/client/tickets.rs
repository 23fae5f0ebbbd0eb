//! The pool of tickets, on a quiet server and on one whose filter others fill.

use crate::{connected, is_long, seconds};
use mctiny_core::client::Failure;
use mctiny_core::server::Nature;
use mctiny_spec::psk::Clients;
use mctiny_testkit::SMALL;
use mctiny_testkit::link::{Dice, Faults, ms};
use mctiny_testkit::pair::Pair;
use mctiny_testkit::session::{open, session_keys};
use std::collections::HashMap;

/// The requests a second that one worker can answer.
const FULL_RATE: u32 = 200_000;

#[test]
fn a_client_1200_ms_away_loses_nothing_while_others_send_at_the_full_rate() {
    // The load is there from the start, or begins while the client is idle, or while it is busy.
    for quiet_messages in [None, Some(0), Some(3)] {
        let mut pair = Pair::new(SMALL, Faults::round_trip(1200), 0);
        pair.server.load = if quiet_messages.is_none() { FULL_RATE } else { 0 };
        let (mut pair, mut count) = (crate::settled(pair), quiet_messages.unwrap_or(0));
        (0..count).for_each(|_| drop(pair.request(b"quiet", Some(0)).unwrap()));
        pair.server.load = FULL_RATE;
        for (pause, burst) in [(0, 1), (0, 1), (200, 2), (2000, 1), (5000, 20), (0, 1), (80_000, 2)]
        {
            pair.run_for(ms(pause));
            let start = pair.now;
            (0..burst).for_each(|_| _ = pair.send(0, b"loud", Some(0)));
            (0..burst).for_each(|_| assert_eq!(pair.next_reply(), Ok(b"loud".into())));
            assert!(pair.now - start <= ms(2400), "{:?}", pair.now - start);
            count += burst;
        }
        assert_eq!((pair.server.messages().len(), pair.client().blocks), (count, 0));
        assert!(!pair.server.host.natures.contains(&Nature::Forgotten));
        assert!(pair.client().sent.len() <= 3 * count, "{}", pair.client().sent.len());
    }
}

#[test]
fn a_retry_that_comes_after_the_filter_has_moved_on_is_unconfirmed_and_not_repeated() {
    let mut pair = connected(40);
    pair.server.load = FULL_RATE;
    pair.run_for(seconds(2));
    (0..2).for_each(|_| _ = pair.send(0, b"promised", Some(0)));
    (0..2).for_each(|_| drop(pair.next_reply().unwrap()));
    pair.black_hole = is_long;
    pair.send(0, b"late", Some(0));
    pair.run_for(seconds(4));
    pair.black_hole = |_| false;
    assert_eq!(pair.next_reply().unwrap_err().failure, Failure::Unconfirmed);
    pair.run_for(seconds(4));
    assert_eq!(pair.server.messages(), [b"promised"; 2]);
}

#[test]
fn two_messages_at_once_take_one_round_trip_however_long_the_session_was_idle() {
    let mut pair = connected(40);
    for pause in [0, 1, 44, 100, 1000] {
        pair.run_for(seconds(pause));
        let start = pair.now;
        for query in [&b"A"[..], b"AAAA"] {
            pair.send(0, query, None);
        }
        (0..2).for_each(|_| drop(pair.next_reply().unwrap()));
        assert_eq!(pair.now - start, ms(40));
    }
}

#[test]
fn on_a_path_that_loses_repeats_and_reorders_no_ticket_carries_two_messages() {
    let mut pair = connected(40);
    let faults = Faults { jitter: ms(300), duplication: 0.3, loss: 0.1, ..pair.up.faults };
    (pair.up.faults, pair.down.faults) = (faults, faults);
    let mut dice = Dice(2);
    for number in 0..300u16 {
        pair.send(0, &number.to_le_bytes(), Some(0));
        pair.run_for(ms(dice.next() % 100));
    }
    pair.run_until(|it| it.client().replies.len() == 300);
    let (keys, mut carried) =
        (session_keys(&Clients::Anyone, &pair.server.cookie_keys), HashMap::new());
    for (_, datagram) in pair.client().sent.iter().filter(|(_, it)| is_long(it)) {
        let stamp = open(&keys, datagram).unwrap().holder.stamp.expect("no first ticket");
        assert_eq!(*carried.entry(stamp).or_insert(datagram), datagram);
    }
    assert_eq!((carried.len(), pair.server.messages().len()), (300, 300));
}
