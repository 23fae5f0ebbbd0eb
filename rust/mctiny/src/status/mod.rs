//! How `mctiny status` finds the servers of a state directory, and hears from them.
//!
//! A server has no socket and no file for this. It holds a lock on one byte of `secret/`, which only
//! that folder's owner can see or take, and which ends with the process. An asker makes a named pipe for
//! each server, and then locks a byte too. The server sees that lock within a tick, and writes its report
//! into the pipe. So a server needs no right to write anywhere, and leaves nothing behind.

#[cfg(feature = "cli")]
pub mod ask;
mod locks;

pub use locks::{Locks, Number, Party};

use crate::state::StateDir;
use std::fs::DirEntry;
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;

const PIPE_PREFIX: &str = ".status-";
/// A report is lines of a name, a tab and values with tabs between. This is its last.
pub const END: &str = "end\n";

/// The folders that a pipe can be in. Backups leave the first out. The second serves where that is
/// read-only, or missing.
fn folders(state: &StateDir) -> [PathBuf; 2] {
    [state.cookie_keys(), state.secret()]
}

/// The paths that the pipe between these two can have.
pub fn pipes(state: &StateDir, asker: Number, server: Number) -> [PathBuf; 2] {
    folders(state).map(|folder| folder.join(format!("{PIPE_PREFIX}{asker}-{server}")))
}

/// The asker that has made this file, if it is such a pipe.
pub fn asker_behind(file: &DirEntry) -> Option<Number> {
    let name = file.file_type().ok()?.is_fifo().then(|| file.file_name())?;
    name.to_str()?.strip_prefix(PIPE_PREFIX)?.split_once('-')?.0.parse().ok()
}
