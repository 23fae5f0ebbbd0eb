//! The `mctiny` command, with a file for each subcommand.

mod authority;
mod check;
mod client;
mod config;
mod demo;
mod every;
mod flags;
mod identity;
mod key_out;
#[cfg(feature = "tunnel")]
mod listen;
#[cfg(test)]
mod manual;
mod master;
mod packet_table;
mod params;
mod peer;
mod ping;
mod record;
mod rotate;
mod server;
mod server_name;
mod service_manager;
mod signals;
mod status;
#[cfg(feature = "tunnel")]
mod stdio;
mod usage;
mod wireguard;

use crate::escape::quoted;
use crate::{Backend, Error, Result, authors, console, memory};
use clap::{CommandFactory, FromArgMatches};
use std::env;
use std::ffi::OsString;
use std::ops::ControlFlow;
use std::process::ExitCode;

const USAGE: u8 = 100;
const FAILURE: u8 = 111;
const BACKEND_VARIABLE: &str = "MCTINY_BACKEND";

/// McTiny: post-quantum key exchange for servers that keep no state about clients
#[derive(clap::Parser)]
#[command(name = "mctiny", bin_name = "mctiny")]
#[command(after_help = "Exit status: 0 for success, 100 for wrong usage, 111 for failure.")]
enum Command {
    /// Make a state directory with a new server identity
    Master(master::Arguments),
    /// Add, list or remove a server's identities
    #[command(subcommand)]
    Identity(identity::Action),
    /// Enrol, list or remove the devices that a server serves
    #[command(subcommand)]
    Peer(peer::Action),
    /// Replace the oldest cookie key, or all of them
    Rotate(rotate::Arguments),
    /// Answer key exchanges and requests over UDP
    #[command(arg = config::flag("server"))]
    Server(server::Arguments),
    /// Show a running server, and when it last heard from each device
    Status(status::Arguments),
    /// Report on a state directory, and fail if a server would refuse it
    #[command(arg = config::flag("server"))]
    Check(check::Arguments),
    /// Agree on a key with a server, or carry a UDP program's datagrams to it
    #[command(arg = config::flag("client"))]
    Client(client::Arguments),
    /// Ask with one small packet whether a server is up, and holds an identity
    Ping(ping::Arguments),
    /// Make a key that signs service records, and sign them
    Authority(authority::Arguments),
    /// Add, list or remove the service records that a server hands out
    Record(record::Arguments),
    /// Run a server and a client over loopback, and show their packets
    Demo(demo::Arguments),
    /// Describe, check or search for a parameter set
    Params(params::Arguments),
    /// Set an interface's pre-shared keys for a server or a client with --wireguard, which starts this
    Wireguard(wireguard::Arguments),
}

/// Does what the process's arguments ask for.
pub fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        console::log(error);
        ExitCode::from(FAILURE)
    })
}

fn run() -> Result<ExitCode> {
    signals::end_on_termination()?;
    let (backend, mut given) = (backend()?, env::args_os());
    let tool = given.next().and_then(|program| authors::tool_named(program.as_ref()));
    let implied = ["mctiny"].into_iter().chain(tool).map(Into::into);
    let arguments: Vec<_> = implied.chain(given).collect();
    usage::refuse_keys(&arguments)?;
    let has_file = config::is_named_in(&arguments);
    let parse = || parse(arguments, backend);
    match if has_file { config::apart(parse)? } else { parse() }? {
        ControlFlow::Continue((command, origins)) => {
            let outcome = dispatch(command, backend, tool.is_some());
            outcome.map_err(|fault| origins.iter().fold(fault, |fault, it| it.explain(fault)))?;
            Ok(ExitCode::SUCCESS)
        }
        ControlFlow::Break(status) => Ok(status),
    }
}

/// The command, and the lines of a file that it has come from. If there is nothing to run, this says why.
fn parse(
    mut arguments: Vec<OsString>,
    backend: Backend,
) -> Result<ControlFlow<ExitCode, (Command, Option<config::Origins>)>> {
    let version = format!("{} ({backend} back end)", env!("CARGO_PKG_VERSION"));
    let parser = Command::command().version(version).propagate_version(true);
    let config = match config::Config::apply(&parser, &mut arguments) {
        Err(fault) if fault.kind() == crate::ErrorKind::BadArgument => {
            console::log(fault);
            return Ok(ControlFlow::Break(USAGE.into()));
        }
        other => other?,
    };
    let parse = || Command::from_arg_matches(&parser.try_get_matches_from(arguments)?);
    match memory::unlocked(parse) {
        Ok(mut command) => {
            let origins = config.map(|it| it.complete(&mut command));
            Ok(ControlFlow::Continue((command, origins)))
        }
        Err(refusal) if refusal.use_stderr() => {
            console::write_stderr(&usage::message(refusal));
            Ok(ControlFlow::Break(USAGE.into()))
        }
        Err(help) => console::print(help).map(|()| ControlFlow::Break(ExitCode::SUCCESS)),
    }
}

fn dispatch(command: Command, backend: Backend, as_authors_tool: bool) -> Result<()> {
    use memory::erased_after;
    memory::protect()?;
    match command {
        Command::Master(arguments) => erased_after(|| master::run(arguments, as_authors_tool)),
        Command::Identity(action) => erased_after(|| identity::run(action, backend)),
        Command::Peer(action) => erased_after(|| peer::run(action)),
        Command::Rotate(arguments) => erased_after(|| rotate::run(arguments, backend)),
        Command::Server(arguments) => server::run(arguments, backend),
        Command::Status(arguments) => status::run(arguments),
        Command::Check(arguments) => erased_after(|| check::run(arguments, backend)),
        Command::Client(arguments) => erased_after(|| client::run(arguments, backend)),
        Command::Authority(arguments) => erased_after(|| authority::run(arguments)),
        Command::Ping(arguments) => ping::run(arguments),
        Command::Record(arguments) => record::run(arguments),
        Command::Demo(arguments) => erased_after(|| demo::run(arguments, backend)),
        Command::Wireguard(arguments) => wireguard::run(arguments),
        Command::Params(arguments) => params::run(arguments),
    }
}

/// The back end that the environment asks for, or else the fastest.
fn backend() -> Result<Backend> {
    let Some(name) = env::var_os(BACKEND_VARIABLE).filter(|name| !name.is_empty()) else {
        return Ok(Backend::best());
    };
    let fault = match name.to_str().and_then(Backend::by_name) {
        Some(backend) if backend.is_available() => return Ok(backend),
        Some(_) => "does not run on this machine",
        None => "is not a back end",
    };
    let available: Vec<_> = Backend::available().map(Backend::name).collect();
    Err(Error::argument(format_args!("{BACKEND_VARIABLE} is {}, which {fault}", quoted(name)))
        .advise(format_args!("unset it, or choose from {}", available.join(", "))))
}
