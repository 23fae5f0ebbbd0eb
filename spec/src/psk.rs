//! Pre-shared keys. A secret P changes two things in either suite: the key of query 0, from which
//! every later packet key descends, and the cookie keys. Without one, neither changes.
//!
//! A server may hold many, each under a name. No packet says which one a client has, so the server
//! tries each on query 0. C0 has no room to name it either, and the client shows it again when it
//! starts a [session](crate::session).

use crate::bytes::Key;
use crate::labels::{
    NAMED_COOKIE_KEY, PSK_COOKIE_KEY, PSK_PACKET_KEY, labelled_hash, labelled_keys,
};
use crate::partial::Encapsulation;
use crate::rotation::CookieKeys;
use crate::session::NO_PSK;
use alloc::{vec, vec::Vec};

/// Whom a server serves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Clients {
    /// Anyone who knows its public key.
    Anyone,
    /// The holders of one pre-shared key.
    Shared(Key),
    /// The holders of any of these.
    Named(Vec<Key>),
}

/// Those who hold this key, or anyone if there is none.
pub fn holders(psk: Option<Key>) -> Clients {
    match psk {
        Some(secret) => Clients::Shared(secret),
        None => Clients::Anyone,
    }
}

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

/// The keys that the server tries on query 0, in order.
pub fn packet_keys(clients: &Clients, kem_key: &Key) -> Vec<Key> {
    match clients {
        Clients::Anyone => vec![packet_key(None, kem_key)],
        Clients::Shared(secret) => vec![packet_key(Some(*secret), kem_key)],
        Clients::Named(secrets) => named_packet_keys(secrets, kem_key),
    }
}

fn named_packet_keys(secrets: &[Key], kem_key: &Key) -> Vec<Key> {
    let mut keys = Vec::new();
    for i in 0..secrets.len() {
        keys.push(packet_key(Some(secrets[i]), kem_key));
    }
    keys
}

/// The server's cookie keys. A cookie that it made while it served others does not open, except
/// that named keys come and go under one label.
pub fn cookie_keys(clients: &Clients, ring: &CookieKeys) -> CookieKeys {
    match clients {
        Clients::Anyone => *ring,
        Clients::Shared(secret) => labelled_keys(PSK_COOKIE_KEY, secret, ring),
        Clients::Named(_) => labelled_keys(NAMED_COOKIE_KEY, &[], ring),
    }
}

/// The pre-shared keys that sessions may have.
pub fn session_psks(clients: &Clients) -> Vec<Key> {
    match clients {
        Clients::Anyone => vec![NO_PSK],
        Clients::Shared(secret) => vec![*secret],
        Clients::Named(secrets) => secrets.to_vec(),
    }
}
