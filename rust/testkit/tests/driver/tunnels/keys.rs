//! Which keys the packets are under, by the spec, and what an eavesdropper sees of them.

use super::{Duplex, seconds};
use mctiny::Key;
use mctiny_spec::tunnel::{self as spec, schedule};
use mctiny_testkit::link::{Faults, ms};
use mctiny_testkit::tunnels::{INTERVAL, RENEWAL, Recorded, Tunnels};
use mctiny_tunnel::order::{Name, Order, Purpose};
use mctiny_tunnel::{IDLE_TIMEOUT, Owner, Refusal, Side, Trouble};
use std::collections::{BTreeMap, BTreeSet};

const SIDES: [Side; 2] = [Side::Client, Side::Server];

fn last_of(pair: &Tunnels, sender: Side) -> Recorded {
    pair.recording.iter().rfind(|it| it.sender == sender).unwrap().clone()
}

/// Whether the other end still has the key of a recorded packet.
fn is_key_held(pair: &mut Tunnels, recorded: &Recorded) -> bool {
    let (chain, counter) = (pair.chain_of(recorded).unwrap().0, 500 + pair.time.as_secs());
    let packet = spec::seal(&chain, recorded.direction(), counter, &[0]);
    pair.inject(recorded.sender, recorded.client, &packet)
}

fn probe(pair: &mut Tunnels, root: usize, owner: Owner) -> Option<Refusal> {
    order(pair, Purpose::Probe, root, owner)
}

fn order(pair: &mut Tunnels, purpose: Purpose, root: usize, owner: Owner) -> Option<Refusal> {
    let name = Name::from_slice(&schedule::name(&pair.roots[root])).unwrap();
    let (order, now) = (Order { purpose, name, share: Key::default(), limit: 1232 }, pair.now());
    pair.hub.order(&mut pair.work, now, (&order, owner), Key::default(), || ()).err()
}

#[test]
fn each_packet_is_the_specs_under_its_intervals_key_and_is_taken_once() {
    let mut pair = Tunnels::open(10);
    pair.wait(5 * INTERVAL + seconds(25));
    let mut nonces = BTreeSet::new();
    for recorded in pair.recording.clone() {
        let (chain, root, step) = pair.chain_of(&recorded).unwrap();
        let interval =
            |time| (recorded.time.saturating_sub(time).as_secs() / INTERVAL.as_secs()) as usize;
        assert!(root == 0 && (interval(ms(10))..=interval(ms(0))).contains(&step));
        let opened = spec::open(&chain, recorded.direction(), &recorded.packet).unwrap();
        assert!(nonces.insert((opened.id, opened.counter)));
        assert!(!pair.inject(recorded.sender, recorded.client, &recorded.packet));
    }
    assert_eq!(BTreeSet::from_iter(nonces.into_iter().map(|it| it.0)).len(), 2 * 6);
}

#[test]
fn a_key_is_erased_soon_after_its_step_and_within_two_intervals_in_an_outage() {
    let mut pair = Tunnels::open(10);
    pair.wait(seconds(50));
    let early = SIDES.map(|sender| last_of(&pair, sender));
    assert!(early.iter().all(|it| is_key_held(&mut pair, it)));
    pair.wait(seconds(20));
    assert!(!early.iter().any(|it| is_key_held(&mut pair, it)));

    let late = SIDES.map(|sender| last_of(&pair, sender));
    pair.set_loss(1.0);
    pair.wait(late[0].time + 2 * INTERVAL - pair.time - seconds(4));
    assert!(!late.iter().any(|it| is_key_held(&mut pair, it)));
    pair.set_loss(0.0);
    let mut stream = Duplex::open(&mut pair, 0, [10; 2]);
    assert!(pair.run(seconds(4), |pair| stream.pump(pair)) && pair.roots.len() == 1);
}

