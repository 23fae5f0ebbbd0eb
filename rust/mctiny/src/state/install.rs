//! Putting a new cookie key in place, so that the directory works after each step.

use super::StateDir;
use super::count::Count;
use crate::error::optional;
use crate::new_file::{
    self, PRIVATE, adopt_owner, parent, sync_directory, write_durably, write_new,
};
use crate::params::COOKIE_KEY_WINDOW;
use crate::{Error, Result};
use mctiny_core::cookie_keys::CookieKey;
use mctiny_core::kernels::secrecy::declassify;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Of a file that is too long for a key, only this much is overwritten.
const MAX_OVERWRITTEN: u64 = 4096;

/// Makes `key` current, as of `time`. Where there is no space, it takes that of the key in the slot
/// `spare`. Without one, it then fails and changes nothing.
pub fn install(
    state: &StateDir,
    key: &CookieKey,
    time: SystemTime,
    count: Option<Count>,
    spare: Option<usize>,
    warn: &mut impl FnMut(Error),
) -> Result<()> {
    remove_key_drafts(state, warn);
    install_key(state, key, time, spare, warn)
        .inspect_err(|_| remove_key_drafts(state, &mut drop))?;
    // The count may be on a full or read-only disk while the keys are on a tmpfs, and must not keep
    // them alive.
    if let Some(Err(fault)) = count.map(|count| install_count(state, count)) {
        warn(fault.note("the key was rotated all the same"));
    }
    Ok(())
}

fn install_key(
    state: &StateDir,
    key: &CookieKey,
    time: SystemTime,
    spare: Option<usize>,
    warn: &mut impl FnMut(Error),
) -> Result<()> {
    let (slot, link) = (state.cookie_key(key.slot()), latest_draft(state));
    let mut bytes = key.to_bytes();
    // This copy only goes to the kernel, which the constant-time check would take for a use of it.
    declassify(bytes.expose_mut());
    symlink(key.slot().to_string(), &link).map_err(Error::cannot("create", &link))?;
    let file = match (write_new(&draft(&slot), PRIVATE, bytes.expose()), spare) {
        (Err(fault), Some(spare)) if is_for_space(&fault) => {
            let file = reuse(&state.cookie_key(spare), &draft(&slot), bytes.expose());
            let file = file.map_err(|_| fault)?;
            let fault = "has no space, so each new key takes the oldest one's file";
            warn(Error::file(&state.cookie_keys(), fault).advise("make room on its file system"));
            file
        }
        (written, _) => written?,
    };
    file.set_modified(time).map_err(Error::cannot("date", &draft(&slot)))?;

    // The retired key is overwritten only once its successor has its name, so that neither a reader
    // nor a crash finds zeros there. Each step reaches the disk before the next.
    let retired = open_to_overwrite(&slot);
    replace(&draft(&slot), &slot)?;
    if let Err(cause) = retired.and_then(overwrite) {
        warn(Error::cannot("overwrite the key that was", &slot)(cause));
    }
    replace(&link, &state.latest())
}

fn is_for_space(fault: &Error) -> bool {
    matches!(fault.io_kind(), Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
}

/// Makes an old key's file the draft of a new one, which needs no further space.
fn reuse(old: &Path, draft: &Path, bytes: &[u8]) -> io::Result<File> {
    let mut file = open_to_overwrite(old)?.ok_or(ErrorKind::NotFound)?;
    fs::rename(old, draft)?;
    file.write_all(bytes)?;
    file.sync_data().map(|()| file)
}

fn install_count(state: &StateDir, count: Count) -> Result<()> {
    let path = state.rotation_count();
    let write = |file: &File| {
        adopt_owner(file, &path).and_then(|()| write_durably(file, count.to_string().as_bytes()))
    };
    new_file::replace(&path, &draft(&path), PRIVATE, write)
        .map_err(Error::cannot("replace", &path))?;
    sync_directory(parent(&path))
}

fn replace(draft: &Path, path: &Path) -> Result<()> {
    fs::rename(draft, path).map_err(Error::cannot("replace", path))?;
    sync_directory(parent(path))
}

/// `None` unless a regular file has that name. A link's target is not ours to destroy.
fn open_to_overwrite(path: &Path) -> io::Result<Option<File>> {
    match path.symlink_metadata() {
        Ok(found) if found.is_file() => {}
        Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause),
        _ => return Ok(None),
    }
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    File::options().write(true).custom_flags(flags).open(path).map(Some)
}

fn overwrite(file: Option<File>) -> io::Result<()> {
    let Some(mut file) = file else { return Ok(()) };
    let length = file.metadata()?.len().min(MAX_OVERWRITTEN);
    file.write_all(&vec![0; length as usize])?;
    file.sync_data()
}

/// Drafts have the names that the authors' tool uses, so that each clears away the other's.
fn draft(path: &Path) -> PathBuf {
    path.with_extension("tmp")
}

fn latest_draft(state: &StateDir) -> PathBuf {
    state.cookie_keys().join("latest-tmp")
}

/// Removes what a killed rotation can leave among the keys.
fn remove_key_drafts(state: &StateDir, warn: &mut impl FnMut(Error)) {
    let slots = (0..COOKIE_KEY_WINDOW).map(|slot| draft(&state.cookie_key(slot)));
    slots.chain([latest_draft(state)]).filter_map(|path| erase(&path).err()).for_each(warn);
}

/// Removes a file if there is one, and overwrites it.
pub fn erase(path: &Path) -> Result<()> {
    // A read-only file system refuses to remove even what does not exist.
    if path.symlink_metadata().is_err() {
        return Ok(());
    }
    let file = open_to_overwrite(path);
    optional(fs::remove_file(path).map_err(Error::cannot("remove", path)))?;
    // A full disk may refuse, and the name is gone either way.
    drop(file.and_then(overwrite));
    Ok(())
}
