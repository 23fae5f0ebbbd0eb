//! The vectors of tunnels. Any bytes that start with the right bit serve as a QUIC datagram.

use super::format::{hex_list, merge};
use hex::encode as hex;
use mctiny_reference::tunnel::{ORDER_KINDS, SENDERS, STATUSES};
use mctiny_reference::{expand, expand_array, flip_bit};
use mctiny_spec::bytes::{Key, concat};
use mctiny_spec::nonce::Direction;
use mctiny_spec::poly1305::TAG_BYTES;
use mctiny_spec::session::MAX_DATAGRAM_BYTES;
use mctiny_spec::tunnel::control::{self, Order, OrderKind::*, Status::*, Verdict};
use mctiny_spec::tunnel::parts::{MIN_LIMIT, WHOLE_BIT, cut, join};
use mctiny_spec::tunnel::{self, *};
use serde_json::{Value, json};
use std::iter::successors;

pub fn generate() -> Value {
    json!({
        "message_id": hex(control::message_id()),
        "orders": orders(), "not_orders": not_orders(),
        "verdicts": verdicts(), "not_verdicts": not_verdicts(),
        "roots": roots(),
        "packets": packets(), "not_packets": not_packets(),
        "datagrams": datagrams(), "not_datagrams": not_datagrams(),
    })
}

fn secret(name: &str) -> Key {
    expand_array(&format!("tunnels/{name}"))
}

fn opening(limit: usize) -> Order {
    Order { kind: Open, name: vec![0; NAME_BYTES], secret: secret("c"), limit }
}

fn orders() -> Vec<Value> {
    let named = |kind, secret| Order {
        kind,
        name: expand("tunnels/name", NAME_BYTES),
        secret,
        limit: MAX_DATAGRAM_BYTES,
    };
    let cases = [
        ("an opening", opening(MAX_DATAGRAM_BYTES)),
        ("an opening with the least limit", opening(MIN_LIMIT)),
        ("a renewal", named(Renew, secret("c"))),
        ("a probe", named(Probe, [0; _])),
        ("an opening without its zeros", named(Open, secret("c"))),
        ("a probe without its zeros", named(Probe, secret("c"))),
    ];
    let case = |(name, order): (&str, Order)| {
        let message = control::write_order(&order);
        assert_eq!(control::parse_order(&message).as_ref(), Some(&order), "{name}");
        json!({
            "name": name, "kind": ORDER_KINDS.iter().position(|&kind| kind == order.kind),
            "root_name": hex(order.name), "client_secret": hex(order.secret), "limit": order.limit,
            "message": hex(message),
        })
    };
    cases.map(case).into()
}

/// The ways to spoil a message that orders and verdicts share.
fn spoilt(real: &[u8]) -> Vec<(&'static str, Vec<u8>)> {
    vec![
        ("empty", vec![]),
        ("a byte short", real[..real.len() - 1].into()),
        ("a byte long", concat(real, &[0])),
        ("first byte 3", concat(&[3], &real[1..])),
        ("first byte 128", concat(&[128], &real[1..])),
    ]
}

fn not_orders() -> Vec<Value> {
    let with = |kind, limit| control::write_order(&Order { kind, ..opening(limit) });
    let mut cases = spoilt(&with(Open, MIN_LIMIT));
    cases.extend([
        ("a limit that is too low", with(Open, MIN_LIMIT - 1)),
        ("a limit that is too high", with(Open, MAX_DATAGRAM_BYTES + 1)),
        ("a renewal with the greatest limit", with(Renew, u16::MAX.into())),
        ("a probe with the limit 0", with(Probe, 0)),
    ]);
    let case = |(name, message): (&str, Vec<u8>)| {
        assert_eq!(control::parse_order(&message), None, "{name}");
        json!({"name": name, "message": hex(message)})
    };
    cases.into_iter().map(case).collect()
}

fn verdicts() -> Vec<Value> {
    let cases = [
        ("granted", Granted, secret("s")),
        ("a probe is granted", Granted, [0; _]),
        ("no such tunnel", Unknown, [0; _]),
        ("at a limit", Full, [0; _]),
        ("a refusal without its zeros", Full, secret("s")),
    ];
    let case = |(name, status, secret): (&str, _, Key)| {
        let message = control::write_verdict(&Verdict { status, secret });
        assert_eq!(control::parse_verdict(&message), Some(Verdict { status, secret }), "{name}");
        let status = STATUSES.iter().position(|&it| it == status);
        json!({"name": name, "status": status, "server_secret": hex(secret), "message": hex(message)})
    };
    cases.map(case).into()
}

