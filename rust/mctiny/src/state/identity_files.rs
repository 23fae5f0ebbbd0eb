//! Following the folder of long-term keys, and loading only what has changed.

use super::StateDir;
use super::identities::LongTermKeys;
use super::identity_check::load_one;
use super::public_file::PublicFile;
use crate::identity::keys::PreparedIdentity;
use crate::key_file::read::hash_in_name;
use crate::params::HASH_BYTES;
use crate::{Backend, Error, Params, Result, memory};
use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind::NotFound;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The inode, length and time of the last change of a secret key, and of its public key.
type Version = [Option<(u64, u64, i64, i64)>; 2];

#[derive(Default)]
struct Entry {
    /// That of the files when they were last loaded.
    version: Option<Version>,
    key: Option<Result<([u8; HASH_BYTES], Arc<PreparedIdentity>)>>,
    public: Option<Arc<PublicFile>>,
}

pub(crate) struct IdentityFiles {
    state: StateDir,
    /// `None` until the first key of a directory without settings has told it.
    params: Option<&'static Params>,
    backend: Backend,
    entries: BTreeMap<PathBuf, Entry>,
}

impl IdentityFiles {
    pub fn new(
        state: &StateDir,
        params: Option<&'static Params>,
        backend: Backend,
    ) -> IdentityFiles {
        IdentityFiles { state: state.clone(), params, backend, entries: BTreeMap::new() }
    }

    /// Notes which files have come and gone. Hidden ones, which copying tools leave, do not count.
    /// A folder that cannot be listed just now changes nothing, unless it is gone.
    pub fn scan(&mut self) -> Result<()> {
        let listed = list(&self.state.long_term_keys());
        let paths = match &listed {
            Ok(paths) => &paths[..],
            Err(fault) if fault.is_not_found() => &[],
            Err(fault) => return Err(fault.clone()),
        };
        let mut old = std::mem::take(&mut self.entries);
        let entry = |path: &PathBuf| (path.clone(), old.remove(path).unwrap_or_default());
        self.entries = paths.iter().map(entry).collect();
        listed.map(drop)
    }

    /// Loads and checks each key whose files are new or have changed.
    pub fn load_changed(&mut self, warn: &mut impl FnMut(Error)) {
        for (path, entry) in &mut self.entries {
            let public = self.state.public().join(path.file_name().unwrap_or_default());
            let version = Some([path, &public].map(|path| {
                let found = fs::metadata(path).ok()?;
                Some((found.ino(), found.len(), found.ctime(), found.ctime_nsec()))
            }));
            if entry.version == version {
                continue;
            }
            let mut public = None;
            let key = memory::sparing_the_heap(|| load_one(&self.state, path, self.params, warn));
            let key = key.map(|(params, hash, key)| {
                public = PublicFile::open(&self.state.public().join(hex::encode(hash)), params);
                self.params = Some(params);
                (hash, Arc::new(key.prepare(self.backend)))
            });
            // It has been removed since the scan, which is no fault.
            if key.is_err() && path.symlink_metadata().is_err_and(|it| it.kind() == NotFound) {
                *entry = Entry::default();
                continue;
            }
            // A refusal by the system may pass while the files stay as they are.
            let lasts = !key.as_ref().is_err_and(|fault| fault.io_kind().is_some());
            let advice = "restore the file from a backup, or move it away";
            let key = Some(key.map_err(|fault| fault.advise(advice)));
            *entry =
                Entry { version: version.filter(|_| lasts), key, public: public.map(Arc::new) };
        }
    }

    /// The set of the keys, if it is known.
    pub fn params(&self) -> Option<&'static Params> {
        self.params
    }

    /// The keys that are valid.
    pub fn keys(&self, params: &'static Params) -> LongTermKeys {
        let keys = self.entries.values().filter_map(|entry| entry.key.clone()?.ok());
        let mut keys = LongTermKeys::new(params, keys.collect());
        let public =
            |entry: &Entry| Some((entry.key.as_ref()?.as_ref().ok()?.0, entry.public.clone()?));
        keys.public = self.entries.values().filter_map(public).collect();
        keys
    }

    /// Why each of the others is refused, or that there is no key.
    pub fn faults(&self) -> impl Iterator<Item = Error> {
        let none = self.entries.values().all(|entry| entry.key.is_none()).then(|| {
            Error::key(&self.state.long_term_keys(), "holds no secret key")
                .advise("restore one from a backup, or start anew with `mctiny master`")
        });
        self.entries.values().filter_map(|entry| entry.key.clone()?.err()).chain(none)
    }

    /// A warning for each public key whose secret key is missing.
    pub fn orphans(&self) -> impl Iterator<Item = Error> {
        let known: Vec<_> = self.entries.keys().filter_map(|path| hash_in_name(path)).collect();
        let public = list(&self.state.public()).into_iter().flatten();
        let hashes = public.filter_map(|path| hash_in_name(&path));
        hashes.filter(move |hash| !known.contains(hash)).map(|hash| {
            let path = self.state.long_term_keys().join(hex::encode(hash));
            Error::key(&path, "is missing, so that identity is not served")
                .advise("restore it, or delete its public key too")
        })
    }
}

#[cfg(feature = "testing")]
impl LongTermKeys {
    /// Loads every key of `state`, as a server does, and fails if any is bad.
    pub fn load(
        state: &StateDir,
        params: Option<&'static Params>,
        mut warn: impl FnMut(Error),
    ) -> Result<Self> {
        let mut files = IdentityFiles::new(state, params, Backend::best());
        files.scan()?;
        files.load_changed(&mut warn);
        files.faults().next().map_or_else(|| Ok(files.keys(files.params.expect("a key's"))), Err)
    }
}

/// What a folder holds, but for hidden files.
pub(crate) fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).map_err(Error::cannot("list", folder))? {
        let entry = entry.map_err(Error::cannot("list", folder))?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::{CookiePlace, Rotation, Settings, create};

    #[test]
    fn a_key_that_goes_between_the_scan_and_its_loading_is_no_fault() {
        let folder = tempfile::tempdir().unwrap();
        let state = StateDir(folder.path().into());
        let [gone, dangling] = ["00", "11"].map(|it| state.long_term_keys().join(it.repeat(32)));
        fs::create_dir_all(state.long_term_keys()).and(fs::write(&gone, "")).unwrap();
        std::os::unix::fs::symlink("nowhere", &dangling).unwrap();
        let mut files = IdentityFiles::new(&state, None, Backend::best());
        files.scan().unwrap();
        fs::remove_file(gone).unwrap();
        files.load_changed(&mut |fault| panic!("{fault}"));
        let [fault] = Vec::from_iter(files.faults()).try_into().unwrap();
        assert!(fault.to_string().contains(dangling.to_str().unwrap()));
    }

    #[test]
    fn a_key_decapsulates_on_the_back_end_that_the_server_was_given() {
        let (folder, params) = (tempfile::tempdir().unwrap(), &crate::params::SETS[0]);
        let path = folder.path().join("state");
        let settings = Settings { params, rotation: Rotation::Fresh };
        create(crate::Suite::Plain, &path, &settings, &CookiePlace::Inside).unwrap();
        let state = StateDir::open(&path).unwrap();
        for backend in Backend::available() {
            let mut files = IdentityFiles::new(&state, Some(params), backend);
            files.scan().unwrap();
            files.load_changed(&mut |fault| panic!("{fault}"));
            let (_, key) = files.entries.into_values().next().unwrap().key.unwrap().unwrap();
            assert_eq!(key.mceliece.backend() == Backend::Avx2, backend == Backend::Avx2);
        }
    }
}
