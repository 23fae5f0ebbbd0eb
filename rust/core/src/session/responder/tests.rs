//! What the vectors cannot show: the nonces that a batch draws itself, and what it leaves behind.

use super::*;
use crate::client::{Channel, Session};
use crate::cookie_keys::CookieKey;
use crate::ms;
use crate::nonce::{self, Direction};
use crate::packet::Position;
use crate::session::is_request;
use alloc::collections::BTreeSet;
use alloc::vec;
use mctiny_kernels::Seal;
use mctiny_params::Kind;
use mctiny_params::{DEFAULT, SESSION_COOKIE_BYTES, Suite};

struct Welcoming;

impl Gate for Welcoming {
    fn serves(&self, _client: usize) -> bool {
        true
    }

    fn admit(&self, _origin: &Origin, _prefix: &Prefix) -> Admission {
        Admission::Fresh
    }

    fn stamp(&self) -> Stamp {
        [1; _]
    }
}

/// A server's keys, and a client that has just ended an exchange with it.
fn after_exchange() -> (KeyRing, Channel) {
    let (mut ring, backend) = (KeyRing::default(), Backend::best());
    ring.advance(&CookieKey::first(&Secret::from(&[2; _])), &mut Hasher::new(backend).unwrap());
    let current = ring.window(Suite::Plain).current().unwrap();
    let mut session =
        Session { key: Key::from(&[3; _]), cookie: [current.index_byte; _], prefix: [4; _] };
    Boxes::new(backend).unwrap().seal([Seal {
        key: current.hashed.expose(),
        nonce: Position::of(Kind::Finish).nonce(&session.prefix, Direction::Reply),
        plaintext: session.key.expose(),
        sealed: &mut session.cookie[..SESSION_COOKIE_BYTES - 1],
    }]);
    let mut channel = Channel::new(DEFAULT, Suite::Plain, backend).unwrap();
    channel.start(ms(0), &session, None);
    (ring, channel)
}

/// Opens and answers `count` requests, and does not finish the batch.
fn answered(count: usize, entropy: u8) -> Responder {
    let (ring, mut channel) = after_exchange();
    let request = |at| channel.request(ms(0), &[at as u8; _], Some(&[0xa5; 900]), 0).unwrap().1;
    let requests: Vec<_> = (0..count).map(request).collect();
    let datagrams = core::array::from_fn(|at| requests.get(at).map(Vec::as_slice));
    let mut responder = Responder::new(Backend::best()).unwrap();
    responder
        .open(&ring, &Welcoming, Key::from(&[entropy; _]), &datagrams, |_, why| panic!("{why:?}"));
    for at in 0..count {
        assert_eq!(responder.request(at).unwrap().message, [0xa5; 900]);
        responder.answer(at, Answer::Message(b"reply"));
    }
    responder
}

#[test]
fn every_cookie_and_reply_has_a_nonce_of_its_own_from_the_batchs_entropy() {
    let mut seen = BTreeSet::<Prefix>::new();
    for (count, entropy) in [(1, 1), (3, 2), (Responder::PLACES, 3), (Responder::PLACES, 4)] {
        for Place { pending, .. } in &answered(count, entropy).places[..count] {
            assert!(seen.insert(*pending.cookie.expose().first_chunk().unwrap()));
            assert!(seen.insert(pending.reply_prefix));
        }
    }
}

#[test]
fn a_finished_batch_leaves_no_message_and_no_key() {
    let (mut responder, mut rooms) = (answered(3, 1), vec![([0; MAX_DATAGRAM_BYTES], 0); 3]);
    responder.finish(rooms.iter_mut().map(|(room, length)| (&mut room[..], length)));
    assert!(rooms.iter().all(|(_, length)| *length == crate::session::OVERHEAD_BYTES + 5));
    for Place { body, content, pending, .. } in &responder.places {
        let held: [&[u8]; _] =
            [body, content.expose(), pending.key.expose(), pending.cookie.expose()];
        assert!(held.concat().iter().all(|&byte| byte == 0));
    }
}

#[test]
fn only_a_requests_position_bytes_mark_it_as_one() {
    let request = after_exchange().1.request(ms(0), &[0; _], None, 0).unwrap().1;
    assert!(is_request(&request) && nonce::REQUESTS.iter().all(|position| is_request(position)));
    for other in [&[][..], &[4], &nonce::SESSION_REPLY, &nonce::CHUNK_QUERY, &[0, 0]] {
        assert!(!is_request(other), "{other:?}");
    }
}
