//! What a server's threads have in common.

use super::batch::Application;
use super::clients::Clients;
use super::metrics::Counters;
use super::{Event, Role};
use crate::state::LongTermKeys;
use crate::{Error, memory};
use mctiny_core::cookie_keys::KeyRing;
use mctiny_core::server::ReplayFilter;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard};
use std::time::{Duration, Instant};

/// The keys that queries are opened with.
pub struct Ring {
    pub keys: KeyRing,
    /// The files of the named pre-shared keys among them.
    pub clients: Option<Arc<Clients>>,
}

pub struct Shared {
    ring: RwLock<Ring>,
    identities: RwLock<LongTermKeys>,
    /// The age of the current cookie key, and when it was that.
    key_age: Mutex<Option<(Duration, Instant)>>,
    /// Those that the next ring will hold.
    clients: Mutex<Option<Arc<Clients>>>,
    filter: Mutex<ReplayFilter>,
    /// What is wrong among the cookie keys just now.
    pub cookie_faults: AtomicUsize,
    /// One for each worker.
    pub counters: Vec<Counters>,
}

// Each value is replaced whole, so a thread that panics leaves none half-changed.
impl Shared {
    pub fn new(identities: LongTermKeys, filter: ReplayFilter, workers: usize) -> Shared {
        Shared {
            ring: RwLock::new(Ring { keys: KeyRing::named(Arc::default()), clients: None }),
            identities: RwLock::new(identities),
            key_age: Mutex::default(),
            clients: Mutex::default(),
            filter: Mutex::new(filter),
            cookie_faults: AtomicUsize::default(),
            counters: (0..workers).map(|_| Counters::default()).collect(),
        }
    }

    pub fn ring(&self) -> RwLockReadGuard<'_, Ring> {
        self.ring.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for the batches under way, and erases the keys that they used.
    pub fn set_ring(&self, ring: Ring, key_age: Option<Duration>) {
        *self.ring.write().unwrap_or_else(PoisonError::into_inner) = ring;
        *self.key_age.lock().unwrap_or_else(PoisonError::into_inner) =
            key_age.map(|age| (age, Instant::now()));
    }

    pub fn identities(&self) -> RwLockReadGuard<'_, LongTermKeys> {
        self.identities.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_identities(&self, identities: LongTermKeys) {
        *self.identities.write().unwrap_or_else(PoisonError::into_inner) = identities;
    }

    pub fn filter(&self) -> MutexGuard<'_, ReplayFilter> {
        self.filter.lock().unwrap_or_else(PoisonError::into_inner)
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
