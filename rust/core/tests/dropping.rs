//! What a secret leaves in its memory. Looking takes `unsafe`, which the core itself forbids.

use mctiny_core::Key;
use std::mem::MaybeUninit;

#[test]
#[allow(unsafe_code)]
fn a_dropped_secret_leaves_zeros() {
    const _: () = assert!(size_of::<Key>() == 32);
    let mut place = MaybeUninit::new(Key::from(&[0x5a; 32]));
    // SAFETY: a key is its 32 bytes and no more, and dropping it in place does not free them.
    let bytes = |place: &MaybeUninit<Key>| unsafe { place.as_ptr().cast::<[u8; 32]>().read() };
    assert_eq!(bytes(&place), [0x5a; 32]);
    // SAFETY: the place holds a key, which is not used as one again.
    unsafe { place.assume_init_drop() };
    assert_eq!(bytes(&place), [0; 32]);
}
