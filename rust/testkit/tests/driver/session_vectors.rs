//! The driver against `vectors/sessions.json`, on every back end.

use mctiny::Backend;
use mctiny_core::download::Query;
use mctiny_spec::session::server::Randomness;
use mctiny_spec::session::{Answer, TicketKind};
use mctiny_testkit::json::{Fields, Value};
use mctiny_testkit::parties::{self, Choices};
use mctiny_testkit::vectors::{self, SESSIONS, cases, clients, cookie_keys, file};
use std::time::Duration;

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
        let mut channel = parties::channel(backend, kind, &end, &case.array("psk"));
        for (number, step) in case.list("steps").iter().enumerate() {
            let (message, prefix) = (optional(step, "message"), step.array("prefix"));
            let sent =
                channel.request(Duration::ZERO, &prefix, message.as_deref(), step.number("room"));
            assert_eq!(sent, Ok((number as u64, step.bytes("request"))));

            let keys = cookie_keys(&vectors, step.number("rotations"));
            let ring = parties::ring(&keys, &clients(&case["server"]));
            let (cookie_prefix, reply_prefix) =
                (step.array("cookie_prefix"), step.array("reply_prefix"));
            let (drawn, answer) =
                (Randomness { cookie_prefix, reply_prefix }, &vectors::answer(&step["answer"]));
            let choices = Choices { stamp: step.array("stamp"), drawn, answer };
            let asked =
                message.filter(|_| *answer != Answer::Stale).map(|it| (it, case.number("client")));
            let served = parties::serve(backend, &ring, &choices, &[&step.bytes("request")[..]; 2]);
            assert_eq!(served, vec![Ok((step.bytes("reply"), asked)); 2]);

            for ignored in case.list("ignored_replies") {
                assert!(
                    channel.receive(&ignored.bytes("datagram")).is_none(),
                    "{}",
                    ignored["name"]
                );
            }
            let received = channel.receive(&step.bytes("reply")).unwrap();
            assert_eq!(parties::owned(received.answer()), vectors::answer(&step["received"]));
        }
    }
}

#[test]
fn the_server_drops_each_case() {
    let (vectors, drawn) =
        (file(SESSIONS), Randomness { cookie_prefix: [0; _], reply_prefix: [0; _] });
    for case in cases(&vectors, "server_cases") {
        let keys = cookie_keys(&vectors, case.number("rotations"));
        let ring = parties::ring(&keys, &clients(&case["server"]));
        let choices = Choices { stamp: [0; _], drawn, answer: &Answer::Empty };
        for backend in Backend::available() {
            let served =
                parties::serve(backend, &ring, &choices, &[&case.bytes("request")]).remove(0);
            assert_eq!(
                served.map_err(|why| why.name()),
                Err(case.text("drop")),
                "{}",
                case["name"]
            );
        }
    }
}

#[test]
fn each_chunk_is_asked_for_and_sent() {
    let vectors = file(SESSIONS);
    for case in cases(&vectors, "downloads") {
        let (key_hash, prefix, query) =
            (&case.array("hash"), &case.array("prefix"), case.bytes("query"));
        let offset = case.number("offset") as u32;
        assert_eq!(Query { key_hash, offset, prefix, length: query.len() }.to_bytes(), query);
        assert_eq!(parties::chunk(&vectors.bytes("public_key"), &query), optional(case, "reply"));
    }
}
