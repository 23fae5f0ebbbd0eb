//! The core's exports, against their vectors and against the spec.

use mctiny_core::export::{Attempt, Challenges, Message, Reply, Status, Step, exported_key};
use mctiny_core::{Backend, Key, kernels::Hasher, session::EXPORT_ID};
use mctiny_spec::export as spec;
use mctiny_testkit::export::{STATUSES, confirmation};
use mctiny_testkit::json::Fields;
use mctiny_testkit::{expand, expand_array, flip_bit, vectors};
use std::time::Duration;

fn hasher() -> Hasher {
    Hasher::new(Backend::best()).unwrap()
}

/// What the core reads as a message. It must write the same bytes back.
fn message(bytes: &[u8]) -> Option<spec::Message> {
    let message = Message::parse(bytes)?;
    assert_eq!(message.write()[..], *bytes);
    let Message::Confirm { challenge, share, life } = message else {
        return Some(spec::Message::Ask);
    };
    let (challenge, secret) = (*challenge.expose(), *share.expose());
    Some(spec::Message::Confirm(spec::Confirmation { challenge, secret, life }))
}

/// The same for a reply.
fn reply(bytes: &[u8]) -> Option<spec::Reply> {
    let reply = Reply::parse(bytes)?;
    assert_eq!(reply.write().expose()[..], *bytes);
    let status = match reply.status {
        Status::Done => spec::Status::Granted,
        Status::Unknown => spec::Status::Unknown,
        Status::NotOffered => spec::Status::Off,
        Status::Unable => spec::Status::Failed,
    };
    Some(spec::Reply { status, challenge: *reply.challenge.expose() })
}

#[test]
fn the_messages_and_keys_are_those_of_the_vectors() {
    let file = vectors::file(vectors::EXPORTS);
    assert_eq!(EXPORT_ID, file.array("message_id"));
    assert_eq!(message(&file.bytes("ask")), Some(spec::Message::Ask));
    for case in file.list("confirmations") {
        let it = confirmation(case);
        assert_eq!(message(&case.bytes("message")), Some(spec::Message::Confirm(it)));
        let key = exported_key(&mut hasher(), &Key::from(&it.challenge), &Key::from(&it.secret));
        assert_eq!(*key.expose(), case.array("key"));
    }
    for case in file.list("replies") {
        assert_eq!(reply(&case.bytes("message")), Some(mctiny_testkit::export::reply(case)));
    }
    assert!(file.list("not_messages").iter().all(|it| message(&it.bytes("message")).is_none()));
    assert!(file.list("not_replies").iter().all(|it| reply(&it.bytes("message")).is_none()));
}

#[test]
fn changed_bytes_are_read_as_the_spec_reads_them() {
    let file = vectors::file(vectors::EXPORTS);
    let real = ["confirmations", "replies"].map(|list| file[list][0].bytes("message"));
    for real in real.into_iter().chain([file.bytes("ask")]) {
        let padded = [real.clone(), expand("exports/padding", 80)].concat();
        let flipped = (0..8 * real.len()).map(|bit| flip_bit(&real, bit));
        for bytes in flipped.chain((0..padded.len()).map(|length| padded[..length].into())) {
            assert_eq!(message(&bytes), spec::parse_message(&bytes));
            assert_eq!(reply(&bytes), spec::parse_reply(&bytes));
        }
    }
}

#[test]
fn an_attempt_takes_the_key_exactly_when_the_spec_does() {
    let (challenge, secret) = (expand_array("exports/s"), expand_array("exports/c"));
    let sent = spec::Confirmation { challenge, secret, life: 180 };
    for status in STATUSES {
        let (mut attempt, hasher) = (Attempt::new(sent.life), &mut hasher());
        assert_eq!(message(&attempt.message().write()), Some(spec::Message::Ask));
        let granted = spec::write_reply(&spec::Reply { status: spec::Status::Granted, challenge });
        attempt.on_reply(hasher, Some(&granted), Key::from(&secret));
        assert_eq!(message(&attempt.message().write()), Some(spec::Message::Confirm(sent)));
        let last = spec::Reply { status, challenge: [0; _] };
        let taken = match attempt.on_reply(hasher, Some(&spec::write_reply(&last)), Key::default())
        {
            Step::Key(key) => Some(*key.expose()),
            _ => None,
        };
        assert_eq!(taken, spec::take(&sent, &last), "{status:?}");
    }
}

/// Three clients ask, and confirm any of the last few challenges, their own or not.
#[test]
fn the_table_grants_the_confirmations_that_the_spec_does() {
    let (mut table, mut open) = (Challenges::new(3), [None; 3]);
    let (mut now, mut drawn, mut verdicts) = (0, vec![[0; 32]], [0; 2]);
    for (step, random) in expand("exports/steps", 4 * 3000).chunks(4).enumerate() {
        now += [0, 0, 1, 14, 15, 29][usize::from(random[0]) % 6];
        let (client, fresh) = (usize::from(random[1]) % 3, expand_array(&format!("s/{step}")));
        let (name, time) = (client.to_string(), Duration::from_secs(now));
        let challenge = drawn[drawn.len().saturating_sub(1 + usize::from(random[2]) % 3)];
        let (message, is_granted) = if random[3] % 3 == 0 {
            drawn.push(fresh);
            (spec::Message::Ask, table.open(time, &name, &Key::from(&fresh)))
        } else {
            let is_granted = table.consume(time, &name, &Key::from(&challenge));
            verdicts[usize::from(is_granted)] += 1;
            let confirmation = spec::Confirmation { challenge, secret: fresh, life: 1 };
            (spec::Message::Confirm(confirmation), is_granted)
        };
        let inputs = spec::Inputs { exports: true, has_room: true, fresh, now };
        let outcome = spec::answer(open[client], &message, &inputs);
        assert_eq!(is_granted, outcome.reply.status == spec::Status::Granted, "step {step}");
        open[client] = outcome.open;
    }
    assert!(verdicts.iter().all(|&count| count > 50), "{verdicts:?}");
}