#[test]
fn a_renewal_interrupts_no_stream_even_if_verdicts_are_lost_and_retires_the_old_keys_and_name() {
    for false_replies in [vec![], vec![None, Some(vec![]), None]] {
        let last = 1 + usize::from(!false_replies.is_empty());
        let mut pair = Tunnels::new(Faults::round_trip(40).with_queue(2.0, ms(50)), 1232, 0);
        let mut stream = Duplex::open(&mut pair, 0, [3 << 20; 2]);
        pair.run(seconds(2), |pair| stream.pump(pair));
        let (old, now) = (SIDES.map(|sender| last_of(&pair, sender)), pair.now());
        let owner = Owner::at([198, 51, 100, 1].into());
        assert_eq!(probe(&mut pair, 0, owner.clone()), None);
        assert_eq!(probe(&mut pair, 0, Owner::Named("other".into())), Some(Refusal::Unknown));
        assert_eq!(order(&mut pair, Purpose::Open, 0, owner.clone()), Some(Refusal::Unknown));
        pair.false_replies = false_replies;
        pair.keeper.handle_exchange(now, 1232, INTERVAL);
        assert!(pair.run(seconds(60), |pair| stream.pump(pair)));
        pair.wait(seconds(20));
        assert_eq!((&pair.troubles[..], pair.refused_packets), (&[][..], 0));
        for (sender, old) in SIDES.into_iter().zip(old) {
            assert_eq!(pair.chain_of(&last_of(&pair, sender)).unwrap().1, last);
            assert!(!is_key_held(&mut pair, &old));
        }
        for root in 0..=last {
            assert_eq!(probe(&mut pair, root, owner.clone()).is_none(), root == last);
        }
    }
}

#[test]
fn a_renewal_that_arrives_after_its_retry_changes_nothing() {
    let mut pair = Tunnels::open(10);
    let now = pair.now();
    pair.set_loss(1.0);
    pair.keeper.handle_exchange(now, 1232, INTERVAL);
    pair.wait(seconds(5));
    pair.set_loss(0.0);
    // The verdict on the retry is under way.
    assert!(pair.run(seconds(20), |pair| pair.roots.len() == 2));
    let [held] = std::mem::take(&mut pair.held_orders).try_into().unwrap();
    assert_eq!(pair.deliver(&held)[0], 2);
    pair.wait(seconds(10));
    let mut stream = Duplex::open(&mut pair, 0, [10; 2]);
    assert!(pair.run(seconds(1), |pair| stream.pump(pair)) && pair.troubles.is_empty());
    assert_eq!(pair.chain_of(&last_of(&pair, Side::Server)).unwrap().1, 1);
}

#[test]
fn a_client_soon_refuses_the_old_keys_even_if_it_hears_nothing_under_the_new() {
    let mut pair = Tunnels::open(10);
    let (old, now) = (last_of(&pair, Side::Server), pair.now());
    pair.links[1].faults.loss = 1.0;
    pair.keeper.handle_exchange(now, 1232, INTERVAL);
    let held = [1, 3, 2].map(|time| {
        pair.wait(seconds(time));
        is_key_held(&mut pair, &old)
    });
    assert_eq!(held, [true, true, false]);
}

#[test]
fn ends_whose_chains_start_far_apart_in_time_get_back_in_step() {
    let mut pair = Tunnels::open(10);
    let now = pair.now();
    pair.keeper.handle_exchange(now, 1232, INTERVAL);
    pair.wait(ms(0));
    pair.set_loss(1.0);
    pair.wait(seconds(100));
    pair.set_loss(0.0);
    pair.wait(seconds(100));
    for place in 0..30 {
        let mut stream = Duplex::open(&mut pair, place, [10; 2]);
        assert!(pair.run(ms(100), |pair| stream.pump(pair)), "at {:?}", pair.time);
        pair.wait(seconds(5));
    }
    assert!(pair.troubles.is_empty());
}

#[test]
fn a_tunnel_that_no_exchange_renews_ends() {
    let mut pair = Tunnels::open(10);
    assert!(pair.run(2 * RENEWAL, |pair| !pair.troubles.is_empty()));
    assert_eq!(pair.troubles, [(RENEWAL + IDLE_TIMEOUT, Trouble::Unrenewed)]);
}

