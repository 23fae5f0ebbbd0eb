//! How much memory the check of a record takes, measured on a painted stack.

#![allow(unsafe_code)]

use super::Sample;
use mctiny_core::params::MAX_DATAGRAM_BYTES;
use mctiny_core::record::Verifier;
use std::hint::black_box;

const LIMIT: usize = 8000;
const PAINTED_BYTES: usize = 64 << 10;

/// Prints the RAM that the longest record's check takes, and requires that it is within the limit. The
/// verifier, with its body and its hash's state, and a datagram's buffer are all on the measured stack.
pub fn assert_small_verification() {
    let (bytes, name) = (Sample::Longest.bytes(), Sample::Longest.service_name());
    let verify = || {
        let mut datagram = [0; MAX_DATAGRAM_BYTES];
        let mut verifier = Verifier::new(name.authority().public_key(), name.service());
        for chunk in bytes.chunks(datagram.len()) {
            datagram[..chunk.len()].copy_from_slice(chunk);
            verifier.feed(&black_box(&mut datagram)[..chunk.len()]).unwrap();
        }
        assert_eq!(black_box(verifier.finish().unwrap()).addresses.len(), 8);
    };
    // The dynamic linker uses the stack too, when a function of the C library is first called.
    in_own_frame(verify);
    // With two colours, the deepest byte is seen whatever was written there.
    let depth = depth_of(verify, 0xa5).max(depth_of(verify, 0x5a));
    let kept = size_of::<Verifier>();
    println!("a record is verified in {depth} bytes of RAM, of which {kept} stay between chunks");
    assert!((kept + MAX_DATAGRAM_BYTES..=LIMIT).contains(&depth), "{depth} bytes");
    assert!(depth_of(|| _ = black_box(&mut [0_u8; LIMIT]), 0xa5) > LIMIT);
}

/// How far below this function's frame `work` writes.
#[inline(never)]
fn depth_of(work: impl FnOnce(), paint: u8) -> usize {
    let bottom = in_own_frame(|| {
        let mut area = [paint; PAINTED_BYTES];
        black_box(&mut area).as_ptr().expose_provenance()
    });
    let top = black_box(&raw const bottom).addr();
    in_own_frame(work);
    // SAFETY: the area is mapped, and was written above.
    let is_painted = |at: &usize| unsafe { (*at as *const u8).read_volatile() } == paint;
    top - (bottom..top).find(|at| !is_painted(at)).unwrap()
}

#[inline(never)]
fn in_own_frame<T>(work: impl FnOnce() -> T) -> T {
    work()
}
