//! Replacing the oldest cookie key with a new current one.

use super::durable::{Readers, parent, sync_directory, write_new};
use super::{CookieFiles, Rotation, Settings, StateDir, settings};
use crate::error::optional;
use crate::params::COOKIE_KEY_WINDOW;
use crate::{Backend, Error, Result, random, small_file};
use mctiny_core::cookie_keys::CookieKey;
use mctiny_core::kernels::Hasher;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

/// The digits of a count and a line end fit in this.
const MAX_COUNT_BYTES: usize = 32;

/// Rotates the cookie key of `state` once, waiting for any rotation that is under way. `warn`
/// gets what the operator should know, but is no reason to keep an old key alive.
///
/// The directory is usable after each step, and a failure for lack of space changes nothing.
pub fn rotate(state: &StateDir, backend: Backend, mut warn: impl FnMut(Error)) -> Result<()> {
    let settings = Settings::read(state)?;
    let _lock = lock(&state.lock())?;
    let rotation = settings.map(|settings| settings.rotation);
    let key = next_key(state, rotation, &mut Hasher::new(backend)?, &mut warn)?;
    // The authors' directories get no files of ours, which would make their settings look lost.
    let count = settings.map(|_| next_count(&state.rotation_count(), key.slot(), &mut warn));

    remove_drafts(state)?;
    install(state, &key, count).inspect_err(|_| drop(remove_drafts(state)))?;
    strays(state).for_each(warn);
    Ok(())
}

/// A warning for each file among the cookie keys that no rotation replaces, such as an editor's
/// backup or what an interrupted copy left. The authors' tool deletes them, but they are not ours.
fn strays(state: &StateDir) -> impl Iterator<Item = Error> {
    let slots = (0..COOKIE_KEY_WINDOW).map(|slot| state.cookie_key(slot));
    let known: Vec<_> = slots.chain([state.latest(), state.lock()]).collect();
    let entries = fs::read_dir(state.cookie_keys()).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(move |path| !known.contains(path)).map(|path| {
        Error::file(&path, "is never rotated, so a cookie key in it is never erased")
            .advise("delete it, or move it out of that folder")
    })
}

/// Takes the lock that the authors' tool takes too.
fn lock(path: &Path) -> Result<File> {
    match write_new(path, Readers::Owner, b"") {
        Err(error) if error.io_kind() != Some(ErrorKind::AlreadyExists) => return Err(error),
        _ => {}
    }
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let file = File::options().write(true).custom_flags(flags).open(path);
    file.and_then(|file| file.lock().map(|()| file)).map_err(Error::cannot("lock", path))
}

/// `rotation` is `None` for a directory without settings.
fn next_key(
    state: &StateDir,
    rotation: Option<Rotation>,
    hasher: &mut Hasher,
    warn: &mut impl FnMut(Error),
) -> Result<CookieKey> {
    let files = CookieFiles::read(state);
    if rotation == Some(Rotation::Fresh) {
        let latest = state.latest();
        if latest.symlink_metadata().is_err_and(|cause| cause.kind() == ErrorKind::NotFound) {
            warn(Error::file(&latest, "was missing, so the cookie keys start again at slot 0"));
            return Ok(CookieKey::first(&random::secret()?));
        }
        files.unwanted_chain(state, hasher).into_iter().for_each(warn);
        return Ok(files.current?.rotate_fresh(&random::secret()?));
    }
    let chained = files.is_chained(hasher);
    let current = files.current?;
    // The keys themselves show whether a directory without settings is one of the authors'.
    match (rotation, chained) {
        (None, Some(false)) => {
            let fault = "is missing, and the cookie keys so far are not a hash chain";
            return Err(Error::file(&state.settings(), fault).advise(settings::ADVICE));
        }
        (None, None) => warn(Error::file(
            &state.0,
            "has no settings, so it rotates by the hash chain: any one key gives all later ones",
        )),
        _ => {}
    }
    Ok(current.rotate_chain(hasher))
}

/// The count after a rotation into `slot`. The slot is the count modulo the window, which makes
/// up for as many as seven rotations that were killed before counting, or were not ours.
fn next_count(path: &Path, slot: usize, warn: &mut impl FnMut(Error)) -> u64 {
    let parse = |bytes: &[u8]| str::from_utf8(bytes).ok()?.trim().parse::<u64>().ok();
    let window = COOKIE_KEY_WINDOW as u64;
    let next = small_file::read(path, MAX_COUNT_BYTES).and_then(|head| {
        let stored = parse(&head.bytes)
            .filter(|&count| head.bytes.len() <= MAX_COUNT_BYTES && count <= u64::MAX - window);
        let least = stored.ok_or_else(|| Error::file(path, "does not hold a count"))? + 1;
        Ok(least + (window + slot as u64 - least % window) % window)
    });
    next.unwrap_or_else(|fault| {
        warn(fault.advise("the count starts again"));
        slot as u64
    })
}

fn install(state: &StateDir, key: &CookieKey, count: Option<u64>) -> Result<()> {
    let (slot, latest) = (state.cookie_key(key.slot()), state.latest());
    write_new(&draft(&slot), Readers::Owner, key.to_bytes().expose())?;
    let link = latest_draft(state);
    symlink(key.slot().to_string(), &link).map_err(Error::cannot("create", &link))?;
    let counter = state.rotation_count();
    if let Some(count) = count {
        write_new(&draft(&counter), Readers::Owner, format!("{count}\n").as_bytes())?;
    }

    // Each step reaches the disk before the next, so `latest` never names a key that a crash lost.
    replace(&draft(&slot), &slot)?;
    replace(&link, &latest)?;
    count.map_or(Ok(()), |_| replace(&draft(&counter), &counter))
}

fn replace(draft: &Path, path: &Path) -> Result<()> {
    fs::rename(draft, path).map_err(Error::cannot("replace", path))?;
    sync_directory(parent(path))
}

/// Drafts have the names that the authors' tool uses, so that each clears away the other's.
fn draft(path: &Path) -> PathBuf {
    path.with_extension("tmp")
}

fn latest_draft(state: &StateDir) -> PathBuf {
    state.cookie_keys().join("latest-tmp")
}

/// Removes what a killed rotation can leave.
fn remove_drafts(state: &StateDir) -> Result<()> {
    let slots = (0..COOKIE_KEY_WINDOW).map(|slot| draft(&state.cookie_key(slot)));
    for path in slots.chain([latest_draft(state), draft(&state.rotation_count())]) {
        optional(fs::remove_file(&path).map_err(Error::cannot("remove", &path)))?;
    }
    Ok(())
}
