//! Locks on single bytes of `secret/`, by which servers and askers show that they are there.

use crate::state::StateDir;
use crate::{Error, Result, random};
use rustix::fs::{Mode, OFlags};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

/// What a server or an asker draws for itself. It is the place of its lock among its party's.
pub type Number = u32;

/// Both parties' bytes fit an offset of 32 bits.
const NUMBERS: Number = 1 << 29;

#[derive(Clone, Copy)]
pub enum Party {
    Server = 1,
    Asker = 2,
}

/// The open folder. Closing it ends its lock.
pub struct Locks {
    path: PathBuf,
    folder: File,
}

impl Locks {
    pub fn open(state: &StateDir) -> Result<Locks> {
        let (path, flags) = (state.secret(), OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC);
        let folder = rustix::fs::open(&path, flags, Mode::empty());
        Ok(Locks { folder: folder.map_err(Error::cannot("open", &path))?.into(), path })
    }

    pub fn draw() -> Result<Number> {
        Ok(Number::from_le_bytes(*random::secret()?.expose()) % NUMBERS)
    }

    /// The lock is a shared one, so no other can stand in its way.
    pub fn hold(&self, party: Party, number: Number) -> Result<()> {
        let byte = party as Number * NUMBERS + number;
        system::hold(&self.folder, byte).map_err(Error::cannot("lock", &self.path))
    }

    /// Up to `most` numbers that others of this party hold. With none, it allocates nothing.
    pub fn holders(&self, party: Party, most: usize) -> Result<Vec<Number>> {
        let first = party as Number * NUMBERS;
        let (mut found, mut rest, mut next) =
            (Vec::new(), Vec::new(), Some(first..first + NUMBERS));
        // The system names any one lock in a range, and the others are on either side of it.
        while let Some(bytes) = next.filter(|_| found.len() < most) {
            if let Some(held) = self.find(bytes.clone())? {
                found.extend((held.len() == 1).then(|| held.start - first));
                let sides = [bytes.start..held.start, held.end..bytes.end];
                rest.extend(sides.into_iter().filter(|side| !side.is_empty()));
            }
            next = rest.pop();
        }
        Ok(found)
    }

    pub fn is_held(&self, party: Party, number: Number) -> Result<bool> {
        let byte = party as Number * NUMBERS + number % NUMBERS;
        Ok(self.find(byte..byte + 1)?.is_some())
    }

    /// Whether another folder has taken this one's name.
    pub fn is_replaced(&self) -> bool {
        let both = self.path.metadata().and_then(|named| Ok([named, self.folder.metadata()?]));
        both.is_ok_and(|[named, open]| (named.dev(), named.ino()) != (open.dev(), open.ino()))
    }

    pub fn metadata(&self) -> Result<std::fs::Metadata> {
        self.folder.metadata().map_err(Error::cannot("open", &self.path))
    }

    fn find(&self, bytes: Range<Number>) -> Result<Option<Range<Number>>> {
        system::find(&self.folder, bytes).map_err(Error::cannot("see the locks on", &self.path))
    }
}

/// These locks belong to the open file. The older kind would end whenever the process closed any
/// descriptor of the folder.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod system {
    use super::*;
    use std::os::fd::AsRawFd;

    pub fn hold(folder: &File, byte: Number) -> io::Result<()> {
        call(folder, libc::F_OFD_SETLK, libc::F_RDLCK, &(byte..byte + 1)).map(drop)
    }

    /// The part of some lock that lies within `bytes`.
    pub fn find(folder: &File, bytes: Range<Number>) -> io::Result<Option<Range<Number>>> {
        let lock = call(folder, libc::F_OFD_GETLK, libc::F_WRLCK, &bytes)?;
        let within = |at: libc::off_t| at.clamp(bytes.start as _, bytes.end as _) as Number;
        let end = match lock.l_len {
            0 => bytes.end,
            length => within(lock.l_start.saturating_add(length)),
        };
        Ok((i32::from(lock.l_type) != libc::F_UNLCK).then_some(within(lock.l_start)..end))
    }

    fn call(file: &File, what: i32, kind: i32, bytes: &Range<Number>) -> io::Result<libc::flock> {
        // SAFETY: a lock is plain integers, for which zero is valid.
        let mut lock: libc::flock = unsafe { std::mem::zeroed() };
        (lock.l_type, lock.l_start, lock.l_len) = (kind as _, bytes.start as _, bytes.len() as _);
        // SAFETY: both commands take a lock, and write only to it.
        match unsafe { libc::fcntl(file.as_raw_fd(), what, &raw mut lock) } {
            0 => Ok(lock),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::*;

    /// Nobody can ask here, which is no fault of a server's.
    pub fn hold(_: &File, _: Number) -> io::Result<()> {
        Ok(())
    }

    pub fn find(_: &File, _: Range<Number>) -> io::Result<Option<Range<Number>>> {
        Err(io::Error::other("`mctiny status` needs Linux"))
    }
}
