//! Replacing the oldest cookie key with a new current one.

use super::cookie_files::strays;
use super::count::{Count, Stamp, unix_seconds};
use super::install::{erase, install};
use super::lock::{Lock, WhenLocked};
use super::{CookieFiles, Rotation, Settings, StateDir, cookie_folder, schedule, settings};
use crate::params::COOKIE_KEY_WINDOW;
use crate::text::Fingerprint;
use crate::{Backend, Error, Result, random, small_file};
use mctiny_core::cookie_keys::CookieKey;
use mctiny_core::kernels::Hasher;
use std::time::{Duration, SystemTime};

/// Rotates the cookie key of `state` once, waiting for any rotation that is under way. `warn`
/// gets what the operator should know, but is no reason to keep an old key alive.
///
/// The directory is usable after each step, and a failure for lack of space changes nothing.
pub fn rotate(state: &StateDir, backend: Backend, warn: impl FnMut(Error)) -> Result<()> {
    let mut rotator = Rotator::new(state, Settings::read(state)?, backend)?;
    let outcome = rotator.locked(WhenLocked::Wait, |rotator| {
        let files = CookieFiles::read(state);
        // Whoever asks by hand should see a damaged key, and not have it passed over.
        if !files.latest_is_missing() {
            files.current?;
        }
        rotator.advance(1, SystemTime::now())
    });
    rotator.warnings.into_iter().for_each(warn);
    outcome.map(drop)
}

/// As [`rotate`], but as often as is due at `now`. Returns how many rotations that was.
pub fn catch_up(
    state: &StateDir,
    backend: Backend,
    now: SystemTime,
    when_locked: WhenLocked,
    warn: impl FnMut(Error),
) -> Result<u64> {
    let mut rotator = Rotator::new(state, Settings::read(state)?, backend)?;
    let outcome = rotator.locked(when_locked, |rotator| rotator.catch_up(now, None));
    rotator.warnings.into_iter().for_each(warn);
    outcome.map(Option::unwrap_or_default)
}

/// One visit to the cookie keys.
pub(crate) struct Rotator<'a> {
    state: &'a StateDir,
    /// `None` for one of the authors' directories.
    settings: Option<Settings>,
    hasher: Hasher,
    /// What the operator should know, each once.
    pub warnings: Vec<Error>,
    /// The last key that was made current.
    pub installed: Option<Fingerprint>,
}

impl<'a> Rotator<'a> {
    pub fn new(state: &'a StateDir, settings: Option<Settings>, backend: Backend) -> Result<Self> {
        let hasher = Hasher::new(backend)?;
        Ok(Rotator { state, settings, hasher, warnings: Vec::new(), installed: None })
    }

    /// Runs `work` under the lock. `None` if another holds that, and `when_locked` says to skip.
    pub fn locked<T>(
        &mut self,
        when_locked: WhenLocked,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        let state = self.state;
        if Rotation::of(self.settings) == Rotation::Fresh {
            cookie_folder::restore(state, &mut |fault| self.warn(fault))?;
        } else if state.lacks_cookie_folder() {
            CookieFiles::read(state).current?;
        }
        let lock = match Lock::take(state, when_locked) {
            Ok(Some(lock)) => Ok(lock),
            Ok(None) if when_locked == WhenLocked::Skip => return Ok(None),
            Ok(None) => Err(Error::file(&state.lock(), "is held by a program that seems stuck")),
            Err(fault) if fault.is_shortage() => return Err(fault),
            Err(fault) => Err(fault),
        };
        let outcome = work(self)?;
        if self.installed.is_some() {
            // Listed while the lock is held, so that the next rotation's draft is not among them.
            strays(state).for_each(|fault| self.warn(fault));
            if let Err(fault) = lock {
                self.warn(fault.note("the key was rotated all the same"));
            }
        }
        Ok(Some(outcome))
    }

    /// Rotates as often as is due at `now`, and at least once if `overdue` is still the current key.
    /// Returns how many rotations that was.
    pub fn catch_up(&mut self, now: SystemTime, overdue: Option<Fingerprint>) -> Result<u64> {
        const WINDOW: u64 = COOKIE_KEY_WINDOW as u64;
        let files = CookieFiles::read(self.state);
        let due = schedule::due(self.state, self.settings, &files, now, &mut self.hasher)?;
        let current = files.current.as_ref().ok();
        let is_overdue = current
            .is_some_and(|key| Some(Fingerprint::of_cookie_key(key, &mut self.hasher)) == overdue);
        let total = due.steps.unwrap_or(0).max(is_overdue.into());
        due.warning.into_iter().for_each(|fault| self.warn(fault));
        if let (None, 0, Some(key)) = (due.steps, total, current) {
            let path = self.state.cookie_key(key.slot());
            small_file::open(&path)?.0.set_modified(now).map_err(Error::cannot("date", &path))?;
        }
        let (interval, mut left) = (schedule::interval(self.settings), total);
        while left > 0 {
            // Only the last window's keys are written. Skipping whole windows keeps the slots in turn.
            let steps = 1 + left.saturating_sub(WINDOW) / WINDOW * WINDOW;
            left -= steps;
            // Each key gets the date of its own interval, so that a run that is killed is taken up again.
            let time = now.checked_sub(Duration::from_secs(left * interval));
            self.advance(steps, time.unwrap_or(now))?;
        }
        Ok(total)
    }

