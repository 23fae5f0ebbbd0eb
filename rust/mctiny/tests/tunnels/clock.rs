//! Somebody sets the client's clock.

use crate::*;
use mctiny_testkit::installed::programs;

#[test]
fn a_connection_goes_on_when_the_clock_is_set_forward_or_back() {
    let Some([faketime]) = programs(["faketime"]) else { return };
    let library = Command::new(faketime).args(["-m", "now", "printenv", "LD_PRELOAD"]).output();
    let (back_ends, folder) = (BackEnds::new(), TempDir::new().unwrap());
    let (gateway, offset) = (Gateway::new(&back_ends.flags()), folder.path().join("offset"));
    let set = |to: &str| {
        let draft = offset.with_extension("new");
        fs::write(&draft, to).and_then(|()| fs::rename(draft, &offset)).unwrap();
    };
    set("+0");
    let mut command = gateway.client_command(gateway.server.address, LISTEN);
    command.env("LD_PRELOAD", String::from_utf8(library.unwrap().stdout).unwrap().trim());
    command.env("FAKETIME_TIMESTAMP_FILE", &offset);
    command.envs([("FAKETIME_NO_CACHE", "1"), ("FAKETIME_DONT_FAKE_MONOTONIC", "1")]);
    let client = Entrance::of(command);
    let ends = back_ends.connection(&client);
    for to in ["+10m", "+400d", "-1d"] {
        set(to);
        assert_talks(&ends);
        assert_talks(&ends);
    }
    assert_eq!(client.count("tunnel open"), 1, "{}", client.log());
}
