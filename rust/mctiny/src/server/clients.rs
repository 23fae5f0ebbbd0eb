//! The named clients that a server has at one time.

use mctiny_core::client_keys::ClientKeys;
use std::ffi::{CStr, CString};
use std::sync::Arc;

/// The most keys in a directory. Each is tried on every query 0.
pub const MAX_CLIENTS: usize = 1024;

/// What tells one content of a file from the next. A copy can set the time of the last writing, but
/// not that of the last change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Version {
    identity: [i128; 3],
    /// Seconds and nanoseconds since 1970.
    pub changed: [i128; 2],
}

impl Version {
    /// It does not allocate, so a worker can ask.
    pub fn of(path: &CStr) -> Option<Version> {
        let file = rustix::fs::stat(path).ok()?;
        Some(Version {
            identity: [file.st_dev.into(), file.st_ino.into(), file.st_size.into()],
            changed: [file.st_ctime.into(), file.st_ctime_nsec.into()],
        })
    }
}

/// The file that a client's key was read from.
#[derive(Clone, PartialEq)]
pub struct ClientFile {
    pub name: String,
    pub path: CString,
    pub version: Option<Version>,
}

impl ClientFile {
    /// Whether it is still the one that was read.
    pub fn is_current(&self) -> bool {
        self.version.is_some() && Version::of(&self.path) == self.version
    }
}

/// The keys of a directory that are served.
pub struct Clients {
    pub keys: Arc<ClientKeys>,
    /// In the same order.
    pub files: Vec<ClientFile>,
}
