//! Adding and removing an identity. A server sees each change as one rename of the secret key, which
//! has a hidden name before it comes and after it goes. The next change clears up after a crash.

use super::cookie_files::{Caller, CookieStore};
use super::identity_check::load_one;
use super::identity_files::list;
use super::identity_list::IdentityList;
use super::install::erase;
use super::lock::Lock;
use super::{Settings, StateDir};
use crate::held_signals::HeldSignals;
use crate::identity::keys::SecretIdentity;
use crate::key_file::read::hash_in_name;
use crate::new_file::{PRIVATE, PUBLIC, make_directory, parent, sync_directory, write_new};
use crate::params::HASH_BYTES;
use crate::{Backend, Error, Params, Result, Suite};
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

type Hash = [u8; HASH_BYTES];

/// What comes before the hash in a hidden name.
const COMING: &str = ".coming-";
const GOING: &str = ".going-";
/// Of a file that is too long for a key, only this much is overwritten.
const MAX_OVERWRITTEN: u64 = 1 << 20;

/// Makes a further identity of the directory's set, and returns its hash and that set.
pub fn add(
    state: &StateDir,
    suite: Suite,
    backend: Backend,
    mut warn: impl FnMut(Error),
) -> Result<(Hash, &'static Params)> {
    let _lock = Lock::on_folder(&state.long_term_keys())?;
    let params = match Settings::read(state)? {
        Some(settings) => settings.params,
        None => IdentityList::read(state, &mut warn)?.params,
    };
    clear_up(state, backend, &mut warn)?;
    let (public_key, secret_key) = SecretIdentity::generate(params, suite)?;
    let (hash, _signals) = (public_key.hash(), HeldSignals::hold());
    let [secret, public] = paths(state, "", &hash);
    let [secret_draft, public_draft] = paths(state, COMING, &hash);
    let write = || {
        if !state.public().exists() {
            make_directory(&state.public(), 0o755)
                .map_err(Error::cannot("create", &state.public()))?;
        }
        write_new(&secret_draft, PRIVATE, &secret_key.to_bytes())?;
        sync_directory(&state.long_term_keys())?;
        write_new(&public_draft, PUBLIC, &public_key.to_bytes())?;
        rename(&public_draft, &public)?;
        rename(&secret_draft, &secret)
    };
    write().inspect_err(|_| drop(clear_up(state, backend, &mut warn)))?;
    Ok((hash, params))
}

/// Removes an identity, and ends every session. It refuses to leave no identity that can be served.
pub fn remove(
    state: &StateDir,
    hash: &Hash,
    backend: Backend,
    mut warn: impl FnMut(Error),
) -> Result<()> {
    let _lock = Lock::on_folder(&state.long_term_keys())?;
    let (settings, files) = (Settings::read(state)?, list(&state.long_term_keys())?);
    let (own, others): (Vec<_>, Vec<_>) =
        files.iter().partition(|path| hash_in_name(path) == Some(*hash));
    let [going, _] = paths(state, GOING, hash);
    if own.is_empty() && going.symlink_metadata().is_err() {
        return Err(IdentityList::read(state, &mut warn)?.stranger(state, hash));
    }
    let params = settings.map(|it| it.params);
    if !own.is_empty() {
        if !others.iter().any(|path| load_one(state, path, params, &mut warn).is_ok()) {
            return Err(Error::file(&state.0, "has no other identity that can be served")
                .advise("make the next one first, with `mctiny identity add`"));
        }
        CookieStore::new(state, settings, backend, Caller::Command)?
            .require_room_to_end_sessions()?;
    }
    for path in own {
        destroy(&going, &mut warn)?;
        rename(path, &going)?;
    }
    clear_up(state, backend, &mut warn).map_err(|fault| {
        fault.note("the identity is no longer served; run this again to finish its removal")
    })
}

/// Finishes each removal, and undoes each addition, that has a hidden secret key.
fn clear_up(state: &StateDir, backend: Backend, warn: &mut impl FnMut(Error)) -> Result<()> {
    let folder = &state.long_term_keys();
    for entry in folder.read_dir().map_err(Error::cannot("list", folder))? {
        let name = entry.map_err(Error::cannot("list", folder))?.file_name();
        let hidden = [COMING, GOING].into_iter().find_map(|prefix| {
            Some((prefix, hash_in_name(name.to_str()?.strip_prefix(prefix)?.as_ref())?))
        });
        let Some((prefix, hash)) = hidden else { continue };
        let ([secret, public], [hidden, draft]) =
            (paths(state, "", &hash), paths(state, prefix, &hash));
        if prefix == GOING {
            CookieStore::new(state, Settings::read(state)?, backend, Caller::Command)?
                .end_sessions(&mut *warn)?;
        }
        erase(&draft)?;
        // It may have been restored since. A public key needs no overwriting, and may be open.
        if !secret.exists() && public.symlink_metadata().is_ok() {
            fs::remove_file(&public).map_err(Error::cannot("remove", &public))?;
        }
        destroy(&hidden, warn)?;
    }
    Ok(())
}

/// Those of the secret key and the public key.
fn paths(state: &StateDir, prefix: &str, hash: &Hash) -> [PathBuf; 2] {
    let name = format!("{prefix}{}", hex::encode(hash));
    [state.long_term_keys(), state.public()].map(|folder| folder.join(&name))
}

fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).map_err(Error::cannot("rename", from))?;
    sync_directory(parent(to))
}

/// Overwrites a file if there is one, and then removes it. A link's target is not ours to destroy.
fn destroy(path: &Path, warn: &mut impl FnMut(Error)) -> Result<()> {
    let Ok(found) = path.symlink_metadata() else { return Ok(()) };
    let overwrite = || {
        fs::set_permissions(path, Permissions::from_mode(PRIVATE))?;
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let mut file = File::options().write(true).custom_flags(flags).open(path)?;
        io::copy(&mut io::repeat(0).take(found.len().min(MAX_OVERWRITTEN)), &mut file)?;
        file.sync_data()
    };
    if let Ok(target) = path.read_link() {
        let fault = "was only linked to, so it still holds the secret key";
        warn(Error::file(&parent(path).join(target), fault).advise("destroy it yourself"));
    } else if let Some(Err(cause)) = found.is_file().then(overwrite) {
        warn(Error::cannot("overwrite", path)(cause).note("the disk may keep the secret key"));
    }
    fs::remove_file(path).map_err(Error::cannot("remove", path))?;
    sync_directory(parent(path))
}
