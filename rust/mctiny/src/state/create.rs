//! Making a state directory.

use super::count::{Count, Stamp, unix_seconds};
use super::durable::{Readers, make_directory, parent, sync_directory, write_new};
use super::staging::{Staging, already_exists};
use super::{Rotation, Settings, StateDir};
use crate::identity::SecretIdentity;
use crate::{Backend, Error, Result, Suite, random};
use mctiny_core::cookie_keys::CookieKey;
use mctiny_core::kernels::Hasher;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// [`create_for`] the plain suite.
pub fn create(path: &Path, settings: &Settings) -> Result<PathBuf> {
    create_for(Suite::Plain, path, settings)
}

/// Makes a state directory with a new identity at `path`, which must not exist, and returns the
/// path of the public key. The directory appears whole or not at all.
pub fn create_for(suite: Suite, path: &Path, settings: &Settings) -> Result<PathBuf> {
    // Only the final rename decides, but this spares the wait for a key.
    if path.symlink_metadata().is_ok() {
        return Err(already_exists(path));
    }
    let name = path.file_name().ok_or_else(|| Error::file(path, "cannot name a new directory"))?;
    let target = parent(path).join(name);

    // Most of the time goes here, while there is nothing on the disk to leave behind.
    let (public_key, secret_key) = SecretIdentity::generate(settings.params, suite)?;
    let key_name = hex::encode(public_key.hash());
    let cookie_key = CookieKey::first(&random::secret()?);

    let (seconds, mut hasher) = (unix_seconds(SystemTime::now()), Hasher::new(Backend::best())?);
    let is_chain = settings.rotation == Rotation::Chain;
    let count =
        Count { number: 0, stamp: is_chain.then(|| Stamp::new(&cookie_key, seconds, &mut hasher)) };

    let staging = Staging::beside(&target)?;
    let state = StateDir(staging.path().to_owned());
    let folders = [
        (state.public(), Readers::All),
        (state.secret(), Readers::Owner),
        (state.long_term_keys(), Readers::Owner),
        (state.cookie_keys(), Readers::Owner),
    ];
    for (folder, readers) in &folders {
        make_directory(folder, *readers).map_err(Error::cannot("create", folder))?;
    }
    write_new(&state.public().join(&key_name), Readers::All, &public_key.to_bytes())?;
    write_new(&state.settings(), Readers::Owner, settings.to_string().as_bytes())?;
    write_new(&state.rotation_count(), Readers::Owner, count.to_string().as_bytes())?;
    let (slot, latest) = (cookie_key.slot(), state.latest());
    symlink(slot.to_string(), &latest).map_err(Error::cannot("create", &latest))?;
    // The secrets go last, so that a kill has the least time in which to strand them.
    write_new(&state.cookie_key(slot), Readers::Owner, cookie_key.to_bytes().expose())?;
    write_new(&state.long_term_keys().join(&key_name), Readers::Owner, &secret_key.to_bytes())?;
    for (folder, _) in &folders {
        sync_directory(folder)?;
    }
    staging.publish(&target)?;
    Ok(StateDir(path.to_owned()).public().join(key_name))
}
