//! Enrolling and removing devices. A device is enrolled for as long as its key's file is there, so
//! that file comes last and goes first.

use super::{Peers, WireGuardKey, names_in};
use crate::error::optional;
use crate::escape::quoted;
use crate::held_signals::HeldSignals;
use crate::new_file::{self, PRIVATE, make_directory, parent, sync_directory, write_new};
use crate::server::MAX_CLIENTS;
use crate::state::cookie_folder::may_write;
use crate::state::install::erase;
use crate::state::lock::Lock;
use crate::{Error, Result};
use std::fs;
use std::io::ErrorKind::{AlreadyExists, NotFound};
use std::path::Path;

/// Servers pass over names that start with a dot. Only the holder of the lock uses this one.
const DRAFT: &str = ".mctiny-draft";

impl Peers {
    /// Fails if [`Peers::add`] would, as far as that can be told without changing anything.
    pub fn require_room_for(&self, name: &str, wireguard: Option<WireGuardKey>) -> Result<()> {
        if !self.exists() {
            return may_write(parent(&self.0));
        }
        if self.names()?.len() >= MAX_CLIENTS {
            let fault = format_args!("holds {MAX_CLIENTS} keys, which is the most that are served");
            return Err(Error::file(&self.0, fault).advise("remove some"));
        }
        may_write(&self.0)?;
        if self.is_enrolled(name)? {
            return Err(already_enrolled(&self.key_file(name)));
        }
        wireguard.map_or(Ok(()), |key| self.leftovers_with(key, name).map(drop))
    }

    /// Enrols a device, whose key's file is to hold `key`. It overwrites no key.
    pub fn add(&self, name: &str, key: &[u8], wireguard: Option<WireGuardKey>) -> Result<()> {
        make_folder(&self.0)?;
        let (_lock, _signals) = (Lock::on_folder(&self.0)?, HeldSignals::hold());
        self.require_room_for(name, wireguard)?;
        self.revoke_record(name)?;
        self.record(name, wireguard)?;
        let (draft, path) = (self.0.join(DRAFT), self.key_file(name));
        // A draft that a crash has left can be a second name of a key in use, so it is not overwritten.
        remove(&draft)?;
        let linked = write_new(&draft, PRIVATE, key).and_then(|_| {
            fs::hard_link(&draft, &path).map_err(|cause| match cause.kind() {
                AlreadyExists => already_enrolled(&path),
                _ => Error::cannot("create", &path)(cause),
            })
        });
        drop(remove(&draft));
        linked.inspect_err(|_| drop(self.record(name, None)))?;
        sync_directory(&self.0)
    }

    /// Records the WireGuard public key of an enrolled device, or that it has none.
    pub fn set_wireguard_key(&self, name: &str, key: Option<WireGuardKey>) -> Result<()> {
        let _lock = self.exists().then(|| Lock::on_folder(&self.0)).transpose()?;
        if !self.is_enrolled(name)? {
            return Err(self.stranger(name));
        }
        // The key that another replaces may be a thief's.
        if let Some(key) = key.filter(|_| self.wireguard_key(name).ok() != Some(key)) {
            self.leftovers_with(key, name)?;
            self.revoke_record(name)?;
        }
        self.record(name, key)
    }

    /// Revokes a device's key, and overwrites its file. The folder stays, so that its server does not
    /// start to serve anyone.
    pub fn remove(&self, name: &str) -> Result<()> {
        let _lock = self.exists().then(|| Lock::on_folder(&self.0)).transpose()?;
        let (was_enrolled, _signals) = (self.is_enrolled(name)?, HeldSignals::hold());
        if was_enrolled {
            erase(&self.key_file(name))?;
            sync_directory(&self.0)?;
        }
        self.revoke_record(name)?;
        if was_enrolled { Ok(()) } else { Err(self.stranger(name)) }
    }

    fn is_enrolled(&self, name: &str) -> Result<bool> {
        let path = &self.key_file(name);
        optional(path.symlink_metadata().map_err(Error::cannot("look for", path)))
            .map(|found| found.is_some())
    }

    fn stranger(&self, name: &str) -> Error {
        Error::file(&self.0, format_args!("has no device named {}", quoted(name)))
            .advise("`mctiny peer list` shows the names")
    }

    /// Files a device's WireGuard key under its own digits, where each server that starts finds it and
    /// shuts it out. WireGuard's configuration may still have that peer.
    fn revoke_record(&self, name: &str) -> Result<()> {
        let Ok(Some(key)) = self.wireguard_key(name) else { return self.record(name, None) };
        let folder = &self.wireguard_folder();
        let path = &folder.join(name);
        fs::rename(path, folder.join(hex::encode(key.0))).map_err(Error::cannot("rename", path))?;
        sync_directory(folder)
    }

    fn record(&self, name: &str, key: Option<WireGuardKey>) -> Result<()> {
        let folder = &self.wireguard_folder();
        let path = &folder.join(name);
        let Some(key) = key else {
            return if remove(path)? { sync_directory(folder) } else { Ok(()) };
        };
        for leftover in self.leftovers_with(key, name)? {
            remove(&folder.join(leftover))?;
        }
        make_folder(folder)?;
        let write = |file: &_| new_file::write_durably(file, format!("{key}\n").as_bytes());
        new_file::replace(path, &folder.join(DRAFT), PRIVATE, write)
            .map_err(Error::cannot("write", path))?;
        sync_directory(folder)
    }

    /// The other names that this key is recorded under. It fails if one is an enrolled device's.
    fn leftovers_with(&self, key: WireGuardKey, own: &str) -> Result<Vec<String>> {
        let names = optional(names_in(&self.wireguard_folder()))?.unwrap_or_default();
        let mut leftovers = Vec::new();
        for name in names.iter().filter(|&name| name != own) {
            match self.wireguard_key(name) {
                Ok(Some(other)) if other == key && self.is_enrolled(name)? => {
                    let fault = format_args!("device {} has that WireGuard key", quoted(name));
                    return Err(Error::argument(fault).advise("give each device a key of its own"));
                }
                Ok(Some(other)) if other == key => leftovers.push(name.into()),
                Err(fault) if fault.io_kind().is_some() => return Err(fault),
                _ => {}
            }
        }
        Ok(leftovers)
    }
}

fn already_enrolled(path: &Path) -> Error {
    Error::file(path, "already exists")
        .advise("choose another name, or revoke that key first with `mctiny peer remove`")
}

fn make_folder(path: &Path) -> Result<()> {
    match make_directory(path, 0o700) {
        Ok(()) => sync_directory(parent(path)),
        Err(cause) if cause.kind() == AlreadyExists => Ok(()),
        Err(cause) => Err(Error::cannot("create", path)(cause)),
    }
}

/// Returns whether there was such a file.
fn remove(path: &Path) -> Result<bool> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == NotFound => Ok(false),
        removed => removed.map(|()| true).map_err(Error::cannot("remove", path)),
    }
}
