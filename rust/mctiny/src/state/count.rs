//! The file `secret/rotations`: how often the keys have rotated, and where a chain stands in time.

use super::{CookieFiles, StateDir};
use crate::fingerprint::Fingerprint;
use crate::params::COOKIE_KEY_WINDOW;
use crate::{Error, Result, small_file};
use mctiny_core::cookie_keys::CookieKey;
use mctiny_core::kernels::Hasher;
use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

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
    key: Fingerprint,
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

    /// The first number that is at least `steps` further, and has that slot. The slot is the count
    /// modulo the window, which makes up for as many as seven rotations that were not counted.
    pub fn advanced(&self, steps: u64, slot: usize) -> u64 {
        let (window, least) = (COOKIE_KEY_WINDOW as u64, self.number + steps);
        least + (window + slot as u64 - least % window) % window
    }
}

/// The file's content.
impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.stamp {
            Some(Stamp { seconds, key }) => writeln!(f, "{} {seconds} {key}", self.number),
            None => writeln!(f, "{}", self.number),
        }
    }
}

impl Stamp {
    pub fn new(key: &CookieKey, seconds: u64, hasher: &mut Hasher) -> Stamp {
        Stamp { seconds, key: Fingerprint::of_cookie_key(key, hasher) }
    }

    /// How many steps the current key is past the stamped one: 0, unless a rotation was killed
    /// before it was counted, or was not ours.
    pub fn steps_to_current(
        &self,
        state: &StateDir,
        files: &CookieFiles,
        hasher: &mut Hasher,
    ) -> Result<u64> {
        let current = files.current.as_ref().map_err(Error::clone)?;
        let mut keys = [current].into_iter().chain(files.keys.iter().flatten());
        if let Some(stamped) = keys.find(|key| Fingerprint::of_cookie_key(key, hasher) == self.key)
        {
            let (mut key, goal) = (stamped.clone(), current.to_bytes());
            for steps in 0..=MAX_STEPS {
                if key.to_bytes().equals(&goal) {
                    return Ok(steps);
                }
                key = key.rotate_chain(hasher);
            }
        }
        Err(Error::file(&state.rotation_count(), "is not the count of these cookie keys").advise(
            "they rotate by their dates until it is copied from the replica that they came from",
        ))
    }
}
