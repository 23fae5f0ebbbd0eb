//! The paper's AE(plaintext : nonce : key), which is NaCl's secretbox: XSalsa20 and Poly1305.

use crate::bytes::{KEY_BYTES, Key, concat, key_at, xor};
use crate::nonce::Nonce;
use crate::poly1305::{TAG_BYTES, poly1305};
use crate::salsa20::xsalsa20;
use alloc::vec::Vec;

/// `tag | ciphertext`. The keystream starts with the Poly1305 key, and the rest encrypts.
pub fn seal(plaintext: &[u8], nonce: &Nonce, key: &Key) -> Vec<u8> {
    let stream = xsalsa20(key, nonce, KEY_BYTES + plaintext.len());
    let ciphertext = xor(plaintext, &stream[KEY_BYTES..stream.len()]);
    concat(&poly1305(&key_at(&stream, 0), &ciphertext), &ciphertext)
}

/// The plaintext in a box, if its tag is right.
pub fn open(sealed: &[u8], nonce: &Nonce, key: &Key) -> Option<Vec<u8>> {
    if sealed.len() < TAG_BYTES {
        return None;
    }
    let ciphertext = &sealed[TAG_BYTES..sealed.len()];
    let stream = xsalsa20(key, nonce, KEY_BYTES + ciphertext.len());
    if sealed[0..TAG_BYTES] == poly1305(&key_at(&stream, 0), ciphertext) {
        Some(xor(ciphertext, &stream[KEY_BYTES..stream.len()]))
    } else {
        None
    }
}
