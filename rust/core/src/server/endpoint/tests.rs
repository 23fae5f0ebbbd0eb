//! What the vectors cannot show: the nonces that a batch draws itself, and what it leaves behind.

use super::*;
use crate::Secret;
use crate::client_keys::id_of;
use crate::cookie_keys::{CookieKey, KeyRing};
use crate::hybrid::{AddedSecrets, MlKem};
use crate::labels::{self, derive};
use crate::nonce::{self, Prefix};
use crate::packet::Position;
use crate::server::DropReason::{Malformed, NoTunnel};
use crate::server::request::Held;
use crate::server::{Filter, Identities, Outcome, ReplayFilter, Request};
use crate::session::{Answer, MESSAGE, header};
use alloc::collections::BTreeSet;
use alloc::{vec, vec::Vec};
use mctiny_kernels::{Boxes, Decapsulator, Hasher, Seal, hash_public};
use mctiny_params::{
    DEFAULT, NONCE_BYTES, REQUEST_OVERHEAD, TAG_BYTES, TICKET_BYTES, TICKET_POSITION,
};
use mctiny_reference::{keyless, spec_params};

const KEY: [u8; 32] = [3; _];
const COOKIE_KEY_BYTE: u8 = 0x5a;
const PREFIX: Prefix = [4; _];

struct PlainIdentity(Decapsulator);

fn identity() -> PlainIdentity {
    let key = keyless::secret_key(&spec_params(DEFAULT));
    PlainIdentity(Decapsulator::new(&DEFAULT.kem, Backend::best(), &key).unwrap())
}

impl Identities for PlainIdentity {
    fn serves(&self, suite: Suite) -> bool {
        suite == Suite::Plain
    }

    fn suite_of(&self, _hash: &[u8; 32]) -> Option<Suite> {
        Some(Suite::Plain)
    }

    fn mceliece_key(&self, _hash: &[u8; 32]) -> Option<&Decapsulator> {
        Some(&self.0)
    }

    fn added_secrets(&self, _hash: &[u8; 32]) -> Option<&AddedSecrets> {
        None
    }

    fn mlkem(&self) -> &dyn MlKem {
        unreachable!("no identity is hybrid")
    }
}

/// Answers every message, and requires a reply to everything but a piece.
struct Application(ReplayFilter);

impl Host for Application {
    fn report(&mut self, _place: usize, kind: Option<Kind>, outcome: Outcome) {
        assert_eq!(outcome.is_ok(), kind != Some(Kind::Piece), "{kind:?}: {outcome:?}");
    }

    fn with_filter(&mut self, work: &mut dyn FnMut(&mut dyn Filter)) {
        work(&mut self.0);
    }

    fn answer(&mut self, _place: usize, request: Request) {
        assert_eq!(request.message, [0xa5; 900]);
        request.reply(Answer::Message(b"reply"));
    }
}

fn cookie_key() -> CookieKey {
    CookieKey::first(&Secret::from(&[COOKIE_KEY_BYTE; _]))
}

fn ring() -> KeyRing {
    let hasher = &mut Hasher::new(Backend::best()).unwrap();
    let mut ring = KeyRing::new(None, hasher);
    ring.advance(&cookie_key(), hasher);
    ring
}

fn seal(key: &[u8; 32], nonce: [u8; NONCE_BYTES], plaintext: &[u8]) -> Vec<u8> {
    let mut sealed = vec![0; TAG_BYTES + plaintext.len()];
    Boxes::new(Backend::best()).unwrap().seal([Seal {
        key,
        nonce,
        plaintext,
        sealed: &mut sealed,
    }]);
    sealed
}

/// A cookie under the key of [`ring`].
fn cookie(nonce: [u8; NONCE_BYTES], content: &[u8]) -> Vec<u8> {
    let key = hash_public(&[COOKIE_KEY_BYTE; 32]);
    [seal(&key, nonce, content), vec![cookie_key().index_byte()]].concat()
}

