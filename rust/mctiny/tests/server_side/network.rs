//! Addresses, and workers that share them.

use crate::*;
use std::net::{IpAddr, UdpSocket};

fn on(state: &State, hosts: &str, workers: &str) -> Daemon {
    Daemon::of(state.command("server", &[hosts, "0", "--workers", workers]))
}

fn ip(text: &str) -> IpAddr {
    text.parse().unwrap()
}

pub fn has_ipv6() -> bool {
    UdpSocket::bind("[::1]:0").inspect_err(|_| report_skipped("no IPv6 loopback address")).is_ok()
}

/// How many sockets of this machine are bound to an IPv4 address.
fn sockets_on(address: SocketAddr) -> usize {
    let IpAddr::V4(host) = address.ip() else { panic!("{address}") };
    let entry = format!(": {:08X}:{:04X} ", u32::from_ne_bytes(host.octets()), address.port());
    fs::read_to_string("/proc/net/udp").unwrap().matches(&entry).count()
}

#[test]
fn only_the_addresses_that_were_asked_for_are_served() {
    if !has_ipv6() {
        return;
    }
    let state = State::master(&[]);
    let query = state.identity().query0("client");
    let all = ["127.0.0.1", "127.0.0.2", "::1"];
    let cases = [
        ("127.0.0.1", [true, false, false]),
        ("::1", [false, false, true]),
        ("::", [false, false, true]),
        ("0.0.0.0", [true, true, false]),
        ("0.0.0.0,::", [true, true, true]),
        ("::1, 127.0.0.2,::ffff:127.0.0.2", [false, true, true]),
    ];
    for (hosts, served) in cases {
        let server = on(&state, hosts, "1");
        for (host, served) in all.into_iter().zip(served) {
            let address = SocketAddr::new(ip(host), server.address.port());
            if served {
                Wire::to(address).ask(&query);
            } else {
                // Another test's socket may have that port for a while.
                let free = eventually(|| UdpSocket::bind(address).ok());
                assert!(free.is_some(), "{hosts} holds {address}");
            }
        }
    }
}

#[test]
fn on_a_wildcard_each_reply_leaves_from_the_address_that_was_asked() {
    let state = State::master(&[]);
    let query = state.identity().query0("client");
    for workers in ["1", "2"] {
        let server = on(&state, "0.0.0.0", workers);
        // Left to itself, the kernel would answer all of these from 127.0.0.1.
        let wire = |host| Wire::between(ip("127.0.0.1"), (ip(host), server.address.port()).into());
        let wires = ["127.0.0.2", "127.0.0.1", "127.9.8.7"].map(wire);
        server.paused(|| wires.iter().for_each(|wire| wire.send(&query)));
        wires.iter().for_each(|wire| drop(wire.receive()));
    }
}

#[test]
fn a_wildcard_answers_no_query_that_was_sent_to_a_broadcast_address() {
    let state = State::master(&[]);
    let query = state.identity().query0("client");
    let (server, socket) = (on(&state, "0.0.0.0", "1"), BackEnd::new());
    socket.0.set_broadcast(true).unwrap();
    // Replies come in order, so the first shows whether the broadcast got one.
    for host in ["127.255.255.255", "127.0.0.2"] {
        socket.0.send_to(&query, (host, server.address.port())).unwrap();
    }
    assert_eq!(socket.receive().1.ip(), ip("127.0.0.2"));
    fails(state.command("server", &["224.0.0.1", "0"]), &["an address of this machine"]);
}

#[test]
fn forwarding_beyond_loopback_needs_a_pre_shared_key_or_the_operators_word() {
    let state = State::master(&[]);
    let psk = state.psk_file("psk", crate::psk::TEXT);
    let clients = state.psk_folder(&[]);
    let forwarder = |hosts| state.command("server", &[hosts, "0", "--forward", "127.0.0.1:9"]);
    for hosts in ["0.0.0.0", "::ffff:0.0.0.0"] {
        fails(forwarder(hosts), &["open the back end to anyone", "--psk", "--allow-anyone"]);
    }
    Daemon::of(forwarder("127.0.0.1,127.0.0.2"));
    Daemon::of(forwarder("0.0.0.0").arg("--allow-anyone"));
    Daemon::of(forwarder("0.0.0.0").arg("--psk").arg(psk));
    Daemon::of(forwarder("0.0.0.0").arg("--psk-dir").arg(clients));
}

#[test]
fn workers_share_a_port_and_any_of_them_serves_any_client() {
    let state = State::master(&[]);
    let metered = Metered::start(&state, &["--workers", "4"]);
    let address = metered.server.address;
    assert_eq!(sockets_on(address), 4);
    state.identity().exchange_with(address);
    // A new port for each query reaches every worker.
    let mut client = state.open(&metered.server);
    for _ in 0..100 {
        client.wire = Wire::to(address);
        client.block(0, 0);
    }
    let blocks = SMALL.packets(mctiny::Kind::Block) + 100;
    assert_eq!(metered.finish()["packets_total{phase=\"1\"}"], blocks as f64);
}

#[test]
fn a_port_in_use_is_a_failure_even_if_workers_share_it() {
    let state = State::master(&[]);
    for workers in ["1", "2"] {
        let first = on(&state, "127.0.0.1", workers);
        let port = first.address.port().to_string();
        let second = state.command("server", &["127.0.0.1", &port, "--workers", "2"]);
        fails(second, &["127.0.0.1", &port, "in use"]);
    }
}

#[test]
fn a_list_with_a_bad_address_or_too_many_is_refused_whole() {
    let state = State::master(&[]);
    let many = (1..=17).map(|last| format!("127.0.0.{last}")).collect::<Vec<_>>().join(",");
    for (hosts, cause) in [("127.0.0.1,192.0.2.1", "192.0.2.1"), (&many, "at most 16 addresses")] {
        fails(state.command("server", &[hosts, "0"]), &[cause]);
    }
}
