//! Reading the cookie keys.

use super::cookie_folder::FolderStatus;
use super::{Rotation, Settings, StateDir};
use crate::escape::quoted;
use crate::fingerprint::Fingerprint;
use crate::key_file::read::read_cookie_key;
use crate::params::{self, COOKIE_KEY_WINDOW};
use crate::permissions::require_unplanted;
use crate::{Backend, Error, Result};
use mctiny_core::cookie_keys::CookieKey;
use mctiny_core::kernels::Hasher;
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;
use std::{fs, io};

const CURRENT_ADVICE: &str = "copy the folder from a replica, or if this directory rotates with \
    fresh keys, empty the folder and run `mctiny rotate`; `mctiny rotate --all` starts anew in any mode";

/// A valid key, and the date of its file.
#[derive(Clone, Debug)]
pub struct StoredKey {
    pub key: CookieKey,
    pub id: Fingerprint,
    pub written: SystemTime,
}

/// What the folder of cookie keys held when it was read.
#[derive(Debug)]
pub struct CookieFiles {
    /// The valid keys, by slot.
    pub keys: [Option<StoredKey>; COOKIE_KEY_WINDOW],
    /// The slot that the link `latest` names.
    pub latest: Result<usize>,
    /// The key in that slot, or why there is none.
    pub current: Result<StoredKey>,
    /// What is wrong with the other slots. An empty slot is no fault.
    pub faults: Vec<Error>,
    /// Whether the folder was not read, because another user made it or can change it.
    pub is_foreign: bool,
}

impl CookieFiles {
    /// The keys of `state`.
    #[cfg(feature = "testing")]
    pub fn read(state: &StateDir) -> CookieFiles {
        CookieStore::new(state, None, Backend::best(), Caller::Command)
            .expect("it is available")
            .read()
    }

    /// Fails with the first fault.
    #[cfg(feature = "testing")]
    pub fn require_valid(&self) -> Result<()> {
        self.all_faults().next().cloned().map_or(Ok(()), Err)
    }

    fn all_faults(&self) -> impl Iterator<Item = &Error> {
        self.current.as_ref().err().into_iter().chain(&self.faults)
    }

    /// Fails if the reading ran out of descriptors or memory, and so says nothing of the keys.
    pub(crate) fn require_complete(&self) -> Result<()> {
        self.all_faults().find(|fault| fault.is_shortage()).cloned().map_or(Ok(()), Err)
    }

    pub(crate) fn latest_is_missing(&self) -> bool {
        self.latest.as_ref().is_err_and(Error::is_not_found)
    }

    /// The key before the current one.
    pub(super) fn previous(&self) -> Option<&StoredKey> {
        self.keys[(self.latest.as_ref().ok()? + COOKIE_KEY_WINDOW - 1) % COOKIE_KEY_WINDOW].as_ref()
    }
}

/// Who rotates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// One that can report a failure to whoever ran it.
    Command,
    /// A server that was told to. It must erase even on a full file system.
    Server,
    /// A server that does so in place of a timer or a push.
    Takeover,
}

/// The cookie keys of a state directory, for whoever reads or rotates them.
pub struct CookieStore {
    pub state: StateDir,
    /// `None` for one of the authors' directories, which have the paper's interval and the chain.
    pub settings: Option<Settings>,
    pub caller: Caller,
    pub hasher: Hasher,
    /// What the operator should know, each once.
    pub warnings: Vec<Error>,
}

impl CookieStore {
    pub fn new(
        state: &StateDir,
        settings: Option<Settings>,
        backend: Backend,
        caller: Caller,
    ) -> Result<Self> {
        let (state, hasher) = (state.clone(), Hasher::new(backend)?);
        Ok(CookieStore { state, settings, caller, hasher, warnings: Vec::new() })
    }

    pub fn rotation(&self) -> Rotation {
        self.settings.map_or(Rotation::Chain, |settings| settings.rotation)
    }

    pub fn is_chain(&self) -> bool {
        self.rotation() == Rotation::Chain
    }

