//! The core server and the spec, given the same datagrams, send the same replies and drop the
//! rest for the same reasons.

mod judge;
mod queries;
mod world;

use judge::Verdict;
use mctiny::params::{DEFAULT, SETS};
use mctiny::{Backend, Kind, Params, Suite};
use mctiny_testkit::{SMALL, flip_bit};
use proptest::collection::vec;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use queries::{Case, Recipe, recipe};
use std::cell::RefCell;
use std::collections::BTreeSet;
use world::World;

/// The suites that a server can serve.
const SERVED: [&[Suite]; 3] = [&[Suite::Plain], &[Suite::Hybrid], &Suite::ALL];

/// Every query of these suites.
fn kinds(suites: &[Suite]) -> Vec<Case> {
    let of = |&suite: &Suite| suite.kinds().map(move |phase| (suite, phase));
    suites.iter().flat_map(of).collect()
}

/// Compares `cases` random batches of up to `size` queries, and requires that a query of each kind
/// whose suite is served got a reply. Returns the drop reasons that came up.
fn compare_batches(world: &World, kinds: &[Case], size: usize, cases: u32) -> Vec<String> {
    let (name, seen) = (world.driver_params.name, RefCell::new(Vec::new()));
    let servers = RefCell::new(world.servers(Backend::available()));
    let rng_seed = RngSeed::Fixed(world.params.ciphertext_bytes() as u64);
    let config = Config { cases, rng_seed, failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&vec(recipe(kinds), 1..=size), |batch| {
        seen.borrow_mut().extend(world.compare(&mut servers.borrow_mut(), &batch));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{name}: {failure}"));
    let seen: Vec<Verdict> = seen.into_inner();
    for &kind in kinds {
        assert_eq!(seen.contains(&Ok(kind)), world.suites.contains(&kind.0), "{name}: {kind:?}");
    }
    let reasons = seen.iter().filter_map(|verdict| Some(format!("{:?}", verdict.err()?)));
    Vec::from_iter(BTreeSet::from_iter(reasons))
}

/// The tests below take their queries from [`kinds`].
#[test]
fn the_suites_have_every_phase_between_them() {
    let phases = BTreeSet::from_iter(kinds(&Suite::ALL).into_iter().map(|(_, phase)| phase));
    assert_eq!(Vec::from_iter(phases), Kind::ALL[..8]);
}

fn later_phases_agree_in_every_set(suite: Suite, cases: u32) {
    let mut later = kinds(&[suite]);
    later.retain(|&(_, phase)| phase != Kind::Open);
    for params in SETS {
        let mut reasons = compare_batches(&World::new(params, &[suite]), &later, 70, cases);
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
    for suites in SERVED {
        let reasons = compare_batches(&World::new(SMALL, suites), &kinds(&Suite::ALL), 60, 10);
        assert!(reasons.contains(&"UnknownIdentity".into()), "{reasons:?}");
    }
}

#[test]
fn first_queries_agree_with_confirmation_and_padding() {
    for suite in Suite::ALL {
        let reasons =
            compare_batches(&World::new(DEFAULT, &[suite]), &[(suite, Kind::Open)], 12, 4);
        for reason in ["BadCiphertext", "BadQuery"] {
            assert!(reasons.contains(&reason.into()), "{reasons:?}");
        }
    }
}

#[test]
fn every_single_bit_flip_of_a_query_is_dropped() {
    // A server of both suites tries each datagram in either.
    let world = World::new(DEFAULT, &Suite::ALL);
    let mut servers = world.servers(Backend::available());
    let mut answered_phases = BTreeSet::new();
    for kind in kinds(&Suite::ALL) {
        let query = Recipe::valid(kind).datagram(&world);
        // The query itself goes last in each batch, to show that its neighbours do not harm it.
        for byte in 0..query.len() {
            let mut batch: Vec<_> = (0..8).map(|bit| flip_bit(&query, 8 * byte + bit)).collect();
            batch.push(query.clone());
            for server in &mut servers {
                let outcomes = world.answer(server, &batch);
                let answered: Vec<_> = (0..9).filter(|&index| outcomes[index].is_ok()).collect();
                assert_eq!(answered, [8], "{kind:?}, byte {byte}");
                answered_phases.extend(outcomes.iter().flatten().map(|answer| answer.phase));
            }
        }
    }
    assert_eq!(Vec::from_iter(answered_phases), Kind::ALL[..8]);
}

/// Buffers follow from the parameters, so a designer's larger packets are as good as the paper's.
#[test]
fn packets_larger_than_any_built_in_sets_agree() {
    for (x, y, v, longest) in [(696, 13, 7, 1252), (1360, 52, 1, 8961)] {
        let params = Params { name: "custom", x, y, v, ..*DEFAULT };
        assert_eq!(params.max_query_bytes(), longest);
        let (world, kinds) = (World::new(&params, &Suite::ALL), kinds(&Suite::ALL));
        let batch = Vec::from_iter(kinds.iter().copied().map(Recipe::valid));
        // Only the portable back end serves a set that it was not compiled for.
        let seen = world.compare(&mut world.servers([Backend::Portable]), &batch);
        assert_eq!(seen, Vec::from_iter(kinds.into_iter().map(Ok)));
    }
}
