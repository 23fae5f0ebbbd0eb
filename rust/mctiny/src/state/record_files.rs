//! Following the folder of service records, a few files at a time.

use super::StateDir;
use super::record_file::RecordFile;
use super::records::Records;
use crate::record::{Date, SignedRecord};
use crate::{Error, Result, memory};
use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The most files that a server reads in its folder of records.
pub const MAX_RECORDS: usize = 1024;
/// The signatures that are checked before the thread's other duties have a turn.
pub const FILES_PER_STEP: usize = 8;

/// The folder of records, as it was last seen.
pub struct RecordFiles {
    folder: PathBuf,
    files: BTreeMap<PathBuf, RecordFile>,
    /// Those that the last scan found new or changed, and that have not been read since.
    unread: Vec<PathBuf>,
    /// The records of files that are gone. They stay until all others are read, since one of those may
    /// be the successor.
    leaving: Vec<Arc<SignedRecord>>,
    served: Records,
    folder_fault: Option<Error>,
    told_of_folder: Option<Error>,
}

impl RecordFiles {
    /// Reads every file. A folder that does not exist holds none.
    pub fn load(state: &StateDir, now: Date) -> RecordFiles {
        let mut files = RecordFiles {
            folder: state.records(),
            files: BTreeMap::new(),
            unread: Vec::new(),
            leaving: Vec::new(),
            served: Records::default(),
            folder_fault: None,
            told_of_folder: None,
        };
        // A fault counts when it has been found twice.
        for _ in 0..2 {
            files.scan(now);
            files.read(MAX_RECORDS, now);
        }
        files
    }

    /// Reads a few of the files that have changed. If none is waiting, it looks for such files first.
    pub fn step(&mut self, now: Date) {
        if !self.is_behind() {
            self.scan(now);
        }
        self.read(FILES_PER_STEP, now);
    }

    /// Whether files are waiting for the next step.
    pub fn is_behind(&self) -> bool {
        !self.unread.is_empty()
    }

    /// The best record of each service.
    pub fn served(&self) -> &Records {
        &self.served
    }

    /// The number of files whose content is not served, and one more for a fault of the folder.
    pub fn fault_count(&self) -> usize {
        let faults = self.files.iter().filter_map(|(path, file)| file.fault(path, &self.served));
        faults.count() + usize::from(self.folder_fault.is_some())
    }

    /// At most so many of the faults and reminders that no earlier call has returned.
    pub fn new_warnings(&mut self, most: usize, now: Date) -> Vec<Error> {
        let mut new = Vec::new();
        if self.told_of_folder != self.folder_fault {
            self.told_of_folder = self.folder_fault.clone();
            new.extend(self.folder_fault.clone());
        }
        for (path, file) in &mut self.files {
            let current = [file.fault(path, &self.served), file.reminder(&self.served, now)];
            file.told.retain(|told| current.iter().flatten().any(|warning| warning == told));
            for warning in current.into_iter().flatten() {
                if new.len() < most && !file.told.contains(&warning) {
                    file.told.push(warning.clone());
                    new.push(warning);
                }
            }
        }
        new
    }

    /// Its time is bounded by the limit, however many files there are. Known files keep their places.
    fn scan(&mut self, now: Date) {
        let is_gone = |path: &Path| {
            path.symlink_metadata().is_err_and(|it| matches!(it.kind(), NotFound | NotADirectory))
        };
        let gone = self.files.extract_if(.., |path, _| is_gone(path));
        self.leaving.extend(gone.filter_map(|(_, file)| file.held));
        let listed = list(&self.folder, MAX_RECORDS + 1);
        self.folder_fault = match &listed {
            Ok(paths) => (paths.len() > MAX_RECORDS).then(|| crowded(&self.folder)),
            Err(fault) => Some(fault.clone()),
        };
        for path in listed.into_iter().flatten() {
            if self.files.len() < MAX_RECORDS {
                self.files.entry(path).or_default();
            }
        }
        let changed = self.files.iter().filter(|(path, file)| file.is_to_be_read(path, now));
        self.unread = changed.map(|(path, _)| path.clone()).rev().collect();
    }

    fn read(&mut self, most: usize, now: Date) {
        for path in self.unread.split_off(self.unread.len().saturating_sub(most)) {
            let file = self.files.get_mut(&path).expect("only a scan removes files");
            // Records are public, and so leave the limit on locked memory to the secrets.
            memory::unlocked(|| file.read(&path, now));
        }
        if !self.is_behind() {
            self.leaving = Vec::new();
        }
        let held = self.files.values().filter_map(|file| file.held.as_ref());
        self.served = self.served.choose(held.chain(&self.leaving), now);
    }
}

/// At most so many of the names in a folder of records. Hidden ones, which copying tools leave, do not
/// count.
pub(crate) fn list(folder: &Path, most: usize) -> Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == NotFound => return Ok(Vec::new()),
        entries => entries.map_err(Error::cannot("list", folder))?,
    };
    let is_hidden = |entry: &fs::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
    let shown = entries.filter(|entry| !entry.as_ref().is_ok_and(is_hidden)).take(most);
    let paths: std::io::Result<_> = shown.map(|entry| Ok(entry?.path())).collect();
    paths.map_err(Error::cannot("list", folder))
}

pub(crate) fn crowded(folder: &Path) -> Error {
    Error::file(folder, format_args!("is full: a server reads no more than {MAX_RECORDS} files"))
        .advise("remove some with `mctiny record remove`")
}
