//! Keeping the cookie keys in memory in step with the state directory, and that with the clock.

use super::clients::Clients;
use super::key_age::{Age, Ages, Now};
use super::rotation::{Dated, Found, RotationDuty};
use super::shared::{Context, Rings, Shared};
use super::{Event, Options, TICK};
use crate::descriptors::Reserve;
use crate::fingerprint::Fingerprint;
use crate::params::COOKIE_KEY_WINDOW;
use crate::state::{CookieFiles, Rotation, Settings, StateDir};
use crate::{Error, PresharedKey, Result, memory};
use mctiny_core::cookie_keys::{CookieKey, KeyRing};
use mctiny_core::kernels::Hasher;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::SystemTime;

/// A rotation has the lock, a draft, the retired key and their folder open at once.
const DESCRIPTORS: usize = 4;

pub struct Keeper {
    state: StateDir,
    psk: Option<PresharedKey>,
    hasher: Hasher,
    duty: RotationDuty,
    ages: Ages,
    reserve: Reserve,
    /// Those within their window, newest first. The first makes new cookies.
    keys: Vec<Dated>,
    /// The slot that `latest` last named.
    latest: Option<usize>,
    /// The newest valid key that there has been, whether or not it is in use.
    newest: Option<(Fingerprint, SystemTime)>,
    /// Those of the last reading.
    faults: Vec<Error>,
    /// What has been reported.
    told: Vec<Error>,
    told_current: Option<Fingerprint>,
}

impl Keeper {
    pub fn new(state: &StateDir, settings: Option<Settings>, options: &Options) -> Result<Keeper> {
        Ok(Keeper {
            state: state.clone(),
            psk: options.psk.clone(),
            hasher: Hasher::new(options.backend)?,
            duty: RotationDuty::new(state, settings, options.backend, options.rotate),
            ages: Ages::default(),
            reserve: Reserve::new(DESCRIPTORS),
            keys: Vec::new(),
            latest: None,
            newest: None,
            faults: Vec::new(),
            told: Vec::new(),
            told_current: None,
        })
    }

    /// Reads the keys, after any rotation that is due. It fails if there is none and none can be made.
    pub fn start(&mut self, shared: &Shared, warn: impl FnMut(Error)) -> Result<()> {
        self.turn(shared);
        while self.duty.is_waiting {
            thread::sleep(TICK);
            self.turn(shared);
        }
        self.told = self.all_faults();
        if self.newest.is_none() {
            return Err(self.duty.faults.last().or(self.faults.last()).cloned().expect("a cause"));
        }
        self.told.iter().cloned().for_each(warn);
        self.told_current = self.current().map(|(_, fingerprint)| fingerprint);
        Ok(())
    }

    pub fn step(&mut self, context: &Context) {
        thread::sleep(TICK);
        memory::erased_after(|| {
            self.turn(context.shared);
            self.report(context);
        });
    }

    fn turn(&mut self, shared: &Shared) {
        self.reserve.release();
        let now = Now::read();
        let mut found = self.read(now);
        if self.duty.run(&found, &self.keys, now) {
            found = self.read(now);
        }
        self.reserve.refill();
        self.ages.is_running = true;
        self.publish(&found, shared);
    }

    fn report(&mut self, context: &Context) {
        context.shared.cookie_faults.store(self.faults.len(), Relaxed);
        let faults = self.all_faults();
        context.warn_of_new(&mut self.told, faults);
        if std::mem::take(&mut self.duty.has_taken_over) {
            (context.report)(Event::RotationTakenOver);
        }
        let current = self.current();
        if let Some((slot, _)) = current.filter(|(_, key)| Some(*key) != self.told_current) {
            (context.report)(Event::CurrentKey { slot });
        }
        self.told_current = current.map(|(_, fingerprint)| fingerprint);
    }

    fn all_faults(&self) -> Vec<Error> {
        let of_duty = self.duty.faults.iter().filter(|fault| !self.faults.contains(fault));
        of_duty.chain(&self.faults).cloned().collect()
    }

    fn current(&mut self) -> Option<(usize, Fingerprint)> {
        let (key, _) = self.keys.first()?;
        Some((key.slot(), Fingerprint::of_cookie_key(key, &mut self.hasher)))
    }

