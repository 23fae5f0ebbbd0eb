//! A server ends all its sessions, or begins to serve only enrolled devices, while tunnels are open.

use crate::*;

const ENDED: &str = "every session has ended";

#[test]
fn a_busy_stream_goes_on_whole_when_all_cookie_keys_are_replaced() {
    let (back_ends, gateway, client) = tunnel();
    let ends = back_ends.connection(&client);
    let replace = || succeeds(gateway.state.command("rotate", &["--all"]));
    thread::scope(|scope| {
        let replaced = scope.spawn(|| gateway.server.logs_after(ENDED, replace));
        while !replaced.is_finished() {
            assert_passes(&ends[0], &ends[1], &noise(0, 1 << 18));
            assert_passes(&ends[1], &ends[0], &noise(1, 1 << 18));
        }
    });
    assert_talks(&ends);
    gateway.server.logged("exchange finished", 1);
    back_ends.assert_reached_by(&client);
    assert_eq!((client.count("tunnel open"), client.count("warning")), (1, 0));
}

#[test]
fn a_removed_identitys_tunnel_carries_no_more_and_an_idle_one_of_another_goes_on() {
    let (back_ends, gateway, old) = tunnel();
    let (state, removed) = (&gateway.state, gateway.state.key_name());
    let added = Process::start(state.action(["identity", "add"], &[]));
    added.ends_with(0);
    let hash = added.output().trim().to_owned();
    gateway.server.logged(&hash, 0);
    let mut command = state.client(state.public(&hash), gateway.server.address);
    let new = Entrance::of(command.args(LISTEN.split(' ')));
    let [mut stale, kept] = [&old, &new].map(|client| back_ends.connection(client));

    let remove = || succeeds(state.action(["identity", "remove"], &[&removed]));
    gateway.server.logs_after(ENDED, remove);
    stale.iter_mut().for_each(|end| end.write_all(b"too late").unwrap());
    // The server's end speaks first, so nothing but its own timers prompts this client.
    assert_passes(&kept[1], &kept[0], b"news");
    assert_talks(&kept);
    assert_eq!((new.count("tunnel open"), new.count("warning")), (1, 0));
    for mut end in stale {
        end.set_nonblocking(true).unwrap();
        assert!(end.read(&mut [0]).is_err());
    }
}

#[test]
fn the_first_enrolment_ends_the_tunnels_of_those_who_have_no_key() {
    let (back_ends, gateway, client) = tunnel();
    let ends = back_ends.connection(&client);
    succeeds(gateway.state.action(["peer", "add"], &["roof"]));
    ends.into_iter().for_each(assert_is_reset);
    let key = gateway.state.path.join("secret/peers/roof");
    back_ends.assert_reached_by(&gateway.client(&format!("{LISTEN} --psk {}", key.display())));
}
