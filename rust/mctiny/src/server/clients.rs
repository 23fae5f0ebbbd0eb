//! A directory of pre-shared keys, each named for its client.

use crate::state::list;
use crate::text::quoted;
use crate::{Backend, Error, PresharedKey, Result};
use mctiny_core::kernels::Hasher;
use mctiny_core::members::{Members, id_of};
use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The most keys in a directory. Each is tried on every query 0.
pub const MAX_CLIENTS: usize = 1024;
/// So many such trials cost about as much as a decapsulation.
const TRIALS_PER_DECAPSULATION: usize = 128;

/// A file's inode, length and time of last writing.
type Version = Option<[i128; 4]>;

/// It does not allocate, so a worker can ask.
fn version(path: &CStr) -> Version {
    let file = rustix::fs::stat(path).ok()?;
    Some([file.st_ino.into(), file.st_size.into(), file.st_mtime.into(), file.st_mtime_nsec.into()])
}

#[derive(Clone, PartialEq)]
struct File {
    path: CString,
    version: Version,
}

impl File {
    fn path(&self) -> &Path {
        Path::new(std::ffi::OsStr::from_bytes(self.path.as_bytes()))
    }
}

/// The valid keys of a directory at one time.
pub struct Clients {
    pub members: Arc<Members>,
    /// In the members' order.
    files: Vec<(String, File)>,
}

impl Clients {
    pub fn name(&self, client: usize) -> &str {
        &self.files[client].0
    }

    /// Whether the client's file is still the one that was read.
    pub fn is_current(&self, client: usize) -> bool {
        let file = &self.files[client].1;
        file.version.is_some() && version(&file.path) == file.version
    }

    /// What one query 0 costs, in decapsulations.
    pub fn weight(&self) -> u64 {
        1 + (self.files.len() / TRIALS_PER_DECAPSULATION) as u64
    }
}

/// Follows the directory.
pub struct ClientFiles {
    folder: PathBuf,
    hasher: Hasher,
    /// What was last read, unless the system refused some of it.
    read: Option<Vec<File>>,
    /// The lesser faults that have been told.
    warned: Vec<Error>,
    /// Why each file that is not served is refused.
    pub faults: Vec<Error>,
}

impl ClientFiles {
    pub fn new(folder: &Path, backend: Backend) -> Result<ClientFiles> {
        let hasher = Hasher::new(backend)?;
        Ok(ClientFiles {
            folder: folder.into(),
            hasher,
            read: None,
            warned: Vec::new(),
            faults: Vec::new(),
        })
    }

    /// The clients, if any file has changed. `warn` hears of new lesser faults. A directory that cannot
    /// be listed just now changes nothing, unless it is gone.
    pub fn reload(&mut self, warn: impl FnMut(Error)) -> Option<Arc<Clients>> {
        let files = match self.scan() {
            Ok(files) if self.read.as_ref() == Some(&files) => return None,
            Ok(files) => files,
            Err(fault) => {
                let is_gone = fault.io_kind() == Some(ErrorKind::NotFound);
                (self.read, self.faults) = (None, vec![fault]);
                return is_gone.then(|| self.assemble(Vec::new()));
            }
        };
        let mut by_id = BTreeMap::<_, Vec<_>>::new();
        let mut lesser = Vec::new();
        self.faults.clear();
        for file in &files {
            match read(file.path(), |fault| lesser.push(fault)) {
                Ok((name, key)) => {
                    let holders = by_id.entry(id_of(&mut self.hasher, key.key())).or_default();
                    holders.push((name, file.clone(), key));
                }
                Err(fault) => self.faults.push(fault),
            }
        }
        lesser.iter().filter(|fault| !self.warned.contains(fault)).cloned().for_each(warn);
        self.warned = lesser;
        let (valid, shared): (Vec<_>, _) = by_id.into_values().partition(|all| all.len() == 1);
        self.faults.extend(shared.iter().map(|all| {
            let fault = format_args!("holds the same key as {}", quoted(all[0].1.path()));
            Error::file(all[1].1.path(), fault).advise("give each client a key of its own")
        }));
        self.read = self.faults.iter().all(|fault| fault.io_kind().is_none()).then_some(files);
        Some(self.assemble(valid.into_iter().flatten().collect()))
    }

    fn scan(&self) -> Result<Vec<File>> {
        let mut paths = list(&self.folder)?;
        if paths.len() > MAX_CLIENTS {
            let fault = format_args!("holds {} files, and the most is {MAX_CLIENTS}", paths.len());
            return Err(Error::file(&self.folder, fault));
        }
        paths.sort();
        let paths = paths.iter().filter_map(|path| CString::new(path.as_os_str().as_bytes()).ok());
        Ok(paths.map(|path| File { version: version(&path), path }).collect())
    }

    fn assemble(&mut self, valid: Vec<(String, File, PresharedKey)>) -> Arc<Clients> {
        let keys: Vec<_> = valid.iter().map(|(_, _, key)| key.key()).collect();
        let members = Arc::new(Members::new(&keys, &mut self.hasher));
        let files = valid.into_iter().map(|(name, file, _)| (name, file)).collect();
        Arc::new(Clients { members, files })
    }
}

fn read(path: &Path, warn: impl FnMut(Error)) -> Result<(String, PresharedKey)> {
    let name = path.file_name().and_then(|name| name.to_str());
    let name = name.filter(|name| !name.contains(char::is_control));
    let name = name.ok_or_else(|| Error::file(path, "needs a name of printable UTF-8"))?;
    Ok((name.to_owned(), PresharedKey::read(path, warn)?))
}
