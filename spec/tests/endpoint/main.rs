//! What only the whole server has: named keys, the chain's next key, sessions, puzzles,
//! downloads and tunnels.

mod names;
mod puzzles;
mod sessions;
mod tunnels;

use mctiny_reference::exchange::{Client, Outcome};
use mctiny_reference::hybrid::Server;
use mctiny_reference::{expand, expand_array, identity, inputs, seeds_until_valid};
use mctiny_spec::bytes::{Key, concat};
use mctiny_spec::client::{self, Connection, Session};
use mctiny_spec::cookie::{CookieError, Secrets, open_cookie0, seal_cookie0};
use mctiny_spec::endpoint::{Inputs, Keys, respond_or_drop};
use mctiny_spec::kem::{Form, KeyPair, generate_key_pair};
use mctiny_spec::packet::{Kind, classify};
use mctiny_spec::psk::Clients;
use mctiny_spec::rotation::{
    CookieKey, CookieKeys, WINDOW, first_keys, only, rotate_chain, rotate_fresh, with_next,
};
use mctiny_spec::server::DropReason::{self, *};
use mctiny_spec::server::Randomness;
use mctiny_spec::session::client::{Channel, accept, request, start};
use mctiny_spec::session::{Answer, NO_PSK, TicketKind};
use mctiny_spec::shake::hash;
use mctiny_spec::{Params, download};
use std::sync::LazyLock;

const TOY: Params = Params { m: 7, n: 100, t: 3, confirmation: false, x: 24, y: 9, v: 2 };
const PSKS: [Key; 3] = [[1; 32], [2; 32], [3; 32]];

/// One McEliece key serves for both identities and for the client.
static PAIR: LazyLock<KeyPair> =
    LazyLock::new(|| generate_key_pair(&TOY, Form::Systematic, &[7; 32]).unwrap());
static HYBRID: LazyLock<Server> = LazyLock::new(|| Server::new(&TOY, &PAIR, "hybrid"));

/// H(L(name), parts), written out a second time.
fn labelled(name: &str, parts: &[&[u8]]) -> Key {
    hash(&concat(format!("mctiny {name:\0<25}").as_bytes(), &parts.concat()))
}

fn server(clients: Clients) -> Keys {
    Keys {
        plain: vec![identity(&PAIR)],
        hybrid: vec![HYBRID.secret.clone()],
        public_keys: vec![expand("public key", 1500)],
        records: vec![],
        clients,
        cookie_keys: first_keys(&expand_array("s")),
    }
}

fn drawn() -> Inputs {
    let seed = seeds_until_valid(&TOY, "E").pop().unwrap();
    inputs(Randomness { seed, prefix: expand_array("M") })
}

fn respond(keys: &Keys, datagram: &[u8]) -> Result<Vec<u8>, DropReason> {
    respond_or_drop(&TOY, keys, &drawn(), datagram)
}

/// An exchange with the identity that has this public key, and its queries.
fn run(keys: &Keys, public_key: &[u8], psk: Option<Key>) -> (Outcome, Vec<Vec<u8>>) {
    let client = Client::new(&TOY, public_key, &PAIR, psk, "client");
    let outcome = client.run(|_, query| respond(keys, &query).unwrap());
    let queries = outcome.packets.iter().map(|(_, [query, _])| query.clone()).collect();
    (outcome, queries)
}

fn run_plain(keys: &Keys, psk: Option<Key>) -> (Outcome, Vec<Vec<u8>>) {
    run(keys, &PAIR.public_key, psk)
}

fn run_hybrid(keys: &Keys, psk: Option<Key>) -> (Session, Vec<Vec<u8>>) {
    let (outcome, queries) = run(keys, &HYBRID.files.public_key, psk);
    (outcome.session, queries)
}

/// One request with room for 10 bytes, and what the client makes of the reply.
fn ask(
    keys: &Keys,
    inputs: &Inputs,
    channel: &Channel,
    message: Option<&[u8]>,
) -> Result<(Channel, Answer), DropReason> {
    let message = message.map(|bytes| mctiny_reference::session::message(bytes, "message"));
    let datagram = request(channel, &[9; _], message.as_ref(), 10).unwrap();
    let reply = respond_or_drop(&TOY, keys, inputs, &datagram)?;
    assert!(reply.len() <= datagram.len());
    Ok(accept(channel, &[9; _], &reply).unwrap())
}

