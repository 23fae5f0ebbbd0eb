//! The premises of the completion theorems can hold: real keys of toy size meet each of them, at a
//! server of both suites, and the runs end as the theorems say.

mod toy;

use mctiny_reference::hybrid;
use mctiny_reference::{encapsulate, expand_array, identity, inputs, seeds_until_valid};
use mctiny_spec::bytes::Key;
use mctiny_spec::cookie::{open_cookie0, open_session_cookie};
use mctiny_spec::endpoint::{Keys, Suite, cookie_keys};
use mctiny_spec::honest::{self, Client, HybridRandomness, Server};
use mctiny_spec::hybrid::{cookie, schedule};
use mctiny_spec::kem::{self, KeyPair};
use mctiny_spec::psk::{self, Clients};
use mctiny_spec::rotation::{find, first_keys, rotate_chain, with_next};
use mctiny_spec::server::Randomness;
use mctiny_spec::x25519::{public_key, x25519};
use mctiny_spec::{Params, mlkem};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use toy::{key_pair, toy_params};

const PSK: Key = [1; 32];
const OTHER_PSK: Key = [2; 32];

/// Whom a server may serve, each with the key of a client that it serves.
fn policies() -> [(Clients, Option<Key>); 3] {
    [
        (Clients::Anyone, None),
        (Clients::Shared(PSK), Some(PSK)),
        (Clients::Named(vec![OTHER_PSK, PSK]), Some(PSK)),
    ]
}

/// The two sides of an exchange. The server's identities of both suites have one McEliece key.
struct Parties {
    mceliece: KeyPair,
    hybrid: hybrid::Server,
    server: Server,
    client: Client,
}

/// Parties that meet `server_is_ready`, `client_is_ready` and `is_held`.
fn parties(params: &Params, label: &str) -> Parties {
    let (mceliece, own) = (key_pair(params, label), key_pair(params, &format!("{label}/client")));
    for pair in [&mceliece, &own] {
        assert_mceliece_is_correct(params, pair, label);
    }
    let hybrid = hybrid::Server::new(params, &mceliece, label);
    let ring = with_next(&rotate_chain(&first_keys(&expand_array(label))));
    assert_eq!(find(&ring, ring.current.index), Some(ring.current));
    let keys = Keys {
        plain: vec![identity(&own), identity(&mceliece)],
        hybrid: vec![hybrid::Server::new(params, &own, label).secret, hybrid.secret.clone()],
        public_keys: vec![],
        records: vec![],
        clients: Clients::Anyone,
        cookie_keys: ring,
    };
    let draw = |number| {
        let label = format!("{label}/{number}");
        let seed = *seeds_until_valid(params, &label).last().unwrap();
        inputs(Randomness { seed, prefix: expand_array(&label) })
    };
    let inputs = (0..honest::upload_queries(params) + 5).map(draw).collect();
    let (random, _) = encapsulate(params, &mceliece.public_key, label);
    let client = Client { psk: None, key_pair: own, random, prefix: expand_array(label) };
    Parties { mceliece, hybrid, server: Server { keys, inputs }, client }
}

/// The part of `is_served` that is a matter of chance: no earlier key has the client's id.
#[test]
fn the_named_keys_have_different_ids() {
    assert_eq!(psk::find_psk(&[OTHER_PSK, PSK], &psk::psk_id(&PSK)), Some(1));
}

/// The premise is about every encapsulation, and this tries four.
fn assert_mceliece_is_correct(params: &Params, pair: &KeyPair, label: &str) {
    for attempt in 0..4 {
        let (_, sent) = encapsulate(params, &pair.public_key, &format!("{label}/{attempt}"));
        let found = kem::decapsulate_explicitly(params, &pair.secret_key, &sent.ciphertext);
        assert_eq!(found, Ok(Some(sent.key)));
    }
}

fn assert_mlkem_is_correct(seed: &mlkem::Seed, random: &Key) {
    let pair = mlkem::key_gen(seed);
    assert_eq!(pair.encapsulation_key.len(), mlkem::ENCAPSULATION_KEY_BYTES);
    let sent = mlkem::encaps(&pair.encapsulation_key, random).unwrap();
    assert_eq!(sent.ciphertext.len(), mlkem::CIPHERTEXT_BYTES);
    assert_eq!(mlkem::decaps_internal(&pair.decapsulation_key, &sent.ciphertext), sent.key);
}

fn assert_x25519_is_correct(a: &Key, b: &Key) {
    assert_eq!(x25519(a, &public_key(b)), x25519(b, &public_key(a)));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4,
        rng_seed: RngSeed::Fixed(2026),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    #[test]
    fn real_keys_meet_the_plain_premises(params in toy_params(), label in "[a-z]{8}") {
        let Parties { mceliece, mut server, mut client, .. } = parties(&params, &label);
        let public_key = &mceliece.public_key;
        server.inputs.truncate(honest::upload_queries(&params) + 2);
        for policy in policies() {
            (server.keys.clients, client.psk) = policy;
            let session = honest::plain(&params, &server, public_key, &client).unwrap();
            let ring = cookie_keys(&server.keys, Suite::Plain);
            let sealed = open_session_cookie(&ring, &session.prefix, &session.cookie);
            assert_eq!(sealed, Ok(session.key));
        }
        client.psk = None;
        assert_eq!(honest::plain(&params, &server, public_key, &client), None);
    }

    #[test]
    fn real_keys_meet_the_hybrid_premises(params in toy_params(), label in "[a-z]{8}") {
        let Parties { hybrid, mut server, mut client, .. } = parties(&params, &label);
        let [opening_scalar, reopening_random, deposit_random, combining_scalar] =
            ["x1", "m1", "m2", "x2"].map(|name| expand_array(&format!("{label}/{name}")));
        let drawn =
            HybridRandomness { opening_scalar, reopening_random, deposit_random, combining_scalar };
        let (seed, scalar) = schedule::short_term_secrets(&server.inputs[1].randomness.seed);
        assert_mlkem_is_correct(&hybrid.secret.mlkem, &reopening_random);
        assert_x25519_is_correct(&hybrid.secret.x25519, &opening_scalar);
        assert_mlkem_is_correct(&seed, &deposit_random);
        assert_x25519_is_correct(&scalar, &combining_scalar);
        let public = &hybrid.public;
        for policy in policies() {
            (server.keys.clients, client.psk) = policy;
            let opened = honest::open_hybrid(&params, &server, public, &client, &drawn).unwrap();
            let plain = cookie_keys(&server.keys, Suite::Plain);
            assert!(open_cookie0(&plain, &opened.prefix, &opened.cookie).is_err());

            let session = honest::hybrid(&params, &server, public, &client, &drawn).unwrap();
            let ring = cookie_keys(&server.keys, Suite::Hybrid);
            let sealed = cookie::open_session_cookie(&ring, &session.prefix, &session.cookie);
            assert_eq!(sealed, Ok(session.key));
        }
        client.psk = None;
        assert_eq!(honest::hybrid(&params, &server, public, &client, &drawn), None);
    }
}
