//! What a server's threads have in common.

use super::clients::{Clients, KeyFiles, Version};
use super::event::{Event, Role};
use super::export::Exports;
use super::metrics::Counters;
use super::tunnels::Tunnels;
use crate::state::identities::LongTermKeys;
use crate::state::records::Records;
use crate::{Error, memory};
use mctiny_core::client_keys::Id;
use mctiny_core::cookie_keys::KeyRing;
use mctiny_core::server::ReplayFilter;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard};
use std::time::{Duration, Instant};

/// A value that is replaced whole, so that a thread that panics cannot leave it half-changed.
#[derive(Default)]
pub struct Published<T>(RwLock<T>);

impl<T> Published<T> {
    pub fn get(&self) -> RwLockReadGuard<'_, T> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for the readers, and drops the value that they had. New readers do not wait for that.
    pub fn set(&self, value: T) {
        let mut guard = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let _old = std::mem::replace(&mut *guard, value);
        drop(guard);
    }
}

/// The keys that queries are opened with.
pub struct Ring {
    pub keys: KeyRing,
    /// The files of the named pre-shared keys among them.
    pub clients: Option<Arc<KeyFiles>>,
    /// How often all cookie keys have been retired before these. No session outlasts a generation.
    pub generation: u64,
}

pub struct Shared {
    pub ring: Published<Ring>,
    pub identities: Published<LongTermKeys>,
    pub records: Published<Records>,
    /// The age of the current cookie key, and when it was that.
    pub key_age: Published<Option<(Duration, Instant)>>,
    /// Those that the next ring will hold.
    pub clients: Published<Option<Clients>>,
    filter: Mutex<ReplayFilter>,
    /// The start of the filter's time.
    started: Instant,
    /// What is wrong among the cookie keys just now.
    pub cookie_faults: AtomicUsize,
    /// `None` unless it offers a service.
    pub tunnels: Option<Box<Tunnels>>,
    /// `None` unless it exports keys.
    pub exports: Option<Box<Exports>>,
    /// One for each worker.
    pub counters: Vec<Counters>,
}

impl Shared {
    pub fn new(identities: LongTermKeys, filter: ReplayFilter, workers: usize) -> Shared {
        let ring = Ring { keys: KeyRing::named(Arc::default()), clients: None, generation: 0 };
        Shared {
            ring: Published(ring.into()),
            identities: Published(identities.into()),
            records: Published::default(),
            key_age: Published::default(),
            clients: Published::default(),
            filter: filter.into(),
            started: Instant::now(),
            cookie_faults: AtomicUsize::default(),
            tunnels: None,
            exports: None,
            counters: (0..workers).map(|_| Counters::default()).collect(),
        }
    }

    /// The replay filter, which has been told the time.
    pub fn filter(&self) -> MutexGuard<'_, ReplayFilter> {
        let mut filter = self.filter.lock().unwrap_or_else(PoisonError::into_inner);
        filter.set_time(self.started.elapsed());
        filter
    }

    /// The id of the key with this name, if it was read from this version of its file.
    pub fn key_id_of(&self, name: &str, version: Option<Version>) -> Option<Id> {
        let clients = self.clients.get();
        let Clients { keys, files } = clients.as_ref()?;
        let place = files.names.find(name).filter(|&place| files.version_read(place) == version)?;
        Some(keys.get(place).id().clone())
    }

    /// The age of the current cookie key. A suspend or a step of the clock shows in it only once the
    /// server has had the chance to rotate.
    pub fn key_age(&self) -> Option<Duration> {
        self.key_age.get().map(|(age, then)| age.saturating_add(then.elapsed()))
    }
}

/// One run of a server.
pub struct Context<'a> {
    pub shared: &'a Shared,
    pub report: &'a (dyn Fn(Event) + Sync),
    pub stop: &'a AtomicBool,
    pub ended: AtomicBool,
}

/// Ends every thread when it is dropped, so that no server runs on without one of them.
pub struct EndOnDrop<'a>(pub &'a Context<'a>);

impl Drop for EndOnDrop<'_> {
    fn drop(&mut self) {
        self.0.ended.store(true, Relaxed);
    }
}

impl Context<'_> {
    /// Is a thread's whole life: `step`, again and again.
    pub fn run_as(&self, role: Role, mut step: impl FnMut()) {
        let _end = EndOnDrop(self);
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
