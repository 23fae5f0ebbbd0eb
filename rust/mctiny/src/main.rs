//! The `mctiny` command: its arguments, and the exit statuses of the authors' tools.

mod commands;
#[cfg(test)]
mod manual;

use clap::{CommandFactory, FromArgMatches, Parser};
use commands::{Command, usage};
use mctiny::memory::ErasingAllocator;
use mctiny::text::quoted;
use mctiny::{Backend, Error, Result, console, signals};
use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: ErasingAllocator = ErasingAllocator;

const USAGE: u8 = 100;
const FAILURE: u8 = 111;
const BACKEND_VARIABLE: &str = "MCTINY_BACKEND";
/// The commands that a link named `mctiny-COMMAND` stands for.
const TOOLS: [&str; 4] = ["master", "rotate", "server", "client"];

/// McTiny: post-quantum key exchange for servers that keep no state about clients
#[derive(Parser)]
#[command(name = "mctiny", bin_name = "mctiny")]
#[command(after_help = "Exit status: 0 for success, 100 for wrong usage, 111 for failure.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        console::log(error);
        ExitCode::from(FAILURE)
    })
}

fn run() -> Result<ExitCode> {
    signals::end_on_termination();
    let (backend, (arguments, as_authors_tool)) = (backend()?, arguments());
    usage::refuse_keys(&arguments)?;
    let version = format!("{} ({backend} back end)", env!("CARGO_PKG_VERSION"));
    let parsed = Arguments::command()
        .version(version)
        .propagate_version(true)
        .try_get_matches_from(arguments)
        .and_then(|matches| Arguments::from_arg_matches(&matches));
    match parsed {
        Ok(arguments) => arguments.command.run(backend, as_authors_tool)?,
        Err(refusal) if refusal.use_stderr() => {
            console::write_stderr(&usage::message(refusal));
            return Ok(ExitCode::from(USAGE));
        }
        Err(help) => console::print(help)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// The arguments, with the command that the program's name implies put in front, and whether it
/// implies one.
fn arguments() -> (Vec<OsString>, bool) {
    let mut given = env::args_os();
    let program = given.next().unwrap_or_default();
    let name = Path::new(&program).file_name().and_then(|name| name.to_str());
    let tool = name.and_then(|name| name.strip_prefix("mctiny-")).filter(|t| TOOLS.contains(t));
    let all = ["mctiny"].into_iter().chain(tool).map(OsString::from).chain(given);
    (all.collect(), tool.is_some())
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
