//! Reading the cookie keys.

use super::StateDir;
use super::cookie_folder::{Standing, refusal};
use crate::escape::quoted;
use crate::key_file::{read_cookie_key, require_unplanted};
use crate::params::COOKIE_KEY_WINDOW;
use crate::{Error, Result};
use mctiny_core::cookie_keys::CookieKey;
use mctiny_core::kernels::Hasher;
use rustix::io::Errno;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::time::{SystemTime, UNIX_EPOCH};

const CURRENT_ADVICE: &str = "copy the folder from a replica, or if this directory rotates with \
    fresh keys, empty the folder and run `mctiny rotate`";

/// What the folder of cookie keys held when it was read.
#[derive(Debug)]
pub struct CookieFiles {
    /// The valid keys, by slot.
    pub keys: [Option<CookieKey>; COOKIE_KEY_WINDOW],
    /// When each of those was written.
    pub written: [SystemTime; COOKIE_KEY_WINDOW],
    /// The slot that the link `latest` names.
    pub latest: Result<usize>,
    /// The key in that slot, or why there is none.
    pub current: Result<CookieKey>,
    /// What is wrong with the other slots. An empty slot is no fault.
    pub faults: Vec<Error>,
    /// Whether the folder was not read, because another user made it or can change it.
    pub is_foreign: bool,
}

impl CookieFiles {
    /// Reads the folder. It needs no lock: a rotation writes a key before `latest` names it, and
    /// this reads in the opposite order.
    pub fn read(state: &StateDir) -> CookieFiles {
        let require_usable = || match Standing::of(state) {
            Standing::Usable => Ok(()),
            Standing::Missing(folder) => Err(Error::cannot("open", &folder)(Errno::NOENT)),
            Standing::Foreign { fault, .. } => Err(refusal(&fault)),
        };
        // Another user can take the folder's name whenever it is gone, so look afterwards too.
        let files = require_usable().map(|()| CookieFiles::read_folder(state));
        files.and_then(|files| require_usable().map(|()| files)).unwrap_or_else(|fault| {
            let is_missing = fault.io_kind() == Some(ErrorKind::NotFound);
            let current =
                if is_missing { fault.clone().advise(CURRENT_ADVICE) } else { fault.clone() };
            CookieFiles {
                keys: Default::default(),
                written: [UNIX_EPOCH; _],
                latest: Err(fault),
                current: Err(current),
                faults: Vec::new(),
                is_foreign: !is_missing,
            }
        })
    }

    fn read_folder(state: &StateDir) -> CookieFiles {
        let latest = read_latest(state);
        let mut current = latest.clone().err();
        let (mut faults, mut written) = (Vec::new(), [UNIX_EPOCH; COOKIE_KEY_WINDOW]);
        let owner = state.owner().ok().map(|found| found.uid());
        let keys: [_; COOKIE_KEY_WINDOW] = std::array::from_fn(|slot| {
            let path = &state.cookie_key(slot);
            match read_cookie_key(path, slot)
                .and_then(|key| require_unplanted(path, owner).map(|()| key))
            {
                Ok((key, time)) => {
                    written[slot] = time;
                    return Some(key);
                }
                Err(fault) if latest == Ok(slot) => current = Some(fault),
                Err(fault) if fault.io_kind() == Some(ErrorKind::NotFound) => {}
                Err(fault) => {
                    faults.push(fault.advise("it is not the current key, so it can be deleted"))
                }
            }
            None
        });
        let key = latest.as_ref().ok().and_then(|&slot| keys[slot].clone());
        let current = key.ok_or_else(|| current.expect("it has a fault").advise(CURRENT_ADVICE));
        CookieFiles { keys, written, latest, current, faults, is_foreign: false }
    }

    /// Fails with the first fault.
    pub fn require_valid(&self) -> Result<()> {
        self.current.as_ref().err().or(self.faults.first()).cloned().map_or(Ok(()), Err)
    }

    /// The fault of a reading that ran out of descriptors or memory, and so says nothing of the keys.
    pub(crate) fn shortage(&self) -> Option<Error> {
        let mut faults = self.current.as_ref().err().into_iter().chain(&self.faults);
        faults.find(|fault| fault.is_shortage()).cloned()
    }

    /// Whether nothing has the name `latest`.
    pub fn latest_is_missing(&self) -> bool {
        self.latest.as_ref().is_err_and(|fault| fault.io_kind() == Some(ErrorKind::NotFound))
    }

    /// Whether there is neither a key nor `latest`, as on a tmpfs after a reboot.
    pub fn is_empty(&self) -> bool {
        self.latest_is_missing() && self.faults.is_empty() && self.keys.iter().all(Option::is_none)
    }

    /// Whether the hash chain leads from the previous key to the current one. `None` if either
    /// is missing.
    pub fn is_chained(&self, hasher: &mut Hasher) -> Option<bool> {
        let current = self.current.as_ref().ok()?;
        let previous = &self.keys[(current.slot() + COOKIE_KEY_WINDOW - 1) % COOKIE_KEY_WINDOW];
        Some(previous.as_ref()?.rotate_chain(hasher).to_bytes().equals(&current.to_bytes()))
    }

    /// The warning for a directory that should rotate with fresh keys, if it did not.
    pub(crate) fn unwanted_chain(&self, state: &StateDir, hasher: &mut Hasher) -> Option<Error> {
        (self.is_chained(hasher)?).then(|| {
            let fault = "was rotated by the hash chain, so an older key gives away a newer one";
            Error::file(&state.0, fault).advise("rotate it only with `mctiny rotate`")
        })
    }
}

/// The slot that the link `latest` names.
fn read_latest(state: &StateDir) -> Result<usize> {
    let path = state.latest();
    let target = fs::read_link(&path).map_err(|cause| match cause.kind() {
        ErrorKind::InvalidInput => Error::file(&path, "is not a symbolic link"),
        _ => Error::cannot("read", &path)(cause),
    })?;
    (0..COOKIE_KEY_WINDOW).find(|slot| target.as_os_str() == slot.to_string().as_str()).ok_or_else(
        || {
            let (target, last) = (quoted(&target), COOKIE_KEY_WINDOW - 1);
            Error::file(&path, format_args!("points to {target}, not to a slot from 0 to {last}"))
        },
    )
}

/// A warning for each file among the cookie keys that no rotation replaces, such as an editor's
/// backup or what an interrupted copy left. The authors' tool deletes them, but they are not ours.
pub(super) fn strays(state: &StateDir) -> impl Iterator<Item = Error> {
    let slots = (0..COOKIE_KEY_WINDOW).map(|slot| state.cookie_key(slot));
    let known: Vec<_> = slots.chain([state.latest(), state.lock()]).collect();
    let entries = fs::read_dir(state.cookie_keys()).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(move |path| !known.contains(path)).map(|path| {
        Error::file(&path, "is never rotated, so a cookie key in it is never erased")
            .advise("delete it, or move it out of that folder")
    })
}
