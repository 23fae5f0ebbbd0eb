//! No process delivers a message twice, whoever repeats its request.

use crate::{connected, is_long, long_requests, seconds};
use mctiny::params::{NONCE_BYTES, NONCE_PREFIX_BYTES, SESSION_COOKIE_BYTES, TICKET_BYTES};
use mctiny::{Error, ErrorKind, Kind, Suite};
use mctiny_core::client::Failure;
use mctiny_core::server::Nature;
use mctiny_spec::psk::Clients;
use mctiny_spec::session::{TicketKind, client};
use mctiny_testkit::link::{Dice, Faults, ms};
use mctiny_testkit::pair::{Pair, Sender, address};
use mctiny_testkit::session::{message, open, session_keys};
use mctiny_testkit::{SMALL, assert_says};
use std::collections::HashSet;

fn with_replica(round_trip: u64) -> Pair {
    let mut pair = connected(round_trip);
    let replica = pair.server.replica();
    pair.replicas.push(replica);
    pair
}

fn distinct_requests(pair: &Pair) -> usize {
    HashSet::<Vec<u8>>::from_iter(long_requests(pair).into_iter().map(|it| it.1)).len()
}

#[test]
fn a_recorded_request_delivers_nothing_again_nor_at_a_replica_nor_after_a_restart() {
    let mut pair = with_replica(40);
    pair.request(b"open the door", Some(0)).unwrap();
    let recorded = &long_requests(&pair)[0].1;
    pair.server.answer(recorded).unwrap();
    assert_eq!(pair.server.host.natures.last(), Some(&Nature::Resent));
    pair.server.restart();
    for server in [&mut pair.server, &mut pair.replicas[0]] {
        server.answer(recorded).unwrap();
        assert_eq!(server.host.natures.last(), Some(&Nature::Elsewhere));
    }
    assert_eq!([pair.server.messages().len(), pair.replicas[0].messages().len()], [1, 0]);
}

#[test]
fn a_second_cz_from_a_replayed_last_query_carries_no_recorded_request_in() {
    for (suite, last, kind) in [
        (Suite::Plain, Kind::Finish, TicketKind::Plain),
        (Suite::Hybrid, Kind::Combine, TicketKind::Hybrid),
    ] {
        let mut pair = Pair::in_suite(suite, SMALL, Faults::round_trip(40), 0);
        pair.with_client().request(b"once", Some(0)).unwrap();
        let (_, query) =
            pair.client().steps.iter().find(|(kind, _)| *kind == last).unwrap().clone();
        pair.server.answer(&query).unwrap();
        let [first, second] = pair.server.session_keys() else { panic!("it ended twice") };
        assert!(first.equals(second));

        // Only the reply's box hides that CZ, so this one is made as the server makes it.
        let keys = session_keys(&Clients::Anyone, &pair.server.cookie_keys);
        let (key, prefix) = (*first.expose(), [9; NONCE_PREFIX_BYTES]);
        let session = mctiny_testkit::session::ending_in(&keys, kind, key, prefix);
        let channel = client::start(&session, kind, &keys.psks[0]);
        for (_, mut request) in pair.client().sent.clone() {
            let end = request.len() - NONCE_BYTES;
            assert!(open(&keys, &request).is_ok());
            assert_ne!(request[end - TICKET_BYTES..][..SESSION_COOKIE_BYTES], session.cookie);
            request[end - TICKET_BYTES..end].copy_from_slice(&channel.ticket);
            assert_eq!(pair.server.answer(&request), None);
        }
        // Not even the holder of Z gets a message in under it.
        let own = client::request(&channel, &[1; _], Some(&message(b"once", "id")), 0).unwrap();
        pair.server.answer(&own).unwrap();
        assert_eq!(pair.server.messages(), [b"once"]);
    }
}

