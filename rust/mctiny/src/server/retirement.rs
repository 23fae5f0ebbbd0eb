//! The cookie keys that a server no longer uses, whatever their files say, and the key that stands in
//! for a current one that is retired.
//!
//! Each reply seals its session's ticket again under the current key. So a session ends only if the
//! workers never hold an old key beside a new current one, and each reading sorts out the old at once.

use crate::fingerprint::Fingerprint;
use crate::state::Settings;
use crate::state::cookie_files::{CookieFiles, CookieStore, StoredKey};
use crate::state::lock::WhenLocked;
use crate::state::retired::Retired;
use crate::{Error, random};
use mctiny_core::cookie_keys::CookieKey;
use std::time::{Duration, SystemTime};

/// The key that makes new cookies, without its secret.
#[derive(Clone, Copy)]
struct Current {
    id: Fingerprint,
    slot: usize,
    written: SystemTime,
}

#[derive(Default)]
pub struct Retirement {
    /// How often all keys have been retired under this server.
    pub generation: u64,
    /// What the state directory's file says, and what only this server may know.
    listed: Retired,
    own: Retired,
    current: Option<Current>,
    /// The keys that were in use when that became current. No ticket is under any other.
    in_use: Vec<Fingerprint>,
    /// A key in use that no file has.
    stand_in: Option<Fingerprint>,
    /// Whether this server has retired keys that it has yet to replace in their files.
    owes_files: bool,
    /// Those of its last attempt to change the files.
    pub faults: Vec<Error>,
}

impl Retirement {
    pub fn has(&self, key: Fingerprint) -> bool {
        self.listed.has(key) || self.own.has(key)
    }

    pub fn is_stand_in(&self, key: Fingerprint) -> bool {
        self.stand_in == Some(key)
    }

    /// Notes the keys that the workers get, of which the first is current.
    pub fn note(&mut self, keys: &[StoredKey]) {
        let is_new = |first: &&StoredKey| self.current.is_none_or(|it| it.id != first.id);
        if let Some(first) = keys.first().filter(is_new) {
            let (id, slot, written) = (first.id, first.key.slot(), first.written);
            self.current = Some(Current { id, slot, written });
            self.in_use = keys.iter().map(|it| it.id).collect();
        }
    }

    /// Finds out whether something else has retired the keys, and returns any fault of the list. That
    /// is written before any new key, so call this after `files` have been read.
    pub fn follow(&mut self, store: &mut CookieStore, files: &CookieFiles) -> Option<Error> {
        let fault = Retired::read(&store.state).map(|listed| self.listed = listed).err();
        let interval = Duration::from_secs(store.interval());
        let is_over = |current: Current| {
            self.has(current.id)
                || self.is_replaced(current, files, interval)
                || store.is_chain() && self.is_passed_by(current, files)
        };
        if self.current.is_some_and(is_over) {
            self.begin_anew();
            store.settings = Settings::read(&store.state).ok().flatten().or(store.settings);
        }
        fault
    }

    /// Whether a new key has taken the current one's slot, which no single rotation does. A push shows
    /// in this way that its source has replaced all keys. One that is stuck brings only older ones.
    fn is_replaced(&self, current: Current, files: &CookieFiles, interval: Duration) -> bool {
        let is_new = |found: &StoredKey| {
            let is_older =
                current.written.duration_since(found.written).is_ok_and(|it| it > interval);
            !self.in_use.contains(&found.id) && !self.has(found.id) && !is_older
        };
        files.keys[current.slot].as_ref().is_some_and(is_new)
            && !files.current.as_ref().is_ok_and(|it| self.in_use.contains(&it.id))
    }

    /// Whether a chain's files have gone on without coming to the stand-in, which is then of an old chain.
    fn is_passed_by(&self, current: Current, files: &CookieFiles) -> bool {
        self.is_stand_in(current.id)
            && files.current.as_ref().is_ok_and(|it| !self.has(it.id))
            && files.keys[current.slot].as_ref().is_none_or(|it| it.id != current.id)
    }

    fn begin_anew(&mut self) {
        self.own.add(&std::mem::take(&mut self.in_use));
        (self.generation, self.current) = (self.generation + 1, None);
    }

    /// Retires the keys that are `held`, and records that for the servers that start later.
    pub fn retire(&mut self, store: &CookieStore, held: &[StoredKey]) {
        self.in_use.extend(held.iter().map(|it| it.id));
        let fault = Retired::record(&store.state, &self.in_use).err();
        let note = "a restart may bring back the sessions of the removed identity";
        self.faults = Vec::from_iter(fault.map(|it| it.note(note)));
        self.begin_anew();
        // A chain's files stay as they are, and so in step with the other replicas'.
        self.owes_files = !store.is_chain();
    }

    /// Replaces the files of the keys that this server has retired, with `current` for the current one.
    /// It tries again only if the lock was held. Returns whether the files may have changed.
    pub fn replace_files(&mut self, store: &mut CookieStore, current: Option<&StoredKey>) -> bool {
        if !self.owes_files {
            return false;
        }
        let mut faults = Vec::new();
        let outcome = store.locked(
            WhenLocked::Skip,
            |fault| faults.push(fault),
            |locked| match locked.store.read().current.is_ok_and(|it| self.has(it.id)) {
                true => locked.replace_all(current),
                false => Ok(()),
            },
        );
        self.owes_files = matches!(outcome, Ok(None));
        match outcome {
            Err(fault) => {
                self.faults.push(fault.within("the retired cookie keys stay in their files"))
            }
            Ok(_) => self.faults.extend(faults),
        }
        true
    }

    /// The key to use beside the `valid` ones, which come newest first. While the newest is retired,
    /// this is the current key. Afterwards it opens its cookies until another takes its slot.
    pub fn stand_in(
        &mut self,
        store: &mut CookieStore,
        valid: &[&StoredKey],
        held: &[StoredKey],
        now: SystemTime,
    ) -> Option<StoredKey> {
        let (before, newest) = (self.stand_in.take(), *valid.first()?);
        let kept = |id: Option<_>| held.iter().find(|it| Some(it.id) == id && !self.has(it.id));
        let stand_in = if self.has(newest.id) {
            let current = kept(self.current.map(|it| it.id));
            current.cloned().or_else(|| self.successor(store, newest, now))
        } else {
            let is_taken = |slot| valid.iter().any(|it| it.key.slot() == slot && !self.has(it.id));
            kept(before).filter(|it| !is_taken(it.key.slot())).cloned()
        };
        self.stand_in = stand_in.as_ref().map(|it| it.id);
        stand_in
    }

    /// On a chain it is the next key that is not retired, which the other replicas come to as well.
    fn successor(
        &self,
        store: &mut CookieStore,
        retired: &StoredKey,
        now: SystemTime,
    ) -> Option<StoredKey> {
        let mut last = retired.clone();
        while self.has(last.id) {
            let next = match store.is_chain() {
                true => last.key.rotate_chain(&mut store.hasher),
                false => CookieKey::in_slot(last.key.slot(), &random::secret().ok()?),
            };
            last = store.dated(next, now);
        }
        Some(last)
    }
}
