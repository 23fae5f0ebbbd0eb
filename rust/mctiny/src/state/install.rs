//! Putting a new cookie key in place, so that the directory works after each step.

use super::cookie_files::{CookieStore, StoredKey};
use crate::error::optional;
use crate::new_file::{PRIVATE, parent, sync_directory, write_new};
use crate::params::COOKIE_KEY_WINDOW;
use crate::{Error, Result};
use mctiny_core::kernels::secrecy::declassify;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

/// Of a file that is too long for a key, only this much is overwritten.
const MAX_OVERWRITTEN: u64 = 4096;

impl CookieStore {
    /// Makes `new` current. Where there is no space, it takes that of the key in the slot `spare`.
    /// Without one, it then fails and changes nothing.
    pub(super) fn install(&mut self, new: &StoredKey, spare: Option<usize>) -> Result<()> {
        self.install_as(new, true, spare)
    }

    /// Puts `new` in its slot, and leaves `latest` as it is.
    pub(super) fn install_aside(&mut self, new: &StoredKey) -> Result<()> {
        self.install_as(new, false, None)
    }

    fn install_as(
        &mut self,
        new: &StoredKey,
        is_current: bool,
        spare: Option<usize>,
    ) -> Result<()> {
        let link = self.state.cookie_keys().join("latest-tmp");
        // What a killed or failed rotation can leave.
        let slots = (0..COOKIE_KEY_WINDOW).map(|slot| draft(&self.state.cookie_key(slot)));
        let drafts: Vec<_> = slots.chain([link.clone()]).collect();
        drafts.iter().filter_map(|path| erase(path).err()).for_each(|fault| self.warn(fault));
        self.write(new, is_current.then_some(&link), spare)
            .inspect_err(|_| drafts.iter().for_each(|it| drop(erase(it))))
    }

    fn write(&mut self, new: &StoredKey, link: Option<&Path>, spare: Option<usize>) -> Result<()> {
        let slot = &self.state.cookie_key(new.key.slot());
        let (draft, mut bytes) = (&draft(slot), new.key.to_bytes());
        // This copy only goes to the kernel, which the constant-time check would take for a use of it.
        declassify(bytes.expose_mut());
        if let Some(link) = link {
            symlink(new.key.slot().to_string(), link).map_err(Error::cannot("create", link))?;
        }
        let file = match (write_new(draft, PRIVATE, bytes.expose()), spare) {
            (Err(fault), Some(spare)) if is_for_space(&fault) => {
                let file =
                    reuse(&self.state.cookie_key(spare), draft, bytes.expose()).or(Err(fault))?;
                let fault = "has no space, so each new key takes the oldest one's file";
                self.warn(Error::file(parent(slot), fault).advise("make room on its file system"));
                file
            }
            (written, _) => written?,
        };
        file.set_modified(new.written).map_err(Error::cannot("date", draft))?;

        // The retired key is overwritten only once its successor has its name, so that neither a reader
        // nor a crash finds zeros there. Each step reaches the disk before the next.
        let retired = open_to_overwrite(slot);
        rename(draft, slot)?;
        if let Err(cause) = retired.and_then(overwrite) {
            self.warn(Error::cannot("overwrite the key that was", slot)(cause));
        }
        link.map_or(Ok(()), |link| rename(link, &self.state.latest()))
    }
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

fn rename(draft: &Path, path: &Path) -> Result<()> {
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
