//! A connection that goes by a service record, in virtual time.

use crate::{seconds, settled};
use mctiny::client::DEFAULT_TIMEOUT;
use mctiny::record::Authority;
use mctiny_core::client::Failure;
use mctiny_testkit::link::{Faults, ms};
use mctiny_testkit::pair::{Pair, address};
use mctiny_testkit::records::Draft;
use mctiny_testkit::{SMALL, assert_says};

/// Gives the client a record. An identity is a hash of one repeated byte, and an address is a port.
fn publish(pair: &mut Pair, identities: &[u8], ports: &[u16]) -> bool {
    let draft = Draft {
        identities: identities.iter().map(|&byte| [byte; _]).collect(),
        addresses: ports.iter().map(|&port| address(port).to_string()).collect(),
        ..Draft::default()
    };
    pair.addresses = Some(ports.iter().copied().map(address).collect());
    pair.clients[0].connection.handle_record(pair.now, &draft.record(&Authority::from([0; _])))
}

fn identity(pair: &Pair) -> Option<u8> {
    pair.client().connection.identity().map(|hash| hash[0])
}

/// Runs until one more attempt has been told, while the server holds only this identity at this port.
fn attempt(pair: &mut Pair, (served, port): (u8, u16)) -> Result<(), Failure> {
    let told = pair.client().runs.len();
    while pair.client().runs.len() == told {
        let is_served = identity(pair) == Some(served);
        pair.balancer = Box::new(move |_, to| usize::from(!is_served || to.port() != port));
        assert!(pair.now < seconds(7200), "the run does not end");
        pair.step(pair.now + seconds(1));
    }
    pair.client().runs[told].result
}

fn starting(faults: Faults, seed: u64, identities: &[u8], ports: &[u16]) -> Pair {
    let mut pair = Pair::new(SMALL, faults, seed);
    publish(pair.with_client(), identities, ports);
    pair
}

fn in_session(identities: &[u8], ports: &[u16]) -> Pair {
    let mut pair = starting(Faults::round_trip(40), 0, identities, ports);
    assert_eq!(pair.finish()[0].result, Ok(()));
    assert_eq!(pair.request(b"first", None), Ok(b"first".into()));
    pair.clients[0].blocks = 0;
    pair
}

#[test]
fn the_last_identity_is_found_at_the_last_address_in_less_than_a_timeout_for_each() {
    for (seed, loss) in [(0, 0.0), (1, 0.2), (2, 0.2), (3, 0.2)] {
        let mut pair = starting(Faults::round_trip(40).with_loss(loss), seed, &[1, 2, 3], &[1, 2]);
        assert_eq!((attempt(&mut pair, (3, 2)), identity(&pair)), (Ok(()), Some(3)));
        assert!(loss > 0.0 || pair.now < seconds(11), "{:?}", pair.now);
    }
}

#[test]
fn on_a_path_that_is_too_slow_for_the_first_round_the_next_waits_longer() {
    let mut pair = starting(Faults::round_trip(4000), 0, &[1, 2], &[1]);
    assert_eq!(attempt(&mut pair, (2, 1)), Ok(()));
    assert_eq!(pair.client().look_ups, 4);
}

#[test]
fn a_failure_is_told_only_after_the_timeout_and_each_identity() {
    let mut pair = starting(Faults::round_trip(40), 0, &[1, 2, 3], &[1]);
    assert_eq!(attempt(&mut pair, (9, 1)), Err(Failure::Silent));
    assert!((DEFAULT_TIMEOUT..2 * DEFAULT_TIMEOUT).contains(&pair.now), "{:?}", pair.now);
    assert_eq!(pair.client().look_ups, 6);
    assert_says(&pair.client().errors[0].to_string(), &["3 identities", "no reply from"]);
    assert_eq!(attempt(&mut pair, (2, 1)), Ok(()));
}

#[test]
fn a_record_that_still_names_the_identity_and_the_address_disturbs_nothing() {
    let mut pair = in_session(&[1, 2], &[1, 2]);
    let changes: [(&[u8], &[u16]); _] =
        [(&[1, 2], &[1, 2]), (&[1], &[1, 2, 3]), (&[3, 1], &[3, 1]), (&[1], &[4, 1])];
    for (identities, ports) in changes {
        pair.send(0, b"across", None);
        pair.step(pair.now + ms(1));
        publish(&mut pair, identities, ports);
        assert_eq!(pair.next_reply(), Ok(b"across".into()));
        pair.run_for(seconds(20));
    }
    let client = pair.client();
    assert_eq!((client.blocks, client.runs.len(), &client.resumptions[..]), (0, 1, &[][..]));
    assert!(client.destinations.iter().all(|&to| to == address(1)));
}

