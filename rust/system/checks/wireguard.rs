//! The keys of real WireGuard interfaces. Each ping here takes a new handshake.

mod erasure;
mod healing;
mod helper;
mod network;
mod routes;
mod virtual_time;

use mctiny_testkit::{Process, mctiny, succeeds, wait_until};
use network::{NO_KEY, in_network, key_pair};

const EXPORTED: &str = "exported, fingerprint ";

#[test]
fn pings_pass_across_renewals_and_neither_before_the_first_key_nor_after_a_revocation() {
    in_network(|net| {
        assert!((0..10).any(|_| net.pings()), "the tunnel works without a pre-shared key");
        let server = net.start_server();
        assert_ne!(net.server.key(), NO_KEY);
        net.assert_shut();

        let (client, mut keys) = (net.start_client(&["--every", "3"]), Vec::<String>::new());
        for _ in 0..4 {
            keys.push(net.working_key(&Vec::from_iter(keys.iter().map(|it| &**it))));
        }
        client.stop();

        // This key would live for three minutes.
        let _client = net.start_client(&[]);
        let last = net.working_key(&[]);
        succeeds(mctiny("peer", "remove").arg(&net.state.path).arg("roof"));
        let random = net.server.key_after(&last);
        net.assert_shut();
        net.server.run("wg set $WG peer $PEER preshared-key /dev/null");
        assert_eq!(net.server.key_after(NO_KEY), random);
        server.assert_never_logged("warning");

        // After a reboot, WireGuard's configuration still has the device. Its name is another's by now.
        server.stop();
        net.enrol("roof", &key_pair()[1]);
        net.server.run("wg set $WG peer $PEER preshared-key /dev/null");
        let _server = net.start_server();
        assert_ne!(net.server.key(), NO_KEY);
    });
}

#[test]
fn a_client_with_a_bad_argument_leaves_the_key_as_it_is() {
    in_network(|net| {
        let command = net.client_command(("1.2.3.4:5", 7), &[]);
        Process::start(net.device.around(&command)).ends_with(111);
        assert_eq!(net.device.key(), NO_KEY);
    });
}

#[test]
fn a_device_is_shut_out_when_it_is_enrolled_and_no_other_peer_is_touched_or_added() {
    in_network(|net| {
        let [later, absent, stranger, replacement] = [(); 4].map(|()| key_pair()[1].clone());
        net.server.run(&format!("wg set $WG peer {later} peer {stranger} peer {replacement}"));
        let _server = net.start_server();
        let has_key = |peer: &str| net.server.key_of(peer).unwrap() != NO_KEY;
        assert!(!has_key(&later));
        net.enrol("absent", &absent);
        net.enrol("later", &later);
        wait_until(|| has_key(&later));
        let mut set = mctiny("peer", "set");
        succeeds(set.arg(&net.state.path).args(["later", "--wireguard", &replacement]));
        wait_until(|| has_key(&replacement));
        assert!(!has_key(&stranger) && net.server.key_of(&absent).is_none());
    });
}

#[test]
fn a_device_without_a_record_is_refused_until_it_has_one() {
    in_network(|net| {
        let record = net.state.path.join("secret/peers/.wireguard/roof");
        std::fs::rename(&record, net.state.beside("record")).unwrap();
        let (server, client) = (net.start_server(), net.start_client(&["--every", "2"]));
        server.logged("no WireGuard key is recorded", 0);
        client.logged("cannot store this client's key", 0);
        assert_eq!((server.count(EXPORTED), &*net.server.key()), (0, NO_KEY));
        std::fs::rename(net.state.beside("record"), &record).unwrap();
        net.working_key(&[]);
    });
}
