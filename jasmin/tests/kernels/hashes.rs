//! The hash against the spec, on every back end.

use crate::{Filling, UNWRITTEN, seeded};
use mctiny_kernels::params::layout::{HASH_LANES, HASH_STRIDE};
use mctiny_kernels::{Backend, Hash, Hasher};
use mctiny_spec::shake::hash;
use proptest::prelude::*;

/// Bytes that SHAKE256 absorbs at a time.
const RATE: usize = 136;

/// One `Hasher` serves all the lists, so what one leaves in its arrays can spoil the next.
fn check_all(lists: &[Vec<Vec<u8>>]) {
    let mut hashers: Vec<_> = Backend::available().map(|b| (b, Hasher::new(b).unwrap())).collect();
    for messages in lists {
        let expected: Vec<_> = messages.iter().map(|message| hash(message)).collect();
        let lengths: Vec<_> = messages.iter().map(Vec::len).collect();
        for (backend, hasher) in &mut hashers {
            let mut digests = vec![[UNWRITTEN; _]; messages.len()];
            hasher.hash(messages.iter().zip(&mut digests).map(|(message, digest)| Hash::<2> {
                parts: message.split_at(message.len() / 3).into(),
                digest,
            }));
            assert_eq!(digests, expected, "{backend}: lengths {lengths:?}");
        }
    }
}

fn run_of(lanes: usize, len: usize) -> Vec<Vec<u8>> {
    (0..lanes).map(|lane| Filling::Random(lane as u32).bytes(&len.to_string(), len)).collect()
}

#[test]
fn every_length() {
    let lengths = (0..HASH_STRIDE).rev();
    check_all(&lengths.map(|len| run_of(1 + len % 3, len)).collect::<Vec<_>>());
}

#[test]
fn every_number_of_lanes_around_each_block_border() {
    let near_border = |len: &usize| (len + 2) % RATE <= 4 || len + 2 >= HASH_STRIDE;
    for len in (0..HASH_STRIDE).filter(near_border) {
        let messages = run_of(2 * HASH_LANES + 1, len);
        let lists = (1..=messages.len()).map(|lanes| messages[messages.len() - lanes..].to_vec());
        check_all(&lists.collect::<Vec<_>>());
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn mixed_lists(
        lengths in [0..HASH_STRIDE, 0..2 * RATE],
        members in prop::collection::vec((0..2usize, Filling::any()), 1..=20),
    ) {
        let messages = members.iter().map(|(which, filling)| filling.bytes("", lengths[*which]));
        check_all(&[messages.collect()]);
    }
}
