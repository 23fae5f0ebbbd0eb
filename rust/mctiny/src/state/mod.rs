//! The state directory, which holds a server's keys. `docs/state-directory.md` describes it.

mod cookie_files;
mod count;
mod create;
mod durable;
mod identities;
mod identity_check;
mod identity_files;
mod install;
mod public_file;
mod report;
mod rotate;
mod schedule;
mod settings;
mod staging;

pub use cookie_files::CookieFiles;
pub use create::{create, create_for};
pub use identities::LongTermKeys;
pub(crate) use identity_files::{IdentityFiles, list};
pub use report::{Report, inspect};
pub use rotate::{WhenLocked, catch_up, rotate};
pub(crate) use schedule::stale_warning;
pub use settings::{Rotation, Settings};

use crate::{Error, Result};
use std::fs;
use std::path::{Path, PathBuf};

/// Where each part of a state directory is.
#[derive(Clone, Debug)]
pub struct StateDir(PathBuf);

impl StateDir {
    /// Fails unless `path` has the folder of cookie keys that every state directory has.
    pub fn open(path: &Path) -> Result<StateDir> {
        if path.as_os_str().is_empty() {
            return Err(Error::new("the state directory's name is empty"));
        }
        let state = StateDir(path.to_owned());
        for folder in [path, &state.secret(), &state.cookie_keys()] {
            let advice = "give a state directory that `mctiny master` made, and run as its owner";
            match fs::metadata(folder) {
                Ok(metadata) if metadata.is_dir() => {}
                Ok(_) => return Err(Error::file(folder, "is not a directory").advise(advice)),
                Err(cause) => return Err(Error::cannot("open", folder)(cause).advise(advice)),
            }
        }
        Ok(state)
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
        self.cookie_keys().join("latest")
    }

    fn lock(&self) -> PathBuf {
        self.cookie_keys().join("lock")
    }
}
