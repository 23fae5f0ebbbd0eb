//! Downloaded public keys, each in a file that is named for its hash.

use crate::key_file::longest_public_key;
use crate::new_file::{PRIVATE, replace, unique_draft, write_durably};
use crate::params::HASH_BYTES;
use crate::{Error, Result, small_file};
use mctiny_core::kernels::hash_public;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::{env, io};

/// `$XDG_CACHE_HOME/mctiny`, or else `~/.cache/mctiny`.
pub fn default_cache() -> Option<PathBuf> {
    let folder = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")))?.join("mctiny"))
}

/// A file that does not have its name's hash counts as missing.
pub(super) fn read(folder: &Path, hash: &[u8; HASH_BYTES]) -> Option<Vec<u8>> {
    let head = small_file::read(&folder.join(hex::encode(hash)), longest_public_key(None)).ok()?;
    (hash_public(&head.bytes) == *hash).then(|| head.bytes.to_vec())
}

pub(super) fn write(folder: &Path, hash: &[u8; HASH_BYTES], key: &[u8]) -> Result<()> {
    let written = make_folder(folder).and_then(|()| store(&folder.join(hex::encode(hash)), key));
    written.map_err(Error::cannot("keep the server's key in", folder))
}

pub(super) fn make_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// The file appears whole or not at all.
pub(super) fn store(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace(path, &unique_draft(path)?, PRIVATE, |file| write_durably(file, bytes))
}
