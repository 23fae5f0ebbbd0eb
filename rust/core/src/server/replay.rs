//! The replay filter: a fixed number of recent requests, and a floor under the age of all others.
//!
//! Every ticket has a birth, which is the same each time that it is shown. A bucket forgets a request
//! only by raising its floor above that request's birth, so none is ever admitted twice.

use crate::nonce::Prefix;
use alloc::boxed::Box;
use alloc::collections::TryReserveError;
use alloc::vec::Vec;
use mctiny_params::{COOKIE_KEY_WINDOW, STAMP_BYTES};
use siphasher::sip::SipHasher13;

/// What a [`Filter`] has a ticket remember.
pub type Stamp = [u8; STAMP_BYTES];

/// Where a ticket came from. It is the same each time that one request is seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// What some [`Filter::stamp`] gave. A first ticket has none.
    pub stamp: Option<Stamp>,
    /// The slot of the cookie key that sealed it.
    pub slot: usize,
    /// Tells that key from others that have had the slot.
    pub key_name: u64,
}

/// What becomes of an authentic request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// It is new, and goes to the application.
    Fresh,
    /// Its ticket is too old to tell, and its reply says so.
    Stale,
    /// It is dropped.
    Replay,
}

/// The one decision of a server that takes a memory. The spec takes its results as arguments.
pub trait Filter {
    /// Decides on the authentic request with the prefix R, and remembers it.
    fn admit(&mut self, origin: &Origin, prefix: &Prefix) -> Admission;
    /// The stamp of a new ticket.
    fn stamp(&mut self) -> Stamp;
}

const WAYS: usize = 8;
/// Keys remembered for each slot. A slot has two at once where a replica may be ahead.
const SIGHTINGS: usize = 4;

#[derive(Clone, Copy, Default)]
struct Entry {
    fingerprint: u64,
    birth: u64,
}

#[derive(Default)]
struct Bucket {
    floor: u64,
    entries: [Entry; WAYS],
}

/// A server's [`Filter`], whose size is fixed.
pub struct ReplayFilter {
    /// Tells this filter's stamps from those of a replica, or of an earlier process.
    instance: [u8; 8],
    /// The last birth.
    clock: u64,
    buckets: Box<[Bucket]>,
    /// A ticket without our stamp counts as born when its cookie key was first seen on one.
    sightings: [[Entry; SIGHTINGS]; COOKIE_KEY_WINDOW],
    /// Its key is random, so that no client can aim at one bucket.
    hasher: SipHasher13,
}

impl ReplayFilter {
    /// The fewest entries that a filter has.
    pub const MIN_ENTRIES: usize = WAYS;

    /// The memory of a filter of this size.
    pub fn bytes(entries: usize) -> usize {
        (entries / WAYS).max(1) * size_of::<Bucket>()
    }

    /// An empty filter. `instance` and `key` must be random.
    pub fn new(entries: usize, instance: [u8; 8], key: &[u8; 16]) -> Result<Self, TryReserveError> {
        let (count, mut buckets) = ((entries / WAYS).max(1), Vec::new());
        buckets.try_reserve_exact(count)?;
        buckets.resize_with(count, Bucket::default);
        let (buckets, hasher) = (buckets.into(), SipHasher13::new_with_key(key));
        Ok(ReplayFilter { instance, clock: 0, buckets, sightings: Default::default(), hasher })
    }

    fn birth(&mut self, origin: &Origin) -> u64 {
        if let Some([instance, birth]) = origin.stamp.as_ref().map(|stamp| stamp.as_chunks().0)
            && *instance == self.instance
        {
            return u64::from_le_bytes(*birth);
        }
        let known = &mut self.sightings[origin.slot];
        if let Some(seen) = known.iter().find(|it| it.fingerprint == origin.key_name) {
            return seen.birth;
        }
        self.clock += 1;
        known.rotate_right(1);
        known[0] = Entry { fingerprint: origin.key_name, birth: self.clock };
        self.clock
    }
}

impl Filter for ReplayFilter {
    fn stamp(&mut self) -> Stamp {
        self.clock += 1;
        let mut stamp = Stamp::default();
        stamp.copy_from_slice([self.instance, self.clock.to_le_bytes()].as_flattened());
        stamp
    }

