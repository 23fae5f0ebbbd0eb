//! Following a service's record, for as many connections as want to go by it.

mod explain;
mod kept;
mod listing;
mod looks;

pub(super) use listing::Listing;

use super::driver::Joined;
use super::fetch::Fetch;
use super::target::ServerKey;
use crate::params::HASH_BYTES;
use crate::record::{Date, ServiceName, SignedRecord};
use crate::{Address, Error, Result};
use looks::{Looks, Note};
use mctiny_core::client::{LEAST_POLL_INTERVAL, WantedKey};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fmt, thread};

/// What a [`Follower`] tells its owner.
#[derive(Debug)]
#[non_exhaustive]
pub enum RecordEvent {
    /// It goes by this record from now on. The one that it starts with from the cache is not told.
    Newer(SignedRecord),
    /// A record was refused or cannot be kept, the directory is silent, or the record in use has expired.
    Warning(Error),
}

/// Keeps a service's newest record at hand. [`Fetch::follow`] makes one, and a connection or a tunnel that
/// is made with it follows the service to new identities and addresses.
///
/// A thread asks the directory and the service's own addresses, until the last clone is dropped.
///
/// ```no_run
/// use mctiny::client::{Connection, Fetch, Options};
///
/// # let text = "";
/// let (service, directory) = (text.parse()?, "directory.example:12345".parse()?);
/// let follower = Fetch::default().follow(&service, &directory, |it| eprintln!("{it:?}"))?;
/// let connection = Connection::to_service(&follower, &Options::new(mctiny::params::DEFAULT))?;
/// # Ok::<(), mctiny::Error>(())
/// ```
#[derive(Clone)]
pub struct Follower(Arc<Handle>);

struct Handle {
    shared: Arc<Shared>,
    notes: Sender<Note>,
    _thread: Joined,
}

impl Drop for Handle {
    fn drop(&mut self) {
        let _ = self.notes.send(Note::End);
    }
}

struct Shared {
    name: ServiceName,
    fetch: Fetch,
    standing: Mutex<Standing>,
    settling: Condvar,
}

#[derive(Default)]
struct Standing {
    /// The record with the highest serial number, valid or not.
    listing: Option<Arc<Listing>>,
    /// Whether the first look has been waited for.
    is_settled: bool,
    /// Why the directory and the other addresses have given no better record.
    troubles: Vec<Error>,
    last_session: Option<LastSession>,
}

/// Where a new connection starts, so that it neither waits for a silent identity nor reads a key again.
#[derive(Clone)]
pub(super) struct LastSession {
    pub listing: Arc<Listing>,
    pub identity: [u8; HASH_BYTES],
    pub key: ServerKey,
}

impl Shared {
    fn standing(&self) -> MutexGuard<'_, Standing> {
        self.standing.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn clock(&self) -> Option<u64> {
        self.fetch.has_clock.then(|| Date::now().0)
    }
}

impl Follower {
    pub(super) fn start(
        fetch: &Fetch,
        name: &ServiceName,
        directory: &Address,
        report: Box<dyn FnMut(RecordEvent) + Send>,
    ) -> Result<Follower> {
        if fetch.poll_interval < LEAST_POLL_INTERVAL {
            return Err(Error::argument(format_args!(
                "a poll interval of {} s is under the least of {} s",
                fetch.poll_interval.as_secs_f64(),
                LEAST_POLL_INTERVAL.as_secs()
            )));
        }
        let ((standing, settling), (notes, inbox)) = (Default::default(), mpsc::channel());
        let shared =
            Arc::new(Shared { name: name.clone(), fetch: fetch.clone(), standing, settling });
        let looks = Looks::new(shared.clone(), directory, notes.clone(), report);
        let thread = thread::Builder::new().name("records".into()).spawn(move || looks.run(&inbox));
        let thread = Some(thread.map_err(|cause| Error::io("start a thread", cause))?);
        Ok(Follower(Arc::new(Handle { shared, notes, _thread: Joined(thread) })))
    }

    /// The newest record. It waits for the first look, and fails if there is no record, or if that is not
    /// valid just now.
    pub fn record(&self) -> Result<SignedRecord> {
        self.valid_listing().map(|listing| listing.signed.clone())
    }

    pub(super) fn valid_listing(&self) -> Result<Arc<Listing>> {
        loop {
            if let Some(listing) = self.listing_within(Duration::from_secs(1)) {
                return self.require_valid(listing);
            }
        }
    }

    /// The newest record, valid or not. It is `None` if the first look goes on after `wait`.
    pub(super) fn listing_within(&self, wait: Duration) -> Option<Option<Arc<Listing>>> {
        let shared = &self.0.shared;
        let waited =
            shared.settling.wait_timeout_while(shared.standing(), wait, |it| !it.is_settled);
        let (standing, _) = waited.unwrap_or_else(PoisonError::into_inner);
        standing.is_settled.then(|| standing.listing.clone())
    }

    pub(super) fn require_valid(&self, listing: Option<Arc<Listing>>) -> Result<Arc<Listing>> {
        let shared = &self.0.shared;
        let fault = match listing {
            Some(listing) => match explain::time_fault(&listing.signed, shared.clock()) {
                None => return Ok(listing),
                Some(fault) => fault,
            },
            None => explain::no_record(&shared.name),
        };
        Err(shared.standing().troubles.iter().fold(fault, Error::note))
    }

    /// Says that the server does not answer.
    pub(super) fn hurry(&self) {
        let _ = self.0.notes.send(Note::Hurry);
    }

    pub(super) fn last_session(&self) -> Option<LastSession> {
        self.0.shared.standing().last_session.clone()
    }

    /// Whether the newest record no longer names the identity of the last session.
    pub(super) fn has_withdrawn_last_identity(&self) -> bool {
        let Standing { listing, last_session, .. } = &*self.0.shared.standing();
        let both = listing.as_ref().zip(last_session.as_ref());
        both.is_some_and(|(it, last)| !it.signed.record().identities.contains(&last.identity))
    }

    pub(super) fn note_session(&self, session: LastSession) {
        self.0.shared.standing().last_session = Some(session);
    }

    /// A key that a record names: from the last session, from the cache, or else yet to be downloaded.
    pub(super) fn key(&self, wanted: WantedKey) -> Result<ServerKey> {
        match self.last_session().filter(|last| last.identity == wanted.hash).map(|it| it.key) {
            Some(key @ ServerKey::Known(set, _)) if Some(set) == wanted.params => Ok(key),
            _ => ServerKey::by_hash(wanted, self.0.shared.fetch.cache.clone()),
        }
    }
}

impl fmt::Debug for Follower {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Follower").field(&self.0.shared.name).finish()
    }
}
