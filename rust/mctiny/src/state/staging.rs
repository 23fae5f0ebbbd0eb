//! Building a directory under a hidden name, so that it appears whole or not at all.

use crate::held_signals::HeldSignals;
use crate::new_file::{make_directory, parent, sync_directory};
use crate::random::RandomName;
use crate::{Error, Result};
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

const NAME: RandomName = RandomName(".mctiny-master-", 8);

/// A directory under construction. Dropping it removes it.
pub struct Staging {
    path: PathBuf,
    /// Locked while this process lives, which is how [`sweep`] tells the living from the dead.
    lock: Option<File>,
    /// Ctrl-C takes effect only once the directory is published or removed.
    _signals: HeldSignals,
}

impl Staging {
    /// Makes an empty directory beside `target`, which only its owner can enter.
    pub fn beside(target: &Path) -> Result<Staging> {
        let path = parent(target).join(NAME.draw()?);
        let mut staging = Staging { path, lock: None, _signals: HeldSignals::hold() };
        let mut start = || {
            make_directory(&staging.path, 0o700)?;
            let directory = File::open(&staging.path)?;
            let owner = directory.metadata()?.uid();
            // Some network file systems lock no directories. There, nothing is swept either.
            staging.lock = directory.lock().is_ok().then_some(directory);
            Ok::<_, io::Error>(owner)
        };
        let owner = start().map_err(|cause| {
            Error::cannot("create", target)(cause)
                .advise("the directory above it must exist, and be readable and writable")
        })?;
        sweep(parent(target), owner);
        Ok(staging)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Gives the directory the name `target`, unless anything has that name.
    pub fn publish(&self, target: &Path) -> Result<()> {
        fs::set_permissions(&self.path, Permissions::from_mode(0o755))
            .map_err(Error::cannot("create", target))?;
        sync_directory(&self.path)?;
        // Opened first, so that an unreadable parent fails before `target` is made.
        let above = File::open(parent(target)).map_err(Error::cannot("open", parent(target)))?;
        rename_new(&self.path, target).map_err(|cause| match cause.kind() {
            ErrorKind::AlreadyExists => already_exists(target),
            _ => Error::cannot("create", target)(cause),
        })?;
        above.sync_all().map_err(Error::cannot("sync the newly made", target))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // After `publish` nothing has this name. What cannot be removed now is swept later.
        let _ = fs::remove_dir_all(&self.path);
    }
}

pub fn already_exists(target: &Path) -> Error {
    Error::file(target, "already exists").advise("choose a new name, since nothing is overwritten")
}

/// Removes what killed runs of the same user left in `folder`.
fn sweep(folder: &Path, owner: u32) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        let staged = NAME.fits(entry.file_name().as_ref())
            && entry.metadata().is_ok_and(|found| found.is_dir() && found.uid() == owner)
            // A live run takes its lock before it adds anything, so an empty one tells nothing.
            && fs::read_dir(&path).is_ok_and(|mut entries| entries.next().is_some());
        if staged && File::open(&path).is_ok_and(|directory| directory.try_lock().is_ok()) {
            let _ = fs::remove_dir_all(&path);
        }
    }
}

/// A rename that fails if `to` exists. A plain one would replace an empty directory.
fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_vendor = "apple"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        use rustix::io::Errno;
        match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            result => return Ok(result?),
        }
    }
    // Without that flag, claim the name first. A crash in between leaves an empty directory.
    fs::create_dir(to)?;
    fs::rename(from, to).inspect_err(|_| drop(fs::remove_dir(to)))
}