    fn admit(&mut self, origin: &Origin, prefix: &Prefix) -> Admission {
        let new = Entry { fingerprint: self.hasher.hash(prefix), birth: self.birth(origin) };
        let bucket = new.fingerprint as usize % self.buckets.len();
        let Bucket { floor, entries } = &mut self.buckets[bucket];
        if entries.iter().any(|entry| entry.fingerprint == new.fingerprint) {
            return Admission::Replay;
        }
        // A birth to come is from a clone of this process, and would lift the floor over ours.
        if !(*floor..=self.clock).contains(&new.birth) {
            return Admission::Stale;
        }
        let oldest = entries.iter_mut().min_by_key(|entry| entry.birth);
        let forgotten = oldest
            .filter(|oldest| oldest.birth <= new.birth)
            .map_or(new, |oldest| core::mem::replace(oldest, new));
        *floor = (forgotten.birth + 1).max(*floor);
        Admission::Fresh
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloc::vec;

    fn filter(entries: usize, instance: u8) -> ReplayFilter {
        ReplayFilter::new(entries, [instance; _], &[instance; _]).unwrap()
    }

    fn request(stamp: Option<Stamp>, key_name: u64, number: usize) -> (Origin, Prefix) {
        let mut prefix = Prefix::default();
        prefix[..8].copy_from_slice(&(number as u64).to_le_bytes());
        (Origin { stamp, slot: key_name as usize % COOKIE_KEY_WINDOW, key_name }, prefix)
    }

    #[test]
    fn no_mix_of_tickets_gets_a_request_in_twice_and_a_new_cookie_always_gets_in() {
        for entries in [8, 64, 1000] {
            let (mut filter, mut replica) = (filter(entries, 1), filter(8, 2));
            let (mut stamps, mut admitted) = (vec![filter.stamp()], Vec::new());
            for number in 0..3000 {
                let [kind, low, high, ..] =
                    mctiny_kernels::hash_public(&(entries << 16 | number).to_le_bytes());
                let pick = |count: usize| usize::from(u16::from_le_bytes([low, high])) % count;
                stamps.push(filter.stamp());
                let stamp = match kind % 4 {
                    0 => stamps.last().copied(),
                    1 => Some(stamps[pick(stamps.len())]),
                    2 => Some(replica.stamp()),
                    _ => None,
                };
                let (origin, prefix) = request(stamp, 1 + number as u64 / 200, number);
                match filter.admit(&origin, &prefix) {
                    Admission::Fresh => admitted.push((origin, prefix)),
                    other => assert!(other == Admission::Stale && kind % 4 != 0, "{other:?}"),
                }
                let (origin, prefix) = &admitted[pick(admitted.len())];
                assert_ne!(filter.admit(origin, prefix), Admission::Fresh);
            }
            assert!(admitted.iter().all(|(o, prefix)| filter.admit(o, prefix) != Admission::Fresh));
        }
    }

    #[test]
    fn a_full_filter_refuses_the_older_cookies_and_the_first_tickets_of_a_known_key() {
        let mut filter = filter(8, 1);
        let old = filter.stamp();
        let mut admit = |stamp: Option<Option<Stamp>>, key, number| {
            let stamp = stamp.map(|stamp| stamp.unwrap_or_else(|| filter.stamp()));
            let (origin, prefix) = request(stamp, key, number);
            filter.admit(&origin, &prefix)
        };
        let new = Some(None);
        assert_eq!([0, 0].map(|n| admit(None, 1, n)), [Admission::Fresh, Admission::Replay]);
        (1..10).for_each(|n| assert_eq!(admit(new, 1, n), Admission::Fresh));
        assert_eq!([admit(Some(Some(old)), 1, 10), admit(None, 1, 11)], [Admission::Stale; 2]);
        assert_eq!(admit(None, 2, 12), Admission::Fresh);

        let mut future = old;
        future[8..].fill(0xff);
        assert_eq!(admit(Some(Some(future)), 1, 13), Admission::Stale);
    }
}
