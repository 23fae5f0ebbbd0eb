//! What a server's threads have in common.

use super::clients::Clients;
use super::metrics::Counters;
use super::replay::Filter;
use super::sessions::Application;
use super::{Event, Role};
use crate::state::LongTermKeys;
use crate::{Error, memory};
use mctiny_core::cookie_keys::KeyRing;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard};
use std::time::{Duration, Instant};

/// The cookie keys that queries are tried under.
#[derive(Default)]
pub struct Rings {
    pub window: KeyRing,
    /// With the hash chain, the window that a replica has whose clock is an interval ahead. New
    /// cookies still take our own current key.
    pub ahead: Option<KeyRing>,
    /// Whether that replica's newest key has the index byte of our oldest.
    pub ambiguous: bool,
    /// The named pre-shared keys that both rings hold.
    pub clients: Option<Arc<Clients>>,
}

impl Rings {
    /// Each ring to try, and whether it is the last.
    pub fn in_turn(&self) -> impl Iterator<Item = (&KeyRing, bool)> {
        let ahead = self.ahead.iter().map(|ring| (ring, true));
        [(&self.window, self.ahead.is_none())].into_iter().chain(ahead)
    }
}

pub struct Shared {
    rings: RwLock<Rings>,
    identities: RwLock<LongTermKeys>,
    /// The age of the current cookie key, and when it was that.
    key_age: Mutex<Option<(Duration, Instant)>>,
    /// Those that the next rings will hold.
    clients: Mutex<Option<Arc<Clients>>>,
    pub filter: Filter,
    /// What is wrong among the cookie keys just now.
    pub cookie_faults: AtomicUsize,
    /// One for each worker.
    pub counters: Vec<Counters>,
}

// Each value is replaced whole, so a thread that panics leaves none half-changed.
impl Shared {
    pub fn new(identities: LongTermKeys, filter: Filter, workers: usize) -> Shared {
        Shared {
            rings: RwLock::default(),
            identities: RwLock::new(identities),
            key_age: Mutex::default(),
            clients: Mutex::default(),
            filter,
            cookie_faults: AtomicUsize::default(),
            counters: (0..workers).map(|_| Counters::default()).collect(),
        }
    }

    pub fn rings(&self) -> RwLockReadGuard<'_, Rings> {
        self.rings.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for the batches under way, and erases the keys that they used.
    pub fn set_rings(&self, rings: Rings, key_age: Option<Duration>) {
        *self.rings.write().unwrap_or_else(PoisonError::into_inner) = rings;
        *self.key_age.lock().unwrap_or_else(PoisonError::into_inner) =
            key_age.map(|age| (age, Instant::now()));
    }

    pub fn identities(&self) -> RwLockReadGuard<'_, LongTermKeys> {
        self.identities.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_identities(&self, identities: LongTermKeys) {
        *self.identities.write().unwrap_or_else(PoisonError::into_inner) = identities;
    }

    pub fn clients(&self) -> Option<Arc<Clients>> {
        self.clients.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set_clients(&self, clients: Arc<Clients>) {
        *self.clients.lock().unwrap_or_else(PoisonError::into_inner) = Some(clients);
    }

    /// The age of the current cookie key. A suspend or a step of the clock shows in it only once the
    /// keeper has had its turn to rotate.
    pub fn key_age(&self) -> Option<Duration> {
        let known = *self.key_age.lock().unwrap_or_else(PoisonError::into_inner);
        known.map(|(age, then)| age.saturating_add(then.elapsed()))
    }
}

/// One run of a server.
pub struct Context<'a> {
    pub shared: &'a Shared,
    pub report: &'a (dyn Fn(Event) + Sync),
    pub application: Application<'a>,
    stop: &'a AtomicBool,
    ended: AtomicBool,
}

/// Ends every thread when it is dropped, so that no server runs on without one of them.
pub struct Ending<'a>(&'a AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

impl<'a> Context<'a> {
    pub fn new(
        shared: &'a Shared,
        stop: &'a AtomicBool,
        report: &'a (dyn Fn(Event) + Sync),
        application: Application<'a>,
    ) -> Context<'a> {
        Context { shared, report, application, stop, ended: AtomicBool::new(false) }
    }

    pub fn ending(&self) -> Ending<'_> {
        Ending(&self.ended)
    }

    /// Is a thread's whole life: `step`, again and again.
    pub fn play(&self, role: Role, mut step: impl FnMut()) {
        let _ending = self.ending();
        memory::lock_stack();
        (self.report)(Event::Started(role));
        while !self.stop.load(Relaxed) && !self.ended.load(Relaxed) {
            step();
        }
    }

    pub fn warn(&self, warning: &Error) {
        (self.report)(Event::Warning(warning));
    }

    /// Reports the faults that `known` does not have yet, so that a lasting one is told once.
    pub fn warn_of_new(&self, known: &mut Vec<Error>, faults: Vec<Error>) {
        faults.iter().filter(|fault| !known.contains(fault)).for_each(|fault| self.warn(fault));
        *known = faults;
    }
}
