//! Making the next cookie key, and its count.

use super::{Caller, Rotator};
use crate::fingerprint::Fingerprint;
use crate::params::COOKIE_KEY_WINDOW;
use crate::state::count::{Count, Stamp, unix_seconds};
use crate::state::install::install;
use crate::state::lock::note_stand_in;
use crate::state::{CookieFiles, Rotation, schedule, settings};
use crate::{Result, authors, random};
use mctiny_core::cookie_keys::CookieKey;
use std::time::SystemTime;

impl Rotator<'_> {
    /// Installs the key that is `steps` further on, which must be one for the next slot.
    pub(super) fn advance(&mut self, steps: u64, time: SystemTime) -> Result<()> {
        let files = CookieFiles::read(self.state);
        files.shortage().map_or(Ok(()), Err)?;
        let key = match Rotation::of(self.settings) {
            Rotation::Fresh => self.fresh_key(&files)?,
            Rotation::Chain => self.chained_key(&files, steps)?,
        };
        // The authors' directories get no files of ours, which would make their settings look lost.
        let count = self.settings.map(|_| self.count(&files, &key, steps, time));
        let spare = self.spare(&files, key.slot());
        install(self.state, &key, time, count, spare, &mut |fault| self.warn(fault))?;
        let installed = Fingerprint::of_cookie_key(&key, &mut self.hasher);
        self.installed = Some(installed);
        if self.caller == Caller::StandIn && self.is_chain() {
            note_stand_in(self.state, installed).unwrap_or_else(|fault| self.warn(fault));
        }
        Ok(())
    }

    /// The slot of the oldest key that can be given up early, to make room for the one of `next`.
    fn spare(&self, files: &CookieFiles, next: usize) -> Option<usize> {
        let mut slots = (next..next + COOKIE_KEY_WINDOW).map(|slot| slot % COOKIE_KEY_WINDOW);
        let oldest = slots.find(|&slot| files.keys[slot].is_some())?;
        let is_needed = self.is_chain() && files.latest == Ok(oldest);
        (self.caller != Caller::Command && !is_needed).then_some(oldest)
    }

    fn fresh_key(&mut self, files: &CookieFiles) -> Result<CookieKey> {
        if let Some(fault) = files.unwanted_chain(self.state, &mut self.hasher) {
            self.warn(fault);
        }
        if let (Err(fault), false) = (&files.latest, files.is_empty()) {
            self.warn(fault.clone().note("the cookie keys start again at slot 0"));
        }
        let slot = files.latest.as_ref().map_or(0, |latest| latest + 1);
        Ok(CookieKey::in_slot(slot, &random::secret()?))
    }

    fn chained_key(&mut self, files: &CookieFiles, steps: u64) -> Result<CookieKey> {
        let mut key = files.current.clone()?;
        if self.settings.is_none() {
            let is_chained = files.is_chained(&mut self.hasher);
            let doubt = authors::require_chain(&self.state.0, &self.state.settings(), is_chained);
            doubt
                .map_err(|fault| fault.advise(settings::ADVICE))?
                .into_iter()
                .for_each(|it| self.warn(it));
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
        let stored = stored.map_err(|fault| self.warn(fault.note("the count starts again"))).ok();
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
                    self.warn(fault);
                    old
                }
            }
        });
        let number = stored.map_or(key.slot() as u64, |count| count.advanced(steps, key.slot()));
        Count { number, stamp }
    }
}
