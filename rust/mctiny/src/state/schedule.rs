//! When rotations are due. Intervals begin at the multiples of their length since 1970, so that
//! replicas rotate together.

use super::count::{Count, MAX_STEPS, unix_seconds};
use super::{CookieFiles, Rotation, Settings, StateDir};
use crate::params::{self, COOKIE_KEY_WINDOW, Params};
use crate::{Error, Result};
use mctiny_core::kernels::Hasher;
use std::time::{Duration, SystemTime};

const WINDOW: u64 = COOKIE_KEY_WINDOW as u64;

/// The seconds between rotations. The authors' directories have the paper's.
pub(super) fn interval(settings: Option<Settings>) -> u64 {
    settings.map_or(params::DEFAULT, |settings| settings.params).cookie_interval.into()
}

/// How many rotations bring the keys up to `now`.
pub(super) fn due(
    state: &StateDir,
    settings: Option<Settings>,
    now: SystemTime,
    hasher: &mut Hasher,
) -> Result<u64> {
    let (files, interval) = (CookieFiles::read(state), interval(settings));
    let (rotation, present) = (settings.map(|it| it.rotation), unix_seconds(now) / interval);
    let current = match &files.current {
        Ok(current) => current,
        // A fresh key needs nothing of the one before.
        Err(_) if rotation == Some(Rotation::Fresh) => return Ok(1),
        Err(fault) => return Err(fault.clone()),
    };
    let stamp = (rotation == Some(Rotation::Chain)).then(|| Count::read(state).ok()?.stamp);
    let Some(stamp) = stamp.flatten() else {
        // A whole window leaves no old key. One from the future shows that the clock was set back.
        let behind = present.checked_sub(unix_seconds(files.written[current.slot()]) / interval);
        return Ok(behind.map_or(1, |behind| behind.min(WINDOW)));
    };

    // A chain cannot go back, so a clock that is plainly wrong must not move it.
    let own = stamp.seconds / interval + stamp.steps_to_current(state, &files, hasher)?;
    let (distance, side) = match present.checked_sub(own) {
        Some(behind) if behind <= MAX_STEPS => return Ok(behind),
        None if own - present <= WINDOW => return Ok(0),
        Some(behind) => (behind, "behind"),
        None => (own - present, "ahead of"),
    };
    let fault = format_args!("puts the cookie keys {distance} intervals {side} the clock");
    Err(Error::file(&state.rotation_count(), fault)
        .advise("set the clock, or copy that file and the keys from a replica"))
}

/// The alarm for a current key of this age, if a whole rotation has been missed.
pub(crate) fn stale_warning(age: Duration, params: &Params) -> Option<Error> {
    let (age, interval) = (age.as_secs(), u64::from(params.cookie_interval));
    (age > 2 * interval).then(|| {
        Error::new(format_args!(
            "COOKIE KEYS ARE NOT ROTATING: the current one is {age} s old, so nothing is erased, \
             and a thief would get every session key since"
        ))
        .advise(format_args!("serve with --rotate, or run `mctiny rotate` every {interval} s"))
    })
}