    /// Reads the keys again. Whatever is gone, bad or past its window leaves the memory.
    #[inline(never)]
    fn read(&mut self, now: Now) -> Found {
        let files = CookieFiles::read(&self.state);
        // No list grows, and no key is moved out of one, since either would leave a copy.
        let held = std::mem::replace(&mut self.keys, Vec::with_capacity(COOKIE_KEY_WINDOW));
        let shortage = files.shortage();
        self.latest = files.latest.clone().ok().or(self.latest);
        let is_set_back = self.is_set_back(&files, held.first(), now);
        let keeps_held = shortage.is_some() || is_set_back;
        let valid: Vec<(&CookieKey, SystemTime)> = match (keeps_held, self.latest) {
            (true, _) => held.iter().map(|(key, written)| (key, *written)).collect(),
            (false, None) => Vec::new(),
            // If the current key is bad, the newest that is still valid stands in for it.
            (false, Some(latest)) => (0..COOKIE_KEY_WINDOW)
                .map(|age| (latest + COOKIE_KEY_WINDOW - age) % COOKIE_KEY_WINDOW)
                .filter_map(|slot| Some((files.keys[slot].as_ref()?, files.written[slot])))
                .collect(),
        };
        let (interval, mut expired) = (self.duty.interval(), Vec::new());
        for (place, &(key, written)) in valid.iter().enumerate() {
            let fingerprint = Fingerprint::of_cookie_key(key, &mut self.hasher);
            if place == 0 {
                self.newest = Some((fingerprint, written));
            }
            match self.age(fingerprint, written, now).is_expired(interval) {
                true => expired.push(fingerprint),
                false => self.keys.push((key.clone(), written)),
            }
        }
        let newest = self.newest.map(|(key, date)| (key, date, self.age(key, date, now)));

        let age = newest.map(|(.., age)| age);
        let trouble = shortage.clone().or(files.current.as_ref().err().cloned());
        let trouble = trouble.or(age.and_then(|age| self.expiry(age)));
        self.faults = if shortage.is_some() { Vec::new() } else { files.faults.clone() };
        self.faults.extend(trouble.as_ref().map(|fault| {
            Error::new(match self.keys.first() {
                Some((key, _)) => format!("serving on with slot {}: {fault}", key.slot()),
                None => format!("answering no queries: {fault}"),
            })
        }));
        if self.duty.mode() == Rotation::Fresh {
            self.faults.extend(files.unwanted_chain(&self.state, &mut self.hasher));
        }
        let is_empty = valid.is_empty() && (files.latest_is_missing() || files.is_foreign);
        Found { newest, is_sound: trouble.is_none(), is_empty, is_set_back, expired }
    }

    fn age(&mut self, key: Fingerprint, written: SystemTime, now: Now) -> Age {
        let age = self.ages.of(key, written, now);
        // A chain cannot go back, so a clock that is wrong for a moment must not start a takeover.
        match self.duty.mode() == Rotation::Chain && self.newest == Some((key, written)) {
            true => age.confirmed(self.duty.interval()),
            false => age,
        }
    }

    /// Whether a key that the server has had is current again although it is overdue, in place of one
    /// that is not. A push does that when its source has stopped rotating. A chain needs no care, since
    /// it leads to the same keys again.
    fn is_set_back(&mut self, files: &CookieFiles, held: Option<&Dated>, now: Now) -> bool {
        let (Rotation::Fresh, Ok(found), Some((held, made))) =
            (self.duty.mode(), &files.current, held)
        else {
            return false;
        };
        let (written, interval) = (files.written[found.slot()], self.duty.interval());
        let [found, held] =
            [found, held].map(|key| Fingerprint::of_cookie_key(key, &mut self.hasher));
        found != held
            && self.newest == Some((held, *made))
            && self.ages.knows(found)
            && self.ages.of(found, written, now).is_overdue(interval)
            && !self.ages.of(held, *made, now).is_overdue(interval)
    }

    fn expiry(&self, age: Age) -> Option<Error> {
        age.is_expired(self.duty.interval()).then(|| {
            Error::new("the current cookie key is past its window")
                .advise("mend what should make or bring new ones, and check the clock")
        })
    }

    #[inline(never)]
    fn publish(&mut self, found: &Found, shared: &Shared) {
        let clients = shared.clients();
        let window = self.ring(None, clients.as_deref());
        let mut rings = Rings { window, clients, ..Rings::default() };
        if let (Rotation::Chain, Some((current, _))) = (self.duty.mode(), self.keys.first())
            && Some(current.slot()) == self.latest
        {
            let next = current.rotate_chain(&mut self.hasher);
            rings.ambiguous =
                self.keys.iter().any(|(key, _)| key.index_byte() == next.index_byte());
            rings.ahead = Some(self.ring(Some(&next), rings.clients.as_deref()));
        }
        let has_key = !self.keys.is_empty() || !found.expired.is_empty();
        shared.set_rings(rings, found.newest.filter(|_| has_key).map(|(.., age)| age.steady));
    }

    /// The keys in use, with `next` in place of the one that has its slot.
    fn ring(&mut self, next: Option<&CookieKey>, clients: Option<&Clients>) -> KeyRing {
        let mut ring = match clients {
            Some(clients) => KeyRing::named(clients.members.clone()),
            None => KeyRing::new(self.psk.as_ref().map(PresharedKey::key)),
        };
        let keys = self.keys.iter().map(|(key, _)| key);
        keys.chain(next).for_each(|key| ring.insert(key, &mut self.hasher));
        ring.set_current(self.keys.first().map(|(key, _)| key.slot()));
        ring
    }
}