    /// The seconds between rotations.
    pub fn interval(&self) -> u64 {
        self.settings.map_or(params::DEFAULT, |settings| settings.params).cookie_interval.into()
    }

    pub fn warn(&mut self, fault: Error) {
        if !self.warnings.contains(&fault) {
            self.warnings.push(fault);
        }
    }

    /// Reads the folder. It needs no lock: a rotation writes a key before `latest` names it, and
    /// this reads in the opposite order.
    pub fn read(&mut self) -> CookieFiles {
        // Another user can take the folder's name whenever it is gone, so look afterwards too.
        let files = FolderStatus::of(&self.state).require_usable().map(|()| self.read_folder());
        let files =
            files.and_then(|it| FolderStatus::of(&self.state).require_usable().map(|()| it));
        files.unwrap_or_else(|fault| {
            let (is_foreign, latest) = (!fault.is_not_found(), Err(fault.clone()));
            let current = Err(if is_foreign { fault } else { fault.advise(CURRENT_ADVICE) });
            CookieFiles { keys: Default::default(), latest, current, faults: vec![], is_foreign }
        })
    }

    fn read_folder(&mut self) -> CookieFiles {
        let (latest, mut faults) = (read_latest(&self.state), Vec::new());
        let mut current = latest.clone().err();
        let owner = self.state.owner().ok().map(|found| found.uid());
        let keys: [_; COOKIE_KEY_WINDOW] = std::array::from_fn(|slot| {
            let path = &self.state.cookie_key(slot);
            let read = read_cookie_key(path, slot);
            match read.and_then(|key| require_unplanted(path, owner).map(|()| key)) {
                Ok((key, written)) => return Some(self.dated(key, written)),
                Err(fault) if latest == Ok(slot) => current = Some(fault),
                Err(fault) if fault.is_not_found() => {}
                Err(it) => {
                    faults.push(it.advise("it is not the current key, so it can be deleted"))
                }
            }
            None
        });
        let key = latest.as_ref().ok().and_then(|&slot| keys[slot].clone());
        let current = key.ok_or_else(|| current.expect("it has a fault").advise(CURRENT_ADVICE));
        CookieFiles { keys, latest, current, faults, is_foreign: false }
    }

    pub(crate) fn dated(&mut self, key: CookieKey, written: SystemTime) -> StoredKey {
        StoredKey { id: Fingerprint::of_cookie_key(&key, &mut self.hasher), key, written }
    }

    /// Whether the hash chain leads from the previous key to the current one. `None` if either
    /// is missing.
    pub(super) fn is_chained(&mut self, files: &CookieFiles) -> Option<bool> {
        let (previous, current) = (files.previous()?, files.current.as_ref().ok()?);
        Some(previous.key.rotate_chain(&mut self.hasher).to_bytes().equals(&current.key.to_bytes()))
    }

    /// The warning for a directory that should rotate with fresh keys, if it did not.
    pub fn unwanted_chain(&mut self, files: &CookieFiles) -> Option<Error> {
        (!self.is_chain() && self.is_chained(files)?).then(|| {
            let fault = "was rotated by the hash chain, so an older key gives away a newer one";
            Error::file(&self.state.0, fault).advise("rotate it only with `mctiny rotate`")
        })
    }
}

/// The slot that the link `latest` names.
fn read_latest(state: &StateDir) -> Result<usize> {
    let path = state.latest();
    let target = fs::read_link(&path).map_err(|cause| match cause.kind() {
        io::ErrorKind::InvalidInput => Error::file(&path, "is not a symbolic link"),
        _ => Error::cannot("read", &path)(cause),
    })?;
    let slot = (0..COOKIE_KEY_WINDOW).find(|slot| target.as_os_str() == &*slot.to_string());
    slot.ok_or_else(|| {
        let (target, last) = (quoted(&target), COOKIE_KEY_WINDOW - 1);
        Error::file(&path, format_args!("points to {target}, not to a slot from 0 to {last}"))
    })
}