    /// Erases the files of these keys, but for the current one, without which a chain would end.
    pub fn erase(&mut self, keys: &[Fingerprint]) -> Result<()> {
        let files = CookieFiles::read(self.state);
        for key in files.keys.iter().flatten().filter(|key| files.latest != Ok(key.slot())) {
            if keys.contains(&Fingerprint::of_cookie_key(key, &mut self.hasher)) {
                erase(&self.state.cookie_key(key.slot()))?;
            }
        }
        Ok(())
    }

    fn warn(&mut self, fault: Error) {
        if !self.warnings.contains(&fault) {
            self.warnings.push(fault);
        }
    }

    /// Installs the key that is `steps` further on, which must be one for the next slot.
    fn advance(&mut self, steps: u64, time: SystemTime) -> Result<()> {
        let files = CookieFiles::read(self.state);
        files.shortage().map_or(Ok(()), Err)?;
        let key = match Rotation::of(self.settings) {
            Rotation::Fresh => self.fresh_key(&files)?,
            Rotation::Chain => self.chained_key(&files, steps)?,
        };
        // The authors' directories get no files of ours, which would make their settings look lost.
        let count = self.settings.map(|_| self.count(&files, &key, steps, time));
        install(self.state, &key, time, count, &mut |fault| self.warn(fault))?;
        self.installed = Some(Fingerprint::of_cookie_key(&key, &mut self.hasher));
        Ok(())
    }

    fn fresh_key(&mut self, files: &CookieFiles) -> Result<CookieKey> {
        if let Some(fault) = files.unwanted_chain(self.state, &mut self.hasher) {
            self.warn(fault);
        }
        if let (Err(fault), false) = (&files.latest, files.is_empty()) {
            self.warn(fault.clone().note("the cookie keys start again at slot 0"));
        }
        let slot = files.latest.as_ref().map_or(0, |latest| latest + 1);
        Ok(CookieKey::in_slot(slot, &random::secret()?))
    }

    fn chained_key(&mut self, files: &CookieFiles, steps: u64) -> Result<CookieKey> {
        let mut key = files.current.clone()?;
        // The keys themselves show whether a directory without settings is one of the authors'.
        match (self.settings, files.is_chained(&mut self.hasher)) {
            (None, Some(false)) => {
                let fault = "is missing, and the cookie keys so far are not a hash chain";
                return Err(Error::file(&self.state.settings(), fault).advise(settings::ADVICE));
            }
            (None, None) => self.warn(Error::file(
                &self.state.0,
                "has no settings, so it rotates by the hash chain: any one key gives all later ones",
            )),
            _ => {}
        }
        for _ in 0..steps {
            key = key.rotate_chain(&mut self.hasher);
        }
        Ok(key)
    }

    /// The count for `key`, which is `steps` past the current one.
    fn count(
        &mut self,
        files: &CookieFiles,
        key: &CookieKey,
        mut steps: u64,
        time: SystemTime,
    ) -> Count {
        let stored = Count::read(self.state);
        let stored = stored.map_err(|fault| self.warn(fault.note("the count starts again"))).ok();
        let is_chain = self.settings.is_some_and(|settings| settings.rotation == Rotation::Chain);
        let stamp = is_chain.then(|| {
            let Some(old) = stored.and_then(|count| count.stamp) else {
                return Stamp::new(key, unix_seconds(time), &mut self.hasher);
            };
            match old.steps_to_current(self.state, files, &mut self.hasher) {
                Ok(uncounted) => {
                    steps += uncounted;
                    let seconds = old.seconds + steps * schedule::interval(self.settings);
                    Stamp::new(key, seconds, &mut self.hasher)
                }
                // A new stamp would vouch for a guess.
                Err(fault) => {
                    self.warn(fault);
                    old
                }
            }
        });
        let number = stored.map_or(key.slot() as u64, |count| count.advanced(steps, key.slot()));
        Count { number, stamp }
    }
}
