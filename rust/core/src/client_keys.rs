//! The pre-shared keys that a server accepts, and the ids by which clients name them.

use crate::labels::{self, derive};
use crate::nonce::Prefix;
use crate::{Key, Secret};
use alloc::boxed::Box;
use alloc::vec::Vec;
use mctiny_kernels::Hasher;
use mctiny_kernels::secrecy::{declassify, mark_secret};
use mctiny_params::ID_BYTES;
use siphasher::sip::SipHasher13;

/// A hash of a pre-shared key. It is never sent in the clear, since it would link a client's packets.
pub type Id = Secret<ID_BYTES>;

/// The id of `psk`.
pub fn id_of(hasher: &mut Hasher, psk: &Key) -> Id {
    let digest = derive(hasher, [labels::PSK_ID, psk.expose()]);
    Id::from(digest.expose().first_chunk().expect("an id is shorter than a hash"))
}

/// The key of query 0 under a pre-shared key, from the one in its McEliece ciphertext.
pub fn psk_packet_key(hasher: &mut Hasher, psk: &Key, kem_key: &Key) -> Key {
    derive(hasher, [labels::PSK_PACKET_KEY, psk.expose(), kem_key.expose()])
}

/// Starts the R of query 0 with the id of `psk`, hidden under the key in its McEliece ciphertext.
pub fn name_psk(hasher: &mut Hasher, psk: &Key, kem_key: &Key, prefix: &mut Prefix) {
    let id = id_of(hasher, psk);
    prefix[..ID_BYTES].copy_from_slice(mask(hasher, kem_key, id.expose()).expose());
}

/// Hides an id for query 0, or recovers it.
pub(crate) fn mask(hasher: &mut Hasher, kem_key: &Key, id: &[u8; ID_BYTES]) -> Id {
    let (mask, mut id) = (derive(hasher, [labels::PSK_NAME, kem_key.expose()]), Id::from(id));
    id.expose_mut().iter_mut().zip(mask.expose()).for_each(|(byte, mask)| *byte ^= mask);
    id
}

/// Some pre-shared keys, each known by its place among them.
///
/// No search of so many can touch the same memory for every id. So it goes by a keyed hash of the id,
/// which tells nothing about it, and takes the same steps whether or not the id is there.
#[derive(Default)]
pub struct ClientKeys {
    clients: Box<[(Key, Id)]>,
    blinding: SipHasher13,
    /// The keyed hashes of the ids in order, and the place of each.
    hashes: Box<[u64]>,
    places: Box<[u32]>,
}

impl ClientKeys {
    /// Copies `keys`, which must differ from each other. `random` must be secret if there are several.
    /// It leaves secrets on the stack.
    pub fn new(keys: &[&Key], random: &[u8; 16], hasher: &mut Hasher) -> ClientKeys {
        let with_id = |key: &&Key| {
            let mut key = (*key).clone();
            mark_secret(key.expose_mut());
            let id = id_of(hasher, &key);
            (key, id)
        };
        let (clients, blinding) =
            (keys.iter().map(with_id).collect(), SipHasher13::new_with_key(random));
        hasher.wipe();
        let mut table = ClientKeys { clients, blinding, ..ClientKeys::default() };
        let hashes = table.clients.iter().map(|(_, id)| table.blind(id.expose()));
        let mut order = Vec::from_iter(hashes.zip(0..));
        order.sort_unstable();
        table.hashes = order.iter().map(|&(hash, _)| hash).collect();
        table.places = order.iter().map(|&(_, place)| place).collect();
        table
    }

    pub(crate) fn key(&self, place: usize) -> &Key {
        &self.clients[place].0
    }

    /// The place of the key with this id if there is one, and otherwise of some other key. The caller
    /// goes on with that, and asks [`ClientKeys::has`] only after it has checked the packet's tag.
    pub(crate) fn nearest(&self, id: &[u8; ID_BYTES]) -> Option<usize> {
        let last = self.places.len().checked_sub(1)?;
        if last == 0 {
            return Some(0);
        }
        let hash = self.blind(id);
        Some(self.places[self.hashes[..last].partition_point(|&other| other < hash)] as usize)
    }

    /// Whether the key in this place has this id.
    pub(crate) fn has(&self, place: usize, id: &[u8; ID_BYTES]) -> bool {
        self.clients[place].1.equals(&id.into())
    }

    fn blind(&self, id: &[u8; ID_BYTES]) -> u64 {
        let mut hash = self.blinding.hash(id).to_le_bytes();
        // Without the hash's key, it shows only which packets have one id.
        declassify(&mut hash);
        u64::from_le_bytes(hash)
    }
}
