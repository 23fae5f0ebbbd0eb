//! Pre-shared keys. A secret P changes three things in either suite: the key of query 0, from which
//! every later packet key descends, that query's prefix R, and the cookie keys. Without one, none
//! changes.
//!
//! A server may hold many, each under a name, and then reads from R which one a client has. C0 has
//! no room to name it, so the client shows it again when it starts a [session](crate::session).

use crate::bytes::{Key, concat, xor};
use crate::labels::{
    NAMED_COOKIE_KEY, PSK_COOKIE_KEY, PSK_ID, PSK_NAME, PSK_PACKET_KEY, labelled_hash,
    labelled_keys,
};
use crate::nonce::{PREFIX_BYTES, Prefix, prefix_at};
use crate::partial::Encapsulation;
use crate::rotation::CookieKeys;
use crate::session::NO_PSK;
use alloc::{vec, vec::Vec};

/// Bytes in the id of a pre-shared key.
pub const ID_BYTES: usize = 16;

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

/// The client goes on with this in place of its encapsulation to the server.
pub fn opening(psk: Option<Key>, sent: &Encapsulation) -> Encapsulation {
    Encapsulation { ciphertext: sent.ciphertext.to_vec(), key: packet_key(psk, &sent.key) }
}

/// The id of a pre-shared key.
pub fn psk_id(psk: &Key) -> Vec<u8> {
    labelled_hash(PSK_ID, &[psk])[0..ID_BYTES].to_vec()
}

/// The place of the first key with this id.
pub fn find_psk(psks: &[Key], id: &[u8]) -> Option<usize> {
    let mut found = None;
    for i in 0..psks.len() {
        if found.is_none() && psk_id(&psks[i]) == id {
            found = Some(i);
        }
    }
    found
}

/// Hides an id from all who lack the key in the McEliece ciphertext, or recovers it.
fn mask(kem_key: &Key, id: &[u8]) -> Vec<u8> {
    xor(id, &labelled_hash(PSK_NAME, &[kem_key]))
}

/// R, from a fresh prefix and the key in the McEliece ciphertext.
pub fn opening_prefix(psk: Option<Key>, kem_key: &Key, fresh: &Prefix) -> Prefix {
    match psk {
        Some(secret) => {
            prefix_at(&concat(&mask(kem_key, &psk_id(&secret)), &fresh[ID_BYTES..PREFIX_BYTES]), 0)
        }
        None => *fresh,
    }
}

/// The key that the server opens query 0 with. `None` if R names none of its named keys.
pub fn server_packet_key(clients: &Clients, kem_key: &Key, prefix: &Prefix) -> Option<Key> {
    match clients {
        Clients::Anyone => Some(packet_key(None, kem_key)),
        Clients::Shared(secret) => Some(packet_key(Some(*secret), kem_key)),
        Clients::Named(secrets) => named_packet_key(secrets, kem_key, prefix),
    }
}

fn named_packet_key(secrets: &[Key], kem_key: &Key, prefix: &Prefix) -> Option<Key> {
    let place = find_psk(secrets, &mask(kem_key, &prefix[0..ID_BYTES]))?;
    Some(packet_key(Some(secrets[place]), kem_key))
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
