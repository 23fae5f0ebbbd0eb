//! The cookie keys that a server holds, and whom it serves.

use super::key::CookieKey;
use crate::Key;
use crate::client_keys::ClientKeys;
use crate::labels::{self, derive};
use alloc::sync::Arc;
use mctiny_kernels::Hasher;
use mctiny_kernels::handler::{Access, Clients, Identities, Ring, Server};

/// The cookie keys that a server accepts, which of them is current, and the clients whose cookies
/// they open.
pub struct KeyRing {
    keys: Ring,
    access: Access,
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
        KeyRing { keys: Ring::default(), access: Access::NamedKeys, clients }
    }

    /// Puts `key` in its slot, erasing the key that was there. It leaves secrets on the stack.
    pub fn insert(&mut self, key: &CookieKey, hasher: &mut Hasher) {
        self.keys.insert(key.index_byte(), &self.labelled(key, hasher), hasher);
        hasher.wipe();
    }

    /// Also opens the cookies of `key`, with which a replica whose clock is ahead has begun.
    pub fn expect_next(&mut self, key: &CookieKey, hasher: &mut Hasher) {
        self.keys.expect_next(key.index_byte(), &self.labelled(key, hasher), hasher);
        hasher.wipe();
    }

    /// The plain suite's s: the key after the label of the clients that are served.
    fn labelled(&self, key: &CookieKey, hasher: &mut Hasher) -> Key {
        let secret = key.secret().expose();
        match self.access {
            Access::Anyone => key.secret().clone(),
            Access::SharedKey => {
                let (psk, _) = self.clients.key_and_id(0);
                derive(hasher, [labels::PSK_COOKIE_KEY, psk.expose(), secret])
            }
            Access::NamedKeys => derive(hasher, [labels::NAMED_COOKIE_KEY, secret]),
        }
    }

    /// Names the slot whose key makes new cookies. While there is none, or the slot is empty,
    /// the server answers no sealed query.
    pub fn set_current(&mut self, slot: Option<usize>) {
        self.keys.set_current(slot);
    }

    /// Inserts `key` and makes it current.
    pub fn advance(&mut self, key: &CookieKey, hasher: &mut Hasher) {
        self.insert(key, hasher);
        self.set_current(Some(key.slot()));
    }

    /// Whether there is a current key, without which no exchange with any of `identities` can be made.
    pub fn can_serve(&self, identities: &dyn Identities) -> bool {
        self.server(identities).is_some()
    }

    /// What the handler needs, if there is a current key.
    pub(crate) fn server<'a>(&'a self, identities: &'a dyn Identities) -> Option<Server<'a>> {
        Server::new(&self.keys, identities, self.access, &*self.clients)
    }
}
