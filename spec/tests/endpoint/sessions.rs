//! Requests and their tickets.

use super::*;
use mctiny_reference::session::{self, message, open};
use mctiny_reference::theft::{Ticket, with_ticket};
use mctiny_reference::{flip_bit, json::Fields, server_keys, vectors};
use mctiny_spec::endpoint::{Admission, Suite, cookie_keys, is_delivered, session_keys};
use mctiny_spec::psk::psk_id;
use mctiny_spec::secretbox;

const HELLO: Option<&[u8]> = Some(b"hello");

fn own() -> Inputs {
    session::inputs("own", "reply")
}

/// A server of named keys, and the first and the second ticket of its client with `PSKS[1]`.
fn started() -> (Keys, [Channel; 2]) {
    let keys = server(Clients::Named(PSKS.into()));
    let first = start(&run_plain(&keys, Some(PSKS[1])).0.session, TicketKind::Plain, &PSKS[1]);
    let later = ask(&keys, &session::inputs("own", "start"), &first, None).unwrap().0;
    (keys, [first, later])
}

fn hello(channel: &Channel, prefix: u8, room: usize) -> Vec<u8> {
    request(channel, &[prefix; _], Some(&message(b"hello", "message")), room).unwrap()
}

/// The formulas of docs/protocol.md, written out a second time from the primitives alone.
#[test]
fn the_packets_are_those_of_the_manual() {
    let ae = |parts: &[&[u8]], prefix: &[u8], position: [u8; 2], key: &Key| {
        secretbox::seal(&parts.concat(), &concat(prefix, &position).try_into().unwrap(), key)
    };
    let (keys, psk) = (server(Clients::Named(PSKS.into())), PSKS[1]);
    let (end, _) = run_hybrid(&keys, Some(psk));
    let (id, current) = (&labelled("psk id", &[&psk])[..16], keys.cookie_keys.current);
    let s = labelled("named cookie key", &[&current.secret]);
    let name = ae(&[id], &end.prefix, [1, 7], &labelled("session name", &[&end.key]));
    let (mut k, mut ticket) = (end.key, [&end.cookie[..], &end.prefix, &name].concat());
    let mut channel = start(&end, TicketKind::Hybrid, &psk);
    for (domain, said) in [(5, &[2, 0, 0][..]), (6, &[0, 2, 0, b'h', b'i'])] {
        let (r, sent) = ([domain; 22], message(b"hello", "message"));
        let key = labelled("session request", &[&k, &psk, &ticket]);
        let sealed = ae(&[&[0, 5, 0], &sent.id, b"hello", &[0; 8]], &r, [0, domain], &key);
        let datagram = request(&channel, &r, Some(&sent), 7).unwrap();
        assert_eq!(datagram, [&sealed[..], &ticket, &r, &[0, domain]].concat());
        assert_eq!((ticket.len(), datagram.len()), (103, 168 + 7));

        let answer = Answer::Message(b"hi".into());
        let inputs = Inputs { answer, ..session::inputs("own", &domain.to_string()) };
        let (c, fresh, grant) = (inputs.cookie_prefix, inputs.randomness.prefix, inputs.grant);
        let key = labelled("session reply", &[&key, &r]);
        k = labelled("session step", &[&key, &c]);
        let content = ae(&[&k, id, &grant.stamp], &c, [1, 7], &hash(&s));
        ticket = [&c[..], &content, &[current.index]].concat();
        let sealed = ae(&[&ticket, &grant.stamp[..8], &[grant.life], said], &fresh, [1, 6], &key);
        let reply = respond_or_drop(&TOY, &keys, &inputs, &datagram).unwrap();
        assert_eq!(reply, [&sealed[..], &r[..13], &fresh, &[1, 6]].concat());

        channel = accept(&channel, &r, &reply).unwrap().0;
        assert_eq!(
            (channel.process.as_deref(), channel.life),
            (Some(&grant.stamp[..8]), grant.life)
        );
    }
}

