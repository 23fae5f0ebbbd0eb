//! What a thief finds of a session, in the memory of either end.

use crate::erasure::{assert_erased, assert_live, assert_registers_clear, wanted};
use crate::sessions::key_folder;
use crate::support::client::Wire;
use crate::support::memory::Memory;
use crate::support::process::Daemon;
use crate::support::session::{BackEnd, Talker, client_by_hash};
use crate::support::state::State;
use mctiny_spec::session::server::{self, Randomness};
use mctiny_spec::session::{Answer, next_key};
use mctiny_spec::{cookie, shake::hash};
use mctiny_testkit::session::Policy;
use mctiny_testkit::{expand, expand_array};
use std::fs;

#[test]
fn the_server_holds_only_the_key_of_a_reply_that_it_owes() {
    let (state, back_end, psk) = (State::master(&[]), BackEnd::new(), expand_array("psk"));
    let (folder, policy) = (key_folder(&state, &[("client", &psk)]), Policy::Named(vec![psk]));
    let mut command = back_end.server_command(&state);
    let Some((server, memory)) = Memory::of_server(command.arg("--psk-dir").arg(&folder)) else {
        return;
    };
    let (mut talker, wire) = (Talker::new(&state, &policy, "client"), Wire::to(server.address));
    let (message, answer) = (expand("message", 500), expand("answer", 500));
    // A first ticket and then a cookie, and a keep-alive, which the worker answers by itself.
    for message in [Some(&message[..]), Some(&message), None] {
        let sent = talker.request(message, 0);
        let owed = wanted("K′", next_key(&talker.0.key, &psk, &sent.prefix));
        let mut secrets = vec![
            wanted("Z", expand("client/Z", 32)),
            wanted("K", talker.0.key),
            wanted("the ticket", &talker.0.ticket),
            wanted("the request's box", &sent.datagram[..32]),
            wanted("the message", expand("message", 500)),
        ];
        wire.send(&sent.datagram);
        if message.is_some() {
            let (_, source) = back_end.receive();
            assert_live(&memory, std::slice::from_ref(&owed));
            assert_erased(&memory, &secrets);
            back_end.0.send_to(&answer, source).unwrap();
        }
        let reply = wire.receive();
        talker.accept(&sent, &reply);
        secrets.extend([owed, wanted("the answer", &answer), wanted("the reply", &reply)]);
        secrets.push(wanted("the new cookie", &talker.0.ticket));
        assert_erased(&memory, &secrets);
        assert_registers_clear(&server, &secrets);
    }

    let labelled = policy.keys(&state.current()).cookie_keys.current.secret;
    let lasting =
        [wanted("the client's key", psk), wanted("s", labelled), wanted("H(s)", hash(&labelled))];
    assert_live(&memory, &lasting);
    fs::remove_file(folder.join("client")).unwrap();
    (0..8).for_each(|_| drop(state.rotate()));
    assert_erased(&memory, &lasting);
}

#[test]
fn the_client_holds_only_its_newest_key() {
    let (state, path) = (State::master(&[]), BackEnd::new());
    let (server, keys) = (Daemon::start(&state.path), Policy::Open.keys(&state.current()));
    let (wire, address) = (Wire::to(server.address), path.0.local_addr().unwrap());
    // The real server does the download and the exchange, and the spec's does the session.
    let (sender, requests) = std::sync::mpsc::channel();
    let socket = path.0.try_clone().unwrap();
    std::thread::spawn(move || {
        let mut buffer = [0; 2048];
        while let Ok((length, source)) = socket.recv_from(&mut buffer) {
            match &buffer[..length] {
                request @ [.., 0, 4..=6] => sender.send((request.to_vec(), source)).unwrap(),
                query => drop(socket.send_to(&wire.ask(query), source)),
            }
        }
    });
    let mut command = client_by_hash(&state, &state.key_name(), address);
    let Some((client, memory)) = Memory::of_server(command.args(["--listen", "127.0.0.1:0"]))
    else {
        return;
    };

    let (local, mut old) = (Wire::to(client.address), Vec::new());
    for step in 0..3 {
        let [message, answer] =
            ["message", "answer"].map(|it| expand(&format!("{it} {step}"), 200));
        local.send(&message);
        // Keep-alives come only on a machine so slow that a reply takes a second.
        let (datagram, request) = loop {
            let (datagram, source) = requests.recv().unwrap();
            let request = mctiny_testkit::session::open(&keys, &datagram).unwrap();
            let drawn = Randomness { cookie_prefix: request.prefix, reply_prefix: [0; _] };
            let reply =
                server::reply(&keys, &request, &[0; _], &drawn, &Answer::Message(answer.clone()));
            path.0.send_to(&reply, source).unwrap();
            if request.message.is_some() {
                break (datagram, request);
            }
        };
        assert_eq!(local.receive(), answer);
        if step == 0 {
            let ticket = &datagram[datagram.len() - 24 - 87..];
            let (sealed, prefix) = (&ticket[..49], ticket[49..].first_chunk().unwrap());
            old.push(wanted(
                "Z",
                cookie::open_session_cookie(&keys.cookie_keys, prefix, sealed).unwrap(),
            ));
            assert_live(
                &memory,
                &[wanted("K′", next_key(&request.holder.key, &keys.psks[0], &request.prefix))],
            );
        }
        old.extend([
            wanted("K", request.holder.key),
            wanted("message", message),
            wanted("answer", answer),
        ]);
        assert_erased(&memory, &old);
        assert_registers_clear(&client, &old);
    }
}
