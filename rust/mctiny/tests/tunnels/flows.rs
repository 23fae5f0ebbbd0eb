//! UDP flows.

use crate::*;

#[test]
fn datagrams_of_every_size_pass_whole_each_way() {
    let (back_ends, _gateway, client) = tunnel();
    let wire = Wire::to(client.udp());
    for lengths in [[0, 65_507], [65_507, 0], [1, 1], [1065, 1233], [10_000, 65_506], [65_507; 2]] {
        let [message, reply] = lengths.map(|length| noise(length, length));
        wire.send(&message);
        assert_whole(&back_ends.udp.answer(&reply), &message);
        assert_whole(&wire.receive(), &reply);
    }
}

#[test]
fn one_datagram_can_have_any_number_of_replies_in_their_order() {
    let (back_ends, _gateway, client) = tunnel();
    let wire = Wire::to(client.udp());
    let source = back_ends.assert_flows(&wire);
    // A round fits the buffer that a socket has on any machine.
    for round in 0..20 {
        let replies = Vec::from_iter((0..100).map(|place| noise(100 * round + place, 5 * place)));
        replies.iter().for_each(|reply| _ = back_ends.udp.0.send_to(reply, source).unwrap());
        replies.iter().for_each(|reply| assert_whole(&wire.receive(), reply));
    }
}

#[test]
fn a_source_keeps_its_socket_at_the_server_while_others_come_and_go() {
    let (back_ends, _gateway, client) = tunnel();
    let (address, wire) = (client.udp(), Wire::to(client.udp()));
    let source = back_ends.assert_flows(&wire);
    for _ in 0..500 {
        assert_ne!(back_ends.assert_flows(&Wire::to(address)), source);
    }
    back_ends.udp.0.send_to(b"news", source).unwrap();
    assert_eq!((wire.receive(), back_ends.assert_flows(&wire)), (b"news".into(), source));
}

#[test]
fn a_datagram_arrives_though_its_sender_has_closed_its_socket() {
    let (back_ends, _gateway, client) = tunnel();
    let (address, mut sent) = (client.udp(), Vec::from_iter((0..300).map(|it| noise(it, 20))));
    client.paused(|| sent.iter().for_each(|message| Wire::to(address).send(message)));
    let mut heard = Vec::from_iter(sent.iter().map(|_| back_ends.udp.receive().0));
    sent.sort();
    heard.sort();
    assert_eq!(heard, sent);
}

#[test]
fn a_stranger_cannot_reply_into_a_flow() {
    let (back_ends, _gateway, client) = tunnel();
    let wire = Wire::to(client.udp());
    let source = back_ends.assert_flows(&wire);
    BackEnd::new().0.send_to(b"forged", source).unwrap();
    back_ends.assert_flows(&wire);
}

#[test]
fn a_flow_outside_127_8_keeps_its_port_after_its_end() {
    let Ok(outside) = UdpSocket::bind("[::1]:0").map(BackEnd) else {
        return report_skipped("no IPv6 loopback address");
    };
    let back_ends = BackEnds::new();
    let gateway =
        Gateway::new(&format!("{} --forward far={}", back_ends.flags(), outside.address()));
    let client = gateway.client(&format!("{LISTEN} --listen far=127.0.0.1:0"));
    let unique = back_ends.assert_flows(&Wire::to(client.udp()));
    Wire::to(client.at("far=")).send(b"question");
    let (_, shared) = outside.receive();
    let is_taken =
        |address| UdpSocket::bind(address).is_err_and(|it| it.kind() == ErrorKind::AddrInUse);
    assert!(is_taken(unique) && is_taken(shared));

    client.stop();
    wait_until(|| !is_taken(unique));
    thread::sleep(ms(500));
    assert!(is_taken(shared));
}

#[test]
fn a_datagram_over_the_limit_is_dropped_and_logged_and_its_flow_goes_on() {
    if UdpSocket::bind("[::1]:0").is_err() {
        return report_skipped("no IPv6 loopback address");
    }
    let back_ends = BackEnds::at("[::1]:0".parse().unwrap());
    let gateway = Gateway::new(&back_ends.flags());
    let client = Daemon::of(gateway.client_command(gateway.server.address, "--listen [::1]:0"));
    let wire = client.wire();
    let source = back_ends.assert_flows(&wire);
    wire.send(&[0; 65_508]);
    back_ends.udp.0.send_to(&[0; 65_508], source).unwrap();
    for end in [&client, &gateway.server] {
        assert_says(&end.logged("dropped ", 0), &["65508 bytes", "the limit is 65507"]);
    }
    assert_eq!(back_ends.assert_flows(&wire), source);
}

#[test]
fn a_flow_that_is_offered_too_much_drops_whole_datagrams_and_says_so() {
    let (back_ends, gateway, client) = tunnel();
    let (wire, message) = (Wire::to(client.udp()), noise(0, 10_000));
    let source = back_ends.assert_flows(&wire);
    gateway.server.paused(|| {
        wait_until(|| {
            (0..10).for_each(|_| wire.send(&message));
            client.count("sends faster than the tunnel carries") > 0
        });
    });
    let heard = eventually(|| {
        wire.send(b"last");
        let mut heard = std::iter::from_fn(|| back_ends.udp.receive_within(100));
        heard.find(|(datagram, _)| *datagram != message)
    });
    assert_eq!(heard, Some((b"last".into(), source)));
}

#[test]
fn a_wildcard_to_listen_on_is_refused_for_udp() {
    let gateway = Gateway::new("");
    let client = gateway.client_command(gateway.server.address, "--listen 0.0.0.0:0");
    fails(client, &["wildcard", "one address"]);
}
