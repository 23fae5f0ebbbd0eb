//! When rotations are due. Intervals begin at the multiples of their length since 1970, so that
//! replicas rotate together.

use super::cookie_files::{Caller, CookieFiles, CookieStore};
use super::count::{Count, MAX_STEPS, WINDOW, unix_seconds};
use crate::{Error, Params, Result};
use std::time::{Duration, SystemTime};

impl CookieStore {
    /// How many rotations bring the keys up to `now`; in a takeover, those that the timer has missed.
    /// `None` if the current key's date is no guide, because the clock has been set since: the key then
    /// needs a new date, to count from. It warns of a chain that is not where the clock puts it.
    pub fn due(&mut self, files: &CookieFiles, now: SystemTime) -> Result<Option<u64>> {
        files.require_complete()?;
        let written = match &files.current {
            // A fresh key needs nothing of the one before.
            Err(_) if !self.is_chain() => return Ok(Some(1)),
            current => current.as_ref().map_err(Error::clone)?.written,
        };
        let (interval, path) = (self.interval(), self.state.rotation_count());
        let present = unix_seconds(now) / interval;
        let by_date = present.checked_sub(unix_seconds(written) / interval);
        let is_stamped = self.settings.is_some() && self.is_chain();
        let stamp = match is_stamped.then(|| Count::read(&self.state)) {
            Some(Err(fault)) if fault.is_shortage() => return Err(fault),
            count => count.and_then(|count| count.ok()?.stamp),
        };
        // A whole window leaves no old key. One from the future shows that the clock was set back.
        let Some(stamp) = stamp else { return Ok(Some(by_date.map_or(1, |it| it.min(WINDOW)))) };

        let apart = |distance, side| {
            let fault = format_args!("puts the cookie keys {distance} intervals {side} the clock");
            Error::file(&path, fault).advise(
                "they go on rotating once an interval; if the clock is right and the replicas are out \
                 of step, copy that file and the keys from one of them to all the others",
            )
        };
        // Whether the dates are those of the rotations. A copy can give all keys the same one.
        let gap = files.previous().and_then(|it| written.duration_since(it.written).ok());
        let has_own_dates = gap.is_some_and(|gap| gap.as_secs() >= interval / 2);
        let steps = by_date.filter(|&steps| steps <= MAX_STEPS);
        // A distance is given as it will be after those steps, so that the warning stays the same.
        let coming = steps.unwrap_or(0);
        let warning = match self.steps_since(stamp, files).map(|it| stamp.seconds / interval + it) {
            // Replicas bear a lead of one interval, and waiting ends it.
            Ok(own) if own == present + 1 => return Ok(Some(0)),
            // A chain cannot go back, and waiting for the clock would erase nothing meanwhile.
            Ok(own) if own > present => apart(own + coming - present, "ahead of"),
            // A timer that began late keeps all its replicas behind the clock, by the same distance.
            Ok(own) if self.caller == Caller::Takeover && has_own_dates => {
                return Ok(steps.map(|steps| steps.min(present - own)));
            }
            // A clock that is plainly wrong must not be followed.
            Ok(own) if present - own > MAX_STEPS => apart(present - own - coming, "behind"),
            Ok(own) => return Ok(Some(present - own)),
            Err(fault) => fault,
        };
        self.warn(warning);
        Ok(steps)
    }
}

/// The alarm for a current key of this age, if a whole rotation has been missed.
pub fn stale_warning(age: Duration, params: &Params) -> Option<Error> {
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
