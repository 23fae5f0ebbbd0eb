//! Where the cookie keys are kept: in the state directory, or behind a link to a folder that a
//! reboot takes away.

use super::StateDir;
use crate::escape::quoted;
use crate::new_file::{make_directory, parent, sync_directory};
use crate::params::COOKIE_KEY_WINDOW;
use crate::permissions::stranger_behind;
use crate::random::RandomName;
use crate::{Error, Result};
use rustix::fs::{Access, access};
use rustix::io::Errno;
use rustix::process::geteuid;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

/// The one memory file system in which every user of Linux can make a folder.
const SHARED_MEMORY: &str = "/dev/shm";
const NAME: RandomName = RandomName("mctiny-", 16);

/// Where a new state directory keeps its cookie keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CookiePlace {
    /// In a new folder of a memory file system, so that none is ever written to a disk.
    Memory,
    /// In this folder, which must be new or empty.
    Folder(PathBuf),
    /// In the state directory itself, as the authors' tools have it.
    Inside,
}

/// The folder outside `state` that its cookie keys are in, if they are.
pub fn linked_folder(state: &StateDir) -> Option<PathBuf> {
    fs::read_link(state.cookie_keys()).ok()
}

/// What is at the end of the link.
pub enum FolderStatus {
    Usable,
    /// Nothing, as after a reboot.
    Missing(PathBuf),
    /// A folder that another user made or can change. No key in it is read.
    Foreign {
        fault: Error,
        /// Whether we chose its name, and so can choose another.
        can_move: bool,
    },
}

impl FolderStatus {
    pub fn of(state: &StateDir) -> FolderStatus {
        let Some(target) = linked_folder(state) else { return FolderStatus::Usable };
        let (folder, user) = (state.secret().join(&target), geteuid().as_raw());
        let owner = state.owner().map_or(user, |found| found.uid());
        let can_move = target.strip_prefix(SHARED_MEMORY).is_ok_and(|name| NAME.fits(name));
        let fault = match folder.symlink_metadata() {
            // Root's folder is of no use to the user who has since been given the state directory.
            Ok(found) if can_move => {
                let is_ours = found.uid() == user || user == 0 && found.uid() == owner;
                (!is_ours || !found.is_dir() || found.mode() & 0o027 != 0).then(|| {
                    Error::file(&folder, format_args!("is not a private folder of user {user}"))
                })
            }
            _ => planted(&target, &[0, user, owner]),
        };
        match (fault, fs::metadata(&folder)) {
            (Some(fault), _) => FolderStatus::Foreign { fault, can_move },
            (None, Err(cause)) if cause.kind() == ErrorKind::NotFound => {
                FolderStatus::Missing(folder)
            }
            (None, _) => FolderStatus::Usable,
        }
    }

    pub fn require_usable(&self) -> Result<()> {
        let advice = "remove it, or link secret/temporary-cookie-keys to another folder";
        match self {
            FolderStatus::Usable => Ok(()),
            FolderStatus::Missing(folder) => Err(Error::cannot("open", folder)(Errno::NOENT)),
            FolderStatus::Foreign { fault, .. } => Err(fault.clone().advise(advice)),
        }
    }

    /// Fails unless keys can be written there, or [`restore`] can make that so.
    pub fn require_writable(&self, state: &StateDir) -> Result<()> {
        let folder = match self {
            FolderStatus::Usable => state.cookie_keys(),
            FolderStatus::Missing(folder) => place_in_memory(folder)?.to_owned(),
            FolderStatus::Foreign { can_move: true, .. } if may_write(&state.secret()).is_ok() => {
                place_in_memory(Path::new(SHARED_MEMORY))?.to_owned()
            }
            FolderStatus::Foreign { .. } => return self.require_usable(),
        };
        may_write(&folder)
    }
}

/// Makes the folder again if it is gone, or links to a new one if another user has taken its name.
/// It returns a warning of the latter.
pub(super) fn restore(state: &StateDir) -> Result<Option<Error>> {
    if let FolderStatus::Missing(folder) = FolderStatus::of(state) {
        place_in_memory(&folder)?;
        let missing: Vec<_> = folder.ancestors().take_while(|path| !path.exists()).collect();
        for path in missing.into_iter().rev() {
            match make_directory(path, 0o700) {
                // Whose it is will be seen below.
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => break,
                made => made.map_err(Error::cannot("create", path))?,
            }
        }
    }
    let status = FolderStatus::of(state);
    let FolderStatus::Foreign { fault, .. } = &status else { return Ok(None) };
    status.require_writable(state)?;
    let (folder, link) = (NewFolder::in_memory()?, state.cookie_keys());
    let draft = state.secret().join(format!(".{}", NAME.draw()?));
    symlink(&folder.path, &draft).map_err(Error::cannot("create", &draft))?;
    fs::rename(&draft, &link).map_err(Error::cannot("replace", &link))?;
    let new = quoted(folder.keep());
    let moved = fault.clone().note(format_args!("the cookie keys are now in {new}"));
    sync_directory(&state.secret()).map_err(|fault| fault.note(&moved))?;
    Ok(Some(moved.note("delete the old folder, since nothing erases what it holds")))
}

