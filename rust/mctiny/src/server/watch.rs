//! Keeping the cookie keys in memory in step with the state directory.

use super::Event;
use crate::params::COOKIE_KEY_WINDOW;
use crate::state::{CookieFiles, Rotation, StateDir};
use crate::{Backend, Error, Result};
use mctiny_core::cookie_keys::{CookieKey, KeyRing};
use mctiny_core::kernels::Hasher;

pub struct Watch {
    state: StateDir,
    rotation: Rotation,
    hasher: Hasher,
    ring: KeyRing,
    /// The slot that was current at the last look.
    current: Option<usize>,
    /// What was wrong then. A fault is reported when it appears, not at every look.
    faults: Vec<Error>,
}

impl Watch {
    /// Reads the keys, and fails if any is bad.
    pub fn start(state: StateDir, rotation: Rotation, backend: Backend) -> Result<Watch> {
        let files = CookieFiles::read(&state);
        let current = Some(files.current.as_ref().map_err(Error::clone)?.slot());
        if let Some(fault) = files.faults.first() {
            return Err(fault.clone());
        }
        let (hasher, ring) = (Hasher::new(backend)?, KeyRing::default());
        let mut watch = Watch { state, rotation, hasher, ring, current, faults: Vec::new() };
        watch.fill_ring(&files);
        Ok(watch)
    }

    pub fn ring(&self) -> &KeyRing {
        &self.ring
    }

    /// Reads the keys again. Whatever is gone or bad on the disk leaves the ring.
    pub fn refresh(&mut self, report: &mut impl FnMut(Event)) {
        let files = CookieFiles::read(&self.state);
        self.fill_ring(&files);

        let mut faults = files.faults.clone();
        if let Err(fault) = &files.current {
            faults.push(Error::new(format_args!("answering no queries: {fault}")));
        }
        if self.rotation == Rotation::Fresh {
            faults.extend(files.unwanted_chain(&self.state, &mut self.hasher));
        }
        for fault in faults.iter().filter(|fault| !self.faults.contains(fault)) {
            report(Event::Warning(fault));
        }
        self.faults = faults;

        let current = files.current.as_ref().ok().map(CookieKey::slot);
        if let Some(slot) = current.filter(|_| current != self.current) {
            report(Event::CurrentKey { slot });
        }
        self.current = current;
    }

    fn fill_ring(&mut self, files: &CookieFiles) {
        for slot in 0..COOKIE_KEY_WINDOW {
            match &files.keys[slot] {
                Some(key) => self.ring.insert(key, &mut self.hasher),
                None => self.ring.remove(slot),
            }
        }
        self.ring.set_current(files.current.as_ref().ok().map(CookieKey::slot));
    }
}
