//! Who else could have read, changed or planted a key.

use crate::small_file::Head;
use crate::{Error, Result};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Refuses a secret that any user of the machine may read or change.
pub fn require_private(path: &Path, head: &Head) -> Result<()> {
    let mode = head.metadata.mode() & 0o777;
    let verb = match mode & 0o006 {
        0 => return Ok(()),
        0o002 => "writable",
        _ => "readable",
    };
    let fault = format_args!("is world-{verb}: its mode is {mode:o}, where a secret's is 600");
    Err(Error::file(path, fault).of_rights("run `chmod 600` on it"))
}

/// The owner of `path`, if that is none of the `trusted` users, and any user could have put it there.
pub fn stranger_behind(path: &Path, trusted: &[u32]) -> Option<u32> {
    let owner = Some(path.symlink_metadata().ok()?.uid()).filter(|it| !trusted.contains(it))?;
    let folder = path.parent()?.metadata().ok()?;
    (folder.mode() & 0o002 != 0).then_some(owner)
}

/// Refuses a key that a user other than root, this process's and `owner` could have planted.
pub fn require_unplanted(path: &Path, owner: Option<u32>) -> Result<()> {
    let trusted = [0, rustix::process::geteuid().as_raw(), owner.unwrap_or(0)];
    stranger_behind(path, &trusted).map_or(Ok(()), |user| {
        let fault = format_args!("belongs to user {user}, in a folder where anyone can put a key");
        Err(Error::file(path, fault)
            .of_rights("delete it if you do not know it, and run `chmod o-w` on the folder"))
    })
}