#[test]
fn every_cookie_of_a_replica_that_is_one_key_ahead_opens_under_the_next_key() {
    for (clients, psk) in [
        (Clients::Anyone, None),
        (Clients::Shared(PSKS[0]), Some(PSKS[0])),
        (Clients::Named(PSKS.into()), Some(PSKS[1])),
    ] {
        let behind = server(clients);
        let ring = behind.cookie_keys;
        let knowing = Keys { cookie_keys: with_next(&ring), ..behind.clone() };
        let ahead = Keys { cookie_keys: rotate_chain(&ring), ..behind.clone() };
        let further = Keys { cookie_keys: rotate_chain(&ahead.cookie_keys), ..behind.clone() };
        let queries = |keys| {
            let ((plain, first), (hybrid, second)) = (run_plain(keys, psk), run_hybrid(keys, psk));
            let secret = psk.unwrap_or(NO_PSK);
            let channel = start(&plain.session, TicketKind::Plain, &secret);
            let later = ask(keys, &drawn(), &channel, None).unwrap().0;
            let channels = [channel, later, start(&hybrid, TicketKind::Hybrid, &secret)];
            let requests = channels.map(|channel| request(&channel, &[0; _], None, 0).unwrap());
            [&first[1..], &second[1..], &requests].concat()
        };
        for query in queries(&ahead) {
            assert!(respond(&knowing, &query).is_ok());
            assert_eq!(respond(&behind, &query), Err(UnknownCookieKey));
        }
        for query in queries(&further) {
            assert_eq!(respond(&knowing, &query), Err(UnknownCookieKey));
        }
        // The next key seals nothing, so it changes no byte of an exchange.
        assert_eq!(queries(&knowing), queries(&behind));
    }
}

#[test]
fn one_query_may_hold_cookies_of_the_next_key_and_of_the_oldest() {
    let old = server(Clients::Anyone);
    let (outcome, _) = run_plain(&old, None);
    let ring = (1..WINDOW).fold(old.cookie_keys, |ring, _| rotate_chain(&ring));
    let Connection { packet_key, prefix, .. } = outcome.connection;
    let secrets = Secrets { packet_key, seed: drawn().randomness.seed };
    let cookie = seal_cookie0(&rotate_chain(&ring), &prefix, &secrets);
    let connection = Connection { packet_key, prefix, cookie };
    let query = client::query2(&TOY, &connection, &outcome.block_cookies, 0);
    let at = |cookie_keys| respond(&Keys { cookie_keys, ..old.clone() }, &query);
    let reply = at(with_next(&ring)).unwrap();
    let (renewed, _) = client::accept_reply2(&TOY, &connection, 0, &reply).unwrap();
    assert_eq!(renewed.cookie, seal_cookie0(&ring, &prefix, &secrets));
    assert!(at(ring).is_err() && at(rotate_chain(&ring)).is_err());
}

#[test]
fn the_next_key_and_the_one_in_its_slot_may_share_an_index_byte() {
    let key = |secret, index| CookieKey { secret: [secret; 32], index };
    let keys = CookieKeys { next: Some(key(2, 5)), ..only(key(1, 5)) };
    let secrets = Secrets { packet_key: [3; 32], seed: [4; 32] };
    let open = |key| open_cookie0(&keys, &[0; _], &seal_cookie0(&only(key), &[0; _], &secrets));
    assert_eq!([key(1, 5), key(2, 5)].map(open), [Ok(secrets); 2]);
    assert_eq!(open(key(3, 5)), Err(CookieError::Forged));
    assert_eq!(open(key(2, 5 + 8)), Err(CookieError::UnknownKey));
}

#[test]
fn a_rotation_forgets_the_next_key() {
    let ring = first_keys(&expand_array("s"));
    assert_eq!(rotate_chain(&with_next(&ring)), rotate_chain(&ring));
    assert_eq!(rotate_fresh(&with_next(&ring), &[1; _]).next, None);
}

#[test]
fn sessions_and_downloads_need_no_identity() {
    let keys = server(Clients::Anyone);
    let (outcome, queries) = run_plain(&keys, None);
    let retired = Keys { plain: vec![], hybrid: vec![], ..keys };
    assert!(queries.iter().all(|query| respond(&retired, query) == Err(UnknownIdentity)));
    assert_eq!(respond(&retired, &[]), Err(Malformed));
    let channel = start(&outcome.session, TicketKind::Plain, &NO_PSK);
    assert_eq!(ask(&retired, &drawn(), &channel, None).unwrap().1, Answer::Empty);

    let key = &retired.public_keys[0];
    let chunk = |name, offset| respond(&retired, &download::query(&name, offset, &[0; _], 1232));
    let chunks = [0, 1200]
        .map(|offset| download::accept(&[0; _], 1232, &chunk(hash(key), offset).unwrap()).unwrap());
    assert_eq!(download::assemble(&hash(key), &chunks).as_ref(), Some(key));
    assert_eq!([chunk(hash(key), 1500), chunk([0; _], 0)], [Err(NoChunk), Err(NoChunk)]);
}

#[test]
fn a_padded_kind_has_exactly_the_lengths_of_the_manual() {
    let keys = server(Clients::Anyone);
    for (domain, kind, shortest) in [
        (4, Kind::Request(TicketKind::Plain), 168),
        (5, Kind::Request(TicketKind::Hybrid), 168),
        (6, Kind::Request(TicketKind::Cookie), 168),
        (8, Kind::Chunk, 60),
        (10, Kind::Tunnel, 33),
    ] {
        for length in 2..1300 {
            let datagram = concat(&vec![keys.cookie_keys.current.index; length - 2], &[0, domain]);
            let expected = (shortest..=1232).contains(&length).then_some(kind);
            assert_eq!(classify(&TOY, &datagram).ok().map(|packet| packet.kind), expected);
            assert!(respond(&keys, &datagram).is_err());
        }
    }
}
