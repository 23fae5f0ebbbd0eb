//! A directory with too many clients' keys to look at them all each second.

use crate::*;
use mctiny::server::MAX_CLIENTS;
use tempfile::TempDir;

const KEYS: usize = 12_000;

/// The folder of keys lies in the last of these, and goes with it.
fn with_keys(count: usize) -> (State, PathBuf, Command, TempDir) {
    let (state, parent) = (State::master(&[]), roomy_folder());
    let folder = parent.path().join("clients");
    write_numbered_keys(&folder, 0..count);
    let command = state.server(&["--psk-dir", folder.to_str().unwrap()]);
    (state, folder, command, parent)
}

#[track_caller]
fn assert_serves(state: &State, server: &Daemon, number: usize) {
    let talker = Talker::named(state, numbered_key(number));
    server.wire().insist(|| talker.request(None, 0).datagram);
}

/// The very next request is refused. Key 0 must be served.
#[track_caller]
fn assert_refuses(state: &State, server: &Daemon, number: usize) {
    let request = Talker::named(state, numbered_key(number)).request(None, 0);
    Talker::named(state, numbered_key(0)).assert_dropped(&server.wire(), &request.datagram);
}

#[test]
fn twelve_thousand_keys_are_served_and_followed_and_are_not_listed() {
    let (state, folder, command, _parent) = with_keys(KEYS);
    let server = Daemon::of(command);
    let wire = server.wire();
    for number in (0..KEYS).step_by(499).chain([KEYS - 1]) {
        Talker::named(&state, numbered_key(number)).keep_alive(&wire);
    }
    state.identity().client(Some(numbered_key(KEYS - 1))).run(|_, query| wire.ask(&query));
    assert_refuses(&state, &server, KEYS);
    let report = check(&state, &["--psk-dir", folder.to_str().unwrap()], 0);
    assert_says(&report, &["clients: 12000\n"]);
    assert_says(&server.log(), &["12000 clients\n"]);
    assert!(report.lines().count() < 20 && server.log().lines().count() < 20);

    fs::write(folder.join("client-007000"), numbered_key(KEYS)).unwrap();
    assert_refuses(&state, &server, 7000);
    assert_serves(&state, &server, KEYS);

    // The confined server moves its watch to the folder that takes this one's place.
    fs::rename(&folder, folder.with_file_name("old")).unwrap();
    write_numbered_keys(&folder, 0..1);
    server.logged("no longer serving client client-011999", 0);
    assert_serves(&state, &server, 0);
    assert_refuses(&state, &server, 1);
}

#[test]
fn over_the_limit_newcomers_are_refused_and_a_removal_still_counts() {
    let (state, folder, mut command, _parent) = with_keys(MAX_CLIENTS);
    let server = Daemon::of(&mut command);
    write_numbered_keys(&folder, MAX_CLIENTS..MAX_CLIENTS + 1);
    server.logged("holds 131073 keys, and the most is 131072", 0);
    assert_refuses(&state, &server, MAX_CLIENTS);
    fails(command, &["131073 keys", "131072"]);

    // Its place goes to the one that was waiting, and each is on record.
    fs::remove_file(folder.join("client-000001")).unwrap();
    assert_refuses(&state, &server, 1);
    server.logged("no longer serving client client-000001", 0);
    server.logged("client client-131072", 0);
    assert_serves(&state, &server, MAX_CLIENTS);
}

#[cfg(target_os = "linux")]
#[test]
fn keys_that_do_not_fit_the_limit_on_locked_memory_cost_no_other_secret_its_lock() {
    let (state, folder, command, parent) = with_keys(5 * KEYS);
    // A new identity is checked with the most memory that a server ever locks.
    let added = Identity::plain(SMALL, 0);
    let draft = State::with_keys(&[added]);
    if rustix::process::geteuid().is_root() {
        assert!(state.give_to(4321, 4321) && draft.give_to(4321, 4321));
        assert!(give_away(parent.path(), 4321, 4321));
    }
    if !after_shell("ulimit -l 8192 || exit", &Command::new("true")).status().unwrap().success() {
        return report_skipped("this user may lock less than 8 MiB");
    }
    let server = Daemon::of(after_shell("ulimit -l 8192", &command));
    let warning = server.logged("too many keys to lock", 0);
    assert_says(&warning, &["swap", "`ulimit -l`) from 8192 to 21504 KiB"]);
    fs::remove_file(folder.join("client-000001")).unwrap();
    server.logged("no longer serving client", 0);
    fs::rename(draft.public(&added.name), state.public(&added.name)).unwrap();
    fs::rename(draft.secret(&added.name), state.secret(&added.name)).unwrap();
    server.logged(&format!("identity {}", added.name), 0);
    assert_serves(&state, &server, 5 * KEYS - 1);
    // The monitor tells of a refused lock before it next looks at the folder.
    server.logs_after("no longer serving client", || {
        fs::remove_file(folder.join("client-000002")).unwrap()
    });
    server.assert_never_logged("cannot lock all memory");
}

#[cfg(target_os = "linux")]
#[test]
fn a_removed_key_leaves_the_memory() {
    let (state, folder, command, _parent) = with_keys(KEYS);
    let psk = expand_array("psk");
    write_secret(&folder.join("roof"), &psk);
    let Some((server, memory)) = watched(command) else { return };
    let (mut talker, wire) = (Talker::named(&state, psk), server.wire());
    state.identity().client(Some(psk)).run(|_, query| wire.ask(&query));
    talker.keep_alive(&wire);
    talker.ask(&wire, Some(b"message"));
    let secrets = [wanted("the key", psk), wanted("its id", mctiny_spec::psk::psk_id(&psk))];
    memory.assert_live(&secrets);
    fs::remove_file(folder.join("roof")).unwrap();
    memory.assert_gone(&server, &secrets);
    crate::erasure::assert_stacks_sufficed(&memory);
}

/// A FUSE mount that nothing serves makes every look-up in it wait.
#[cfg(target_os = "linux")]
#[test]
fn a_look_up_that_hangs_holds_up_no_rotation() {
    let (state, folder, command, parent) = with_keys(2);
    let mount = state.beside("hanging");
    fs::create_dir(&mount).unwrap();
    let options = "fd=9,rootmode=40000,user_id=0,group_id=0";
    let setup = format!("exec 9<>/dev/fuse; mount -inc -t fuse -o {options} none {mount:?}");
    let Some(server) = isolated(&[], &setup, &command).map(Daemon::of) else { return };
    symlink(mount.join("key"), parent.path().join("link")).unwrap();
    fs::rename(parent.path().join("link"), folder.join("client-000001")).unwrap();
    let request = |number| Talker::named(&state, numbered_key(number)).request(None, 0).datagram;
    // The worker hangs on the first, as the monitor does.
    server.wire().assert_silence(&[request(1), request(0)]);
    // A server logs a new key only once it has erased the ring that the workers had before.
    assert_ne!(state.rotate_under(&server), state.rotate_under(&server));
    server.assert_never_logged("no longer serving");
}
