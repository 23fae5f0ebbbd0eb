//! The cookie keys that a server holds, as each suite uses them.

use super::{CookieKey, slot_of};
use crate::Key;
use crate::client_keys::ClientKeys;
use crate::labels::{self, derive};
use alloc::boxed::Box;
use alloc::sync::Arc;
use mctiny_kernels::Hasher;
use mctiny_kernels::secrecy::mark_secret;
use mctiny_params::{COOKIE_KEY_WINDOW, Suite};

/// A cookie key after the labels of a suite and a pre-shared key.
pub(crate) struct LiveKey {
    /// s, from which the keys of block cookies and CW are derived.
    pub key: Key,
    /// H(s), the key of C0 and CZ.
    pub hashed: Key,
    /// The key of CA, in the hybrid suite.
    pub opening: Key,
    pub index_byte: u8,
    /// The start of the key's fingerprint, which is the same in both suites.
    pub name: u64,
}

/// One suite's keys.
#[derive(Default)]
pub(crate) struct Window {
    slots: [Option<LiveKey>; COOKIE_KEY_WINDOW],
    current: Option<usize>,
}

/// The window of cookie keys that a server accepts, and which of them is current. Its secrets are
/// boxed, since moving a ring would otherwise leave copies that no rotation erases.
#[derive(Default)]
pub struct KeyRing {
    windows: Box<[Window; Suite::ALL.len()]>,
    psk: Option<Box<Key>>,
    /// Unless they are named, these are `psk` or zeros, from the first insertion on.
    members: Option<Arc<ClientKeys>>,
    is_named: bool,
}

impl KeyRing {
    /// An empty ring. With a pre-shared key, it serves only clients that hold that key, and opens no
    /// cookie that was made without it.
    pub fn new(psk: Option<&Key>) -> KeyRing {
        let mut psk = psk.cloned().map(Box::new);
        psk.iter_mut().for_each(|psk| mark_secret(psk.expose_mut()));
        KeyRing { psk, ..KeyRing::default() }
    }

    /// An empty ring that serves the clients that hold any of `members`. Its cookies outlast a
    /// change of members.
    pub fn named(members: Arc<ClientKeys>) -> KeyRing {
        KeyRing { members: Some(members), is_named: true, ..KeyRing::default() }
    }

    /// Puts `key` in its slot, erasing the key that was there. It leaves secrets on the stack.
    pub fn insert(&mut self, key: &CookieKey, hasher: &mut Hasher) {
        let plain = match &self.psk {
            Some(psk) => derive(hasher, [labels::PSK_COOKIE_KEY, psk.expose(), key.key.expose()]),
            None if self.is_named => derive(hasher, [labels::NAMED_COOKIE_KEY, key.key.expose()]),
            None => key.key.clone(),
        };
        self.members.get_or_insert_with(|| {
            Arc::new(ClientKeys::new(&[self.psk.as_deref().unwrap_or(&Key::default())], hasher))
        });
        let name = u64::from_le_bytes(key.fingerprint(hasher).as_chunks().0[0]);
        let hybrid = derive(hasher, [labels::HYBRID_COOKIE_KEY, plain.expose()]);
        let opening = derive(hasher, [hybrid.expose(), labels::HYBRID_OPENING_COOKIE]);
        for (window, (own, opening)) in
            self.windows.iter_mut().zip([(plain, Key::default()), (hybrid, opening)])
        {
            let (hashed, index_byte) = (derive(hasher, [own.expose()]), key.index_byte);
            window.slots[key.slot()] =
                Some(LiveKey { key: own, hashed, opening, index_byte, name });
        }
        hasher.wipe();
    }

    /// Names the slot whose key makes new cookies. While there is none, or the slot is empty,
    /// the server answers nothing.
    pub fn set_current(&mut self, slot: Option<usize>) {
        self.windows.iter_mut().for_each(|window| window.current = slot);
    }

    /// Inserts `key` and makes it current.
    pub fn advance(&mut self, key: &CookieKey, hasher: &mut Hasher) {
        self.insert(key, hasher);
        self.set_current(Some(key.slot()));
    }

    pub(crate) fn window(&self, suite: Suite) -> &Window {
        &self.windows[suite as usize]
    }

    pub(crate) fn psk(&self) -> Option<&Key> {
        self.psk.as_deref()
    }

    pub(crate) fn members(&self) -> Option<&ClientKeys> {
        self.members.as_deref()
    }

    pub(crate) fn named_members(&self) -> Option<&ClientKeys> {
        self.members().filter(|_| self.is_named)
    }
}

impl Window {
    pub fn current(&self) -> Option<&LiveKey> {
        self.slots.get(self.current?)?.as_ref()
    }

    /// The key that made a cookie. No tag covers the index byte, so all of it must match:
    /// otherwise a stranger could alter a query and still have it answered.
    pub fn named_by(&self, index_byte: u8) -> Option<&LiveKey> {
        self.slots[slot_of(index_byte)].as_ref().filter(|key| key.index_byte == index_byte)
    }
}
