//! A connection's sessions in virtual time: keep-alives, retries, renewals and moves.

use crate::{is_long, long_requests, seconds, settled};
use mctiny::params::{ECHO_BYTES, MAX_MESSAGE_BYTES, NONCE_BYTES, REQUEST_OVERHEAD};
use mctiny::{Backend, Params, Suite};
use mctiny_core::client::{Channel, DEFAULT_RENEWAL, DEFAULT_TIMEOUT, Event};
use mctiny_spec::psk::Clients;
use mctiny_testkit::link::{Faults, ms};
use mctiny_testkit::pair::{KEY_GENERATION, Pair, Run, address};
use mctiny_testkit::session::{open, session_keys};
use mctiny_testkit::{SMALL, assert_says};
use std::collections::{HashMap, HashSet};
use std::time::Duration;

const INTERVAL: Duration = seconds(60);

fn connected(round_trip: u64) -> Pair {
    let mut pair = Pair::new(SMALL, Faults::round_trip(round_trip), 0);
    pair.timeout = INTERVAL;
    settled(pair)
}

/// The key that the spec's server finds a request to be under.
fn key_of(pair: &Pair, request: &[u8]) -> [u8; 32] {
    open(&session_keys(&Clients::Anyone, &pair.server.cookie_keys), request).unwrap().holder.key
}

#[test]
fn over_a_quiet_and_lossy_day_no_key_serves_for_an_interval_and_no_exchange_for_an_hour() {
    let mut pair = connected(40);
    pair.down.faults.loss = 0.2;
    let (mut keys, mut retired) = (HashMap::new(), HashSet::new());
    let (mut key_since, mut rotation) = (pair.now, INTERVAL);
    while pair.now < 24 * DEFAULT_RENEWAL {
        pair.step(rotation);
        let exchanged = pair.client().runs.last().unwrap().time;
        assert!(pair.now - exchanged < DEFAULT_RENEWAL && pair.client().errors.is_empty());
        assert!(pair.now - key_since.max(exchanged) < INTERVAL, "at {:?}", pair.now);
        for reply in std::mem::take(&mut pair.clients[0].received) {
            retired.insert(keys[&reply[reply.len() - NONCE_BYTES - ECHO_BYTES..][..ECHO_BYTES]]);
            key_since = pair.now;
        }
        for (_, request) in std::mem::take(&mut pair.clients[0].sent) {
            let prefix = request[request.len() - NONCE_BYTES..][..ECHO_BYTES].to_vec();
            // A retry is the same bytes, and takes no key.
            keys.entry(prefix).or_insert_with(|| {
                let key = key_of(&pair, &request);
                assert!(!retired.contains(&key), "a key served on after its reply");
                key
            });
        }
        if pair.now == rotation {
            pair.server.rotate(1);
            rotation += INTERVAL;
            if rotation.as_secs().is_multiple_of(240) {
                pair.send(0, b"reading", Some(0));
            }
        }
    }
    let renewals = pair.client().runs.len() - 1;
    assert!((24..=27).contains(&renewals), "{renewals}");
}

#[test]
fn a_session_that_has_lapsed_in_a_suspend_is_replaced_while_its_message_waits() {
    let mut pair = connected(40);
    pair.now += 7 * INTERVAL;
    assert_eq!(pair.request(b"late", Some(0)), Ok(b"late".into()));
    let exchanged = pair.client().runs[1].time;
    assert_eq!((pair.client().sent[0].0, pair.now), (exchanged, exchanged + ms(80)));
}

#[test]
fn a_message_is_repeated_after_the_paths_timeout_or_200_ms_and_then_ever_more_slowly() {
    let waits = |round_trip, room| {
        let mut pair = connected(round_trip);
        pair.black_hole = is_long;
        let error = pair.request(b"", room).unwrap_err();
        assert_says(&error.to_string(), &["timed out", "60 s", "answers shorter requests"]);
        let requests = long_requests(&pair);
        assert!(requests.iter().all(|(_, request)| *request == requests[0].1));
        Vec::from_iter(requests.windows(2).map(|pair| pair[1].0 - pair[0].0).take(6))
    };
    for room in [Some(MAX_MESSAGE_BYTES), None] {
        assert_eq!(waits(40, room), [200, 400, 800, 1600, 2000, 2000].map(ms));
    }
    assert_eq!(waits(1500, None), [1520, 3040, 3040, 3040, 3040, 3040].map(ms));
}

