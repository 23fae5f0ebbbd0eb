//! The exchange runs outside the tunnel that it keys.

use super::EXPORTED;
use super::helper::{managed, without_rights};
use super::network::{PORT, SERVER, in_network};
use mctiny_testkit::{Process, assert_says};

#[test]
fn both_ends_get_past_a_default_route_into_the_tunnel() {
    in_network(|net| {
        net.server.route_all_inside();
        net.device.route_all_inside();
        assert_says(&net.device.run(&format!("ip route get {SERVER}")), &["dev wg-device"]);
        assert_says(&net.server.run("ip route get 10.1.0.2"), &["dev wg-server"]);
        let (server, _client) = (net.start_server(), net.start_client(&["--every", "3"]));
        net.working_key(&[&net.working_key(&[])]);
        server.assert_never_logged("warning");
    });
}

#[test]
fn a_client_refuses_an_address_inside_the_tunnel() {
    in_network(|net| {
        let server = net.start_server();
        let client =
            Process::start(net.device.around(&net.client_command(("10.2.0.1", PORT), &[])));
        let refusal = client.logged("the route leads through wg-device", 0);
        assert_says(&refusal, &["outside the tunnel"]);
        assert_eq!(net.device.run("wg show $WG transfer | cut -f 3"), "0");
        server.assert_never_logged(EXPORTED);
    });
}

#[test]
fn ends_that_may_not_mark_their_packets_name_the_rules_that_let_them_past() {
    in_network(|net| {
        net.server.route_all_inside();
        net.device.route_all_inside();
        let _helpers = [managed(&net.server), managed(&net.device)];
        let server = Process::start(without_rights(&net.server_command()));
        let client = without_rights(&net.client_command((SERVER, PORT), &[]));
        let client = Process::start(net.device.around(&client));
        let advice = [
            (&net.device, client.logged("the route leads through wg-device", 0)),
            (&net.server, server.logged("are routed into wg-server", 0)),
        ];
        for (end, advice) in advice {
            net.assert_shut();
            end.run(advice.split('`').nth(1).unwrap());
        }
        net.working_key(&[]);
    });
}
