//! A cookie key: its stored form, and the two ways to make the next one.

use crate::{Key, Secret};
use core::fmt;
use mctiny_kernels::secrecy::{declassify, mark_secret};
use mctiny_kernels::{Hash, Hasher};
use mctiny_params::{COOKIE_KEY_WINDOW, HASH_BYTES, KEY_BYTES};

/// Bytes in a stored cookie key: the key s, then the index byte.
pub const COOKIE_KEY_BYTES: usize = KEY_BYTES + 1;
/// The bits of an index byte that name the slot.
const SLOT_MASK: u8 = COOKIE_KEY_WINDOW as u8 - 1;

/// The slot that an index byte names.
pub fn slot_of(index_byte: u8) -> usize {
    usize::from(index_byte & SLOT_MASK)
}

/// A cookie key s, and the index byte that ends each cookie made with it.
#[derive(Clone, Debug)]
pub struct CookieKey {
    key: Key,
    index_byte: u8,
}

/// A stored cookie key was all zeros, as a wiped or preallocated file is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ZeroKey;

impl fmt::Display for ZeroKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the cookie key is all zeros")
    }
}

impl core::error::Error for ZeroKey {}

impl CookieKey {
    /// Reads the stored form.
    pub fn from_bytes(bytes: &Secret<COOKIE_KEY_BYTES>) -> Result<CookieKey, ZeroKey> {
        let key = CookieKey::in_slot(slot_of(bytes.expose()[KEY_BYTES]), bytes);
        if key.key.equals(&Key::default()) { Err(ZeroKey) } else { Ok(key) }
    }

    /// The stored form.
    pub fn to_bytes(&self) -> Secret<COOKIE_KEY_BYTES> {
        let mut bytes = Secret::default();
        bytes.expose_mut()[..KEY_BYTES].copy_from_slice(self.key.expose());
        bytes.expose_mut()[KEY_BYTES] = self.index_byte;
        bytes
    }

    /// A server's first key, in slot 0.
    pub fn first(random: &Secret<COOKIE_KEY_BYTES>) -> CookieKey {
        CookieKey::in_slot(0, random)
    }

    /// The key of the next slot, from fresh randomness. No earlier key tells anything about it.
    pub fn rotate_fresh(&self, random: &Secret<COOKIE_KEY_BYTES>) -> CookieKey {
        CookieKey::in_slot(self.slot() + 1, random)
    }

    /// The key of the next slot, from this key alone. Replicas stay in step without talking to
    /// each other, but whoever has one key can compute all later ones.
    pub fn rotate_chain(&self, hasher: &mut Hasher) -> CookieKey {
        let (mut middle, mut key) = (Key::default(), Key::default());
        let old = self.key.expose();
        hasher.hash([Hash { parts: [old, &[0x80]], digest: middle.expose_mut() }]);
        hasher.hash([Hash { parts: [&old[..1], middle.expose()], digest: key.expose_mut() }]);
        hasher.wipe();
        CookieKey::new(self.slot() + 1, key, middle.expose()[KEY_BYTES - 1])
    }

    /// The key's place in the window, below 8.
    pub fn slot(&self) -> usize {
        slot_of(self.index_byte)
    }

    /// The byte that ends this key's cookies.
    pub fn index_byte(&self) -> u8 {
        self.index_byte
    }

    pub(super) fn secret(&self) -> &Key {
        &self.key
    }

    /// A hash of the key that is safe to show.
    pub fn fingerprint(&self, hasher: &mut Hasher) -> [u8; HASH_BYTES] {
        self.key.fingerprint(hasher)
    }

    /// The key of `slot`, taken modulo 8, from random bytes.
    pub fn in_slot(slot: usize, bytes: &Secret<COOKIE_KEY_BYTES>) -> CookieKey {
        let mut key = Key::default();
        key.expose_mut().copy_from_slice(&bytes.expose()[..KEY_BYTES]);
        CookieKey::new(slot, key, bytes.expose()[KEY_BYTES])
    }

    fn new(slot: usize, mut key: Key, top_bits: u8) -> CookieKey {
        mark_secret(key.expose_mut());
        let mut index_byte = [top_bits & !SLOT_MASK | slot as u8 & SLOT_MASK];
        // The index byte is sent in the clear at the end of every C0.
        declassify(&mut index_byte);
        CookieKey { key, index_byte: index_byte[0] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mctiny_kernels::Backend;

    #[test]
    fn a_key_shows_its_index_byte_and_a_labelled_hash() {
        let key = CookieKey::in_slot(8 + 5, &Secret::from(&[0x5a; _]));
        assert_eq!((key.slot(), key.index_byte()), (5, 0x5d));
        // From Python's `hashlib.shake_256(b"mctiny fingerprint" + key)`.
        let fingerprint = key.fingerprint(&mut Hasher::new(Backend::best()).unwrap());
        assert_eq!(fingerprint[..8], 0x2a70_2f11_46cc_82b9_u64.to_be_bytes());
    }
}
