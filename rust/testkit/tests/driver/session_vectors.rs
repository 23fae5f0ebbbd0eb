//! The driver against `vectors/sessions.json`, on every back end.

use mctiny::Backend;
use mctiny_core::download;
use mctiny_spec::endpoint::Admission;
use mctiny_spec::session::{Answer, TicketKind};
use mctiny_testkit::comparison::{Comparison, Query};
use mctiny_testkit::json::{Fields, Value};
use mctiny_testkit::vectors::{self, SESSIONS, cases, clients, cookie_keys, file};
use mctiny_testkit::{SMALL, driver};
use std::time::Duration;

fn server(vectors: &Value, server: &Value, rotations: usize) -> Comparison {
    let keys = cookie_keys(vectors, rotations);
    Comparison::new(SMALL, Backend::available(), &[], &clients(server), &keys)
}

fn optional(case: &Value, field: &str) -> Option<Vec<u8>> {
    (!case[field].is_null()).then(|| case.bytes(field))
}

#[test]
fn client_and_server_reproduce_each_session() {
    let vectors = file(SESSIONS);
    for (case, backend) in
        cases(&vectors, "sessions").iter().flat_map(|it| Backend::available().map(move |b| (it, b)))
    {
        let end = mctiny_spec::client::Session {
            key: case.array("session_key"),
            cookie: case.bytes("session_cookie"),
            prefix: case.array("cookie_prefix"),
        };
        let kind = if case["suite"] == "plain" { TicketKind::Plain } else { TicketKind::Hybrid };
        let mut channel = driver::channel(backend, kind, &end, &case.array("psk"));
        for (number, step) in case.list("steps").iter().enumerate() {
            let (message, prefix) = (optional(step, "message"), step.array("prefix"));
            let sent =
                channel.request(Duration::ZERO, &prefix, message.as_deref(), step.number("room"));
            assert_eq!(sent, Ok((number as u64, step.bytes("request"))));

            let mut query = Query::new(step.bytes("request"), step.array("reply_prefix"), vec![]);
            let (inputs, mut asked) =
                (&mut query.inputs, message.map(|it| (it, case.number("client"))));
            (inputs.cookie_prefix, inputs.stamp) =
                (step.array("cookie_prefix"), step.array("stamp"));
            match vectors::answer(&step["answer"]) {
                Answer::Stale => (inputs.admission, asked) = (Admission::Stale, None),
                answer => inputs.answer = answer,
            }
            let mut server = server(&vectors, &case["server"], step.number("rotations"));
            for answered in server.answer(&[query.clone(), query]).into_iter().map(Result::unwrap) {
                assert_eq!((answered.reply, &answered.asked), (step.bytes("reply"), &asked));
            }

            for ignored in case.list("ignored_replies") {
                let received = channel.receive(&ignored.bytes("datagram"));
                assert!(received.is_none(), "{}", ignored["name"]);
            }
            let received = channel.receive(&step.bytes("reply")).unwrap();
            assert_eq!(driver::owned(received.answer()), vectors::answer(&step["received"]));
        }
    }
}

#[test]
fn the_server_drops_each_case() {
    let vectors = file(SESSIONS);
    for case in cases(&vectors, "server_cases") {
        let mut server = server(&vectors, &case["server"], case.number("rotations"));
        let verdict = server.answer(&[Query::new(case.bytes("request"), [0; _], vec![])]).remove(0);
        assert_eq!(verdict.map_err(|why| why.name()), Err(case.text("drop")), "{}", case["name"]);
    }
}

#[test]
fn each_chunk_is_asked_for_and_sent() {
    let vectors = file(SESSIONS);
    let mut server = server(&vectors, &Value::Null, 0);
    server.offer(vectors.bytes("public_key"));
    for case in cases(&vectors, "downloads") {
        let (key_hash, prefix) = (&case.array("hash"), &case.array("prefix"));
        let (query, offset) = (case.bytes("query"), case.number("offset") as u32);
        let asked = download::Query { key_hash, offset, prefix, length: query.len() };
        assert_eq!(asked.to_bytes(), query);
        let verdict = server.answer(&[Query::new(query, [0; _], vec![])]).remove(0);
        assert_eq!(verdict.ok().map(|answered| answered.reply), optional(case, "reply"));
    }
}
