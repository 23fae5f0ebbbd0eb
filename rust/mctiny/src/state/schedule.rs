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

pub(super) fn due(
    state: &StateDir,
    settings: Option<Settings>,
    files: &CookieFiles,
    now: SystemTime,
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
    let warning = match own.map(|steps| stamp.seconds / interval + steps) {
        // Replicas bear a lead of one interval, and waiting ends it.
        Ok(own) if own == present + 1 => return exactly(0),
        // A chain cannot go back, and waiting for the clock would erase nothing meanwhile.
        Ok(own) if own > present => apart(own - present, "ahead of"),
        // So a clock that is plainly wrong must not be followed either.
        Ok(own) if present - own > MAX_STEPS => apart(present - own, "behind"),
        Ok(own) => return exactly(present - own),
        Err(fault) => fault,
    };
    Ok(Due { steps: by_date.filter(|&steps| steps <= MAX_STEPS), warning: Some(warning) })
}

/// The alarm for a current key of this age, if a whole rotation has been missed.
pub(crate) fn stale_warning(age: Duration, params: &Params) -> Option<Error> {
    let (age, interval) = (age.as_secs(), u64::from(params.cookie_interval));
    (age > 2 * interval).then(|| {
        Error::new(format_args!(
            "COOKIE KEYS ARE NOT ROTATING: the current one is {age} s old, and their files are not \
             being erased"
        ))
        .advise("run a server that may write to their folder, or mend what should rotate them")
    })
}
