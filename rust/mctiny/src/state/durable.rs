//! Making files and directories that have their exact mode under any umask, and outlast a crash.

use crate::{Error, Result};
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;

/// Who may read a file or directory.
#[derive(Clone, Copy)]
pub enum Readers {
    Owner,
    All,
}

impl Readers {
    fn file_mode(self) -> u32 {
        match self {
            Readers::Owner => 0o600,
            Readers::All => 0o644,
        }
    }

    pub fn directory_mode(self) -> Permissions {
        Permissions::from_mode(match self {
            Readers::Owner => 0o700,
            Readers::All => 0o755,
        })
    }
}

pub fn make_directory(path: &Path, readers: Readers) -> io::Result<()> {
    let mode = readers.directory_mode();
    DirBuilder::new().mode(mode.mode()).create(path)?;
    fs::set_permissions(path, mode)
}

/// Writes a file that must not exist yet, and waits for the disk.
pub fn write_new(path: &Path, readers: Readers, bytes: &[u8]) -> Result<File> {
    let write = || {
        let mode = readers.file_mode();
        let mut file = File::options().write(true).create_new(true).mode(mode).open(path)?;
        file.set_permissions(Permissions::from_mode(mode))?;
        adopt_owner(&file, path)?;
        file.write_all(bytes)?;
        file.sync_all().map(|()| file)
    };
    write().map_err(Error::cannot("write", path))
}

/// Gives a file to the owner of its directory, so that a rotation by root does not lock out a
/// server that runs as that owner.
fn adopt_owner(file: &File, path: &Path) -> io::Result<()> {
    let directory = fs::metadata(parent(path))?;
    if file.metadata()?.uid() == 0 && directory.uid() != 0 {
        fchown(file, Some(directory.uid()), Some(directory.gid()))?;
    }
    Ok(())
}

/// Waits until the names in a directory are on the disk.
pub fn sync_directory(path: &Path) -> Result<()> {
    File::open(path).and_then(|directory| directory.sync_all()).map_err(Error::cannot("sync", path))
}

/// The directory that holds `path`.
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