fn not_verdicts() -> Vec<Value> {
    let real = control::write_verdict(&Verdict { status: Granted, secret: secret("s") });
    let case = |(name, message): (&str, Vec<u8>)| {
        assert_eq!(control::parse_verdict(&message), None, "{name}");
        json!({"name": name, "message": hex(message)})
    };
    spoilt(&real).into_iter().map(case).collect()
}

/// An opening and two renewals of one tunnel.
fn roots() -> Vec<Value> {
    let mut root_name = vec![0; NAME_BYTES];
    let case = |name: &str| {
        let [c, s] = ["c", "s"].map(|letter| secret(&format!("{name}/{letter}")));
        let root = schedule::root(&root_name, &c, &s);
        let [client, server] = SENDERS.map(|(_, direction)| {
            let first = Some(schedule::first_chain(&root, direction));
            let value = |it: Key| {
                json!({"chain": hex(it), "key": hex(schedule::key(&it)), "id": hex(schedule::id(&it))})
            };
            Vec::from_iter(successors(first, |it| Some(schedule::step(it))).take(3).map(value))
        });
        let old_name = std::mem::replace(&mut root_name, schedule::name(&root));
        json!({
            "name": name, "root_name": hex(old_name), "client_secret": hex(c), "server_secret": hex(s),
            "root": hex(root), "new_name": hex(&root_name), "client": client, "server": server,
        })
    };
    ["opening", "first renewal", "second renewal"].map(case).into()
}

/// What stands for a QUIC datagram. Its first byte has as few bits as can be.
fn datagram(length: usize) -> Vec<u8> {
    concat(&[WHOLE_BIT], &expand("tunnels/datagram", length - 1))
}

fn describe(opened: &Opened) -> Value {
    json!({"id": hex(&opened.id), "counter": opened.counter, "payload": hex(&opened.payload)})
}

fn packets() -> Vec<Value> {
    let cases = [
        ("the shortest", 0, 1),
        ("the longest", 1, MAX_PAYLOAD_BYTES),
        ("a counter of six different bytes", 0x0605_0403_0201, 33),
        ("the greatest counter", (1 << (8 * COUNTER_BYTES)) - 1, 100),
    ];
    let of_sender = |(sender, direction)| {
        cases.map(|(name, counter, length)| {
            let chain = secret(sender);
            let opened = Opened { id: schedule::id(&chain), counter, payload: datagram(length) };
            let packet = seal(&chain, direction, counter, &opened.payload);
            assert_eq!(open(&chain, direction, &packet).as_ref(), Some(&opened), "{name}");
            let nonce = tunnel::nonce(&opened.id, counter, direction);
            let key = hex(schedule::key(&chain));
            merge([
                json!({"name": name, "sender": sender, "chain": hex(chain), "key": key}),
                describe(&opened),
                json!({"nonce": hex(nonce), "packet": hex(packet)}),
            ])
        })
    };
    SENDERS.map(of_sender).concat()
}

fn not_packets() -> Vec<Value> {
    let of_sender = |(sender, direction): (&str, Direction), other: Direction| {
        let chain = secret(sender);
        let with = |payload: &[u8]| seal(&chain, direction, 5, payload);
        let (real, reflected) = (with(&datagram(20)), seal(&chain, other, 5, &datagram(20)));
        let (length, trailer) = (real.len(), real.len() - TRAILER_BYTES);
        let changed = |byte: usize| flip_bit(&real, 8 * byte);
        let cases = [
            ("a wrong tag", changed(0)),
            ("another payload", changed(TAG_BYTES)),
            ("another id", changed(trailer)),
            ("another counter", changed(trailer + ID_BYTES)),
            ("another counter, in its last byte", changed(trailer + ID_BYTES + COUNTER_BYTES - 1)),
            ("the other direction's position bytes", changed(length - 2)),
            ("no tunnel's position bytes", changed(length - 1)),
            ("sealed for the other direction", reflected.clone()),
            ("the same, with this direction's bytes", flip_bit(&reflected, 8 * (length - 2))),
            ("under the next value", seal(&schedule::step(&chain), direction, 5, &datagram(20))),
            ("a byte short", real[1..].into()),
            ("only its trailer", real[trailer..].into()),
            ("an empty payload", with(&[])),
            ("a payload that is too long", with(&datagram(MAX_PAYLOAD_BYTES + 1))),
        ];
        cases.map(|(name, packet)| {
            assert_eq!(open(&chain, direction, &packet), None, "{name}");
            json!({"name": name, "sender": sender, "chain": hex(chain), "packet": hex(packet)})
        })
    };
    let [client, server] = SENDERS;
    [of_sender(client, server.1), of_sender(server, client.1)].concat()
}

