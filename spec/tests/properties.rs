//! Seeded properties of the KEM and of whole exchanges, over random valid sets of toy size.

mod toy;

use mctiny_reference::exchange::{Client, Outcome};
use mctiny_reference::{encapsulate, expand, expand_array, flip_bit, identity, seeds_until_valid};
use mctiny_spec::Params;
use mctiny_spec::bytes::{concat, pack};
use mctiny_spec::client::{self, Refusal};
use mctiny_spec::cookie::open_session_cookie;
use mctiny_spec::kem::{self, Form, KemError, KeyPair, benes};
use mctiny_spec::partial::finalise;
use mctiny_spec::rotation::{WINDOW, first_keys, rotate_chain, rotate_fresh};
use mctiny_spec::seed::error_vector;
use mctiny_spec::server::{Keys, Randomness, respond};
use mctiny_spec::shake::hash;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use toy::{key_pair, toy_params};

/// A finished exchange.
struct Run {
    client_key: KeyPair,
    /// The server's keys at the end.
    keys: Keys,
    randomness: Randomness,
    packets: Vec<(Vec<u8>, Vec<u8>)>,
    outcome: Outcome,
}

/// Runs an exchange in which the server rotates before the packets that `rotations` pick.
fn run(params: &Params, label: &str, rotations: &[Index], cookie_delay: usize) -> Run {
    let (server_key, client_key) =
        (key_pair(params, label), key_pair(params, &format!("{label}'")));
    let seed = *seeds_until_valid(params, &format!("E{label}")).last().unwrap();
    let mut randomness = Randomness { seed, prefix: Default::default() };
    let mut keys = Keys {
        identities: vec![identity(&server_key)],
        cookie_keys: first_keys(&expand_array("s")),
    };
    let client = Client::new(params, &server_key.public_key, &client_key, None, label);
    let total = params.block_rows() * params.block_columns() + params.pieces() + 2;
    let mut packets = Vec::new();
    let outcome = Client { cookie_delay, ..client }.run(|_, query| {
        for _ in rotations.iter().filter(|at| at.index(total) == packets.len()) {
            keys.cookie_keys = rotate_chain(&keys.cookie_keys);
        }
        randomness.prefix = expand_array(&format!("M{}", packets.len()));
        let reply = respond(params, &keys, &randomness, &query).expect("an honest query");
        packets.push((query, reply.clone()));
        reply
    });
    Run { client_key, keys, randomness, packets, outcome }
}

fn weight(bytes: &[u8]) -> usize {
    bytes.iter().map(|byte| byte.count_ones() as usize).sum()
}

