//! The vectors of exported keys.

use hex::encode as hex;
use mctiny_reference::expand_array;
use mctiny_reference::export::STATUSES;
use mctiny_spec::bytes::{Key, concat};
use mctiny_spec::export::{Status::*, *};
use serde_json::{Value, json};

pub fn generate() -> Value {
    json!({
        "message_id": hex(message_id()), "ask": hex(write_message(&Message::Ask)),
        "confirmations": confirmations(), "not_messages": not_messages(),
        "replies": replies(), "not_replies": not_replies(),
        "server_cases": server_cases(),
    })
}

fn secret(name: &str) -> Key {
    expand_array(&format!("exports/{name}"))
}

fn confirmation(challenge: Key, life: u32) -> Confirmation {
    Confirmation { challenge, secret: secret("c"), life }
}

fn confirmations() -> Vec<Value> {
    let usual = confirmation(secret("s"), 180);
    let cases = [
        ("three minutes", usual),
        (
            "s and c exchanged",
            Confirmation { challenge: usual.secret, secret: usual.challenge, ..usual },
        ),
        ("the life 0", Confirmation { life: 0, ..usual }),
        ("a life of four different bytes", Confirmation { life: 0x0403_0201, ..usual }),
        ("the greatest life", Confirmation { life: u32::MAX, ..usual }),
    ];
    let case = |(name, it): (&str, Confirmation)| {
        let message = write_message(&Message::Confirm(it));
        assert_eq!(parse_message(&message), Some(Message::Confirm(it)), "{name}");
        json!({
            "name": name, "challenge": hex(it.challenge), "client_secret": hex(it.secret),
            "life": it.life, "message": hex(message), "key": hex(key(&it)),
        })
    };
    cases.map(case).into()
}

/// The ways to spoil bytes that messages and replies share.
fn spoilt(real: &[u8]) -> Vec<(&'static str, Vec<u8>)> {
    vec![
        ("empty", vec![]),
        ("a byte short", real[..real.len() - 1].into()),
        ("a byte long", concat(real, &[0])),
        ("first byte 4", concat(&[4], &real[1..])),
        ("first byte 129", concat(&[129], &real[1..])),
    ]
}

fn not_messages() -> Vec<Value> {
    let real = write_message(&Message::Confirm(confirmation(secret("s"), 180)));
    let mut cases = spoilt(&real);
    cases.extend([
        ("an ask that is a byte long", vec![0, 0]),
        ("an ask of a confirmation's length", concat(&[0], &real[1..])),
        ("a confirmation of an ask's length", vec![1]),
        ("first byte 2", concat(&[2], &real[1..])),
    ]);
    let case = |(name, message): (&str, Vec<u8>)| {
        assert_eq!(parse_message(&message), None, "{name}");
        json!({"name": name, "message": hex(message)})
    };
    cases.into_iter().map(case).collect()
}

fn replies() -> Vec<Value> {
    let cases = [
        ("a challenge", Granted, secret("s")),
        ("the key is handed out", Granted, [0; _]),
        ("no such challenge", Unknown, [0; _]),
        ("no exports", Off, [0; _]),
        ("no room", Failed, [0; _]),
        ("a refusal without its zeros", Unknown, secret("s")),
    ];
    let case = |(name, status, challenge): (&str, _, Key)| {
        let message = write_reply(&Reply { status, challenge });
        assert_eq!(parse_reply(&message), Some(Reply { status, challenge }), "{name}");
        let status = STATUSES.iter().position(|&it| it == status);
        json!({"name": name, "status": status, "challenge": hex(challenge), "message": hex(message)})
    };
    cases.map(case).into()
}

fn not_replies() -> Vec<Value> {
    let case = |(name, message): (&str, Vec<u8>)| {
        assert_eq!(parse_reply(&message), None, "{name}");
        json!({"name": name, "message": hex(message)})
    };
    let real = write_reply(&Reply { status: Granted, challenge: secret("s") });
    spoilt(&real).into_iter().map(case).collect()
}

/// One client's messages to one process, in order. The s of the ask at second t is `drawn(t)`.
fn server_cases() -> Vec<Value> {
    let drawn = |now: u64| secret(&format!("s/{now}"));
    let (ask, confirm) = (Message::Ask, |asked| Message::Confirm(confirmation(drawn(asked), 180)));
    let (usual, full, off) = ((true, true), (true, false), (false, true));
    let steps = [
        ("a confirmation before any ask", 0, confirm(1), usual, Unknown),
        ("an ask", 1, ask, usual, Granted),
        ("its confirmation", 2, confirm(1), usual, Granted),
        ("a replay of that", 3, confirm(1), usual, Unknown),
        ("a second ask", 4, ask, usual, Granted),
        ("a third, which overwrites it", 5, ask, usual, Granted),
        ("the second's confirmation, held back", 6, confirm(4), usual, Unknown),
        ("the first's again", 7, confirm(1), usual, Unknown),
        ("the third's, in its last second", 34, confirm(5), usual, Granted),
        ("a fourth ask", 40, ask, usual, Granted),
        ("its confirmation, too late", 70, confirm(40), usual, Unknown),
        ("a fifth ask", 80, ask, usual, Granted),
        ("a key that cannot be stored", 81, confirm(80), full, Failed),
        ("the same confirmation again", 82, confirm(80), usual, Unknown),
        ("an ask that finds no room", 83, ask, full, Failed),
        ("an ask of a server that exports nothing", 84, ask, off, Off),
        ("a confirmation there", 85, confirm(84), off, Off),
    ];
    let mut open = None;
    let case = |(name, now, message, (exports, has_room), status): (&str, _, _, _, _)| {
        let outcome = answer(open, &message, &Inputs { exports, has_room, fresh: drawn(now), now });
        open = outcome.open;
        assert_eq!(outcome.reply.status, status, "{name}");
        let taken = match &message {
            Message::Ask => None,
            Message::Confirm(it) => take(it, &outcome.reply),
        };
        assert_eq!(taken, outcome.key, "{name}");
        assert_eq!(taken.is_some(), status == Granted && message != ask, "{name}");
        json!({
            "name": name, "now": now, "exports": exports, "has_room": has_room,
            "fresh": hex(drawn(now)), "message": hex(write_message(&message)),
            "reply": hex(write_reply(&outcome.reply)), "key": outcome.key.map(hex),
        })
    };
    steps.map(case).into()
}
