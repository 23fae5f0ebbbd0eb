//! Reading one client's file.

use super::table::{Content, Entry};
use crate::permissions::require_unplanted;
use crate::server::clients::Version;
use crate::{Error, ErrorKind, PresharedKey, Result};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

/// A file system's clock may be this coarse, so a file that has just changed can change again and
/// keep its version.
const COARSEST_SECONDS: i128 = 2;

/// What a file was found to be. It holds no secret.
pub struct Reading {
    /// It is not served so far.
    pub entry: Entry,
    pub version: Option<Version>,
    pub created: SystemTime,
    pub written: Option<SystemTime>,
    /// The system lacked the means to read it, which says nothing against the file.
    pub is_shortage: bool,
}

/// The key in a file. `remark` hears of a lesser fault.
pub fn read_key(path: &Path, remark: impl FnOnce(Error)) -> Result<PresharedKey> {
    let key = PresharedKey::read(path, remark)?;
    require_unplanted(path, None).map(|()| key)
}

impl Reading {
    /// `None` if there is no such file. In a folder that cannot be listed, the same goes for one that
    /// cannot be seen. `keep` gets the key, and returns its blinded id.
    pub fn of(
        folder: &Path,
        name: &str,
        is_listed: bool,
        keep: impl FnOnce(&PresharedKey) -> u64,
    ) -> Option<Reading> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        // This comes first, so that a change during the reading shows as a newer version.
        let (version, changed) = Version::with_time(folder, name).unzip();
        let path = &folder.join(name);
        let (is_link, found) = match path.symlink_metadata() {
            Err(cause) if !is_listed || matches!(cause.kind(), NotFound | NotADirectory) => {
                return None;
            }
            Ok(found) if found.is_symlink() => (true, path.metadata().ok()),
            found => (false, found.ok()),
        };
        if found.as_ref().is_some_and(|found| found.is_dir()) {
            return None;
        }
        let mut has_remark = false;
        let key = read_key(path, |_| has_remark = true);
        let content = match &key {
            Ok(key) => Content::Key(keep(key)),
            Err(fault) if fault.kind() == ErrorKind::Permission => Content::Forbidden,
            Err(_) => Content::Bad,
        };
        // A refusal by the system may pass while the file stays as it is.
        let is_settled = !key.as_ref().is_err_and(|fault| fault.io_kind().is_some())
            && changed.is_some_and(|then| (i128::from(now) - then).abs() > COARSEST_SECONDS);
        let written = found.as_ref().and_then(|found| found.modified().ok());
        Some(Reading {
            entry: Entry::new(content, has_remark, is_link, is_settled),
            version,
            created: found.and_then(|it| it.created().ok()).or(written).unwrap_or(UNIX_EPOCH),
            written,
            is_shortage: key.is_err_and(|fault| fault.is_shortage()),
        })
    }
}