#[test]
fn a_withdrawn_identity_gets_nothing_more_and_its_replies_do_not_count() {
    let mut pair = in_session(&[1], &[1]);
    pair.send(0, b"under way", None);
    pair.step(pair.now + ms(1));
    assert!(publish(&mut pair, &[2], &[1]) && pair.client().connection.is_withdrawn());
    let sent = pair.client().sent.len();
    assert_eq!(pair.next_reply().unwrap_err().failure, Failure::Unconfirmed);
    // No message waits, and yet an exchange follows.
    pair.run_until(|it| it.client().blocks > 0);
    assert_eq!((pair.client().sent.len(), identity(&pair)), (sent, Some(2)));
    assert_eq!(pair.request(b"next", None), Ok(b"next".into()));
    assert!(!pair.client().connection.is_withdrawn() && pair.client().runs.len() == 2);
    assert_eq!(pair.server.messages(), [&b"first"[..], b"under way", b"next"]);
}

#[test]
fn an_exchange_with_an_identity_ends_when_that_is_withdrawn_and_only_then() {
    for (identities, look_ups) in [([2, 1], 1), ([2, 3], 2)] {
        let mut pair = starting(Faults::round_trip(40), 0, &[1], &[1]);
        pair.run_until(|it| it.client().answered > 20);
        publish(&mut pair, &identities, &[1]);
        assert_eq!((pair.finish()[0].result, pair.client().look_ups), (Ok(()), look_ups));
        assert_eq!(identity(&pair), Some(look_ups as u8));
    }
}

#[test]
fn a_session_leaves_an_address_that_is_dropped_and_serves_there_until_another_answers() {
    for is_same_server in [true, false] {
        let mut pair = in_session(&[1], &[1]);
        let mut other = pair.server.replica();
        other.restart_without_keys();
        pair.replicas.push(other);
        pair.balancer = Box::new(|_, to| if to.port() == 1 { 0 } else { 9 });
        publish(&mut pair, &[1], &[2]);
        pair.run_until(|it| !it.client().errors.is_empty());
        assert_eq!(pair.request(b"still there", None), Ok(b"still there".into()));

        pair.balancer = Box::new(move |_, to| usize::from(to.port() == 2 && !is_same_server));
        pair.run_until(|it| it.client().connection.server() == Some(address(2)));
        assert_eq!(pair.request(b"moved", None), Ok(b"moved".into()));
        assert_eq!(pair.client().blocks == 0, is_same_server);
        let look_ups = pair.client().look_ups;
        pair.run_for(seconds(200));
        assert_eq!(pair.client().look_ups, look_ups);
    }
}

#[test]
fn a_renewal_keeps_to_its_identity_until_a_record_puts_another_first() {
    let mut pair = Pair::new(SMALL, Faults::round_trip(40), 0);
    pair.renewal = seconds(60);
    publish(pair.with_client(), &[1, 2], &[1]);
    assert_eq!(attempt(&mut pair, (2, 1)), Ok(()));
    for (identities, expected) in [([1, 2], 2), ([3, 2], 3)] {
        publish(&mut pair, &identities, &[1]);
        let (look_ups, runs) = (pair.client().look_ups, pair.client().runs.len());
        while pair.client().runs.len() == runs {
            assert_eq!(pair.request(b"busy", None), Ok(b"busy".into()));
            pair.run_for(seconds(2));
        }
        assert_eq!((identity(&pair), pair.client().look_ups), (Some(expected), look_ups + 1));
    }
}

#[test]
fn a_server_counts_as_unanswering_within_seconds_and_only_while_it_is() {
    let mut pair = settled(Pair::new(SMALL, Faults::round_trip(40), 0));
    let is_unanswered = |pair: &Pair| pair.client().connection.is_unanswered(pair.now);
    pair.run_for(seconds(100));
    assert!(!is_unanswered(&pair));
    let start = pair.now;
    pair.black_hole = |_| true;
    pair.send(0, b"lost", None);
    pair.run_until(is_unanswered);
    assert!(pair.now < start + seconds(4), "{:?}", pair.now - start);
    pair.black_hole = |_| false;
    assert_eq!((pair.next_reply(), is_unanswered(&pair)), (Ok(b"lost".into()), false));
}
