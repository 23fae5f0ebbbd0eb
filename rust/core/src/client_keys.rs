//! The pre-shared keys that a server accepts, and the ids by which clients name them.

use crate::labels::{self, derive};
use crate::nonce::Prefix;
use crate::{Key, Secret};
use alloc::vec::Vec;
use arrayvec::ArrayVec;
use core::hint::black_box;
use mctiny_kernels::Hasher;
use mctiny_kernels::handler::Clients;
use mctiny_kernels::secrecy::{declassify, mark_secret};
use mctiny_params::{ID_BYTES, workspace::LANES};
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
    let (id, mask) = (id_of(hasher, psk), derive(hasher, [labels::PSK_NAME, kem_key.expose()]));
    let masked = id.expose().iter().zip(mask.expose()).map(|(byte, mask)| byte ^ mask);
    prefix.iter_mut().zip(masked).for_each(|(to, from)| *to = from);
}

/// A pre-shared key with its id. The default is all zeros, and stands in a place that has no key.
#[derive(Clone, Default)]
pub struct NamedKey {
    key: Key,
    id: Id,
}

impl NamedKey {
    /// Copies `key`. It leaves secrets on the stack and in `hasher`.
    pub fn new(key: &Key, hasher: &mut Hasher) -> NamedKey {
        let mut key = key.clone();
        mark_secret(key.expose_mut());
        NamedKey { id: id_of(hasher, &key), key }
    }

    /// Its id.
    pub fn id(&self) -> &Id {
        &self.id
    }
}

/// A keyed hash of ids. Its values may be searched and sorted in variable time, which ids may not.
#[derive(Clone, Copy, Default)]
pub struct Blinding(SipHasher13);

impl Blinding {
    /// `random` must be secret.
    pub fn new(random: &[u8; 16]) -> Blinding {
        Blinding(SipHasher13::new_with_key(random))
    }

    /// The hash of this key's id.
    pub fn of(&self, key: &NamedKey) -> u64 {
        self.hash(key.id.expose())
    }

    fn hash(&self, id: &[u8; ID_BYTES]) -> u64 {
        let mut hash = self.0.hash(id).to_le_bytes();
        // Without the hash's key, it shows only which packets have one id.
        declassify(&mut hash);
        u64::from_le_bytes(hash)
    }
}

/// The keys that share a bucket, on average. A search then touches few cache lines.
const BUCKET_KEYS: usize = 4;

/// A blinded id, and the place of its key.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Pointer {
    blinded: u64,
    place: u32,
}

/// Some pre-shared keys, each known by its place among them.
///
/// No search of so many can touch the same memory for every id. So it goes by a keyed hash of the id,
/// which tells nothing about it, and ends at a key whether or not the id is there.
#[derive(Default)]
pub struct ClientKeys {
    keys: Vec<NamedKey>,
    blinding: Blinding,
    /// In the order of the blinded ids.
    index: Vec<Pointer>,
    /// Where each bucket starts in the index, and where the last one ends.
    starts: Vec<u32>,
}

impl ClientKeys {
    /// Copies `keys`, which must differ from each other. `random` must be secret if there are several.
    /// It leaves secrets on the stack.
    pub fn new(keys: &[&Key], random: &[u8; 16], hasher: &mut Hasher) -> ClientKeys {
        let keys = Vec::from_iter(keys.iter().map(|key| NamedKey::new(key, hasher)));
        hasher.wipe();
        let blinding = Blinding::new(random);
        let blinded = Vec::from_iter(keys.iter().map(|key| Some(blinding.of(key))));
        ClientKeys::with_gaps(keys, blinded.into_iter(), blinding)
    }

    /// Takes `keys` as they lie. `blinded` has [`Blinding::of`] for each that is served, no two of them
    /// equal, and `None` for a gap. Nothing that this allocates is secret.
    pub fn with_gaps(
        keys: Vec<NamedKey>,
        blinded: impl Iterator<Item = Option<u64>>,
        blinding: Blinding,
    ) -> ClientKeys {
        let mut index = Vec::with_capacity(keys.len());
        let pointers = blinded.zip(0..).map(|(it, place)| Some(Pointer { blinded: it?, place }));
        index.extend(pointers.flatten());
        index.sort_unstable_by_key(|pointer| pointer.blinded);
        let buckets = index.len() / BUCKET_KEYS + 1;
        let mut starts = alloc::vec![0; buckets + 1];
        index.iter().for_each(|pointer| starts[bucket_of(pointer.blinded, buckets) + 1] += 1);
        (0..buckets).for_each(|bucket| starts[bucket + 1] += starts[bucket]);
        ClientKeys { keys, blinding, index, starts }
    }