#[test]
fn after_a_message_that_was_repeated_the_next_waits_longer_until_one_is_not() {
    let mut pair = connected(40);
    let first_waits = [true, true, false, true].map(|is_lost| {
        let start = pair.now;
        pair.up.faults.loss = if is_lost { 1.0 } else { 0.0 };
        pair.send(0, b"karn", Some(0));
        pair.run_for(ms(1));
        pair.up.faults.loss = 0.0;
        pair.next_reply().map(|_| pair.now - start - ms(40)).unwrap()
    });
    assert_eq!(first_waits, [200, 400, 0, 200].map(ms));
}

#[test]
fn neither_a_keep_alive_that_is_replayed_late_nor_a_stall_that_is_over_slows_the_retries() {
    for is_stall in [false, true] {
        let mut pair = connected(40);
        pair.up.faults.loss = 1.0;
        pair.run_until(|it| !it.client().sent.is_empty());
        let late = pair.server.answer(&pair.client().sent[0].1.clone()).unwrap();
        pair.up.faults.loss = if is_stall { 1.0 } else { 0.0 };
        pair.run_for(seconds(20));
        pair.up.faults.loss = 0.0;
        pair.clients[0].connection.handle_datagram(pair.now, address(1), &late);
        if is_stall {
            pair.request(b"quick again", Some(0)).unwrap();
        }
        pair.black_hole = is_long;
        pair.clients[0].sent.clear();
        pair.send(0, b"lost", Some(0));
        pair.run_for(ms(201));
        assert_eq!(long_requests(&pair).len(), 2, "{is_stall}");
    }
}

#[test]
fn failed_attempts_are_repeated_after_a_pause_that_doubles_to_8_seconds_and_after_a_session_to_60()
{
    let pauses = |runs: &[Run]| {
        Vec::from_iter(
            runs.windows(2)
                .map(|it| (it[1].time - it[0].time).as_secs() - DEFAULT_TIMEOUT.as_secs()),
        )
    };
    for downloads in [false, true] {
        let mut pair = Pair::new(SMALL, Faults::round_trip(40).with_loss(1.0), 0);
        pair.downloads = downloads;
        pair.with_client().run_until(|it| it.client().runs.len() == 6);
        assert_eq!(pauses(&pair.client().runs), [1, 2, 4, 8, 8]);
    }
    let mut pair = Pair::new(SMALL, Faults::round_trip(40), 0);
    pair.with_client().run_for(INTERVAL);
    pair.up.faults.loss = 1.0;
    pair.run_until(|it| it.client().runs.len() == 10);
    assert_eq!(pauses(&pair.client().runs[1..]), [1, 2, 4, 8, 16, 32, 60, 60]);
}

#[test]
fn a_renewal_waits_two_seconds_for_its_resolver_and_then_starts_at_the_last_address() {
    let mut pair = Pair::new(SMALL, Faults::round_trip(40), 0);
    pair.addresses = Some(vec![address(1), address(2)]);
    // The first copy of query 0 is lost, so the second address answers.
    pair.up.faults.loss = 1.0;
    pair.with_client().run_for(KEY_GENERATION + ms(1));
    pair.up.faults.loss = 0.0;
    let first = pair.finish()[0].time;
    pair.addresses = None;
    pair.run_for(seconds(54 * 60));
    pair.request(b"in use", Some(0)).unwrap();
    pair.run_until(|it| it.client().runs.len() == 2 || it.client().answered == 0);
    assert_eq!(pair.now - first, ms(55 * 60_000 + 2000) + KEY_GENERATION);
    pair.run_until(|it| it.client().runs.len() == 2);
    assert_eq!(pair.client().connection.server(), Some(address(2)));
}

#[test]
fn a_reply_is_awaited_for_as_long_as_its_message_and_no_longer() {
    for (waited, is_taken) in [(59_999, true), (60_001, false)] {
        let mut pair = connected(0);
        pair.down.faults.delay = ms(waited);
        assert_eq!(pair.request(b"", None).is_ok(), is_taken);
        pair.run_for(seconds(1));
        assert!(pair.client().replies.is_empty());
    }
}

