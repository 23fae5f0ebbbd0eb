//! A public key on the disk, held open for clients to download.

use crate::{Params, Suite, small_file};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

#[derive(Debug)]
pub struct PublicFile {
    file: File,
    length: u32,
}

impl PublicFile {
    /// `None` unless it is a file of a public key's length, which no secret key has.
    pub fn open(path: &Path, params: &Params) -> Option<PublicFile> {
        let (file, metadata) = small_file::open(path).ok()?;
        let length = u32::try_from(metadata.len()).ok()?;
        let fits = Suite::ALL.iter().any(|suite| suite.public_key_bytes(params) == length as usize);
        fits.then_some(PublicFile { file, length })
    }

    /// Copies the key into `room`, from `offset` up to the end of either, and returns its length.
    pub fn read(&self, offset: u32, room: &mut [u8]) -> Option<u32> {
        let count = room.len().min(self.length.checked_sub(offset)? as usize);
        self.file.read_exact_at(&mut room[..count], offset.into()).ok().map(|()| self.length)
    }
}
