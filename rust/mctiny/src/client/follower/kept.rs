//! A service's record in the cache, which is also what stops a client from going back to an older one.

use crate::client::cache;
use crate::new_file::{self, PRIVATE};
use crate::record::{ServiceName, SignedRecord};
use crate::state::lock::Lock;
use crate::{Error, Result, small_file};
use mctiny_core::record::MAX_RECORD_BYTES;
use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

/// Another process holds the lock for one write. One that was stopped meanwhile is not waited for long.
const LOCK_TRIES: u32 = 500;
const LOCK_PAUSE: Duration = Duration::from_millis(10);

pub struct Kept {
    path: PathBuf,
    name: ServiceName,
}

impl Kept {
    pub fn new(folder: &Path, name: &ServiceName) -> Kept {
        let path = folder.join(hex::encode(name.record_name())).with_extension("record");
        Kept { path, name: name.clone() }
    }

    /// The cache's record, verified, unless its bytes are those of `held`. A damaged one is an error.
    pub fn read(&self, held: Option<&SignedRecord>) -> Result<Option<SignedRecord>> {
        let bytes = match small_file::read(&self.path, MAX_RECORD_BYTES) {
            Ok(head) => head.bytes,
            Err(fault) if is_absent(&fault) => return Ok(None),
            Err(fault) => return Err(fault),
        };
        if let Some(held) = held.filter(|held| held.as_bytes() == *bytes) {
            return Ok(Some(held.clone()));
        }
        let found = SignedRecord::from_bytes(&bytes).map_err(|it| Error::file(&self.path, it))?;
        match found.service_name() == self.name {
            true => Ok(Some(found)),
            false => Err(Error::file(&self.path, "is the record of another service")),
        }
    }

    /// Stores `record`, unless the cache has one with the same serial number or a higher one. It returns
    /// whichever the cache then has.
    pub fn keep(&self, record: &SignedRecord) -> Result<SignedRecord> {
        if let Some(better) = self.at_least(record)? {
            return Ok(better);
        }
        let _lock = self.lock().map_err(Error::cannot("keep the record in", &self.path))?;
        if let Some(better) = self.at_least(record)? {
            return Ok(better);
        }
        cache::store(&self.path, record.as_bytes())
            .map_err(Error::cannot("keep the record in", &self.path))?;
        new_file::sync_directory(new_file::parent(&self.path)).map(|()| record.clone())
    }

    /// A file that cannot be read just now may hold a newer record, so only a damaged one counts as none.
    fn at_least(&self, record: &SignedRecord) -> Result<Option<SignedRecord>> {
        match self.read(Some(record)) {
            Ok(found) => Ok(found.filter(|it| it.record().serial >= record.record().serial)),
            Err(fault) if fault.io_kind().is_some() => Err(fault),
            Err(_) => Ok(None),
        }
    }

    fn lock(&self) -> io::Result<Lock> {
        cache::make_folder(new_file::parent(&self.path))?;
        let mut options = File::options();
        options.write(true).create(true).mode(PRIVATE);
        options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
        let file = options.open(self.path.with_extension("lock"))?;
        for _ in 0..LOCK_TRIES {
            match file.try_lock() {
                Ok(()) => return Ok(Lock(file)),
                Err(TryLockError::WouldBlock) => thread::sleep(LOCK_PAUSE),
                Err(TryLockError::Error(cause)) => return Err(cause),
            }
        }
        Err(io::Error::other("another process does not let go of its lock"))
    }
}

fn is_absent(fault: &Error) -> bool {
    matches!(fault.io_kind(), Some(ErrorKind::NotFound | ErrorKind::NotADirectory))
}
