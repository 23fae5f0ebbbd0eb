//! The state directory, which holds a server's keys. `docs/state-directory.md` describes it.

mod cookie_files;
mod cookie_folder;
mod count;
mod create;
mod identities;
mod identity_check;
mod identity_files;
mod install;
mod lock;
mod public_file;
mod report;
mod rotate;
mod rotator;
mod schedule;
mod settings;
mod staging;

pub use cookie_files::CookieFiles;
pub use cookie_folder::CookiePlace;
pub use create::create;
pub use identities::LongTermKeys;
pub(crate) use identity_files::{IdentityFiles, list};
pub use lock::WhenLocked;
pub use report::Report;
pub(crate) use report::inspect;
pub use rotate::{catch_up, rotate};
pub(crate) use rotator::{Caller, Rotator};
pub(crate) use schedule::{interval, stale_warning};
pub use settings::{Rotation, Settings};

use crate::psk::unless_it_looks_like_a_key;
use crate::{Error, Result};
use std::fs;
use std::path::{Path, PathBuf};

/// The link that names the current cookie key.
const LATEST: &str = "latest";

/// Where each part of a state directory is.
#[derive(Clone, Debug)]
pub struct StateDir(PathBuf);

impl StateDir {
    /// Fails unless `path` has the folder of cookie keys that every state directory has, or a link
    /// to where that belongs.
    pub fn open(path: &Path) -> Result<StateDir> {
        if path.as_os_str().is_empty() {
            return Err(Error::argument("the state directory's name is empty"));
        }
        let state = StateDir(path.to_owned());
        let own_folder = Some(state.cookie_keys()).filter(|folder| !folder.is_symlink());
        for folder in [path, &state.secret()].into_iter().chain(own_folder.as_deref()) {
            let advice = "give a state directory that `mctiny master` made, and run as its owner";
            match fs::metadata(folder) {
                Ok(metadata) if metadata.is_dir() => {}
                Ok(_) => return Err(Error::file(folder, "is not a directory").advise(advice)),
                Err(cause) => {
                    let fault = Error::cannot("open", folder)(cause);
                    return Err(unless_it_looks_like_a_key(
                        path,
                        "open the state directory",
                        fault,
                    )
                    .advise(advice));
                }
            }
        }
        Ok(state)
    }

    /// The folder outside this directory that its cookie keys are in, if they are.
    pub fn linked_cookie_folder(&self) -> Option<PathBuf> {
        fs::read_link(self.cookie_keys()).ok()
    }

    /// Whether that folder is gone, as after a reboot, or is another user's now.
    pub fn lacks_cookie_folder(&self) -> bool {
        !matches!(cookie_folder::Standing::of(self), cookie_folder::Standing::Usable)
    }

    /// The warning for cookie keys that are on a disk.
    pub fn disk_warning(&self) -> Option<Error> {
        cookie_folder::on_disk(self)
    }

    /// The metadata that names the directory's owner.
    pub(crate) fn owner(&self) -> Result<fs::Metadata> {
        fs::metadata(&self.0).map_err(Error::cannot("open", &self.0))
    }

    fn public(&self) -> PathBuf {
        self.0.join("public")
    }

    fn secret(&self) -> PathBuf {
        self.0.join("secret")
    }

    fn settings(&self) -> PathBuf {
        self.secret().join("settings")
    }

    fn rotation_count(&self) -> PathBuf {
        self.secret().join("rotations")
    }

    fn long_term_keys(&self) -> PathBuf {
        self.secret().join("long-term-keys")
    }

    fn cookie_keys(&self) -> PathBuf {
        self.secret().join("temporary-cookie-keys")
    }

    fn cookie_key(&self, slot: usize) -> PathBuf {
        self.cookie_keys().join(slot.to_string())
    }

    fn latest(&self) -> PathBuf {
        self.cookie_keys().join(LATEST)
    }

    fn lock(&self) -> PathBuf {
        self.cookie_keys().join("lock")
    }
}
