//! A tunnel's messages, keys, packets and parts, against the manual's bytes and the vectors.

use super::*;
use mctiny_reference::json::Fields;
use mctiny_reference::vectors::{TUNNELS, cases, file};
use mctiny_reference::{flip_bit, tunnel as read};
use mctiny_spec::nonce::Direction::{Query, Reply};
use mctiny_spec::secretbox;
use mctiny_spec::tunnel::control::{self, Order, OrderKind, Status, Verdict};
use mctiny_spec::tunnel::parts::{cut, join};
use mctiny_spec::tunnel::{Opened, id_of, open, schedule, seal};

const CHAIN: Key = [9; 32];

fn numbered(payloads: Vec<Vec<u8>>) -> Vec<Opened> {
    let packet = |(payload, counter)| Opened { id: vec![1; 8], counter, payload };
    payloads.into_iter().zip(254..).map(packet).collect()
}

#[test]
fn the_messages_are_the_manuals() {
    assert_eq!(control::message_id(), b"mctiny tunnel\0\0\0");
    for (number, kind) in (0..).zip([OrderKind::Open, OrderKind::Renew, OrderKind::Probe]) {
        let order = Order { kind, name: vec![3; 16], secret: [4; 32], limit: 0x04cf };
        let message = [&[number][..], &[3; 16], &[4; 32], &[0xcf, 0x04]].concat();
        assert_eq!(control::write_order(&order), message);
        assert_eq!(control::parse_order(&message), Some(order));
    }
    for (number, status) in (0..).zip([Status::Granted, Status::Unknown, Status::Full]) {
        let (verdict, message) = (Verdict { status, secret: [5; 32] }, concat(&[number], &[5; 32]));
        assert_eq!(control::write_verdict(&verdict), message);
        assert_eq!(control::parse_verdict(&message), Some(verdict));
    }
}

#[test]
fn exactly_the_manuals_lengths_kinds_and_limits_parse() {
    for (first, length) in (0..=255).flat_map(|first| (0..60).map(move |length| (first, length))) {
        let message = &concat(&[first], &[4; 60])[..length];
        assert_eq!(control::parse_order(message).is_some(), first < 3 && length == 51);
        assert_eq!(control::parse_verdict(message).is_some(), first < 3 && length == 33);
    }
    let is_order = |it: &u16| control::parse_order(&concat(&[0; 49], &it.to_le_bytes())).is_some();
    assert!((0..=u16::MAX).filter(is_order).eq(333..=1232));
}

#[test]
fn the_keys_and_the_packets_are_the_manuals() {
    let root = labelled("tunnel root", &[&[1; 16], &[2; 32], &[3; 32]]);
    assert_eq!(schedule::root(&[1; 16], &[2; 32], &[3; 32]), root);
    assert_eq!(schedule::name(&root), labelled("tunnel name", &[&root])[..16]);
    for (direction, label, side) in [(Query, "tunnel client", 0), (Reply, "tunnel server", 1)] {
        let chain = labelled("tunnel step", &[&labelled(label, &[&root])]);
        assert_eq!(schedule::step(&schedule::first_chain(&root, direction)), chain);
        let numbered = concat(&labelled("tunnel id", &[&chain])[..8], &[1, 2, 3, 4, 5, 6]);
        let nonce = [&numbered[..], &[0; 8], &[side, 10]].concat().try_into().unwrap();
        let sealed = secretbox::seal(b"payload", &nonce, &labelled("tunnel key", &[&chain]));
        let packet = [&sealed[..], &numbered, &[side, 10]].concat();
        assert_eq!(seal(&chain, direction, 0x0605_0403_0201, b"payload"), packet);
    }
}

#[test]
fn a_packet_opens_only_unchanged_in_its_direction_and_under_its_own_value() {
    let packet = seal(&CHAIN, Query, 300, b"abc");
    let opened = Opened { id: schedule::id(&CHAIN), counter: 300, payload: b"abc".into() };
    assert_eq!(open(&CHAIN, Query, &packet), Some(opened));
    assert_eq!(open(&schedule::step(&CHAIN), Query, &packet), None);
    for bit in 0..8 * packet.len() {
        let changed = flip_bit(&packet, bit);
        assert_eq!([Query, Reply].map(|way| open(&CHAIN, way, &changed)), [None, None], "{bit}");
    }
}

#[test]
fn both_directions_have_exactly_the_lengths_of_the_manual() {
    assert_eq!([id_of(Query, &[]), id_of(Query, &[10])], [None, None]);
    for (direction, other, side) in [(Query, Reply, 0), (Reply, Query, 1)] {
        for length in 2..1300 {
            let datagram = concat(&vec![7; length - 2], &[side, 10]);
            let expected = (33..=1232).contains(&length).then(|| vec![7; 8]);
            assert_eq!([id_of(direction, &datagram), id_of(other, &datagram)], [expected, None]);
        }
    }
}

#[test]
fn respond_is_silent_to_a_packet_with_or_without_an_identity() {
    let keys = server(Clients::Anyone);
    for keys in [Keys { plain: vec![], hybrid: vec![], ..keys.clone() }, keys] {
        let outcomes = [Query, Reply].map(|way| respond(&keys, &seal(&CHAIN, way, 0, b"@")));
        assert_eq!(outcomes, [Err(NoTunnel), Err(Malformed)]);
    }
}

#[test]
fn every_datagram_goes_in_the_fewest_packets_within_the_limit_and_needs_them_all() {
    let longest = concat(&[0x40], &expand("datagram", 1199));
    let every_length = [333, 334, 728, 1231, 1232].map(|it| (1..=1200).zip([it; 1200]));
    for (length, limit) in
        every_length.into_iter().flatten().chain([1200; 900].into_iter().zip(333..))
    {
        let packets = numbered(cut(&longest[..length], limit));
        let fewest = if length + 32 <= limit { 1 } else { length.div_ceil(limit - 33) };
        assert_eq!(packets.len(), fewest);
        assert!(packets.iter().all(|packet| packet.payload.len() + 32 <= limit));
        assert_eq!(join(&packets).as_deref(), Some(&longest[..length]));
        for lost in 0..packets.len() {
            assert_eq!(join(&[&packets[..lost], &packets[lost + 1..]].concat()), None);
        }
    }
}

#[test]
fn the_parts_are_the_manuals() {
    let datagram = concat(&[0xc0], &expand("datagram", 600));
    let expected = (8..).zip(datagram.chunks(300)).map(|(first, part)| concat(&[first], part));
    assert_eq!(cut(&datagram, 333), Vec::from_iter(expected));
    for count in 0..6 {
        assert_eq!(join(&numbered(vec![vec![]; count])), None);
    }
    assert_eq!(join(&numbered((16..21).map(|first| vec![first, 0x40]).collect())), None);
}

#[test]
fn the_vectors_read_as_their_manual_says() {
    let vectors = &file(TUNNELS);
    for case in cases(vectors, "orders") {
        assert_eq!(control::write_order(&read::order(case)), case.bytes("message"));
    }
    for case in cases(vectors, "verdicts") {
        assert_eq!(control::write_verdict(&read::verdict(case)), case.bytes("message"));
    }
    for case in cases(vectors, "packets") {
        let opened = open(&case.array("chain"), read::direction(case), &case.bytes("packet"));
        assert_eq!(opened, Some(read::opened(case)));
    }
    for case in cases(vectors, "not_datagrams") {
        assert_eq!(join(&Vec::from_iter(cases(case, "packets").iter().map(read::opened))), None);
    }
}
