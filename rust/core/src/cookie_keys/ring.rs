//! The cookie keys that a server holds, as each suite uses them.

use super::key::{CookieKey, slot_of};
use crate::Key;
use crate::client_keys::ClientKeys;
use crate::labels::{self, derive};
use alloc::boxed::Box;
use alloc::sync::Arc;
use mctiny_kernels::Hasher;
use mctiny_params::{COOKIE_KEY_WINDOW, Suite};

/// The window, and after it the chain's next key.
pub(crate) const RING_KEYS: usize = COOKIE_KEY_WINDOW + 1;

/// A cookie key after the label of the clients that are served.
pub(crate) struct LiveKey {
    /// s and H(s), for each suite.
    suites: [[Key; 2]; Suite::ALL.len()],
    /// The key of CA.
    pub opening: Key,
    pub index_byte: u8,
    /// Its place in the ring.
    pub place: usize,
}

impl LiveKey {
    /// s, from which the keys of block cookies and CW are derived.
    pub fn secret(&self, suite: Suite) -> &Key {
        &self.suites[suite as usize][0]
    }

    /// H(s), the key of C0, CZ and tickets.
    pub fn hashed(&self, suite: Suite) -> &Key {
        &self.suites[suite as usize][1]
    }
}

/// Whom a server serves.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Anyone,
    SharedKey,
    NamedKeys,
}

/// The cookie keys that a server accepts, which of them is current, and the clients whose cookies
/// they open. Its secrets are boxed, since moving a ring would otherwise leave copies that no
/// rotation erases.
pub struct KeyRing {
    keys: Box<[Option<LiveKey>; RING_KEYS]>,
    current: Option<usize>,
    pub(crate) access: Access,
    /// For anyone, sessions have one key of zeros.
    clients: Arc<ClientKeys>,
}

impl KeyRing {
    /// An empty ring. With a pre-shared key, it serves only clients that hold that key, and opens no
    /// cookie that was made without it. It leaves that key on the stack.
    pub fn new(psk: Option<&Key>, hasher: &mut Hasher) -> KeyRing {
        let clients = Arc::new(ClientKeys::new(&[psk.unwrap_or(&Key::default())], &[0; _], hasher));
        let access = if psk.is_some() { Access::SharedKey } else { Access::Anyone };
        KeyRing { access, ..KeyRing::named(clients) }
    }

    /// An empty ring that serves those who hold any of `clients`. Its cookies outlast a change of
    /// them.
    pub fn named(clients: Arc<ClientKeys>) -> KeyRing {
        KeyRing { keys: Box::default(), current: None, access: Access::NamedKeys, clients }
    }

    /// Puts `key` in its slot, erasing the key that was there. It leaves secrets on the stack.
    pub fn insert(&mut self, key: &CookieKey, hasher: &mut Hasher) {
        self.put(key.slot(), key, hasher);
    }

    /// Also opens the cookies of `key`, with which a replica whose clock is ahead has begun.
    pub fn expect_next(&mut self, key: &CookieKey, hasher: &mut Hasher) {
        self.put(COOKIE_KEY_WINDOW, key, hasher);
    }

    fn put(&mut self, place: usize, key: &CookieKey, hasher: &mut Hasher) {
        let secret = key.secret().expose();
        let plain = match self.access {
            Access::Anyone => key.secret().clone(),
            Access::SharedKey => {
                derive(hasher, [labels::PSK_COOKIE_KEY, self.clients.key(0).expose(), secret])
            }
            Access::NamedKeys => derive(hasher, [labels::NAMED_COOKIE_KEY, secret]),
        };
        let hybrid = derive(hasher, [labels::HYBRID_COOKIE_KEY, plain.expose()]);
        self.keys[place] = Some(LiveKey {
            opening: derive(hasher, [hybrid.expose(), labels::HYBRID_OPENING_COOKIE]),
            suites: [plain, hybrid].map(|key| [key.clone(), derive(hasher, [key.expose()])]),
            index_byte: key.index_byte(),
            place,
        });
        hasher.wipe();
    }

    /// Names the slot whose key makes new cookies. While there is none, or the slot is empty,
    /// the server answers no sealed query.
    pub fn set_current(&mut self, slot: Option<usize>) {
        self.current = slot;
    }

    /// Inserts `key` and makes it current.
    pub fn advance(&mut self, key: &CookieKey, hasher: &mut Hasher) {
        self.insert(key, hasher);
        self.set_current(Some(key.slot()));
    }

    pub(crate) fn current(&self) -> Option<&LiveKey> {
        self.keys[..COOKIE_KEY_WINDOW].get(self.current?)?.as_ref()
    }

    /// The keys that can have made a cookie. No tag covers the index byte, so all of it must match:
    /// otherwise a stranger could alter a query and still have it answered.
    pub(crate) fn named_by(&self, index_byte: u8) -> impl Iterator<Item = &LiveKey> + Clone {
        let keys = [slot_of(index_byte), COOKIE_KEY_WINDOW].map(|place| self.keys[place].as_ref());
        keys.into_iter().flatten().filter(move |key| key.index_byte == index_byte)
    }

    pub(crate) fn clients(&self) -> &ClientKeys {
        &self.clients
    }
}
