//! H, XSalsa20 and secretbox, from the RustCrypto crates.

use crate::secrecy::wipe;
use crate::{Key, Secret, portable};
use mctiny_params::{NONCE_BYTES, TAG_BYTES};
use poly1305::{Poly1305, universal_hash::KeyInit};
use salsa20::XSalsa20;
use salsa20::cipher::{KeyIvInit, StreamCipher};

pub type Nonce = [u8; NONCE_BYTES];

/// H of the parts, end to end.
pub fn hash(parts: &[&[u8]]) -> Key {
    let mut digest = Key::default();
    portable::hash(parts, digest.expose_mut());
    digest
}

pub fn stream(key: &Key, nonce: &Nonce, output: &mut [u8]) {
    wipe(output);
    XSalsa20::new(key.expose().into(), nonce.into()).apply_keystream(output);
}

/// A box's keystream starts with the Poly1305 key.
fn start_box(key: &Key, nonce: &Nonce) -> (XSalsa20, Poly1305) {
    let (mut cipher, mut tag_key) =
        (XSalsa20::new(key.expose().into(), nonce.into()), Key::default());
    cipher.apply_keystream(tag_key.expose_mut());
    (cipher, Poly1305::new(tag_key.expose().into()))
}

/// Seals in place the plaintext that follows the room for a tag.
pub fn seal(key: &Key, nonce: &Nonce, sealed: &mut [u8]) {
    let ((mut cipher, mac), (tag, text)) = (start_box(key, nonce), sealed.split_at_mut(TAG_BYTES));
    cipher.apply_keystream(text);
    tag.copy_from_slice(&mac.compute_unpadded(text));
}

/// Writes the plaintext at the start of `output`, if the tag is right.
#[must_use]
pub fn open(key: &Key, nonce: &Nonce, sealed: &[u8], output: &mut [u8]) -> bool {
    let Some((tag, text)) = sealed.split_first_chunk::<TAG_BYTES>() else { return false };
    let (mut cipher, mac) = start_box(key, nonce);
    // Whether a tag is right shows in whether the packet is answered.
    let is_right = Secret::from(tag).equals(&Secret::from(&mac.compute_unpadded(text).into()));
    if is_right {
        cipher.apply_keystream_b2b(text, &mut output[..text.len()]);
    }
    is_right
}