#[test]
fn a_slow_path_doubles_no_message_and_no_request() {
    for round_trip in [1500, 7000] {
        let mut pair = connected(round_trip);
        for number in 0..10 {
            let start = pair.now;
            assert_eq!(pair.request(&[number], Some(0)), Ok(vec![number]));
            assert_eq!(pair.now - start, ms(round_trip));
        }
        assert_eq!((pair.server.messages().len(), long_requests(&pair).len()), (10, 10));
    }
}

#[test]
fn a_path_that_turns_slow_doubles_no_message_and_the_timers_follow_it() {
    let mut pair = connected(40);
    (pair.up.faults.delay, pair.down.faults.delay) = (ms(750), ms(750));
    (0..5).for_each(|number| assert_eq!(pair.request(&[number], Some(0)), Ok(vec![number])));
    let before = long_requests(&pair).len();
    (5..10).for_each(|number| assert_eq!(pair.request(&[number], Some(0)), Ok(vec![number])));
    assert!(before > 5 && long_requests(&pair).len() == before + 5);
    assert_eq!((pair.server.messages().len(), pair.client().blocks), (10, 0));
}

#[test]
fn a_lost_reply_is_sent_again_or_else_the_error_says_that_the_message_was_delivered() {
    for room in [Some(0), None] {
        for is_kept in [true, false] {
            let mut pair = connected(40);
            pair.reply_hole = is_long;
            pair.send(0, b"pay", room);
            pair.run_for(ms(100));
            pair.reply_hole = |_| false;
            if !is_kept {
                pair.server.crowd_out_replies();
            }
            let expected = if is_kept { Ok(b"pay".into()) } else { Err(ErrorKind::ReplyLost) };
            assert_eq!(pair.next_reply().map_err(|it| Error::from(it).kind()), expected);
            assert_eq!((pair.server.messages().len(), distinct_requests(&pair)), (1, 1));
        }
    }
}

#[test]
fn a_slow_application_gets_a_message_once_and_costs_no_attempt() {
    let mut pair = connected(40);
    pair.server.host.is_slow = true;
    pair.send(0, b"think", Some(0));
    pair.run_for(seconds(12));
    for reply in pair.server.answer_held() {
        pair.down.send(pair.now, Sender::Client(0, address(1)), &reply);
    }
    assert_eq!(pair.next_reply(), Ok(b"think".into()));
    assert_eq!((pair.server.messages().len(), pair.client().look_ups), (1, 1));
}

#[test]
fn after_a_restart_the_new_process_gets_the_message_once_with_the_same_id() {
    for keeps_keys in [true, false] {
        let mut pair = connected(40);
        pair.request(b"other", Some(0)).unwrap();
        pair.reply_hole = is_long;
        pair.send(0, b"pay", Some(0));
        pair.run_for(ms(100));
        pair.reply_hole = |_| false;
        if keeps_keys {
            pair.server.restart()
        } else {
            pair.server.restart_without_keys()
        }
        assert_eq!(pair.next_reply(), Ok(b"pay".into()));
        let [other, old, new] = &pair.server.host.deliveries[..] else { panic!("not three") };
        assert!(old.id == new.id && old.id != other.id && old.process != new.process);
        assert_eq!(pair.client().runs.len(), if keeps_keys { 1 } else { 2 });
    }
}

#[test]
fn a_message_that_goes_to_a_replica_and_back_is_not_sealed_again() {
    let mut pair = with_replica(40);
    pair.reply_hole = is_long;
    pair.send(0, b"pay", Some(0));
    for server in [0, 1, 0, 1, 0] {
        pair.balancer = Box::new(move |_, _| server);
        pair.run_for(seconds(2));
    }
    pair.reply_hole = |_| false;
    pair.next_reply().map(drop).unwrap_or_else(|it| assert_eq!(it.failure, Failure::ReplyLost));
    assert_eq!([pair.server.messages().len(), pair.replicas[0].messages().len()], [1, 1]);
    assert_eq!(distinct_requests(&pair), 2);
}

