//! libjade's Poly1305 against the spec, on inputs whose carries random ones almost never have.
//! Boxes cannot reach these, since their Poly1305 keys are keystream.

#![allow(unsafe_code)]

use crate::{UNWRITTEN, seeded};
use proptest::prelude::*;

fn check(r: u128, s: u128, blocks: &[u128], cut: usize) {
    let mut key: [u8; 32] = [r, s].map(u128::to_le_bytes).concat().try_into().unwrap();
    let mut padded: Vec<u8> = blocks.iter().flat_map(|block| block.to_le_bytes()).collect();
    let len = padded.len().saturating_sub(cut);
    let expected = mctiny_spec::poly1305::poly1305(&key, &padded[..len]);
    let mut tag = [UNWRITTEN; _];
    // SAFETY: the tag and key have their sizes, and the message goes on to a whole block.
    unsafe {
        libjade_sys::jade_onetimeauth_poly1305_amd64_ref(
            tag.as_mut_ptr(),
            padded.as_mut_ptr(),
            len as u64,
            key.as_mut_ptr(),
        );
    }
    assert_eq!(tag, expected, "r = {r:#x}, s = {s:#x}, {len} bytes of {blocks:x?}");
}

/// With r = 1, three blocks add up to 3·2^128 and their values. Here that sum passes 2^130 − 5,
/// where the last reduction starts to act, and 2^130.
#[test]
fn sums_around_the_modulus() {
    for first in u128::MAX - 8..=u128::MAX {
        for second in 0..=12 {
            for s in [0, 1, 1 << 64, u64::MAX.into(), u128::MAX] {
                check(1, s, &[first, second, 0], 0);
            }
        }
    }
}

/// Numbers whose 64-bit limbs are mostly at or near their ends.
fn extreme() -> impl Strategy<Value = u128> {
    let limb = || {
        prop_oneof![
            3 => Just(u64::MAX),
            2 => Just(0),
            2 => (-6..=6i64).prop_map(|small| small as u64),
            1 => (0..64).prop_map(|bit| 1u64 << bit),
            1 => any::<u64>(),
        ]
    };
    (limb(), limb()).prop_map(|(high, low)| u128::from(high) << 64 | u128::from(low))
}

proptest! {
    #![proptest_config(seeded(5000))]

    #[test]
    fn extreme_limbs(
        r in prop_oneof![3 => extreme(), 1 => 0..=5u128],
        s in extreme(),
        blocks in prop::collection::vec(extreme(), 0..10),
        cut in prop_oneof![Just(0), 0..16usize],
    ) {
        check(r, s, &blocks, cut);
    }
}
