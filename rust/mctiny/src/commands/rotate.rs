//! `mctiny rotate`.

use mctiny::state::{self, StateDir, WhenLocked};
use mctiny::{Backend, Result, console};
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
    if due {
        state::catch_up(&state, backend, SystemTime::now(), WhenLocked::Wait, console::warn)
            .map(drop)
    } else {
        state::rotate(&state, backend, console::warn)
    }
}
