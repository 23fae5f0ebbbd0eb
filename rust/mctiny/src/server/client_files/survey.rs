//! Finding the files that have to be read, without looking at all of them each time.

use super::table::Table;
use super::watch::Watch;
use crate::escape::quoted;
use crate::psk::unless_it_may_be_a_key;
use crate::server::client_names::{MAX_NAME_CHARACTERS, Names, client_name};
use crate::server::clients::Version;
use crate::{Error, Result};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::mem::{replace, take};
use std::path::Path;

/// The files that each round looks at in turn, for the changes that no watch tells of.
pub const FILES_IN_TURN: usize = 1024;
/// How many of the skipped names a warning gives.
const NAMES_SHOWN: usize = 8;

/// What the last listing found beside the files that are read.
#[derive(Clone, Default, PartialEq)]
pub struct Listing {
    pub fault: Option<Error>,
    pub skipped: Option<Error>,
    /// The files with a client's name that were left unread, since no more keys are served.
    pub surplus: usize,
}

pub struct Survey {
    /// `None` has the folder followed as if the system had no watches.
    pub watch: Option<Watch>,
    pub listing: Listing,
    pub must_list: bool,
    /// Whether the last round has used up its budget.
    pub is_behind: bool,
    /// What the next round reads in any case.
    pub again: Names,
    /// Whether it looks at every known file.
    must_sweep: bool,
    folder_version: Option<Version>,
    /// The place of the file whose turn is next.
    turn: usize,
}

impl Survey {
    pub fn new() -> Survey {
        Survey {
            watch: None,
            listing: Listing::default(),
            must_list: true,
            is_behind: false,
            again: Names::default(),
            must_sweep: false,
            folder_version: None,
            turn: 0,
        }
    }

    /// The names to read now, in order. Beside those that the watch tells of and those that are gone,
    /// they are at most `budget`, and the next round goes on with the rest.
    pub fn due(&mut self, table: &Table, mut budget: usize) -> Names {
        let (files, mut due) = (&*table.clients.files, take(&mut self.again));
        let has_heard = self.listen(&files.folder, &mut due);
        files.take_stale().into_iter().for_each(|place| due.push(files.names.get(place)));

        let in_turn = self.turn..table.entries.len().min(self.turn + FILES_IN_TURN);
        self.turn = if in_turn.end < table.entries.len() { in_turn.end } else { 0 };
        let must_sweep = take(&mut self.must_sweep);
        for (place, entry) in table.entries.iter().enumerate() {
            // A link may lead through whatever has changed, as through Kubernetes's `..data`.
            if !(must_sweep || in_turn.contains(&place) || has_heard && entry.is_link) {
                continue;
            }
            let version = files.version_now(place);
            let has_changed = version != files.version_read(place);
            if !has_changed && (entry.is_settled || !in_turn.contains(&place)) {
                continue;
            }
            if version.is_none() || spend(&mut budget) {
                due.push(files.names.get(place));
            } else {
                self.must_sweep |= has_changed;
            }
        }

        if take(&mut self.must_list) || self.turn == 0 {
            self.listing = self.list(table, &mut budget, &mut due).unwrap_or_else(|fault| {
                self.must_list = true;
                let action = "list the directory of pre-shared keys";
                let fault = Some(unless_it_may_be_a_key(&files.folder, action, &fault));
                Listing { fault, ..Listing::default() }
            });
        }
        self.is_behind = budget == 0;
        due.sorted()
    }

    /// Takes in what the watch has to tell, and returns whether there was anything.
    fn listen(&mut self, folder: &Path, due: &mut Names) -> bool {
        let (version, mut has_heard) = (Version::of(folder, "."), false);
        let changed = |name: &[u8]| {
            has_heard = true;
            match client_name(name) {
                Some(name) => due.push(name),
                None => self.must_list |= !name.starts_with(b"."),
            }
        };
        let has_missed = self.watch.as_mut().is_some_and(|watch| watch.poll(folder, changed));
        // A network file system, like a system without watches, shows a change only in the date.
        let is_unexplained = replace(&mut self.folder_version, version) != version && !has_heard;
        if has_missed || is_unexplained {
            (self.must_list, self.must_sweep) = (true, true);
        }
        has_heard
    }

    /// Adds the new names in the folder to `due`.
    fn list(&mut self, table: &Table, budget: &mut usize, due: &mut Names) -> Result<Listing> {
        let (folder, known) = (&table.clients.files.folder, &table.clients.files.names);
        let (mut shown, mut skipped, mut surplus) = (BTreeSet::new(), 0, 0);
        for entry in folder.read_dir().map_err(Error::cannot("list", folder))? {
            let entry = entry.map_err(Error::cannot("list", folder))?;
            let file_name = entry.file_name();
            let is_folder =
                || !entry.file_type().is_ok_and(|it| it.is_file()) && entry.path().is_dir();
            match client_name(file_name.as_encoded_bytes()) {
                Some(name) if known.find(name).is_some() => {}
                Some(_) if table.is_full() && !is_folder() => surplus += 1,
                Some(name) if !is_folder() => match spend(budget) {
                    true => due.push(name),
                    false => self.must_list = true,
                },
                _ if file_name.as_encoded_bytes().starts_with(b".") => {}
                _ => {
                    skipped += 1;
                    shown.insert(file_name);
                    if shown.len() > NAMES_SHOWN {
                        shown.pop_last();
                    }
                }
            }
        }
        let skipped = (skipped > 0).then(|| skipping(folder, &shown, skipped - shown.len()));
        Ok(Listing { fault: None, skipped, surplus })
    }
}

/// Takes one from the budget, if it has one.
fn spend(budget: &mut usize) -> bool {
    replace(budget, budget.saturating_sub(1)) > 0
}

fn skipping(folder: &Path, shown: &BTreeSet<OsString>, more: usize) -> Error {
    let mut shown = Vec::from_iter(shown.iter().map(quoted));
    shown.extend((more > 0).then(|| format!("and {more} more")));
    Error::new(format_args!("skipping {} in {}", shown.join(", "), quoted(folder))).advise(
        format_args!(
            "a client's key is a file whose name has up to {MAX_NAME_CHARACTERS} letters, digits, \
             `-` and `_`, and is not README"
        ),
    )
}
