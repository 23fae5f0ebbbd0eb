//! What is done to the cookie keys under their lock.

use super::StateDir;
use super::cookie_files::{Caller, CookieFiles, CookieStore, StoredKey};
use super::cookie_folder::{FolderStatus, restore, strays};
use super::count::{WINDOW, unix_seconds};
use super::install::erase;
use super::lock::{Lock, WhenLocked, is_from_takeover, note_takeover};
use super::settings::{self, Settings};
use crate::fingerprint::Fingerprint;
use crate::params::COOKIE_KEY_WINDOW;
use crate::{Backend, Error, Result, authors, random, small_file};
use mctiny_core::cookie_keys::CookieKey;
use std::time::{Duration, SystemTime};

/// Rotates the cookie key of `state` once, waiting for any rotation that is under way. `warn`
/// gets what the operator should know, but is no reason to keep an old key alive.
///
/// On a chain it does nothing if a server has made this interval's key for want of a timer.
///
/// The directory is usable after each step, and a failure for lack of space changes nothing.
pub fn rotate(state: &StateDir, backend: Backend, warn: impl FnMut(Error)) -> Result<()> {
    let mut store = CookieStore::new(state, Settings::read(state)?, backend, Caller::Command)?;
    store.locked(WhenLocked::Wait, warn, |locked| locked.step()).map(drop)
}

/// As [`rotate`], but as often as is due at `now`. Returns how many rotations that was.
pub fn catch_up(
    state: &StateDir,
    backend: Backend,
    now: SystemTime,
    when_locked: WhenLocked,
    warn: impl FnMut(Error),
) -> Result<u64> {
    let mut store = CookieStore::new(state, Settings::read(state)?, backend, Caller::Command)?;
    store.locked(when_locked, warn, |it| it.catch_up(now, None)).map(Option::unwrap_or_default)
}

/// The cookie keys while their lock is held.
pub struct Locked<'a> {
    pub store: &'a mut CookieStore,
    /// The last new key that was made current.
    pub installed: Option<Fingerprint>,
}

impl CookieStore {
    /// Runs `work` under the lock, and then passes on the warnings. `None` if another holds the lock,
    /// and `when_locked` says to skip.
    pub fn locked<T>(
        &mut self,
        when_locked: WhenLocked,
        warn: impl FnMut(Error),
        work: impl FnOnce(&mut Locked) -> Result<T>,
    ) -> Result<Option<T>> {
        let run = || {
            if !self.is_chain() {
                self.warnings.extend(restore(&self.state)?);
            } else if FolderStatus::of(&self.state).require_usable().is_err() {
                self.read().current?;
            }
            let lock = match Lock::take(&self.state, when_locked).transpose() {
                None if when_locked == WhenLocked::Skip => return Ok(None),
                None => {
                    Err(Error::file(&self.state.lock(), "is held by a program that seems stuck"))
                }
                Some(Err(fault)) if fault.is_shortage() => return Err(fault),
                Some(lock) => lock,
            };
            let mut locked = Locked { store: self, installed: None };
            let outcome = work(&mut locked)?;
            if locked.installed.is_some() {
                // Listed while the lock is held, so that the next rotation's draft is not among them.
                self.warnings.extend(strays(&self.state));
                self.warnings
                    .extend(lock.err().map(|it| it.note("the key was rotated all the same")));
            }
            Ok(Some(outcome))
        };
        let outcome = run();
        self.warnings.drain(..).for_each(warn);
        outcome
    }
}