/// The folder for a new state directory's keys. Dropping it removes it, if it was made here and is
/// empty.
pub(super) struct NewFolder {
    pub path: PathBuf,
    is_made_here: bool,
}

impl NewFolder {
    pub fn in_memory() -> Result<NewFolder> {
        let make = || {
            let path = place_in_memory(Path::new(SHARED_MEMORY))?.join(NAME.draw()?);
            make_directory(&path, 0o700).map_err(Error::cannot("create", &path))?;
            Ok(NewFolder { path, is_made_here: true })
        };
        make().map_err(|fault: Error| {
            fault
                .note("`mctiny master --cookie-keys DIR` chooses another place for the cookie keys")
        })
    }

    /// `path` is absolute.
    pub fn at(path: PathBuf) -> Result<NewFolder> {
        let made = make_directory(&path, 0o700);
        let folder = NewFolder { is_made_here: made.is_ok(), path };
        let path = &folder.path;
        if let Some(cause) = made.err().filter(|cause| cause.kind() != ErrorKind::AlreadyExists) {
            return Err(Error::cannot("create", path)(cause).advise("make the folder above it"));
        }
        let advice = "give a new or empty folder of this state directory's own";
        if let Some(fault) = planted(path, &[0, geteuid().as_raw()]) {
            return Err(fault.advise(advice));
        }
        if fs::read_dir(path).map_err(Error::cannot("list", path))?.next().is_some() {
            return Err(Error::file(path, "is not empty").advise(advice));
        }
        if fs::metadata(path).map_err(Error::cannot("open", path))?.mode() & 0o002 != 0 {
            let fault = "is world-writable, so any user could plant a cookie key there";
            return Err(Error::file(path, fault).advise(advice));
        }
        Ok(folder)
    }

    pub fn keep(mut self) -> PathBuf {
        self.is_made_here = false;
        self.path.clone()
    }
}

impl Drop for NewFolder {
    fn drop(&mut self) {
        if self.is_made_here {
            let _ = fs::remove_dir(&self.path);
        }
    }
}

/// The warning for cookie keys that are known not to be on a memory file system.
pub fn on_disk(state: &StateDir) -> Option<Error> {
    let folder = state.cookie_keys();
    (is_in_memory(&folder) == Some(false)).then(|| {
        Error::file(&folder, "is not on a tmpfs, so the disk may keep retired keys")
            .advise("make it a link to a folder under /run or /dev/shm")
    })
}

/// A warning for each file among the cookie keys that no rotation replaces, such as an editor's
/// backup or what an interrupted copy left. The authors' tool deletes them, but they are not ours.
pub fn strays(state: &StateDir) -> impl Iterator<Item = Error> + use<> {
    let slots = (0..COOKIE_KEY_WINDOW).map(|slot| state.cookie_key(slot));
    let known: Vec<_> = slots.chain([state.latest(), state.lock()]).collect();
    let entries = fs::read_dir(state.cookie_keys()).into_iter().flatten().flatten();
    // `mctiny status` has a pipe there for a moment, which can hold no key.
    let entries = entries.filter(|entry| crate::status::asker_behind(entry).is_none());
    entries.map(|entry| entry.path()).filter(move |path| !known.contains(path)).map(|path| {
        Error::file(&path, "is never rotated, so a cookie key in it is never erased")
            .advise("delete it, or move it out of that folder")
    })
}

/// The fault of a path with a part that is another user's, in a folder where anyone can make one.
fn planted(path: &Path, trusted: &[u32]) -> Option<Error> {
    path.ancestors().filter(|part| part.is_absolute()).find_map(|part| {
        let owner = stranger_behind(part, trusted)?;
        let fault = format_args!("belongs to user {owner}, who could plant cookie keys");
        Some(Error::file(part, fault))
    })
}

/// The nearest of `path` and the folders above it that exists. It must be in memory: a folder that
/// is gone from a disk is more likely a tmpfs that is not mounted.
fn place_in_memory(path: &Path) -> Result<&Path> {
    let place = path.ancestors().find(|place| place.exists()).unwrap_or(parent(path));
    let is_in_memory = is_in_memory(place).unwrap_or(!path.starts_with(SHARED_MEMORY));
    is_in_memory.then_some(place).ok_or_else(|| {
        Error::file(path, "is not a folder on a memory file system")
            .advise("mount a tmpfs there, or make that folder")
    })
}

/// `None` where this cannot be told.
fn is_in_memory(_path: &Path) -> Option<bool> {
    #[cfg(target_os = "linux")]
    {
        const TMPFS: u32 = 0x0102_1994;
        const RAMFS: u32 = 0x8584_58f6;
        Some([TMPFS, RAMFS].contains(&(rustix::fs::statfs(_path).ok()?.f_type as u32)))
    }
    #[cfg(not(target_os = "linux"))]
    None
}

pub fn may_write(folder: &Path) -> Result<()> {
    access(folder, Access::WRITE_OK | Access::EXEC_OK).map_err(Error::cannot("write to", folder))
}
