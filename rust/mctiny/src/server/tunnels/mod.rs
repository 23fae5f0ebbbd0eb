//! A server's tunnels, as its workers see them. They pass on packets and carry out orders, and a thread
//! of its own, the forwarder, does the rest.

mod back_end;
mod ends;
mod flow;
mod forwarder;
mod offers;
mod peer;
mod proxy_header;
mod setup;

pub use forwarder::Forwarder;
pub use offers::{Accepted, StreamListener};

use super::batch::Batch;
use super::metrics::TunnelCounts;
use super::socket::Route;
use crate::tunnel::inbox::Inbox;
use crate::{Error, ErrorKind, memory, random};
use mctiny_core::kernels::secrecy::mark_secret;
use mctiny_core::server::Request;
use mctiny_core::session::Answer;
use mctiny_tunnel::order::{Order, Verdict};
use mctiny_tunnel::{Hub, Owner, Quota, Refusal, Resource, Shortage, Workspace};
use mio::Waker;
use offers::Offers;
use peer::{Path, Peer};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

pub struct Tunnels {
    hub: Mutex<(Hub<Peer>, Workspace)>,
    inbox: Mutex<Inbox<Path>>,
    waker: Waker,
    quota: Arc<Quota>,
    refusals: AtomicU64,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Tunnels {
    /// Takes the packets that have come to the address in this place, and returns how many. Nothing is
    /// kept while there is no tunnel.
    pub fn take<'a>(
        &self,
        listener: usize,
        packets: impl Iterator<Item = (&'a Route, &'a [u8])>,
    ) -> usize {
        if self.quota.lent(Resource::Tunnels) == 0 {
            return 0;
        }
        let mut inbox = lock(&self.inbox);
        let was_empty = inbox.is_empty();
        let taken =
            packets.filter(|&(&route, it)| inbox.push(Path { listener, route }, it)).count();
        drop(inbox);
        if was_empty {
            self.wake();
        }
        taken
    }

    /// Without it, the forwarder looks within a tick.
    fn wake(&self) {
        let _ = self.waker.wake();
    }

    /// Carries out the order in a request that is authentic and fresh.
    pub fn answer(&self, batch: &Batch, place: usize, request: Request) {
        let Some(order) = Order::parse(request.message) else { return };
        let (owner, key) = match &batch.clients {
            None => (Owner::at(batch.routes[place].source()), None),
            Some(files) => {
                let name = files.names.get(request.client);
                let key = batch.context.shared.key_id_of(name, files.version_read(request.client));
                // The key has changed just now. The client asks again.
                let Some(key) = key else { return };
                (Owner::Named(name.into()), Some(key))
            }
        };
        let mut share = match random::secret() {
            Ok(share) => share,
            Err(fault) => return batch.context.warn(&fault),
        };
        mark_secret(share.expose_mut());
        let outcome = {
            let (hub, work) = &mut *lock(&self.hub);
            // Its session has ended just now. The client asks again under the next one.
            if hub.enter_generation(batch.generation) != batch.generation {
                return;
            }
            let contact = || batch.clients.as_ref()?.contacts.lasting(request.client);
            let attach = || Peer::new(key, contact());
            hub.reserve_keys(Instant::now());
            let order = (&order, owner.clone());
            let outcome =
                memory::unlocked(|| hub.order(work, Instant::now(), order, share, attach));
            work.wipe();
            outcome
        };
        if let Err(Refusal::Full(shortage)) = outcome {
            batch.context.warn(&self.refusal(&owner, shortage));
        }
        self.wake();
        request.reply(Answer::Message(outcome.unwrap_or_else(Verdict::from).write().expose()));
    }

    /// Counts a refusal at a limit, and returns its line of the log.
    fn refusal(&self, owner: &Owner, shortage: Shortage) -> Error {
        self.refusals.fetch_add(1, Relaxed);
        let fault = format_args!("refused {}: {shortage}", peer::title(owner));
        Error::of(ErrorKind::OutOfResources, fault)
    }

    pub fn counts(&self) -> TunnelCounts {
        let held = Resource::ALL.map(|resource| (resource.name(), self.quota.lent(resource)));
        TunnelCounts { held: held.into(), refusals: self.refusals.load(Relaxed) }
    }
}