#[test]
fn only_a_message_on_an_unused_ticket_of_this_process_is_delivered() {
    let (keys, [first, later]) = started();
    let said = Answer::Message(vec![1]);
    for (admission, on_own_ticket) in [
        (Admission::Fresh, Ok(said.clone())),
        (Admission::Working, Err(Replay)),
        (Admission::Kept(vec![]), Ok(Answer::Lost)),
        (Admission::Lost, Ok(Answer::Lost)),
        (Admission::Forgotten, Ok(Answer::Forgotten)),
    ] {
        for (process, channel, expected) in [
            ("own", &later, on_own_ticket),
            ("own", &first, Ok(Answer::Elsewhere)),
            ("other", &later, Ok(Answer::Elsewhere)),
        ] {
            let (admission, answer) = (admission.clone(), said.clone());
            let inputs = Inputs { admission, answer, ..session::inputs(process, "reply") };
            let answer = |message| ask(&keys, &inputs, channel, message).map(|(_, it)| it);
            assert_eq!([answer(HELLO), answer(None)], [expected.clone(), Ok(Answer::Empty)]);

            let keep_alive = request(channel, &[9; _], None, 0).unwrap();
            let opened = |datagram: Vec<u8>| open(&session_keys(&keys), &datagram).unwrap();
            let delivered =
                [hello(channel, 9, 0), keep_alive].map(|it| is_delivered(&inputs, &opened(it)));
            assert_eq!(delivered, [expected == Ok(said.clone()), false]);
        }
    }
}

#[test]
fn an_answer_is_sent_only_if_it_fits_the_room() {
    let (keys, [_, later]) = started();
    let bytes = |length| Answer::Message(vec![1; length]);
    for (answer, expected) in [
        (bytes(10), bytes(10)),
        (bytes(11), Answer::TooLong(11)),
        (bytes(70_000), Answer::TooLong(0xffff)),
        (Answer::TooLong(70_000), Answer::TooLong(0xffff)),
        (Answer::Empty, Answer::Empty),
    ] {
        assert_eq!(ask(&keys, &Inputs { answer, ..own() }, &later, HELLO).unwrap().1, expected);
    }
}

#[test]
fn a_kept_reply_is_sent_again_only_for_its_r_and_to_a_request_as_long() {
    let (keys, [_, later]) = started();
    let first = Inputs { answer: Answer::Message(vec![1; 10]), ..own() };
    let kept = respond_or_drop(&TOY, &keys, &first, &hello(&later, 9, 10)).unwrap();
    let inputs =
        Inputs { admission: Admission::Kept(kept.clone()), ..session::inputs("own", "again") };
    let again =
        |prefix, room| respond_or_drop(&TOY, &keys, &inputs, &hello(&later, prefix, room)).unwrap();
    assert_eq!([again(9, 10), again(9, 11)], [kept.clone(), kept]);
    for (prefix, room) in [(9, 9), (8, 10)] {
        assert_eq!(accept(&later, &[prefix; _], &again(prefix, room)).unwrap().1, Answer::Lost);
    }
}

#[test]
fn a_request_with_any_bit_changed_is_dropped() {
    let (keys, channels) = started();
    for real in channels.iter().map(|channel| hello(channel, 9, 0)) {
        assert!(respond(&keys, &real).is_ok());
        assert!((0..8 * real.len()).all(|bit| respond(&keys, &flip_bit(&real, bit)).is_err()));
    }
}

#[test]
fn the_name_in_a_first_ticket_cannot_be_altered() {
    let (keys, [first, _]) = started();
    // Without its tag, this would turn one client's id into another's.
    let difference = mctiny_spec::bytes::xor(&psk_id(&PSKS[1]), &psk_id(&PSKS[0]));
    let mut ticket = first.ticket.clone();
    ticket.iter_mut().rev().zip(difference.iter().rev()).for_each(|(byte, flip)| *byte ^= flip);
    assert_eq!(respond(&keys, &with_ticket(&hello(&first, 9, 0), &ticket)), Err(BadCookie));
}

