//! Reading a file of bounded size, whatever is found under its name.

use crate::{Error, Result};
use std::fs::{self, File, Metadata};
use std::io::{Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use zeroize::Zeroizing;

const ATTEMPTS: usize = 4;

/// The start of a regular file.
pub struct Head {
    /// The whole file, or if it is over the limit, one byte more than that.
    pub bytes: Zeroizing<Vec<u8>>,
    /// The whole file's length.
    pub length: u64,
    /// That of the file that was read.
    pub metadata: Metadata,
}

/// Reads a regular file up to one byte past `limit`. Anything else is refused, since it could
/// block or never end.
pub fn read(path: &Path, limit: usize) -> Result<Head> {
    // A rotation overwrites a key once another has its name. So what was read is whole only if the
    // file still has that name afterwards.
    for _ in 0..ATTEMPTS {
        let head = read_once(path, limit)?;
        let now = fs::metadata(path).map_err(Error::cannot("read", path))?;
        if (now.dev(), now.ino()) == (head.metadata.dev(), head.metadata.ino()) {
            return Ok(head);
        }
    }
    Err(Error::file(path, "is replaced faster than it can be read"))
}

/// Opens a regular file for reading.
pub fn open(path: &Path) -> Result<(File, Metadata)> {
    // Merely opening a device can have effects, so look first.
    require_regular(path, &fs::metadata(path).map_err(Error::cannot("read", path))?)?;
    // It can be swapped in between, so look again, and do not wait for a pipe's writer.
    let file = File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY)
        .open(path)
        .map_err(Error::cannot("read", path))?;
    let metadata = file.metadata().map_err(Error::cannot("read", path))?;
    require_regular(path, &metadata).map(|()| (file, metadata))
}

/// [`read`], through standard input if that is this very file. So a service manager can open it for a
/// user who may not, and its mode is still the real one.
pub fn read_or_inherit(path: &Path, limit: usize) -> Result<Head> {
    let inherited = || {
        let file = File::from(std::io::stdin().as_fd().try_clone_to_owned().ok()?);
        let (named, open) = (fs::metadata(path).ok()?, file.metadata().ok()?);
        let is_same = open.is_file() && (named.dev(), named.ino()) == (open.dev(), open.ino());
        (is_same && (&file).rewind().is_ok()).then_some((file, open))
    };
    inherited().map_or_else(|| read(path, limit), |opened| read_opened(path, opened, limit))
}

/// Whether both names lead to one file or folder.
pub fn is_same(one: &Path, other: &Path) -> bool {
    let place = |path: &Path| path.metadata().ok().map(|found| (found.dev(), found.ino()));
    place(one).is_some_and(|it| Some(it) == place(other))
}

fn read_once(path: &Path, limit: usize) -> Result<Head> {
    read_opened(path, open(path)?, limit)
}

fn read_opened(path: &Path, (mut file, metadata): (File, Metadata), limit: usize) -> Result<Head> {
    let length = metadata.len();
    // The buffer never grows, which would leave copies of a secret behind.
    let mut bytes = Zeroizing::new(vec![0; length.min(limit as u64 + 1) as usize]);
    file.read_exact(&mut bytes).map_err(Error::cannot("read", path))?;
    Ok(Head { bytes, length, metadata })
}

fn require_regular(path: &Path, metadata: &Metadata) -> Result<()> {
    let kind = match metadata.file_type() {
        kind if kind.is_file() => return Ok(()),
        kind if kind.is_dir() => "a directory",
        kind if kind.is_fifo() => "a pipe",
        kind if kind.is_socket() => "a socket",
        _ => "a device",
    };
    Err(Error::file(path, format_args!("is {kind}, not a regular file")))
}
