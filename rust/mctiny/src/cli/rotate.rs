//! `mctiny rotate`.

use crate::state::StateDir;
use crate::state::cookie_folder::FolderStatus;
use crate::state::lock::WhenLocked;
use crate::state::rotate::{catch_up, rotate};
use crate::{Backend, Result, console};
use std::path::PathBuf;
use std::time::SystemTime;

#[derive(clap::Args)]
pub struct Arguments {
    /// The state directory
    state: PathBuf,
    /// Rotate as often as the clock says is due, which may be not at all
    #[arg(long)]
    due: bool,
}

pub fn run(Arguments { state, due }: Arguments, backend: Backend) -> Result<()> {
    let state = StateDir::open(&state)?;
    // The folder must be its owner's, and root must not make one wherever that user's link says.
    if FolderStatus::of(&state).require_usable().is_err() {
        super::flags::become_owner(&state)?;
    }
    if due {
        catch_up(&state, backend, SystemTime::now(), WhenLocked::Wait, console::warn).map(drop)
    } else {
        rotate(&state, backend, console::warn)
    }
}
