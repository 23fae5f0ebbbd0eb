//! `mctiny rotate`.

use crate::console;
use mctiny::state::{self, StateDir};
use mctiny::{Backend, Result};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The state directory
    state: PathBuf,
}

pub fn run(arguments: Arguments, backend: Backend) -> Result<()> {
    state::rotate(&StateDir::open(&arguments.state)?, backend, console::warn)
}
