//! Following a directory of pre-shared keys, each named for its client.
//!
//! What is wrong with one file costs only that file. It keeps no other client out, and no removed
//! key in.

use super::clients::{ClientFile, Clients, MAX_CLIENTS, Version};
use super::event::Event;
use crate::escape::quoted;
use crate::permissions::require_unplanted;
use crate::psk::unless_it_may_be_a_key;
use crate::state::identity_files::list;
use crate::{Backend, Error, ErrorKind, PresharedKey, Result};
use mctiny_core::client_keys::{ClientKeys, id_of};
use mctiny_core::kernels::Hasher;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

type Id = [u8; 16];

const MAX_NAME_CHARACTERS: usize = 64;
/// How many of the skipped names a warning gives.
const NAMES_SHOWN: usize = 8;
/// A file system's clock may be this coarse, so a file that has just changed can change again and
/// keep its version.
const COARSEST_SECONDS: i128 = 2;

/// A client's name has no dot, blank or `~`, so no editor's or tool's name for a copy is one.
fn client_name(path: &Path) -> Option<&str> {
    let is_plain = |character: char| character.is_alphanumeric() || "-_".contains(character);
    let name = path.file_name()?.to_str()?;
    let is_plain = name.chars().all(is_plain) && name.chars().count() <= MAX_NAME_CHARACTERS;
    (is_plain && !name.eq_ignore_ascii_case("README")).then_some(name)
}

/// A file with a client's name.
struct Entry {
    file: ClientFile,
    created: SystemTime,
    written: Option<SystemTime>,
    key: Result<(Id, PresharedKey)>,
    warnings: Vec<Error>,
    /// Whether it need not be read again while it keeps its version.
    is_settled: bool,
}

struct Duplicate {
    id: Id,
    written: Option<SystemTime>,
    original: String,
}

pub struct ClientFiles {
    folder: PathBuf,
    hasher: Hasher,
    blinding: crate::Secret<16>,
    entries: BTreeMap<String, Entry>,
    served: BTreeMap<String, (Id, Option<Version>)>,
    /// The files that were refused for holding another client's key. Revoking that key must not put
    /// one of them in its place.
    copies: BTreeMap<String, Duplicate>,
    /// Why the directory is not served whole.
    folder_fault: Option<Error>,
    /// Why each file that has a client's name and is not served is refused.
    refusals: Vec<Error>,
    skipped: Option<Error>,
}

impl ClientFiles {
    pub fn new(folder: &Path, backend: Backend) -> Result<ClientFiles> {
        Ok(ClientFiles {
            folder: folder.into(),
            hasher: Hasher::new(backend)?,
            blinding: crate::random::secret()?,
            entries: BTreeMap::new(),
            served: BTreeMap::new(),
            copies: BTreeMap::new(),
            folder_fault: None,
            refusals: Vec::new(),
            skipped: None,
        })
    }

    /// Looks at the directory again, and has `publish` serve any other files than before. Only then does
    /// it report them. A client whose key is replaced is reported as removed, and then as added.
    pub fn reload(&mut self, publish: impl FnOnce(&mut Self), report: impl Fn(Event)) {
        self.scan();
        let served = self.choose();
        let old = &std::mem::replace(&mut self.served, served);
        if *old != self.served {
            publish(self);
        }
        let new = &self.served;
        let differs =
            |name: &&String| old.get(*name).map(|it| it.0) != new.get(*name).map(|it| it.0);
        old.keys().filter(differs).for_each(|name| report(Event::ClientRemoved(name)));
        new.keys().filter(differs).for_each(|name| report(Event::ClientAdded(name)));
    }

    pub fn clients(&mut self) -> Arc<Clients> {
        let served = || self.served.keys().map(|name| &self.entries[name]);
        let keys = served().filter_map(|entry| Some(entry.key.as_ref().ok()?.1.key()));
        let keys = Arc::new(ClientKeys::new(
            &Vec::from_iter(keys),
            self.blinding.expose(),
            &mut self.hasher,
        ));
        Arc::new(Clients { keys, files: served().map(|entry| entry.file.clone()).collect() })
    }

    pub fn names(&self) -> Vec<String> {
        self.served.keys().cloned().collect()
    }

    /// What is not served, and why.
    pub fn faults(&self) -> impl Iterator<Item = &Error> {
        self.folder_fault.iter().chain(&self.refusals)
    }

    /// The faults, and lesser matters.
    pub fn warnings(&self) -> Vec<Error> {
        let lesser = self.entries.values().flat_map(|entry| &entry.warnings);
        self.faults().chain(&self.skipped).chain(lesser).cloned().collect()
    }

    /// What a server does not start on: a fault of the directory, or one of rights that leaves no
    /// client at all.
    pub fn reason_not_to_start(&self) -> Option<Error> {
        let of_rights = self.refusals.iter().find(|fault| fault.kind() == ErrorKind::Permission);
        self.folder_fault.as_ref().or(of_rights.filter(|_| self.served.is_empty())).cloned()
    }

