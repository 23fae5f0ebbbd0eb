//! Naming a key without its bytes.

use crate::Key;
use crate::params::HASH_BYTES;
use mctiny_core::cookie_keys::CookieKey;
use mctiny_core::kernels::Hasher;
use std::fmt;

/// What is logged in place of a key: the start of a hash of it. It displays in hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint([u8; 16]);

impl Fingerprint {
    /// The fingerprint of `key`.
    pub fn of(key: &Key, hasher: &mut Hasher) -> Fingerprint {
        Fingerprint::cut(key.fingerprint(hasher))
    }

    pub(crate) fn of_cookie_key(key: &CookieKey, hasher: &mut Hasher) -> Fingerprint {
        Fingerprint::cut(key.fingerprint(hasher))
    }

    pub(crate) fn parse(text: &str) -> Option<Fingerprint> {
        hex::FromHex::from_hex(text).ok().map(Fingerprint)
    }

    fn cut(digest: [u8; HASH_BYTES]) -> Fingerprint {
        Fingerprint(std::array::from_fn(|index| digest[index]))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}
