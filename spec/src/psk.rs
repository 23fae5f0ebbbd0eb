//! Pre-shared keys. A secret P changes two things in either suite: the key of query 0, from which
//! every later packet key descends, and the cookie keys. Without one, neither changes.

use crate::bytes::Key;
use crate::labels::{PSK_COOKIE_KEY, PSK_PACKET_KEY, labelled_hash, labelled_keys};
use crate::partial::Encapsulation;
use crate::rotation::CookieKeys;

/// The key of query 0, from the one in its McEliece ciphertext.
pub fn packet_key(psk: Option<Key>, kem_key: &Key) -> Key {
    match psk {
        Some(secret) => labelled_hash(PSK_PACKET_KEY, &[&secret, kem_key]),
        None => *kem_key,
    }
}

/// The client's whole part: it goes on with this in place of its encapsulation to the server.
pub fn opening(psk: Option<Key>, sent: &Encapsulation) -> Encapsulation {
    Encapsulation { ciphertext: sent.ciphertext.to_vec(), key: packet_key(psk, &sent.key) }
}

/// The server's cookie keys. A cookie that it made without P, or with another, does not open.
pub fn cookie_keys(psk: Option<Key>, ring: &CookieKeys) -> CookieKeys {
    match psk {
        Some(secret) => labelled_keys(PSK_COOKIE_KEY, &secret, ring),
        None => *ring,
    }
}
