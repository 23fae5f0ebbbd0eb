//! Query 0, which the handler decapsulates itself.

use super::identities::mceliece_key;
use super::parties::Parties;
use super::{Verdict, handlers};
use mctiny_kernels::handler::{Costly, Fault, Refusal, Streams};
use mctiny_kernels::params::{self, DEFAULT, KemParams, NONCE_BYTES, Params, SETS};
use mctiny_kernels::{Handler, Key};
use mctiny_reference::{flip_bit, inputs};
use mctiny_spec::endpoint::{self, Suite};
use mctiny_spec::packet::Kind;
use mctiny_spec::server::Randomness;

const SUITES: [(Suite, params::Suite); 2] =
    [(Suite::Plain, params::Suite::Plain), (Suite::Hybrid, params::Suite::Hybrid)];

fn randomness(parties: &Parties) -> Randomness {
    Randomness { seed: parties.secrets.seed, prefix: [5; _] }
}

/// It stretches randomness between its calls, as an endpoint does.
fn answer(handler: &mut Handler, parties: &Parties, suite: params::Suite, query: &[u8]) -> Verdict {
    let (server, Randomness { seed, prefix }) = (&parties.server_of(suite), randomness(parties));
    let name = |refusal| match refusal {
        Refusal::Fault(fault) => format!("{fault:?}"),
        other => format!("{other:?}"),
    };
    let mut computed = handler.ask(server, Costly::Open, query).map_err(name)?.compute().unwrap();
    computed.streams().stream(&Key::from(&seed), &[0; _], &mut [0; 1024]);
    let draw_seed = |streams: &mut dyn Streams, drawn: &mut Key| {
        *drawn = Key::from(&seed);
        streams.seed_is_valid(drawn);
    };
    Ok(computed.answer(&prefix, draw_seed).unwrap().datagram.to_vec())
}

#[test]
fn query_0_gets_the_specs_reply_in_every_set_with_and_without_confirmation() {
    for (set, confirmation) in SETS.iter().flat_map(|set| [(set, false), (set, true)]) {
        let set = &Params { kem: KemParams { confirmation, ..set.kem }, ..*set };
        let (parties, handlers) = (&mut Parties::new(set, "opening"), &mut handlers(set));
        let mut cases = Vec::from_iter(
            SUITES.map(|(spec, ours)| (ours, parties.query_in(spec, Kind::Open), "")),
        );
        let (plain, good, _) = cases[0].clone();
        let start = 8 * (good.len() - NONCE_BYTES - set.kem.ciphertext_bytes());
        for padding in set.kem.rows()..8 * set.kem.syndrome_bytes() {
            cases.push((plain, flip_bit(&good, start + padding), "BadCiphertext"));
        }
        // The syndrome's last bit is not padding.
        cases.push((plain, flip_bit(&good, start + set.kem.rows() - 1), "BadQuery"));
        // The key of an implicit rejection opens a query like any other.
        parties.ciphertext = flip_bit(&parties.ciphertext, 0);
        let (secret_key, _) = mceliece_key(&set.kem).unwrap();
        parties.kem_key =
            mctiny_spec::kem::decapsulate(&parties.params, secret_key, &parties.ciphertext)
                .unwrap();
        cases.push((plain, parties.query_in(Suite::Plain, Kind::Open), ""));

        for (suite, query, reason) in cases {
            let inputs = &inputs(randomness(parties));
            let expected =
                endpoint::respond_or_drop(&parties.params, &parties.keys, inputs, &query)
                    .map_err(|reason| format!("{reason:?}"));
            assert_eq!(expected.clone().err().unwrap_or_default(), reason);
            // No wipe comes between the cases, so each finds the key of the one before in its slot.
            for (backend, handler) in handlers.iter_mut() {
                let verdict = answer(handler, parties, suite, &query);
                assert_eq!(verdict, expected, "{backend}, {}, {suite:?}", set.kem);
            }
        }
    }
}

#[test]
fn query_0_is_opened_only_with_the_key_of_a_served_identity() {
    let mut parties = Parties::new(DEFAULT, "identities");
    let (query, plain) = (parties.query(Kind::Open), Some(params::Suite::Plain));
    let key_of = |kem| mceliece_key(&kem).map(|(_, prepared)| prepared);
    let (key, unknown) = (key_of(DEFAULT.kem), Some(Refusal::UnknownIdentity));
    let other_form = KemParams { confirmation: !DEFAULT.kem.confirmation, ..DEFAULT.kem };
    let other_size = KemParams::standard().find(|kem| kem.n != DEFAULT.kem.n).unwrap();
    let cases = [
        (plain, true, key, None),
        (None, true, key, unknown),
        (plain, false, key, unknown),
        (plain, true, None, unknown),
        (plain, true, key_of(other_form), unknown),
        (plain, true, key_of(other_size), unknown),
    ];
    for (backend, handler) in &mut handlers(DEFAULT) {
        for (suite, serves, key, expected) in cases {
            let known = &mut parties.identities[0];
            (known.suite, known.serves, known.key) = (suite, serves, key);
            let refusal = handler.ask(&parties.server(), Costly::Open, &query).err();
            assert_eq!(refusal, expected, "{backend}");
        }
    }
}

#[test]
fn the_key_of_one_query_0_does_not_open_the_next_and_no_result_outlasts_a_wipe() {
    let parties = &mut Parties::new(DEFAULT, "stale");
    let (suite, good) = (params::Suite::Hybrid, parties.query(Kind::Open));
    parties.ciphertext = Parties::new(DEFAULT, "another").ciphertext;
    let stale = parties.query(Kind::Open);
    for (backend, handler) in &mut handlers(DEFAULT) {
        assert!(answer(handler, parties, suite, &good).is_ok(), "{backend}");
        let refusal = handler.ask(&parties.server_of(suite), Costly::Open, &stale).err();
        assert_eq!(refusal, Some(Refusal::Fault(Fault::BadQuery)), "{backend}");
        assert!(answer(handler, parties, suite, &good).is_ok() && handler.holds_operands());
        handler.wipe();
        assert!(!handler.holds_operands());
    }
}
