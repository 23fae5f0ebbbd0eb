//! What becomes of a tunnel when its server ends every session.

use super::{Duplex, seconds};
use mctiny_spec::tunnel as spec;
use mctiny_testkit::link::{Faults, ms};
use mctiny_testkit::tunnels::{INTERVAL, Tunnels};
use mctiny_tunnel::{Ending, IDLE_TIMEOUT, Side, Trouble};
use std::time::Duration;

/// From now on the client's orders get no reply, as under a session that has ended.
fn end_sessions(pair: &mut Tunnels, generation: u64) {
    assert_eq!(pair.hub.enter_generation(generation), generation);
    (pair.is_session_refused, pair.refused_orders) = (true, 0);
}

/// The client makes a new exchange, of this length, only once an order has gone unanswered.
fn recover(pair: &mut Tunnels, exchange: Duration, stream: &mut Duplex) {
    let has_asked = |pair: &mut Tunnels| stream.pump(pair) || pair.refused_orders > 0;
    assert!(pair.run(seconds(22), has_asked) && pair.refused_orders > 0);
    pair.run(exchange, |pair| stream.pump(pair));
    let now = pair.now();
    pair.is_session_refused = false;
    pair.keeper.handle_exchange(now, 1232, INTERVAL);
}

/// Whether the server takes a new packet under the key of the client's last one before `time`.
fn takes_key_of(pair: &mut Tunnels, time: Duration) -> bool {
    let sent = pair.recording.iter().rfind(|it| it.sender == Side::Client && it.time <= time);
    let sent = sent.unwrap().clone();
    let (chain, counter) = (pair.chain_of(&sent).unwrap().0, 500 + pair.recording.len() as u64);
    pair.inject(Side::Client, sent.client, &spec::seal(&chain, sent.direction(), counter, &[0]))
}

fn is_server_silent_since(pair: &Tunnels, time: Duration) -> bool {
    pair.recording.iter().all(|it| it.sender == Side::Client || it.time <= time)
}

#[test]
fn a_tunnel_that_is_not_renewed_carries_nothing_and_ends_within_two_minutes() {
    let mut pair = Tunnels::open(10);
    let mut stream = Duplex::open(&mut pair, 0, [8 << 20; 2]);
    pair.run(ms(30), |pair| stream.pump(pair));
    let time = pair.time;
    assert!(takes_key_of(&mut pair, time));
    end_sessions(&mut pair, 1);
    assert!(!takes_key_of(&mut pair, time));
    assert_eq!(pair.hub.enter_generation(0), 1);
    assert!(pair.run(IDLE_TIMEOUT + ms(1), |pair| pair.hub.slots().is_empty()));
    assert!(is_server_silent_since(&pair, time));
    pair.wait(seconds(1));
    assert_eq!(pair.troubles[0].1, Trouble::Ended(Ending::Silent));
}

#[test]
fn a_client_renews_by_itself_and_keeps_its_streams_whether_idle_or_busy() {
    let times = [0, 7, 19].into_iter().flat_map(|idle| [(idle, 1), (idle, 80)]);
    for (seed, (idle, exchange)) in (0..).zip(times) {
        let faults = Faults::round_trip(40).with_queue(2.0, ms(50)).with_loss(0.02);
        let mut pair = Tunnels::new(faults, 1232, seed);
        let mut stream = Duplex::open(&mut pair, 0, [if idle == 0 { 1 << 20 } else { 0 }, 1 << 20]);
        if idle == 0 {
            pair.run(seconds(2), |pair| stream.pump(pair));
        } else {
            pair.wait(seconds(idle));
        }
        let time = pair.time;
        end_sessions(&mut pair, 1);
        recover(&mut pair, seconds(exchange), &mut stream);
        assert!(is_server_silent_since(&pair, time));
        assert!(pair.run(seconds(100), |pair| stream.pump(pair)), "{idle} {exchange}");
        assert_eq!((&pair.troubles[..], pair.roots.len()), (&[][..], 2));
    }
}

#[test]
fn the_old_keys_open_nothing_before_or_after_the_switch_to_a_renewal() {
    let mut pair = Tunnels::open(10);
    let (time, now) = (pair.time, pair.now());
    pair.hub.enter_generation(1);
    pair.keeper.handle_exchange(now, 1232, INTERVAL);
    for _ in 0..20 {
        pair.wait(ms(2));
        assert!(!takes_key_of(&mut pair, time));
    }
    assert!(!is_server_silent_since(&pair, time));
}

#[test]
fn a_renewal_that_an_ended_session_has_ordered_does_not_count() {
    let mut pair = Tunnels::open(10);
    let now = pair.now();
    pair.keeper.handle_exchange(now, 1232, INTERVAL);
    pair.wait(ms(0));
    let time = pair.time;
    end_sessions(&mut pair, 1);
    let mut stream = Duplex::open(&mut pair, 0, [10; 2]);
    recover(&mut pair, seconds(5), &mut stream);
    assert!(pair.roots.len() == 2 && is_server_silent_since(&pair, time));
    assert!(pair.run(seconds(30), |pair| stream.pump(pair)));
    assert_eq!((&pair.troubles[..], pair.roots.len()), (&[][..], 3));
}
