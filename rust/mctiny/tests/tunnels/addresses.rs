//! Servers, back ends and clients that have more than one address.

use crate::*;
use std::env;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

#[test]
fn a_wildcard_server_with_several_workers_serves_clients_at_each_address() {
    let back_ends = BackEnds::new();
    let (state, command) = with_names("0.0.0.0", &format!("{} --workers 4", back_ends.flags()));
    let gateway = Gateway::by(state, command);
    // A client hears only the address that it has sent to. The kernel spreads them over the workers.
    let at = |host| SocketAddr::from(([127, 0, 0, host], gateway.server.address.port()));
    let clients = [1, 2, 3, 4].map(|host| gateway.client_by(at(host), &named(&gateway, "roof")));
    let connections = clients.each_ref().map(|client| back_ends.connection(client));
    thread::scope(|scope| {
        for (seed, [near, far]) in connections.iter().enumerate() {
            scope.spawn(move || assert_passes(near, far, &noise(seed, 1 << 20)));
            scope.spawn(move || assert_passes(far, near, &noise(10 + seed, 1 << 20)));
        }
    });
    clients.iter().for_each(|client| back_ends.assert_reached_by(client));
}

#[test]
fn a_tunnel_runs_over_ipv6() {
    if UdpSocket::bind("[::1]:0").is_err() {
        return report_skipped("no IPv6 loopback address");
    }
    let back_ends = BackEnds::at("[::1]:0".parse().unwrap());
    let gateway = Gateway::on(State::master(&[]), "::1", &back_ends.flags());
    back_ends.assert_reached_by(&gateway.client(LISTEN));
}

#[test]
fn what_one_address_of_a_back_end_refuses_goes_to_the_next() {
    let (state, port) = (State::master(&[]), fixed_address().port());
    let hosts = Hosts::new(&state, "127.0.15.1 both.test\n127.0.15.2 both.test\n");
    let flags = format!("--forward tcp://both.test:{port} --forward both.test:{port}");
    let Some(command) = hosts.around(&Gateway::command(&state, "127.0.0.1", &flags)) else {
        return;
    };
    let gateway = Gateway::by(state, command);
    let line = gateway.server.logged("forwarding to ", 0);
    let addresses = Vec::from_iter(line.split(' ').filter_map(|word| word.parse().ok()));
    let [first, second] = addresses[..] else { panic!("{line}") };

    let client = gateway.client(LISTEN);
    BackEnds::at(second).assert_reached_by(&client);
    BackEnds::at(first).assert_reached_by(&client);
    assert_is_turned_away(client.tcp());
}

/// Whoever has caught one of a client's packets can send it from a victim's address.
#[test]
fn an_address_that_has_not_answered_gets_three_times_what_came_from_it_and_one_packet_at_most() {
    let back_ends = BackEnds::new();
    let gateway = Gateway::new(&back_ends.flags());
    let (victim, is_cut) = (SocketAddr::from(([0; 4], 0)), AtomicBool::new(false));
    let [caught, sent] = [0; 2].map(AtomicUsize::new);
    let divert = |packet: relay::Packet| {
        if packet.client == victim {
            sent.fetch_add(packet.bytes.len(), Relaxed);
            return None;
        }
        if packet.is_reply || !is_cut.load(Relaxed) {
            return Some(packet);
        }
        mctiny_tunnel::packet::Packet::parse(&packet.bytes, mctiny_tunnel::Side::Client)?;
        caught.compare_exchange(0, packet.bytes.len(), Relaxed, Relaxed).ok()?;
        Some(relay::Packet { client: victim, ..packet })
    };
    relay::through(gateway.server.address, divert, |path| {
        let client = gateway.client_by(path, LISTEN);
        let [mut near, mut far] = back_ends.connection(&client);
        is_cut.store(true, Relaxed);
        near.write_all(b"?").unwrap();
        wait_until(|| caught.load(Relaxed) > 0);
        far.write_all(&noise(0, 50_000)).unwrap();
        wait_until(|| sent.load(Relaxed) > 0);
        thread::sleep(ms(1000));
        is_cut.store(false, Relaxed);
        far.shutdown(Shutdown::Write).unwrap();
        assert_whole(&rest_of(near), &noise(0, 50_000));
    });
    let [caught, sent] = [caught, sent].map(AtomicUsize::into_inner);
    assert!(sent <= 3 * caught + 1232, "{sent} bytes for {caught}");
}

/// The test runs itself as the child, in a network of its own, whose routes it can change.
#[test]
fn a_client_whose_own_address_changes_keeps_its_streams_and_flows() {
    const VARIABLE: &str = "MCTINY_TEST_OWN_NETWORK";
    let Some([ip]) = programs(["ip"]) else { return };
    if env::var_os(VARIABLE).is_none() {
        let mut child = Command::new(env::current_exe().unwrap());
        child.args(["--exact", thread::current().name().unwrap()]).env(VARIABLE, "1");
        let Some(child) = isolated(&["--net"], &format!("{ip:?} link set lo up"), &child) else {
            return;
        };
        let child = Process::start(child);
        child.wait();
        return assert_says(&child.output(), &["ok. 1 passed"]);
    }
    let leave_from = |source: &str| {
        let route = "route replace local 127.0.0.9 dev lo table local src";
        succeeds(Command::new(&ip).args(route.split(' ')).arg(source));
    };
    let back_ends = BackEnds::new();
    let flags = format!("{} --workers 2", back_ends.flags());
    let gateway = Gateway::on(State::master(&["--hybrid"]), "127.0.0.9", &flags);
    let client = gateway.client(LISTEN);
    let ([near, far], wire) = (back_ends.connection(&client), Wire::to(client.udp()));
    let flow = back_ends.assert_flows(&wire);
    for (seed, source) in ["127.0.0.20", "127.0.0.21"].into_iter().enumerate() {
        leave_from(source);
        wait_until(|| {
            assert_passes(&far, &near, &noise(seed, 100_000));
            source_towards(gateway.server.address).is_some_and(|it| it.ip().to_string() == source)
        });
        assert_passes(&far, &near, &noise(seed, 1 << 20));
        assert_passes(&near, &far, &noise(seed, 1 << 20));
        assert_eq!(back_ends.assert_flows(&wire), flow);
    }
    assert_eq!(client.count("tunnel open"), 1);
}

/// The address of the lasting UDP socket that is connected to an IPv4 server. A client opens others for
/// a moment, to look at its route.
pub fn source_towards(server: SocketAddr) -> Option<SocketAddr> {
    let parse = |text: &str| {
        let (host, port) = text.split_once(':')?;
        let host = u32::from_str_radix(host, 16).ok()?.to_ne_bytes();
        Some(SocketAddr::from((host, u16::from_str_radix(port, 16).ok()?)))
    };
    let connected = || {
        let table = fs::read_to_string("/proc/net/udp").unwrap();
        let rows =
            table.lines().map(|line| Vec::from_iter(line.split_whitespace().filter_map(parse)));
        Vec::from_iter(rows.filter(|row| row.get(1) == Some(&server)).map(|row| row[0]))
    };
    let before = connected();
    thread::sleep(ms(30));
    connected().into_iter().find(|source| before.contains(source))
}
