//! The commands, one to a file.

mod check;
mod client;
mod demo;
mod key_flags;
mod listen;
mod master;
mod packet_table;
mod params;
mod rotate;
mod server;
mod server_key;
mod service_manager;
mod suite;
pub mod usage;

use clap::Subcommand;
use mctiny::{Backend, Result, memory};

#[derive(Subcommand)]
pub enum Command {
    /// Make a state directory with a new server identity
    Master(master::Arguments),
    /// Replace the oldest cookie key
    Rotate(rotate::Arguments),
    /// Answer key exchanges and requests over UDP
    Server(server::Arguments),
    /// Report on a state directory, and fail if a server would refuse it
    Check(check::Arguments),
    /// Agree on a key with a server, or carry a UDP program's datagrams to it
    Client(client::Arguments),
    /// Run a server and a client over loopback, and show their packets
    Demo(demo::Arguments),
    /// Describe, check or search for a parameter set
    Params(params::Arguments),
}

impl Command {
    /// `as_authors_tool` says that the program has the name of one of theirs.
    pub fn run(self, backend: Backend, as_authors_tool: bool) -> Result<()> {
        memory::protect()?;
        match self {
            Command::Master(arguments) => {
                memory::erased_after(|| master::run(arguments, as_authors_tool))
            }
            Command::Rotate(arguments) => memory::erased_after(|| rotate::run(arguments, backend)),
            Command::Server(arguments) => server::run(arguments, backend),
            Command::Check(arguments) => memory::erased_after(|| check::run(arguments, backend)),
            Command::Client(arguments) => memory::erased_after(|| client::run(arguments, backend)),
            Command::Demo(arguments) => memory::erased_after(|| demo::run(arguments, backend)),
            Command::Params(arguments) => params::run(arguments),
        }
    }
}
