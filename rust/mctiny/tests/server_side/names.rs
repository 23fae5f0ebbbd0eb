//! Hosts by name: with several addresses, not there yet, or moving.

use crate::*;
use mctiny::client::Connection;
use mctiny::server::Options;
use mctiny::{Address, key_file};
use rustix::process::{Pid, kill_process};
use std::env;
use std::net::UdpSocket;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

fn listener(state: &State, host: &str, port: u16, local: &str) -> Command {
    let mut command = state.client_at(state.key_name(), host, port);
    command.args(["--listen", local]);
    command
}

/// Sends a datagram until it reaches the back end, and requires its reply to come back.
#[track_caller]
fn assert_carries(local: SocketAddr, back_end: &BackEnd, message: &[u8]) {
    let wire = Wire::to(local);
    let source = eventually(|| {
        wire.send(message);
        back_end.receive_within(250).filter(|(heard, _)| heard == message).map(|it| it.1)
    });
    back_end.0.send_to(b"reply", source.expect("the message arrives")).unwrap();
    assert_eq!(wire.receive(), b"reply");
}

#[test]
fn a_listener_waits_for_its_name_and_its_server_and_follows_a_move() {
    let (state, back_ends) = (State::master(&["--hybrid"]), [BackEnd::new(), BackEnd::new()]);
    let (hosts, port) = (Hosts::new(&state, ""), state.start().address.port());
    let mut command = listener(&state, "gateway.test", port, "127.0.0.1:0");
    let Some(command) = hosts.around(command.args(["--timeout", "1"])) else { return };
    let client = Daemon::of(command);
    assert_says(&client.logged("will keep trying", 0), &["find the host \"gateway.test\""]);

    hosts.set("127.0.14.1 gateway.test\n");
    client.logged("sent nothing of the key", 0);
    let first = back_ends[0].behind_at(&state, "127.0.14.1", port);
    assert_carries(client.address, &back_ends[0], b"one");

    hosts.set("127.0.14.2 gateway.test\n");
    let _second = back_ends[1].behind_at(&state, "127.0.14.2", port);
    drop(first);
    assert_carries(client.address, &back_ends[1], b"two");
    client.logged("tunnel open to 127.0.14.2", 0);
    client.stop();
}

/// The test runs itself as the child, which is the one that sees the test's hosts file.
#[test]
fn a_connection_follows_a_name_and_outlasts_its_resolver() {
    const VARIABLE: &str = "MCTINY_TEST_FOLLOW";
    if let Ok(setting) = env::var(VARIABLE) {
        let (server, key) = setting.split_once(' ').unwrap();
        let (server, key): (Address, _) =
            (server.parse().unwrap(), key_file::read_public_key(key.as_ref(), None).unwrap().1);
        let options = crate::connection::within(PATIENCE);
        let connection = Connection::follow(&key, &server, &options).unwrap();
        while connection.request(b"ping", 4).unwrap() != b"end" {
            thread::sleep(Duration::from_millis(50));
        }
        return;
    }
    static IS_OVER: AtomicBool = AtomicBool::new(false);
    let mut server = LiveServer::serving(State::master(&[]), Options::default(), |_| {
        if IS_OVER.load(Relaxed) { b"end".into() } else { b"more".into() }
    });
    let (hosts, port) =
        (Hosts::new(&server.state, "127.0.0.1 gateway.test\n"), server.address.port());
    let mut child = Command::new(env::current_exe().unwrap());
    let setting = format!("gateway.test:{port} {}", server.state.key_file().display());
    child.arg("a_connection_follows_a_name").env(VARIABLE, setting);
    let Some(child) = hosts.around(&child).map(Process::start) else { return };
    let mut heard = 0;
    for lines in ["127.0.14.4 gateway.test\n", ""] {
        wait_until(|| server.messages().len() > heard);
        hosts.set(lines);
        server.stop();
        heard = server.messages().len();
        // Without its cookie keys, the next server needs a new exchange.
        server.state.empty_cookie_folder();
        server.address.set_ip([127, 0, 14, 4].into());
        server.start();
    }
    IS_OVER.store(true, Relaxed);
    child.ends_with(0);
}

#[test]
fn a_name_with_two_addresses_is_listened_on_at_both_and_forwarded_to_the_one_that_answers() {
    let state = State::master(&[]);
    let others = if crate::network::has_ipv6() { "::1" } else { "127.0.14.5" };
    let hosts = Hosts::new(&state, &format!("{others} localhost\n127.0.0.1 localhost\n"));
    for host in [others, "127.0.0.1"] {
        let back_end = BackEnd(UdpSocket::bind((host, 0)).unwrap());
        let forward = format!("localhost:{}", back_end.address().port());
        let Some(server) = hosts.around(&state.server(&["--forward", &forward])) else { return };
        let server = Daemon::of(server);
        let client = listener(&state, "127.0.0.1", server.address.port(), "localhost:0");
        let client = Daemon::of(hosts.around(&client).unwrap());
        // Not even the first message is lost.
        for local in [others, "127.0.0.1"] {
            let wire = Wire::to(SocketAddr::new(local.parse().unwrap(), client.address.port()));
            wire.send(b"message");
            assert_eq!(back_end.answer(b"reply"), b"message");
            assert_eq!(wire.receive(), b"reply");
        }
    }
}

#[test]
fn every_flag_takes_the_same_forms_and_no_spelling_of_a_wildcard_is_listened_on() {
    if !crate::network::has_ipv6() {
        return;
    }
    let state = State::master(&[]);
    let server = Daemon::of(mctiny("server", &state.path).args(["[::1]", "0"]));
    let port = server.address.port();
    for (hash, host) in [("{}\r", "[::1]"), ("{} ", "::1\r"), ("\u{feff}{}\r\n", " [::1] ")] {
        succeeds(state.client_at(hash.replace("{}", &state.key_name()), host, port));
    }
    let on = |local| listener(&state, "::1", port, local);
    for local in ["0.0.0.0:0", "[::]:0", "[::ffff:0.0.0.0]:0", "[::ffff:0:0]:0", "0:0"] {
        fails(on(local), &["wildcard", "one address"]);
    }
    // The zone is understood, and only then is the address found to be none of this machine's.
    fails(on("[fe80::1%lo]:0"), &["cannot listen on \"fe80::1%lo\""]);
    // What no waiting can mend ends a listener too.
    fails(listener(&state, "[::1]:7", port, "[::1]:0"), &["is not a host"]);
    fails(on("[::1]:0").args(["--params", "mctiny6960119"]), &[SMALL.name]);
}

#[test]
fn as_a_containers_first_process_a_client_ends_on_sigterm_during_its_first_exchange() {
    let state = State::master(&[]);
    for (flags, status) in [(&["--listen", "127.0.0.1:0"][..], 0), (&[], 128 + libc::SIGTERM)] {
        for key in [state.key_name().into(), state.key_file()] {
            let silent = BackEnd::new();
            let mut client = state.client(key, silent.address());
            client.args(["--timeout", "600"]).args(flags);
            let Some(command) = isolated(&["--pid", "--kill-child"], ":", &client) else { return };
            let outer = Process::start(command);
            silent.receive();
            let children = outer.proc(&format!("task/{}/children", outer.pid().as_raw_pid()));
            let first = fs::read_to_string(children).unwrap().trim().parse().unwrap();
            kill_process(Pid::from_raw(first).unwrap(), Signal::TERM).unwrap();
            outer.ends_with(status);
        }
    }
}
