//! The driver against `vectors/sessions.json`, on every back end.

use mctiny::Backend;
use mctiny_core::download;
use mctiny_spec::session::TicketKind;
use mctiny_testkit::comparison::{Asked, Comparison, Query};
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
fn the_client_reproduces_each_session() {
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
            let (message, prefix) = (vectors::message(step), step.array("prefix"));
            let parts = message.as_ref().map(|it| (it.id[..].try_into().unwrap(), &it.bytes[..]));
            let sent = channel.request(Duration::ZERO, &prefix, parts, step.number("room"));
            assert_eq!(sent, Ok((number as u64, step.bytes("request"))));

            for ignored in case.list("ignored_replies") {
                let received = channel.receive(&ignored.bytes("datagram"));
                assert!(received.is_none(), "{}", ignored["name"]);
            }
            let received = channel.receive(&step.bytes("reply")).unwrap();
            assert_eq!(driver::owned(received.answer()), vectors::answer(&step["received"]));
        }
    }
}

/// Requires a step's or a case's outcome, and returns what the application was given.
fn serve(vectors: &Value, owner: &Value, case: &Value) -> Option<Asked> {
    let mut query = Query::new(case.bytes("request"), [0; _], vec![]);
    query.inputs = vectors::request_inputs(case);
    let mut server = server(vectors, &owner["server"], case.number("rotations"));
    // The second place of a batch is answered after it.
    let at_once = server.compare(std::slice::from_ref(&query)).remove(0);
    assert_eq!(server.compare(&[query.with(vec![]), query]).remove(1), at_once);
    let outcome = at_once.clone().map(|it| it.reply).map_err(|why| why.name().into());
    assert_eq!(outcome, vectors::outcome(case), "{}", owner["name"]);
    let asked = at_once.ok().and_then(|answered| answered.asked);
    assert_eq!(asked.is_some(), case.flag("delivered"), "{}", owner["name"]);
    asked
}

#[test]
fn the_server_reproduces_each_session() {
    let vectors = file(SESSIONS);
    for case in cases(&vectors, "sessions") {
        for step in cases(case, "steps") {
            let sent = vectors::message(step).filter(|_| step.flag("delivered"));
            let asked = serve(&vectors, case, step).map(|it| (it.message, it.client));
            assert_eq!(asked, sent.map(|message| (message, case.number("client"))));
        }
    }
}

#[test]
fn the_server_answers_or_drops_each_case() {
    let vectors = file(SESSIONS);
    for case in cases(&vectors, "server_cases") {
        serve(&vectors, case, case);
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
