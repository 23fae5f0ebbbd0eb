//! Enrolled devices: a folder with a named pre-shared key for each, and what else is known of them.

mod enrolment;
mod wireguard_key;

pub use wireguard_key::WireGuardKey;

use crate::error::optional;
use crate::escape::shown;
use crate::server::client_names::{MAX_NAME_CHARACTERS, Names, client_name};
use crate::state::StateDir;
use crate::{Error, Result, memory, small_file};
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};

/// A folder of named keys, which need not exist yet.
#[derive(Clone, Debug)]
pub struct Peers(PathBuf);

impl Peers {
    /// The subfolder that has the devices' WireGuard public keys.
    pub const WIREGUARD: &str = ".wireguard";

    /// The state directory's own.
    pub fn of(state: &StateDir) -> Peers {
        Peers(state.peers())
    }

    pub fn at(folder: &Path) -> Peers {
        Peers(folder.into())
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// Whether anything has the folder's name. A doubt counts as yes, so that no server falls open.
    pub fn exists(&self) -> bool {
        !self.0.symlink_metadata().is_err_and(|cause| cause.kind() == NotFound)
    }

    /// Whether `folder` is this one, under any name.
    pub fn is_at(&self, folder: &Path) -> bool {
        self.0 == folder || small_file::is_same(&self.0, folder)
    }

    /// Whether a file there has a device's name.
    pub fn has_any(&self) -> bool {
        let mut entries = self.0.read_dir().into_iter().flatten().flatten();
        entries.any(|it| client_name(it.file_name().as_encoded_bytes()).is_some())
    }

    /// The devices' names, in order.
    pub fn names(&self) -> Result<Names> {
        names_in(&self.0)
    }

    /// The file of a device's pre-shared key.
    pub fn key_file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// The WireGuard public key that is recorded for a device, if one is. A record can outlast a key
    /// that was deleted by hand, so ask only about a device that is served. A server's monitor may
    /// call this while it is confined.
    pub fn wireguard_key(&self, name: &str) -> Result<Option<WireGuardKey>> {
        optional(WireGuardKey::read(&self.wireguard_folder().join(name)))
    }

    /// The WireGuard public keys that are recorded under names which are not served.
    pub fn revoked_wireguard_keys(
        &self,
        is_served: impl Fn(&str) -> bool,
    ) -> Result<Vec<WireGuardKey>> {
        let names = optional(names_in(&self.wireguard_folder()))?.unwrap_or_default();
        let revoked = names.iter().filter(|name| !is_served(name));
        Ok(revoked.filter_map(|name| self.wireguard_key(name).ok()?).collect())
    }

    fn wireguard_folder(&self) -> PathBuf {
        self.0.join(Peers::WIREGUARD)
    }
}

/// A device's name, as a person has typed it.
pub fn parse_name(text: &str) -> Result<String> {
    client_name(text.as_bytes()).filter(|name| !name.is_empty()).map(Into::into).ok_or_else(|| {
        Error::argument(format_args!("{} cannot be a device's name", shown(text))).advise(
            format_args!(
                "a name has up to {MAX_NAME_CHARACTERS} letters, digits, `-` and `_`, and is not \
                 README"
            ),
        )
    })
}

/// Those of the files in `folder` that a server would take for devices.
fn names_in(folder: &Path) -> Result<Names> {
    memory::unlocked(|| {
        let mut names = Names::default();
        for entry in folder.read_dir().map_err(Error::cannot("list", folder))? {
            let entry = entry.map_err(Error::cannot("list", folder))?;
            let is_file = entry.file_type().is_ok_and(|it| it.is_file()) || !entry.path().is_dir();
            if let (Some(name), true) = (client_name(entry.file_name().as_encoded_bytes()), is_file)
            {
                names.push(name);
            }
        }
        Ok(names.sorted())
    })
}