    /// The places that have a key, in no order.
    pub fn places(&self) -> impl ExactSizeIterator<Item = usize> {
        self.index.iter().map(|pointer| pointer.place as usize)
    }

    /// What lies in this place.
    pub fn get(&self, place: usize) -> &NamedKey {
        &self.keys[place]
    }

    /// The place of the key with this blinded id. Its time shows the answer, so it is not for packets.
    pub fn place_of(&self, blinded: u64) -> Option<usize> {
        self.search(blinded).filter(|it| blinded == { it.blinded }).map(|it| it.place as usize)
    }

    /// The first pointer that is not below `blinded`, or else the last.
    fn search(&self, blinded: u64) -> Option<Pointer> {
        let last = self.index.len().checked_sub(1)?;
        let bucket = bucket_of(blinded, self.starts.len() - 1);
        let [start, end] = [bucket, bucket + 1].map(|at| self.starts[at] as usize);
        let below = self.index[start..end].iter().filter(|it| blinded > { it.blinded }).count();
        Some(self.index[last.min(start + below)])
    }
}

impl Clients for ClientKeys {
    fn nearest(&self, id: &[u8; ID_BYTES]) -> Option<usize> {
        let pointer = match self.index[..] {
            [only] => only,
            _ => self.search(self.blinding.hash(id))?,
        };
        Some(pointer.place as usize)
    }

    fn key_and_id(&self, place: usize) -> (&Key, &Id) {
        (&self.keys[place].key, &self.keys[place].id)
    }

    /// Brings what [`Clients::nearest`] will read for these ids into the cache. Each step is taken for
    /// all of them, so that their waits for memory overlap.
    fn prefetch(&self, ids: &[&[u8; ID_BYTES]]) {
        type Each<T> = ArrayVec<T, LANES>;
        let Some(last @ 1..) = self.index.len().checked_sub(1) else { return };
        let blinded: Each<_> = ids.iter().take(LANES).map(|id| self.blinding.hash(id)).collect();
        let buckets = blinded.iter().map(|&it| bucket_of(it, self.starts.len() - 1));
        let starts: Each<_> = buckets.map(|bucket| self.starts[bucket] as usize).collect();
        for at in starts.into_iter().flat_map(|start| [start, start + BUCKET_KEYS]) {
            black_box(self.index[at.min(last)].place);
        }
        let found: Each<_> = blinded.into_iter().filter_map(|it| self.search(it)).collect();
        for NamedKey { key, id } in found.iter().map(|it| &self.keys[it.place as usize]) {
            black_box([key.expose()[0], id.expose()[ID_BYTES - 1]]);
        }
    }
}

/// It never falls as `blinded` rises.
fn bucket_of(blinded: u64, buckets: usize) -> usize {
    ((u128::from(blinded) * buckets as u128) >> u64::BITS) as usize
}

#[cfg(test)]
mod tests {
    use super::*;
    use mctiny_kernels::Backend;

    #[test]
    fn every_key_is_found_and_any_other_id_leads_to_a_key_and_never_to_a_gap() {
        let (hasher, blinding) =
            (&mut Hasher::new(Backend::best()).unwrap(), Blinding::new(&[7; _]));
        let mut key = |number: usize| {
            let mut key = Key::default();
            key.expose_mut()[..4].copy_from_slice(&(number as u32).to_le_bytes());
            NamedKey::new(&key, hasher)
        };
        for count in (0..20).chain([3000]) {
            let (keys, is_served) = (Vec::from_iter((0..count).map(&mut key)), |at| at % 3 != 0);
            let blinded = (0..count).map(|at| is_served(at).then(|| blinding.of(&keys[at])));
            let table = ClientKeys::with_gaps(keys.clone(), blinded, blinding);
            for (place, key) in keys.iter().enumerate() {
                let (id, expected) = (key.id.expose(), is_served(place).then_some(place));
                assert_eq!(table.nearest(id).map(is_served), (count > 1).then_some(true));
                let has_id = |&place: &usize| table.key_and_id(place).1.expose() == id;
                assert_eq!(table.nearest(id).filter(has_id), expected);
                assert_eq!(table.place_of(blinding.of(key)), expected);
            }
        }
    }
}
