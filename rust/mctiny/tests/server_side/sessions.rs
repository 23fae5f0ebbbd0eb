//! The server's side of sessions, as the spec's client meets it.

use crate::*;
use mctiny_spec::session::{Answer, NO_PSK, TicketKind, client};

#[test]
fn a_session_starts_at_once_and_survives_a_restart_a_replica_a_new_address_and_7_rotations() {
    let (state, mut server) = State::served(&[]);
    let wire = server.wire();
    let end = state.identity().exchange_with(server.address);
    let mut talker = Talker(client::start(&end.session, TicketKind::Plain, &NO_PSK));
    assert_eq!(talker.keep_alive(&wire), Answer::Empty);

    let copy = state.copy();
    let replica = copy.start();
    assert_eq!(talker.keep_alive(&replica.wire()), Answer::Empty);
    let old = Talker(talker.0.clone());
    state.rotate_times(7);
    server = state.start();
    let wire = server.wire();
    assert_eq!(talker.keep_alive(&wire), Answer::Empty);

    state.rotate_under(&server);
    talker.assert_dropped(&wire, &old.request(None, 0).datagram);
}

#[test]
fn a_replica_takes_the_cookie_of_one_that_is_an_interval_ahead() {
    let state = State::master(&["--replicated"]);
    let ahead = state.copy().rotated(1);
    let server = state.start();
    let mut talker = Talker::new(&ahead, "client");
    assert_eq!(talker.keep_alive(&server.wire()), Answer::Empty);
}

#[test]
fn a_replay_is_dropped_by_every_worker_and_taken_once_more_after_a_restart() {
    let state = State::master(&[]);
    let mut talker = Talker::new(&state, "client");
    let sent = talker.request(Some(b"open the door"), 0);
    for _restart in 0..2 {
        let metered = Metered::start(&state, &["--workers", "4"]);
        metered.server.wire().ask(&sent.datagram);
        for _ in 0..20 {
            talker.assert_dropped(&metered.server.wire(), &sent.datagram);
        }
        let counts = metered.finish();
        assert_eq!(counts[r#"requests_total{outcome="fresh"}"#], 21.0);
        assert_eq!(counts[r#"request_drops_total{reason="replay"}"#], 20.0);
    }
}

#[test]
fn of_workers_that_race_for_a_request_one_gets_it() {
    let state = State::master(&[]);
    let (talker, metered) =
        (Talker::new(&state, "client"), Metered::start(&state, &["--workers", "4"]));
    let wires = [(); 8].map(|()| metered.server.wire());
    for _ in 0..20 {
        let sent = talker.request(None, 0);
        wires.iter().for_each(|wire| wire.send(&sent.datagram));
    }
    let replies = |wire: &Wire| std::iter::from_fn(|| wire.receive_within(100)).count();
    let mut count = 0;
    wait_until(|| {
        count += wires.iter().map(replies).sum::<usize>();
        count >= 20
    });
    assert_eq!((count, metered.finish()[r#"requests_total{outcome="fresh"}"#]), (20, 20.0));
}

#[test]
fn a_full_filter_refuses_an_older_cookie_and_gives_a_new_one() {
    let (state, server) = State::served(&["--replay-entries", "8"]);
    let wire = server.wire();
    let [mut idle, mut busy] = ["idle", "busy"].map(|name| Talker::new(&state, name));
    let (first, mut before) = (idle.request(None, 0), Talker(idle.0.clone()));
    assert_eq!(idle.accept(&first, &wire.ask(&first.datagram)), Answer::Empty);
    (0..20).for_each(|_| assert_eq!(busy.keep_alive(&wire), Answer::Empty));
    assert_eq!(before.accept(&first, &wire.ask(&first.datagram)), Answer::Stale);
    assert_eq!([idle.keep_alive(&wire), idle.keep_alive(&wire)], [Answer::Stale, Answer::Empty]);
}

#[test]
fn removing_or_replacing_a_clients_file_shuts_it_out_at_its_next_request() {
    let (state, keys) = (State::master(&[]), [[201; 32], [202; 32], [203; 32]]);
    let folder =
        state.psk_folder(&[("a", &keys[0]), ("b", &keys[1]), ("c", &keys[2]), (".x", b"")]);
    let server = Daemon::of(state.server(&["--psk-dir"]).arg(&folder));
    let wire = server.wire();
    let [mut a, mut b, mut c] = keys.map(|key| Talker::named(&state, key));
    for talker in [&mut a, &mut b, &mut c] {
        talker.keep_alive(&wire);
    }

    fs::remove_file(folder.join("a")).unwrap();
    c.assert_dropped(&wire, &a.request(None, 0).datagram);
    write_secret(&folder.join("b"), &[204; 32]);
    c.assert_dropped(&wire, &b.request(None, 0).datagram);

    // A bad file stops no other, and a key that comes back is served again.
    state.psk_folder(&[("bad", b"password"), ("again", &keys[0])]);
    assert_says(&server.logged("warning: ", 0), &["bad", "does not hold a pre-shared key"]);
    wire.insist(|| a.request(None, 0).datagram);
    c.assert_dropped(&server.wire(), &b.request(None, 0).datagram);
}

#[test]
fn a_bad_back_end_is_refused_at_the_start() {
    let state = State::master(&[]);

    for address in ["127.0.0.1", "127.0.0.1:0", "::1:53:x"] {
        fails(state.server(&["--forward", address]), &[address]);
    }
}
