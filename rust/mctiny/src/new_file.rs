//! Making files and directories that have their exact mode under any umask, and appear whole.

use crate::escape::quoted;
use crate::random::RandomName;
use crate::{Error, Result};
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

/// The mode of a file for its owner alone.
pub const PRIVATE: u32 = 0o600;
/// That of a file that all may read.
pub const PUBLIC: u32 = 0o644;

pub fn make_directory(path: &Path, mode: u32) -> io::Result<()> {
    DirBuilder::new().mode(mode).create(path)?;
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// Opens a file that must not exist yet.
pub fn create(path: &Path, mode: u32) -> io::Result<File> {
    let file = File::options().write(true).create_new(true).mode(mode).open(path)?;
    file.set_permissions(Permissions::from_mode(mode)).map(|()| file)
}

/// Replaces `path` in one step with a file that `write` fills under the name `draft`. What a killed
/// run left under that name is removed.
pub fn replace(
    path: &Path,
    draft: &Path,
    mode: u32,
    write: impl FnOnce(&File) -> io::Result<()>,
) -> io::Result<()> {
    if draft.symlink_metadata().is_ok() {
        let cannot = |cause: io::Error| {
            io::Error::new(
                cause.kind(),
                format!("its draft {} is in the way: {cause}", quoted(draft)),
            )
        };
        fs::remove_file(draft).map_err(cannot)?;
    }
    let written = create(draft, mode).and_then(|file| write(&file));
    written.and_then(|()| fs::rename(draft, path)).inspect_err(|_| drop(fs::remove_file(draft)))
}

/// A hidden name beside `path`, for a draft where several processes may write at once.
pub fn unique_draft(path: &Path) -> io::Result<PathBuf> {
    Ok(parent(path).join(RandomName(".mctiny-draft-", 8).draw().map_err(io::Error::other)?))
}

/// Writes, and waits for the disk.
pub fn write_durably(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    file.write_all(bytes)?;
    file.sync_all()
}

/// Gives a file to the owner of its directory, so that a rotation by root does not lock out a
/// server that runs as that owner.
pub fn adopt_owner(file: &File, path: &Path) -> io::Result<()> {
    let directory = fs::metadata(parent(path))?;
    if file.metadata()?.uid() == 0 && directory.uid() != 0 {
        fchown(file, Some(directory.uid()), Some(directory.gid()))?;
    }
    Ok(())
}

/// Writes a new file of the state directory.
pub fn write_new(path: &Path, mode: u32, bytes: &[u8]) -> Result<File> {
    let fill =
        |file| adopt_owner(&file, path).and_then(|()| write_durably(&file, bytes)).map(|()| file);
    create(path, mode).and_then(fill).map_err(Error::cannot("write", path))
}

/// Replaces a small private file of the state directory, and waits for the disk.
pub fn replace_private(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = |file: &_| adopt_owner(file, path).and(write_durably(file, bytes));
    replace(path, &path.with_extension("tmp"), PRIVATE, write)
        .map_err(Error::cannot("replace", path))?;
    sync_directory(parent(path))
}

/// Waits until the names in a directory are on the disk.
pub fn sync_directory(path: &Path) -> Result<()> {
    File::open(path).and_then(|directory| directory.sync_all()).map_err(Error::cannot("sync", path))
}

/// The directory that holds `path`.
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