    /// Brings the entries up to date. Without a listing, it still sees what became of the known files.
    fn scan(&mut self) {
        let listed = list(&self.folder);
        self.folder_fault = listed.as_ref().err().map(|fault| {
            unless_it_may_be_a_key(&self.folder, "list the directory of pre-shared keys", fault)
        });
        let mut known = std::mem::take(&mut self.entries);
        let known_paths = known.keys().map(|name| self.folder.join(name));
        let mut paths = listed.unwrap_or_else(|_| known_paths.filter(|it| it.exists()).collect());
        paths.sort();
        let mut skipped = Vec::new();
        for path in &paths {
            let Some(name) = client_name(path).filter(|_| !path.is_dir()) else {
                skipped.extend(path.file_name());
                continue;
            };
            let entry = match known.remove(name).filter(|old| old.file.is_current()) {
                Some(old) if old.is_settled => old,
                old => {
                    let new = self.read(name, path);
                    old.filter(|_| new.key.as_ref().is_err_and(Error::is_shortage)).unwrap_or(new)
                }
            };
            self.entries.insert(name.to_owned(), entry);
        }
        self.skipped = (!skipped.is_empty()).then(|| {
            let mut shown: Vec<_> = skipped.iter().take(NAMES_SHOWN).map(quoted).collect();
            let more = skipped.len() - shown.len();
            shown.extend((more > 0).then(|| format!("and {more} more")));
            Error::new(format_args!("skipping {} in {}", shown.join(", "), quoted(&self.folder)))
                .advise(format_args!(
                    "a client's key is a file whose name has up to {MAX_NAME_CHARACTERS} letters, \
                     digits, `-` and `_`, and is not README"
                ))
        });
    }

    fn read(&mut self, name: &str, path: &Path) -> Entry {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let c_path = CString::new(path.to_owned().into_os_string().into_vec()).unwrap_or_default();
        let (version, mut warnings) = (Version::of(&c_path), Vec::new());
        let key = PresharedKey::read(path, |warning| warnings.push(warning));
        let key = key.and_then(|key| require_unplanted(path, None).map(|()| key));
        let key = key.map(|key| (*id_of(&mut self.hasher, key.key()).expose(), key));
        let found = path.metadata().ok();
        let written = found.as_ref().and_then(|found| found.modified().ok());
        let created = found.and_then(|found| found.created().ok()).or(written);
        Entry {
            // A refusal by the system may pass while the file stays as it is.
            is_settled: !key.as_ref().is_err_and(|fault| fault.io_kind().is_some())
                && version
                    .is_some_and(|it| (i128::from(now) - it.changed[0]).abs() > COARSEST_SECONDS),
            file: ClientFile { name: name.into(), path: c_path, version },
            created: created.unwrap_or(UNIX_EPOCH),
            written,
            key,
            warnings,
        }
    }

    /// Decides which files are served. Where not all can be, the newcomer is refused.
    fn choose(&mut self) -> BTreeMap<String, (Id, Option<Version>)> {
        self.refusals =
            self.entries.values().filter_map(|it| it.key.as_ref().err()).cloned().collect();
        self.copies.retain(|name, copy| {
            self.entries.get(name).is_some_and(|entry| match &entry.key {
                Ok((id, _)) => (*id, entry.written) == (copy.id, copy.written),
                Err(_) => true,
            })
        });
        let others = self.entries.iter().filter(|(name, _)| !self.copies.contains_key(*name));
        let valid = others.filter_map(|(name, entry)| {
            let id = entry.key.as_ref().ok()?.0;
            let is_new = self.served.get(name).is_none_or(|served| served.0 != id);
            Some((is_new, entry.created, name, id))
        });
        let (mut valid, mut holders, mut surplus) = (Vec::from_iter(valid), BTreeMap::new(), 0);
        valid.sort();
        for (.., name, id) in valid {
            if let Some(original) = holders.get(&id).map(ToString::to_string) {
                let written = self.entries[name].written;
                self.copies.insert(name.clone(), Duplicate { id, written, original });
            } else if holders.len() < MAX_CLIENTS {
                holders.insert(id, name);
            } else {
                surplus += 1;
            }
        }
        for (name, Duplicate { id, original, .. }) in &self.copies {
            let (fault, advice) = match holders.get(id) {
                Some(holder) => (
                    format!("holds the same key as {}, and is not served", quoted(holder)),
                    "delete it, or give each client a key of its own",
                ),
                None => (
                    format!("holds the key that {} had, and is not served", quoted(original)),
                    "delete it before a restart, which would serve it, or `touch` it to serve it now",
                ),
            };
            self.refusals.push(Error::file(&self.folder.join(name), fault).advise(advice));
        }
        if surplus > 0 {
            let count = MAX_CLIENTS + surplus;
            let fault = format_args!("holds {count} keys, and the most is {MAX_CLIENTS}");
            self.folder_fault = Some(Error::file(&self.folder, fault).advise("remove some"));
        }
        let served =
            |(id, name): (Id, &String)| (name.clone(), (id, self.entries[name].file.version));
        holders.into_iter().map(served).collect()
    }
}