/// The payloads as packets under one id, with consecutive counters.
fn numbered(payloads: &[Vec<u8>]) -> Vec<Opened> {
    let id = schedule::id(&secret("client"));
    let packet = |(payload, counter): (&Vec<u8>, _)| Opened {
        id: id.clone(),
        counter,
        payload: payload.clone(),
    };
    payloads.iter().zip(7..).map(packet).collect()
}

fn datagrams() -> Vec<Value> {
    // The last number is how many payloads there are.
    let cases = [
        ("the longest, at the greatest limit", MAX_PAYLOAD_BYTES, MAX_DATAGRAM_BYTES, 1),
        ("the longest, at a byte less", MAX_PAYLOAD_BYTES, MAX_DATAGRAM_BYTES - 1, 2),
        ("the longest, at the least limit", MAX_PAYLOAD_BYTES, MIN_LIMIT, 4),
        ("the shortest", 1, MIN_LIMIT, 1),
        ("one that just fits", MIN_LIMIT - OVERHEAD_BYTES, MIN_LIMIT, 1),
        ("a byte more", MIN_LIMIT - OVERHEAD_BYTES + 1, MIN_LIMIT, 2),
        ("two full parts", MAX_PAYLOAD_BYTES / 2, MIN_LIMIT, 2),
        ("a last part of one byte", MAX_PAYLOAD_BYTES / 2 + 1, MIN_LIMIT, 3),
    ];
    let case = |(name, length, limit, count): (&str, _, _, _)| {
        let datagram = datagram(length);
        let payloads = cut(&datagram, limit);
        assert_eq!(payloads.len(), count, "{name}");
        assert_eq!(join(&numbered(&payloads)).as_ref(), Some(&datagram), "{name}");
        json!({"name": name, "limit": limit, "datagram": hex(datagram), "payloads": hex_list(&payloads)})
    };
    cases.map(case).into()
}

fn not_datagrams() -> Vec<Value> {
    let real = cut(&datagram(MAX_PAYLOAD_BYTES / 2 + 1), MIN_LIMIT);
    let changed = |change: &dyn Fn(&mut Vec<Opened>)| {
        let mut packets = numbered(&real);
        change(&mut packets);
        packets
    };
    let starting = |bytes: &[u8]| {
        numbered(&Vec::from_iter(bytes.iter().zip(&real).map(|(&to, it)| concat(&[to], &it[1..]))))
    };
    let cases = [
        ("no first part", changed(&|it| drop(it.remove(0)))),
        ("no second part", changed(&|it| drop(it.remove(1)))),
        ("no last part", changed(&|it| drop(it.remove(2)))),
        ("a gap in the counters", changed(&|it| it[2].counter += 1)),
        ("a part under another id", changed(&|it| it[2].id = schedule::id(&secret("server")))),
        ("parts that disagree on the count", starting(&[8, 9, 14])),
        ("one index twice", starting(&[8, 9, 9])),
        ("indices against the counters", starting(&[5, 4])),
        ("an index past the count", starting(&[4, 6])),
        ("a count of one", starting(&[0])),
        ("a high bit in the first bytes", starting(&[128 + 4, 128 + 5])),
    ];
    let case = |(name, packets): (&str, Vec<Opened>)| {
        assert_eq!(join(&packets), None, "{name}");
        json!({"name": name, "packets": Vec::from_iter(packets.iter().map(describe))})
    };
    cases.map(case).into()
}
