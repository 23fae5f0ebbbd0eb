//! The file `secret/rotations`: how often the keys have rotated, and where a chain stands in time.

use super::StateDir;
use super::cookie_files::{CookieFiles, CookieStore, StoredKey};
use crate::fingerprint::Fingerprint;
use crate::new_file::replace_private;
use crate::params::COOKIE_KEY_WINDOW;
use crate::{Error, Result, small_file};
use std::time::{SystemTime, UNIX_EPOCH};

pub const WINDOW: u64 = COOKIE_KEY_WINDOW as u64;
/// The most steps along a chain at once: two years, at one a minute.
pub const MAX_STEPS: u64 = 1 << 20;
const MAX_BYTES: usize = 80;
/// Numbers stay this small, so that no sum of them overflows.
const MAX_NUMBER: u64 = 1 << 62;

#[derive(Clone, Copy, Debug)]
pub struct Count {
    pub number: u64,
    /// Only with the hash chain.
    pub stamp: Option<Stamp>,
}

/// Ties one key of a chain to the clock, and so every later key, for all replicas alike.
#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    /// Seconds since 1970 at a moment of that key's interval.
    pub seconds: u64,
    /// The keys may be on a tmpfs and the count on a disk, so this shows whether they belong together.
    pub key: Fingerprint,
}

/// Seconds since 1970, or 0 before that.
pub fn unix_seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs())
}

impl Count {
    pub fn read(state: &StateDir) -> Result<Count> {
        let path = state.rotation_count();
        let head = small_file::read(&path, MAX_BYTES)?;
        let text = str::from_utf8(&head.bytes).ok().filter(|text| text.len() <= MAX_BYTES);
        text.and_then(Count::parse).ok_or_else(|| Error::file(&path, "does not hold a count"))
    }

    fn parse(text: &str) -> Option<Count> {
        let parse = |word: &str| word.parse().ok().filter(|&number| number <= MAX_NUMBER);
        let (number, stamp) = match text.split_whitespace().collect::<Vec<_>>()[..] {
            [number] => (number, None),
            [number, seconds, key] => {
                (number, Some(Stamp { seconds: parse(seconds)?, key: Fingerprint::parse(key)? }))
            }
            _ => return None,
        };
        Some(Count { number: parse(number)?, stamp })
    }

    /// Replaces the file.
    pub(super) fn write(self, state: &StateDir) -> Result<()> {
        let stamp = self.stamp.map(|Stamp { seconds, key }| format!(" {seconds} {key}"));
        let text = format!("{}{}\n", self.number, stamp.unwrap_or_default());
        replace_private(&state.rotation_count(), text.as_bytes())
    }
}

impl CookieStore {
    /// How many steps the current key is past the stamped one: 0, unless a rotation was killed
    /// before it was counted, or was not ours.
    pub(super) fn steps_since(&mut self, stamp: Stamp, files: &CookieFiles) -> Result<u64> {
        let goal = files.current.clone()?.key.to_bytes();
        if let Some(stamped) = files.keys.iter().flatten().find(|it| it.id == stamp.key) {
            let mut key = stamped.key.clone();
            for steps in 0..=MAX_STEPS {
                if key.to_bytes().equals(&goal) {
                    return Ok(steps);
                }
                key = key.rotate_chain(&mut self.hasher);
            }
        }
        let fault = "is not the count of these cookie keys";
        Err(Error::file(&self.state.rotation_count(), fault).advise(
            "they rotate by their dates until it is copied from the replica that they came from",
        ))
    }

    /// The count for `new`, which is `steps` past the current key.
    pub(super) fn count(&mut self, files: &CookieFiles, new: &StoredKey, mut steps: u64) -> Count {
        let stored = Count::read(&self.state);
        let stored = stored.map_err(|fault| self.warn(fault.note("the count starts again"))).ok();
        let stamp = self.is_chain().then(|| {
            let Some(old) = stored.and_then(|count| count.stamp) else {
                return Stamp { seconds: unix_seconds(new.written), key: new.id };
            };
            let uncounted = self.steps_since(old, files).map_err(|fault| self.warn(fault));
            // A new stamp would vouch for a guess.
            let Ok(uncounted) = uncounted else { return old };
            steps += uncounted;
            Stamp { seconds: old.seconds + steps * self.interval(), key: new.id }
        });
        // The slot is the count modulo the window, which makes up for as many as seven rotations that
        // were not counted.
        let least = stored.map_or(0, |count| count.number + steps);
        Count { number: least + (WINDOW + new.key.slot() as u64 - least % WINDOW) % WINDOW, stamp }
    }
}