impl Locked<'_> {
    /// Rotates once, as a timer asks.
    fn step(&mut self) -> Result<()> {
        let (files, now) = (self.store.read(), SystemTime::now());
        // Whoever asks by hand should see a damaged key, and not have it passed over.
        if !files.latest_is_missing() {
            let (current, store) = (files.current?, &mut *self.store);
            let [then, present] =
                [current.written, now].map(|it| unix_seconds(it) / store.interval());
            if then == present && is_from_takeover(&store.state, current.id) {
                let fault = "was rotated in this interval by a server, which found the key overdue; \
                    a second step would leave the other replicas behind";
                store.warn(Error::file(&store.state.0, fault));
                // The later date tells that server that the timer is back.
                return self.date(&current, now);
            }
        }
        self.advance(1, now)
    }

    /// Rotates as often as is due at `now`, and at least once if `overdue` is still the current key.
    /// Returns how many rotations that was.
    pub fn catch_up(&mut self, now: SystemTime, overdue: Option<Fingerprint>) -> Result<u64> {
        let files = self.store.read();
        let (due, current) = (self.store.due(&files, now)?, files.current.as_ref().ok());
        let total = due.unwrap_or(0).max(current.is_some_and(|it| Some(it.id) == overdue).into());
        if let (None, 0, Some(key)) = (due, total, current) {
            self.date(key, now)?;
        }
        let mut left = total;
        while left > 0 {
            // Only the last window's keys are written. Skipping whole windows keeps the slots in turn.
            let steps = 1 + left.saturating_sub(WINDOW) / WINDOW * WINDOW;
            left -= steps;
            // Each key gets the date of its own interval, so that a run that is killed is taken up again.
            let time = now.checked_sub(Duration::from_secs(left * self.store.interval()));
            self.advance(steps, time.unwrap_or(now))?;
        }
        Ok(total)
    }

    /// Erases the files of these keys, but for a chain's current one, without which it would end.
    pub fn erase(&mut self, keys: &[Fingerprint]) -> Result<()> {
        let files = self.store.read();
        for stored in files.keys.iter().flatten().filter(|it| keys.contains(&it.id)) {
            match files.latest == Ok(stored.key.slot()) {
                true if self.store.is_chain() => continue,
                true => erase(&self.store.state.latest())?,
                false => {}
            }
            erase(&self.store.state.cookie_key(stored.key.slot()))?;
        }
        Ok(())
    }

    /// Writes these keys again where others have taken their slots, and makes the first current.
    /// It does nothing unless `overdue` is still current, since all keys may have been replaced meanwhile.
    pub fn put_back(&mut self, keys: &[StoredKey], overdue: Fingerprint) -> Result<()> {
        let (files, store) = (self.store.read(), &mut *self.store);
        if !files.current.as_ref().is_ok_and(|it| it.id == overdue) {
            return Ok(());
        }
        for (place, own @ StoredKey { key, .. }) in keys.iter().enumerate().rev() {
            let found = files.keys[key.slot()].as_ref();
            if place == 0 || !found.is_some_and(|it| it.key.to_bytes().equals(&key.to_bytes())) {
                store.install(own, Some(key.slot()))?;
            }
        }
        let fault = "gets overdue keys again and again, and this server puts its own back";
        let fault = Error::file(&store.state.cookie_keys(), fault);
        store.warn(fault.advise("mend the source of the push"));
        Ok(())
    }

    /// Installs the key that is `steps` further on, which must be one for the next slot.
    fn advance(&mut self, steps: u64, time: SystemTime) -> Result<()> {
        let (files, store) = (self.store.read(), &mut *self.store);
        files.require_complete()?;
        let key =
            if store.is_chain() { chained(store, &files, steps) } else { fresh(store, &files) };
        let new = store.dated(key?, time);
        // The authors' directories get no files of ours, which would make their settings look lost.
        let count = store.settings.map(|_| store.count(&files, &new, steps));
        // A server that finds no room gives up its oldest key early, unless a chain needs that one.
        let mut slots = (0..COOKIE_KEY_WINDOW).map(|it| (new.key.slot() + it) % COOKIE_KEY_WINDOW);
        let spare = slots.find(|&slot| files.keys[slot].is_some()).filter(|&oldest| {
            store.caller != Caller::Command && !(store.is_chain() && files.latest == Ok(oldest))
        });
        store.install(&new, spare)?;
        self.installed = Some(new.id);
        // The count may be on a full or read-only disk while the keys are on a tmpfs, and must not keep
        // them alive.
        if let Some(Err(fault)) = count.map(|count| count.write(&store.state)) {
            store.warn(fault.note("the key was rotated all the same"));
        }
        if store.caller == Caller::Takeover && store.is_chain() {
            note_takeover(&store.state, new.id).unwrap_or_else(|fault| store.warn(fault));
        }
        Ok(())
    }

    fn date(&self, stored: &StoredKey, now: SystemTime) -> Result<()> {
        let path = self.store.state.cookie_key(stored.key.slot());
        small_file::open(&path)?.0.set_modified(now).map_err(Error::cannot("date", &path))
    }
}

fn fresh(store: &mut CookieStore, files: &CookieFiles) -> Result<CookieKey> {
    store.unwanted_chain(files).into_iter().for_each(|fault| store.warn(fault));
    // So it is on a tmpfs after a reboot.
    let is_empty = files.latest_is_missing()
        && files.faults.is_empty()
        && files.keys.iter().all(Option::is_none);
    if let (Err(fault), false) = (&files.latest, is_empty) {
        store.warn(fault.clone().note("the cookie keys start again at slot 0"));
    }
    Ok(CookieKey::in_slot(files.latest.as_ref().map_or(0, |latest| latest + 1), &random::secret()?))
}

fn chained(store: &mut CookieStore, files: &CookieFiles, steps: u64) -> Result<CookieKey> {
    let key = files.current.clone()?.key;
    if store.settings.is_none() {
        let is_chained = store.is_chained(files);
        let doubt = authors::require_chain(&store.state.0, &store.state.settings(), is_chained);
        doubt.map_err(|it| it.advise(settings::ADVICE))?.into_iter().for_each(|it| store.warn(it));
    }
    Ok((0..steps).fold(key, |key, _| key.rotate_chain(&mut store.hasher)))
}
