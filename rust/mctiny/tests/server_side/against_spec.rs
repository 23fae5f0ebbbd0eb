//! The core server and the spec, given the same datagrams, send the same replies and drop the
//! rest for the same reasons.

mod queries;
mod world;

use crate::support::{SMALL, flipped};
use mctiny::params::{DEFAULT, SETS};
use mctiny::{Backend, Params, Phase};
use proptest::collection::vec;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use queries::{Recipe, recipe};
use std::cell::RefCell;
use std::collections::BTreeSet;
use world::World;

/// Compares `cases` random batches, and returns the phases and drop reasons that came up.
fn compare_batches(params: &Params, phases: &[Phase], size: usize, cases: u32) -> Vec<String> {
    let (world, seen) = (World::new(params), RefCell::new(BTreeSet::new()));
    let servers = RefCell::new(world.servers(Backend::available()));
    let rng_seed = RngSeed::Fixed(params.kem.ciphertext_bytes() as u64);
    let config = Config { cases, rng_seed, failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&vec(recipe(phases), 1..=size), |batch| {
        let datagrams: Vec<_> = batch.iter().map(|recipe| recipe.datagram(&world)).collect();
        seen.borrow_mut().extend(world.compare(&mut servers.borrow_mut(), &datagrams));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{}: {failure}", params.name));
    seen.into_inner().into_iter().collect()
}

#[test]
fn mixed_batches_of_later_phases_agree_in_every_set() {
    for params in SETS {
        let mut seen = compare_batches(params, &Phase::ALL[1..], 70, 12);
        // Only a syndrome with padding bits can be bad.
        assert_eq!(seen.contains(&"BadSyndrome".into()), params.kem.rows() % 8 != 0);
        seen.retain(|outcome| outcome != "BadSyndrome");
        let expected = "BadBlockCookie BadCookie BadQuery Block Finish Malformed Piece \
            UnknownCookieKey";
        assert_eq!(seen.join(" "), expected, "{}", params.name);
    }
}

#[test]
fn mixed_batches_of_all_phases_agree() {
    let seen = compare_batches(SMALL, &Phase::ALL, 40, 8);
    for outcome in ["Open", "Block", "Piece", "Finish", "UnknownIdentity"] {
        assert!(seen.contains(&outcome.into()), "{seen:?}");
    }
}

#[test]
fn first_queries_agree_with_confirmation_and_padding() {
    let seen = compare_batches(DEFAULT, &[Phase::Open], 12, 4);
    for outcome in ["Open", "BadCiphertext", "BadQuery"] {
        assert!(seen.contains(&outcome.into()), "{seen:?}");
    }
}

#[test]
fn every_single_bit_flip_of_a_query_is_dropped() {
    let world = World::new(DEFAULT);
    let mut servers = world.servers(Backend::available());
    for phase in Phase::ALL {
        let query = Recipe::valid(phase).datagram(&world);
        // The query itself goes last in each batch, to show that its neighbours do not harm it.
        for byte in 0..query.len() {
            let mut batch: Vec<_> = (0..8).map(|bit| flipped(&query, 8 * byte + bit)).collect();
            batch.push(query.clone());
            for server in &mut servers {
                let outcomes = world.answer(server, &batch);
                let answered: Vec<_> = (0..9).filter(|&index| outcomes[index].is_ok()).collect();
                assert_eq!(answered, [8], "{phase:?}, byte {byte}");
            }
        }
    }
}

/// Buffers follow from the parameters, so a designer's larger packets are as good as the paper's.
#[test]
fn packets_larger_than_any_built_in_sets_agree() {
    for (x, y, v, longest) in [(696, 13, 7, 1252), (1360, 52, 1, 8961)] {
        let params = Params { name: "custom", x, y, v, ..*DEFAULT };
        assert_eq!(params.max_query_bytes(), longest);
        let world = World::new(&params);
        let batch = [Phase::Block, Phase::Piece].map(|phase| Recipe::valid(phase).datagram(&world));
        // Only the portable back end serves a set that it was not compiled for.
        let seen = world.compare(&mut world.servers([Backend::Portable]), &batch);
        assert_eq!(seen, ["Block", "Piece"]);
    }
}
