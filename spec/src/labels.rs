//! Every label that keeps the hashes of this project's extensions apart. The paper's protocol uses
//! none.

use crate::bytes::{KEY_BYTES, Key, concat};
use crate::rotation::{CookieKey, CookieKeys, WINDOW};
use crate::shake::hash;
use alloc::vec::Vec;

/// For the cookie keys of a server with a pre-shared key.
pub const PSK_COOKIE_KEY: &[u8] = b"psk cookie key";
/// For the key of query 0 under a pre-shared key.
pub const PSK_PACKET_KEY: &[u8] = b"psk packet key";
/// For the hybrid suite's cookie keys.
pub const HYBRID_COOKIE_KEY: &[u8] = b"hybrid cookie key";
/// For S1.
pub const HYBRID_OPENING_KEY: &[u8] = b"hybrid opening key";
/// For the key that seals CA.
pub const HYBRID_OPENING_COOKIE: &[u8] = b"hybrid opening cookie";
/// For the hybrid suite's S.
pub const HYBRID_PACKET_KEY: &[u8] = b"hybrid packet key";
/// For the hybrid suite's N.
pub const HYBRID_PREFIX: &[u8] = b"hybrid prefix";
/// For W.
pub const HYBRID_DEPOSIT: &[u8] = b"hybrid deposit";
/// For the hybrid suite's Z.
pub const HYBRID_SESSION_KEY: &[u8] = b"hybrid session key";
/// For the cookie keys of a server with named pre-shared keys.
pub const NAMED_COOKIE_KEY: &[u8] = b"named cookie key";
/// For the id of a pre-shared key.
pub const PSK_ID: &[u8] = b"psk id";
/// For the mask on that id in query 0.
pub const PSK_NAME: &[u8] = b"psk name";
/// For the key that seals that id in a first ticket.
pub const SESSION_NAME: &[u8] = b"session name";
/// For the key of a request.
pub const SESSION_REQUEST: &[u8] = b"session request";
/// For the key of its replies.
pub const SESSION_REPLY: &[u8] = b"session reply";
/// For the key in a new ticket.
pub const SESSION_STEP: &[u8] = b"session step";
/// For the hash of a solution.
pub const PUZZLE: &[u8] = b"puzzle";
/// For the message id of a tunnel's orders, which is not hashed.
pub const TUNNEL: &[u8] = b"tunnel";
/// For a tunnel's root.
pub const TUNNEL_ROOT: &[u8] = b"tunnel root";
/// For the name of a root.
pub const TUNNEL_NAME: &[u8] = b"tunnel name";
/// For the start of the client's chain.
pub const TUNNEL_CLIENT: &[u8] = b"tunnel client";
/// For the start of the server's.
pub const TUNNEL_SERVER: &[u8] = b"tunnel server";
/// For a chain's next value.
pub const TUNNEL_STEP: &[u8] = b"tunnel step";
/// For the key of the packets under a value.
pub const TUNNEL_KEY: &[u8] = b"tunnel key";
/// For the id of that key.
pub const TUNNEL_ID: &[u8] = b"tunnel id";
/// For the message id of an export, which is not hashed.
pub const EXPORT: &[u8] = b"export";
/// For an exported key.
pub const EXPORTED_KEY: &[u8] = b"exported key";
/// For the start of a service record, which is not hashed.
pub const RECORD: &[u8] = b"record";
/// For the name under which a server hands a record out.
pub const RECORD_NAME: &[u8] = b"record name";

/// L(name): "mctiny ", the name, and zeros up to 32 bytes.
pub fn label(name: &[u8]) -> Vec<u8> {
    let mut padded = concat(b"mctiny ", name);
    padded.resize(KEY_BYTES, 0);
    padded
}

/// H of L(name) and the parts, end to end. Each name is used with parts of fixed lengths.
pub fn labelled_hash(name: &[u8], parts: &[&[u8]]) -> Key {
    let mut message = label(name);
    for i in 0..parts.len() {
        message.extend_from_slice(parts[i]);
    }
    hash(&message)
}

/// The same keys and index bytes, with each secret s replaced by H(L(name) | context | s).
pub fn labelled_keys(name: &[u8], context: &[u8], keys: &CookieKeys) -> CookieKeys {
    let mut slots = keys.slots;
    for i in 0..WINDOW {
        slots[i] = labelled_slot(name, context, slots[i]);
    }
    let next = labelled_slot(name, context, keys.next);
    CookieKeys { current: labelled_key(name, context, keys.current), slots, next }
}

fn labelled_slot(name: &[u8], context: &[u8], slot: Option<CookieKey>) -> Option<CookieKey> {
    let key = slot?;
    Some(labelled_key(name, context, key))
}

fn labelled_key(name: &[u8], context: &[u8], key: CookieKey) -> CookieKey {
    CookieKey { secret: labelled_hash(name, &[context, &key.secret]), index: key.index }
}
