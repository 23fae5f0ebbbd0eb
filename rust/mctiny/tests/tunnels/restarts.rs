//! Either end is stopped or killed. No program may take that for a clean end.

use crate::*;

#[test]
fn a_server_that_stops_resets_both_ends_and_its_client_is_back_by_itself() {
    let (back_ends, mut gateway, client) = tunnel();
    let (ends, wire) = (back_ends.connection(&client), Wire::to(client.udp()));
    back_ends.assert_flows(&wire);
    gateway.server.stop();
    ends.into_iter().for_each(assert_is_reset);

    gateway.restart();
    client.logged("tunnel open to ", 1);
    back_ends.connection(&client);
    back_ends.assert_flows(&wire);
}

#[test]
fn a_server_that_is_killed_resets_both_ends_and_its_client_is_back_by_itself() {
    let (back_ends, mut gateway, client) = tunnel();
    let [mut near, far] = back_ends.connection(&client);
    let [idle, _] = back_ends.connection(&client);
    gateway.server.signal(Signal::KILL);
    assert_is_reset(far);

    gateway.restart();
    // It may have been reset already, which a write would report in the place of the read.
    if near.write_all(b"anyone?").is_ok() {
        assert_is_reset(near);
    }
    assert_is_reset(idle);
    client.logged("tunnel open to ", 1);
    back_ends.assert_reached_by(&client);
}

#[test]
fn a_download_that_a_crash_cuts_short_does_not_end_cleanly() {
    let (back_ends, mut gateway, client) = tunnel();
    let [near, mut far] = back_ends.connection(&client);
    thread::scope(|scope| {
        scope.spawn(move || while far.write_all(&[7; 1 << 16]).is_ok() {});
        (&near).read_exact(&mut vec![0; 1 << 20]).unwrap();
        gateway.server.signal(Signal::KILL);
        gateway.restart();
        // This spares the wait for the client's next keep-alive.
        Wire::to(client.udp()).send(b"anyone?");
        assert_is_reset(&near);
    });
}

#[test]
fn a_client_that_stops_resets_both_ends() {
    let (back_ends, _gateway, client) = tunnel();
    let ends = back_ends.connection(&client);
    client.stop();
    ends.into_iter().for_each(assert_is_reset);
}

/// The server would find out after two minutes of silence. Its own end comes first here.
#[test]
fn a_client_that_is_killed_resets_its_programs_and_gives_the_back_end_no_end() {
    let (back_ends, gateway, client) = tunnel();
    let [near, far] = back_ends.connection(&client);
    client.signal(Signal::KILL);
    assert_is_reset(near);
    back_ends.assert_reached_by(&gateway.client(LISTEN));
    gateway.server.stop();
    assert_is_reset(far);
}

#[test]
fn a_client_waits_for_a_server_that_is_not_up_yet() {
    let back_ends = BackEnds::new();
    let mut gateway = Gateway::new(&back_ends.flags());
    gateway.server.stop();
    let flags = format!("{LISTEN} --timeout 2");
    let client = Entrance::of(gateway.client_command(gateway.server.address, &flags));
    assert_is_turned_away(client.tcp());
    gateway.restart();
    client.logged("tunnel open to ", 0);
    back_ends.assert_reached_by(&client);
}
