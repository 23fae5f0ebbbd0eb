//! The file that receives a session key.

use crate::new_file::{PRIVATE, create, replace, unique_draft, write_durably};
use crate::params::KEY_BYTES;
use crate::{Error, Key, Result};
use std::fs::{self, File};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// A path at which a session key can be stored, checked before there is a key to lose.
#[derive(Debug)]
pub struct KeyOut(PathBuf);

impl KeyOut {
    /// The name that stands for standard output.
    const STANDARD_OUTPUT: &str = "-";

    /// Checks that `path` can be written, and leaves the disk as it was. It must be a new name,
    /// an empty file or an earlier session key: a slip of the hand must not cost another file.
    ///
    /// `-` is standard output, unless that is a terminal, or a file that every user can read.
    pub fn check(path: &Path) -> Result<KeyOut> {
        let out = KeyOut(path.to_owned());
        if out.is_standard_output() {
            return private_standard_output().map(|_| out);
        }
        out.require_replaceable()?;
        let try_draft =
            |draft: PathBuf| create(&draft, PRIVATE).and_then(|_| fs::remove_file(draft));
        unique_draft(path).and_then(try_draft).map_err(|cause| {
            Error::cannot("write the key to", path)(cause)
                .advise("its directory must exist and be writable")
        })?;
        Ok(out)
    }

    /// Stores the key's raw bytes, with mode 0600. The file changes whole or not at all.
    pub fn write(&self, key: &Key) -> Result<()> {
        if self.is_standard_output() {
            let written = private_standard_output()?.write_all(key.expose());
            return written.map_err(|cause| Error::io("write the key to standard output", cause));
        }
        self.require_replaceable()?;
        let fill = |file: &File| write_durably(file, key.expose());
        let write = || replace(&self.0, &unique_draft(&self.0)?, PRIVATE, fill);
        write().map_err(Error::cannot("write the key to", &self.0))
    }

    fn is_standard_output(&self) -> bool {
        self.0.as_os_str() == KeyOut::STANDARD_OUTPUT
    }

    fn require_replaceable(&self) -> Result<()> {
        let (path, bytes) = (&self.0, self.0.as_os_str().as_encoded_bytes());
        // `file_name` overlooks a final "/" or "/.", and the rename would not.
        let names_a_file =
            path.file_name().is_some_and(|it| bytes.ends_with(it.as_encoded_bytes()));
        let fault = match path.symlink_metadata() {
            _ if !names_a_file => "cannot name a file",
            Ok(found) if !found.is_file() => "exists, and is not a regular file",
            Ok(found) if ![0, KEY_BYTES as u64].contains(&found.len()) => {
                "exists, and is not a session key"
            }
            Err(cause) if cause.kind() != ErrorKind::NotFound => {
                return Err(Error::cannot("write the key to", path)(cause));
            }
            _ => return Ok(()),
        };
        Err(Error::file(path, fault).advise("choose another file for the key"))
    }
}

/// Standard output without its buffer, which would keep a copy of the key.
fn private_standard_output() -> Result<File> {
    let cannot = |cause| Error::io("write the key to standard output", cause);
    let output = File::from(io::stdout().as_fd().try_clone_to_owned().map_err(cannot)?);
    let found = output.metadata().map_err(cannot)?;
    let what = match found.is_file() && found.mode() & 0o006 != 0 {
        true => "a file that is open to every user",
        false if output.is_terminal() => "a terminal",
        false => return Ok(output),
    };
    Err(Error::new(format_args!("standard output is {what}, so the key is not written there"))
        .advise("pipe it to a program, or give --key-out the name of a file"))
}
