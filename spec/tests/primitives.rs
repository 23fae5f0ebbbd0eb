//! The symmetric primitives, against published values and against the RustCrypto crates.

use mctiny_reference::{expand, expand_array, flip_bit};
use mctiny_spec::poly1305::{TAG_BYTES, poly1305};
use mctiny_spec::salsa20::{hsalsa20, xsalsa20};
use mctiny_spec::secretbox;
use mctiny_spec::shake::{RATE, shake256};

fn array<const N: usize>(text: &str) -> [u8; N] {
    hex::decode(text).unwrap().try_into().unwrap()
}

#[test]
fn shake256_agrees_at_every_length_up_to_three_blocks() {
    use shake::{ExtendableOutput, Shake256, Update, XofReader};
    for len in 0..=3 * RATE {
        let message = vec![len as u8; len];
        let mut expected = vec![0; 3 * RATE - len];
        Shake256::default().chain(&message).finalize_xof().read(&mut expected);
        assert_eq!(shake256(&message, expected.len()), expected, "{len} bytes");
    }
}

#[test]
fn xsalsa20_agrees_and_counts_past_256_blocks() {
    use salsa20::cipher::{KeyIvInit, StreamCipher};
    for len in (0..200).chain([257 * 64 + 1]) {
        let (key, nonce) = (expand_array(&format!("key {len}")), expand_array(&format!("{len}")));
        let mut expected = vec![0; len];
        salsa20::XSalsa20::new(&key.into(), &nonce.into()).apply_keystream(&mut expected);
        assert_eq!(xsalsa20(&key, &nonce, len), expected, "{len} bytes");
    }
}

#[test]
fn poly1305_agrees_on_random_and_extreme_input() {
    use poly1305::{Poly1305, universal_hash::KeyInit};
    let mut unit_key = [0; 32];
    unit_key[0] = 1;
    let keys = [[0; 32], unit_key, [0xff; 32], expand_array("a key"), expand_array("another")];
    let dense = (0..100).flat_map(|len| [vec![0xff; len], vec![0; len], expand("message", len)]);
    // With r = 1 these sum to each value from 2 below the prime to 2 above it.
    let near_prime = (1..6).map(|k| [u128::MAX, u128::MAX - k].map(u128::to_le_bytes).concat());
    for message in dense.chain(near_prime) {
        for key in keys {
            let expected = Poly1305::new(&key.into()).compute_unpadded(&message);
            assert_eq!(poly1305(&key, &message)[..], expected[..], "{key:x?} {message:x?}");
        }
    }
}

/// The example in NaCl's own tests, whose key is HSalsa20 of an X25519 shared secret.
#[test]
fn secretbox_gives_nacls_published_box() {
    let shared = array("4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742");
    let key = hsalsa20(&shared, &[0; 16]);
    assert_eq!(key, array("1b27556473e985d462cd51197a9a46c76009549eac6474f206c4ee0844f68389"));
    let nonce = array("69696ee955b62b73cd62bda875fc73d68219e0036b7a0b37");
    let plaintext: [u8; 131] = array(
        "be075fc53c81f2d5cf141316ebeb0c7b5228c52a4c62cbd44b66849b64244ffce5ecbaaf33bd751a1ac728d4\
         5e6c61296cdc3c01233561f41db66cce314adb310e3be8250c46f06dceea3a7fa1348057e2f6556ad6b1318a\
         024a838f21af1fde048977eb48f59ffd4924ca1c60902e52f0a089bc76897040e082f937763848645e0705",
    );
    let sealed = secretbox::seal(&plaintext, &nonce, &key);
    // The tag covers the whole ciphertext.
    assert_eq!(hex::encode(&sealed[..TAG_BYTES]), "f3ffc7703f9400e52a7dfb4b3d3305d9");
    assert_eq!(secretbox::open(&sealed, &nonce, &key), Some(plaintext.to_vec()));
}

#[test]
fn a_changed_or_shortened_box_does_not_open() {
    let (key, nonce) = (expand_array("key"), expand_array("nonce"));
    let sealed = secretbox::seal(b"seventeen bytes..", &nonce, &key);
    for bit in 0..8 * sealed.len() {
        assert_eq!(secretbox::open(&flip_bit(&sealed, bit), &nonce, &key), None);
        assert_eq!(secretbox::open(&sealed[..bit / 8], &nonce, &key), None);
    }
}
