//! The commands, one to a file.

use clap::Subcommand;
use mctiny::{Backend, Result};

#[derive(Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _backend: Backend) -> Result<()> {
        match self {}
    }
}
