//! A repeated nonce under one cookie key, or a seed that shows in a nonce, would break the protocol.

use super::BatchRandom;
use crate::Key;
use crate::server::BATCH;
use alloc::{collections::BTreeSet, vec::Vec};
use mctiny_kernels::handler::Places;
use mctiny_kernels::{Backend, Handler};
use mctiny_params::DEFAULT;

fn seed(random: &mut BatchRandom, handler: &mut Handler) -> Key {
    let mut seed = Key::default();
    random.seed(&mut **handler, 0, &mut seed);
    seed
}

/// The prefixes for the first `count` places, in a room that starts as zeros.
fn prefixes<const N: usize>(
    random: &mut BatchRandom,
    handler: &mut Handler,
    count: usize,
) -> Vec<u8> {
    let mut room = [[[0; _]; N]; BATCH];
    random.prefixes(&mut **handler, Places::first(count), &mut room);
    room[..count].as_flattened().concat()
}

/// Draws of one batch, for each number of places, with a seed in place of every `period`th.
fn batch(
    random: &mut BatchRandom,
    handler: &mut Handler,
    entropy: &[u8; 32],
    period: usize,
) -> Vec<Vec<u8>> {
    random.start(&Key::from(entropy));
    let draw = |number| match number % period {
        0 => seed(random, handler).expose().to_vec(),
        _ if number < BATCH => prefixes::<1>(random, handler, 1 + number),
        _ => prefixes::<2>(random, handler, 1 + number - BATCH),
    };
    let draws: Vec<_> = (0..2 * BATCH).step_by(7).map(draw).collect();
    random.wipe();
    draws
}

/// Whether any eight bytes occur twice, which also finds draws that only overlap.
fn has_repeat(draws: &[Vec<u8>]) -> bool {
    let mut seen = BTreeSet::new();
    !draws.iter().flat_map(|draw| draw.windows(8)).all(|window| seen.insert(window))
}

#[test]
fn no_draw_repeats_within_a_batch() {
    for backend in Backend::available() {
        let (mut random, handler) =
            (BatchRandom::default(), &mut Handler::new(DEFAULT, backend).unwrap());
        for period in [1, 2, usize::MAX] {
            assert!(
                !has_repeat(&batch(&mut random, handler, &[1; _], period)),
                "{backend}, {period}"
            );
        }
    }
}

#[test]
fn draws_depend_on_every_byte_of_the_entropy_and_on_nothing_else() {
    let (mut random, handler) =
        (BatchRandom::default(), &mut Handler::new(DEFAULT, Backend::best()).unwrap());
    let first = batch(&mut random, handler, &[0; _], 2);
    for byte in 0..32 {
        let mut entropy = [0; _];
        entropy[byte] = 1 << (byte % 8);
        assert!(
            !has_repeat(&[first.clone(), batch(&mut random, handler, &entropy, 2)].concat()),
            "{byte}"
        );
    }
    assert_eq!(batch(&mut random, handler, &[0; _], 2), first);
}

#[test]
fn one_keystream_serves_the_nonces_of_a_batch_and_a_wipe_leaves_nothing_of_its_key() {
    let (mut random, handler) =
        (BatchRandom::default(), &mut Handler::new(DEFAULT, Backend::best()).unwrap());
    random.start(&Key::from(&[1; _]));
    prefixes::<2>(&mut random, handler, BATCH);
    assert_eq!(random.draws, 1);
    random.wipe();
    assert_eq!(random.key.expose(), &[0; _]);
}
