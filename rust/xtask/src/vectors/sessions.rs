//! The vectors of sessions, which no parameter set changes.

mod ignored;
mod requests;
mod served;

use super::format::{self, hex_list, merge};
use hex::encode as hex;
use mctiny_reference::session::{self, after_exchange, example_clients, session_keys};
use mctiny_reference::vectors::cookie_key_bytes;
use mctiny_reference::{expand, expand_array};
use mctiny_spec::endpoint::{Admission, Inputs};
use mctiny_spec::psk::Clients;
use mctiny_spec::rotation::{CookieKeys, first_keys, rotate_fresh};
use mctiny_spec::session::client::{self, Channel};
use mctiny_spec::session::{Answer, MAX_DATAGRAM_BYTES, OVERHEAD_BYTES, TicketKind};
use serde_json::{Value, json};
use served::{Server, answer_to_json};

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
            sessions.push(json!({
                "name": name, "server": format::clients(policy), "suite": suite, "psk": hex(psk),
                "client": keys.psks.len() - 1, "session_key": hex(end.key),
                "session_cookie": hex(&end.cookie), "cookie_prefix": hex(end.prefix),
                "first_key": hex(start.key), "steps": steps,
                "ignored_replies": ignored::replies(&expand_array(&format!("{name}/0/R")), &start),
            }));
            if kind == TicketKind::Hybrid {
                let server = Server { policy, rings: &rings, rotations: 0 };
                server_cases.extend(requests::generate(server, &end, [&start, &second]));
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
    use {Admission::Fresh, Answer::*};
    let bytes = |length| expand(&format!("{name}/{length}"), length);
    let said = |length| Message(bytes(length));
    // The rotations so far, the process, the lengths of the message and the room, the filter's
    // verdict, the application's answer, and what the client reads.
    let plan = [
        (0, "first", None, 0, Fresh, Empty, Empty),
        (0, "first", Some(20), 40, Fresh, said(33), said(33)),
        (7, "first", None, 0, Fresh, Empty, Empty),
        (7, "first", Some(0), 0, Fresh, said(0), said(0)),
        (8, "second", Some(5), 0, Fresh, said(1), Elsewhere),
        (8, "second", Some(5), 9, Fresh, said(10), TooLong(10)),
        (8, "second", Some(6), 0, Fresh, Empty, Empty),
        (8, "second", Some(7), 0, Admission::Lost, said(1), Lost),
        (8, "second", Some(8), 0, Admission::Forgotten, said(1), Forgotten),
        (12, "second", Some(LIMIT), 0, Fresh, said(LIMIT), said(LIMIT)),
    ];
    let (mut states, mut steps) = (vec![start.clone()], Vec::new());
    for (k, step) in plan.into_iter().enumerate() {
        let (rotations, process, length, room, admission, answer, expected) = step;
        let label = format!("{name}/{k}");
        let prefix = expand_array(&format!("{label}/R"));
        let message = length.map(|length| session::message(&bytes(length), &label));
        let request =
            client::request(&states[k], &prefix, message.as_ref(), room).expect("it fits");
        let inputs = Inputs { admission, answer, ..session::inputs(process, &label) };
        let (served, reply) = Server { policy, rings, rotations }.serve(&inputs, &request);
        let reply = reply.expect("a real request");
        let (next, received) = client::accept(&states[k], &prefix, &reply).expect("a real reply");
        assert_eq!(received, expected, "{label}");
        let sent = json!({
            "prefix": hex(prefix), "message": message.as_ref().map(|it| hex(&it.bytes)),
            "message_id": message.map(|it| hex(it.id)), "room": room,
        });
        let read = json!({"received": answer_to_json(&received), "key": hex(next.key)});
        steps.push(merge([sent, served, read]));
        states.push(next);
    }
    (steps, states.swap_remove(1))
}
