//! The vectors of sessions, which no parameter set changes.

use super::format::{self, hex_list};
use hex::encode as hex;
use mctiny_reference::session::{
    after_exchange, any_params, example_clients, message, open, session_keys,
};
use mctiny_reference::vectors::{cookie_key_bytes, reason_name};
use mctiny_reference::{expand, expand_array, flip_bit, inputs, server_keys};
use mctiny_spec::bytes::concat;
use mctiny_spec::endpoint::{Admission, Inputs, respond, respond_or_drop};
use mctiny_spec::nonce::{Direction, Prefix, join_nonce};
use mctiny_spec::packet::{self, Kind};
use mctiny_spec::psk::Clients;
use mctiny_spec::rotation::{CookieKeys, first_keys, rotate_fresh};
use mctiny_spec::secretbox::seal;
use mctiny_spec::server::{DropReason, Randomness};
use mctiny_spec::session::client::{self, Channel};
use mctiny_spec::session::server::Grant;
use mctiny_spec::session::{
    Answer, ECHO_BYTES, GRANT_BYTES, MAX_DATAGRAM_BYTES, OVERHEAD_BYTES, TicketKind, header,
    reply_key,
};
use serde_json::{Value, json};

const LIMIT: usize = MAX_DATAGRAM_BYTES - OVERHEAD_BYTES;

pub fn generate() -> Value {
    let first = first_keys(&expand_array("sessions/s"));
    let mut rings = vec![first];
    for k in 0..12 {
        rings.push(rotate_fresh(&rings[k], &expand_array(&format!("sessions/s/{k}"))));
    }
    let (mut sessions, mut server_cases) = (Vec::new(), Vec::new());
    for (number, policy) in example_clients().iter().enumerate() {
        for (suite, kind) in [("plain", TicketKind::Plain), ("hybrid", TicketKind::Hybrid)] {
            let (name, keys) = (format!("{suite}-{number}"), session_keys(policy, &first));
            let (end, psk) = (after_exchange(&keys, kind, &name), keys.psks[keys.psks.len() - 1]);
            let start = client::start(&end, kind, &psk);
            let (steps, second) = steps(&name, policy, &rings, &start);
            let ignored = ignored_replies(&name, &start);
            sessions.push(json!({
                "name": name, "server": format::clients(policy), "suite": suite, "psk": hex(psk),
                "client": keys.psks.len() - 1, "session_key": hex(end.key),
                "session_cookie": hex(&end.cookie), "cookie_prefix": hex(end.prefix),
                "first_key": hex(start.key), "steps": steps, "ignored_replies": ignored,
            }));
            if kind == TicketKind::Hybrid {
                server_cases
                    .extend([start, second].iter().flat_map(|it| drops(policy, &rings, it)));
            }
        }
    }
    let cookie_keys: Vec<_> = rings.iter().map(|ring| cookie_key_bytes(&ring.current)).collect();
    json!({"cookie_keys": hex_list(&cookie_keys), "sessions": sessions, "server_cases": server_cases})
}

/// A session's requests and replies, and the client's state after the first of them.
fn steps(
    name: &str,
    policy: &Clients,
    rings: &[CookieKeys],
    start: &Channel,
) -> (Vec<Value>, Channel) {
    let bytes = |length| expand(&format!("{name}/{length}"), length);
    // The rotations so far, the message, the room, and the answer that the server has.
    let plan = [
        (0, Some(bytes(20)), 40, Answer::Message(bytes(33))),
        (7, None, 0, Answer::Empty),
        (7, Some(bytes(0)), 0, Answer::Message(bytes(0))),
        (8, Some(bytes(5)), 0, Answer::Lost),
        (8, Some(bytes(5)), 9, Answer::Message(bytes(10))),
        (12, Some(bytes(LIMIT)), 0, Answer::Message(bytes(LIMIT))),
    ];
    let mut states = vec![start.clone()];
    let step = |(k, (rotations, message, room, answer)): (
        usize,
        (usize, Option<Vec<u8>>, _, _),
    )| {
        let draw = |what| expand_array(&format!("{name}/{k}/{what}"));
        let (prefix, stamp): (Prefix, _) = (draw("R"), expand_array(&format!("{name}/stamp")));
        let drawn = Inputs {
            randomness: Randomness { seed: [0; _], prefix: draw("reply") },
            cookie_prefix: draw("cookie"),
            admission: if answer == Answer::Lost { Admission::Lost } else { Admission::Fresh },
            grant: Grant { stamp, life: 30 },
            challenge: None,
            answer: Answer::clone(&answer),
        };
        let sent = message.as_ref().map(|bytes| self::message(bytes, &format!("{name}/{k}")));
        let request = client::request(&states[k], &prefix, sent.as_ref(), room).expect("it fits");
        let keys = session_keys(policy, &rings[rotations]);
        let opened = open(&keys, &request).expect("a real request");
        let reply = respond(
            &any_params(),
            &server_keys(policy.clone(), &rings[rotations]),
            &drawn,
            &request,
        )
        .expect("a real request");
        assert!(opened.message == sent && reply.len() <= request.len());
        let (next, received) = client::accept(&states[k], &prefix, &reply).expect("a real reply");
        states.push(next);
        json!({
            "rotations": rotations, "prefix": hex(prefix), "message": message.map(hex), "room": room,
            "request": hex(request), "answer": answer_to_json(&answer), "stamp": hex(stamp),
            "cookie_prefix": hex(drawn.cookie_prefix), "reply_prefix": hex(drawn.randomness.prefix),
            "reply": hex(reply), "received": answer_to_json(&received), "key": hex(states[k + 1].key),
        })
    };
    (plan.into_iter().enumerate().map(step).collect(), states.swap_remove(1))
}

