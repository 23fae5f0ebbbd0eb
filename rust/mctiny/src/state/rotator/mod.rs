//! What is done to the cookie keys under their lock.

mod next_key;

use super::cookie_files::strays;
use super::count::unix_seconds;
use super::install::{erase, install};
use super::lock::{Lock, WhenLocked, is_stand_in};
use super::{CookieFiles, Rotation, Settings, StateDir, cookie_folder, schedule};
use crate::fingerprint::Fingerprint;
use crate::params::COOKIE_KEY_WINDOW;
use crate::{Backend, Error, Result, small_file};
use mctiny_core::cookie_keys::CookieKey;
use mctiny_core::kernels::Hasher;
use std::time::{Duration, SystemTime};

/// Who rotates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caller {
    /// One that can report a failure to whoever ran it.
    Command,
    /// A server that was told to. It must erase even on a full file system.
    Server,
    /// A server that does so in place of a timer or a push.
    StandIn,
}

/// One visit to the cookie keys.
pub(crate) struct Rotator<'a> {
    state: &'a StateDir,
    /// `None` for one of the authors' directories.
    settings: Option<Settings>,
    caller: Caller,
    hasher: Hasher,
    /// What the operator should know, each once.
    pub warnings: Vec<Error>,
    /// The last key that was made current.
    pub installed: Option<Fingerprint>,
}

impl<'a> Rotator<'a> {
    pub fn new(
        state: &'a StateDir,
        settings: Option<Settings>,
        backend: Backend,
        caller: Caller,
    ) -> Result<Self> {
        let hasher = Hasher::new(backend)?;
        Ok(Rotator { state, settings, caller, hasher, warnings: Vec::new(), installed: None })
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

    /// Rotates once, as a timer asks.
    pub fn step(&mut self) -> Result<()> {
        let (files, now) = (CookieFiles::read(self.state), SystemTime::now());
        // Whoever asks by hand should see a damaged key, and not have it passed over.
        if !files.latest_is_missing() {
            let current = files.current?;
            if self.was_made_in_our_place(&current, files.written[current.slot()], now) {
                let fault = "was rotated in this interval by a server, which found the key overdue";
                self.warn(
                    Error::file(&self.state.0, fault)
                        .note("a second step would leave the other replicas behind"),
                );
                // The later date tells that server that the timer is back.
                return self.date(&current, now);
            }
        }
        self.advance(1, now)
    }

    /// Rotates as often as is due at `now`, and at least once if `overdue` is still the current key.
    /// Returns how many rotations that was.
    pub fn catch_up(&mut self, now: SystemTime, overdue: Option<Fingerprint>) -> Result<u64> {
        const WINDOW: u64 = COOKIE_KEY_WINDOW as u64;
        let files = CookieFiles::read(self.state);
        let stands_in = self.caller == Caller::StandIn;
        let due =
            schedule::due(self.state, self.settings, &files, now, stands_in, &mut self.hasher)?;
        let current = files.current.as_ref().ok();
        let is_overdue = current
            .is_some_and(|key| Some(Fingerprint::of_cookie_key(key, &mut self.hasher)) == overdue);
        let total = due.steps.unwrap_or(0).max(is_overdue.into());
        due.warning.into_iter().for_each(|fault| self.warn(fault));
        if let (None, 0, Some(key)) = (due.steps, total, current) {
            self.date(key, now)?;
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

    /// Erases the files of these keys, but for a chain's current one, without which it would end.
    pub fn erase(&mut self, keys: &[Fingerprint]) -> Result<()> {
        let files = CookieFiles::read(self.state);
        for key in files.keys.iter().flatten() {
            let is_current = files.latest == Ok(key.slot());
            if !keys.contains(&Fingerprint::of_cookie_key(key, &mut self.hasher))
                || is_current && self.is_chain()
            {
                continue;
            }
            if is_current {
                erase(&self.state.latest())?;
            }
            erase(&self.state.cookie_key(key.slot()))?;
        }
        Ok(())
    }

    /// Writes these keys again where others have taken their slots, and makes the first current.
    pub fn put_back(&mut self, keys: &[(CookieKey, SystemTime)]) -> Result<()> {
        let files = CookieFiles::read(self.state);
        for (place, (key, written)) in keys.iter().enumerate().rev() {
            let found = files.keys[key.slot()].as_ref();
            if place == 0 || !found.is_some_and(|found| found.to_bytes().equals(&key.to_bytes())) {
                let spare = Some(key.slot());
                install(self.state, key, *written, None, spare, &mut |fault| self.warn(fault))?;
            }
        }
        let fault = "gets overdue keys again and again, and this server puts its own back";
        self.warn(
            Error::file(&self.state.cookie_keys(), fault).advise("mend the source of the push"),
        );
        Ok(())
    }

    fn is_chain(&self) -> bool {
        Rotation::of(self.settings) == Rotation::Chain
    }

    /// Whether a server made `key` in the present interval, for want of a timer.
    fn was_made_in_our_place(
        &mut self,
        key: &CookieKey,
        written: SystemTime,
        now: SystemTime,
    ) -> bool {
        let interval = schedule::interval(self.settings);
        unix_seconds(written) / interval == unix_seconds(now) / interval
            && is_stand_in(self.state, Fingerprint::of_cookie_key(key, &mut self.hasher))
    }

    fn date(&self, key: &CookieKey, now: SystemTime) -> Result<()> {
        let path = self.state.cookie_key(key.slot());
        small_file::open(&path)?.0.set_modified(now).map_err(Error::cannot("date", &path))
    }

    fn warn(&mut self, fault: Error) {
        if !self.warnings.contains(&fault) {
            self.warnings.push(fault);
        }
    }
}
