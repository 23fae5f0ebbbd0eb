//! Random batches of an exchange's queries, in every set, get the spec's replies and reasons to drop.

mod parties;
mod queries;

use mctiny::params::{DEFAULT, SETS};
use mctiny::{Backend, Kind, Params, Suite};
use mctiny_spec::{cookie::open_cookie0, hybrid::client::open_reply, packet, seed::seed_is_valid};
use mctiny_testkit::comparison::{Comparison, Query};
use mctiny_testkit::runs::{ISSUER, RUNS};
use mctiny_testkit::{Identity, SMALL, flip_bit, server_keys};
use parties::Parties;
use proptest::collection::vec;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use queries::{Case, Recipe, recipe};
use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};

/// Every query of these suites.
fn kinds(suites: &[Suite]) -> Vec<Case> {
    suites.iter().flat_map(|&suite| suite.kinds().map(move |kind| (suite, kind))).collect()
}

/// Compares `cases` random batches of up to `size` queries, and requires that a query of each kind
/// whose suite is served got a reply. Returns the drop reasons that came up.
fn compare(set: &Params, served: &[Suite], kinds: &[Case], size: usize, cases: u32) -> Vec<String> {
    let parties = Parties::new(set);
    let server = RefCell::new(parties.server(served, Backend::available()));
    let (answered, reasons) = (RefCell::new(Vec::new()), RefCell::new(BTreeSet::new()));
    let rng_seed = RngSeed::Fixed(set.kem.ciphertext_bytes() as u64);
    let config = Config { cases, rng_seed, failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&vec(recipe(kinds), 1..=size), |batch| {
        let queries = Vec::from_iter(batch.iter().map(|recipe| recipe.query(&parties)));
        for (recipe, verdict) in batch.iter().zip(server.borrow_mut().compare(&queries)) {
            match verdict {
                Ok(it) => answered.borrow_mut().push((recipe.suite, it.kind)),
                Err(reason) => reasons.borrow_mut().extend([format!("{reason:?}")]),
            }
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{}: {failure}", set.name));
    for kind in kinds {
        assert_eq!(answered.borrow().contains(kind), served.contains(&kind.0), "{kind:?}");
    }
    Vec::from_iter(reasons.take())
}

fn later_phases_agree_in_every_set(suite: Suite, cases: u32) {
    let mut later = kinds(&[suite]);
    later.retain(|&(_, kind)| kind != Kind::Open);
    for params in SETS {
        let mut reasons = compare(params, &[suite], &later, 70, cases);
        // Only a syndrome with padding bits can be bad.
        let has_padding = params.kem.rows() % 8 != 0;
        assert_eq!(reasons.contains(&"BadSyndrome".into()), has_padding, "{}", params.name);
        reasons.retain(|reason| reason != "BadSyndrome");
        let expected = "BadBlockCookie BadCookie BadQuery Malformed UnknownCookieKey";
        assert_eq!(reasons.join(" "), expected, "{}", params.name);
    }
}

#[test]
fn mixed_batches_of_later_plain_phases_agree_in_every_set() {
    later_phases_agree_in_every_set(Suite::Plain, 12);
}

#[test]
fn mixed_batches_of_later_hybrid_phases_agree_in_every_set() {
    later_phases_agree_in_every_set(Suite::Hybrid, 16);
}

#[test]
fn mixed_batches_of_all_phases_of_both_suites_agree() {
    for served in [&[Suite::Plain][..], &[Suite::Hybrid], &Suite::ALL] {
        let reasons = compare(SMALL, served, &kinds(&Suite::ALL), 60, 10);
        assert!(reasons.contains(&"UnknownIdentity".into()), "{reasons:?}");
    }
}

#[test]
fn first_queries_agree_with_confirmation_and_padding() {
    for suite in Suite::ALL {
        let reasons = compare(DEFAULT, &[suite], &[(suite, Kind::Open)], 12, 4).join(" ");
        assert!(reasons.contains("BadCiphertext") && reasons.contains("BadQuery"), "{reasons}");
    }
}

#[test]
fn every_single_bit_flip_of_a_query_is_dropped() {
    // A server of both suites tries each datagram in either.
    let parties = Parties::new(DEFAULT);
    let mut server = parties.server(&Suite::ALL, Backend::available());
    let mut answered_kinds = BTreeSet::new();
    for kind in kinds(&Suite::ALL) {
        let query = Recipe::valid(kind).query(&parties);
        for byte in 0..query.datagram.len() {
            let flipped = (0..8).map(|bit| query.with(flip_bit(&query.datagram, 8 * byte + bit)));
            // The query itself goes last in each batch, to show that its neighbours do not harm it.
            let verdicts = server.answer(&Vec::from_iter(flipped.chain([query.clone()])));
            let answered = Vec::from_iter((0..9).filter(|&index| verdicts[index].is_ok()));
            assert_eq!(answered, [8], "{kind:?}, byte {byte}");
            answered_kinds.extend(verdicts.iter().flatten().map(|answered| answered.kind));
        }
    }
    // So `kinds`, from which all these tests take their queries, misses none.
    assert!(answered_kinds.into_iter().eq(Kind::ALL.into_iter().filter(|it| it.is_of_exchange())));
}

/// Buffers follow from the parameters, so a designer's larger packets are as good as the paper's.
#[test]
fn packets_larger_than_any_built_in_sets_agree() {
    for (x, y, v, longest) in [(696, 13, 7, 1252), (1360, 52, 1, 8961)] {
        let params = Params { name: "custom", x, y, v, ..*DEFAULT };
        assert_eq!(params.max_query_bytes(), longest);
        let (parties, kinds) = (Parties::new(&params), kinds(&Suite::ALL));
        let batch = Vec::from_iter(kinds.iter().map(|&it| Recipe::valid(it).query(&parties)));
        // Only the portable back end serves a set that it was not compiled for.
        let verdicts = parties.server(&Suite::ALL, [Backend::Portable]).compare(&batch);
        assert!(verdicts.into_iter().map(|it| it.unwrap().kind).eq(kinds.iter().map(|it| it.1)));
    }
}

/// The other tests dictate the driver's draws. Here they are read back from its replies.
#[test]
fn the_drivers_own_nonces_and_seeds_are_valid_and_never_repeat() {
    let mut draws = HashSet::new();
    for (run, suite) in RUNS[0].iter().zip(Suite::ALL) {
        let (identity, params) = (Identity::in_suite(SMALL, suite), run.client.params);
        let mut server =
            Comparison::new(SMALL, Backend::available(), &[identity], &run.clients, &ISSUER);
        let keys = server_keys(run.clients.clone(), &ISSUER);
        let ring = mctiny_spec::endpoint::cookie_keys(&keys, run.client.suite());
        let draws_seed =
            if suite == Suite::Plain { packet::Kind::Open } else { packet::Kind::Reopen };
        for &at in &run.samples {
            let (kind, [query, _]) = &run.outcome.packets[at];
            let batch = vec![Query::new(query.clone(), [0; _], Vec::new()); 32];
            let entropy = mctiny_testkit::expand_array(&format!("{suite:?} {at}"));
            for (place, verdict) in server.answer_at_random(&batch, entropy).iter().enumerate() {
                let reply = &verdict.as_ref().unwrap().reply;
                let (prefix, body) =
                    open_reply(&params, &run.keys(*kind)[1], *kind, reply).unwrap();
                assert!(draws.insert(prefix.to_vec()), "a nonce is repeated");
                let seed = (*kind == draws_seed).then(|| open_cookie0(&ring, &prefix, &body));
                let seeds = Vec::from_iter(seed.map(|secrets| secrets.unwrap().seed));
                for seed in &seeds {
                    assert!(seed_is_valid(&params, seed) && draws.insert(seed.to_vec()));
                }
                if place % 8 == 0 {
                    assert_eq!(
                        &server.compare(&[Query::new(query.clone(), prefix, seeds)])[0],
                        verdict
                    );
                }
            }
        }
    }
}
