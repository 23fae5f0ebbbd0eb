//! The folder that has each client's exported key under its name.
//!
//! Such a key looks just like a pre-shared one. So the server takes only a folder that has no file with
//! a client's name, marks it as its own, and writes and deletes only where it finds its mark.

use super::queue::Exported;
use super::roster::Roster;
use super::store::{Store, Trouble};
use crate::escape::quoted;
use crate::new_file::{PRIVATE, make_directory, parent, replace, write_durably};
use crate::params::KEY_BYTES;
use crate::server::client_names::client_name;
use crate::state::StateDir;
use crate::{Error, Result};
use rustix::fs::{Access, FlockOperation, flock};
use rustix::io::Errno;
use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

const MARK: &str = ".mctiny-exported-keys";
const DRAFT: &str = ".mctiny-draft";
const ADVICE: &str = "give --key-dir a new or empty folder of its own";

pub struct Folder {
    path: PathBuf,
    /// The folders that it must not lie in, and what they are.
    foreign: [(PathBuf, &'static str); 2],
    /// The mark, which is locked against other servers, and which file it is.
    mark: Option<(File, (u64, u64))>,
    /// The clients whose files are yet to be removed.
    revoked: BTreeSet<String>,
    /// Whether it has been claimed, and not yet searched for the keys of revoked clients.
    is_unswept: bool,
}

impl Folder {
    /// Makes the folder if need be, and removes the keys of clients that were revoked meanwhile.
    pub fn open(path: &Path, state: &StateDir, roster: &Roster) -> Result<Folder> {
        let foreign = [
            (roster.folder().into(), "the folder of pre-shared keys"),
            (state.path().into(), "the state directory"),
        ];
        let (mark, revoked, is_unswept) = Default::default();
        let mut folder = Folder { path: path.into(), foreign, mark, revoked, is_unswept };
        folder.upkeep(roster, &mut Vec::new()).map(|()| folder)
    }

    /// Finds the keys of clients that have gone, or got a new pre-shared key, while no server watched.
    fn sweep(&mut self, roster: &Roster) -> Result<()> {
        let _ = fs::remove_file(self.path.join(DRAFT));
        let written =
            |folder: &Path, name: &str| folder.join(name).metadata().ok()?.modified().ok();
        for name in self.names()? {
            let is_older = written(&self.path, &name) < written(roster.folder(), &name);
            if is_older || roster.mark(&name).is_none() {
                self.revoked.insert(name);
            }
        }
        self.is_unswept = false;
        Ok(())
    }

    /// Sees to it that the path leads to a folder with this server's mark, which it can write.
    fn claim(&mut self) -> Result<()> {
        let mark = self.path.join(MARK);
        let found = mark.symlink_metadata().ok().map(identity);
        if found.is_none() || found != self.mark.as_ref().map(|it| it.1) {
            self.mark = None;
            self.make_or_check(found.is_some())?;
            let mut options = File::options();
            options.append(true).create(true).mode(PRIVATE).custom_flags(libc::O_NOFOLLOW);
            let file = options.open(&mark).map_err(Error::cannot("write to", &self.path))?;
            match flock(&file, FlockOperation::NonBlockingLockExclusive) {
                Err(Errno::WOULDBLOCK) => {
                    return Err(Error::file(&self.path, "is another server's").advise(ADVICE));
                }
                outcome => outcome.map_err(Error::cannot("lock", &mark))?,
            }
            let found = file.metadata().map_err(Error::cannot("read", &mark))?;
            (self.mark, self.is_unswept) = (Some((file, identity(found))), true);
        }
        rustix::fs::access(&self.path, Access::WRITE_OK)
            .map_err(Error::cannot("write to", &self.path))
    }

    fn make_or_check(&self, is_marked: bool) -> Result<()> {
        let (path, exists) = (&*self.path, self.path.symlink_metadata().is_ok());
        let refuse = |fault: String| Err(Error::file(path, fault).advise(ADVICE));
        let place = if exists { path } else { parent(path) };
        for (folder, what) in &self.foreign {
            if lies_in(place, folder) {
                return refuse(format!("is {what}, or lies in it"));
            }
        }
        if !exists {
            return make_directory(path, 0o700).map_err(Error::cannot("make", path));
        }
        let names = self.names()?;
        if path.metadata().is_ok_and(|it| it.mode() & 0o002 != 0) {
            return refuse("is a folder where anyone can put a key".into());
        }
        match names.iter().min().filter(|_| !is_marked) {
            Some(name) => refuse(format!("holds {}, which no server has exported", quoted(name))),
            None => Ok(()),
        }
    }

    /// Those in it that could be a client's.
    fn names(&self) -> Result<Vec<String>> {
        let cannot = || Error::cannot("list", &self.path);
        let mut names = Vec::new();
        for entry in self.path.read_dir().map_err(cannot())? {
            let name = entry.map_err(cannot())?.file_name();
            names.extend(client_name(name.as_encoded_bytes()).map(String::from));
        }
        Ok(names)
    }

    /// It goes on after a failure, and returns the first.
    fn remove_revoked(&mut self) -> Result<()> {
        let mut outcome = Ok(());
        self.revoked.retain(|client| {
            let path = self.path.join(client);
            let remove = |found| if is_key(&found) { fs::remove_file(&path) } else { Ok(()) };
            match path.symlink_metadata().and_then(remove) {
                Err(cause) if cause.kind() != ErrorKind::NotFound => {
                    outcome = outcome.clone().and(Err(Error::cannot("remove", &path)(cause)));
                    true
                }
                _ => false,
            }
        });
        outcome
    }
}

fn identity(found: Metadata) -> (u64, u64) {
    (found.dev(), found.ino())
}

/// Whether `place` is `folder` or below it, under any names. A confined thread cannot resolve a path.
fn lies_in(place: &Path, folder: &Path) -> bool {
    let identity_of = |path: &Path| path.metadata().ok().map(identity);
    let (mut path, wanted, mut below) = (place.to_owned(), identity_of(folder), None);
    // The root is its own parent.
    while let here @ Some(_) = identity_of(&path)
        && here != below
    {
        if here == wanted {
            return true;
        }
        (path, below) = (path.join(".."), here);
    }
    false
}

fn is_key(found: &Metadata) -> bool {
    found.is_file() && [0, KEY_BYTES as u64].contains(&found.len())
}

impl Store for Folder {
    fn revoke(&mut self, client: &str) {
        let found = self.path.join(client).symlink_metadata();
        if !found.is_err_and(|cause| cause.kind() == ErrorKind::NotFound) {
            self.revoked.insert(client.into());
        }
    }

    fn upkeep(&mut self, roster: &Roster, warnings: &mut Vec<Error>) -> Result<()> {
        self.claim()?;
        if self.is_unswept {
            self.sweep(roster)?;
        }
        warnings.extend(self.remove_revoked().err());
        Ok(())
    }

    fn put(&mut self, exported: &Exported, _: &dyn Fn(&Error)) -> Result<(), Trouble> {
        self.claim().map_err(Trouble::OfStore)?;
        let (path, mut is_drafted) = (self.path.join(&*exported.client), false);
        match path.symlink_metadata() {
            Ok(found) if !is_key(&found) => {
                let fault = Error::file(&path, "exists, and is not an exported key");
                return Err(Trouble::OfClient(fault.advise("move it away")));
            }
            _ => {}
        }
        let fill =
            |file: &File| write_durably(file, exported.key.expose()).map(|()| is_drafted = true);
        let outcome = replace(&path, &self.path.join(DRAFT), PRIVATE, fill);
        let trouble = if is_drafted { Trouble::OfClient } else { Trouble::OfStore };
        outcome.map_err(Error::cannot("write", &path)).map_err(trouble)?;
        self.revoked.remove(&*exported.client);
        Ok(())
    }
}