/// What the client must not take for the reply to its first request.
fn ignored_replies(name: &str, channel: &Channel) -> Vec<Value> {
    let (prefix, other): (Prefix, Prefix) = (expand_array(&format!("{name}/0/R")), [1; _]);
    let reply = |key, echoed: &Prefix, position, body: &[u8]| {
        let nonce = join_nonce(&[2; _], position);
        [&seal(&concat(&[3; GRANT_BYTES], body), &nonce, &key)[..], &echoed[..ECHO_BYTES], &nonce]
            .concat()
    };
    let (key, empty) = (reply_key(&channel.key, &prefix), header(1, 0));
    let position = packet::position_bytes(Kind::Request(channel.kind), Direction::Reply);
    let with_body = |body: &[u8]| reply(key, &prefix, position, body);
    assert!(client::accept(channel, &prefix, &with_body(&empty)).is_some());
    let cases = [
        ("a changed tag", flip_bit(&with_body(&empty), 0)),
        ("under the request's key", reply(channel.key, &prefix, position, &empty)),
        ("for another request", reply(reply_key(&channel.key, &other), &prefix, position, &empty)),
        ("with another R", reply(key, &other, position, &empty)),
        ("with a request's position", reply(key, &prefix, [0, 6], &empty)),
        ("an unknown kind", with_body(&header(6, 0))),
        ("a length past the end", with_body(&header(0, 1))),
    ];
    let case = |(name, datagram): (&str, Vec<u8>)| {
        assert_eq!(client::accept(channel, &prefix, &datagram), None, "{name}");
        json!({"name": name, "datagram": hex(datagram)})
    };
    cases.map(case).into()
}

fn drops(policy: &Clients, rings: &[CookieKeys], channel: &Channel) -> Vec<Value> {
    let real =
        client::request(channel, &[4; _], Some(&message(b"hello", "hello")), 0).expect("it fits");
    let (nonce, end) =
        (packet::nonce(&[4; _], Kind::Request(channel.kind), Direction::Query), real.len());
    let ticket_at = end - nonce.len() - channel.ticket.len();
    let with_header = |kind, length| {
        let mut body = header(kind, length);
        body.resize(ticket_at - 16, 0);
        concat(&seal(&body, &nonce, &channel.key), &real[ticket_at..])
    };
    let stranger = Clients::Shared([9; _]);
    let without_client = match policy {
        Clients::Named(keys) => Some(Clients::Named(keys[..keys.len() - 1].into())),
        _ => None,
    };
    let cases = [
        ("too short", policy, 0, real[end + 1 - OVERHEAD_BYTES..].into(), DropReason::Malformed),
        ("a reply's position", policy, 0, flip_bit(&real, 8 * (end - 2)), DropReason::Malformed),
        ("after 8 rotations", policy, 8, real.clone(), DropReason::UnknownCookieKey),
        ("a changed ticket", policy, 0, flip_bit(&real, 8 * ticket_at), DropReason::BadCookie),
        ("at a server with another key", &stranger, 0, real.clone(), DropReason::BadCookie),
        ("a changed tag", policy, 0, flip_bit(&real, 0), DropReason::BadRequest),
        ("a changed R", policy, 0, flip_bit(&real, 8 * (end - 3)), DropReason::BadRequest),
        ("a length past the room", policy, 0, with_header(0, 6), DropReason::BadRequest),
        ("a keep-alive with a length", policy, 0, with_header(1, 1), DropReason::BadRequest),
        ("a reply's kind", policy, 0, with_header(2, 0), DropReason::BadRequest),
    ];
    let removed = without_client
        .iter()
        .map(|it| ("a removed key", it, 0, real.clone(), DropReason::UnknownClient));
    let case = |(name, policy, rotations, request, expected): (_, &Clients, usize, Vec<u8>, _)| {
        let (keys, inputs) = (
            server_keys(policy.clone(), &rings[rotations]),
            inputs(Randomness { seed: [0; _], prefix: [0; _] }),
        );
        assert_eq!(
            respond_or_drop(&any_params(), &keys, &inputs, &request),
            Err(expected),
            "{name}"
        );
        let drop = reason_name(expected);
        json!({
            "name": name, "server": format::clients(policy), "rotations": rotations,
            "request": hex(request), "drop": drop,
        })
    };
    cases.into_iter().chain(removed).map(case).collect()
}

/// An answer as the vectors have it.
fn answer_to_json(answer: &Answer) -> Value {
    match answer {
        Answer::Message(bytes) => json!({"kind": 0, "message": hex(bytes)}),
        Answer::Empty => json!({"kind": 1}),
        Answer::Elsewhere => json!({"kind": 2}),
        Answer::Lost => json!({"kind": 4}),
        Answer::Forgotten => json!({"kind": 5}),
        Answer::TooLong(length) => json!({"kind": 3, "length": length}),
    }
}