/// Key generation repeats until it succeeds, and the smallest codes leave it the least choice.
#[test]
fn every_tiny_code_has_keys() {
    let mut codes = 0;
    for (m, n, t) in
        (2..=6).flat_map(|m| (0..=64).flat_map(move |n| (0..12).map(move |t| (m, n, t))))
    {
        let params = Params { m, n, t, confirmation: false, x: 64, y: 8, v: 1 };
        if params.validate().is_ok() {
            let pair = key_pair(&params, "tiny");
            let error = pack(&(0..n).map(|k| k >= n - t).collect::<Vec<_>>());
            let sent = finalise(&params, &error, &kem::encode(&params, &pair.public_key, &error));
            assert_eq!(kem::decapsulate(&params, &pair.secret_key, &sent.ciphertext), Ok(sent.key));
            codes += 1;
        }
    }
    assert_eq!(codes, 326);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(2020),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_exchange_is_an_encapsulation_to_the_clients_key(
        params in toy_params(),
        label in "[a-z]{8}",
        rotations in prop::collection::vec(any::<Index>(), 0..WINDOW),
        cookie_delay in 0..4usize,
    ) {
        let Run { client_key, keys, randomness, packets, outcome } =
            run(&params, &label, &rotations, cookie_delay);
        let (error, session) = (error_vector(&params, &randomness.seed), outcome.session);
        prop_assert_eq!(weight(&error), params.t);
        prop_assert_eq!(&outcome.syndrome, &kem::encode(&params, &client_key.public_key, &error));
        prop_assert_eq!(session.key, finalise(&params, &error, &outcome.syndrome).key);
        let at_server = open_session_cookie(&keys.cookie_keys, &session.prefix, &session.cookie);
        prop_assert_eq!(at_server, Ok(session.key));
        prop_assert!(packets.iter().all(|(query, reply)| reply.len() <= query.len()));
    }

    #[test]
    fn cookies_outlive_seven_rotations_and_not_eight(params in toy_params(), label in "[a-z]{8}", at: Index) {
        let Run { mut keys, randomness, packets, outcome, .. } = run(&params, &label, &[], 0);
        let ((query, _), session) = (at.get(&packets[1..]), outcome.session);
        for rotations in 0..=2 * WINDOW {
            let alive = rotations < WINDOW;
            prop_assert_eq!(respond(&params, &keys, &randomness, query).is_some(), alive);
            let key = open_session_cookie(&keys.cookie_keys, &session.prefix, &session.cookie);
            prop_assert_eq!(key.is_ok(), alive);
            keys.cookie_keys = rotate_fresh(&keys.cookie_keys, &expand_array(&format!("{label}{rotations}")));
        }
    }

    #[test]
    fn a_damaged_query_gets_no_reply(
        params in toy_params(),
        label in "[a-z]{8}",
        damage in prop::array::uniform16(any::<(Index, Index)>()),
    ) {
        let Run { keys, randomness, packets, .. } = run(&params, &label, &[], 0);
        for (which, place) in damage {
            for (query, reply) in [&packets[0], which.get(&packets), &packets[packets.len() - 1]] {
                let bit = place.index(8 * query.len());
                let (head, tail) = (&query[..bit / 8], &query[bit / 8 + 1..]);
                for datagram in [&flip_bit(query, bit), head, tail, reply] {
                    prop_assert_eq!(respond(&params, &keys, &randomness, datagram), None);
                }
            }
        }
    }

    #[test]
    fn a_client_that_sent_a_wrong_syndrome_gets_no_key(params in toy_params(), label in "[a-z]{8}", at: Index) {
        let Run { client_key, keys, randomness, outcome, .. } = run(&params, &label, &[], 0);
        let wrong = flip_bit(&outcome.syndrome, at.index(params.rows()));
        let query = client::query3(&outcome.connection, &wrong);
        let reply = respond(&params, &keys, &randomness, &query).unwrap();
        let accept = |sent| client::accept_reply3(&params, &outcome.connection, &client_key.secret_key, sent, &reply);
        prop_assert_eq!(accept(&outcome.syndrome), Err(Refusal::WrongSyndrome));
        // Without confirmation, a toy code's wrong syndrome may be that of another vector.
        let decodes = kem::decapsulate_explicitly(&params, &client_key.secret_key, &wrong);
        if params.confirmation || decodes == Ok(None) {
            prop_assert_eq!(accept(&wrong), Err(Refusal::BadCiphertext));
        }
    }

    #[test]
    fn exactly_the_vectors_of_weight_t_decapsulate(params in toy_params(), label in "[a-z]{8}") {
        let pair = key_pair(&params, &label);
        let rejection_string = &pair.secret_key[pair.secret_key.len() - params.error_bytes()..];
        let mut positions: Vec<usize> = (0..params.n).collect();
        positions.sort_by_cached_key(|position| expand(&format!("{label}{position}"), 4));
        for weight in 0..=params.t {
            let error = pack(&(0..params.n).map(|k| positions[..weight].contains(&k)).collect::<Vec<_>>());
            let sent = finalise(&params, &error, &kem::encode(&params, &pair.public_key, &error));
            let substitute = hash(&[&[0], rejection_string, &sent.ciphertext].concat());
            let expected = if weight == params.t { sent.key } else { substitute };
            prop_assert_eq!(kem::decapsulate(&params, &pair.secret_key, &sent.ciphertext), Ok(expected));
        }
    }

    #[test]
    fn the_kem_refuses_malformed_input(params in toy_params(), label in "[a-z]{8}") {
        let KeyPair { public_key, secret_key } = key_pair(&params, &label);
        let (random, sent) = encapsulate(&params, &public_key, &label);
        let mutilated = |bytes: &[u8], padding: std::ops::Range<usize>| {
            let padded = padding.map(|bit| flip_bit(bytes, bit));
            padded.chain([vec![], bytes[1..].to_vec(), concat(bytes, &[0])]).collect::<Vec<_>>()
        };
        let last_row = 8 * (public_key.len() - params.row_bytes());
        for key in mutilated(&public_key, last_row + params.columns()..8 * public_key.len()) {
            prop_assert_eq!(kem::encapsulate(&params, &key, &random), Err(KemError::BadPublicKey));
        }
        for random in mutilated(&random, 0..0) {
            prop_assert_eq!(kem::encapsulate(&params, &public_key, &random), Err(KemError::BadRandomness));
        }
        for key in mutilated(&secret_key, 0..0) {
            prop_assert_eq!(kem::decapsulate(&params, &key, &sent.ciphertext), Err(KemError::BadSecretKey));
        }
        for ciphertext in mutilated(&sent.ciphertext, params.rows()..8 * params.syndrome_bytes()) {
            prop_assert_eq!(kem::decapsulate(&params, &secret_key, &ciphertext), Err(KemError::BadCiphertext));
        }
        // Any bytes of the right length are a secret key.
        let junk = expand(&label, secret_key.len());
        prop_assert!(kem::decapsulate(&params, &junk, &sent.ciphertext).is_ok());
        let has_room = params.rows() >= 32 && params.columns() >= 32;
        prop_assert_eq!(kem::generate_key_pair(&params, Form::SemiSystematic, &[0; 32]).is_ok(), has_room);
    }

    #[test]
    fn control_bits_give_back_their_permutation(
        pi in (1..8usize).prop_flat_map(|m| Just((0..1usize << m).collect::<Vec<_>>()).prop_shuffle()),
    ) {
        let m = pi.len().ilog2() as usize;
        let bits = benes::control_bits(&pi);
        prop_assert_eq!(bits.len(), benes::control_bit_count(m));
        prop_assert_eq!(benes::permutation(m, &pack(&bits)), pi);
    }
}
