//! The named clients that a server has at one time.

use super::client_names::Names;
use super::contacts::Contacts;
use arrayvec::ArrayVec;
use mctiny_core::client_keys::ClientKeys;
use std::ffi::CStr;
use std::hash::{DefaultHasher, Hasher};
use std::num::NonZeroU64;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The most keys that are served from a directory.
pub const MAX_CLIENTS: usize = 1 << 17;

/// A hash of what tells one content of a file from the next. A copy can set the time of the last
/// writing, but not that of the last change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Version(NonZeroU64);

impl Version {
    /// That of `name` in `folder`, and the second of its last change. It does not allocate, so a
    /// worker can ask.
    pub fn with_time(folder: &Path, name: &str) -> Option<(Version, i128)> {
        let mut path = ArrayVec::<u8, { libc::PATH_MAX as usize }>::new();
        for part in [folder.as_os_str().as_bytes(), b"/", name.as_bytes(), b"\0"] {
            path.try_extend_from_slice(part).ok()?;
        }
        let file = rustix::fs::stat(CStr::from_bytes_with_nul(&path).ok()?).ok()?;
        let [seconds, nanoseconds]: [i128; 2] = [file.st_ctime.into(), file.st_ctime_nsec.into()];
        let mut hasher = DefaultHasher::new();
        [file.st_dev.into(), file.st_ino.into(), file.st_size.into(), seconds, nanoseconds]
            .into_iter()
            .for_each(|part| hasher.write_u64(part as u64));
        Some((Version(NonZeroU64::MIN | hasher.finish()), seconds))
    }

    pub fn of(folder: &Path, name: &str) -> Option<Version> {
        Version::with_time(folder, name).map(|(version, _)| version)
    }
}

/// The files that have a client's name, in the order of those names. Not all of them are served.
pub struct KeyFiles {
    pub folder: PathBuf,
    pub names: Names,
    pub contacts: Contacts,
    /// Of each file, as it was read.
    versions: Vec<Option<Version>>,
    /// One more than the place of a file that a request has found changed, or 0.
    stale: AtomicUsize,
}

impl KeyFiles {
    pub fn new(folder: &Path, names: Names, versions: Vec<Option<Version>>) -> KeyFiles {
        KeyFiles {
            folder: folder.into(),
            names,
            contacts: Contacts::default(),
            versions,
            stale: 0.into(),
        }
    }

    pub fn version_read(&self, place: usize) -> Option<Version> {
        self.versions[place]
    }

    pub fn version_now(&self, place: usize) -> Option<Version> {
        Version::of(&self.folder, self.names.get(place))
    }

    /// Whether the file is still the one that was read.
    pub fn is_current(&self, place: usize) -> bool {
        self.versions[place].is_some_and(|read| self.version_now(place) == Some(read))
    }

    /// The same for a request. If it is not, the file is read again without waiting for its turn.
    pub fn serves(&self, place: usize) -> bool {
        let is_current = self.is_current(place);
        if !is_current {
            self.stale.store(place + 1, Relaxed);
        }
        is_current
    }

    /// The last file that [`KeyFiles::serves`] has refused since the last call.
    pub fn take_stale(&self) -> Option<usize> {
        self.stale.swap(0, Relaxed).checked_sub(1)
    }
}

/// The keys of a directory that are served. A key and its file have the same place.
#[derive(Clone)]
pub struct Clients {
    pub keys: Arc<ClientKeys>,
    pub files: Arc<KeyFiles>,
}

impl Clients {
    pub fn count(&self) -> usize {
        self.keys.places().len()
    }

    /// In order.
    pub fn names(&self) -> Vec<String> {
        let mut places = Vec::from_iter(self.keys.places());
        places.sort_unstable();
        places.into_iter().map(|place| self.files.names.get(place).into()).collect()
    }

    /// The names, or their number if they are too many to print.
    #[cfg(feature = "cli")]
    pub fn few_names(&self) -> Result<Vec<String>, usize> {
        const FEW: usize = 1024;
        if self.count() <= FEW { Ok(self.names()) } else { Err(self.count()) }
    }
}
