//! The metrics, and starting and stopping.

use crate::support::client::{Client, Opening, exchange_with};
use crate::support::metrics::Metered;
use crate::support::process::{Daemon, fails, server_command};
use crate::support::state::{State, snapshot};
use crate::support::{PATIENCE, SMALL, flipped, pair};
use mctiny::Kind;
use rustix::process::Signal;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixDatagram;

#[test]
fn the_metrics_count_each_phase_and_each_reason() {
    let state = State::master(&[]);
    state.backdate(30);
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
    assert!((30.0..=90.0).contains(&metrics.remove("cookie_key_age_seconds").unwrap()));
    metrics.retain(|_, value| *value != 0.0);
    let expected = [
        ("drops_total{reason=\"bad_query\"}", 1),
        ("drops_total{reason=\"malformed\"}", 2),
        ("drops_total{reason=\"unknown_identity\"}", 1),
        ("identities", 1),
        // Each drop was followed by a query 0.
        ("packets_total{phase=\"0\"}", 2 + 4),
        ("packets_total{phase=\"1\"}", SMALL.packets(Kind::Block)),
        ("packets_total{phase=\"2\"}", SMALL.packets(Kind::Piece)),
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
