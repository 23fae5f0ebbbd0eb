//! What a thief finds of a session, in the memory of either end.

use crate::*;
use mctiny::client::Connection;
use mctiny::server::{Listeners, Options, Request, Server};
use mctiny::state::StateDir;
use mctiny_spec::psk::Clients;
use mctiny_spec::session::server::{self, Grant, Randomness};
use mctiny_spec::session::{Answer, client::accept, reply_key, request_key};
use mctiny_spec::shake::hash;
use mctiny_testkit::session::{open, session_keys};
use std::{env, net::UdpSocket, num::NonZeroUsize};

/// What a test's child is told. It then plays a program that uses the library.
const VARIABLE: &str = "MCTINY_TEST_SESSION";

fn setting() -> Option<[String; 3]> {
    let lines = Vec::from_iter(env::var(VARIABLE).ok()?.lines().map(String::from));
    mctiny::memory::protect().unwrap();
    lines.try_into().ok()
}

fn receive(socket: &UdpSocket) -> (Vec<u8>, SocketAddr) {
    let mut datagram = vec![0; 1000];
    let (length, source) = socket.recv_from(&mut datagram).unwrap();
    datagram.truncate(length);
    (datagram, source)
}

#[test]
fn a_server_without_an_application_holds_nothing_of_a_request() {
    search_server(None, |state, folder| state.server(&["--psk-dir", folder]));
}

/// The child's application asks the test for each answer.
#[test]
fn while_its_application_works_a_server_holds_no_key_but_the_replys() {
    if let Some([state, folder, test]) = setting() {
        let state = StateDir::open(state.as_ref()).unwrap();
        let listeners = Listeners::bind("127.0.0.1", 0, NonZeroUsize::MIN).unwrap();
        let options = Options { psk_dir: Some(folder.into()), ..Options::default() };
        let mut server = Server::new(&state, listeners, &options, drop).unwrap();
        eprintln!("listening on {}", server.local_addr());
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        let answer = |request: Request| {
            socket.send_to(request.message, &test).unwrap();
            receive(&socket).0
        };
        return server.serve(&false.into(), |_| (), answer).unwrap();
    }
    let application = BackEnd::new();
    search_server(Some(&application), |state, folder| {
        let mut child = this_test("while_its_application_works");
        child.env(
            VARIABLE,
            format!("{}\n{folder}\n{}", state.path.display(), application.address()),
        );
        child
    });
}

fn search_server(application: Option<&BackEnd>, command: impl Fn(&State, &str) -> Command) {
    let (state, psk) = (State::master(&[]), expand_array("psk"));
    let (folder, policy) = (state.psk_folder(&[("client", &psk)]), Clients::Named(vec![psk]));
    let Some((server, memory)) = watched(command(&state, folder.to_str().unwrap())) else { return };
    let (mut talker, wire) = (Talker::named(&state, psk), server.wire());
    let (message, answer) = (expand("message", 500), expand("answer", 500));
    // A first ticket and then later ones. The worker answers a keep-alive by itself.
    for message in [None, Some(&message[..]), Some(&message), None] {
        let sent = talker.request(message, 0);
        let owed = wanted("the reply key", reply_key(&talker.0.key, &sent.prefix));
        let keys = session_keys(&policy, &state.current());
        let mut secrets = vec![
            wanted("Z", expand("client/Z", 32)),
            wanted("K", open(&keys, &sent.datagram).unwrap().holder.key),
            wanted("the request key", talker.0.key),
        ];
        wire.send(&sent.datagram);
        if let Some(application) = application.filter(|_| message.is_some()) {
            let (_, source) = application.receive();
            memory.assert_live(std::slice::from_ref(&owed));
            memory.assert_erased(&secrets);
            application.0.send_to(&answer, source).unwrap();
        }
        secrets.extend([
            wanted("the ticket", &talker.0.ticket),
            wanted("the request's box", &sent.datagram[..32]),
            wanted("the message", expand("message", 500)),
        ]);
        let reply = wire.receive();
        talker.accept(&sent, &reply);
        let next = open(&keys, &talker.request(None, 0).datagram).unwrap().holder.key;
        secrets.extend([owed, wanted("the answer", &answer), wanted("the new K", next)]);
        secrets.push(wanted("the new ticket", &talker.0.ticket));
        // The reply to a message is kept as it was sent, and none of the keys that would open it.
        secrets.extend(message.is_none().then(|| wanted("the reply", &reply)));
        memory.assert_gone(&server, &secrets);
    }

    let labelled = session_keys(&policy, &state.current()).cookie_keys.current.secret;
    let lasting =
        [wanted("the client's key", psk), wanted("s", labelled), wanted("H(s)", hash(&labelled))];
    memory.assert_live(&lasting);
    fs::remove_file(folder.join("client")).unwrap();
    state.rotate_times(8);
    memory.assert_erased(&lasting);
}

