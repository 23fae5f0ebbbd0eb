//! The lock on the cookie keys, which the authors' tool takes too, and those on folders of other keys.

use super::StateDir;
use crate::fingerprint::Fingerprint;
use crate::new_file::{PRIVATE, write_new};
use crate::{Error, Result, small_file};
use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// What to do while another rotation is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhenLocked {
    /// Wait for its end.
    Wait,
    /// Do nothing.
    Skip,
    /// Go ahead, since whatever holds the lock is stuck.
    Ignore,
}

/// Closing the file would not release it while a child that another thread is starting has a copy.
pub struct Lock(pub File);

impl Lock {
    /// `None` if another holds it, unless `when_locked` says to wait.
    pub fn take(state: &StateDir, when_locked: WhenLocked) -> Result<Option<Lock>> {
        let path = &state.lock();
        match write_new(path, PRIVATE, b"") {
            Err(error) if error.io_kind() != Some(ErrorKind::AlreadyExists) => return Err(error),
            _ => {}
        }
        let locked = open(path).and_then(|file| match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) if when_locked != WhenLocked::Wait => Ok(None),
            Err(TryLockError::WouldBlock) => file.lock().map(|()| Some(Lock(file))),
            Err(TryLockError::Error(cause)) => Err(cause),
        });
        locked.map_err(Error::cannot("lock", path))
    }

    /// Waits for any other command that changes the keys in `folder`.
    pub fn on_folder(folder: &Path) -> Result<Lock> {
        let opened = File::options().read(true).custom_flags(libc::O_DIRECTORY).open(folder);
        let file = opened.map_err(Error::cannot("open", folder))?;
        // Some network file systems lock no folders, which is no reason to keep a key in force.
        let _ = file.lock();
        Ok(Lock(file))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// Notes in the lock's file that a server made this key in place of a timer.
pub(super) fn note_takeover(state: &StateDir, key: Fingerprint) -> Result<()> {
    let path = &state.lock();
    let written = open(path).and_then(|mut file| file.write_all(key.to_string().as_bytes()));
    written.map_err(Error::cannot("write", path))
}

/// Whether this is the last key that was so noted.
pub(super) fn is_from_takeover(state: &StateDir, key: Fingerprint) -> bool {
    let text = key.to_string();
    small_file::read(&state.lock(), text.len()).is_ok_and(|head| *head.bytes == text.as_bytes())
}

fn open(path: &Path) -> io::Result<File> {
    File::options().write(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}