/// A query of a plain exchange. The cookies in a piece's are false.
fn query(kind: Kind) -> Vec<u8> {
    let mut body = vec![cookie_key().index_byte(); DEFAULT.query_body_bytes(kind)];
    *body.last_mut().unwrap() = 0;
    let (key, source) = if kind == Kind::Open {
        let sent = keyless::encapsulation(&spec_params(DEFAULT), "query 0");
        (sent.key, [&[0; 32], &sent.ciphertext[..]].concat())
    } else {
        (KEY, cookie(Position::of(Kind::Open).nonce(&PREFIX, Direction::Reply), &[KEY; 2].concat()))
    };
    let nonce = Position::of(kind).nonce(&PREFIX, Direction::Query);
    [seal(&key, nonce, &body), source, nonce.to_vec()].concat()
}

/// Messages under the first tickets that [`application`] has given out.
fn requests(count: usize) -> Vec<Vec<u8>> {
    let (hasher, psk) = (&mut Hasher::new(Backend::best()).unwrap(), Key::default());
    let id = id_of(hasher, &psk);
    let mut body = [&header(MESSAGE, 900)[..], &[1; 16], &[0xa5; 900]].concat();
    body.resize(REQUEST_OVERHEAD + 900 - TAG_BYTES - TICKET_BYTES - NONCE_BYTES, 0);
    let mut filter = filter();
    let request = |_| {
        let content =
            [&KEY[..], id.expose(), &filter.process(), &filter.grant().serial.to_le_bytes()]
                .concat();
        let ticket =
            [&PREFIX[..], &cookie(nonce::join(&PREFIX, TICKET_POSITION), &content)].concat();
        let key = derive(hasher, [labels::SESSION_REQUEST, &KEY, psk.expose(), &ticket]);
        let nonce = Position::of(Kind::Request).nonce(&PREFIX, Direction::Query);
        [seal(key.expose(), nonce, &body), ticket, nonce.to_vec()].concat()
    };
    (0..count).map(request).collect()
}

fn filter() -> ReplayFilter {
    ReplayFilter::new(1024, BATCH, [1; _]).unwrap()
}

fn application() -> Application {
    let mut filter = filter();
    (0..BATCH).for_each(|_| _ = filter.grant());
    Application(filter)
}

/// Handles a batch, lets `look` see the endpoint, and finishes the batch.
fn respond(batch: &[Vec<u8>], entropy: u8, look: impl FnOnce(&mut Endpoint)) -> Endpoint {
    let mut endpoint = Endpoint::new(DEFAULT, Backend::best()).unwrap();
    let host = &mut application();
    let keys = Keys { identities: &identity(), ring: &ring() };
    let batch = Vec::from_iter(batch.iter().map(Vec::as_slice));
    let rest = endpoint.handle(keys, Key::from(&[entropy; _]), &batch, host);
    look(&mut endpoint);
    endpoint.finish(rest, host);
    endpoint
}

/// Whether any of what is not a request's, and whether any of a request's, is left. The kernels' own
/// tests look into the rest of the handler.
fn is_left(endpoint: &mut Endpoint) -> [bool; 2] {
    let mut requests = Vec::new();
    for Held { pending, .. } in &endpoint.requests.held {
        requests.extend([&pending.key.expose()[..], pending.grant.expose()].concat());
    }
    endpoint.replies.rooms().for_each(|(room, length)| requests.extend(&room[*length..]));
    [endpoint.handler.holds_operands(), requests.iter().any(|&byte| byte != 0)]
}

#[test]
fn every_ticket_and_reply_has_a_nonce_of_its_own_from_the_batchs_entropy() {
    let mut seen = BTreeSet::<Prefix>::new();
    for (count, entropy) in [(1, 1), (3, 2), (BATCH, 3), (BATCH, 4)] {
        respond(&requests(count), entropy, |endpoint| {
            for Held { pending, .. } in &endpoint.requests.held[..count] {
                assert!(seen.insert(*pending.grant.expose().first_chunk().unwrap()));
                assert!(seen.insert(pending.reply_prefix));
            }
        });
    }
}

