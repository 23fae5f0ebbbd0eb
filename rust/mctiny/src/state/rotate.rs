//! Replacing the oldest cookie key with a new current one.

use super::rotator::{Caller, Rotator};
use super::{Settings, StateDir, WhenLocked};
use crate::{Backend, Error, Result};
use std::time::SystemTime;

/// Rotates the cookie key of `state` once, waiting for any rotation that is under way. `warn`
/// gets what the operator should know, but is no reason to keep an old key alive.
///
/// On a chain it does nothing if a server has made this interval's key for want of a timer.
///
/// The directory is usable after each step, and a failure for lack of space changes nothing.
pub fn rotate(state: &StateDir, backend: Backend, warn: impl FnMut(Error)) -> Result<()> {
    let mut rotator = Rotator::new(state, Settings::read(state)?, backend, Caller::Command)?;
    let outcome = rotator.locked(WhenLocked::Wait, Rotator::step);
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
    let mut rotator = Rotator::new(state, Settings::read(state)?, backend, Caller::Command)?;
    let outcome = rotator.locked(when_locked, |rotator| rotator.catch_up(now, None));
    rotator.warnings.into_iter().for_each(warn);
    outcome.map(Option::unwrap_or_default)
}