#[test]
fn the_refusal_of_a_copy_at_a_replica_neither_doubles_a_message_nor_hides_its_reply() {
    let mut pair = with_replica(40);
    pair.server.host.is_slow = true;
    pair.send(0, b"pay", Some(0));
    pair.run_for(ms(50));
    let copy = &long_requests(&pair)[0].1;
    for _ in 0..5 {
        let refusal = pair.replicas[0].answer(copy).unwrap();
        pair.down.send(pair.now, Sender::Client(0, address(1)), &refusal);
        pair.run_for(ms(500));
    }
    let reply = pair.server.answer_held().remove(0);
    pair.up.faults.loss = 1.0;
    pair.down.send(pair.now, Sender::Client(0, address(1)), &reply);
    assert_eq!(pair.next_reply(), Ok(b"pay".into()));
    assert_eq!((pair.server.messages().len(), distinct_requests(&pair)), (1, 2));
}

#[test]
fn a_renewal_does_not_seal_a_message_again_for_the_same_process() {
    let mut pair = Pair::new(SMALL, Faults::round_trip(40), 0);
    (pair.renewal, pair.timeout) = (seconds(10), seconds(60));
    let mut pair = crate::settled(pair);
    pair.reply_hole = is_long;
    pair.send(0, b"pay", Some(0));
    pair.run_until(|it| it.client().runs.len() == 3);
    pair.reply_hole = |_| false;
    assert_eq!(pair.next_reply(), Ok(b"pay".into()));
    assert_eq!((pair.server.messages().len(), distinct_requests(&pair)), (1, 1));
}

#[test]
fn a_balancer_that_alternates_or_scatters_packets_loses_no_message_and_starts_no_storm() {
    for scatters in [false, true] {
        let (mut pair, mut dice, mut turn) = (with_replica(40), Dice(1), 0);
        pair.balancer = Box::new(move |_, _| {
            turn = if scatters { dice.next() as usize % 2 } else { 1 - turn };
            turn
        });
        for number in 0..100 {
            assert_eq!(pair.request(&[number], Some(0)), Ok(vec![number]));
        }
        (100..150).for_each(|number| _ = pair.send(0, &[number], Some(0)));
        (100..150).for_each(|_| drop(pair.next_reply().unwrap()));
        for server in [&pair.server, &pair.replicas[0]] {
            assert_eq!(
                HashSet::<&[u8]>::from_iter(server.messages()).len(),
                server.messages().len()
            );
        }
        let busy = pair.client().sent.len();
        pair.run_for(seconds(90));
        let idle = pair.client().sent.len() - busy;
        assert!(busy <= 5 * 150 && idle <= 6 && pair.client().blocks == 0, "{busy} {idle}");
    }
}

#[test]
fn a_server_that_restarts_for_each_request_is_not_flooded() {
    let mut pair = connected(40);
    pair.send(0, b"hello", Some(0));
    while pair.client().replies.is_empty() {
        pair.server.restart();
        pair.step(pair.now + seconds(1));
    }
    assert_says(&pair.next_reply().unwrap_err().to_string(), &["timed out", "other processes"]);
    assert!(pair.server.messages().is_empty() && pair.client().sent.len() <= 40);
}

#[test]
fn a_move_ends_a_message_in_flight_as_unconfirmed_and_one_that_waits_goes_on() {
    let mut pair = connected(40);
    pair.reply_hole = is_long;
    pair.send(0, b"sent", Some(0));
    pair.run_for(ms(100));
    pair.reply_hole = |_| false;
    pair.send(0, b"waits", Some(0));
    pair.clients[0].connection.handle_move();
    assert_eq!(pair.next_reply().unwrap_err().failure, Failure::Unconfirmed);
    assert_eq!(pair.next_reply(), Ok(b"waits".into()));
    assert_eq!((long_requests(&pair).len(), pair.client().blocks), (2, 0));
}
