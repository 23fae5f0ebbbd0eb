//! Replacing the oldest cookie key with a new current one.

use super::cookie_files::strays;
use super::count::{Count, Stamp, unix_seconds};
use super::durable::{Readers, write_new};
use super::install::install;
use super::{CookieFiles, Rotation, Settings, StateDir, schedule, settings};
use crate::params::COOKIE_KEY_WINDOW;
use crate::{Backend, Error, Result, random};
use mctiny_core::cookie_keys::CookieKey;
use mctiny_core::kernels::Hasher;
use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// What to do while another rotation is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhenLocked {
    /// Wait for its end.
    Wait,
    /// Do nothing.
    Skip,
}

/// Rotates the cookie key of `state` once, waiting for any rotation that is under way. `warn`
/// gets what the operator should know, but is no reason to keep an old key alive.
///
/// The directory is usable after each step, and a failure for lack of space changes nothing.
pub fn rotate(state: &StateDir, backend: Backend, warn: impl FnMut(Error)) -> Result<()> {
    let mut rotator = Rotator::new(state, backend, warn)?;
    let _lock = lock(&state.lock(), WhenLocked::Wait)?;
    let files = CookieFiles::read(state);
    // Whoever asks by hand should see a damaged key, and not have it passed over.
    if !files.latest_is_missing() {
        files.current?;
    }
    rotator.advance(1, SystemTime::now())?;
    strays(state).for_each(rotator.warn);
    Ok(())
}

/// As [`rotate`], but as often as is due at `now`. Returns how many rotations that was.
pub fn catch_up(
    state: &StateDir,
    backend: Backend,
    now: SystemTime,
    when_locked: WhenLocked,
    warn: impl FnMut(Error),
) -> Result<u64> {
    const WINDOW: u64 = COOKIE_KEY_WINDOW as u64;
    let mut rotator = Rotator::new(state, backend, warn)?;
    let Some(_lock) = lock(&state.lock(), when_locked)? else { return Ok(0) };
    let due = schedule::due(state, rotator.settings, now, &mut rotator.hasher)?;
    let (interval, mut left) = (schedule::interval(rotator.settings), due);
    while left > 0 {
        // Only the last window's keys are written. Skipping whole windows keeps the slots in turn.
        let steps = 1 + left.saturating_sub(WINDOW) / WINDOW * WINDOW;
        left -= steps;
        // Each key gets the date of its own interval, so that a run that is killed is taken up again.
        let time = now.checked_sub(Duration::from_secs(left * interval));
        rotator.advance(steps, time.unwrap_or(now))?;
    }
    if due > 0 {
        strays(state).for_each(rotator.warn);
    }
    Ok(due)
}

/// Closing the file would not release it while a child that another thread is starting has a copy.
struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// Takes the lock that the authors' tool takes too.
fn lock(path: &Path, when_locked: WhenLocked) -> Result<Option<Lock>> {
    match write_new(path, Readers::Owner, b"") {
        Err(error) if error.io_kind() != Some(ErrorKind::AlreadyExists) => return Err(error),
        _ => {}
    }
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let file = File::options().write(true).custom_flags(flags).open(path);
    let locked = file.and_then(|file| match file.try_lock() {
        Ok(()) => Ok(Some(Lock(file))),
        Err(TryLockError::WouldBlock) if when_locked == WhenLocked::Skip => Ok(None),
        Err(TryLockError::WouldBlock) => file.lock().map(|()| Some(Lock(file))),
        Err(TryLockError::Error(cause)) => Err(cause),
    });
    locked.map_err(Error::cannot("lock", path))
}

struct Rotator<'a, Warn> {
    state: &'a StateDir,
    /// `None` for one of the authors' directories.
    settings: Option<Settings>,
    hasher: Hasher,
    warn: Warn,
}

impl<'a, Warn: FnMut(Error)> Rotator<'a, Warn> {
    fn new(state: &'a StateDir, backend: Backend, warn: Warn) -> Result<Self> {
        Ok(Rotator { state, settings: Settings::read(state)?, hasher: Hasher::new(backend)?, warn })
    }

    /// Installs the key that is `steps` further on, which must be one for the next slot.
    fn advance(&mut self, steps: u64, time: SystemTime) -> Result<()> {
        let files = CookieFiles::read(self.state);
        let key = match self.settings.map(|settings| settings.rotation) {
            Some(Rotation::Fresh) => self.fresh_key(&files)?,
            _ => self.chained_key(&files, steps)?,
        };
        // The authors' directories get no files of ours, which would make their settings look lost.
        let count = self.settings.map(|_| self.count(&files, &key, steps, time));
        install(self.state, &key, time, count, &mut self.warn)
    }

    fn fresh_key(&mut self, files: &CookieFiles) -> Result<CookieKey> {
        files.unwanted_chain(self.state, &mut self.hasher).into_iter().for_each(&mut self.warn);
        if let (Err(fault), false) = (&files.latest, files.is_empty()) {
            (self.warn)(fault.clone().advise("the cookie keys start again at slot 0"));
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
            (None, None) => (self.warn)(Error::file(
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
        let stored =
            stored.map_err(|fault| (self.warn)(fault.advise("the count starts again"))).ok();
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
                    (self.warn)(fault);
                    old
                }
            }
        });
        let number = stored.map_or(key.slot() as u64, |count| count.advanced(steps, key.slot()));
        Count { number, stamp }
    }
}
