//! What is known of each client's file, and deciding which of them are served.
//!
//! Workers share the table, so a change makes a new one. That takes no system call for the files that
//! have not changed, and a few large blocks of memory.

use super::reading::Reading;
use crate::memory;
use crate::server::client_names::Names;
use crate::server::clients::{Clients, KeyFiles};
use crate::server::contacts::Origin;
use mctiny_core::client_keys::{Blinding, ClientKeys, NamedKey};
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    /// A key, with this blinded id. Two that share one count as the same key.
    Key(u64),
    /// The file's owner or mode is wrong.
    Forbidden,
    Bad,
}

/// A file with a client's name.
#[derive(Clone, Copy)]
pub struct Entry {
    /// The two parts of its [`Content`], which would take more room whole.
    blinded: u64,
    fault: Option<bool>,
    pub is_served: bool,
    pub has_remark: bool,
    pub is_link: bool,
    /// Whether it need not be read again while it keeps its version.
    pub is_settled: bool,
}

impl Entry {
    pub fn new(content: Content, has_remark: bool, is_link: bool, is_settled: bool) -> Entry {
        let (blinded, fault) = match content {
            Content::Key(blinded) => (blinded, None),
            other => (0, Some(other == Content::Forbidden)),
        };
        Entry { blinded, fault, is_served: false, has_remark, is_link, is_settled }
    }

    pub fn content(&self) -> Content {
        match self.fault {
            None => Content::Key(self.blinded),
            Some(true) => Content::Forbidden,
            Some(false) => Content::Bad,
        }
    }

    /// The blinded id under which it is served.
    pub fn served(&self) -> Option<u64> {
        self.is_served.then_some(self.blinded)
    }
}

/// A file that was refused for holding another client's key.
pub struct Duplicate {
    pub blinded: u64,
    written: Option<SystemTime>,
    pub original: String,
}

/// A file that is new, changed or gone.
pub struct Change<'a> {
    pub name: &'a str,
    /// Its place in the table before the change, and the blinded id under which it was served there.
    pub place: Option<usize>,
    pub was_served: Option<u64>,
    pub reading: Option<Reading>,
    /// The place of its key among those that were just read.
    pub key: usize,
}

impl Change<'_> {
    pub fn served(&self) -> Option<u64> {
        self.reading.as_ref()?.entry.served()
    }
}

/// Where a row of the next table comes from.
#[derive(Clone, Copy)]
enum Row<'a> {
    Old(usize),
    New(&'a Change<'a>, &'a Reading),
}

impl Row<'_> {
    /// A name with another key is another client.
    fn origin(self) -> Origin {
        match self {
            Row::Old(place) => Origin::Kept(place),
            Row::New(change, _) if change.served().is_none() => Origin::Gap,
            Row::New(change, _) => {
                let same = change.place.filter(|_| change.was_served == change.served());
                same.map_or(Origin::New, Origin::Kept)
            }
        }
    }
}

pub struct Table {
    pub clients: Clients,
    /// In the places of the files.
    pub entries: Vec<Entry>,
    /// Revoking a key must not put one of its copies in its place.
    pub copies: BTreeMap<String, Duplicate>,
    pub blinding: Blinding,
    pub limit: usize,
}

impl Table {
    pub fn new(folder: &Path, blinding: Blinding, limit: usize) -> Table {
        let files = Arc::new(KeyFiles::new(folder, Names::default(), Vec::new()));
        let clients = Clients { keys: Arc::default(), files };
        Table { clients, entries: Vec::new(), copies: BTreeMap::new(), blinding, limit }
    }

    pub fn is_full(&self) -> bool {
        self.clients.count() >= self.limit
    }

