//! Changes to the key files under a running server.

use crate::support::client::{Client, Opening};
use crate::support::metrics::Metered;
use crate::support::process::Daemon;
use crate::support::state::{State, write_secret};
use crate::support::{SMALL, assert_says, pair};
use mctiny_spec::cookie::open_cookie0;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Spoils the key at `path` in each way in turn, and mends it after `refused`, which gets the cause.
fn each_fault(path: &Path, mut refused: impl FnMut(&str), mut mended: impl FnMut()) {
    let key = fs::read(path).unwrap();
    let faults: [(&dyn Fn(), _); 3] = [
        (&|| write_secret(path, &key[1..]), "is too short"),
        (&|| write_secret(path, &vec![0; key.len()]), "is all zeros"),
        (
            &|| fs::set_permissions(path, PermissionsExt::from_mode(0o644)).unwrap(),
            "is world-readable",
        ),
    ];
    for (spoil, cause) in faults {
        spoil();
        refused(&format!("{path:?} {cause}"));
        write_secret(path, &key);
        mended();
    }
}

#[test]
fn identities_are_added_and_removed_without_a_restart() {
    let [first, second] = [pair(SMALL, 0), pair(SMALL, 1)];
    let state = State::with_keys(&[first]);
    let server = Daemon::start(&state.path);
    let client = Client::open(SMALL, server.address, &first.public, "client");
    client.assert_dropped(&Opening::new(&second.public, "client").query);

    write_secret(&state.secret(&second.name), second.secret.expose());
    server.process.logged(&format!("identity {}", second.name), 0);
    let later = Client::open(SMALL, server.address, &second.public, "client");
    fs::remove_file(state.secret(&first.name)).unwrap();
    server.process.logged(&format!("no longer serving {}", first.name), 0);
    later.assert_dropped(&client.opening.query);

    fs::remove_dir_all(state.secret("")).unwrap();
    server.process.logged("long-term-keys\" holds no secret key", 0);
    server.process.logged(&format!("no longer serving {}", second.name), 0);
}

#[test]
fn a_bad_identity_is_refused_by_name_and_the_others_are_served_on() {
    let [good, bad] = [pair(SMALL, 0), pair(SMALL, 1)];
    let state = State::with_keys(&[good, bad]);
    let metered = Metered::start(&state, &[]);
    let (server, mut times) = (&metered.server, 0);
    let client = Client::open(SMALL, server.address, &good.public, "client");
    let refused = |cause: &str| {
        server.process.logged(cause, 0);
        client.assert_dropped(&Opening::new(&bad.public, "client").query);
    };
    each_fault(&state.secret(&bad.name), refused, || {
        times += 1;
        server.process.logged(&format!("identity {}", bad.name), times);
        Client::open(SMALL, server.address, &bad.public, "client");
    });
    write_secret(&state.secret(&bad.name), good.secret.expose());
    refused("does not match the public key");
    assert_eq!(server.process.log().matches("warning").count(), 4);
    let metrics = metered.finish();
    assert_eq!([metrics["identities"], metrics["key_faults"]], [1.0, 1.0]);
}

#[test]
fn a_bad_current_key_is_refused_by_name_and_the_one_before_stands_in() {
    let state = State::master(&[]);
    let older = state.current();
    state.rotate();
    let server = Daemon::start(&state.path);
    let (key, mut changes) = (state.public_key(SMALL), 0);
    let refused = |cause: &str| {
        server.process.logged(&format!("serving on with slot 0: {cause}"), 0);
        let own = Client::open(SMALL, server.address, &key, "client").connection;
        open_cookie0(&older, &own.prefix, &own.cookie).unwrap();
    };
    each_fault(&state.cookie("1"), refused, || {
        changes += 2;
        assert_eq!(server.key_change(changes), 1);
    });
    fs::remove_file(state.cookie("latest")).unwrap();
    assert_says(&server.process.logged("serving on with slot 1", 0), &["latest"]);
    Client::open(SMALL, server.address, &key, "client").block(0, 0);
}
