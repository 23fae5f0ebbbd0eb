//! Keeping the cookie keys in memory in step with the state directory, and that with the clock.

use super::Options;
use super::event::Event;
use super::key_age::{Age, Ages, Now};
use super::removals::Removals;
use super::retirement::Retirement;
use super::rotation::{Found, Rotator};
use super::shared::{Context, Ring, Shared};
use super::time::TICK;
use crate::descriptors::Reserve;
use crate::fingerprint::Fingerprint;
use crate::params::COOKIE_KEY_WINDOW;
use crate::state::cookie_files::{CookieFiles, CookieStore, StoredKey};
use crate::{Error, ErrorKind, PresharedKey, Result, memory};
use mctiny_core::cookie_keys::{CookieKey, KeyRing};
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

/// A rotation has the lock, a draft, the retired key and their folder open at once.
const DESCRIPTORS: usize = 4;

pub struct CookieKeys {
    store: CookieStore,
    psk: Option<PresharedKey>,
    rotator: Rotator,
    retirement: Retirement,
    removals: Removals,
    ages: Ages,
    reserve: Reserve,
    /// Those within their window, newest first. The first makes new cookies.
    keys: Vec<StoredKey>,
    /// The slot that `latest` last named.
    latest: Option<usize>,
    /// The newest valid key that there has been, whether or not it is in use.
    newest: Option<(Fingerprint, SystemTime)>,
    /// Those of the last reading.
    faults: Vec<Error>,
    /// What has been reported.
    told: Vec<Error>,
    told_current: Option<Fingerprint>,
    told_generation: u64,
}

impl CookieKeys {
    pub fn new(store: CookieStore, options: &Options) -> CookieKeys {
        CookieKeys {
            store,
            psk: options.psk.clone(),
            rotator: Rotator::default(),
            retirement: Retirement::default(),
            removals: Removals::default(),
            ages: Ages::default(),
            reserve: Reserve::new(DESCRIPTORS),
            keys: Vec::new(),
            latest: None,
            newest: None,
            faults: Vec::new(),
            told: Vec::new(),
            told_current: None,
            told_generation: 0,
        }
    }

    /// Reads the keys, after any rotation that is due. It fails if there is none and none can be made.
    pub fn start(&mut self, shared: &Shared, warn: impl FnMut(Error)) -> Result<()> {
        self.refresh(shared);
        while self.rotator.is_waiting {
            thread::sleep(TICK);
            self.refresh(shared);
        }
        self.told = self.all_faults();
        if self.newest.is_none() {
            let cause = self.rotator.faults.last().or(self.faults.last());
            return Err(cause.expect("something kept the key away").clone());
        }
        self.told.iter().cloned().for_each(warn);
        self.told_current = self.keys.first().map(|it| it.id);
        Ok(())
    }

    pub fn step(&mut self, context: &Context) {
        thread::sleep(TICK);
        memory::erased_after(|| {
            self.refresh(context.shared);
            self.report(context);
        });
    }

    /// The next server cannot know of an identity that has just been removed, so this ends its sessions.
    pub fn finish(&mut self, context: &Context) {
        if self.removals.any_is_gone(&self.store.state) {
            memory::erased_after(|| {
                self.retirement.retire(&self.store, &self.keys);
                self.refresh(context.shared);
                self.report(context);
            });
        }
    }

    fn refresh(&mut self, shared: &Shared) {
        self.reserve.release();
        let now = Now::read();
        let mut found = self.read(now);
        let is_retired = || self.retirement.generation != shared.ring.get().generation;
        if self.removals.is_due(&self.store.state, shared) && !is_retired() {
            self.retirement.retire(&self.store, &self.keys);
            found = self.read(now);
        }
        if self.retirement.replace_files(&mut self.store, self.keys.first()) {
            found = self.read(now);
        }
        if self.rotator.run(&mut self.store, &found, &self.keys, now) {
            found = self.read(now);
        }
        let is_retired = self.retirement.generation != shared.ring.get().generation;
        if is_retired {
            self.removals.settle(&self.store.state);
        }
        let is_paused = self.removals.is_pending(&self.store.state, shared);
        self.reserve.refill();
        self.ages.is_running = true;
        self.publish(&found, is_paused, shared);
        // Any sooner, a message could spend its one sealing for that process on an old session.
        if is_retired {
            shared.filter().become_another_process();
        }
    }

    fn report(&mut self, context: &Context) {
        context.shared.cookie_faults.store(self.faults.len(), Relaxed);
        let faults = self.all_faults();
        context.warn_of_new(&mut self.told, faults);
        if std::mem::take(&mut self.rotator.has_taken_over) {
            (context.report)(Event::RotationTakenOver);
        }
        let generation = self.retirement.generation;
        if std::mem::replace(&mut self.told_generation, generation) != generation {
            (context.report)(Event::SessionsEnded);
        }
        let current = self.keys.first();
        if let Some(new) = current.filter(|it| Some(it.id) != self.told_current) {
            (context.report)(Event::CurrentKey { slot: new.key.slot() });
        }
        self.told_current = current.map(|it| it.id);
    }

    fn all_faults(&self) -> Vec<Error> {
        let of_rotation = self.rotator.faults.iter().filter(|fault| !self.faults.contains(fault));
        self.retirement.faults.iter().chain(of_rotation).chain(&self.faults).cloned().collect()
    }

