//! The layout of a state directory.

use crate::psk::unless_it_looks_like_a_key;
use crate::{Error, Result};
use std::fs;
use std::path::{Path, PathBuf};

/// The link that names the current cookie key.
pub const LATEST: &str = "latest";

/// Where each part of a state directory is.
#[derive(Clone, Debug)]
pub struct StateDir(pub(super) PathBuf);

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
                    let action = "open the state directory";
                    return Err(unless_it_looks_like_a_key(path, action, fault).advise(advice));
                }
            }
        }
        Ok(state)
    }

    /// The metadata that names the directory's owner.
    pub(crate) fn owner(&self) -> Result<fs::Metadata> {
        fs::metadata(&self.0).map_err(Error::cannot("open", &self.0))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn public(&self) -> PathBuf {
        self.0.join("public")
    }

    pub(crate) fn records(&self) -> PathBuf {
        self.0.join("records")
    }

    pub(crate) fn secret(&self) -> PathBuf {
        self.0.join("secret")
    }

    pub(crate) fn settings(&self) -> PathBuf {
        self.secret().join("settings")
    }

    pub(crate) fn rotation_count(&self) -> PathBuf {
        self.secret().join("rotations")
    }

    pub(crate) fn retired_keys(&self) -> PathBuf {
        self.secret().join("retired-keys")
    }

    pub(crate) fn peers(&self) -> PathBuf {
        self.secret().join("peers")
    }

    pub(crate) fn long_term_keys(&self) -> PathBuf {
        self.secret().join("long-term-keys")
    }

    pub(crate) fn cookie_keys(&self) -> PathBuf {
        self.secret().join("temporary-cookie-keys")
    }

    pub(crate) fn cookie_key(&self, slot: usize) -> PathBuf {
        self.cookie_keys().join(slot.to_string())
    }

    pub(crate) fn latest(&self) -> PathBuf {
        self.cookie_keys().join(LATEST)
    }

    pub(crate) fn lock(&self) -> PathBuf {
        self.cookie_keys().join("lock")
    }
}
