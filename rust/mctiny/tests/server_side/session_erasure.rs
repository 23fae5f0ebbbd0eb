//! What a thief finds of a session, in the memory of either end.

use crate::*;

use mctiny_spec::psk::Clients;
use mctiny_spec::session::server::{self, Randomness};
use mctiny_spec::session::{Answer, next_key};
use mctiny_spec::{cookie, shake::hash};
use mctiny_testkit::session::{open, session_keys};

#[test]
fn the_server_holds_only_the_key_of_a_reply_that_it_owes() {
    let (state, back_end, psk) = (State::master(&[]), BackEnd::new(), expand_array("psk"));
    let (folder, policy) = (state.psk_folder(&[("client", &psk)]), Clients::Named(vec![psk]));
    let mut command = back_end.behind(&state);
    command.arg("--psk-dir").arg(&folder);
    let Some((server, memory)) = watched(command) else { return };
    let (mut talker, wire) = (Talker::named(&state, psk), server.wire());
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
            memory.assert_live(std::slice::from_ref(&owed));
            memory.assert_erased(&secrets);
            back_end.0.send_to(&answer, source).unwrap();
        }
        let reply = wire.receive();
        talker.accept(&sent, &reply);
        secrets.extend([owed, wanted("the answer", &answer), wanted("the reply", &reply)]);
        secrets.push(wanted("the new cookie", &talker.0.ticket));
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

#[test]
fn the_client_holds_only_its_newest_key() {
    let state = State::master(&[]);
    let (server, keys) = (state.start(), session_keys(&Clients::Anyone, &state.current()));
    let answer_to = |message: &[u8]| expand(&hex::encode(message), 200);
    let (sender, requests) = std::sync::mpsc::channel();
    // The real server does the download and the exchange, and the spec's does the session.
    let serve = |packet: Packet| {
        let Ok(request) = open(&keys, &packet.bytes) else { return Some(packet) };
        let drawn = Randomness { cookie_prefix: request.prefix, reply_prefix: [0; _] };
        let answer = Answer::Message(answer_to(request.message.as_deref().unwrap_or_default()));
        let reply = packet.answered(server::reply(&keys, &request, &[0; _], &drawn, &answer));
        // Keep-alives come only on a machine so slow that a reply takes a second.
        if request.message.is_some() {
            sender.send((packet.bytes, request)).unwrap();
        }
        Some(reply)
    };
    relay::through(server.address, serve, |address| {
        let mut command = state.client(state.key_name(), address);
        command.args(["--listen", "127.0.0.1:0"]);
        let Some((client, memory)) = watched(command) else { return };
        let (local, mut old) = (client.wire(), Vec::new());
        for step in 0..3 {
            let message = expand(&format!("message {step}"), 200);
            assert_eq!(local.ask(&message), answer_to(&message));
            let (datagram, request) = requests.recv().unwrap();
            if step == 0 {
                let ticket = &datagram[datagram.len() - 24 - 87..];
                let (sealed, prefix) = (&ticket[..49], ticket[49..].first_chunk().unwrap());
                let session_key = cookie::open_session_cookie(&keys.cookie_keys, prefix, sealed);
                old.push(wanted("Z", session_key.unwrap()));
                let next = next_key(&request.holder.key, &keys.psks[0], &request.prefix);
                memory.assert_live(&[wanted("K′", next)]);
            }
            old.extend([wanted("K", request.holder.key), wanted("answer", answer_to(&message))]);
            old.push(wanted("message", message));
            memory.assert_gone(&client, &old);
        }
    });
}