#[test]
fn a_message_has_at_most_1064_bytes_or_what_a_small_sets_longest_query_leaves() {
    let mut pair = connected(40);
    pair.request(&[0; MAX_MESSAGE_BYTES], Some(0)).unwrap();
    let refusal = pair.request(&[0; 1065], Some(0)).unwrap_err();
    assert_eq!(refusal.to_string(), "a message of 1065 bytes is over the limit of 1064");
    assert_eq!(Vec::from_iter(pair.client().sent.iter().map(|it| it.1.len())), [1232]);

    let small = Params { x: 248, y: 18, v: 2, ..*SMALL };
    let mut channel = Channel::new(&small, Suite::Plain, Backend::best()).unwrap();
    assert_eq!(channel.limit() + REQUEST_OVERHEAD, small.max_query_bytes());
    assert_says(
        &channel.request(ms(0), &[0; _], None, 0).unwrap_err().to_string(),
        &["no session"],
    );
}

#[test]
fn replies_in_any_order_reach_their_requests_and_each_erases_the_key_of_its_own() {
    let (mut pair, mut prefixes) = (connected(40), 0..);
    let mut request = |pair: &mut Pair, message: u8| {
        pair.send(0, &[message], Some(0));
        let random = [prefixes.next().unwrap(); _];
        pair.clients[0].connection.poll_transmit(pair.now, &random).unwrap().datagram
    };
    let requests = [0, 1].map(|n| request(&mut pair, n));
    let mut keys = HashSet::from(requests.each_ref().map(|request| key_of(&pair, request)));
    let replies = requests.map(|request| pair.server.answer(&request).unwrap());
    for n in [1, 0] {
        let connection = &mut pair.clients[0].connection;
        (0..2).for_each(|_| connection.handle_datagram(pair.now, address(1), &replies[n]));
        assert!(
            matches!(connection.poll_event(), Some(Event::Reply(tag, Ok(it))) if tag == n && it == [n as u8])
        );
        assert!(connection.poll_event().is_none());
        let next = request(&mut pair, 9);
        assert!(is_long(&next) && keys.insert(key_of(&pair, &next)));
    }
    assert!(!is_long(&request(&mut pair, 9)), "a repeated reply brought a ticket");
}

#[test]
fn after_a_move_nothing_that_was_seen_is_sent() {
    let mut pair = Pair::new(SMALL, Faults::round_trip(40), 0);
    pair.with_client().finish();
    // A first ticket holds the M of the exchange's last reply. Later, one ticket is kept unseen.
    for (answered, lost, exchanges) in [(0, 0, 2), (2, 0, 2), (0, 1, 2), (1, 9, 2)] {
        (0..answered).for_each(|_| drop(pair.request(b"hello", Some(0)).unwrap()));
        pair.up.faults.loss = 1.0;
        (0..lost).for_each(|_| _ = pair.send(0, b"lost", None));
        pair.run_for(ms(1));
        pair.up.faults.loss = 0.0;
        let client = &mut pair.clients[0];
        let mut seen = std::mem::take(&mut client.received).concat();
        seen.extend(client.sent.drain(..).flat_map(|(_, request)| request));
        client.connection.handle_move();
        (0..lost).for_each(|_| drop(pair.next_reply()));
        pair.request(b"hello", Some(0)).unwrap();
        pair.run_for(ms(100));
        let seen = HashSet::<&[u8]>::from_iter(seen.windows(5));
        assert!(
            !pair.client().sent.iter().flat_map(|it| it.1.windows(5)).any(|it| seen.contains(it))
        );
        assert_eq!(pair.client().runs.len(), exchanges);
    }
}

#[test]
fn a_move_abandons_an_exchange_under_way() {
    let mut pair = Pair::new(SMALL, Faults::round_trip(40), 0);
    pair.with_client().run_until(|it| it.client().answered >= 100);
    pair.clients[0].connection.handle_move();
    pair.run_until(|it| it.client().answered == 0);
    assert_eq!((pair.finish()[0].queries(), pair.client().look_ups), (SMALL.total_packets(), 2));
}
