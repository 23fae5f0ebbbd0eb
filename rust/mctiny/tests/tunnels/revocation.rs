//! Changes to the file of a client's key while its tunnel is open.

use crate::*;

/// Runs a shell line in the folder of keys.
fn edit(gateway: &Gateway, line: &str) {
    succeeds(Command::new("sh").args(["-ec", line]).current_dir(gateway.state.psk_folder(&[])));
}

#[test]
fn a_key_that_is_removed_or_replaced_ends_its_own_tunnel_and_no_other() {
    let back_ends = BackEnds::new();
    let (state, command) = with_names("127.0.0.1", &back_ends.flags());
    let gateway = Gateway::by(state, command);
    gateway.state.psk_file("new", [203; 32]);
    let [roof, cellar] = ["roof", "cellar"].map(|name| gateway.client(&named(&gateway, name)));
    let [revoked, other] = [&roof, &cellar].map(|client| back_ends.connection(client));

    edit(&gateway, "rm roof");
    revoked.into_iter().for_each(assert_is_reset);
    Wire::to(roof.udp()).send(b"revoked");
    assert_eq!(back_ends.udp.receive_within(1000), None);
    assert_talks(&other);

    edit(&gateway, "touch -r cellar ../new; cp -p ../new cellar");
    other.into_iter().for_each(assert_is_reset);
    assert_eq!([roof, cellar].map(|client| client.count("tunnel open")), [1, 1]);
}

#[test]
fn a_key_that_stays_the_same_ends_nothing() {
    let back_ends = BackEnds::new();
    let (state, command) = with_names("127.0.0.1", &back_ends.flags());
    let gateway = Gateway::by(state, command);
    let client = gateway.client(&named(&gateway, "roof"));
    let ends = back_ends.connection(&client);
    let lines =
        ["touch roof", "chmod 600 roof", "cp -p roof .draft; mv .draft roof", "touch cellar"];
    for line in lines.iter().cycle().take(16) {
        edit(&gateway, line);
        thread::sleep(ms(100));
    }
    gateway.server.logs_after("no longer serving client cellar", || edit(&gateway, "rm cellar"));
    thread::sleep(ms(1000));
    assert_talks(&ends);
    client.assert_never_logged("will keep trying");
}
