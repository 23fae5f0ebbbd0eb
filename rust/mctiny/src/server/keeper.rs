//! Keeping the cookie keys in memory in step with the state directory, and that with the clock.

use super::clients::Clients;
use super::shared::{Context, KeyBirth, Rings, Shared};
use super::{Event, Options, TICK};
use crate::params::COOKIE_KEY_WINDOW;
use crate::state::{self, CookieFiles, Rotation, StateDir, WhenLocked};
use crate::text::Fingerprint;
use crate::{Backend, Error, PresharedKey, Result, memory};
use mctiny_core::cookie_keys::{CookieKey, KeyRing};
use mctiny_core::kernels::Hasher;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

/// The rest after a failed rotation.
const RETRY: Duration = Duration::from_secs(5);

/// The key that makes new cookies.
#[derive(Clone, Copy)]
struct Current {
    slot: usize,
    fingerprint: Fingerprint,
    birth: KeyBirth,
}

pub struct Keeper {
    state: StateDir,
    rotation: Rotation,
    backend: Backend,
    psk: Option<PresharedKey>,
    hasher: Hasher,
    /// When to ask next whether a rotation is due, if rotating is this server's job.
    next_rotation: Option<Instant>,
    current: Option<Current>,
    key_faults: Vec<Error>,
    rotation_faults: Vec<Error>,
}

impl Keeper {
    pub fn new(state: &StateDir, rotation: Rotation, options: &Options) -> Result<Keeper> {
        Ok(Keeper {
            state: state.clone(),
            rotation,
            backend: options.backend,
            psk: options.psk.clone(),
            hasher: Hasher::new(options.backend)?,
            next_rotation: options.rotate.then(Instant::now),
            current: None,
            key_faults: Vec::new(),
            rotation_faults: Vec::new(),
        })
    }

    /// Reads the keys, and fails if any is bad. No key that is overdue is ever used.
    pub fn start(&mut self, shared: &Shared, warn: &mut impl FnMut(Error)) -> Result<()> {
        let (files, rotates) = (CookieFiles::read(&self.state), self.next_rotation.is_some());
        // A reboot empties a tmpfs, and a kill can leave the first key without `latest`.
        let starts_anew = self.rotation == Rotation::Fresh
            && (files.is_empty() || rotates && files.latest_is_missing());
        if !starts_anew {
            files.require_valid()?;
        }
        if starts_anew || rotates {
            state::catch_up(&self.state, self.backend, SystemTime::now(), WhenLocked::Wait, warn)?;
        }
        let files = CookieFiles::read(&self.state);
        files.require_valid()?;
        self.publish(&files, shared);
        Ok(())
    }

    pub fn step(&mut self, context: &Context) {
        thread::sleep(TICK);
        memory::erased_after(|| self.rotate(context));
        memory::erased_after(|| self.refresh(context));
    }

    #[inline(never)]
    fn rotate(&mut self, context: &Context) {
        if self.next_rotation.is_none_or(|next| Instant::now() < next) {
            return;
        }
        let (now, mut faults) = (SystemTime::now(), Vec::new());
        // Waiting for another's lock would keep the keys that it retires in this process.
        let rotated = state::catch_up(&self.state, self.backend, now, WhenLocked::Skip, |fault| {
            if !faults.contains(&fault) {
                faults.push(fault);
            }
        });
        match rotated {
            Ok(0) => return,
            Ok(_) => {}
            Err(fault) => {
                faults.push(Error::new(format_args!("cannot rotate the cookie keys: {fault}")));
                self.next_rotation = Some(Instant::now() + RETRY);
            }
        }
        context.warn_of_new(&mut self.rotation_faults, faults);
    }

    /// Reads the keys again. Whatever is gone or bad on the disk leaves the memory.
    fn refresh(&mut self, context: &Context) {
        let (files, before) = (CookieFiles::read(&self.state), self.current);
        self.publish(&files, context.shared);

        let mut faults = files.faults.clone();
        if let Err(fault) = &files.current {
            faults.push(Error::new(match self.current {
                Some(Current { slot, .. }) => format!("serving on with slot {slot}: {fault}"),
                None => format!("answering no queries: {fault}"),
            }));
        }
        if self.rotation == Rotation::Fresh {
            faults.extend(files.unwanted_chain(&self.state, &mut self.hasher));
        }
        context.shared.cookie_faults.store(faults.len(), Relaxed);
        context.warn_of_new(&mut self.key_faults, faults);
        if let Some(Current { slot, fingerprint, .. }) = self.current
            && before.is_none_or(|before| before.fingerprint != fingerprint)
        {
            (context.report)(Event::CurrentKey { slot });
        }
    }

    fn publish(&mut self, files: &CookieFiles, shared: &Shared) {
        // If the current key is bad, the newest that is still valid stands in for it.
        let newest = files.latest.as_ref().ok().copied().or(self.current.map(|key| key.slot));
        let by_age = newest.into_iter().flat_map(|newest| {
            (0..COOKIE_KEY_WINDOW)
                .map(move |age| (newest + COOKIE_KEY_WINDOW - age) % COOKIE_KEY_WINDOW)
        });
        let key = by_age.filter_map(|slot| files.keys[slot].as_ref()).next();
        self.current = key.map(|key| {
            let fingerprint = Fingerprint::of_cookie_key(key, &mut self.hasher);
            let known = self.current.filter(|known| known.fingerprint == fingerprint);
            let seen = known.map_or_else(Instant::now, |known| known.birth.1);
            Current {
                slot: key.slot(),
                fingerprint,
                birth: KeyBirth(files.written[key.slot()], seen),
            }
        });

        let clients = shared.clients();
        let window = self.ring(files, None, clients.as_deref());
        let mut rings = Rings { window, clients, ..Rings::default() };
        if let (Rotation::Chain, Ok(current)) = (self.rotation, &files.current) {
            let next = current.rotate_chain(&mut self.hasher);
            let oldest = files.keys[next.slot()].as_ref();
            rings.ambiguous = oldest.is_some_and(|key| key.index_byte() == next.index_byte());
            rings.ahead = Some(self.ring(files, Some(&next), rings.clients.as_deref()));
        }
        shared.set_rings(rings, self.current.map(|key| key.birth));
    }

    /// The valid keys, with `next` in place of the one that has its slot.
    fn ring(
        &mut self,
        files: &CookieFiles,
        next: Option<&CookieKey>,
        clients: Option<&Clients>,
    ) -> KeyRing {
        let mut ring = match clients {
            Some(clients) => KeyRing::named(clients.members.clone()),
            None => KeyRing::new(self.psk.as_ref().map(PresharedKey::key)),
        };
        files.keys.iter().flatten().chain(next).for_each(|key| ring.insert(key, &mut self.hasher));
        ring.set_current(self.current.map(|key| key.slot));
        ring
    }
}
