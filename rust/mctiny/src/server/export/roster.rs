//! The clients that the exporter takes for served. It holds none of their keys, so a slow disk keeps
//! none in memory.

use crate::memory;
use crate::server::clients::{Clients, KeyFiles, Version};
use crate::server::contacts::Moment;
use crate::server::shared::Shared;
use mctiny_core::client_keys::Blinding;
use std::path::Path;
use std::sync::Arc;

/// The mark of the key with this name, if it was read from this version of its file.
pub fn mark_of(
    shared: &Shared,
    blinding: Blinding,
    name: &str,
    version: Option<Version>,
) -> Option<u64> {
    let clients = shared.clients.get();
    let Clients { keys, files } = clients.as_ref()?;
    let place = files.names.find(name).filter(|&place| files.version_read(place) == version)?;
    Some(blinding.of(keys.get(place)))
}

pub struct Roster {
    files: Arc<KeyFiles>,
    /// For each file that is served, a keyed hash of its key's id. A new date leaves it as it is.
    marks: Vec<Option<u64>>,
}

impl Roster {
    pub fn of(Clients { keys, files }: &Clients, blinding: Blinding) -> Roster {
        let mut marks = memory::unlocked(|| vec![None; files.names.len()]);
        keys.places().for_each(|place| marks[place] = Some(blinding.of(keys.get(place))));
        Roster { files: files.clone(), marks }
    }

    pub fn is_of(&self, clients: &Clients) -> bool {
        Arc::ptr_eq(&self.files, &clients.files)
    }

    /// The folder of the pre-shared keys.
    pub fn folder(&self) -> &Path {
        &self.files.folder
    }

    pub fn mark(&self, client: &str) -> Option<u64> {
        self.marks[self.files.names.find(client)?]
    }

    /// For `mctiny status`.
    pub fn note_export(&self, client: &str) {
        let contact = self.files.names.find(client).and_then(|it| self.files.contacts.of(it));
        contact.inspect(|it| it.note_export(Moment::now()));
    }

    pub fn clients(&self) -> impl Iterator<Item = &str> {
        self.files.names.iter().zip(&self.marks).filter_map(|(name, mark)| mark.map(|_| name))
    }

    /// The clients that `other` lacks, or has with another key.
    pub fn beyond<'a>(&'a self, other: &'a Roster) -> impl Iterator<Item = &'a str> {
        let all = self.files.names.iter().zip(&self.marks);
        all.filter(|&(name, mark)| mark.is_some() && other.mark(name) != *mark).map(|it| it.0)
    }
}
