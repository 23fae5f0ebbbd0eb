//! The metrics, and starting and stopping.

use crate::*;
use mctiny::Kind;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixDatagram;

#[test]
fn the_metrics_count_each_phase_and_each_reason() {
    let state = State::master(&[]);
    state.backdate(30);
    let metered = Metered::start(&state, &[]);
    assert_eq!(metered.file.metadata().unwrap().permissions().mode() & 0o777, 0o644);
    state.identity().exchange_with(metered.server.address);
    let client = state.open(&metered.server);
    let stranger = Identity::plain(SMALL, 0).query0("stranger");
    let tunnels = [&[7; 31][..], &Kind::Tunnel.row().position[0]].concat();
    for datagram in [vec![1], vec![2], stranger, tunnels, flip_bit(&client.block_query(0, 0), 0)] {
        client.assert_dropped(&datagram);
    }

    let mut metrics = metered.finish();
    assert!((30.0..=90.0).contains(&metrics.remove("cookie_key_age_seconds").unwrap()));
    metrics.retain(|_, value| *value != 0.0);
    let expected = [
        ("drops_total{reason=\"bad_query\"}", 1),
        ("drops_total{reason=\"malformed\"}", 2),
        ("drops_total{reason=\"no_tunnel\"}", 1),
        ("drops_total{reason=\"unknown_identity\"}", 1),
        ("identities", 1),
        // Each drop was followed by a query 0.
        ("packets_total{phase=\"0\"}", 2 + 5),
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
        fails(state.server(&["--metrics"]).arg(path), &[cause]);
    }
    assert_eq!(snapshot(&state.path), before);
}

#[test]
fn sigterm_and_sigint_end_it_cleanly_and_sighup_does_not() {
    let state = State::master(&[]);
    for signal in [Signal::TERM, Signal::INT] {
        let server = Daemon::of(state.server(&["--workers", "2"]));
        server.signal(Signal::HUP);
        state.assert_served_by(&server);
        server.signal(signal);
        assert!(server.ends_with(0).ends_with("mctiny: stopped\n"));
    }
}

#[test]
fn a_service_manager_is_told_when_it_is_ready() {
    let state = State::master(&[]);
    let path = state.beside("notify");
    let (manager, mut message) = (UnixDatagram::bind(&path).unwrap(), [0; 16]);
    manager.set_nonblocking(true).unwrap();
    let _server = Daemon::of(state.server(&[]).env("NOTIFY_SOCKET", path));
    let length = eventually(|| manager.recv(&mut message).ok()).unwrap();
    assert_eq!(&message[..length], b"READY=1");
}