    /// Reads the keys again. Whatever is gone, bad, retired or past its window leaves the memory.
    #[inline(never)]
    fn read(&mut self, now: Now) -> Found {
        let (files, interval) = (self.store.read(), self.interval());
        let list_fault = self.retirement.follow(&mut self.store, &files);
        // No list grows, and no key is moved out of one, since either would leave a copy.
        let held = std::mem::replace(&mut self.keys, Vec::with_capacity(COOKIE_KEY_WINDOW));
        let shortage = files.require_complete().err();
        self.latest = files.latest.clone().ok().or(self.latest);
        let is_set_back = held.first().is_some_and(|held| self.is_set_back(&files, held, now));
        // If the current key is bad, the newest that is still valid takes its place.
        let slots = self.latest.into_iter().flat_map(|it| (it + 1..=it + COOKIE_KEY_WINDOW).rev());
        let valid: Vec<_> = match shortage.is_some() || is_set_back {
            true => held.iter().collect(),
            false => slots.filter_map(|it| files.keys[it % COOKIE_KEY_WINDOW].as_ref()).collect(),
        };
        self.newest = valid.first().map(|it| (it.id, it.written)).or(self.newest);
        let stand_in = self.retirement.stand_in(&mut self.store, &valid, &held, now.wall);
        let mut expired = Vec::new();
        for (place, &stored) in valid.iter().enumerate() {
            match self.age(stored.id, stored.written, now).is_expired(interval) {
                true => expired.push(stored.id),
                false if !self.retirement.has(stored.id) => self.keep(stored),
                false => stand_in.iter().filter(|_| place == 0).for_each(|it| self.keep(it)),
            }
        }
        if let Some(stand_in) = stand_in.as_ref().filter(|_| !self.keys.is_empty())
            && !self.age(stand_in.id, stand_in.written, now).is_expired(interval)
        {
            self.keep(stand_in);
        }
        let newest = self.newest.map(|(key, date)| (key, date, self.age(key, date, now)));

        self.faults = if shortage.is_some() { Vec::new() } else { files.faults.clone() };
        self.faults.extend(list_fault.filter(|_| shortage.is_none()));
        let expiry = newest.filter(|(.., age)| age.is_expired(interval)).map(|_| {
            Error::of(ErrorKind::BadKey, "the current cookie key is past its window")
                .advise("mend what should make or bring new ones, and check the clock")
        });
        let trouble = shortage.or(files.current.as_ref().err().cloned()).or(expiry);
        let is_sound = trouble.is_none();
        self.faults.extend(trouble.map(|fault| match self.keys.first() {
            Some(first) => fault.within(format_args!("serving on with slot {}", first.key.slot())),
            None => fault.within("answering no queries"),
        }));
        if !files.current.as_ref().is_ok_and(|it| self.retirement.has(it.id)) {
            self.faults.extend(self.store.unwanted_chain(&files));
        }
        let is_empty = valid.is_empty() && (files.latest_is_missing() || files.is_foreign);
        let set_back_to = files.current.as_ref().ok().filter(|_| is_set_back).map(|it| it.id);
        Found { newest, is_sound, is_empty, set_back_to, expired }
    }

    /// The first key that is kept for a slot has it.
    fn keep(&mut self, stored: &StoredKey) {
        if self.keys.iter().all(|it| it.key.slot() != stored.key.slot()) {
            self.keys.push(stored.clone());
        }
    }

    fn interval(&self) -> Duration {
        Duration::from_secs(self.store.interval())
    }

    fn age(&mut self, key: Fingerprint, written: SystemTime, now: Now) -> Age {
        let age = self.ages.of(key, written, now);
        // A chain cannot go back, so a clock that is wrong for a moment must not start a takeover.
        let needs_confirming = self.store.is_chain() && self.newest == Some((key, written));
        if needs_confirming { age.confirmed(self.interval()) } else { age }
    }

    /// Whether a key that the server has had is current again although it is overdue, in place of one
    /// that is not. A push does that when its source has stopped rotating. A chain needs no care, since
    /// it leads to the same keys again.
    fn is_set_back(&mut self, files: &CookieFiles, held: &StoredKey, now: Now) -> bool {
        let (Ok(found), interval) = (&files.current, self.interval()) else { return false };
        !self.store.is_chain()
            && found.id != held.id
            && self.newest == Some((held.id, held.written))
            && self.ages.knows(found.id)
            && self.ages.of(found.id, found.written, now).is_overdue(interval)
            && !self.ages.of(held.id, held.written, now).is_overdue(interval)
    }

    #[inline(never)]
    fn publish(&mut self, found: &Found, is_paused: bool, shared: &Shared) {
        self.retirement.note(&self.keys);
        let is_stand_in = self.keys.first().is_some_and(|it| self.retirement.is_stand_in(it.id));
        let clients = shared.clients.get().clone();
        let (is_chain, current) = (self.store.is_chain(), self.keys.first().map(|it| &it.key));
        let hasher = &mut self.store.hasher;
        let mut keys = match &clients {
            Some(clients) => KeyRing::named(clients.keys.clone()),
            None => KeyRing::new(self.psk.as_ref().map(PresharedKey::key), hasher),
        };
        self.keys.iter().for_each(|it| keys.insert(&it.key, hasher));
        keys.set_current(current.map(CookieKey::slot).filter(|_| !is_paused));
        if let (true, Some(current)) = (is_chain, current)
            && (Some(current.slot()) == self.latest || is_stand_in)
        {
            keys.expect_next(&current.rotate_chain(hasher), hasher);
        }
        let has_key = current.is_some() || !found.expired.is_empty();
        let age = found.newest.filter(|_| has_key).map(|(.., age)| age.steady);
        // This waits for the batches under way, and erases the keys that they used.
        let generation = self.retirement.generation;
        shared.ring.set(Ring { keys, clients: clients.map(|it| it.files), generation });
        shared.key_age.set(age.map(|age| (age, Instant::now())));
    }
}
