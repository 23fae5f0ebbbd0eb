//! Changes to the key files under a running server.

use crate::*;
use mctiny_spec::cookie::open_cookie0;

/// Spoils the key at `path` in each way in turn, and mends it after `refused`, which gets the cause.
fn each_fault(path: &Path, mut refused: impl FnMut(&str), mut mended: impl FnMut()) {
    let key = fs::read(path).unwrap();
    let faults: [(&dyn Fn(), _); 3] = [
        (&|| write_secret(path, &key[1..]), "is too short"),
        (&|| write_secret(path, &vec![0; key.len()]), "is all zeros"),
        (&|| chmod(path, 0o644), "is world-readable"),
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
    let [first, second] = [Identity::plain(SMALL, 0), Identity::plain(SMALL, 1)];
    let state = State::with_keys(&[first]);
    let server = state.start();
    let client = first.open(server.address, "client");
    client.assert_dropped(&second.query0("client"));

    write_secret(&state.secret(&second.name), second.secret.expose());
    server.logged(&format!("identity {}", second.name), 0);
    let later = second.open(server.address, "client");
    fs::remove_file(state.secret(&first.name)).unwrap();
    server.logged(&format!("no longer serving {}", first.name), 0);
    later.assert_dropped(&client.query0);

    fs::remove_dir_all(state.secret("")).unwrap();
    server.logged("long-term-keys\" holds no secret key", 0);
    server.logged(&format!("no longer serving {}", second.name), 0);
}

#[test]
fn a_bad_identity_is_refused_by_name_and_the_others_are_served_on() {
    let [good, bad] = [Identity::plain(SMALL, 0), Identity::plain(SMALL, 1)];
    let state = State::with_keys(&[good, bad]);
    let metered = Metered::start(&state, &[]);
    let (server, mut times) = (&metered.server, 0);
    let client = good.open(server.address, "client");
    let refused = |cause: &str| {
        server.logged(cause, 0);
        client.assert_dropped(&bad.query0("client"));
    };
    each_fault(&state.secret(&bad.name), refused, || {
        times += 1;
        server.logged(&format!("identity {}", bad.name), times);
        bad.open(server.address, "client");
    });
    write_secret(&state.secret(&bad.name), good.secret.expose());
    refused("does not match the public key");
    assert_eq!(server.count("warning"), 4);
    let metrics = metered.finish();
    assert_eq!([metrics["identities"], metrics["key_faults"]], [1.0, 1.0]);
}

#[test]
fn a_bad_current_key_is_refused_by_name_and_the_one_before_stands_in() {
    let state = State::master(&[]);
    let older = state.current();
    state.rotate();
    let server = state.start();
    let mut changes = 0;
    let refused = |cause: &str| {
        server.logged(&format!("serving on with slot 0: {cause}"), 0);
        let own = state.open(&server).connection;
        open_cookie0(&older, &own.prefix, &own.cookie).unwrap();
    };
    each_fault(&state.cookie("1"), refused, || {
        changes += 2;
        assert_eq!(server.key_change(changes), 1);
    });
    fs::remove_file(state.cookie("latest")).unwrap();
    assert_says(&server.logged("serving on with slot 1", 0), &["latest"]);
    state.assert_served_by(&server);
}
