//! The commands, one to a file.

mod master;
mod rotate;
mod server;

use clap::Subcommand;
use mctiny::{Backend, Result};

#[derive(Subcommand)]
pub enum Command {
    /// Make a state directory with a new server identity
    Master(master::Arguments),
    /// Replace the oldest cookie key; run this once a minute
    Rotate(rotate::Arguments),
    /// Answer key exchanges over UDP
    Server(server::Arguments),
}

impl Command {
    pub fn run(self, backend: Backend) -> Result<()> {
        match self {
            Command::Master(arguments) => master::run(arguments),
            Command::Rotate(arguments) => rotate::run(arguments, backend),
            Command::Server(arguments) => server::run(arguments, backend),
        }
    }
}