#[test]
fn nothing_of_an_exchange_waits_for_the_application_and_nothing_at_all_outlasts_a_batch() {
    respond(&Kind::PLAIN.map(query), 1, |endpoint| assert_eq!(is_left(endpoint), [false; 2]));
    let batch = [requests(3), Kind::PLAIN.map(query).to_vec()].concat();
    let mut endpoint = respond(&batch, 1, |endpoint| assert_eq!(is_left(endpoint), [false, true]));
    assert_eq!(is_left(&mut endpoint), [false; 2]);
    assert_eq!(endpoint.replies().lengths[..3], [REQUEST_OVERHEAD + 5; 3]);
}

#[test]
fn a_batch_that_was_never_finished_is_erased_by_the_next_and_gets_no_reply() {
    let mut endpoint = respond(&[], 1, |_| ());
    let host = &mut application();
    let keys = Keys { identities: &identity(), ring: &ring() };
    assert!(endpoint.handle(keys, Key::default(), &[&requests(1)[0]], host).has_requests());
    endpoint.respond(keys, Key::default(), &[], host);
    assert_eq!((is_left(&mut endpoint), endpoint.replies().lengths), ([false; 2], [0; BATCH]));
}

#[test]
fn a_tunnels_packet_is_left_to_the_host_whatever_keys_there_are() {
    struct Reports(Vec<(usize, Option<Kind>, Option<DropReason>)>);
    impl Host for Reports {
        fn report(&mut self, place: usize, kind: Option<Kind>, outcome: Outcome) {
            self.0.push((place, kind, outcome.err()));
        }
    }
    let batch = [32, 33, 1232, 1233].map(|length| [&vec![7; length - 2][..], &[0, 10]].concat());
    let reasons = [Malformed, NoTunnel, NoTunnel, Malformed].into_iter().enumerate();
    let expected = Vec::from_iter(reasons.map(|(at, why)| (at, Some(Kind::Tunnel), Some(why))));
    let empty = KeyRing::new(None, &mut Hasher::new(Backend::best()).unwrap());
    for ring in [ring(), empty] {
        let (mut endpoint, host) = (respond(&[], 1, |_| ()), &mut Reports(vec![]));
        let keys = Keys { identities: &identity(), ring: &ring };
        endpoint.respond(keys, Key::default(), &batch.each_ref().map(Vec::as_slice), host);
        assert_eq!((&host.0, endpoint.replies().lengths), (&expected, [0; BATCH]));
    }
}

#[test]
fn a_message_that_the_application_did_not_take_is_delivered_by_its_next_copy() {
    /// It does not serve the client at first.
    struct Hesitant(ReplayFilter, Vec<Result<Nature, DropReason>>);
    impl Host for Hesitant {
        fn report(&mut self, _place: usize, _kind: Option<Kind>, outcome: Outcome) {
            self.1.push(outcome.map(|reply| reply.nature));
        }

        fn serves(&self, _client: usize) -> bool {
            !self.1.is_empty()
        }

        fn with_filter(&mut self, work: &mut dyn FnMut(&mut dyn Filter)) {
            work(&mut self.0);
        }

        fn answer(&mut self, _place: usize, request: Request) {
            request.reply(Answer::Empty);
        }
    }
    let (mut endpoint, host) = (respond(&[], 1, |_| ()), &mut Hesitant(application().0, vec![]));
    let keys = Keys { identities: &identity(), ring: &ring() };
    (0..3).for_each(|_| endpoint.respond(keys, Key::default(), &[&requests(1)[0]], host));
    assert_eq!(host.1, [Err(DropReason::UnknownClient), Ok(Nature::Answer), Ok(Nature::Resent)]);
}