    /// Decides which of the changed files are served. Where not all can be, the newcomer is refused.
    /// One that is over the limit is forgotten, and it returns whether there was such a one.
    pub fn choose(&mut self, changes: &mut [Change]) -> bool {
        let (mut newcomers, mut count) = (Vec::new(), self.clients.count());
        for (at, change) in changes.iter_mut().enumerate() {
            match &mut change.reading {
                None => drop(self.copies.remove(change.name)),
                Some(Reading { entry, created, written, .. }) if entry.fault.is_none() => {
                    let copy = self.copies.get(change.name).map(|it| (it.blinded, it.written));
                    entry.is_served = change.was_served == Some(entry.blinded);
                    if !entry.is_served && copy != Some((entry.blinded, *written)) {
                        self.copies.remove(change.name);
                        // A client whose key is replaced does not lose its place to one that waits.
                        newcomers.push((change.was_served.is_none(), *created, at));
                    }
                }
                Some(_) => {}
            }
            count -= usize::from(change.was_served != change.served());
        }
        newcomers.sort_unstable();
        let (mut holders, mut has_surplus) = (HashMap::with_capacity(newcomers.len()), false);
        for (.., at) in newcomers {
            let Some(&Reading { entry: Entry { blinded, .. }, written, .. }) =
                changes[at].reading.as_ref()
            else {
                continue;
            };
            let keeps_it = |name: &&str| {
                let found = changes.binary_search_by_key(name, |change| change.name);
                found.ok().is_none_or(|at| changes[at].served() == Some(blinded))
            };
            let newer = holders.get(&blinded).map(|&at: &usize| changes[at].name);
            let original = self.holder(blinded).filter(keeps_it).or(newer).map(String::from);
            let change = &mut changes[at];
            if let Some(original) = original {
                self.copies.insert(change.name.into(), Duplicate { blinded, written, original });
            } else if count < self.limit {
                change.reading.iter_mut().for_each(|reading| reading.entry.is_served = true);
                holders.insert(blinded, at);
                count += 1;
            } else {
                (change.reading, has_surplus) = (None, true);
            }
        }
        has_surplus
    }

    /// The name under which this key is served.
    pub fn holder(&self, blinded: u64) -> Option<&str> {
        self.clients.keys.place_of(blinded).map(|place| self.clients.files.names.get(place))
    }

    /// Makes the next table, after [`Table::choose`]. `read` has the keys that were just read, and
    /// `room` gives an empty list with room for so many keys.
    pub fn apply(
        &mut self,
        changes: &[Change],
        read: &[NamedKey],
        room: impl FnOnce(usize) -> Vec<NamedKey>,
    ) {
        let (old, rows) = (&self.clients, || self.rows(changes));
        let name = |row| self.name_of(row);
        let entry = |row| match row {
            Row::Old(place) => self.entries[place],
            Row::New(_, reading) => reading.entry,
        };
        let count = rows().count();
        let mut keys = room(count);
        keys.extend(rows().map(|row| match row {
            Row::Old(place) => old.keys.get(place).clone(),
            Row::New(change, reading) if reading.entry.is_served => read[change.key].clone(),
            Row::New(..) => NamedKey::default(),
        }));
        let (entries, keys, files) = memory::unlocked(|| {
            let (mut entries, mut versions) =
                (Vec::with_capacity(count), Vec::with_capacity(count));
            let mut names = Names::with_room_for(rows().map(name));
            for row in rows() {
                names.push(name(row));
                entries.push(entry(row));
                versions.push(match row {
                    Row::Old(place) => old.files.version_read(place),
                    Row::New(_, reading) => reading.version,
                });
            }
            let keys =
                ClientKeys::with_gaps(keys, entries.iter().map(Entry::served), self.blinding);
            let mut files = KeyFiles::new(&old.files.folder, names, versions);
            files.contacts = old.files.contacts.next(|| rows().map(Row::origin));
            (entries, keys, files)
        });
        (self.entries, self.clients) =
            (entries, Clients { keys: keys.into(), files: files.into() });
    }

    fn name_of<'a>(&'a self, row: Row<'a>) -> &'a str {
        match row {
            Row::Old(place) => self.clients.files.names.get(place),
            Row::New(change, _) => change.name,
        }
    }

    /// The files after `changes`. Both are in the order of their names.
    fn rows<'a>(&'a self, changes: &'a [Change]) -> impl Iterator<Item = Row<'a>> {
        let (names, mut changes) = (&self.clients.files.names, changes.iter().peekable());
        let mut places = (0..names.len()).peekable();
        std::iter::from_fn(move || {
            loop {
                let next = places.peek().map(|&place| names.get(place));
                let Some(change) = changes.next_if(|it| next.is_none_or(|next| it.name <= next))
                else {
                    return places.next().map(Row::Old);
                };
                places.next_if(|&place| Some(place) == change.place);
                if let Some(reading) = &change.reading {
                    return Some(Row::New(change, reading));
                }
            }
        })
    }
}
