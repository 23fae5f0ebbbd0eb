//! The driver's parties, from the spec's values.

use mctiny::client::KeyPair;
use mctiny::kem::{PublicKey, SecretKey};
use mctiny::mlkem::MlKem768;
use mctiny::{Backend, Key, Kind, Params, Secret, Suite};
use mctiny_core::client::{Channel, Exchange, HybridOpening, Opening, Session};
use mctiny_core::client_keys::{ClientKeys, name_psk, psk_packet_key};
use mctiny_core::cookie_keys::{CookieKey, KeyRing};
use mctiny_core::kernels::{Hasher, hash_public};
use mctiny_core::packet::Position;
use mctiny_core::session::Answer;
use mctiny_reference::{exchange::Client, vectors::cookie_key_bytes};
use mctiny_spec::packet::Kind as Step;
use mctiny_spec::session::{self as spec, TicketKind};
use mctiny_spec::{psk::Clients, rotation};
use std::time::Duration;

pub fn cookie_key(key: &rotation::CookieKey) -> CookieKey {
    CookieKey::from_bytes(&Secret::from_slice(&cookie_key_bytes(key)).unwrap()).unwrap()
}

/// The same cookie keys, for a server of these clients.
pub fn ring(backend: Backend, keys: &rotation::CookieKeys, clients: &Clients) -> KeyRing {
    let hasher = &mut Hasher::new(backend).unwrap();
    let mut ring = match clients {
        Clients::Anyone => KeyRing::new(None, hasher),
        Clients::Shared(psk) => KeyRing::new(Some(&psk.into()), hasher),
        Clients::Named(psks) => {
            let psks = Vec::from_iter(psks.iter().map(Key::from));
            KeyRing::named(ClientKeys::new(&Vec::from_iter(&psks), &[7; _], hasher).into())
        }
    };
    for key in keys.slots.iter().flatten().chain([&keys.current]) {
        ring.advance(&cookie_key(key), hasher);
    }
    keys.next.iter().for_each(|key| ring.expect_next(&cookie_key(key), hasher));
    ring
}

/// The same client.
pub fn exchange(params: &Params, backend: Backend, client: &Client) -> Exchange<KeyPair> {
    let public = PublicKey::from_bytes(&params.kem, &client.key_pair.public_key).unwrap();
    let pair = KeyPair::from((
        public,
        SecretKey::from_bytes(&params.kem, &client.key_pair.secret_key).unwrap(),
    ));
    let (mut packet_key, mut prefix) = (Key::from(&client.opening.key), client.prefix);
    if let Some(psk) = &client.psk {
        let (hasher, psk) = (&mut Hasher::new(backend).unwrap(), &psk.into());
        name_psk(hasher, psk, &packet_key, &mut prefix);
        packet_key = psk_packet_key(hasher, psk, &packet_key);
    }
    let server_key_hash = hash_public(client.server);
    let ciphertext = client.opening.ciphertext.clone();
    let opening = Opening { server_key_hash, ciphertext, packet_key, prefix };
    let Some(server) = &client.hybrid else {
        return Exchange::new(params, backend, opening, pair).unwrap();
    };
    let added = HybridOpening {
        mlkem: &MlKem768,
        mlkem_key: server.mlkem[..].try_into().unwrap(),
        x25519_key: &server.x25519,
        opening_scalar: Key::from(&client.opening_scalar),
        reopening_random: Key::from(&client.reopening_random),
        deposit_random: Key::from(&client.deposit_random),
        combining_scalar: Key::from(&client.combining_scalar),
    };
    Exchange::hybrid(params, backend, opening, added, pair).unwrap()
}

/// The driver's name for a step.
pub fn position(step: Step) -> Position {
    match step {
        Step::Open => Position::of(Kind::Open),
        Step::Reopen => Position::of(Kind::Reopen),
        Step::Block(i, j) => Position::block(i as u8, j as u8),
        Step::Piece(p) => Position::piece(p as u8),
        Step::Offer => Position::of(Kind::Offer),
        Step::Deposit => Position::of(Kind::Deposit),
        Step::Combine => Position::of(Kind::Combine),
        Step::Finish => Position::of(Kind::Finish),
        _ => panic!("an exchange has no {step:?}"),
    }
}

/// The same end of an exchange.
fn session(end: &mctiny_spec::client::Session) -> Session {
    let cookie = end.cookie[..].try_into().unwrap();
    Session { key: Key::from(&end.key), cookie, prefix: end.prefix }
}

/// A client whose session starts at the time 0.
pub fn channel(
    backend: Backend,
    kind: TicketKind,
    end: &mctiny_spec::client::Session,
    psk: &[u8; 32],
) -> Channel {
    let suite = if kind == TicketKind::Hybrid { Suite::Hybrid } else { Suite::Plain };
    let mut channel = Channel::new(crate::SMALL, suite, backend).unwrap();
    channel.start(Duration::ZERO, &session(end), Some(&Key::from(psk)));
    channel
}

/// The spec's form of an answer.
pub fn owned(answer: Answer) -> spec::Answer {
    match answer {
        Answer::Message(bytes) => spec::Answer::Message(bytes.into()),
        Answer::Empty => spec::Answer::Empty,
        Answer::Elsewhere => spec::Answer::Elsewhere,
        Answer::TooLong(length) => spec::Answer::TooLong(length),
        Answer::Lost => spec::Answer::Lost,
        Answer::Forgotten => spec::Answer::Forgotten,
    }
}
