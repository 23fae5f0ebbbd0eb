//! The server's cookie keys, and how a new one erases the oldest (the paper's section 7).

use crate::bytes::{KEY_BYTES, Key, concat, key_at};
use crate::shake::hash;

/// Cookie keys that a server holds at a time (z).
pub const WINDOW: usize = 8;
/// Bytes in a cookie key with its index byte, and random bytes needed to make one.
pub const COOKIE_KEY_BYTES: usize = KEY_BYTES + 1;

/// A cookie key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CookieKey {
    /// The secret s.
    pub secret: Key,
    /// The byte b that ends this key's cookies. Its low 3 bits are the key's slot, and the rest
    /// are random.
    pub index: u8,
}

/// The keys that a server has not yet erased.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CookieKeys {
    /// The key that seals every new cookie. It is also in its slot.
    pub current: CookieKey,
    /// The keys that open cookies.
    pub slots: [Option<CookieKey>; WINDOW],
    /// The key that the chain brings next. It opens the cookies of a replica that has rotated a
    /// moment earlier, and seals none.
    pub next: Option<CookieKey>,
}

/// The slot that an index byte names.
pub fn slot(index: u8) -> usize {
    index as usize % WINDOW
}

/// The key with exactly this index byte. No tag covers that byte, so comparing only the slot
/// would let an attacker change the other 5 bits and still get a reply.
pub fn find(keys: &CookieKeys, index: u8) -> Option<CookieKey> {
    let key = keys.slots[slot(index)]?;
    if key.index == index { Some(key) } else { None }
}

/// The chain's next key, if it has exactly this index byte.
pub fn find_next(keys: &CookieKeys, index: u8) -> Option<CookieKey> {
    let key = keys.next?;
    if key.index == index { Some(key) } else { None }
}

/// A server that holds just this key.
pub fn only(key: CookieKey) -> CookieKeys {
    install(&CookieKeys { current: key, slots: [None; WINDOW], next: None }, key)
}

/// Makes a key the current one, erasing the key that had its slot. No next key is then known.
pub fn install(keys: &CookieKeys, key: CookieKey) -> CookieKeys {
    let mut slots = keys.slots;
    slots[slot(key.index)] = Some(key);
    CookieKeys { current: key, slots, next: None }
}

/// The key for a slot. The top 5 bits of `random` become those of the index byte.
fn key_for_slot(secret: Key, random: u8, slot: usize) -> CookieKey {
    CookieKey { secret, index: (random & 0xf8) | slot as u8 }
}

fn next_slot(keys: &CookieKeys) -> usize {
    (slot(keys.current.index) + 1) % WINDOW
}

/// A new server's keys: one random key, in slot 0.
pub fn first_keys(random: &[u8; COOKIE_KEY_BYTES]) -> CookieKeys {
    only(key_for_slot(key_at(random, 0), random[KEY_BYTES], 0))
}

/// Rotates to a random key, which no earlier key predicts.
pub fn rotate_fresh(keys: &CookieKeys, random: &[u8; COOKIE_KEY_BYTES]) -> CookieKeys {
    install(keys, key_for_slot(key_at(random, 0), random[KEY_BYTES], next_slot(keys)))
}

/// Rotates along a hash chain: with u = H(s | 128), the new key is H(s\[0\] | u).
///
/// Replicas stay in step without talking, but whoever learns one key learns all later ones.
pub fn rotate_chain(keys: &CookieKeys) -> CookieKeys {
    let secret = keys.current.secret;
    let link = hash(&concat(&secret, &[128]));
    let next = hash(&concat(&[secret[0]], &link));
    install(keys, key_for_slot(next, link[KEY_BYTES - 1], next_slot(keys)))
}

/// The same keys, and the one that [`rotate_chain`] would make current.
pub fn with_next(keys: &CookieKeys) -> CookieKeys {
    CookieKeys { current: keys.current, slots: keys.slots, next: Some(rotate_chain(keys).current) }
}
