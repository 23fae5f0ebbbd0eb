//! The server's side of sessions, as the spec's client meets it.

use crate::*;
use mctiny::server::{Options, Request};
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

fn echo(request: Request) -> Vec<u8> {
    request.message.into()
}

/// A server of four workers, and its file of metrics.
fn metered(application: fn(Request) -> Vec<u8>) -> (LiveServer, PathBuf) {
    let state = State::master(&[]);
    let file = state.beside("m.prom");
    let options = Options { metrics: Some(file.clone()), ..Options::default() };
    (LiveServer::serving(state, options, application).with_workers(4), file)
}

#[test]
fn a_recorded_request_delivers_nothing_at_any_worker_at_a_replica_or_after_a_restart() {
    let (mut server, metrics) = metered(echo);
    let wire = server.wire();
    let talker = Talker::new(&server.state, "client").ready(&wire);
    let sent = talker.request(Some(b"open the door"), 0);
    let reply = wire.ask(&sent.datagram);
    (0..20).for_each(|_| assert_eq!(server.wire().ask(&sent.datagram), reply));

    let answer_of = |server: &LiveServer| {
        Talker(talker.0.clone()).accept(&sent, &server.wire().ask(&sent.datagram))
    };
    let replica = LiveServer::serving(server.state.copy(), Options::default(), echo);
    assert_eq!((answer_of(&replica), replica.messages()), (Answer::Elsewhere, vec![]));
    server.stop();
    let counts = samples(&metrics);
    assert_eq!(counts[r#"requests_total{outcome="fresh"}"#], 2.0);
    assert_eq!(counts[r#"requests_total{outcome="resent"}"#], 20.0);
    server.start();
    assert_eq!(answer_of(&server), Answer::Elsewhere);
    server.stop();
    assert_eq!(samples(&metrics)[r#"requests_total{outcome="stale"}"#], 1.0);
    assert_eq!(server.messages(), [b"open the door"]);
}

#[test]
fn of_workers_that_race_for_a_message_one_delivers_it() {
    let (mut server, _) = metered(echo);
    let mut talker = Talker::new(&server.state, "client");
    let wires = [(); 8].map(|()| server.wire());
    for number in 0..20 {
        talker.keep_alive(&server.wire());
        let sent = talker.request(Some(&[number]), 0);
        wires.iter().for_each(|wire| wire.send(&sent.datagram));
        wait_until(|| server.messages().len() > number.into());
    }
    server.stop();
    assert_eq!(server.messages().concat(), Vec::from_iter(0..20));
}

/// Only another worker can meet the copy, and Linux gives each worker some of the ports.
#[cfg(target_os = "linux")]
#[test]
fn a_copy_meets_silence_while_the_application_works_and_word_of_the_loss_once_its_reply_is_gone() {
    static WORK: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let (mut server, metrics) = metered(|_| WORK.lock().map(|_| b"done".into()).unwrap());
    let wire = server.wire();
    let mut talker = Talker::new(&server.state, "client").ready(&wire);
    let (sent, mut before) = (talker.request(Some(b"once"), 0), Talker(talker.0.clone()));
    let work = WORK.lock().unwrap();
    wire.send(&sent.datagram);
    wait_until(|| !server.messages().is_empty());
    let mut other = Talker::new(&server.state, "other");
    let is_served = |wire: &Wire| {
        wire.send(&other.request(None, 0).datagram);
        wire.receive_within(100).is_some()
    };
    let beside = eventually(|| Some(server.wire()).filter(is_served)).expect("another worker");
    other.assert_dropped(&beside, &sent.datagram);
    drop(work);
    assert_eq!(talker.accept(&sent, &wire.receive()), Answer::Message(b"done".into()));

    // Showing the new ticket tells the server that the reply has arrived.
    talker.keep_alive(&wire);
    assert_eq!(before.accept(&sent, &wire.ask(&sent.datagram)), Answer::Lost);
    server.stop();
    let counts = samples(&metrics);
    assert_eq!(counts[r#"request_drops_total{reason="replay"}"#], 1.0);
    assert_eq!(counts[r#"requests_total{outcome="lost"}"#], 1.0);
    assert_eq!(server.messages(), [b"once"]);
}

#[test]
fn an_idle_clients_ticket_outlasts_ten_thousand_requests_whatever_size_is_asked_for() {
    let options = Options { replay_entries: 8, ..Options::default() };
    let server = LiveServer::serving(State::master(&[]), options, echo);
    let wire = server.wire();
    let [mut idle, busy] = ["idle", "busy"].map(|it| Talker::new(&server.state, it).ready(&wire));
    let keep_alive = busy.request(None, 0).datagram;
    (0..10_000).for_each(|_| drop(wire.ask(&keep_alive)));
    assert_eq!(idle.ask(&wire, Some(b"still here")), Answer::Message(b"still here".into()));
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
