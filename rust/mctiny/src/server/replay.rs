//! The replay filter: a fixed number of recent requests, and a floor under the age of all others.
//!
//! Every ticket has a birth, which is the same each time that it is shown. A bucket forgets a request
//! only by raising its floor above that request's birth, so none is ever admitted twice.

use crate::params::COOKIE_KEY_WINDOW;
use crate::{Error, Result, random};
use mctiny_core::nonce::Prefix;
use mctiny_core::session::{Admission, Origin, Stamp};
use std::hash::{BuildHasher, RandomState};
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

/// The sizes that a replay filter can have. An entry takes 18 bytes.
pub const REPLAY_ENTRIES: RangeInclusive<usize> = WAYS..=1 << 24;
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

pub struct Filter {
    /// Tells this filter's stamps from those of a replica, or of an earlier process.
    instance: [u8; 8],
    /// The next birth.
    clock: AtomicU64,
    buckets: Box<[Mutex<Bucket>]>,
    /// A ticket without our stamp counts as born when its cookie key was first seen on one.
    sightings: Mutex<[[Entry; SIGHTINGS]; COOKIE_KEY_WINDOW]>,
    /// Its key is random, so that no client can aim at one bucket.
    hasher: RandomState,
}

impl Filter {
    pub fn new(entries: usize) -> Result<Filter> {
        if !REPLAY_ENTRIES.contains(&entries) {
            let (least, most) = REPLAY_ENTRIES.into_inner();
            return Err(Error::new(format_args!("a replay filter has {least} to {most} entries")));
        }
        let (count, mut buckets) = (entries / WAYS, Vec::new());
        buckets.try_reserve_exact(count).map_err(|_| {
            let size = (count * size_of::<Mutex<Bucket>>()).div_ceil(1 << 20);
            Error::new(format_args!("cannot get the {size} MiB that this replay filter needs"))
                .advise("lower --replay-entries, or give this process more memory")
        })?;
        buckets.resize_with(count, Mutex::default);
        let mut instance = [0; _];
        random::fill(&mut instance)?;
        Ok(Filter {
            instance,
            clock: AtomicU64::new(1),
            buckets: buckets.into(),
            sightings: Mutex::default(),
            hasher: RandomState::new(),
        })
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.buckets)
    }

    pub fn stamp(&self) -> Stamp {
        let mut stamp = Stamp::default();
        stamp.copy_from_slice([self.instance, self.tick().to_le_bytes()].as_flattened());
        stamp
    }

    pub fn admit(&self, origin: &Origin, prefix: &Prefix) -> Admission {
        let new = Entry { fingerprint: self.hasher.hash_one(prefix), birth: self.birth(origin) };
        let bucket = &self.buckets[new.fingerprint as usize % self.buckets.len()];
        let Bucket { floor, entries } = &mut *bucket.lock().unwrap_or_else(PoisonError::into_inner);
        if entries.iter().any(|entry| entry.fingerprint == new.fingerprint) {
            return Admission::Replay;
        }
        // A birth to come is from a clone of this process, and would lift the floor over ours.
        if !(*floor..self.clock.load(Relaxed)).contains(&new.birth) {
            return Admission::Stale;
        }
        let oldest = entries.iter_mut().min_by_key(|entry| entry.birth);
        let forgotten = oldest
            .filter(|oldest| oldest.birth <= new.birth)
            .map_or(new, |oldest| std::mem::replace(oldest, new));
        *floor = (forgotten.birth + 1).max(*floor);
        Admission::Fresh
    }

    fn tick(&self) -> u64 {
        self.clock.fetch_add(1, Relaxed)
    }

    fn birth(&self, origin: &Origin) -> u64 {
        if let Some([instance, birth]) = origin.stamp.as_ref().map(|stamp| stamp.as_chunks().0)
            && *instance == self.instance
        {
            return u64::from_le_bytes(*birth);
        }
        let mut slots = self.sightings.lock().unwrap_or_else(PoisonError::into_inner);
        let known = &mut slots[origin.slot];
        if let Some(seen) = known.iter().find(|it| it.fingerprint == origin.key_name) {
            return seen.birth;
        }
        known.rotate_right(1);
        known[0] = Entry { fingerprint: origin.key_name, birth: self.tick() };
        known[0].birth
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use mctiny_testkit::expand_array;

    fn request(stamp: Option<Stamp>, key_name: u64, number: usize) -> (Origin, Prefix) {
        let mut prefix = Prefix::default();
        prefix[..8].copy_from_slice(&(number as u64).to_le_bytes());
        (Origin { stamp, slot: key_name as usize % COOKIE_KEY_WINDOW, key_name }, prefix)
    }

    #[test]
    fn no_mix_of_tickets_gets_a_request_in_twice_and_a_new_cookie_always_gets_in() {
        for entries in [8, 64, 1000] {
            let (filter, replica) = (Filter::new(entries).unwrap(), Filter::new(8).unwrap());
            let (mut stamps, mut admitted) = (vec![filter.stamp()], Vec::new());
            for number in 0..3000 {
                let [kind, low, high] = expand_array(&format!("{entries} {number}"));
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
        let filter = Filter::new(8).unwrap();
        let admit = |stamp, key, number| {
            let (origin, prefix) = request(stamp, key, number);
            filter.admit(&origin, &prefix)
        };
        let old = filter.stamp();
        assert_eq!([0, 0].map(|n| admit(None, 1, n)), [Admission::Fresh, Admission::Replay]);
        (1..10).for_each(|n| assert_eq!(admit(Some(filter.stamp()), 1, n), Admission::Fresh));
        assert_eq!([admit(Some(old), 1, 10), admit(None, 1, 11)], [Admission::Stale; 2]);
        assert_eq!(admit(None, 2, 12), Admission::Fresh);

        let mut future = old;
        future[8..].fill(0xff);
        assert_eq!(admit(Some(future), 1, 13), Admission::Stale);
    }

    #[test]
    fn of_workers_that_race_for_a_request_one_gets_it() {
        let filter = Filter::new(1 << 16).unwrap();
        let all: Vec<_> = (0..2000).map(|n| request(Some(filter.stamp()), 1, n)).collect();
        let race = || all.iter().filter(|(o, r)| filter.admit(o, r) == Admission::Fresh).count();
        let counts =
            std::thread::scope(|s| [(); 4].map(|()| s.spawn(race)).map(|t| t.join().unwrap()));
        assert_eq!(counts.iter().sum::<usize>(), all.len());
    }
}
