//! Making a state directory.

use super::cookie_folder::NewFolder;
use super::count::{Count, Stamp, unix_seconds};
use super::install::erase;
use super::staging::{Staging, already_exists};
use super::{CookiePlace, LATEST, Rotation, Settings, StateDir};
use crate::identity::SecretIdentity;
use crate::new_file::{PRIVATE, PUBLIC, make_directory, parent, sync_directory, write_new};
use crate::{Backend, Error, Result, Suite, random};
use mctiny_core::cookie_keys::CookieKey;
use mctiny_core::kernels::Hasher;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf, absolute};
use std::time::SystemTime;

/// Makes a state directory with a new identity at `path`, which must not exist, and returns the
/// path of the public key. The directory appears whole or not at all.
///
/// `mctiny master` uses [`Suite::Hybrid`] and [`CookiePlace::Memory`]. So should a program, unless the
/// directory is thrown away or is in memory as a whole.
pub fn create(
    suite: Suite,
    path: &Path,
    settings: &Settings,
    place: &CookiePlace,
) -> Result<PathBuf> {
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
    let outside = match place {
        CookiePlace::Memory => Some(NewFolder::in_memory()?),
        CookiePlace::Folder(folder) => chosen_folder(folder, &target)?,
        CookiePlace::Inside => None,
    };
    let mut folders =
        vec![(state.public(), 0o755), (state.secret(), 0o700), (state.long_term_keys(), 0o700)];
    folders.extend(outside.is_none().then(|| (state.cookie_keys(), 0o700)));
    for (folder, mode) in &folders {
        make_directory(folder, *mode).map_err(Error::cannot("create", folder))?;
    }
    write_new(&state.public().join(&key_name), PUBLIC, &public_key.to_bytes())?;
    write_new(&state.settings(), PRIVATE, settings.to_string().as_bytes())?;
    write_new(&state.rotation_count(), PRIVATE, count.to_string().as_bytes())?;
    let link = |to: &Path, name: &Path| symlink(to, name).map_err(Error::cannot("create", name));
    let keys = outside.as_ref().map_or_else(|| state.cookie_keys(), |folder| folder.path.clone());
    if outside.is_some() {
        link(&keys, &state.cookie_keys())?;
    }
    // Of several runs with one folder, only the one that makes this link gets any further.
    let slot = PathBuf::from(cookie_key.slot().to_string());
    let (latest, first) = (keys.join(LATEST), keys.join(&slot));
    link(&slot, &latest)?;
    let finish = || {
        // The secrets go last, so that a kill has the least time in which to strand them.
        write_new(&first, PRIVATE, cookie_key.to_bytes().expose())?;
        write_new(&state.long_term_keys().join(&key_name), PRIVATE, &secret_key.to_bytes())?;
        folders
            .iter()
            .map(|(folder, _)| folder)
            .chain([&keys])
            .try_for_each(|it| sync_directory(it))?;
        staging.publish(&target)
    };
    finish().inspect_err(|_| drop([erase(&first), erase(&latest)]))?;
    outside.map(NewFolder::keep);
    Ok(StateDir(path.to_owned()).public().join(key_name))
}

/// `None` if `folder` is the place that the layout of `state` has for the cookie keys.
fn chosen_folder(folder: &Path, state: &Path) -> Result<Option<NewFolder>> {
    let whole = |path: &Path| absolute(path).map_err(Error::cannot("find", path));
    let (folder, state) = (whole(folder)?, StateDir(whole(state)?));
    if folder == state.cookie_keys() {
        return Ok(None);
    }
    if folder.starts_with(&state.0) {
        return Err(Error::file(&folder, "is inside the new state directory")
            .advise("give a folder outside it, or its secret/temporary-cookie-keys"));
    }
    NewFolder::at(folder).map(Some)
}
