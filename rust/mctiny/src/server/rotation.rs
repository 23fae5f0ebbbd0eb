//! When a server rotates its cookie keys: always if it is told to, and else once nothing else does.

use super::key_age::{Age, Now};
use crate::Error;
use crate::fingerprint::Fingerprint;
use crate::state::Settings;
use crate::state::cookie_files::{Caller, CookieStore, StoredKey};
use crate::state::lock::WhenLocked;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The rest after a failed rotation, and the longest that an overdue key waits for the lock.
const RETRY: Duration = Duration::from_secs(5);

/// What a reading of the cookie keys showed.
pub struct Found {
    /// The newest valid key, or the last one that there was, with its date and its age.
    pub newest: Option<(Fingerprint, SystemTime, Age)>,
    /// Whether that is the key that `latest` names.
    pub is_sound: bool,
    /// Whether there is neither `latest` nor a key to go on with.
    pub is_empty: bool,
    /// The overdue key that the files have gone back to, so that the server keeps to those it had.
    pub set_back_to: Option<Fingerprint>,
    /// The keys that are past their window, and still in their files.
    pub expired: Vec<Fingerprint>,
}

/// All that decides whether there is work to do.
type Situation = (u64, Option<(Fingerprint, SystemTime)>, [bool; 4], usize);

#[derive(Default)]
pub struct Rotator {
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
    /// Those of the last rotation.
    pub faults: Vec<Error>,
}

impl Rotator {
    /// Rotates and erases what is due. Returns whether the files may have changed. `in_use` has the
    /// server's keys, newest first.
    #[inline(never)]
    pub fn run(
        &mut self,
        store: &mut CookieStore,
        found: &Found,
        in_use: &[StoredKey],
        now: Now,
    ) -> bool {
        let interval = Duration::from_secs(store.interval());
        let (is_fresh, always) = (!store.is_chain(), store.caller == Caller::Server);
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
        let rotates = always || is_urgent || in_charge && (is_fresh || halves % 2 == 1);

        let situation = (
            (halves / 2) as u64,
            found.newest.map(|(key, written, _)| (key, written)),
            [rotates, is_urgent, found.is_sound, found.set_back_to.is_some()],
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

        // Settings that are damaged or lost under a running server are no reason to keep a key.
        let settings = Settings::read(&store.state);
        store.settings = settings.clone().ok().flatten().or(store.settings);
        let mut faults =
            Vec::from_iter(settings.err().map(|it| it.note("rotating as they said before")));
        let warn = |fault| faults.push(fault);
        let outcome = store.locked(when_locked, warn, |locked| {
            if let Some(overdue) = found.set_back_to.filter(|_| rotates) {
                locked.put_back(in_use, overdue)?;
            }
            let rotated = rotates.then(|| locked.catch_up(now.wall, overdue)).transpose();
            // Where no key can be written, this is all the erasure there is.
            rotated.and(locked.erase(&found.expired)).map(|()| locked.installed)
        });
        match outcome {
            Ok(None) => {
                self.locked_since.get_or_insert(now.steady);
                self.is_waiting = is_urgent;
                return false;
            }
            Ok(Some(installed)) => {
                if installed.is_some() && !always && (in_charge || overdue.is_some()) {
                    self.has_taken_over |= !in_charge;
                    self.own = installed.map(|key| (key, now.wall));
                }
                // Two emptyings of the folder look alike, so only a turn without work settles it.
                let had_work = installed.is_some() || found.set_back_to.is_some() && rotates;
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
}
