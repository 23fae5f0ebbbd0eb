//! Ends that have come apart find each other again. The exact times are checked in virtual time.

use super::EXPORTED;
use super::network::{NO_KEY, PORT, SERVER, in_network};
use mctiny::params::REQUEST_OVERHEAD;
use mctiny_spec::export::{CONFIRM_BYTES, REPLY_BYTES};
use mctiny_testkit::Process;
use mctiny_testkit::relay::{self, Packet};
use rustix::process::Signal;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

const PERIOD: &str = "4";

/// Every copy of the first confirmation is lost, or every reply to it.
fn lose_a_confirmation(loses_reply: bool) {
    in_network(|net| {
        let server = net.start_server();
        let (mut first, mut is_confirming, lost) = (None, false, AtomicUsize::new(0));
        let pass = |packet: Packet| {
            let room =
                packet.bytes.len().checked_sub(REQUEST_OVERHEAD).filter(|_| packet.is_of_session());
            let is_it = match (packet.is_reply, room) {
                (false, Some(CONFIRM_BYTES | REPLY_BYTES)) => {
                    is_confirming = room == Some(CONFIRM_BYTES)
                        && *first.get_or_insert(packet.bytes.clone()) == packet.bytes;
                    is_confirming && !loses_reply
                }
                (true, Some(REPLY_BYTES)) => is_confirming,
                _ => false,
            };
            lost.fetch_add(is_it.into(), Relaxed);
            (!is_it).then_some(packet)
        };
        relay::through((SERVER.parse::<std::net::IpAddr>().unwrap(), PORT).into(), pass, |relay| {
            let command = net.client_command((SERVER, relay.port()), &["--timeout", "3"]);
            let (start, client) = (Instant::now(), Process::start(net.device.around(&command)));
            let fingerprint = client.logged(EXPORTED, 0);
            println!("the first key came after {:.1?} of a period of 120 s", start.elapsed());
            assert!(start.elapsed().as_secs() < 120, "it has waited for the next period");
            net.working_key(&[]);
            server.logged(&fingerprint, 0);
            assert!(lost.load(Relaxed) > 0 && server.count(EXPORTED) > usize::from(loses_reply));
        });
    });
}

#[test]
fn a_lost_confirmation_heals_within_the_period() {
    lose_a_confirmation(false);
}

#[test]
fn so_does_its_lost_reply() {
    lose_a_confirmation(true);
}

#[test]
fn a_client_that_ends_or_is_killed_leaves_a_random_key_and_heals_as_it_starts() {
    in_network(|net| {
        let (_server, mut key) = (net.start_server(), NO_KEY.to_owned());
        for signal in [Signal::TERM, Signal::KILL, Signal::INT] {
            let client = net.start_client(&[]);
            key = net.working_key(&[&key]);
            client.signal(signal);
            assert_eq!(client.wait().success(), signal != Signal::KILL);
            assert!(signal == Signal::KILL || net.device.key() != key);
            net.device.key_after(&key);
            net.assert_shut();
        }
    });
}

#[test]
fn a_server_that_ends_or_is_killed_leaves_a_random_key_and_heals_at_the_next_export() {
    in_network(|net| {
        let (mut server, client) = (net.start_server(), net.start_client(&["--every", "10"]));
        let mut key = net.working_key(&[]);
        for signal in [Signal::TERM, Signal::KILL] {
            server.signal(signal);
            server.wait();
            net.server.key_after(&key);
            assert_ne!(net.server.key(), net.device.key());
            let start = Instant::now();
            server = net.start_server();
            server.logged(&client.logged(EXPORTED, client.count(EXPORTED)), 0);
            key = net.working_key(&[&key]);
            println!("healed after {:.1?}, with a period of 10 s", start.elapsed());
        }
    });
}

#[test]
fn an_outage_beyond_the_keys_life_shuts_both_ends_and_heals_at_the_first_export() {
    in_network(|net| {
        let (server, client) = (net.start_server(), net.start_client(&["--every", PERIOD]));
        let old = net.working_key(&[]);
        // WireGuard's own packets still pass, so that only the keys keep the pings out.
        let rule = format!("ipproto udp sport {PORT} blackhole");
        client.logs_after("will keep trying", || net.server.run(&format!("ip rule add {rule}")));
        mctiny_testkit::wait_until(|| net.server.key() != net.device.key() && !net.pings());
        assert!(net.server.key_after(&old) != net.device.key_after(&old));
        let (start, before) = (Instant::now(), client.count(EXPORTED));
        net.server.run(&format!("ip rule del {rule}"));
        server.logged(&client.logged(EXPORTED, before), 0);
        println!("healed after {:.1?}, with a period of {PERIOD} s", start.elapsed());
        net.working_key(&[&old]);
    });
}

#[test]
fn an_interface_or_a_peer_that_comes_later_or_is_made_again_gets_the_key_without_an_exchange() {
    in_network(|mut net| {
        net.server.down();
        net.device.down();
        let (server, client) = (net.start_server(), net.start_client(&[]));
        let mut keys = Vec::new();
        for round in 0..2 {
            for (program, end) in [(&*server, &mut net.server), (&client, &mut net.device)] {
                program.logged(EXPORTED, 0);
                program.logged("there is no WireGuard interface", round);
                end.up();
                program.logged(&format!("has no peer {}", end.peer), round);
                end.add_peer();
            }
            keys.push(net.working_key(&[]));
            net.server.down();
            net.device.down();
        }
        assert!(keys[0] == keys[1] || client.count(EXPORTED) > 1);
    });
}
