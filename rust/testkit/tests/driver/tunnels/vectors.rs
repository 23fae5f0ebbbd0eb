//! The driver against `vectors/tunnels.json`, on every back end.

use mctiny::{Backend, Key};
use mctiny_spec::tunnel::schedule;
use mctiny_testkit::json::{Fields, Value};
use mctiny_testkit::vectors::{TUNNELS, cases, file};
use mctiny_tunnel::keys::Root;
use mctiny_tunnel::order::{Order, Purpose, Verdict};
use mctiny_tunnel::packet::Packet;
use mctiny_tunnel::parts::{Joiner, cut};
use mctiny_tunnel::{Outgoing, Side, Workspace};

fn order(case: &Value, purpose: Purpose, limit: usize) -> Order {
    let (name, share) = ((&case.array("root_name")).into(), (&case.array("client_secret")).into());
    Order { purpose, name, share, limit }
}

fn sender(case: &Value) -> Side {
    if case["sender"] == "client" { Side::Client } else { Side::Server }
}

#[test]
fn orders_and_verdicts_are_read_and_written() {
    let vectors = file(TUNNELS);
    assert_eq!(vectors.array("message_id"), mctiny_core::session::ORDER_ID);
    for case in cases(&vectors, "orders") {
        let purpose = [Purpose::Open, Purpose::Renew, Purpose::Probe][case.number("kind")];
        let message = case.array("message");
        for order in [order(case, purpose, case.number("limit")), Order::parse(&message).unwrap()] {
            assert_eq!(order.write().expose(), &message);
        }
    }
    for case in cases(&vectors, "verdicts") {
        let (status, share) = (case.number("status") as u8, case.array::<32>("server_secret"));
        let expected = [&[status][..], &if status == 0 { share } else { [0; _] }].concat();
        assert_eq!(Verdict::parse(&case.bytes("message")).unwrap().write().expose()[..], expected);
    }
    assert!(
        cases(&vectors, "not_orders").iter().all(|it| Order::parse(&it.bytes("message")).is_none())
    );
    assert!(
        cases(&vectors, "not_verdicts")
            .iter()
            .all(|it| Verdict::parse(&it.bytes("message")).is_none())
    );
}

#[test]
fn keys_and_packets_are_the_specs() {
    let vectors = file(TUNNELS);
    for work in &mut Vec::from_iter(Backend::available().map(|it| Workspace::new(it).unwrap())) {
        for case in cases(&vectors, "roots") {
            let (hasher, share) = (&mut work.hasher, Key::from(&case.array("server_secret")));
            let root = Root::new(hasher, &order(case, Purpose::Open, 1232), &share);
            assert_eq!(root.name(hasher).expose(), &case.array("new_name"));
            for (side, field) in [(Side::Client, "client"), (Side::Server, "server")] {
                let mut chain = root.chain(hasher, side);
                for step in case.list(field) {
                    assert_eq!(
                        (*chain.key(hasher).expose(), chain.id(hasher)),
                        (step.array("key"), step.array("id"))
                    );
                    chain.step(hasher);
                }
            }
        }
        for case in cases(&vectors, "packets") {
            let (key, counter) = (Key::from(&case.array("key")), case.number("counter") as u64);
            let (payload, packet, sealed) =
                (case.bytes("payload"), case.bytes("packet"), &mut Outgoing::default());
            work.seal((&key, &case.array("id"), counter), sender(case), &[&payload], sealed);
            assert_eq!(Vec::from_iter(sealed.iter()), [&packet]);
            let opened = work.open(&key, &[Packet::parse(&packet, sender(case)).unwrap()]);
            assert_eq!(Vec::from_iter(opened), [(counter, payload[..].into())]);
        }
        for case in cases(&vectors, "not_packets") {
            let (chain, packet) = (case.array("chain"), case.bytes("packet"));
            let named =
                Packet::parse(&packet, sender(case)).filter(|it| it.id[..] == schedule::id(&chain));
            let opened = work.open(&Key::from(&schedule::key(&chain)), &Vec::from_iter(named));
            assert_eq!(opened.count(), 0, "{}", case["name"]);
        }
    }
}

#[test]
fn datagrams_are_cut_and_joined_in_any_order() {
    let vectors = file(TUNNELS);
    for case in cases(&vectors, "datagrams") {
        let (datagram, payloads) = (case.bytes("datagram"), &mut Outgoing::default());
        cut(&datagram, case.number("limit"), payloads);
        assert_eq!(Vec::from_iter(payloads.iter()), case.byte_strings("payloads"));
        let (joiner, numbered) =
            (&mut Joiner::default(), Vec::from_iter((9..).zip(payloads.iter())));
        let joined =
            numbered.into_iter().rev().filter_map(|(at, it)| joiner.take([0; _], at, it.into()));
        assert_eq!(Vec::from_iter(joined), [datagram]);
    }
    for case in cases(&vectors, "not_datagrams") {
        let (joiner, packets) = (&mut Joiner::default(), case.list("packets"));
        for packet in packets {
            let (counter, payload) = (packet.number("counter") as u64, packet.bytes("payload"));
            let joined = joiner.take(packet.array("id"), counter, payload[..].into());
            // A whole datagram among the parts is one all the same.
            assert!(joined.is_none_or(|it| packets.len() > 1 && it == payload), "{}", case["name"]);
        }
    }
}