#[test]
fn a_recorded_request_does_not_open_with_the_ticket_from_a_replayed_exchange() {
    let keys = server(Clients::Anyone);
    let client = Client::new(&TOY, &HYBRID.files.public_key, &PAIR, None, "client");
    let mut outcome = client.run(|_, query| respond(&keys, &query).unwrap());
    let (end, [combine, _]) = (outcome.session.clone(), outcome.packets.pop().unwrap().1);
    let again = respond_or_drop(&TOY, &keys, &own(), &combine).unwrap();
    client.accept(&mut outcome, Kind::Combine, &again).unwrap();
    assert_eq!(outcome.session.key, end.key);

    let [first, second] = [end, outcome.session].map(|it| start(&it, TicketKind::Hybrid, &NO_PSK));
    assert!(respond(&keys, &hello(&second, 9, 0)).is_ok());
    assert_eq!(respond(&keys, &with_ticket(&hello(&first, 9, 0), &second.ticket)), Err(BadRequest));
}

#[test]
fn the_thief_of_a_cookie_key_can_neither_make_a_request_nor_revive_one() {
    let (keys, [_, later]) = started();
    let stolen = &cookie_keys(&keys, Suite::Plain).current;
    let ticket = Ticket::open(stolen, &later.ticket);
    let restamped = Ticket { stamp: own().grant.stamp.into(), ..ticket.clone() };
    for forged in [&restamped, &Ticket { prefix: [6; _], ..ticket.clone() }] {
        let joined = with_ticket(&hello(&later, 9, 0), &forged.seal(stolen));
        assert_eq!(respond(&keys, &joined), Err(BadRequest));
    }
    for ticket in [&ticket, &restamped] {
        let with = |psk| respond(&keys, &hello(&ticket.channel(stolen, &psk), 9, 0)).err();
        assert_eq!(
            [NO_PSK, PSKS[0], PSKS[1]].map(with),
            [Some(BadRequest), Some(BadRequest), None]
        );
    }
}

#[test]
fn each_reply_to_a_replay_brings_another_key() {
    let (keys, [_, later]) = started();
    let stolen = &cookie_keys(&keys, Suite::Plain).current;
    let key = |channel: &Channel| Ticket::open(stolen, &channel.ticket).key;
    let next = |label| key(&ask(&keys, &session::inputs("own", label), &later, None).unwrap().0);
    assert_eq!(std::collections::BTreeSet::from([key(&later), next("a"), next("b")]).len(), 3);
}

#[test]
fn a_request_has_a_whole_id_and_at_most_1232_bytes() {
    let (_, [_, later]) = started();
    let length = |sent, room| request(&later, &[0; _], Some(&sent), room).map(|it| it.len());
    let of = |length| message(&vec![0; length], "message");
    assert_eq!([length(of(1064), 0), length(of(0), 1064)], [Some(1232); 2]);
    assert_eq!([length(of(1065), 0), length(of(0), 1065)], [None; 2]);
    assert_eq!(length(mctiny_spec::session::Message { id: vec![0; 15], ..of(1) }, 0), None);
}

#[test]
fn the_vectors_hold_all_that_a_reply_depends_on() {
    let file = vectors::file(vectors::SESSIONS);
    let sessions = vectors::cases(&file, "sessions").iter();
    let steps = sessions.flat_map(|it| it.list("steps").iter().map(move |step| (it, step)));
    for (owner, case) in
        steps.chain(vectors::cases(&file, "server_cases").iter().map(|it| (it, it)))
    {
        let ring = vectors::cookie_keys(&file, case.number("rotations"));
        let keys = server_keys(vectors::clients(&owner["server"]), &ring);
        let outcome =
            respond_or_drop(&TOY, &keys, &vectors::request_inputs(case), &case.bytes("request"));
        assert_eq!(
            outcome.map_err(vectors::reason_name),
            vectors::outcome(case),
            "{}",
            owner["name"]
        );
    }
}
