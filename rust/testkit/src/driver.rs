//! The driver's parties, from the spec's values.

use mctiny::client::KeyPair;
use mctiny::identity::SecretIdentity;
use mctiny::kem::{PublicKey, SecretKey};
use mctiny::mlkem::MlKem768;
use mctiny::state::LongTermKeys;
use mctiny::{Backend, Key, Params, Secret};
use mctiny_core::Kind;
use mctiny_core::client::{Exchange, HybridOpening, Opening};
use mctiny_core::cookie_keys::{CookieKey, KeyRing};
use mctiny_core::kernels::{Hasher, hash_public};
use mctiny_core::labels::psk_packet_key;
use mctiny_core::packet::Position;
use mctiny_core::server::{BATCH, Dictated, DropReason, Endpoint, Keys, Outcome};
use mctiny_reference::exchange::Client;
use mctiny_spec::packet::Kind as Step;
use mctiny_spec::rotation::CookieKeys;
use mctiny_spec::server::Randomness;
use std::sync::Arc;

/// A reply and the session key with it.
pub type Answer = Result<(Vec<u8>, Option<[u8; 32]>), DropReason>;

/// The identities with these files.
pub fn identities(params: &'static Params, files: &[&mctiny_spec::kem::KeyPair]) -> LongTermKeys {
    let keys = files.iter().map(|files| {
        let secret = SecretIdentity::from_bytes(params, &files.secret_key).unwrap();
        (hash_public(&files.public_key), Arc::new(secret.prepare()))
    });
    LongTermKeys::new(params, keys.collect())
}

/// The same cookie keys, under a pre-shared key if there is one.
pub fn ring(keys: &CookieKeys, psk: Option<[u8; 32]>) -> KeyRing {
    fill(
        KeyRing::new(
            psk.map(|psk| Key::from(&psk)).as_ref(),
            &mut Hasher::new(Backend::best()).unwrap(),
        ),
        keys,
    )
}

pub(crate) fn fill(mut ring: KeyRing, keys: &CookieKeys) -> KeyRing {
    let mut hasher = Hasher::new(Backend::best()).unwrap();
    for key in keys.slots.iter().flatten().chain([&keys.current]) {
        let stored = Secret::from_slice(&[&key.secret[..], &[key.index]].concat()).unwrap();
        ring.advance(&CookieKey::from_bytes(&stored).unwrap(), &mut hasher);
    }
    ring
}

/// The same client.
pub fn exchange(params: &Params, backend: Backend, client: &Client) -> Exchange<KeyPair> {
    let public = PublicKey::from_bytes(&params.kem, &client.key_pair.public_key).unwrap();
    let pair =
        KeyPair(public, SecretKey::from_bytes(&params.kem, &client.key_pair.secret_key).unwrap());
    let mut packet_key = Key::from(&client.opening.key);
    if let Some(psk) = &client.psk {
        packet_key = psk_packet_key(&mut Hasher::new(backend).unwrap(), &psk.into(), &packet_key);
    }
    let server_key_hash = hash_public(client.server);
    let (ciphertext, prefix) = (client.opening.ciphertext.clone(), client.prefix);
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

/// What becomes of each datagram of a batch, if every draw gives `drawn`, whose seed must be valid.
pub fn answer(
    server: &mut Endpoint,
    keys: Keys,
    drawn: Randomness,
    batch: &[&[u8]],
) -> Vec<Answer> {
    let mut answers = vec![None; batch.len()];
    let (reply_prefix, seeds) = (drawn.prefix, vec![Key::from(&drawn.seed)]);
    for (batch, answers) in batch.chunks(BATCH).zip(answers.chunks_mut(BATCH)) {
        server.dictate(vec![
            Dictated { reply_prefix, seeds: seeds.clone(), ..Dictated::default() };
            BATCH
        ]);
        server.respond(keys, Key::default(), batch, &mut |index: usize, outcome: Outcome| {
            let answer = outcome
                .map(|reply| (reply.datagram.to_vec(), reply.session_key.map(|key| *key.expose())));
            assert!(answers[index].replace(answer).is_none(), "delivered twice");
        });
    }
    answers.into_iter().map(|answer| answer.expect("delivered")).collect()
}
