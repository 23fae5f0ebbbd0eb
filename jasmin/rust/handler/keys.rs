//! The keys that the handler works with. A [`Server`] can only be made in a state that the
//! handler's theorem covers.

use super::Identities;
use crate::labels::{self, derive};
use crate::{Hasher, Key, Secret};
use alloc::boxed::Box;
use mctiny_params::workspace::RING_KEYS;
use mctiny_params::{COOKIE_KEY_WINDOW, ID_BYTES, Suite};

/// A cookie key, and all that follows from it alone.
pub(crate) struct LiveKey {
    /// Each suite's s, from which the keys of block cookies and CW are derived.
    pub secrets: [Key; Suite::ALL.len()],
    /// Each suite's H(s), the key of C0, CZ and tickets.
    pub hashed: [Key; Suite::ALL.len()],
    /// The key of CA.
    pub opening: Key,
    pub index_byte: u8,
}

/// The cookie keys of the window, and after them the chain's next key. They are boxed, since moving
/// a ring would otherwise leave copies that no rotation erases.
#[derive(Default)]
pub struct Ring {
    keys: Box<[Option<LiveKey>; RING_KEYS]>,
    current: Option<usize>,
}

impl Ring {
    /// Puts the plain suite's s in the slot that its index byte names, erasing the key that was
    /// there. It leaves secrets on the stack and in `hasher`.
    pub fn insert(&mut self, index_byte: u8, secret: &Key, hasher: &mut Hasher) {
        self.put(usize::from(index_byte) % COOKIE_KEY_WINDOW, index_byte, secret, hasher);
    }

    /// The same for the chain's next key, which has a place of its own.
    pub fn expect_next(&mut self, index_byte: u8, secret: &Key, hasher: &mut Hasher) {
        self.put(COOKIE_KEY_WINDOW, index_byte, secret, hasher);
    }

    /// Names the slot whose key makes new cookies.
    pub fn set_current(&mut self, slot: Option<usize>) {
        self.current = slot;
    }

    fn put(&mut self, place: usize, index_byte: u8, plain: &Key, hasher: &mut Hasher) {
        let hybrid = derive(hasher, [labels::HYBRID_COOKIE_KEY, plain.expose()]);
        self.keys[place] = Some(LiveKey {
            opening: derive(hasher, [hybrid.expose(), labels::HYBRID_OPENING_COOKIE]),
            hashed: [plain, &hybrid].map(|key| derive(hasher, [key.expose()])),
            secrets: [plain.clone(), hybrid],
            index_byte,
        });
    }
}

/// Whom a server serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Everyone. For sessions, the [`Clients`] have one key of zeros.
    Anyone,
    /// The holders of the key in place 0 of the [`Clients`].
    SharedKey,
    /// The holders of any of their keys.
    NamedKeys,
}

/// A server's pre-shared keys, each known by its place.
pub trait Clients {
    /// The place of the key with this id if there is one, and otherwise of any other key. Its time
    /// must not show which. It is `None` only if there are no keys.
    fn nearest(&self, id: &[u8; ID_BYTES]) -> Option<usize>;

    /// The key in this place, and its id.
    fn key_and_id(&self, place: usize) -> (&Key, &Secret<ID_BYTES>);

    /// Hears that these ids, of which there are at most 32, are about to be looked up.
    fn prefetch(&self, _ids: &[&[u8; ID_BYTES]]) {}
}

/// All that the handler knows of a server.
#[derive(Clone, Copy)]
pub struct Server<'a> {
    pub(crate) ring: &'a [Option<LiveKey>; RING_KEYS],
    /// The key of every new cookie.
    pub(crate) current: &'a LiveKey,
    pub(crate) identities: &'a dyn Identities,
    /// Of each suite, whether one of those is in it.
    pub(crate) served: [bool; Suite::ALL.len()],
    pub(crate) access: Access,
    pub(crate) clients: &'a dyn Clients,
}

impl<'a> Server<'a> {
    /// There is no server without a current cookie key.
    pub fn new(
        ring: &'a Ring,
        identities: &'a dyn Identities,
        access: Access,
        clients: &'a dyn Clients,
    ) -> Option<Server<'a>> {
        let current = ring.keys[..COOKIE_KEY_WINDOW].get(ring.current?)?.as_ref()?;
        let served = Suite::ALL.map(|suite| identities.serves(suite));
        Some(Server { ring: &ring.keys, current, identities, served, access, clients })
    }
}
