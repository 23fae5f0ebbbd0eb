//! A repeated nonce under one cookie key, or a seed that shows in a nonce, would break the protocol.

use super::{BatchRandom, POOL_BYTES};
use crate::Key;
use alloc::{collections::BTreeSet, vec::Vec};
use mctiny_kernels::{Backend, Handler};
use mctiny_params::DEFAULT;

fn seed(random: &mut BatchRandom, handler: &mut Handler) -> Key {
    let mut seed = Key::default();
    random.seed(&mut **handler, 0, &mut seed);
    seed
}

/// Draws of one batch, with a seed in place of every `period`th nonce. The periods differ in how
/// much of the pool is left at a refill.
fn batch(
    random: &mut BatchRandom,
    handler: &mut Handler,
    entropy: &[u8; 32],
    period: usize,
) -> Vec<Vec<u8>> {
    random.start(&Key::from(entropy));
    let draw = |number| match number % period {
        0 => seed(random, handler).expose().to_vec(),
        _ => random.reply_prefix(&mut **handler, 0).to_vec(),
    };
    let draws: Vec<_> = (0..POOL_BYTES / 4).map(draw).collect();
    assert!(random.refills >= 5);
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
        for period in [1, 2, 3, 7, usize::MAX] {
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
fn one_pool_serves_32_nonces_and_10_seeds_and_a_wipe_leaves_nothing_of_it() {
    let (mut random, handler) =
        (BatchRandom::default(), &mut Handler::new(DEFAULT, Backend::best()).unwrap());
    random.start(&Key::from(&[1; _]));
    (0..32).for_each(|place| _ = random.reply_prefix(&mut **handler, place));
    (0..10).for_each(|_| _ = seed(&mut random, handler));
    assert_eq!((random.refills, random.left), (1, 0));
    random.wipe();
    assert_eq!((random.key.expose(), random.pool.expose()), (&[0; _], &[0; _]));
}
