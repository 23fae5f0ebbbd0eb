//! The commands, one to a file.

mod client;
mod demo;
mod master;
mod packet_table;
mod params;
mod rotate;
mod server;
mod server_log;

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
    /// Agree on a key with a server
    Client(client::Arguments),
    /// Run a server and a client over loopback, and show their packets
    Demo(demo::Arguments),
    /// Describe, check or search for a parameter set
    Params(params::Arguments),
}

impl Command {
    pub fn run(self, backend: Backend) -> Result<()> {
        match self {
            Command::Master(arguments) => master::run(arguments),
            Command::Rotate(arguments) => rotate::run(arguments, backend),
            Command::Server(arguments) => server::run(arguments, backend),
            Command::Client(arguments) => client::run(arguments, backend),
            Command::Demo(arguments) => demo::run(arguments, backend),
            Command::Params(arguments) => params::run(arguments),
        }
    }
}
