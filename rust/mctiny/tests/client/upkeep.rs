//! A connection's sessions in virtual time: keep-alives, retries, renewals and moves.

use mctiny::params::{MAX_MESSAGE_BYTES, NONCE_BYTES, NONCE_PREFIX_BYTES, REQUEST_OVERHEAD};
use mctiny::{Backend, Params, Suite};
use mctiny_core::client::{Channel, DEFAULT_TIMEOUT, Event, Failure, LIFETIME};
use mctiny_spec::psk::Clients;
use mctiny_testkit::link::{Faults, ms};
use mctiny_testkit::pair::{KEY_GENERATION, Pair, Run, address};
use mctiny_testkit::session::{open, session_keys};
use mctiny_testkit::{SMALL, assert_says};
use std::collections::{HashMap, HashSet};
use std::time::Duration;

const INTERVAL: Duration = Duration::from_secs(60);

fn connected(round_trip: u64) -> Pair {
    let mut pair = Pair::new(SMALL, Faults::round_trip(round_trip), 0);
    pair.timeout = INTERVAL;
    assert_eq!(pair.with_client().finish()[0].result, Ok(()));
    pair
}

/// The key that the spec's server finds a request to be under.
fn key_of(pair: &Pair, request: &[u8]) -> [u8; 32] {
    open(&session_keys(&Clients::Anyone, &pair.server.cookie_keys), request).unwrap().holder.key
}

#[test]
fn over_an_idle_and_lossy_day_no_key_serves_for_an_interval_and_no_exchange_for_an_hour() {
    let mut pair = connected(40);
    pair.down.faults.loss = 0.2;
    let (mut keys, mut retired) = (HashMap::new(), HashSet::new());
    let (mut key_since, mut rotation) = (pair.now, INTERVAL);
    while pair.now < 24 * LIFETIME {
        pair.step(rotation);
        let exchanged = pair.client().runs.last().unwrap().time;
        assert!(pair.now - exchanged < LIFETIME && pair.client().errors.is_empty());
        assert!(pair.now - key_since.max(exchanged) < INTERVAL, "at {:?}", pair.now);
        for reply in std::mem::take(&mut pair.clients[0].received) {
            retired.insert(
                keys[&reply[reply.len() - NONCE_BYTES - NONCE_PREFIX_BYTES..]
                    [..NONCE_PREFIX_BYTES]],
            );
            key_since = pair.now;
        }
        for (_, request) in std::mem::take(&mut pair.clients[0].sent) {
            let key = key_of(&pair, &request);
            assert!(!retired.contains(&key), "a key served on after its reply");
            keys.insert(request[request.len() - NONCE_BYTES..][..NONCE_PREFIX_BYTES].to_vec(), key);
        }
        if pair.now == rotation {
            pair.server.rotate(1);
            rotation += INTERVAL;
        }
    }
    let renewals = pair.client().runs.len() - 1;
    assert!((24..=27).contains(&renewals), "{renewals}");
}

#[test]
fn a_session_that_has_lapsed_or_gets_no_replies_is_replaced_while_its_message_waits() {
    let mut pair = connected(40);
    pair.now += 7 * INTERVAL;
    assert_eq!(pair.request(b"late", Some(0)), Ok(b"late".into()));
    assert_eq!((pair.client().runs.len(), pair.client().sent.len()), (2, 1));

    pair.server.rotate(8);
    pair.clients[0].connection.send(pair.now, (), vec![7].into(), Some(0));
    let start = pair.now;
    pair.run_until(|it| it.client().look_ups == 3);
    assert_eq!(pair.now - start, ms(5000));
    pair.run_until(|it| !it.client().replies.is_empty());
    assert_eq!(
        (&pair.client().replies[0], pair.now),
        (&Ok(vec![7]), pair.client().runs[2].time + ms(40))
    );
}

