//! A public key on the disk, held open for clients to download.

use crate::{Params, Suite, small_file};
use mctiny_core::download::Query;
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

    /// Writes the reply to `query`, and returns its length.
    pub fn answer(&self, query: &Query, reply: &mut [u8]) -> Option<usize> {
        let read = |chunk: &mut [u8]| self.file.read_exact_at(chunk, query.offset.into()).is_ok();
        query.answer(self.length, reply, read)
    }
}
