//! Each limit at ten times its size.

use super::{Duplex, seconds};
use mctiny::Key;
use mctiny_testkit::tunnels::{INTERVAL, Tunnels};
use mctiny_tunnel::order::{Order, Purpose};
use mctiny_tunnel::{Hub, Limits, Owner, Protocol, Refusal, Reset, Resource};
use std::time::Duration;

#[test]
fn tunnels_are_refused_for_one_client_and_then_for_all_and_unused_ones_soon_go() {
    let mut pair = Tunnels::open(10);
    pair.hub = Hub::new(Limits([32, 0, 0, 0]), INTERVAL);
    let mut count = 0;
    let mut open = |pair: &mut Tunnels, address: &str| {
        count += 1u16;
        let share = Key::from(&mctiny_testkit::expand_array(&count.to_string()));
        let order = Order { purpose: Purpose::Open, name: Default::default(), share, limit: 1232 };
        let (owner, now) = (Owner::at(address.parse().unwrap()), pair.now());
        match pair.hub.order(&mut pair.work, now, (&order, owner), Key::default(), || ()) {
            Err(Refusal::Full(shortage)) => Some((shortage.limit, shortage.is_own)),
            outcome => outcome.map(|_| None).unwrap(),
        }
    };
    for host in 0..20 {
        assert_eq!(open(&mut pair, &format!("2001:db8::{host}")), (host >= 2).then_some((2, true)));
    }
    for host in 2..320 {
        assert_eq!(
            open(&mut pair, &format!("2001:db8:{host}::")),
            (host >= 32).then_some((32, false))
        );
    }
    pair.set_loss(1.0);
    pair.wait(seconds(31));
    assert_eq!((pair.hub.quota().lent(Resource::Tunnels), pair.hub.poll_timeout()), (0, None));
    assert_eq!(open(&mut pair, "2001:db8::"), None);
}

#[test]
fn streams_and_flows_over_the_limit_are_reset_and_none_waits_for_want_of_buffers() {
    for (protocol, resource) in
        [(Protocol::Tcp, Resource::Streams), (Protocol::Udp, Resource::Flows)]
    {
        let mut pair = Tunnels::new(mctiny_testkit::link::Faults::round_trip(10), 1232, 0);
        pair.hub = Hub::new(Limits([16, 1200, 1200, 0]), INTERVAL);
        for round in 1..=2 {
            let now = pair.now();
            let ids = Vec::from_iter(
                (0..3000).map(|_| pair.keeper.tunnel.open(now, protocol, "").unwrap()),
            );
            pair.wait(seconds(2));
            let resets = Vec::from_iter(ids.iter().map(|&id| pair.keeper.tunnel.reset(id)));
            assert_eq!(resets, [&[None; 300][..], &[Some(Reset::Full); 2700]].concat());
            assert_eq!((pair.refusals.len(), pair.hub.quota().lent(resource)), (round * 2700, 300));
            ids.into_iter().for_each(|id| pair.keeper.tunnel.release(id, Some(Reset::Aborted)));
            for place in 0..pair.accepted.len() {
                let (tunnel, id) = pair.far_end(place).unwrap();
                tunnel.release(id, Some(Reset::Aborted));
            }
            pair.wait(seconds(2));
            assert!(pair.keeper.tunnel.is_idle() && pair.hub.quota().lent(resource) == 0);
        }
        let now = pair.now();
        pair.keeper.tunnel.close(now);
        assert!(pair.run(seconds(1), |pair| pair.hub.slots().is_empty()));
    }
}

#[test]
fn windows_stop_growing_at_a_clients_share_and_give_it_back() {
    let mut pair = Tunnels::new(mctiny_testkit::link::Faults::round_trip(10), 1232, 0);
    pair.hub = Hub::new(Limits([16, 400, 400, 4 << 20]), INTERVAL);
    let mut all = Vec::from_iter((0..10).map(|place| Duplex::open(&mut pair, place, [1 << 20; 2])));
    assert!(pair.run(seconds(10), |pair| all.iter_mut().fold(true, |all, it| it.pump(pair) & all)));
    assert!((900 << 10..=1 << 20).contains(&pair.hub.quota().lent(Resource::Bytes)));
    let now = pair.now();
    pair.keeper.tunnel.close(now);
    assert!(pair.run(seconds(1), |pair| pair.hub.quota().lent(Resource::Bytes) == 0));
}

#[test]
fn a_stream_whose_first_frame_is_missing_counts_against_the_limits() {
    let mut pair = Tunnels::new(mctiny_testkit::link::Faults::round_trip(10), 1232, 0);
    pair.hub = Hub::new(Limits([16, 20, 20, 0]), INTERVAL);
    pair.wait(seconds(1));
    for (count, loss) in [(100, 1.0), (1, 0.0)] {
        pair.links[0].faults.loss = loss;
        (0..count).for_each(|_| _ = Duplex::open(&mut pair, 0, [0; 2]));
        pair.wait(Duration::ZERO);
    }
    assert!(pair.run(seconds(1), |pair| !pair.refusals.is_empty()));
    let lent = [Resource::Streams, Resource::Flows].map(|it| pair.hub.quota().lent(it));
    assert_eq!((lent, pair.refusals.len(), pair.accepted.len()), ([5; 2], 91, 0));
    pair.wait(seconds(1));
    assert_eq!((pair.hub.quota().lent(Resource::Flows), pair.accepted.len()), (0, 5));
}
