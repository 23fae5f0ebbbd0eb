//! Following a directory of pre-shared keys, each named for its client.
//!
//! What is wrong with one file costs only that file. It keeps no other client out, and no removed
//! key in. Each round finds the files that may have changed, reads those, and makes the next table.
//! Only the keys are locked in memory, since the rest is larger and no secret.

mod faults;
mod reading;
mod survey;
mod table;
#[cfg(test)]
mod tests;
#[cfg_attr(not(target_os = "linux"), path = "client_files/no_watch.rs")]
mod watch;

use super::client_names::Names;
use super::clients::Clients;
use super::event::Event;
use crate::{Backend, PresharedKey, Result, memory};
use mctiny_core::client_keys::{Blinding, NamedKey};
use mctiny_core::kernels::Hasher;
use reading::Reading;
use std::path::Path;
use survey::Survey;
use table::{Change, Content, Table};

/// A round reads about this many files at most, so that a removal does not wait for a bulk change.
const FILES_IN_A_ROUND: usize = 4096;
/// A key can be in so many lists at once: the workers', the next ring's, the one that is being made, and
/// those that were just read.
const LISTS_OF_KEYS: usize = 4;

pub struct ClientFiles {
    hasher: Hasher,
    survey: Survey,
    table: Table,
    /// If the keys are not locked in memory, how to mend that.
    unlocked: Option<String>,
}

impl ClientFiles {
    /// It serves up to `limit` keys.
    pub fn new(folder: &Path, backend: Backend, limit: usize) -> Result<ClientFiles> {
        let mut files = ClientFiles::unwatched(folder, backend, limit)?;
        files.survey.watch = Some(watch::Watch::new());
        Ok(files)
    }

    /// The same without the kernel's notices, which a confined thread cannot ask for.
    pub fn unwatched(folder: &Path, backend: Backend, limit: usize) -> Result<ClientFiles> {
        let blinding = Blinding::new(crate::random::secret()?.expose());
        Ok(ClientFiles {
            hasher: Hasher::new(backend)?,
            survey: Survey::new(),
            table: Table::new(folder, blinding, limit),
            unlocked: None,
        })
    }

    pub fn clients(&self) -> &Clients {
        &self.table.clients
    }

    /// Reads the whole directory at once, so that of any two files with one key the older is served.
    pub fn load(&mut self) {
        let budget = self.table.limit + FILES_IN_A_ROUND;
        self.round(budget, |_| {}, |_| {});
        // This counts the files that are over the limit.
        if self.survey.must_list {
            self.round(budget, |_| {}, |_| {});
        }
    }

    /// Takes in what has changed, and has `publish` serve any other files than before. Only then does
    /// it report them. A client whose key is replaced is reported as removed, and then as added. It
    /// returns whether the [warnings](ClientFiles::warnings) may have changed.
    pub fn reload(&mut self, publish: impl FnOnce(&Clients), report: impl Fn(Event)) -> bool {
        let listing = self.survey.listing.clone();
        self.round(FILES_IN_A_ROUND, publish, report) || listing != self.survey.listing
    }

    /// Whether the last round has left files unread, so that the next should follow at once.
    pub fn is_behind(&self) -> bool {
        self.survey.is_behind
    }

    /// Returns whether there is a new table.
    fn round(
        &mut self,
        budget: usize,
        publish: impl FnOnce(&Clients),
        report: impl Fn(Event),
    ) -> bool {
        let due = memory::unlocked(|| self.survey.due(&self.table, budget));
        let mut keys = room_for(due.len(), self.table.entries.len()).0;
        let mut changes = self.read(&due, &mut keys);
        self.survey.must_list |= memory::unlocked(|| self.table.choose(&mut changes));
        changes.retain(|change| change.place.is_some() || change.reading.is_some());
        if changes.is_empty() {
            return false;
        }
        self.table.apply(&changes, &keys, |count| {
            let room;
            (room, self.unlocked) = room_for(count, count);
            room
        });
        drop(keys);
        publish(&self.table.clients);
        // A place may have come free.
        self.survey.must_list |= self.survey.listing.surplus > 0;

        let differing = || changes.iter().filter(|change| change.was_served != change.served());
        let removed = differing().filter(|change| change.was_served.is_some());
        removed.for_each(|change| report(Event::ClientRemoved(change.name)));
        let added = differing().filter(|change| change.served().is_some());
        added.for_each(|change| report(Event::ClientAdded(change.name)));
        true
    }

    /// Reads these files, and returns those that differ from the table. `keys` has room for theirs.
    fn read<'a>(&mut self, due: &'a Names, keys: &mut Vec<NamedKey>) -> Vec<Change<'a>> {
        let ClientFiles { hasher, survey, table, .. } = self;
        let (files, is_listed) = (&*table.clients.files, survey.listing.fault.is_none());
        let mut changes = memory::unlocked(|| Vec::with_capacity(due.len()));
        for name in due.iter() {
            let (place, key) = (files.names.find(name), keys.len());
            let keep = |read: &PresharedKey| {
                keys.push(NamedKey::new(read.key(), hasher));
                table.blinding.of(&keys[key])
            };
            let mut reading = Reading::of(&files.folder, name, is_listed, keep);
            if let (Some(place), Some(new)) = (place, &reading)
                && new.version == files.version_read(place)
            {
                let old = &mut table.entries[place];
                (old.is_settled, old.is_link) = (new.entry.is_settled, new.entry.is_link);
                if new.is_shortage || new.entry.content() == old.content() {
                    continue;
                }
            }
            // A file that was renamed is no copy of itself, so it waits to be read with its old name.
            if let Some(Content::Key(blinded)) = reading.as_ref().map(|it| it.entry.content())
                && let Some(holder) = table.clients.keys.place_of(blinded)
                && due.find(files.names.get(holder)).is_none()
                && table.copies.get(name).is_none_or(|copy| copy.blinded != blinded)
                && !files.is_current(holder)
            {
                let both = [name, files.names.get(holder)];
                memory::unlocked(|| both.into_iter().for_each(|name| survey.again.push(name)));
                reading = None;
            }
            // It may be a subfolder, or a file over the limit, that has come or gone.
            survey.must_list |= place.is_none() && reading.is_none();
            let was_served = place.and_then(|place| table.entries[place].served());
            changes.push(Change { name, place, was_served, reading, key });
        }
        hasher.wipe();
        changes
    }
}

/// An empty list with room for `count` keys, beside a table of `served`. It is locked in memory unless
/// that could cost other secrets their locks, and then it comes with the way out.
fn room_for(count: usize, served: usize) -> (Vec<NamedKey>, Option<String>) {
    // Rounding up spares a growing folder new advice in each round.
    let bytes = LISTS_OF_KEYS * count.max(served).next_power_of_two() * size_of::<NamedKey>();
    match memory::require_room_to_lock(bytes) {
        Ok(()) => (Vec::with_capacity(count), None),
        Err(advice) => (memory::unlocked(|| Vec::with_capacity(count)), Some(advice)),
    }
}