#[test]
fn a_message_is_repeated_after_1_2_and_4_seconds_but_not_within_the_paths_probe_timeout() {
    let waits = |round_trip, room| {
        let mut pair = connected(round_trip);
        pair.black_hole = |query| query.len() == REQUEST_OVERHEAD + MAX_MESSAGE_BYTES;
        let error = pair.request(b"", room).unwrap_err();
        assert_says(&error.to_string(), &["timed out", "60 s", "answers shorter requests"]);
        let long = pair.client().sent.iter().filter(|(_, it)| it.len() > REQUEST_OVERHEAD);
        let times = Vec::from_iter(long.map(|(time, _)| *time));
        Vec::from_iter(times.windows(2).map(|pair| pair[1] - pair[0]).take(4))
    };
    assert_eq!(waits(40, Some(MAX_MESSAGE_BYTES)), [1000, 2000, 4000, 4000].map(ms));
    assert_eq!(waits(1500, Some(MAX_MESSAGE_BYTES)), [1520, 2000, 4000, 4000].map(ms));
    assert_eq!(waits(40, None), []);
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
    pair.run_until(|it| it.client().runs.len() == 2 || it.client().answered == 0);
    assert_eq!(pair.now - first, ms(55 * 60_000 + 2000) + KEY_GENERATION);
    pair.run_until(|it| it.client().runs.len() == 2);
    assert_eq!(pair.client().connection.server(), Some(address(2)));
}

#[test]
fn a_reply_is_awaited_for_less_than_30_seconds() {
    for (waited, is_taken) in [(29_999, true), (30_000, false)] {
        let mut pair = connected(0);
        pair.down.faults.delay = ms(waited);
        assert_eq!(pair.request(b"", None).is_ok(), is_taken);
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
fn of_ten_times_the_messages_that_can_be_under_way_the_oldest_fail_and_the_rest_are_answered() {
    let mut pair = connected(40);
    (0..2560).for_each(|_| pair.clients[0].connection.send(pair.now, (), vec![7].into(), Some(0)));
    pair.run_until(|it| it.client().replies.len() == 2560);
    let (oldest, rest) = pair.client().replies.split_at(2560 - 256);
    assert!(oldest.iter().all(|it| it.as_ref().is_err_and(|it| it.failure == Failure::Silent)));
    assert_eq!(rest, vec![Ok(vec![7]); 256]);
}

#[test]
fn replies_in_any_order_reach_their_requests_and_never_bring_back_an_older_key() {
    let (mut pair, mut prefixes) = (connected(40), 0..);
    let mut request = |pair: &mut Pair, message: u8| {
        let connection = &mut pair.clients[0].connection;
        connection.send(pair.now, (), vec![message].into(), Some(0));
        connection.poll_transmit(pair.now, &[prefixes.next().unwrap(); _]).unwrap().datagram
    };
    let requests = [0, 1, 2, 3].map(|n| request(&mut pair, n));
    let replies = requests.map(|request| pair.server.answer(&request).unwrap());
    let keys = [1, 0, 3, 2].map(|n: u8| {
        let connection = &mut pair.clients[0].connection;
        connection.handle_datagram(pair.now, address(1), &replies[usize::from(n)]);
        assert!(matches!(connection.poll_event(), Some(Event::Reply((), Ok(it))) if it == [n]));
        let probe = request(&mut pair, 9);
        key_of(&pair, &probe)
    });
    assert!(keys[0] == keys[1] && keys[1] != keys[2] && keys[2] == keys[3]);
}

#[test]
fn after_a_move_nothing_that_was_seen_is_sent() {
    let mut pair = connected(40);
    // A first ticket holds the M of the exchange's last reply, and one whose reply was lost has been seen.
    for (answered, lost, exchanges) in [(0, 0, 2), (2, 0, 2), (0, 1, 3)] {
        (0..answered).for_each(|_| drop(pair.request(b"hello", Some(0)).unwrap()));
        let client = &mut pair.clients[0];
        let mut seen = std::mem::take(&mut client.received).concat();
        seen.extend(client.sent.drain(..).flat_map(|(_, request)| request));
        for _ in 0..lost {
            client.connection.send(pair.now, (), vec![].into(), None);
            seen.extend(client.connection.poll_transmit(pair.now, &[0; _]).unwrap().datagram);
        }
        client.connection.handle_move();
        pair.request(b"hello", Some(0)).unwrap();
        let request = &pair.client().sent[0].1;
        assert!(!request.windows(5).any(|part| seen.windows(5).any(|old| old == part)));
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

#[test]
fn without_a_route_an_exchange_starts_at_once_and_its_session_forgets_the_complaints() {
    let mut pair = connected(40);
    pair.run_for(ms(2000));
    pair.clients[0].connection.handle_complaint(address(2), "no route");
    pair.clients[0].connection.handle_route(false);
    pair.run_for(ms(2000));
    assert_eq!(pair.client().runs.len(), 2);
    pair.black_hole = |query| query.ends_with(&[0, 4]) || query.ends_with(&[0, 6]);
    let fault = pair.request(b"lost", Some(0)).unwrap_err().to_string();
    assert!(fault.starts_with("timed out") && !fault.contains("no route"), "{fault}");
}
