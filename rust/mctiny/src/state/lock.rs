//! The lock on the cookie keys, which the authors' tool takes too.

use super::StateDir;
use super::durable::{Readers, write_new};
use crate::{Error, Result};
use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;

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
pub(super) struct Lock(File);

impl Lock {
    /// `None` if another holds it, unless `when_locked` says to wait.
    pub fn take(state: &StateDir, when_locked: WhenLocked) -> Result<Option<Lock>> {
        let path = &state.lock();
        match write_new(path, Readers::Owner, b"") {
            Err(error) if error.io_kind() != Some(ErrorKind::AlreadyExists) => return Err(error),
            _ => {}
        }
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let file = File::options().write(true).custom_flags(flags).open(path);
        let locked = file.and_then(|file| match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) if when_locked != WhenLocked::Wait => Ok(None),
            Err(TryLockError::WouldBlock) => file.lock().map(|()| Some(Lock(file))),
            Err(TryLockError::Error(cause)) => Err(cause),
        });
        locked.map_err(Error::cannot("lock", path))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
