//! Many messages at once: the queue's limit, and the window.

use crate::{connected, long_requests, seconds, settled};
use mctiny::{Error, ErrorKind};
use mctiny_testkit::SMALL;
use mctiny_testkit::link::{Faults, ms};
use mctiny_testkit::pair::Pair;

fn is_refused(reply: &Result<Vec<u8>, mctiny_core::client::Error>) -> bool {
    reply.clone().is_err_and(|it| Error::from(it).kind() == ErrorKind::OutOfResources)
}

#[test]
fn of_ten_times_the_messages_that_can_be_under_way_the_newcomers_are_refused_unsent() {
    let mut pair = connected(40);
    let start = pair.now;
    (0..2560u16).for_each(|number| _ = pair.send(0, &number.to_le_bytes(), Some(0)));
    pair.run_until(|it| it.client().replies.len() == 2560);
    let (refused, answered) = pair.client().replies.split_at(2560 - 256);
    assert!(refused.iter().all(is_refused) && pair.client().ends[2560 - 257] == (2559, start));
    assert_eq!(answered, Vec::from_iter((0..256u16).map(|it| Ok(it.to_le_bytes().to_vec()))));
    assert!(pair.now - start <= ms(200) && pair.client().sent.len() < 2 * 256);
    assert_eq!(pair.server.messages().len(), 256);
    pair.clients[0].replies.clear();
    assert_eq!(pair.request(b"next", Some(0)), Ok(b"next".into()));
}

#[test]
fn at_a_steady_rate_near_or_over_the_limit_nearly_as_many_are_answered_as_it_allows() {
    for rate in [200, 1000] {
        let (mut pair, mut answered) = (connected(1200), 0);
        for _ in 0..14 {
            for _ in 0..20 {
                (0..rate / 20).for_each(|_| _ = pair.send(0, b"steady", Some(0)));
                pair.run_for(ms(60));
            }
            let replies = std::mem::take(&mut pair.clients[0].replies);
            assert!(replies.iter().all(|it| it.is_ok() || is_refused(it)), "{rate}");
            answered = replies.iter().flatten().count();
        }
        println!("{answered} of {rate} in the last round trip");
        assert!(answered >= rate.min(256) * 9 / 10, "{answered} of {rate}");
    }
}

#[test]
fn twenty_long_messages_at_20_kbit_do_not_compete_with_their_own_retries() {
    for queue in [2, 10] {
        let path = Faults::round_trip(100).with_queue(0.02, seconds(queue));
        let mut pair = settled(Pair::new(SMALL, path, 0));
        let start = pair.now;
        (0..20).for_each(|_| _ = pair.send(0, b"narrow", None));
        let answered = (0..20).filter(|_| pair.next_reply().is_ok()).count();
        let (long, all) = (long_requests(&pair).len(), pair.client().sent.len());
        println!("{answered} answered in {:?} by {long} of {all} requests", pair.now - start);
        // The link takes 10.2 s for one copy of each.
        assert!(answered == 20 && pair.now - start < seconds(14) && long <= 23 && all <= 45);
    }
}

#[test]
fn a_burst_of_long_messages_on_a_good_path_takes_a_few_round_trips() {
    let mut pair = connected(40);
    let start = pair.now;
    (0..256).for_each(|_| _ = pair.send(0, b"burst", None));
    (0..256).for_each(|_| drop(pair.next_reply().unwrap()));
    println!("the burst took {:?}", pair.now - start);
    assert!(pair.now - start <= ms(6 * 40), "{:?}", pair.now - start);
}

#[test]
fn messages_that_the_application_holds_do_not_starve_the_others() {
    for held in [2, 100] {
        let mut pair = connected(40);
        pair.server.host.is_slow = true;
        (0..held).for_each(|_| _ = pair.send(0, b"slow", None));
        pair.run_until(|it| it.server.messages().len() == held);
        pair.server.host.is_slow = false;
        for _ in 0..20 {
            pair.run_for(ms(230));
            let start = pair.now;
            assert_eq!(pair.request(b"quick", None), Ok(b"quick".into()));
            assert!(pair.now - start <= ms(4 * 40), "{held}: {:?}", pair.now - start);
        }
    }
}
