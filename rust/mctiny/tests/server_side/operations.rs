//! `mctiny check`, the metrics, the alarm, and starting and stopping.

use crate::support::client::{Client, Opening, exchange_with};
use crate::support::metrics::Metered;
use crate::support::process::{Daemon, fails, mctiny, server_command};
use crate::support::state::{State, snapshot, write_secret};
use crate::support::{PATIENCE, SMALL, assert_says, flipped, pair};
use mctiny::Phase;
use rustix::process::Signal;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixDatagram;

/// The report, which must come with this exit status and change nothing.
#[track_caller]
fn check(state: &State, status: i32) -> String {
    let before = snapshot(&state.path);
    let output = mctiny("check", &state.path).output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{output:?}");
    assert_eq!(snapshot(&state.path), before);
    String::from_utf8(output.stdout)
        .unwrap()
        .split(' ')
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn check_describes_a_sound_directory() {
    let state = State::master(&["--replicated"]);
    (0..10).for_each(|_| drop(state.rotate()));
    let identity = format!("identity: {} (plain)\n", state.key_name());
    let parts =
        ["set: mctiny348864\n", &identity, "rotation: chain\nrotations: 10\ncookie keys: 8\n"];
    let report = check(&state, 0);
    assert_says(&report, &parts);
    assert_says(&report, &["current key: slot 2, "]);
    assert!(!report.contains("FAULT") && !report.contains("NOT ROTATING"), "{report}");
}

#[test]
fn check_lists_every_fault_and_not_only_the_first() {
    let pairs = [pair(SMALL, 0), pair(SMALL, 1)];
    let state = State::with_keys(&pairs);
    (0..2).for_each(|_| drop(state.rotate()));
    state.backdate(3600);
    write_secret(&state.cookie("2.bak"), b"");
    fs::remove_file(state.secret(&pairs[1].name)).unwrap();
    assert_says(&check(&state, 0), &["NOT ROTATING", "2.bak", "is missing, so that identity"]);

    write_secret(&state.secret(&pairs[1].name), b"\x01");
    write_secret(&state.cookie("0"), &[0; 33]);
    fs::set_permissions(state.cookie("1"), PermissionsExt::from_mode(0o604)).unwrap();
    let report = check(&state, 111);
    assert_says(
        &report,
        &[&pairs[0].name, "too short", "0\" is all zeros", "1\" is world-readable"],
    );
    assert_eq!(report.matches("FAULT").count(), 3);
}

#[cfg(target_os = "linux")]
#[test]
fn check_tells_whether_the_cookie_keys_are_on_a_tmpfs() {
    let Ok(memory) = tempfile::tempdir_in("/dev/shm") else {
        return mctiny_testkit::report_skipped("there is no /dev/shm");
    };
    let state = State::master(&[]);
    let is_tmpfs = |path| rustix::fs::statfs(path).unwrap().f_type == libc::TMPFS_MAGIC;
    assert_eq!(check(&state, 0).contains("not on a tmpfs"), !is_tmpfs(state.path.clone()));
    let folder = state.path.join("secret/temporary-cookie-keys");
    fs::remove_dir_all(&folder).unwrap();
    std::os::unix::fs::symlink(memory.path(), &folder).unwrap();
    let report = check(&state, 0);
    assert_says(&report, &["cookie keys: 0"]);
    assert_eq!(report.contains("not on a tmpfs"), !is_tmpfs(memory.path().into()));
}

#[test]
fn the_metrics_count_each_phase_and_each_reason() {
    let state = State::master(&[]);
    state.backdate(100);
    let metered = Metered::start(&state, &[]);
    assert_eq!(metered.file.metadata().unwrap().permissions().mode() & 0o777, 0o644);
    let (address, key) = (metered.server.address, state.public_key(SMALL));
    exchange_with(SMALL, address, &key);
    let client = Client::open(SMALL, address, &key, "client");
    let stranger = Opening::new(&pair(SMALL, 0).public, "stranger").query;
    for datagram in [vec![1], vec![2], stranger, flipped(&client.block_query(0, 0), 0)] {
        client.assert_dropped(&datagram);
    }

    let mut metrics = metered.finish();
    assert!((100.0..1000.0).contains(&metrics.remove("cookie_key_age_seconds").unwrap()));
    metrics.retain(|_, value| *value != 0.0);
    let expected = [
        ("drops_total{reason=\"bad_query\"}", 1),
        ("drops_total{reason=\"malformed\"}", 2),
        ("drops_total{reason=\"unknown_identity\"}", 1),
        ("identities", 1),
        // Each drop was followed by a query 0.
        ("packets_total{phase=\"0\"}", 2 + 4),
        ("packets_total{phase=\"1\"}", SMALL.packets(Phase::Block)),
        ("packets_total{phase=\"2\"}", SMALL.packets(Phase::Piece)),
        ("packets_total{phase=\"3\"}", 1),
    ];
    assert_eq!(metrics, expected.map(|(name, count)| (name.to_owned(), count as f64)).into());
}

#[test]
fn the_metrics_replace_only_metrics() {
    let state = State::master(&[]);
    Metered::start(&state, &[]).finish();
    Metered::start(&state, &[]).finish();
    let before = snapshot(&state.path);
    let cases = [
        (state.settings(), "does not hold this server's metrics"),
        (state.path.clone(), "is a directory"),
        (state.path.join("no/m.prom"), "must be writable"),
    ];
    for (path, cause) in cases {
        fails(server_command(&state.path).arg("--metrics").arg(path), &[cause]);
    }
    assert_eq!(snapshot(&state.path), before);
}

#[test]
fn a_server_whose_keys_have_stopped_rotating_says_so() {
    let state = State::master(&[]);
    let server = Daemon::start(&state.path);
    state.backdate(121);
    assert_says(&server.process.logged("COOKIE KEYS ARE NOT ROTATING", 0), &["s old", "--rotate"]);
    Client::open(SMALL, server.address, &state.public_key(SMALL), "client").block(0, 0);
    assert_eq!(server.process.log().matches("NOT ROTATING").count(), 1);
}

#[test]
fn sigterm_and_sigint_end_it_cleanly_and_sighup_does_not() {
    let state = State::master(&[]);
    for signal in [Signal::TERM, Signal::INT] {
        let mut server = Daemon::of(server_command(&state.path).args(["--workers", "2"]));
        server.process.signal(Signal::HUP);
        Client::open(SMALL, server.address, &state.public_key(SMALL), "client").block(0, 0);
        server.process.signal(signal);
        assert!(server.process.ends_with(0).ends_with("mctiny: stopped\n"));
    }
}

#[test]
fn a_service_manager_is_told_when_it_is_ready() {
    let state = State::master(&[]);
    let path = state.parent.path().join("notify");
    let (manager, mut message) = (UnixDatagram::bind(&path).unwrap(), [0; 16]);
    manager.set_read_timeout(Some(PATIENCE)).unwrap();
    let _server = Daemon::of(server_command(&state.path).env("NOTIFY_SOCKET", path));
    let length = manager.recv(&mut message).unwrap();
    assert_eq!(&message[..length], b"READY=1");
}