#[test]
fn no_id_is_seen_at_two_of_a_clients_addresses() {
    for seed in 0..4 {
        let faults = Faults { jitter: ms(10), ..Faults::round_trip(40).with_loss(0.03) };
        let mut pair = Tunnels::new(faults, 1232, seed);
        let mut stream = Duplex::open(&mut pair, 0, [1 << 20; 2]);
        for (host, stay) in (2..).zip([3000, 1, 30, 500, 0, 100, 2000]) {
            assert!(!pair.run(ms(stay), |pair| stream.pump(pair)));
            pair.address.set_ip([198, 51, 100, host].into());
            let now = pair.now();
            pair.keeper.tunnel.moved(&mut pair.work, now);
        }
        assert!(pair.run(seconds(200), |pair| stream.pump(pair)) && pair.roots.len() == 1);
        assert_each_id_has_one_address(&pair);
    }
}

#[track_caller]
fn assert_each_id_has_one_address(pair: &Tunnels) {
    let mut places = BTreeMap::new();
    for recorded in &pair.recording {
        assert_eq!(*places.entry(recorded.id()).or_insert(recorded.client), recorded.client);
    }
}

/// QUIC goes back to the old address when the new one is slow to answer.
#[test]
fn no_id_is_seen_at_the_old_address_when_the_new_one_falls_silent() {
    let mut pair = Tunnels::open(40);
    let mut stream = Duplex::open(&mut pair, 0, [0, 4 << 20]);
    assert!(!pair.run(ms(100), |pair| stream.pump(pair)));
    pair.address.set_ip([198, 51, 100, 2].into());
    let now = pair.now();
    pair.keeper.tunnel.moved(&mut pair.work, now);
    pair.run(ms(10), |pair| stream.pump(pair));
    pair.links[0].faults.loss = 1.0;
    assert!(!pair.run(ms(900), |pair| stream.pump(pair)));
    pair.set_loss(0.0);
    assert!(pair.run(seconds(15), |pair| stream.pump(pair)) && pair.roots.len() == 1);
    assert_each_id_has_one_address(&pair);
}

#[test]
fn a_client_that_moves_during_the_handshake_gets_a_tunnel_at_once() {
    for stay in [45, 70, 90] {
        let mut pair = Tunnels::new(Faults::round_trip(40), 1232, 0);
        pair.wait(ms(stay));
        pair.address.set_port(2);
        let now = pair.now();
        pair.keeper.tunnel.moved(&mut pair.work, now);
        pair.wait(seconds(2));
        let mut stream = Duplex::open(&mut pair, 0, [10; 2]);
        assert!(pair.run(seconds(1), |pair| stream.pump(pair)), "{stay}");
    }
}

#[test]
fn whoever_forwards_packets_from_other_addresses_gets_little_sent_there_and_ends_nothing() {
    let mut pair = Tunnels::new(Faults::round_trip(20).with_queue(10.0, ms(50)), 1232, 0);
    let (mut stream, mut forwarded) = (Duplex::open(&mut pair, 0, [0, 4 << 20]), BTreeMap::new());
    for host in 0..100 {
        pair.run(ms(100), |pair| stream.pump(pair));
        // The client then has a short packet under way.
        Duplex::open(&mut pair, 1, [0; 2]);
        pair.wait(ms(0));
        let (victim, packet) =
            (([203, 0, 113, host], 53).into(), last_of(&pair, Side::Client).packet);
        let is_taken = pair.time > ms(300) && pair.inject(Side::Client, victim, &packet);
        forwarded.insert(victim, if is_taken { packet.len() } else { 0 });
    }
    assert!(pair.run(seconds(60), |pair| stream.pump(pair)) && pair.roots.len() == 1);
    assert!(forwarded.values().filter(|&&bytes| bytes > 0).count() > 50);
    let mut probed = 0;
    for (victim, bytes) in forwarded {
        let sent = pair.recording.iter().filter(|it| it.client == victim).map(|it| it.packet.len());
        let sent: usize = sent.sum();
        assert!(sent <= 3 * bytes + 1232, "{sent} bytes for {bytes}");
        probed += usize::from(sent > 3 * bytes);
    }
    assert!((8..=8 + 5).contains(&probed), "{probed} addresses have got a whole packet in 10 s");
}
