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
fn a_recorded_request_delivers_nothing_at_any_worker_at_a_replica_or_after_a_restart() {
    let (state, back_end) = (State::master(&[]), BackEnd::new());
    let flags = ["--workers", "4", "--forward", &back_end.address().to_string()];
    let metered = Metered::start(&state, &flags);
    let wire = metered.server.wire();
    let talker = Talker::new(&state, "client").ready(&wire);
    let sent = talker.request(Some(b"open the door"), 0);
    wire.send(&sent.datagram);
    assert_eq!(back_end.answer(b"open"), b"open the door");
    let reply = wire.receive();
    (0..20).for_each(|_| assert_eq!(metered.server.wire().ask(&sent.datagram), reply));

    let answer_of = |server: &Daemon| {
        Talker(talker.0.clone()).accept(&sent, &server.wire().ask(&sent.datagram))
    };
    let replica = state.copy();
    assert_eq!(answer_of(&Daemon::of(back_end.behind(&replica))), Answer::Elsewhere);
    let counts = metered.finish();
    assert_eq!(counts[r#"requests_total{outcome="fresh"}"#], 2.0);
    assert_eq!(counts[r#"requests_total{outcome="resent"}"#], 20.0);
    let restarted = Metered::start(&state, &flags);
    assert_eq!(answer_of(&restarted.server), Answer::Elsewhere);
    assert_eq!(restarted.finish()[r#"requests_total{outcome="stale"}"#], 1.0);
    assert_eq!(back_end.receive_within(100), None);
}

#[test]
fn of_workers_that_race_for_a_message_one_delivers_it() {
    let (state, back_end) = (State::master(&[]), BackEnd::new());
    let server = Daemon::of(back_end.behind(&state).args(["--workers", "4"]));
    let (mut talker, wires) = (Talker::new(&state, "client"), [(); 8].map(|()| server.wire()));
    for number in 0..20 {
        talker.keep_alive(&server.wire());
        let sent = talker.request(Some(&[number]), 0);
        wires.iter().for_each(|wire| wire.send(&sent.datagram));
        assert_eq!(back_end.answer(b""), [number]);
    }
    assert_eq!(back_end.receive_within(300), None);
}

#[test]
fn a_copy_meets_silence_while_the_application_works_and_word_of_the_loss_once_its_reply_is_gone() {
    let (state, back_end) = (State::master(&[]), BackEnd::new());
    let metered = Metered::start(&state, &["--forward", &back_end.address().to_string()]);
    let wire = metered.server.wire();
    let mut talker = Talker::new(&state, "client").ready(&wire);
    let (sent, mut before) = (talker.request(Some(b"once"), 0), Talker(talker.0.clone()));
    wire.send(&sent.datagram);
    let (_, source) = back_end.receive();
    Talker::new(&state, "other").assert_dropped(&wire, &sent.datagram);
    back_end.0.send_to(b"done", source).unwrap();
    assert_eq!(talker.accept(&sent, &wire.receive()), Answer::Message(b"done".into()));

    // Showing the new ticket tells the server that the reply has arrived.
    talker.keep_alive(&wire);
    assert_eq!(before.accept(&sent, &wire.ask(&sent.datagram)), Answer::Lost);
    let counts = metered.finish();
    assert_eq!(counts[r#"request_drops_total{reason="replay"}"#], 1.0);
    assert_eq!(counts[r#"requests_total{outcome="lost"}"#], 1.0);
    assert_eq!(back_end.receive_within(100), None);
}

#[test]
fn an_idle_clients_ticket_outlasts_ten_thousand_requests_whatever_size_is_asked_for() {
    let (state, back_end) = (State::master(&[]), BackEnd::new());
    let server = Daemon::of(back_end.behind(&state).args(["--replay-entries", "8"]));
    let wire = server.wire();
    let [mut idle, busy] = ["idle", "busy"].map(|name| Talker::new(&state, name).ready(&wire));
    let keep_alive = busy.request(None, 0).datagram;
    (0..10_000).for_each(|_| drop(wire.ask(&keep_alive)));
    let sent = idle.request(Some(b"still here"), 0);
    wire.send(&sent.datagram);
    assert_eq!(back_end.answer(b"good"), b"still here");
    assert_eq!(idle.accept(&sent, &wire.receive()), Answer::Message(b"good".into()));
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
