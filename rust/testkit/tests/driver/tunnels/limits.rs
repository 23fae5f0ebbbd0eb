//! Each limit at ten times its size.

use super::seconds;
use mctiny::Key;
use mctiny_testkit::tunnels::{INTERVAL, Tunnels};
use mctiny_tunnel::order::{Order, Purpose};
use mctiny_tunnel::{Hub, Limits, Owner, Protocol, Refusal, Reset, Resource};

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
fn streams_and_flows_over_the_limit_are_reset_and_all_is_given_back() {
    for (protocol, resource) in
        [(Protocol::Tcp, Resource::Streams), (Protocol::Udp, Resource::Flows)]
    {
        let mut pair = Tunnels::new(mctiny_testkit::link::Faults::round_trip(10), 1232, 0);
        pair.hub = Hub::new(Limits([16, 1200, 1200, 64 << 20]), INTERVAL);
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
        assert!(pair.run(seconds(1), |pair| pair.hub.quota().lent(Resource::Bytes) == 0));
    }
}
