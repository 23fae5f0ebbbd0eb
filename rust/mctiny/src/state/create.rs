//! Making a state directory.

use super::cookie_folder::NewFolder;
use super::count::{Count, Stamp, unix_seconds};
use super::dir::LATEST;
use super::install::erase;
use super::staging::{Staging, already_exists};
use super::{CookiePlace, Rotation, Settings, StateDir};
use crate::fingerprint::Fingerprint;
use crate::identity::keys::SecretIdentity;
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

    let key = Fingerprint::of_cookie_key(&cookie_key, &mut Hasher::new(Backend::best())?);
    let stamp = Stamp { seconds: unix_seconds(SystemTime::now()), key };
    let stamp = (settings.rotation == Rotation::Chain).then_some(stamp);

    let staging = Staging::beside(&target)?;
    let state = StateDir(staging.path().to_owned());
    let outside = match place {
        CookiePlace::Memory => Some(NewFolder::in_memory()?),
        CookiePlace::Folder(folder) => chosen_folder(folder, &target)?,
        CookiePlace::Inside => None,
    };
    let keys = outside.as_ref().map_or_else(|| state.cookie_keys(), |folder| folder.path.clone());
    let folders =
        [(state.public(), 0o755), (state.secret(), 0o700), (state.long_term_keys(), 0o700)];
    let make =
        |path: &Path, mode| make_directory(path, mode).map_err(Error::cannot("create", path));
    folders.iter().try_for_each(|(folder, mode)| make(folder, *mode))?;
    write_new(&state.public().join(&key_name), PUBLIC, &public_key.to_bytes())?;
    write_new(&state.settings(), PRIVATE, settings.to_string().as_bytes())?;
    Count { number: 0, stamp }.write(&state)?;
    let link = |to: &Path, name: &Path| symlink(to, name).map_err(Error::cannot("create", name));
    if outside.is_some() { link(&keys, &state.cookie_keys()) } else { make(&keys, 0o700) }?;
    // Of several runs with one folder, only the one that makes this link gets any further.
    let slot = PathBuf::from(cookie_key.slot().to_string());
    let (latest, first) = (keys.join(LATEST), keys.join(&slot));
    link(&slot, &latest)?;
    let finish = || {
        // The secrets go last, so that a kill has the least time in which to strand them.
        write_new(&first, PRIVATE, cookie_key.to_bytes().expose())?;
        write_new(&state.long_term_keys().join(&key_name), PRIVATE, &secret_key.to_bytes())?;
        folders.iter().try_for_each(|(folder, _)| sync_directory(folder))?;
        sync_directory(&keys)?;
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
