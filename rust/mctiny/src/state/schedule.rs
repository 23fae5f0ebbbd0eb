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
pub(crate) fn interval(settings: Option<Settings>) -> u64 {
    settings.map_or(params::DEFAULT, |settings| settings.params).cookie_interval.into()
}

/// What brings the keys up to some time.
pub(super) struct Due {
    /// How many rotations. `None` if the current key's date is no guide, because the clock has been
    /// set since: the key then needs a new date, to count from.
    pub steps: Option<u64>,
    /// Why the chain is not at the place that the clock gives.
    pub warning: Option<Error>,
}

/// With `stands_in`, it is what a timer that has stopped would have done.
pub(super) fn due(
    state: &StateDir,
    settings: Option<Settings>,
    files: &CookieFiles,
    now: SystemTime,
    stands_in: bool,
    hasher: &mut Hasher,
) -> Result<Due> {
    let (rotation, interval) = (settings.map(|it| it.rotation), interval(settings));
    let exactly = |steps| Ok(Due { steps: Some(steps), warning: None });
    files.shortage().map_or(Ok(()), Err)?;
    let current = match &files.current {
        Ok(current) => current,
        // A fresh key needs nothing of the one before.
        Err(_) if rotation == Some(Rotation::Fresh) => return exactly(1),
        Err(fault) => return Err(fault.clone()),
    };
    let present = unix_seconds(now) / interval;
    let by_date = present.checked_sub(unix_seconds(files.written[current.slot()]) / interval);
    let stamp = match (rotation == Some(Rotation::Chain)).then(|| Count::read(state)) {
        Some(Err(fault)) if fault.is_shortage() => return Err(fault),
        count => count.and_then(|count| count.ok()?.stamp),
    };
    let Some(stamp) = stamp else {
        // A whole window leaves no old key. One from the future shows that the clock was set back.
        return exactly(by_date.map_or(1, |behind| behind.min(WINDOW)));
    };

    let apart = |distance, side| {
        let fault = format_args!("puts the cookie keys {distance} intervals {side} the clock");
        Error::file(&state.rotation_count(), fault).advise(
            "they go on rotating once an interval; if the clock is right and the replicas are out \
             of step, copy that file and the keys from one of them to all the others",
        )
    };
    let own = stamp.steps_to_current(state, files, hasher);
    let steps = by_date.filter(|&steps| steps <= MAX_STEPS);
    // A distance is given as it will be after those steps, so that the warning stays the same.
    let coming = steps.unwrap_or(0);
    let warning = match own.map(|steps| stamp.seconds / interval + steps) {
        // Replicas bear a lead of one interval, and waiting ends it.
        Ok(own) if own == present + 1 => return exactly(0),
        // A chain cannot go back, and waiting for the clock would erase nothing meanwhile.
        Ok(own) if own > present => apart(own + coming - present, "ahead of"),
        // A timer that began late keeps all its replicas behind the clock, by the same distance.
        Ok(own) if stands_in && has_own_dates(files, current.slot(), interval) => {
            return Ok(Due { steps: steps.map(|steps| steps.min(present - own)), warning: None });
        }
        // A clock that is plainly wrong must not be followed.
        Ok(own) if present - own > MAX_STEPS => apart(present - own - coming, "behind"),
        Ok(own) => return exactly(present - own),
        Err(fault) => fault,
    };
    Ok(Due { steps, warning: Some(warning) })
}

/// Whether the dates are those of the rotations. A copy can give all keys the same one.
fn has_own_dates(files: &CookieFiles, current: usize, interval: u64) -> bool {
    let previous = (current + COOKIE_KEY_WINDOW - 1) % COOKIE_KEY_WINDOW;
    let gap = files.written[current].duration_since(files.written[previous]);
    files.keys[previous].is_some() && gap.is_ok_and(|gap| gap.as_secs() >= interval / 2)
}

/// The alarm for a current key of this age, if a whole rotation has been missed.
pub(crate) fn stale_warning(age: Duration, params: &Params) -> Option<Error> {
    let (age, interval) = (age.as_secs(), u64::from(params.cookie_interval));
    (age > 2 * interval).then(|| {
        Error::new(format_args!(
            "COOKIE KEYS ARE NOT ROTATING: the current one is {age} s old, and their files are not \
             being erased"
        ))
        .advise(
            "a running server that may write to their folder rotates them, or logs why it cannot",
        )
    })
}
