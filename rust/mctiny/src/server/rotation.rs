//! When a server rotates its cookie keys: always if it is told to, and else once nothing else does.

use super::key_age::{Age, Now};
use crate::fingerprint::Fingerprint;
use crate::state::{self, Caller, Rotation, Rotator, Settings, StateDir, WhenLocked};
use crate::{Backend, Error};
use mctiny_core::cookie_keys::CookieKey;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The rest after a failed rotation, and the longest that an overdue key waits for the lock.
const RETRY: Duration = Duration::from_secs(5);

/// A valid key, and the date of its file.
pub type Dated = (CookieKey, SystemTime);

/// What a reading of the cookie keys showed.
pub struct Found {
    /// The newest valid key, or the last one that there was, with its date and its age.
    pub newest: Option<(Fingerprint, SystemTime, Age)>,
    /// Whether that is the key that `latest` names.
    pub is_sound: bool,
    /// Whether there is neither `latest` nor a key to go on with.
    pub is_empty: bool,
    /// Whether the files have gone back to an overdue key, so that the server keeps to those it had.
    pub is_set_back: bool,
    /// The keys that are past their window, and still in their files.
    pub expired: Vec<Fingerprint>,
}

/// All that decides whether there is work to do.
type Situation = (u64, Option<(Fingerprint, SystemTime)>, [bool; 4], usize);

pub struct RotationDuty {
    state: StateDir,
    backend: Backend,
    /// The last that could be read.
    settings: Option<Settings>,
    always: bool,
    /// The key that this server made on taking over, and when. It stays in charge while that is
    /// current, and has no later date.
    own: Option<(Fingerprint, SystemTime)>,
    /// The last situation that was dealt with.
    settled: Option<Situation>,
    not_before: Duration,
    locked_since: Option<Duration>,
    /// Whether a rotation that must be made is held up by the lock.
    pub is_waiting: bool,
    /// Whether it has taken over since this was last cleared.
    pub has_taken_over: bool,
    /// Those of the last visit to the keys.
    pub faults: Vec<Error>,
}

impl RotationDuty {
    pub fn new(
        state: &StateDir,
        settings: Option<Settings>,
        backend: Backend,
        always: bool,
    ) -> Self {
        RotationDuty {
            state: state.clone(),
            backend,
            settings,
            always,
            own: None,
            settled: None,
            not_before: Duration::ZERO,
            locked_since: None,
            is_waiting: false,
            has_taken_over: false,
            faults: Vec::new(),
        }
    }

    pub fn mode(&self) -> Rotation {
        Rotation::of(self.settings)
    }

    pub fn interval(&self) -> Duration {
        Duration::from_secs(state::interval(self.settings))
    }

    /// Rotates and erases what is due. Returns whether the files may have changed. `in_use` has the
    /// server's keys, newest first.
    #[inline(never)]
    pub fn run(&mut self, found: &Found, in_use: &[Dated], now: Now) -> bool {
        let (interval, is_fresh) = (self.interval(), self.mode() == Rotation::Fresh);
        let newest = found.newest.map(|(key, ..)| key);
        let overdue = found.newest.filter(|(.., age)| age.is_overdue(interval)).and(newest);
        let is_urgent = overdue.is_some() || is_fresh && found.is_empty;
        self.own = self.own.filter(|&(own, made)| {
            found.newest.is_some_and(|(key, written, _)| key == own && written <= made)
        });
        let in_charge = self.own.is_some();
        let halves = now.wall.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis()
            / (interval / 2).as_millis();
        // A cron job that comes back steps a chain at the start of an interval, and with the authors'
        // tool it does so even if this server just has.
        let rotates = self.always || is_urgent || in_charge && (is_fresh || halves % 2 == 1);

        let situation = (
            (halves / 2) as u64,
            found.newest.map(|(key, written, _)| (key, written)),
            [rotates, is_urgent, found.is_sound, found.is_set_back],
            found.expired.len(),
        );
        self.is_waiting = false;
        if !rotates && found.expired.is_empty() {
            self.locked_since = None;
            return false;
        }
        if self.settled == Some(situation) || now.steady < self.not_before {
            return false;
        }
        let is_stuck = self.locked_since.is_some_and(|since| now.steady >= since + RETRY);
        // Waiting for another's lock would keep the keys that it retires in this process.
        let when_locked = if is_urgent && is_stuck { WhenLocked::Ignore } else { WhenLocked::Skip };

        let mut faults = Vec::from_iter(self.follow_settings());
        let caller = if self.always { Caller::Server } else { Caller::StandIn };
        let visit = Rotator::new(&self.state, self.settings, self.backend, caller).and_then(
            |mut rotator| {
                let outcome = rotator.locked(when_locked, |rotator| {
                    if found.is_set_back && rotates {
                        rotator.put_back(in_use)?;
                    }
                    let rotated = rotates.then(|| rotator.catch_up(now.wall, overdue)).transpose();
                    // Where no key can be written, this is all the erasure there is.
                    rotated.and(rotator.erase(&found.expired))
                });
                faults.append(&mut rotator.warnings);
                outcome.map(|done| done.map(|()| rotator.installed))
            },
        );
        match visit {
            Ok(None) => {
                self.locked_since.get_or_insert(now.steady);
                self.is_waiting = is_urgent;
                return false;
            }
            Ok(Some(installed)) => {
                if installed.is_some() && !self.always && (in_charge || overdue.is_some()) {
                    self.has_taken_over |= !in_charge;
                    self.own = installed.map(|key| (key, now.wall));
                }
                // Two emptyings of the folder look alike, so only a visit without work settles it.
                let had_work = installed.is_some() || found.is_set_back && rotates;
                (self.settled, self.locked_since) = ((!had_work).then_some(situation), None);
                if installed.is_none() && faults.is_empty() {
                    return !found.expired.is_empty() || is_urgent;
                }
            }
            Err(fault) => {
                faults.push(fault.within("cannot rotate the cookie keys"));
                self.not_before = now.steady + RETRY;
            }
        }
        self.faults = faults;
        true
    }

    /// Settings that are damaged or lost under a running server are no reason to keep a key.
    fn follow_settings(&mut self) -> Option<Error> {
        let read = Settings::read(&self.state);
        self.settings = read.clone().ok().flatten().or(self.settings);
        read.err().map(|fault| fault.note("rotating as they said before"))
    }
}