/// The child sends each datagram that it gets as a message, and returns the reply.
#[test]
fn the_client_holds_no_key_that_opens_a_past_message_or_its_reply() {
    if let Some([key, server, local]) = setting() {
        let (_, key) = mctiny::key_file::read_public_key(key.as_ref(), None).unwrap();
        let (server, options) = (server.parse().unwrap(), crate::connection::within(PATIENCE));
        let connection = Connection::connect(&key, &[server], &options).unwrap();
        let socket = UdpSocket::bind(local).unwrap();
        eprintln!("listening on {}", socket.local_addr().unwrap());
        loop {
            mctiny::memory::erased_after(|| {
                let (message, source) = receive(&socket);
                socket.send_to(&connection.request(&message, 0).unwrap(), source).unwrap();
            });
        }
    }
    let state = State::master(&[]);
    let (server, keys) = (state.start(), session_keys(&Clients::Anyone, &state.current()));
    let answer_to = |message: &[u8]| expand(&hex::encode(message), 200);
    let (sender, requests) = std::sync::mpsc::channel();
    // The real server does the exchange, and the spec's does the session.
    let serve = |packet: Packet| {
        let Ok(request) = open(&keys, &packet.bytes) else { return Some(packet) };
        let drawn = Randomness { cookie_prefix: request.prefix, reply_prefix: [0; _] };
        let answer = request.message.as_ref().map(|it| Answer::Message(answer_to(&it.bytes)));
        let (grant, answer) = (Grant { stamp: [0; _], life: 90 }, answer.unwrap_or(Answer::Empty));
        let reply = packet.answered(server::reply(&keys, &request, &grant, &drawn, &answer));
        sender.send((packet.bytes, request)).unwrap();
        Some(reply)
    };
    relay::through(server.address, serve, |address| {
        let mut command = this_test("the_client_holds_no_key");
        command.env(VARIABLE, format!("{}\n{address}\n127.0.0.1:0", state.key_file().display()));
        let Some((client, memory)) = watched(command) else { return };
        let (local, mut old) = (client.wire(), Vec::new());
        for step in 0..3 {
            let message = expand(&format!("message {step}"), 200);
            assert_eq!(local.ask(&message), answer_to(&message));
            // The keep-alives that fetched its ticket, and then the message.
            for (datagram, request) in requests.iter() {
                let ticket = &datagram[datagram.len() - 24 - 103..][..103];
                let (key, psk) = (&request.holder.key, &keys.psks[0]);
                old.extend([wanted("Z or K", key), wanted("a reply key", request.reply_key)]);
                old.push(wanted("a request key", request_key(key, psk, ticket)));
                if request.message.is_some() {
                    let grant = Grant { stamp: [0; _], life: 90 };
                    let drawn = Randomness { cookie_prefix: request.prefix, reply_prefix: [0; _] };
                    let reply = server::reply(&keys, &request, &grant, &drawn, &Answer::Empty);
                    let mut used = Talker::new(&state, "any").0;
                    used.key = request_key(key, psk, ticket);
                    let (next, _) = accept(&used, &request.prefix, &reply).unwrap();
                    memory.assert_live(&[wanted("the next request key", next.key)]);
                    break;
                }
            }
            old.extend([wanted("answer", answer_to(&message)), wanted("message", message)]);
            memory.assert_gone(&client, &old);
        }
    });
}
