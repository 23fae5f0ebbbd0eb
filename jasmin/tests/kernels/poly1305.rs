//! The kernels' Poly1305 against the spec and against libjade's, on inputs whose carries random
//! ones almost never have. Boxes cannot reach these, since their Poly1305 keys are keystream.

#![allow(unsafe_code)]

use crate::{Filling, UNWRITTEN, seeded};
use mctiny_kernels::params::TAG_BYTES;
use mctiny_kernels::params::layout::{BOX_LANES, STREAM_BLOCKS};
use mctiny_kernels::{Backend, MAX_BOX_BYTES};
use proptest::prelude::*;

const KEY_BYTES: usize = 32;
const HALF_BYTES: usize = 64 * STREAM_BLOCKS;

type Tag = [u8; TAG_BYTES];
type Kernel = unsafe extern "C" fn(*mut Tag, *mut u8, usize, usize);

// The clearing tests declare every export too, only to take its address.
#[allow(clashing_extern_declarations)]
unsafe extern "C" {
    fn mctiny_symmetric_scalar__poly1305(tags: *mut Tag, at: *mut u8, lanes: usize, len: usize);
    fn mctiny_symmetric_avx2__poly1305(tags: *mut Tag, at: *mut u8, lanes: usize, len: usize);
}

const KERNELS: [(Backend, Kernel); 2] = [
    (Backend::Scalar, mctiny_symmetric_scalar__poly1305),
    (Backend::Avx2, mctiny_symmetric_avx2__poly1305),
];

/// One message with its key, and the tag on which the spec and libjade agree.
#[derive(Clone, Debug)]
struct Lane {
    key: [u8; KEY_BYTES],
    message: Vec<u8>,
    tag: Tag,
}

impl Lane {
    fn new(mut key: [u8; KEY_BYTES], message: Vec<u8>) -> Lane {
        // libjade loads the whole of a last, short block.
        let mut padded = [&message[..], &[UNWRITTEN; 16]].concat();
        let mut tag = [UNWRITTEN; _];
        // SAFETY: the tag and key have their sizes, and the message goes on to a whole block.
        unsafe {
            libjade_sys::jade_onetimeauth_poly1305_amd64_ref(
                tag.as_mut_ptr(),
                padded.as_mut_ptr(),
                message.len() as u64,
                key.as_mut_ptr(),
            );
        }
        assert_eq!(tag, mctiny_spec::poly1305::poly1305(&key, &message), "{key:x?} {message:x?}");
        Lane { key, message, tag }
    }

    /// The message is `blocks`, without its last `cut` bytes.
    fn of_numbers(r: u128, s: u128, blocks: &[u128], cut: usize) -> Lane {
        let key = [r, s].map(u128::to_le_bytes).concat().try_into().unwrap();
        let mut message: Vec<u8> = blocks.iter().flat_map(|block| block.to_le_bytes()).collect();
        message.truncate(message.len().saturating_sub(cut));
        Lane::new(key, message)
    }
}

fn stride_for(len: usize) -> usize {
    (KEY_BYTES + len).next_multiple_of(64)
}

/// Runs each kernel on the first lane, on the first two, and so on. All have one length.
fn check(lanes: &[Lane]) {
    let len = lanes[0].message.len();
    // Ones after a message show if its last block is not masked.
    let mut staging = vec![0xff; 2 * HALF_BYTES];
    for (lane, start) in lanes.iter().zip((0..).step_by(stride_for(len))) {
        staging[start + KEY_BYTES..][..len].copy_from_slice(&lane.message);
        staging[HALF_BYTES + start..][..KEY_BYTES].copy_from_slice(&lane.key);
    }
    let before = staging.clone();
    for (backend, kernel) in KERNELS.into_iter().filter(|(backend, _)| backend.is_available()) {
        for count in 1..=lanes.len() {
            let mut tags = [[UNWRITTEN; TAG_BYTES]; BOX_LANES];
            // SAFETY: the processor was checked, and the arrays have the kernel's sizes.
            unsafe { kernel(tags.as_mut_ptr(), staging.as_mut_ptr(), count, len) };
            for (at, lane) in lanes[..count].iter().enumerate() {
                assert_eq!(tags[at], lane.tag, "{backend}: lane {at} of {count}: {lane:x?}");
            }
        }
        assert!(staging == before, "{backend} wrote to the staging area");
    }
}

/// With r = 1, three blocks add up to 3·2^128 and their values. Here that sum passes 2^130 − 5,
/// where the last reduction starts to act, and 2^130.
#[test]
fn sums_around_the_modulus() {
    let mut lanes = Vec::new();
    for first in u128::MAX - 8..=u128::MAX {
        for second in 0..=12 {
            for s in [0, 1, 1 << 64, u64::MAX.into(), u128::MAX] {
                lanes.push(Lane::of_numbers(1, s, &[first, second, 0], 0));
            }
        }
    }
    // Each sum comes in every lane.
    lanes.windows(BOX_LANES).for_each(check);
}

/// The largest r and the largest blocks give the largest limbs.
#[test]
fn ones_zeros_and_random_bytes_of_every_short_length_and_some_long_ones() {
    for len in (0..=80).chain([255, 256, 1105, 1247, 1248, 5088, MAX_BOX_BYTES - 1, MAX_BOX_BYTES])
    {
        let [ones, zeros] = [0xff, 0].map(Filling::Constant);
        let [a, b] = [0, 1].map(|which| Filling::Random(2 * len as u32 + which));
        let fillings = [
            (ones, ones),
            (a, a),
            (ones, zeros),
            (b, ones),
            (ones, b),
            (zeros, a),
            (a, zeros),
            (b, b),
        ];
        let fitting = fillings.into_iter().take(HALF_BYTES / stride_for(len));
        let lane =
            |(key, text): (Filling, Filling)| Lane::new(key.array("key"), text.bytes("text", len));
        check(&fitting.map(lane).collect::<Vec<_>>());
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

/// An r, an s and ten blocks.
fn extreme_lane() -> impl Strategy<Value = (u128, u128, Vec<u128>)> {
    (prop_oneof![3 => extreme(), 1 => 0..=5u128], extreme(), prop::collection::vec(extreme(), 10))
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn extreme_limbs(
        lanes in prop::collection::vec(extreme_lane(), BOX_LANES),
        count in 0..=10usize,
        cut in prop_oneof![Just(0), 0..16usize],
    ) {
        let lanes = lanes.iter().map(|(r, s, all)| Lane::of_numbers(*r, *s, &all[..count], cut));
        check(&lanes.collect::<Vec<_>>());
    }
}
