//! The pre-shared keys that a server accepts, and the ids by which sessions name them.

use crate::Key;
use crate::labels::{self, derive};
use alloc::boxed::Box;
use alloc::vec::Vec;
use mctiny_kernels::Hasher;
use mctiny_kernels::secrecy::{declassify, mark_secret};
use mctiny_params::ID_BYTES;

/// A hash of a pre-shared key. It is never sent in the clear.
pub type Id = [u8; ID_BYTES];

/// The id of `psk`.
pub fn id_of(hasher: &mut Hasher, psk: &Key) -> Id {
    let mut digest = derive(hasher, [labels::PSK_ID, psk.expose()]);
    let id = digest.expose_mut().first_chunk_mut().expect("an id is shorter than a hash");
    // An id is no key, and the server's application is told whose a request is.
    declassify(id);
    *id
}

/// The key of query 0 under a pre-shared key, from the one in its McEliece ciphertext.
pub fn psk_packet_key(hasher: &mut Hasher, psk: &Key, kem_key: &Key) -> Key {
    derive(hasher, [labels::PSK_PACKET_KEY, psk.expose(), kem_key.expose()])
}

/// Some pre-shared keys, each known by its place among them.
#[derive(Default)]
pub struct ClientKeys {
    keys: Box<[Key]>,
    by_id: Vec<(Id, usize)>,
}

impl ClientKeys {
    /// Copies `keys`, which must differ from each other. It leaves secrets on the stack.
    pub fn new(keys: &[&Key], hasher: &mut Hasher) -> ClientKeys {
        let mut keys: Box<[Key]> = keys.iter().copied().cloned().collect();
        keys.iter_mut().for_each(|key| mark_secret(key.expose_mut()));
        let mut by_id: Vec<_> = keys.iter().map(|key| id_of(hasher, key)).zip(0..).collect();
        by_id.sort_unstable();
        hasher.wipe();
        ClientKeys { keys, by_id }
    }

    pub(crate) fn keys(&self) -> &[Key] {
        &self.keys
    }

    pub(crate) fn find(&self, id: &Id) -> Option<usize> {
        let at = self.by_id.binary_search_by(|(other, _)| other.cmp(id)).ok()?;
        Some(self.by_id[at].1)
    }
}
