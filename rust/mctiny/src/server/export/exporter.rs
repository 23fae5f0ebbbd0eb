//! The thread that stores exported keys, in their order, and takes them away from revoked clients.

use super::Exports;
use super::folder::Folder;
use super::queue::Exported;
use super::roster::Roster;
use super::store::{Store, Trouble};
use crate::server::shared::{Context, Shared};
use crate::server::time::{Every, TICK};
use crate::server::{Event, Options, Server};
use crate::state::StateDir;
use crate::system_clock;
use crate::{Error, Result, memory};
use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// The most keys that are tried again in a tick, so that new ones do not wait for all that fail.
const RETRIES_IN_A_TICK: usize = 64;

/// A key that its client has taken and the server has not stored. It is kept, so that both ends agree
/// as soon as the fault is mended.
struct Failed {
    exported: Box<Exported>,
    /// The places of the stores that lack it.
    lacking: Vec<usize>,
    stops_all: bool,
}

pub struct Exporter {
    pub(super) roster: Roster,
    pub(super) stores: Vec<Box<dyn Store>>,
    /// At most one of each client that is served.
    failed: VecDeque<Failed>,
    timer: Every,
    pub(super) warnings: Vec<Error>,
    fatal_fault: Option<Error>,
}

impl Server {
    /// Gives it an exporter, if the options ask for one.
    pub(in crate::server) fn start_exports(
        &mut self,
        state: &StateDir,
        options: &Options,
    ) -> Result<()> {
        if !options.export && options.key_dir.is_none() {
            return Ok(());
        }
        let exports = Box::new(Exports::new(options.backend)?);
        let clients = self.shared.clients.get().clone().ok_or_else(|| {
            Error::argument(
                "keys are exported only to clients that have pre-shared keys of their own",
            )
            .advise("enrol one with `mctiny peer add`, or give --psk-dir")
        })?;
        let roster = memory::erased_after(|| Roster::of(&clients, exports.blinding));
        let mut stores = Vec::<Box<dyn Store>>::new();
        if let Some(path) = &options.key_dir {
            stores.push(Box::new(Folder::open(path, state, &roster)?));
        }
        let (failed, warnings, fatal_fault) = Default::default();
        let timer = Every::new(TICK);
        let exporter = Exporter { roster, stores, failed, timer, warnings, fatal_fault };
        (self.exporter, self.shared.exports) = (Some(Box::new(exporter)), Some(exports));
        Ok(())
    }
}

impl Exporter {
    pub fn step(&mut self, context: &Context) {
        let Some(exports) = &context.shared.exports else { return };
        let next = exports.take(TICK);
        memory::erased_after(|| self.attend(exports, next, context));
        let fault = self.stores.iter().find_map(|store| store.fatal_fault());
        // A service manager stops the helper along with the server.
        if fault.is_some() && !context.stop.load(Relaxed) {
            self.fatal_fault = fault;
            context.ended.store(true, Relaxed);
        }
    }

    /// Stores the keys that the workers confirmed before they ended, and says why the server has ended
    /// if that was this thread's doing.
    pub fn finish(&mut self, context: &Context) -> Result<()> {
        let Some(exports) = &context.shared.exports else { return Ok(()) };
        while let Some(next) = exports.take(Duration::ZERO) {
            memory::erased_after(|| self.attend(exports, Some(next), context));
        }
        self.fatal_fault.take().map_or(Ok(()), Err)
    }

    /// The roster is brought up to date after `next` was taken, so it is no older than that key.
    fn attend(&mut self, exports: &Exports, next: Option<Box<Exported>>, context: &Context) {
        let has_changed = self.follow_clients(exports, context.shared);
        if self.timer.is_due() || has_changed {
            self.upkeep(exports, context);
        }
        let Some(next) = next else { return };
        self.failed.retain(|older| older.exported.client != next.client);
        if let Some(fault) = self.deliver(exports, next, (0..self.stores.len()).collect(), context)
        {
            context.warn(&fault);
        }
    }

    fn follow_clients(&mut self, exports: &Exports, shared: &Shared) -> bool {
        let clients = shared.clients.get().clone().filter(|it| !self.roster.is_of(it));
        let Some(new) = clients.map(|it| Roster::of(&it, exports.blinding)) else { return false };
        for store in &mut self.stores {
            memory::unlocked(|| {
                self.roster.beyond(&new).for_each(|client| store.revoke(client));
                new.beyond(&self.roster).for_each(|client| store.enrol(client));
            });
        }
        self.failed.retain(|Failed { exported, .. }| {
            let is_served = new.mark(&exported.client) == Some(exported.mark);
            if !is_served {
                exports.tables().queue.failing.remove(&exported.client);
            }
            is_served
        });
        self.roster = new;
        true
    }

    fn upkeep(&mut self, exports: &Exports, context: &Context) {
        exports.tables().challenges.expire(system_clock::steady());
        let (mut warnings, mut is_down) = (Vec::new(), false);
        for store in &mut self.stores {
            if let Err(fault) = store.upkeep(&self.roster, &mut warnings) {
                warnings.push(fault.within("exporting no keys"));
                is_down = true;
            }
        }
        for _ in 0..self.failed.len().min(RETRIES_IN_A_TICK) {
            let again = self.failed.pop_front();
            again.and_then(|it| self.deliver(exports, it.exported, it.lacking, context));
        }
        exports.tables().queue.is_down = is_down || self.failed.iter().any(|it| it.stops_all);
        context.warn_of_new(&mut self.warnings, warnings);
    }

    /// Returns why it has failed. Its client is then refused until that key is stored.
    fn deliver(
        &mut self,
        exports: &Exports,
        exported: Box<Exported>,
        mut lacking: Vec<usize>,
        context: &Context,
    ) -> Option<Error> {
        let Exported { client, key, life, mark, .. } = &*exported;
        if self.roster.mark(client) != Some(*mark) {
            return None;
        }
        let (warn, mut troubles) = (|warning: &Error| context.warn(warning), Vec::new());
        // One store's trouble keeps the key from no other.
        lacking.retain(|&at| {
            self.stores[at].put(&exported, &warn).map_err(|it| troubles.push(it)).is_err()
        });
        let worst = troubles.into_iter().max_by_key(|it| matches!(it, Trouble::OfStore(_)));
        let Some(trouble) = worst else {
            exports.tables().queue.failing.remove(client);
            self.roster.note_export(client);
            (context.report)(Event::ExportedKey { client, key, life: *life });
            return None;
        };
        let stops_all = matches!(trouble, Trouble::OfStore(_));
        let (Trouble::OfClient(fault) | Trouble::OfStore(fault)) = trouble;
        let fault = fault.within(format_args!("the key of {client} is not stored"));
        let queue = &mut exports.tables().queue;
        queue.failing.insert(client.clone());
        queue.is_down |= stops_all;
        self.failed.push_back(Failed { exported, lacking, stops_all });
        Some(fault)
    }
}
