//! Telling what is wrong in a directory of keys, in a number of lines that a person can read.

use super::ClientFiles;
use super::reading::read_key;
use super::survey::FILES_IN_TURN;
use super::table::{Content, Duplicate, Entry};
use crate::Error;
use crate::escape::quoted;
use crate::server::time::TICK;
use std::path::Path;

/// How many files are named for each kind of fault.
const FILES_SHOWN: usize = 100;
/// Without a watch, a folder of this many files is still followed within a second.
const FOLLOWED_IN_TURN: usize = 2 * FILES_IN_TURN;

impl ClientFiles {
    /// The faults of the directory, and the files with a client's name that are refused.
    pub fn fault_count(&self) -> usize {
        self.folder_fault().iter().count() + self.table.entries.len() - self.clients().count()
    }

    /// The faults, and lesser matters. No file's fault is kept, so this reads some files again.
    pub fn warnings(&self) -> Vec<Error> {
        let mut warnings = Vec::from_iter(self.folder_fault());
        warnings.extend(self.survey.listing.skipped.clone());
        warnings.extend(self.swap_warning().into_iter().chain(self.watch_warning()));

        let faulty = self.places(|entry| !matches!(entry.content(), Content::Key(_)));
        self.tell(&mut warnings, faulty, "cannot be used", |place| self.fault_of(place));
        let copy = |(name, copy): (&String, _)| Some(self.fault_of_copy(name, copy));
        self.tell(&mut warnings, self.table.copies.iter(), "hold another client's key", copy);
        let remark = |place| {
            let mut remark = None;
            read_key(&self.path(place), |fault| remark = Some(fault)).ok().and(remark)
        };
        let remarked = self.places(|entry| entry.has_remark);
        self.tell(&mut warnings, remarked, "can be changed by their group", remark);
        warnings
    }

    /// What a server does not start on: a fault of the directory, or one of rights that leaves no
    /// client at all.
    pub fn reason_not_to_start(&self) -> Option<Error> {
        let is_empty = self.clients().count() == 0;
        let mut forbidden = self.places(|entry| is_empty && entry.content() == Content::Forbidden);
        self.folder_fault().or_else(|| forbidden.find_map(|place| self.fault_of(place)))
    }

    /// Why the directory is not served whole.
    fn folder_fault(&self) -> Option<Error> {
        let (listing, limit) = (&self.survey.listing, self.table.limit);
        let excess = (listing.surplus > 0).then(|| {
            let fault = format!("holds {} keys, and the most is {limit}", limit + listing.surplus);
            Error::file(self.folder(), fault).advise("remove some")
        });
        listing.fault.clone().or(excess)
    }

    fn swap_warning(&self) -> Option<Error> {
        let fault = "holds too many keys to lock in memory, so they may be written to swap, unlike \
                     the server's other secrets";
        self.unlocked.as_ref().map(|advice| Error::file(self.folder(), fault).advise(advice))
    }

    fn watch_warning(&self) -> Option<Error> {
        let cause = self.survey.watch.as_ref()?.fault()?;
        let pace = FILES_IN_TURN as u128 * 1000 / TICK.as_millis();
        (self.table.entries.len() > FOLLOWED_IN_TURN).then(|| {
            Error::io(format_args!("watch {}", quoted(self.folder())), cause).note(format_args!(
                "a key that is written in place is found by a scan of {pace} files a second"
            ))
        })
    }

    /// Explains the first of `files`. The count of the others comes first, since a log may drop lines.
    fn tell<T>(
        &self,
        warnings: &mut Vec<Error>,
        mut files: impl Iterator<Item = T>,
        what: &str,
        explain: impl Fn(T) -> Option<Error>,
    ) {
        let shown = Vec::from_iter(files.by_ref().take(FILES_SHOWN).filter_map(explain));
        if let more @ 1.. = files.count() {
            let fault = format_args!("has {} files that {what}", FILES_SHOWN + more);
            let note = format_args!("only the first {FILES_SHOWN} are named");
            warnings.push(Error::file(self.folder(), fault).note(note));
        }
        warnings.extend(shown);
    }

    fn fault_of(&self, place: usize) -> Option<Error> {
        read_key(&self.path(place), drop).err()
    }

    fn fault_of_copy(&self, name: &str, Duplicate { blinded, original, .. }: &Duplicate) -> Error {
        let (fault, advice) = match self.table.holder(*blinded) {
            Some(holder) => (
                format!("holds the same key as {}, and is not served", quoted(holder)),
                "delete it, or give each client a key of its own",
            ),
            None => (
                format!("holds the key that {} had, and is not served", quoted(original)),
                "delete it before a restart, which would serve it, or `touch` it to serve it now",
            ),
        };
        Error::file(&self.folder().join(name), fault).advise(advice)
    }

    fn places(&self, is_wanted: impl Fn(&Entry) -> bool) -> impl Iterator<Item = usize> {
        (0..self.table.entries.len()).filter(move |&place| is_wanted(&self.table.entries[place]))
    }

    fn folder(&self) -> &Path {
        &self.clients().files.folder
    }

    fn path(&self, place: usize) -> std::path::PathBuf {
        self.folder().join(self.clients().files.names.get(place))
    }
}
